//! Derived causes, and the folders of `--bug-reports`.

use std::process::Command;

use serde_json::Value;

use crate::Test;
use crate::rig::{BIN, Rig};

pub const TESTS: &[Test] = &[
    ("a_cause_is_derived_once_for_all_its_rules", derived),
    ("a_retry_is_blamed_only_for_what_is_stored_twice", retries),
    ("a_known_failure_allows_only_its_cause", known),
    ("a_known_race_hides_no_other_race", known_race),
    ("each_fault_of_a_host_has_an_id_of_its_own", hosts),
    ("a_bug_report_shows_the_fault_without_the_harness", bug_reports),
];

fn causes(rig: &Rig, words: &str) -> Vec<String> {
    rig.run(&format!("run --seed 1 --json r.json {words}")).expect(1, &[]);
    let report: Value = serde_json::from_str(&rig.read("r.json")).unwrap();
    let causes = report["backends"][0]["causes"].as_array().unwrap();
    causes.iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

pub fn can_trace() -> Result<(), &'static str> {
    sessionproof_faults::available().map_err(|_| "this machine cannot trace a process")
}

fn derived() -> Result<(), &'static str> {
    can_trace()?;
    for (defect, group, cause) in [
        ("rewrite-synced-after-rename", "power", "renamed-before-sync"),
        ("rewrite-name-not-synced", "power", "folder-not-synced"),
        ("commit-not-synced", "power", "write-not-synced"),
        ("commit-rewrites-in-place", "crash", "written-in-place"),
        ("commit-removes-then-renames", "crash", "removed-before-replaced"),
        ("commit-sync-error-ignored", "fault", "error-ignored"),
        ("commit-sync-retried", "fault", "sync-retried"),
        ("draft-sync-not-awaited", "power", "renamed-before-sync"),
    ] {
        let words = format!("--rule {group}.commit --rule {group}.multi-write broken/{defect}");
        assert_eq!(causes(&Rig::new(), &words), [cause], "{defect}");
    }
    Ok(())
}

fn retries() -> Result<(), &'static str> {
    let server = format!(r#"--server "'{BIN}' list-server {{dir}} {{port}} synced""#);
    let run = |words| causes(&Rig::new(), &format!("{server} {words}"));
    assert_eq!(run("--rule net.lost-reply broken/append-retried"), ["applied-twice"]);
    assert_ne!(run("--rule net.lost-request broken/link-error-swallowed"), ["applied-twice"]);
    Ok(())
}

fn known() -> Result<(), &'static str> {
    can_trace()?;
    let rig = Rig::new();
    rig.write("known.txt", "power.commit cause=folder-not-synced");
    let run = |name| rig.run(&format!("run --rule power.commit --known-failures known.txt {name}"));
    run("broken/rewrite-name-not-synced").expect(0, &[]);
    run("broken/rewrite-not-synced").expect(1, &["lists this rule, but not for"]);
    Ok(())
}

fn known_race() -> Result<(), &'static str> {
    let rig = Rig::new();
    let run = |seed, words: &str| {
        rig.run(&format!("run --seed {seed} --rule concurrency.threads {words}"))
    };
    run(1, "--write-known-failures k.txt broken/commit-visible-in-halves");
    assert!(rig.read("k.txt").contains("cause=entries-partial-with-race "));
    for seed in 1..=3 {
        run(seed, "--known-failures k.txt broken/commit-visible-in-halves").expect(0, &[]);
        run(seed, "--known-failures k.txt broken/append-without-lock")
            .expect(1, &["but not for `writes-lost-or-mixed-with-race`"]);
    }
    Ok(())
}

fn hosts() -> Result<(), &'static str> {
    for (defect, cause) in [
        ("cancel-unheard", "cancel-ignored"),
        ("replays-step", "tool-runs-twice"),
        ("hides-unknown-results", "call-without-result"),
    ] {
        let rig = Rig::new();
        let rules =
            "--filter host.cancel- --rule host.recovery-no-rerun --rule host.calls-answered";
        rig.run(&format!("host --seed 1 --json r.json {rules} broken/host-{defect}"))
            .expect(1, &[]);
        let report: Value = serde_json::from_str(&rig.read("r.json")).unwrap();
        assert_eq!(report["backends"][0]["causes"].as_array().unwrap().len(), 1, "{defect}");
        assert_eq!(report["backends"][0]["causes"][0]["id"], cause);
    }
    Ok(())
}

fn bug_reports() -> Result<(), &'static str> {
    can_trace()?;
    Command::new("python3").arg("-V").output().map_err(|_| "there is no python3")?;
    let rig = Rig::new();
    let replay = |folder: &str, adapter: &[&str]| {
        let script = rig.path(&format!("{folder}/replay.py"));
        Command::new("python3").arg(script).args(adapter).output().unwrap().status.code()
    };
    let cause = &causes(&rig, "--rule log.order --bug-reports a broken/sorted-by-id")[0];
    let folder = &format!("a/broken-sorted-by-id/{cause}");
    assert!(rig.read(&format!("{folder}/report.txt")).contains("Versions:"));
    assert_eq!(replay(folder, &[]), Some(1));
    assert_eq!(replay(folder, &[BIN, "serve", "jsonl"]), Some(0));

    causes(&rig, "--rule power.commit --bug-reports b broken/commit-not-synced");
    let folder = "b/broken-commit-not-synced/write-not-synced";
    assert!(rig.path(folder).join("crash").read_dir().unwrap().next().is_some());
    assert_eq!(replay(folder, &[]), Some(1));

    let cause = &causes(&rig, "--rule tail.torn --bug-reports c broken/appends-to-torn-line")[0];
    let text = rig.read(&format!("c/broken-appends-to-torn-line/{cause}/report.txt"));
    assert!(text.contains("There is no script"));

    rig.run("run --rule log.order --bug-reports a memory").expect(2, &["it is not empty"]);
    rig.run("run --rule log.order --bug-reports r.json memory").expect(2, &["cannot write"]);
    Ok(())
}
