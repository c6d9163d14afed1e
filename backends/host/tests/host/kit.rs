use std::thread;
use std::time::Duration;

use sessionproof::host::Reply;
use sessionproof::layer::Call;
use sessionproof::testkit::{ManualClock, Probe, Rig};
use sessionproof::{Clock, ErrorKind};
use sessionproof_host::Reference;
use sessionproof_jsonl::Jsonl;

use crate::{LIMIT, call, rig};

#[test]
fn latency_passes_on_the_manual_clock() {
    let rig = rig();
    let start = rig.clock().now();
    rig.model().reply_after(Duration::from_secs(3600), Reply::new("").calling(call("c1")));
    rig.tools().reply_after(Duration::from_secs(5), "done");
    rig.model().reply(Reply::new("ready"));
    rig.host().send("s", "go").unwrap();
    assert_eq!(rig.clock().now() - start, 3_605_000);
    assert_eq!((rig.model().probe().count(), rig.tools().probe().calls()), (2, vec![call("c1")]));
}

#[test]
fn the_clock_neither_goes_back_nor_wraps() {
    let clock = ManualClock::at(10);
    clock.advance_to(5);
    assert_eq!(clock.now(), 10);
    clock.advance(Duration::MAX);
    assert_eq!(clock.now(), u64::MAX);
}

#[test]
fn a_script_that_has_run_out_says_so() {
    let error = rig().host().send("s", "go").unwrap_err();
    assert!(error.message().contains("no answer scripted"), "{error}");
}

#[test]
fn a_released_call_meets_the_next_trap() {
    let probe = Probe::default();
    let (hold, _failure) = (probe.hold(|_| true), probe.fail(|_| true));
    assert_eq!(hold.wait(Duration::ZERO), None);
    thread::scope(|scope| {
        let passed = scope.spawn(|| probe.pass(&7));
        assert_eq!(hold.wait(LIMIT), Some(7));
        hold.release();
        assert!(passed.join().unwrap().is_err());
    });
}

#[test]
fn a_restart_loses_what_was_not_flushed() {
    let mut rig = rig();
    rig.model().reply(Reply::new("kept")).reply(Reply::new("lost"));
    rig.host().send("s", "first").unwrap();
    rig.host().remove_checkpoints().unwrap();
    rig.host().send("s", "second").unwrap();
    assert_eq!(rig.host().transcript("s").unwrap().len(), 4);
    rig.restart().unwrap();
    assert_eq!(rig.host().transcript("s").unwrap().len(), 2);
}

#[test]
fn a_write_that_is_held_across_a_restart_never_lands() {
    let mut rig = rig();
    let hold = rig.store().hold(|call| matches!(call, Call::Commit { .. }));
    let old = rig.host();
    let turn = thread::spawn(move || old.send("s", "lost"));
    hold.wait(LIMIT).unwrap();
    rig.restart().unwrap();
    hold.release();
    assert!(turn.join().unwrap().is_err());
    assert_eq!(rig.host().transcript("s").unwrap(), []);
}

#[test]
fn draining_is_bounded_and_retries_wait_longer_each_time() {
    let rig = rig();
    let start = rig.clock().now();
    assert!(!rig.fire_alarm("s").unwrap());
    rig.host().schedule("s", &call("job")).unwrap();
    let error = rig.drain_alarms("s", 4).unwrap_err();
    assert_eq!(error.message(), "the alarm is still set after 4 passes");
    assert_eq!((rig.tools().probe().count(), rig.clock().now() - start), (4, 1000 + 2000 + 4000));
    rig.tools().reply("done");
    assert_eq!(rig.drain_alarms("s", 1).unwrap(), 1);
}

#[test]
fn a_changed_setup_outlasts_a_restart_and_the_place_goes_with_the_rig() {
    let mut rig = Rig::start_with(Reference::new(Jsonl::new()), |it| it.cap = Some(0)).unwrap();
    rig.restart().unwrap();
    assert_eq!(rig.host().send("s", "go").unwrap_err().kind(), ErrorKind::Conflict);
    let dir = rig.place().dir.clone();
    assert!(dir.exists());
    drop(rig);
    assert!(!dir.exists());
}
