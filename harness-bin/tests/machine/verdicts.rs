//! `Conforms` is said only of what was measured.

use std::process::Command;

use crate::Test;
use crate::rig::{BIN, Ran, Rig};
use crate::stores::adapter;

pub const TESTS: &[Test] = &[
    ("a_store_that_cannot_be_traced_gets_no_verdict", untraced),
    ("a_lower_durability_needs_no_tracing", lower_durability),
    ("atomicity_is_measured_by_the_crash_rules_too", atomicity),
];

const ADVICE: &str = "--durability restart";

/// A process has one tracer at most, so under the recorder the harness can trace nothing.
fn run_untraceable(rig: &Rig, words: &str) -> Result<Ran, &'static str> {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("\"$0\" {words} >output 2>&1"), BIN]);
    command.current_dir(rig.path("")).env("TMPDIR", rig.path(""));
    let traced =
        sessionproof_faults::Recorder::spawn(command).map_err(|_| "there is no recorder here")?;
    let status = traced.recorder.wait(std::time::Duration::from_secs(600)).unwrap();
    Ok(Ran { status: status.code().unwrap(), text: rig.read("output") })
}

fn untraced() -> Result<(), &'static str> {
    let rig = Rig::new();
    let files = "--json r.json --junit r.xml --markdown r.md --html r.html";
    for words in [
        "run --rule log.order --rule power.commit broken/commit-not-synced".to_owned(),
        "run --rule log.order --rule fault.commit jsonl".to_owned(),
        "run --rule power.commit jsonl".to_owned(),
        format!(
            "host --rule host.turn-reply --rule host.reply-durable -- {} --as-host",
            adapter("plain")
        ),
    ] {
        let (subcommand, words) = words.split_once(' ').unwrap();
        let ran = run_untraceable(&rig, &format!("{subcommand} {files} {words}"))?;
        let last = ran.expect(2, &[]).text.lines().rfind(|it| it.contains("(seed ")).unwrap();
        assert!(
            last.starts_with("No verdict") && last.contains("trace") && last.contains(ADVICE),
            "{last}"
        );
        assert!(rig.read("r.xml").contains("<error message=\"No verdict"));
        for file in ["r.xml", "r.md", "r.html"] {
            assert!(!rig.read(file).contains("Conforms"), "{file}");
        }
        rig.run("report r.json").expect(2, &[ADVICE]);
    }
    run_untraceable(&rig, "run --rule log.order --rule power.commit broken/sorted-by-id")?
        .expect(1, &["Does not conform"]);
    Ok(())
}

fn lower_durability() -> Result<(), &'static str> {
    let rig = Rig::new();
    for words in
        [format!("--filter restart. --filter .commit {ADVICE}"), "--rule log.order".to_owned()]
    {
        let ran = run_untraceable(&rig, &format!("run {words} jsonl"))?;
        ran.expect(0, &["No fault found, but the claimed durability, power, was not measured"]);
    }
    Ok(())
}

fn atomicity() -> Result<(), &'static str> {
    sessionproof_faults::available().map_err(|_| "there is no recorder here")?;
    let run = |rule| {
        let rules = format!("--rule commit.atomic --rule {rule}");
        Rig::new().run(&format!("run {rules} --require atomic-commit -- {}", adapter("atomic")))
    };
    run("log.order").expect(1, &["atomic-commit (the store accepted every write"]);
    let ran = run("crash.multi-write");
    assert!(!ran.expect(0, &["no commit failed"]).text.contains("atomic-commit"), "{}", ran.text);
    Ok(())
}
