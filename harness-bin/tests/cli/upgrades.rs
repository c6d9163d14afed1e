//! `--upgrade-from`, and frozen releases.

use std::collections::BTreeMap;
use std::fs;

use crate::rig::{BIN, Rig};

fn serving(backend: &str) -> String {
    let command = shlex::try_join([BIN, "serve", backend]).unwrap();
    shlex::try_quote(&command).unwrap().into_owned()
}

fn frozen() -> Rig {
    let rig = Rig::new();
    rig.run("run sound/release-1 --rule log.order --freeze v1").expect(0, &["frozen in v1"]);
    rig
}

fn contents(rig: &Rig) -> BTreeMap<std::ffi::OsString, Vec<u8>> {
    let files = fs::read_dir(rig.path("v1")).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name(), fs::read(file.path()).unwrap())).collect()
}

#[test]
fn the_rules_are_skipped_without_an_earlier_release() {
    Rig::new().run("run jsonl --filter upgrade.").expect(2, &["needs an earlier release"]);
}

#[test]
fn the_release_at_fault_is_named() {
    let (rig, jsonl) = (Rig::new(), serving("jsonl"));
    let second = |command: &str| {
        rig.run(&format!("run jsonl --upgrade-from {jsonl} --upgrade-from {command}"))
    };
    second("./absent").expect(2, &["earlier release 2 does not start", "./absent"]);
    second(&serving("memory")).expect(2, &["earlier release 2 (memory) claims durability `none`"]);
    second("\"'open\"").expect(2, &["a quote is not closed"]);
    second("''").expect(2, &["the command is empty"]);
    rig.run(&format!("run memory --upgrade-from {jsonl}"))
        .expect(2, &["the new release of memory claims"]);
    rig.run(&format!("run --upgrade-from {jsonl}")).expect(2, &["exactly one store"]);
}

#[test]
fn a_failure_says_how_to_repeat_it_with_the_earlier_release() {
    let words = format!("run sqlite --rule upgrade.read --upgrade-from {}", serving("jsonl"));
    Rig::new()
        .run(&words)
        .expect(1, &["upgraded from earlier release 1", "--upgrade-from", "serve jsonl"]);
}

#[test]
fn a_fault_of_the_earlier_release_is_not_blamed_on_the_new_one() {
    let words =
        format!("run jsonl --rule upgrade.read --upgrade-from {}", serving("broken/sorted-by-id"));
    Rig::new().run(&words).expect(2, &["not measured: earlier release 1 fails by itself"]);
}

#[test]
fn frozen_data_catches_a_bad_migration_and_is_never_changed() {
    let rig = frozen();
    let before = contents(&rig);
    let check = |store: &str, rule: &str| {
        rig.run(&format!("run {store} --filter {rule} --upgrade-from-frozen v1 --show-skips"))
    };
    check("sound/release-3", "upgrade.").expect(0, &["needs the earlier release itself"]);
    check("broken/migration-drops-custom-types", "upgrade.read").expect(1, &["frozen in v1"]);
    check("broken/migration-reencodes-payloads", "upgrade.payloads").expect(1, &[]);
    rig.run("run sound/release-3 --freeze v1").expect(2, &["never replaced"]);
    rig.run("run sound/release-3 --upgrade-from-frozen v1 --json v1/small.jsonl").expect(2, &[]);
    assert!(contents(&rig) == before);
}

#[test]
fn frozen_files_may_be_saved_on_windows_and_must_be_whole() {
    let rig = frozen();
    let check = || rig.run("run sound/release-3 --rule upgrade.read --upgrade-from-frozen v1");
    let text = rig.read("v1/every-kind.jsonl");
    let with = |changed: String| {
        rig.write("v1/every-kind.jsonl", changed);
        check()
    };
    with(format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))).expect(0, &["1 passed"]);
    with(text.replace("{\"line\":\"end\"}\n", "")).expect(2, &["every-kind.jsonl is cut short"]);
    with(text.replacen("\"format\":1", "\"format\":2", 1)).expect(2, &[":1: this is format 2"]);
    with(text.replacen("\"path\":[", "\"path\":[\"..\",", 1))
        .expect(2, &["not a path inside a folder"]);
    with(text.replacen('\n', "\n<<<<<<< ours\n", 1)).expect(2, &["every-kind.jsonl:2:"]);
    rig.run("run jsonl --upgrade-from-frozen .").expect(2, &["holds no frozen release"]);
    rig.run("run memory --freeze v2").expect(2, &["keeps no data in its folder"]);
}
