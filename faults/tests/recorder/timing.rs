//! The order of calls and replies.

use crate::rig::{Rig, tests, timeline};

tests![
    on_a_slow_disk_a_reply_overtakes_a_sync_that_it_does_not_wait_for,
    a_mark_can_be_placed_at_the_reply,
    a_mark_can_be_placed_at_each_output_before_the_reply,
];

fn on_a_slow_disk_a_reply_overtakes_a_sync_that_it_does_not_wait_for() {
    let mut rig = Rig::new();
    rig.create(0, "a", 0);
    rig.recorder.slow_disk(true);
    for (mark, how) in (0..).zip(["naps", "works", "waits"]) {
        rig.run(&[&format!("sync_aside a {how}")]);
        rig.recorder.mark_reply(mark);
        rig.run(&["join"]);
    }
    let expected = ["create a", "mark 0", "fsync a", "mark 1", "fsync a", "fsync a", "mark 2"];
    assert_eq!(timeline(&rig.recorder.finish().unwrap()), expected);
}

fn a_mark_can_be_placed_at_the_reply() {
    let mut rig = Rig::new();
    rig.run(&["sh echo 0; echo > late; kill -9 $PPID"]);
    rig.recorder.wait(crate::rig::PATIENCE).unwrap();
    rig.recorder.mark_reply(1);
    rig.recorder.mark_reply(2);
    let expected = ["mark 1", "create late", "write late 1 byte at 0", "mark 2"];
    assert_eq!(timeline(&rig.recorder.finish().unwrap()), expected);
}

fn a_mark_can_be_placed_at_each_output_before_the_reply() {
    let mut rig = Rig::new();
    rig.run(&["sh echo 0; : > a; echo 0; : > b; echo 0; : > c; kill -9 $PPID"]);
    rig.recorder.wait(crate::rig::PATIENCE).unwrap();
    (1..=3).for_each(|mark| rig.recorder.mark_output(mark));
    rig.recorder.mark_reply(4);
    let expected = ["mark 1", "create a", "mark 2", "create b", "mark 3", "mark 4", "create c"];
    assert_eq!(timeline(&rig.recorder.finish().unwrap()), expected);
}
