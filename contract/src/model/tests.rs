use super::Tolerance::{AnyError, Strict};
use super::*;
use crate::layer::{Call, Reply};
use crate::{Capability, Claims, Durability, Entry, Error};
use crate::{ErrorKind, Write};

fn entry(id: &str) -> Entry {
    Entry::new(id, None, "message", "{}")
}

fn commit(ids: &[&str]) -> Call {
    let writes = ids.iter().map(|id| Write::Entry(entry(id))).collect();
    Call::Commit { session: "s".into(), writes, expected_seq: None }
}

fn model(capabilities: &[Capability]) -> Model {
    let mut model = Model::new(Claims::new(Durability::Power).with(capabilities.iter().copied()));
    model.expect_crashes();
    acknowledge(&mut model, &["a"]);
    model
}

fn acknowledge(model: &mut Model, ids: &[&str]) {
    model.observe(&commit(ids), &Ok(Reply::Committed(None)), Strict).unwrap();
}

fn read(model: &mut Model, ids: &[&str]) -> bool {
    let reply = Reply::Entries(ids.iter().map(|id| entry(id)).collect());
    model.observe(&Call::Entries { session: "s".into() }, &Ok(reply), Strict).is_ok()
}

fn allows(model: &Model, ids: &[&str]) -> bool {
    read(&mut model.clone(), ids)
}

#[test]
fn only_the_import_of_a_malformed_log_may_be_refused() {
    let import =
        |ids: [&str; 2]| Call::Import { session: "s".into(), entries: ids.map(entry).into() };
    let (mut model, refusal) = (model(&[]), Err(Error::new(ErrorKind::Invalid, "")));
    assert!(model.observe(&import(["b", "c"]), &refusal, Strict).is_err());
    model.observe(&import(["b", "b"]), &refusal, Strict).unwrap();
    assert!(allows(&model, &["a"]) && !allows(&model, &[]));
}

#[test]
fn a_refusal_changes_nothing() {
    let mut model = model(&[]);
    let refusal = Err(Error::new(ErrorKind::Invalid, ""));
    assert!(model.observe(&commit(&["b"]), &refusal, Strict).is_err());
    model.observe(&commit(&["b"]), &refusal, AnyError).unwrap();
    assert!(allows(&model, &["a"]) && !allows(&model, &["a", "b"]));
}

#[test]
fn an_unknown_outcome_leaves_a_prefix_only_without_atomic_commit() {
    for (capabilities, prefix) in [(&[][..], true), (&[Capability::AtomicCommit], false)] {
        let mut model = model(capabilities);
        model.interrupted(&commit(&["b", "c"]));
        assert!(allows(&model, &["a"]) && allows(&model, &["a", "b", "c"]));
        assert_eq!(allows(&model, &["a", "b"]), prefix);
        assert!(!allows(&model, &["a", "c"]) && !allows(&model, &[]));
    }
}

#[test]
fn a_live_read_does_not_settle_an_unknown_outcome_but_a_read_after_recovery_does() {
    let mut model = model(&[]);
    model.interrupted(&commit(&["b"]));
    assert!(read(&mut model, &["a"]));
    assert!(!allows(&model, &["a", "b"]));
    model.recovered();
    assert!(read(&mut model, &["a", "b"]));
    model.recovered();
    assert!(!allows(&model, &["a"]));
}

#[test]
fn an_acknowledged_write_settles_an_unknown_outcome() {
    let mut model = model(&[]);
    model.interrupted(&commit(&["b"]));
    assert!(read(&mut model, &["a"]));
    acknowledge(&mut model, &["c"]);
    model.recovered();
    assert!(allows(&model, &["a", "c"]));
    assert!(!allows(&model, &["a", "b"]) && !allows(&model, &["a", "b", "c"]));
}

#[test]
fn a_buffered_write_may_be_lost_until_it_is_flushed() {
    let mut model = model(&[Capability::Flush]);
    model.observe(&Call::Flush {}, &Ok(Reply::Done), Strict).unwrap();
    acknowledge(&mut model, &["b"]);
    assert!(!allows(&model, &["a"]));
    model.recovered();
    assert!(allows(&model, &["a"]) && allows(&model, &["a", "b"]) && !allows(&model, &[]));
}
