use std::thread;

use sessionproof::host::Reply;
use sessionproof::layer::Call;
use sessionproof::testkit::Rig;
use sessionproof::{Backend, Entry, ErrorKind, Write};
use sessionproof_jsonl::Jsonl;

use crate::{LIMIT, call, rig};

const VERSION_1: &str = include_str!("../fixtures/v1.jsonl");

/// What a compaction adds to that session.
const VERSION_2: &str = include_str!("../fixtures/v2.jsonl");

fn frozen(fixture: &str) -> Vec<Write> {
    fixture.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn written(rig: &Rig) -> Vec<Write> {
    let writes = rig.store().calls().into_iter().flat_map(|call| match call {
        Call::Commit { writes, .. } => writes,
        _ => Vec::new(),
    });
    writes.collect()
}

fn holding(writes: &[Write]) -> Rig {
    let rig = rig();
    let mut repo = Jsonl::new().connect(rig.place()).unwrap();
    repo.create("s").unwrap();
    repo.commit("s", writes).unwrap();
    rig
}

#[test]
fn a_session_with_every_kind_of_record_is_written_as_version_1() {
    let rig = rig();
    rig.model().reply(Reply::new("plan").calling(call("c1")).usage("m", 12, 1000));
    rig.tools().reply("inner").reply("outer");
    let (hold, host) = (rig.tools().probe().hold(|call| call.id == "c1"), rig.host());
    let turn = thread::spawn(move || host.send("s", "go"));
    hold.wait(LIMIT).unwrap();
    rig.host().call_nested("s", "c1", &call("c2")).unwrap();
    hold.release();
    turn.join().unwrap().unwrap_err();
    rig.host().schedule("s", &call("job")).unwrap();
    assert_eq!(written(&rig), frozen(VERSION_1));
}

#[test]
fn compacting_a_session_of_version_1_adds_one_record_of_version_2() {
    let rig = holding(&frozen(VERSION_1));
    rig.model().reply(Reply::new(" ")).reply(Reply::new("it went"));
    rig.host().compact("s").unwrap_err();
    rig.host().compact("s").unwrap();
    assert_eq!(written(&rig), frozen(VERSION_2));
}

#[test]
fn version_2_is_read() {
    let rig = holding(&[VERSION_1, VERSION_2].map(frozen).concat());
    assert_eq!(rig.host().transcript("s").unwrap().len(), 3);
    rig.model().reply(Reply::new("fine"));
    rig.host().send("s", "and?").unwrap();
    let given = rig.model().probe().calls().remove(0).messages;
    let given = Vec::from_iter(given.iter().map(|it| it.text()));
    assert_eq!(given, ["Summary of the conversation: it went", "and?"]);
}

#[test]
fn version_1_is_read() {
    let rig = holding(&frozen(VERSION_1));
    let transcript = rig.host().transcript("s").unwrap();
    assert_eq!(Vec::from_iter(transcript.iter().map(|it| it.text())), ["go", "plan", "outer"]);
    assert_eq!(rig.host().context("s").unwrap().unwrap().input_tokens, 12);
    rig.tools().reply("done");
    assert_eq!(rig.drain_alarms("s", 2).unwrap(), 1);
    assert_eq!(rig.tools().probe().calls(), [call("job")]);
}

#[test]
fn a_later_version_or_a_foreign_log_is_refused_and_left_alone() {
    for (payload, kind) in [(r#"{"v":3}"#, ErrorKind::Unsupported), ("[]", ErrorKind::Corrupt)] {
        let rig = holding(&[Entry::new("e1", None, "message", payload).into()]);
        assert_eq!(rig.host().send("s", "go").unwrap_err().kind(), kind);
        assert!(!rig.store().calls().iter().any(Call::is_write));
    }
}
