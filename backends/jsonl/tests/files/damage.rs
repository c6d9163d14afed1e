//! Torn tails, which are cut off, and damage, which is refused.

use std::fs;

use bstr::ByteSlice;
use sessionproof::ErrorKind::{Corrupt, Unsupported};

use crate::rig::{Rig, entry, seal};

/// Checks that `tail` after the first two commits is dropped, and that the log goes on.
#[track_caller]
fn assert_torn(rig: &Rig, good: &[u8], tail: &[u8]) {
    assert_eq!(rig.ids_of(&[good, tail].concat()).unwrap(), ["e1", "e2", "e3"]);
    assert_eq!(rig.bytes(), good);
    assert_eq!(rig.connect().commit("s", &[entry("e5")]).unwrap().unwrap().first, 4);
    assert_eq!(rig.ids().unwrap(), ["e1", "e2", "e3", "e5"]);
}

#[test]
fn an_unterminated_last_line_that_does_not_verify_is_cut_off() {
    let rig = Rig::three_commits();
    let lines = rig.lines();
    let whole = lines[3].trim_ascii_end();
    for length in 1..whole.len() {
        assert_torn(&rig, &lines[..3].concat(), &whole[..length]);
    }
    let changed = whole.replace("e4", "e5");
    serde_json::from_slice::<serde_json::Value>(&changed).unwrap();
    assert_torn(&rig, &lines[..3].concat(), &changed);
}

#[test]
fn a_last_line_with_nul_bytes_is_torn() {
    let rig = Rig::three_commits();
    let lines = rig.lines();
    let (good, length) = (lines[..3].concat(), lines[3].len());
    for zeroed in [0..5, 0..length - 1, 0..length, 40..60, 40..length - 1, 40..length] {
        let mut last = lines[3].clone();
        last[zeroed].fill(0);
        assert_torn(&rig, &good, &last);
        assert_torn(&rig, &good, &[last, vec![0; 4096]].concat());
    }
}

#[test]
fn nul_bytes_never_hide_a_later_record() {
    let rig = Rig::three_commits();
    let (file, lines) = (rig.bytes(), rig.lines());
    let (third, fourth) = (lines[..2].concat().len(), lines[..3].concat().len());
    for zeroed in [
        third + 40..third + 60,
        third..fourth - 1,
        third..fourth,
        fourth - 1..fourth,
        third..fourth + 20,
        third + 40..file.len(),
    ] {
        let mut file = file.clone();
        file[zeroed.clone()].fill(0);
        if zeroed.end == file.len() {
            file[zeroed.end - 1] = b'\n';
        }
        rig.refuses(&file, Corrupt, 3);
    }
}

#[test]
fn a_malformed_complete_line_is_refused_with_its_number() {
    let rig = Rig::three_commits();
    let lines = rig.lines();
    let record = |rest: &str| seal(format!(r#""seq":4,"time":1,{rest}"#).as_bytes());
    let orphan = r#""kind":"entry","id":"x","parent":"y","type":"t","length":1,"payload":1"#;
    for (line, cause) in [
        (b"not json\n".to_vec(), "does not start as a record does"),
        (b"{\"kind\":\"entry\"}\n".to_vec(), "does not start as a record does"),
        ([&lines[3][..50], b"\n"].concat(), "does not end where it says it does"),
        (record(r#""kind":"bookmark""#), r#"unknown record kind "bookmark""#),
        (record(r#""kind":"alarm","at":"noon""#), "malformed alarm record"),
        (record(r#""kind":"alarm","at":1,"snooze":2"#), "fields that its kind does not"),
        (record(orphan), r#"there is no entry "y""#),
        (lines[1].clone(), "sequence number 1 is out of order"),
    ] {
        for after in [&[][..], &lines[3]] {
            let error = rig.refuses(&[&lines[..3].concat(), &line, after].concat(), Corrupt, 4);
            assert!(error.message().contains(cause), "{error} does not say: {cause}");
        }
    }
}

#[test]
fn a_missing_line_is_noticed() {
    let rig = Rig::three_commits();
    let mut lines = rig.lines();
    lines.remove(2);
    rig.refuses(&lines.concat(), Corrupt, 3);
}

#[test]
fn any_changed_byte_before_the_last_line_is_refused() {
    let rig = Rig::three_commits();
    let (file, earlier) = (rig.bytes(), rig.lines()[..3].concat().len());
    for (at, &old) in file[..earlier].iter().enumerate() {
        for new in [0, b'\n', b'\r', b' ', old ^ 1, old ^ 0x20, old ^ 0x80] {
            let mut changed = file.clone();
            changed[at] = new;
            if new != old {
                let outcome = rig.ids_of(&changed).map_err(|why| why.kind());
                assert_eq!(outcome, Err(Corrupt), "byte {at} became {new:#x}");
                assert_eq!(rig.bytes(), changed);
            }
        }
    }
}

#[test]
fn a_cut_header_is_refused_and_other_sessions_still_list() {
    let rig = Rig::three_commits();
    let other = rig.connect().create("other").unwrap();
    let header = &rig.lines()[0];
    for length in 0..header.len() - 1 {
        rig.refuses(&header[..length], Corrupt, 1);
        assert_eq!(rig.connect().list().unwrap(), std::slice::from_ref(&other));
    }
}

#[test]
fn the_lines_that_a_file_was_published_with_are_never_torn() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    let log = repo.export("s").unwrap();
    repo.import("s", &log).unwrap();
    let (file, lines) = (rig.bytes(), rig.lines());
    rig.refuses(&file[..file.len() - 2], Corrupt, 5);
    rig.refuses(&lines[..3].concat(), Corrupt, 4);
}

#[test]
fn a_newer_version_is_refused_as_such() {
    let rig = Rig::empty();
    let error = rig.refuses(&seal(br#""version":3,"shape":"unheard of""#), Unsupported, 1);
    assert!(error.message().contains("format version 3 is newer than version 2"), "{error}");

    // A later version may frame its lines otherwise, which cannot be told from a changed digit.
    let error = rig.refuses(b"{\"version\":3}\n", Corrupt, 1);
    assert!(error.message().contains("format version 3 is newer than version 2"), "{error}");
}

#[test]
fn a_payload_damaged_after_opening_is_not_returned() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    repo.open("s").unwrap();
    let text = String::from_utf8(rig.bytes()).unwrap();
    fs::write(&rig.path, text.replacen("héllo", "héllO", 1)).unwrap();
    let error = repo.entries("s").unwrap_err();
    assert_eq!(error.kind(), Corrupt);
    assert!(error.message().contains("s-s.jsonl:2: "), "{error}");
}

#[test]
fn a_damaged_session_can_be_located_and_deleted() {
    let rig = Rig::empty();
    rig.refuses(b"garbage\n", Corrupt, 1);
    let mut repo = rig.connect();
    assert_eq!(repo.locate("s").unwrap(), rig.path);
    repo.delete("s").unwrap();
    repo.create("s").unwrap();
    assert_eq!(rig.ids().unwrap(), [""; 0]);
}
