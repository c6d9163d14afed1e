use std::thread;

use sessionproof::host::Reply;
use sessionproof::layer::Call;
use sessionproof::testkit::Rig;
use sessionproof::{Backend, Entry, ErrorKind, Write};
use sessionproof_jsonl::Jsonl;

use crate::{LIMIT, call, rig};

const VERSION_1: &str = include_str!("../fixtures/v1.jsonl");

fn frozen() -> Vec<Write> {
    VERSION_1.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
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
    let writes = rig.store().calls().into_iter().flat_map(|call| match call {
        Call::Commit { writes, .. } => writes,
        _ => Vec::new(),
    });
    assert_eq!(Vec::from_iter(writes), frozen());
}

#[test]
fn version_1_is_read() {
    let rig = holding(&frozen());
    let transcript = rig.host().transcript("s").unwrap();
    assert_eq!(Vec::from_iter(transcript.iter().map(|it| it.text())), ["go", "plan", "outer"]);
    assert_eq!(rig.host().context("s").unwrap().unwrap().input_tokens, 12);
    rig.tools().reply("done");
    assert_eq!(rig.drain_alarms("s", 2).unwrap(), 1);
    assert_eq!(rig.tools().probe().calls(), [call("job")]);
}

#[test]
fn a_later_version_or_a_foreign_log_is_refused_and_left_alone() {
    for (payload, kind) in [(r#"{"v":2}"#, ErrorKind::Unsupported), ("[]", ErrorKind::Corrupt)] {
        let rig = holding(&[Entry::new("e1", None, "message", payload).into()]);
        assert_eq!(rig.host().send("s", "go").unwrap_err().kind(), kind);
        assert!(!rig.store().calls().iter().any(Call::is_write));
    }
}
