use std::thread;

use sessionproof::ErrorKind;
use sessionproof::host::{Reply, ToolStatus};

use crate::{LIMIT, call, rig};

#[test]
fn a_cancel_lets_the_running_tool_end_and_aborts_the_next() {
    let rig = rig();
    rig.model().reply(Reply::new("").calling(call("c1")).calling(call("c2")));
    rig.tools().reply("done");
    let (hold, host) = (rig.tools().probe().hold(|_| true), rig.host());
    let turn = thread::spawn(move || host.send("s", "go"));
    hold.wait(LIMIT).unwrap();
    rig.host().cancel("s").unwrap();
    assert_eq!(rig.host().send("s", "early").unwrap_err().kind(), ErrorKind::Busy);
    hold.release();
    turn.join().unwrap().unwrap();
    let transcript = rig.host().transcript("s").unwrap();
    assert_eq!(transcript[2].result_of("c1"), Some(ToolStatus::Ok));
    assert_eq!(transcript[3].result_of("c2"), Some(ToolStatus::Aborted));
    assert_eq!(rig.model().probe().count(), 1);

    rig.model().reply(Reply::new("resumed"));
    rig.host().resume("s").unwrap();
    assert_eq!(rig.host().transcript("s").unwrap()[4].text(), "resumed");
}

#[test]
fn a_side_request_during_a_tool_leaves_the_open_call_out() {
    let rig = rig();
    rig.model().reply(Reply::new("").calling(call("c1"))).reply(Reply::new("a title"));
    let (hold, host) = (rig.tools().probe().hold(|_| true), rig.host());
    let turn = thread::spawn(move || host.send("s", "go"));
    hold.wait(LIMIT).unwrap();
    assert_eq!(rig.host().ask(Some("s"), "title?").unwrap(), "a title");
    let request = rig.model().probe().calls().pop().unwrap();
    assert_eq!(Vec::from_iter(request.messages.iter().map(|it| it.text())), ["go", "title?"]);
    rig.model().reply(Reply::new("end"));
    hold.release();
    turn.join().unwrap().unwrap();
}

#[test]
fn a_nested_call_needs_a_running_parent() {
    let rig = rig();
    let error = rig.host().call_nested("s", "c1", &call("c2")).unwrap_err();
    assert_eq!((error.kind(), rig.tools().probe().count()), (ErrorKind::Invalid, 0));
}

#[test]
fn reads_of_a_missing_session_are_empty_and_store_nothing() {
    let rig = rig();
    let host = rig.host();
    host.resume("s").unwrap();
    assert!(host.transcript("s").unwrap().is_empty() && host.state("s").unwrap().is_empty());
    assert_eq!((host.context("s").unwrap(), host.alarm("s").unwrap()), (None, None));
    assert!(!rig.store().calls().iter().any(|call| call.is_write()));
}
