use serde_json::Value;

use crate::rig::{BIN, Rig};

#[test]
fn three_backends_run_by_default() {
    let rig = Rig::new();
    let ran = rig.run("run --seed 1 --filter fork.");
    ran.expect(0, &["memory: ", "jsonl: ", "sqlite: ", "Selected: *fork.*."]);
    ran.expect(
        0,
        &["No fault found, but the claimed durability was not measured for 2 of 3 (seed 1)."],
    );
    assert_eq!(rig.scratch_folders(), 0);
}

#[test]
fn a_served_backend_has_the_same_outcomes() {
    let rig = Rig::new();
    // The recorder's rules go through the protocol either way.
    let traced = |rule: &&sessionproof::Rule| rule.needs.iter().any(|need| need == "recorder");
    let rules = sessionproof::rules().iter().filter(|rule| !traced(rule));
    let only: String = rules.map(|rule| format!(" --rule {}", rule.id)).collect();
    rig.run(&format!("run --seed 2 --json direct.json {only} jsonl")).expect(0, &[]);
    rig.run(&format!("run --seed 2 --json served.json {only} -- '{BIN}' serve jsonl"))
        .expect(0, &[]);
    assert_eq!(rig.outcomes("direct.json"), rig.outcomes("served.json"));
}

#[test]
fn running_no_rule_is_an_error() {
    Rig::new().run("run --filter absent").expect(2, &["no rule matches"]);
    Rig::new().run("run --filter log. --filter lgo.").expect(2, &["matches the filter `lgo.`"]);
    Rig::new().run("run --rule log").expect(2, &["there is no rule `log`"]);
    Rig::new()
        .run("run memory --filter tail.torn")
        .expect(2, &["needs the claim `log-file`", "No rule ran"]);
}

#[test]
fn a_requirement_must_be_declared_and_measured() {
    let run = |options: &str| Rig::new().run(&format!("run {options}"));
    run("memory --filter alarm --filter restart. --require alarms").expect(0, &["Conforms (seed"]);
    run("memory --rule fork.lineage --require fork").expect(1, &["more rules were left out"]);
    run("jsonl --filter restart. --require restart").expect(0, &["held restart"]);
    run("memory --rule log.order --require power")
        .expect(1, &["`power` is required, and it is not declared"]);
    run("jsonl --rule log.order --require fork").expect(1, &["it was not measured"]);
    run("jsonl --filter restart. --require power").expect(1, &["it was not measured"]);
    run("memory --require forks").expect(2, &["cannot require `forks`"]);
}

#[test]
fn a_claim_with_only_conventions_is_measured_by_them() {
    Rig::new().run("host jsonl --level convention --require nested-tools").expect(0, &[]);
}

#[test]
fn a_level_holds_only_if_all_of_its_rules_ran() {
    let rig = Rig::new();
    let some = "--rule restart.reconnect --rule crash.connect --rule power.connect";
    let ran =
        rig.run(&format!("run {some} --require power --json r.json broken/commit-not-synced"));
    ran.expect(1, &["claimed power, not measured", "`power` is required, and it was not measured"]);
    let report: Value = serde_json::from_str(&rig.read("r.json")).unwrap();
    assert_eq!(report["selection"]["rules"][1], "crash.connect");
    assert_eq!(report["backends"][0]["durability"]["held"], Value::Null);
    assert_eq!(report["backends"][0]["unmeasuredDurability"], "power");
}

#[test]
fn a_level_tells_of_its_thorough_only_rules() {
    let rig = Rig::new();
    let spec = "## `restart.slow`\n\nNeeds: thorough.\n\nIt lasts.\n\n```steps\nreconnect\n```\n";
    let words = "run jsonl --spec my.md --filter restart.";
    rig.write("my.md", spec).run(words).expect(0, &["held restart (without its thorough-only"]);
    rig.run(&format!("{words} --thorough")).expect(0, &["held restart\n"]);
}

#[test]
fn a_loss_under_a_failing_call_lowers_the_level_that_held() {
    let rig = Rig::new();
    let spec = "## `fault.mine`\n\nIt is wrong.\n\n```steps\ncreate s1\nentries s1 -> e1\n```\n";
    rig.write("my.md", spec).write("known", "fault.mine");
    rig.run("run jsonl --spec my.md --known-failures known --filter restart. --rule fault.mine")
        .expect(0, &["claimed power, held none"]);
}

#[test]
fn another_durability_can_be_tested() {
    let ran = Rig::new().run("run memory --filter restart. --durability restart");
    ran.expect(1, &["  fail restart.reconnect", "claimed none, tested at restart, held none"]);
}

#[test]
fn a_level_selects_its_rules() {
    let rig = Rig::new();
    rig.run("run memory --filter lifecycle.create --level safety --json r.json").expect(0, &[]);
    assert_eq!(rig.outcomes("r.json"), ["lifecycle.create pass", "lifecycle.create-keeps pass"]);
}

#[test]
fn postgres_says_how_to_give_it_a_server() {
    Rig::new().run("run postgres").expect(2, &["--postgres-url", "SESSIONPROOF_POSTGRES_URL"]);
    let rig = Rig::new();
    // A socket in our own folder, where nothing listens.
    let url = format!("postgresql://me:hunter2@/db?host={}", rig.path("").display());
    for command in ["run", "host", "bench"] {
        let ran = rig.run(&format!("{command} postgres --postgres-url '{url}'"));
        assert!(!ran.expect(2, &["cannot use"]).text.contains("hunter2"));
    }
}

#[test]
fn rules_are_listed_and_explained() {
    Rig::new().run("rules").expect(0, &["tail.torn", "convention"]);
    Rig::new().run("explain jsonl::fork.lineage").expect(0, &["specs/forks.md:", "fork s1 s2"]);
    Rig::new().run("explain torn").expect(2, &["tail.torn"]);
}
