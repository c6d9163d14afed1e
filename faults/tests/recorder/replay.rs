//! Recordings against real folders.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
};

use libc::{O_APPEND, O_CREAT, O_DSYNC, O_EXCL, O_TMPFILE, O_TRUNC};
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use sessionproof_faults::{
    Crashes,
    DiskModel::{Ext4, Posix},
    NotMeasured,
};

use crate::rig::{Rig, tests, timeline};

tests![
    random_operations_replay_to_the_real_folder,
    events_read_as_a_timeline,
    a_nameless_file_keeps_its_synchronous_writes,
    a_file_moved_in_is_durable_only_if_it_was_synced,
    an_unseen_change_is_not_measured,
    a_folder_moved_in_keeps_only_the_names_that_were_synced,
    a_draft_on_another_device_is_named,
    special_files_are_not_measured,
    holes_cost_nothing,
    an_shm_file_is_left_out,
    writes_through_memory_are_durable_after_a_sync,
    modes_and_extended_attributes_are_rebuilt,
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
    (0..29, (0..3, 0..3), (path(), path()), flags, "[a-z]{1,3}", (1..1500_usize, 0..9000)).prop_map(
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
                25 => format!("poke {slot} {text} {at} {}", other % 2),
                26 => format!("chmod {a} {}", [0o700, 0o755, 0o750][other as usize]),
                27 => format!("setxattr {a} {len}"),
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
    assert_eq!(rig.recorder.refused(), Some("io_uring_setup"));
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
    rig.run(&["openat2 0 ../b", "write 0 x", "rename ../b b"]);
    rig.run(&["openat2 0 ../c", "write 0 xy", "fsync ../c", "write 0 z", "rename ../c c"]);
    rig.run(&["openat2 0 ../d", "write 0 xy", "fsync ../d", "pwrite 0 Z 0", "link ../d d"]);
    rig.run(&["openat2 0 ../e", "write 0 xy", "fsync ../e", "poke 0 Z 0 0", "rename ../e e"]);
    rig.run(&["fsync ."]);
    let recording = rig.recorder.finish().unwrap();
    let state = recording.after_power_loss(recording.end(), Posix);
    let found = ["a", "b", "c", "d", "e"].map(|name| state.read(name).unwrap());
    assert_eq!(found, ["x", "", "xy", "xy", "xy"].map(Vec::from));
}

fn a_folder_moved_in_keeps_only_the_names_that_were_synced() {
    let mut rig = Rig::new();
    rig.run(&["mkdir ../d", "openat2 0 ../d/early", "fsync ../d", "openat2 0 ../d/late"]);
    rig.run(&["write 0 x", "fsync ../d/late", "rename ../d d", "fsync ."]);
    let recording = rig.recorder.finish().unwrap();
    let paths = |model| recording.after_power_loss(recording.end(), model).paths().count();
    assert_eq!([Posix, Ext4].map(paths), [2, 3]);
}

fn a_draft_on_another_device_is_named() {
    let mut rig = Rig::new();
    assert_eq!(rig.ask("rename /proc/version a"), -libc::EXDEV);
    assert_eq!(
        rig.recorder.finish().unwrap_err(),
        NotMeasured::OtherDevice("/proc/version".into())
    );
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

fn special_files_are_not_measured() {
    let mut rig = Rig::new();
    rig.run(&["sh mkfifo pipe"]);
    assert!(matches!(rig.recorder.finish(), Err(NotMeasured::Unmodelled(_))));
}

fn holes_cost_nothing() {
    const TERABYTE: u64 = 1 << 40;
    let mut rig = Rig::new();
    rig.run(&["openat2 0 a", &format!("ftruncate 0 {TERABYTE}"), "pwrite 0 x 1000000000"]);
    rig.run(&[
        "openat2 1 b",
        "fallocate 1 0 0 70000000",
        "write 1 abc",
        "fallocate 1 3 1 69000000",
    ]);
    let (recording, built) = (rig.recorder.finish().unwrap(), tempfile::tempdir().unwrap());
    recording.after_process_crash(recording.end()).build(&built).unwrap();
    for (name, len, at, expected) in
        [("a", TERABYTE, 1_000_000_000, b"x\0"), ("b", 70_000_000, 0, b"a\0")]
    {
        let (file, mut found) = (fs::File::open(built.path().join(name)).unwrap(), [9; 2]);
        file.read_exact_at(&mut found, at).unwrap();
        assert_eq!((file.metadata().unwrap().len(), &found), (len, expected));
    }
}

fn an_shm_file_is_left_out() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 db-shm", "mmap 0", "openat2 1 unmapped-shm"]);
    for _ in 0..2 {
        rig.run(&["write 1 x"]);
        let recording = rig.recorder.finish().unwrap();
        let state = recording.after_process_crash(recording.end());
        assert_eq!(state.paths().collect::<Vec<_>>(), [Path::new("unmapped-shm")]);
        rig.recorder.begin(rig.folder()).unwrap();
    }
}

fn writes_through_memory_are_durable_after_a_sync() {
    let mut rig = Rig::new();
    rig.run(&["openat2 0 a", "ftruncate 0 8192", "fsync a", "fsync ."]);
    let mut ends = |line| {
        rig.run(&[line]);
        let now = rig.recorder.snapshot().unwrap();
        let states = [now.after_process_crash(now.end()), now.after_power_loss(now.end(), Posix)];
        states.map(|state| state.read("a").map(|bytes| [bytes[4095], bytes[4096]]).unwrap())
    };
    assert_eq!(ends("poke 0 xy 4095 0"), [*b"xy", *b"\0\0"]);
    assert_eq!(ends("poke 0 XY 4095 1"), [*b"XY", *b"X\0"]);
    assert_eq!(ends("fdatasync a"), [*b"XY", *b"XY"]);
    // The order of such writes is unknown, so a process crash is never placed among them.
    for state in rig.recorder.finish().unwrap().states(Crashes::process()) {
        let bytes = state.read("a").unwrap_or_default();
        assert!(matches!(bytes.get(4095..4097), None | Some(b"\0\0" | b"xy" | b"XY")), "{state}");
    }
}

fn modes_and_extended_attributes_are_rebuilt() {
    let (mut rig, built) = (Rig::new(), tempfile::tempdir().unwrap());
    rig.run(&[
        "openat2 0 a",
        "fsync .",
        "chmod a 416",
        "mkdir d",
        "chmod d 448",
        "setxattr a kept",
    ]);
    let recording = rig.recorder.finish().unwrap();
    let of = |name| {
        let path = built.path().join(name);
        (path.metadata().unwrap().mode() & 0o777, xattr::get(path, "user.note").unwrap())
    };
    recording.after_process_crash(recording.end()).build(&built).unwrap();
    assert_eq!([of("a"), of("d")], [(0o640, Some(b"kept".into())), (0o700, None)]);
    recording.after_power_loss(recording.end(), Posix).build(&built).unwrap();
    assert_eq!(of("a"), (0o600, None));
}
