//! What a budget does to a run. None of it depends on how fast the machine is.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof::Suite;
use sessionproof_memory::Memory;

use crate::rig::Rig;

#[test]
fn an_ample_budget_changes_no_outcome() {
    let rig = Rig::new();
    let words = "run broken/appends-to-torn-line --seed 1 --filter tail.t --filter lifecycle.";
    rig.run(&format!("{words} --json whole.json")).expect(1, &[]);
    rig.run(&format!("{words} --json budget.json --budget 100000")).expect(1, &[]);
    assert_eq!(rig.outcomes("budget.json"), rig.outcomes("whole.json"));
    assert!(rig.read("budget.json").contains("\"seconds\":"));
}

#[test]
fn each_group_has_a_turn_before_any_has_a_second_and_its_quick_rule_is_first() {
    let ended = Arc::new(Mutex::new(Vec::new()));
    let told = Arc::clone(&ended);
    let suite = ["lifecycle.", "fork.", "pop."].into_iter().fold(Suite::new(), Suite::filter);
    let suite = suite.backend(Memory::new()).budget(Duration::MAX).jobs(NonZeroUsize::MIN);
    let suite = suite.each_result(move |_, result| {
        told.lock().unwrap().extend(result.skip_reason.is_none().then(|| result.rule.clone()));
    });
    assert!(suite.run().unwrap().conforms());
    assert_eq!(ended.lock().unwrap()[..3], ["lifecycle.create-keeps", "fork.diverge", "pop.last"]);
}

#[test]
fn a_run_that_the_budget_cut_short_never_conforms() {
    let rig = Rig::new();
    rig.run("run memory --seed 1 --rule log.order --rule log.isolation --json r.json")
        .expect(0, &[]);
    let mut report: serde_json::Value = serde_json::from_str(&rig.read("r.json")).unwrap();
    let cut = &mut report["backends"][0]["results"][0];
    (cut["outcome"], cut["skipReason"]) = ("skip".into(), "out-of-time".into());
    rig.write("cut.json", report.to_string());
    rig.run("report cut.json").expect(0, &["No fault found in the rules that the budget reached"]);
}
