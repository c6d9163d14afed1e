//! Format version 2, frozen, and the way to it. The files under `fixtures/v2` are never edited.

use std::fs;

use sessionproof::{Entry, ErrorKind, Page, Place};
use sessionproof_jsonl::Jsonl;

use crate::fixture::CHAT;
use crate::rig::Rig;

#[test]
fn version_2_opens_whole_and_is_plain_json() {
    let rig = Rig::empty();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2")).unwrap() {
        let file = file.unwrap();
        let text = fs::read_to_string(file.path()).unwrap();
        text.lines()
            .for_each(|line| drop(serde_json::from_str::<serde_json::Value>(line).unwrap()));
        fs::write(rig.dir.path().join(file.file_name()), text).unwrap();
    }
    crate::edited::assert_whole(&Jsonl::new(), &Place::new(rig.dir.path(), ""));
}

#[test]
fn the_first_edit_changes_the_header_and_keeps_every_other_line() {
    for text in [CHAT.to_owned(), format!("\u{feff}{}\r\n", CHAT.replace('\n', "\r\n"))] {
        let rig = Rig::empty();
        let path = rig.dir.path().join("s-chat.jsonl");
        fs::write(&path, &text).unwrap();
        let (mut repo, mut other) = (rig.connect(), rig.connect());
        let log = other.entries("chat").unwrap();

        assert_eq!(repo.rewind("chat", "unknown").unwrap_err().kind(), ErrorKind::Invalid);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);

        assert_eq!(repo.pop("chat").unwrap().as_ref(), log.last());
        let migrated = fs::read_to_string(&path).unwrap();
        let (header, body) = migrated.split_once('\n').unwrap();
        assert!(
            header.contains(r#""version":2"#) && body.starts_with(text.split_once('\n').unwrap().1)
        );
        assert_eq!(other.entries("chat").unwrap(), log[..2]);
        assert_eq!(rig.names(), ["s-chat.jsonl"]);
    }
}

#[test]
fn an_edit_that_does_not_fit_and_a_foreign_cursor_are_refused() {
    let rig = Rig::three_commits();
    let (mut repo, before) = (rig.connect(), rig.bytes());
    let entry = |id, parent: Option<&str>, payload| {
        [Entry::new(id, parent.map(String::from), "summary", payload)]
    };
    let refusals = [
        repo.update("s", "e1", &"{".into()),
        repo.annotate("s", &[("title".into(), Some("".into()))].into()),
        repo.compact("s", "e2", &entry("c1", None, "{")),
        repo.compact("s", "e2", &entry("e3", None, "1")),
        repo.compact("s", "e2", &entry("c1", Some("e3"), "1")),
        repo.list_page(&Page::new(0, None)).map(drop),
        repo.list_page(&Page::new(1, Some("7".into()))).map(drop),
    ];
    assert_eq!(refusals.map(|it| it.unwrap_err().kind()), [ErrorKind::Invalid; 7]);
    assert_eq!(rig.bytes(), before);
}
