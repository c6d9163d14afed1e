//! What is particular to buffering. The contract's rules cover the rest.

mod flaky;
mod histories;

use sessionproof::{
    Backend, Capability, Data, Durability, Entry, ErrorKind, Meta, SessionRepo, UsageRow, Write,
    Writers,
};
use sessionproof_jsonl::Jsonl;
use sessionproof_write_behind::WriteBehind;

use flaky::{Failure, Flaky};

fn entry(id: &str) -> Write {
    Entry::new(id, None, "message", "1").into()
}

fn ids(repo: &mut dyn SessionRepo, session: &str) -> Vec<String> {
    repo.entries(session).unwrap().into_iter().map(|entry| entry.id).collect()
}

fn stored(inner: &Flaky, session: &str) -> Vec<String> {
    ids(&mut *inner.state().repo, session)
}

/// The session `s`, with `e1` and `e2` waiting as two commits.
fn two_waiting() -> (Flaky, Box<dyn SessionRepo>) {
    let inner = Flaky::new();
    let mut repo = inner.buffered();
    repo.create("s").unwrap();
    repo.commit("s", &[entry("e1")]).unwrap();
    repo.commit("s", &[entry("e2")]).unwrap();
    (inner, repo)
}

#[test]
fn it_adds_flush_and_drops_what_a_buffer_breaks() {
    use Capability::*;
    let store = WriteBehind::new(Jsonl::new());
    let (inner, claims) = (Jsonl::new().claims(), store.claims());
    assert_eq!((claims.durability, claims.writers), (Durability::Power, Writers::One));
    assert_eq!(Vec::from_iter(claims.capabilities().filter(|&it| !inner.has(it))), [Flush]);
    assert_eq!(
        Vec::from_iter(inner.capabilities().filter(|&it| !claims.has(it))),
        [LogFile, Checksums, Seq, ConditionalCommit, Lists, Usage, Scans]
    );
    assert_eq!(store.name(), "write-behind-jsonl");
}

#[test]
fn reads_see_the_buffer_and_only_a_flush_drains_it() {
    let (inner, mut repo) = two_waiting();
    let data = Data::Bytes(vec![0, 255]);
    let set = Write::SetValue { namespace: "n".into(), key: "k".into(), data: data.clone() };
    repo.commit("s", &[set, Write::Alarm { at: Some(9) }]).unwrap();
    assert_eq!(ids(&mut *repo, "s"), ["e1", "e2"]);
    assert_eq!(repo.export("s").unwrap().len(), 2);
    assert_eq!(repo.value("s", "n", "k").unwrap().unwrap().data, data);
    assert_eq!(repo.alarm("s").unwrap(), Some(9));
    assert_eq!(repo.list().unwrap(), [repo.open("s").unwrap()]);
    assert_eq!(inner.state().commits, 0);

    repo.flush().unwrap();
    repo.flush().unwrap();
    assert_eq!(inner.state().commits, 1);
    assert_eq!(stored(&inner, "s"), ["e1", "e2"]);
}

#[test]
fn a_disconnect_drains_and_a_drop_does_not() {
    let (inner, repo) = two_waiting();
    drop(repo);
    assert_eq!(stored(&inner, "s"), [""; 0]);

    let (inner, mut repo) = two_waiting();
    inner.fail_next(Failure::Before(ErrorKind::Io));
    assert_eq!(repo.disconnect().unwrap_err().kind(), ErrorKind::Io);
    repo.disconnect().unwrap();
    assert_eq!(stored(&inner, "s"), ["e1", "e2"]);
}

#[test]
fn a_failed_flush_can_be_retried_and_writes_nothing_twice() {
    let before = [ErrorKind::Io, ErrorKind::Busy, ErrorKind::Corrupt].map(Failure::Before);
    for failure in before.into_iter().chain([Failure::After, Failure::Partway(1)]) {
        let (inner, mut repo) = two_waiting();
        inner.fail_next(failure);
        let error = repo.flush().unwrap_err();
        assert!(error.message().contains(r#"session "s" was not flushed"#), "{error}");
        repo.commit("s", &[entry("e3")]).unwrap();
        assert_eq!(ids(&mut *repo, "s"), ["e1", "e2", "e3"], "{failure:?}");
        repo.flush().unwrap();
        assert_eq!(stored(&inner, "s"), ["e1", "e2", "e3"], "{failure:?}");
    }
}

#[test]
fn a_commit_that_the_inner_store_refuses_holds_up_no_earlier_one_and_no_other_session() {
    let (inner, mut repo) = two_waiting();
    repo.create("t").unwrap();
    repo.commit("t", &[entry("e1")]).unwrap();
    let refusal = Some(Failure::Before(ErrorKind::Invalid));
    inner.state().failures = [refusal, None, refusal].into();
    assert_eq!(repo.flush().unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(stored(&inner, "s"), ["e1"]);
    assert_eq!(stored(&inner, "t"), ["e1"]);
    assert_eq!(ids(&mut *repo, "s"), ["e1", "e2"]);
}

#[test]
fn a_bad_commit_is_refused_at_once_and_whole() {
    let (inner, mut repo) = two_waiting();
    let usage = Write::Usage(UsageRow::new("u1", 1, 1, 0.0));
    for (bad, kind) in [
        (entry("e1"), ErrorKind::Invalid),
        (Entry::new("x", Some("e9".into()), "message", "1").into(), ErrorKind::Invalid),
        (Entry::new("x", None, "message", "{").into(), ErrorKind::Invalid),
        (usage, ErrorKind::Unsupported),
    ] {
        assert_eq!(repo.commit("s", &[entry("e3"), bad]).unwrap_err().kind(), kind);
    }
    assert_eq!(repo.commit("missing", &[entry("e3")]).unwrap_err().kind(), ErrorKind::NotFound);
    repo.commit("s", &[entry("e3")]).unwrap();
    repo.flush().unwrap();
    assert_eq!(stored(&inner, "s"), ["e1", "e2", "e3"]);
}

#[test]
fn an_import_of_unknown_outcome_never_mixes_with_the_buffer() {
    for failure in [Failure::Before(ErrorKind::Io), Failure::After] {
        let (inner, mut repo) = two_waiting();
        inner.fail_next(failure);
        repo.import("s", &[Entry::new("new", None, "message", "1")]).unwrap_err();
        assert_eq!(ids(&mut *repo, "s"), ["new"]);
        repo.flush().unwrap();
        assert_eq!(stored(&inner, "s"), ["new"]);
    }
}

#[test]
fn without_lifecycle_a_session_may_be_in_the_buffer_alone() {
    let inner = Flaky::new().without_lifecycle();
    let mut repo = inner.buffered();
    repo.commit("s", &[entry("e1")]).unwrap();
    repo.commit("t", &[entry("e2")]).unwrap();
    assert_eq!(repo.list().unwrap(), [Meta::new("s", None), Meta::new("t", None)]);
    assert_eq!(ids(&mut *repo, "s"), ["e1"]);
    assert_eq!(inner.state().commits, 0);
    assert_eq!(repo.fork("s", "t").unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(ids(&mut *repo, "t"), ["e2"]);
}
