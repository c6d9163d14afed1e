//! Injections and holds.

use libc::{EIO, EMFILE, ENOSPC};
use sessionproof_faults::{CallKind, DiskModel::Posix, Fault, Injection, Recorder};

use crate::rig::{PATIENCE, Rig, tests, timeline};

tests![
    each_call_can_be_failed_in_turn,
    a_failed_sync_persists_nothing,
    opens_and_reads_fail_only_once_they_are_recorded,
    a_full_disk_cuts_a_write_and_then_refuses_until_cleared,
    short_writes_are_really_short,
    a_held_call_waits_while_others_run,
    a_process_with_a_held_call_can_be_killed,
];

fn each_call_can_be_failed_in_turn() {
    let workload = [
        "openat2 0 a",
        "write 0 x",
        "fsync a",
        "ftruncate 0 0",
        "link a b",
        "rename b c",
        "mkdir d",
        "unlink c",
    ];
    let mut rig = Rig::new();
    for failed in 0..workload.len() {
        rig.begin_afresh();
        rig.recorder.inject(Injection::at(failed, Fault::Io));
        rig.run(&workload[..failed]);
        assert_eq!(rig.ask(workload[failed]), -EIO);
        rig.run(&workload[failed..]);
        let recording = rig.recorder.finish().unwrap();
        let injected: Vec<_> = recording
            .calls()
            .filter(|call| call.injected().is_some())
            .map(|call| call.number())
            .collect();
        assert_eq!(injected, [Some(failed)]);
    }
}

fn a_failed_sync_persists_nothing() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 a", "fsync .", "write 0 x"]);
    rig.recorder
        .inject(Injection::matching(|call| call.kind() == CallKind::Sync, Fault::Io).times(2));
    for (result, durable) in [(-EIO, ""), (-EIO, ""), (0, "x")] {
        assert_eq!(rig.ask("fsync a"), result);
        let now = rig.recorder.snapshot().unwrap();
        assert_eq!(now.after_power_loss(now.end(), Posix).read("a").unwrap(), durable.as_bytes());
    }
}

fn opens_and_reads_fail_only_once_they_are_recorded() {
    let mut rig = Rig::started_by(Recorder::spawn_seeing_reads);
    rig.run(&["openat2 0 a", "write 0 xyz"]);
    let reads = |fault| Injection::matching(|call| call.kind() == CallKind::Read, fault);
    rig.recorder.inject(reads(Fault::Io));
    assert_eq!(rig.ask("read 0"), 3);
    rig.recorder.record_reads();
    assert_eq!(["read 0", "read 0"].map(|line| rig.ask(line)), [-EIO, 3]);
    // A read needs no new descriptor, so the fault waits for an open.
    rig.recorder.inject(reads(Fault::TooManyFiles));
    assert_eq!(["read 0", "open 1 a 0", "open 1 a 0"].map(|line| rig.ask(line)), [3, -EMFILE, 0]);
    rig.recorder.finish().unwrap();
}

fn a_full_disk_cuts_a_write_and_then_refuses_until_cleared() {
    let mut rig = Rig::new();
    rig.run(&["openat2 1 b", "openat2 0 a"]);
    rig.recorder.inject(Injection::at(2, Fault::ShortThenNoSpace).until_cleared());
    let results =
        ["write_all 0 abcdef", "mkdir d", "unlink b", "ftruncate 0 2"].map(|line| rig.ask(line));
    assert_eq!(results, [-ENOSPC, -ENOSPC, 0, 0]);
    rig.recorder.clear_injections();
    rig.run(&["mkdir d"]);
    let expected =
        ["write a 3 bytes at 0 (injected: short write)", "write a 3 bytes at 3 (injected: ENOSPC)"];
    assert_eq!(timeline(&rig.recorder.finish().unwrap())[2..4], expected);
}

fn short_writes_are_really_short() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 a", "openat2 1 b"]);
    rig.recorder.inject(Injection::at(0, Fault::Short).until_cleared());
    let results = ["write 0 abcd", "writev 0 e fghi jkl", "pwrite 0 XY 0", "sendfile 1 0"]
        .map(|line| rig.ask(line));
    assert_eq!(results, [2, 4, 1, 3]);
    assert_eq!(std::fs::read(rig.folder().join("a")).unwrap(), b"Xbefgh");
    rig.recorder.finish().unwrap();
}

fn a_held_call_waits_while_others_run() {
    let mut rig = Rig::new();
    rig.create(0, "a", 0);
    rig.create(1, "b", 0);
    for (fault, result) in [(Some(Fault::NoSpace), -ENOSPC), (None, 4)] {
        let hold = rig.recorder.hold(|call| call.bytes() == b"tool");
        assert!(hold.wait(std::time::Duration::ZERO).is_none());
        rig.send("&write 0 tool");
        assert_eq!(hold.wait(PATIENCE).unwrap().to_string(), "write a 4 bytes at 0");
        assert_eq!(rig.ask("write 1 x"), 1);
        assert_eq!(std::fs::read(rig.folder().join("a")).unwrap(), b"");
        match fault {
            Some(fault) => hold.fail(fault),
            None => hold.release(),
        }
        assert_eq!(rig.reply(), result);
    }
    assert_eq!(
        timeline(&rig.recorder.finish().unwrap())[4..],
        ["write b 1 byte at 1", "write a 4 bytes at 0"]
    );
}

fn a_process_with_a_held_call_can_be_killed() {
    let mut rig = Rig::new();
    rig.create(0, "a", 0);
    let hold = rig.recorder.hold(|_| true);
    rig.send("write 0 x");
    hold.wait(PATIENCE).unwrap();
    rig.recorder.kill();
    assert!(!rig.recorder.wait(PATIENCE).unwrap().success());
    assert!(hold.wait(PATIENCE).is_none());
    assert_eq!(timeline(&rig.recorder.finish().unwrap()), ["create a"]);
}
