//! Recordings against real folders.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use libc::{O_APPEND, O_CREAT, O_DSYNC, O_EXCL, O_TMPFILE, O_TRUNC};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use sessionproof_faults::{Crashes, DiskModel::Posix, NotMeasured};

use crate::rig::{Rig, tests, timeline};

tests![
    random_operations_replay_to_the_real_folder,
    events_read_as_a_timeline,
    a_nameless_file_keeps_its_synchronous_writes,
    a_file_moved_in_is_durable_only_if_it_was_synced,
    an_unseen_change_is_not_measured,
    special_and_huge_files_are_not_measured,
    only_an_shm_file_may_be_mapped,
];

/// Reads a folder without any of the crate's code.
fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
    let describe = |entry: fs::DirEntry| {
        let text = match entry.file_type().unwrap() {
            kind if kind.is_dir() => format!("{:?}", contents(&entry.path())),
            kind if kind.is_symlink() => format!("-> {:?}", entry.path().read_link().unwrap()),
            _ => fs::read_to_string(entry.path()).unwrap(),
        };
        (entry.file_name().into(), text)
    };
    fs::read_dir(folder).unwrap().map(Result::unwrap).map(describe).collect()
}

fn operation() -> impl Strategy<Value = String> {
    let path = || select(&["a", "b", "c", "d", "d/a", "d/../b", "d/e", "d/e/a"][..]);
    let flags = select(
        &[
            O_CREAT,
            O_CREAT | O_APPEND,
            O_CREAT | O_TRUNC,
            O_CREAT | O_EXCL,
            O_CREAT | O_DSYNC,
            O_TRUNC,
        ][..],
    );
    (0..26, (0..3, 0..3), (path(), path()), flags, "[a-z]{1,3}", (1..1500_usize, 0..9000)).prop_map(
        |(kind, (slot, other), (a, b), flags, text, (len, at))| {
            let text = text.repeat(len);
            match kind {
                0..4 => format!("open {slot} {a} {flags}"),
                4 => format!("open {slot} . {O_TMPFILE}"),
                5 => format!("openat2 {slot} {a}"),
                6 => format!("dup {slot} {other}"),
                7 => format!("write {slot} {text}"),
                8 => format!("pwrite {slot} {text} {at}"),
                9 => format!("writev {slot} {text}  {len}"),
                10 => format!(
                    "pwritev2 {slot} {text} {at} {}",
                    [0, libc::RWF_APPEND, libc::RWF_DSYNC][other as usize]
                ),
                11 => format!("ftruncate {slot} {at}"),
                12 => format!("truncate {a} {at}"),
                13 => format!("fallocate {slot} {} {at} {len}", [0, 3, 16][other as usize]),
                14 => format!("copy {a} {b}"),
                15 => format!("sendfile {slot} {other}"),
                16 => format!("splice {slot} {text}"),
                17 => format!("fsync {}", [a, ".", "."][other as usize]),
                18 => format!("rename {a} {b}"),
                19 => format!("exchange {a} {b}"),
                20 => format!("link {a} {b}"),
                21 => format!("flink {slot} {a}"),
                22 => format!("symlink c {a}"),
                23 => format!("unlink {a}"),
                24 => format!("mkdir {a}"),
                _ => format!("rmtree {a}"),
            }
        },
    )
}

fn random_operations_replay_to_the_real_folder() {
    let rig = RefCell::new(Rig::new());
    let scratch = tempfile::tempdir().unwrap();
    let config = Config {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        cases: 100,
        ..Config::default()
    };
    let outcome =
        TestRunner::new(config).run(&prop::collection::vec(operation(), 1..60), |operations| {
            let mut rig = rig.borrow_mut();
            rig.begin_afresh();
            rig.run(&["mkdir d", "openat2 0 a", "openat2 1 d/a", "dup 2 0"]);
            for operation in &operations {
                rig.ask(operation);
            }
            let unsynced = rig.recorder.snapshot()?;
            rig.run(&["fsync ."]);
            for path in unsynced.after_process_crash(unsynced.end()).paths() {
                rig.ask(&format!("fsync {}", path.display()));
            }
            let recording = rig.recorder.finish()?;
            recording.after_process_crash(recording.end()).build(&scratch)?;
            prop_assert_eq!(contents(scratch.path()), contents(&rig.folder()));
            for state in
                unsynced.states(Crashes::power(Posix).samples(2).starting_at(unsynced.end()))
            {
                state.build(&scratch)?;
            }
            // Once every file and folder is synced, a power loss has nothing left to take.
            let end = recording.after_process_crash(recording.end());
            prop_assert_eq!(
                recording.after_power_loss(recording.end(), Posix).content_hash(),
                end.content_hash()
            );
            Ok(())
        });
    outcome.unwrap();
}

fn events_read_as_a_timeline() {
    let mut rig = Rig::new();
    rig.create(0, "a", O_APPEND);
    rig.run(&["write 0 one", "pwrite 0 two 0"]);
    rig.recorder.mark(9);
    rig.run(&["fsync a", "rename a b", "fsync .", "unlink b", "write 0 x"]);
    assert_eq!(rig.ask("io_uring"), -libc::ENOSYS);
    let expected = [
        "create a",
        "write a 3 bytes at 0",
        "write a 3 bytes at 3",
        "mark 9",
        "fsync a",
        "rename a to b",
        "fsync .",
        "unlink b",
        "write b 1 byte at 6",
    ];
    let recording = rig.recorder.finish().unwrap();
    assert_eq!(timeline(&recording), expected);
    let folder_syncs = recording.calls().filter(|call| call.is_folder_sync());
    assert_eq!(folder_syncs.map(ToString::to_string).collect::<Vec<_>>(), ["fsync ."]);
}

fn a_nameless_file_keeps_its_synchronous_writes() {
    let mut rig = Rig::new();
    rig.run(&[
        &format!("open 0 . {}", O_TMPFILE | O_DSYNC),
        "write 0 x",
        "flink 0 a",
        "fsync .",
        "write 0 y",
    ]);
    let recording = rig.recorder.finish().unwrap();
    assert_eq!(recording.after_power_loss(recording.end(), Posix).read("a").unwrap(), b"xy");
}

fn a_file_moved_in_is_durable_only_if_it_was_synced() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 ../a", "write 0 x", "fsync ../a", "rename ../a a"]);
    rig.run(&["openat2 0 ../b", "write 0 x", "rename ../b b", "fsync ."]);
    let recording = rig.recorder.finish().unwrap();
    let state = recording.after_power_loss(recording.end(), Posix);
    assert_eq!((state.read("a"), state.read("b")), (Some(b"x".into()), Some(Vec::new())));
}

fn an_unseen_change_is_not_measured() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 ../elsewhere", "write 0 x"]);
    assert_eq!(rig.recorder.finish().unwrap_err(), NotMeasured::NoActivity);
    assert_eq!(rig.recorder.finish().unwrap_err(), NotMeasured::NotRecording);
    rig.begin_afresh();
    rig.create(0, "a", 0);
    fs::write(rig.folder().join("a"), "unseen").unwrap();
    assert!(matches!(rig.recorder.finish(), Err(NotMeasured::Mismatch(_))));
    assert!(matches!(
        rig.recorder.begin(rig.folder().join("none")),
        Err(NotMeasured::Unreadable(_))
    ));
}

fn special_and_huge_files_are_not_measured() {
    let mut rig = Rig::new();
    rig.run(&["sh mkfifo pipe"]);
    assert!(matches!(rig.recorder.finish(), Err(NotMeasured::Unmodelled(_))));
    rig.begin_afresh();
    rig.run(&["openat2 0 a", "pwrite 0 x 1000000000"]);
    assert_eq!(rig.recorder.finish().unwrap_err(), NotMeasured::TooLarge);
}

fn only_an_shm_file_may_be_mapped() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 db-shm", "mmap 0", "openat2 1 unmapped-shm"]);
    for _ in 0..2 {
        rig.run(&["write 1 x"]);
        let recording = rig.recorder.finish().unwrap();
        let state = recording.after_process_crash(recording.end());
        assert_eq!(state.paths().collect::<Vec<_>>(), [Path::new("unmapped-shm")]);
        rig.recorder.begin(rig.folder()).unwrap();
    }
    rig.run(&["openat2 0 db", "mmap 0"]);
    let mapped = NotMeasured::SharedMapping("db".into());
    assert_eq!(rig.recorder.finish().unwrap_err(), mapped);
    assert_eq!(rig.recorder.begin(rig.folder()), Err(mapped));
}
