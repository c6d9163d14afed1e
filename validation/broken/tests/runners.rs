//! What `Suite::main` tells `cargo test` and nextest. The tests start this binary again, as a suite.

use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};
use sessionproof::Suite;

const STORE: &str = "SUITE_STORE";
const REQUIRED: &str = "SUITE_REQUIRES";
const KNOWN_FAILURES: &str = "SUITE_KNOWN_FAILURES";
const NEXTEST: (&str, &str) = ("NEXTEST", "1");

fn main() {
    if let Ok(name) = env::var(STORE) {
        let store = sessionproof_broken::specimen(&name).unwrap().store().unwrap();
        let suite = Suite::new().backend(store).filter("restart.").rule("commit.atomic");
        let suite = env::var(REQUIRED).into_iter().fold(suite.rule("log.order"), Suite::require);
        env::var(KNOWN_FAILURES).into_iter().fold(suite, Suite::known_failures).main()
    }
    let tests: [(&str, fn()); 3] = [
        ("a_requirement_needs_all_of_its_rules", a_requirement_needs_all_of_its_rules),
        ("nextest_is_told_of_an_unexercised_rule", nextest_is_told_of_an_unexercised_rule),
        ("a_known_failure_is_no_pass_under_nextest", a_known_failure_is_no_pass_under_nextest),
    ];
    let trials = tests.map(|(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit()
}

/// Runs the suite, checks whether it passed, and gives its output.
#[track_caller]
fn expect(passes: bool, variables: &[(&str, &str)], arguments: &str) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env_remove(NEXTEST.0).envs(variables.iter().copied());
    let output = command.args(arguments.split_whitespace()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), passes, "{text}");
    text
}

fn a_requirement_needs_all_of_its_rules() {
    let requiring = |claim| [(STORE, "sound/lines"), (REQUIRED, claim)];
    expect(true, &requiring("restart"), "");
    let text = expect(false, &requiring("restart"), "--skip restart.new-process");
    assert!(text.contains("restart.new-process was left out"), "{text}");
    // Running one test again is no verdict on the store.
    expect(true, &requiring("restart"), "log.order");
    assert!(expect(false, &requiring("listing"), "").contains("it was not measured"));
    assert!(
        expect(false, &requiring("atomic-commit"), "commit.atomic").contains("no commit failed")
    );
}

fn nextest_is_told_of_an_unexercised_rule() {
    let skipped = |store| expect(true, &[(STORE, store), NEXTEST], "--list --ignored");
    assert!(skipped("sound/lines").contains("commit.atomic"));
    assert!(!skipped("sound/journal").contains("commit.atomic"));
}

fn a_known_failure_is_no_pass_under_nextest() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "log.order").unwrap();
    let known = (KNOWN_FAILURES, file.path().to_str().unwrap());
    let (broken, mended) = ((STORE, "broken/sorted-by-id"), (STORE, "sound/journal"));
    assert!(expect(true, &[broken, known, NEXTEST], "--list --ignored").contains("log.order"));
    expect(false, &[broken, known, NEXTEST], "--ignored --exact broken/sorted-by-id::log.order");

    let guard = "--exact sessionproof::known-failures-still-fail";
    assert!(expect(true, &[broken, known, NEXTEST], guard).contains("1 passed"));
    assert!(expect(false, &[mended, known, NEXTEST], guard).contains("UNEXPECTED PASS"));
}
