//! File names, and publishing a file under one.

use std::fs;

use sessionproof::{Entry, ErrorKind, ForkPoint};

use crate::rig::Rig;

#[test]
fn ids_become_portable_names() {
    let rig = Rig::empty();
    let mut repo = rig.connect();
    for id in ["", "../x", "Ab", "ab", "é"] {
        repo.create(id).unwrap();
    }
    let expected = ["s-%2e%2e%2fx", "s-%41b", "s-%c3%a9", "s-", "s-ab"];
    assert_eq!(rig.names(), expected.map(|stem| format!("{stem}.jsonl")));

    for end in ["a", "b"] {
        let id = "x".repeat(1000) + end;
        assert_eq!(repo.create(&id).unwrap().id, id);
        assert_eq!(repo.locate(&id).unwrap().file_name().unwrap().len(), 136);
    }
    assert_eq!(repo.list().unwrap().len(), 7);
}

#[test]
fn a_file_under_another_sessions_name_is_refused() {
    let rig = Rig::empty();
    let mut repo = rig.connect();
    let other = repo.create("other").unwrap();
    let file = fs::read(repo.locate("other").unwrap()).unwrap();
    let error = rig.refuses(&file, ErrorKind::Corrupt, 1);
    assert!(error.message().contains(r#"holds session "other""#), "{error}");
    assert_eq!(repo.list().unwrap(), [other]);
}

#[test]
fn a_refused_fork_or_import_leaves_the_folder_as_it_was() {
    let rig = Rig::three_commits();
    let (mut repo, before) = (rig.connect(), rig.bytes());
    repo.create("other").unwrap();
    assert_eq!(repo.fork("other", "s").unwrap_err().kind(), ErrorKind::AlreadyExists);
    let unknown = repo.fork_at("s", "copy", &ForkPoint::at("e9"));
    assert_eq!(unknown.unwrap_err().kind(), ErrorKind::Invalid);
    let orphan = [Entry::new("e1", Some("e0".into()), "message", "1")];
    assert_eq!(repo.import("s", &orphan).unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(rig.names(), ["s-other.jsonl", "s-s.jsonl"]);
    assert_eq!(rig.bytes(), before);
}

#[test]
fn a_fork_that_fails_part_way_leaves_no_file() {
    let rig = Rig::three_commits();
    let mut repo = rig.connect();
    repo.open("s").unwrap();
    let text = String::from_utf8(rig.bytes()).unwrap();
    let (before, after) = text.rsplit_once("héllo").unwrap();
    fs::write(&rig.path, [before, "héllO", after].concat()).unwrap();
    assert_eq!(repo.fork("s", "copy").unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(rig.names(), ["s-s.jsonl"]);
}

#[test]
fn connecting_removes_abandoned_drafts_and_nothing_else() {
    let rig = Rig::empty();
    for name in ["notes.jsonl.tmp", "s-abandoned.jsonl.tmp", "s-busy.jsonl.tmp"] {
        fs::write(rig.dir.path().join(name), "half a header").unwrap();
    }
    let busy = fs::File::open(rig.dir.path().join("s-busy.jsonl.tmp")).unwrap();
    busy.lock().unwrap();
    assert_eq!(rig.connect().list().unwrap(), []);
    assert_eq!(rig.names(), ["notes.jsonl.tmp", "s-busy.jsonl.tmp"]);
}
