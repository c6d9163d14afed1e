//! Each setting against the states that a crash or a failed call can leave.

use std::collections::BTreeSet;
use std::process::ChildStderr;

use libtest_mimic::Trial;
use sessionproof::{Backend, Durability, Error, ErrorKind, Place, Result};
use sessionproof_faults::{
    CrashState, Crashes, DiskModel, Event, Fault, Injection, Recorder, Recording, Traced,
};
use sessionproof_sqlite::Sqlite;
use tempfile::{TempDir, tempdir, tempdir_in};

use crate::child::{self, Pipes, SESSION};
use crate::trial;

/// The repeats let the work go on after a failure. A mark is the index of an acknowledged request.
const WORKLOAD: [&str; 11] = [
    "connect",
    "connect",
    "create",
    "create",
    "commit e1",
    "commit e2",
    "disconnect",
    "connect",
    "connect",
    "commit e3",
    "commit e4",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    Loss,
    Corruption,
}

pub fn trials() -> Vec<Trial> {
    let documented: [(_, &[_]); 5] = [
        ("wal_full", &[]),
        ("wal_normal", &[Harm::Loss]),
        ("wal_off", &[Harm::Loss, Harm::Corruption]),
        ("delete_full", &[Harm::Loss]),
        ("delete_extra", &[]),
    ];
    let crashes = documented.map(|(settings, harms)| {
        trial(format!("{settings}_crashes_as_documented"), || crashes_do(settings, harms))
    });
    let faults = ["wal_full", "delete_extra"].map(|settings| {
        trial(format!("{settings}_survives_any_failed_call"), || survives_faults(settings))
    });
    crashes.into_iter().chain(faults).collect()
}

fn crashes_do(settings: &str, power_loss_does: &[Harm]) {
    let recording = Subject::new(settings).record(None);
    assert_eq!(acknowledged(&recording).count(), WORKLOAD.len());
    let harms = |crashes| -> Vec<_> {
        let harms = recording.states(crashes).filter_map(|state| harm(settings, &state));
        harms.collect::<BTreeSet<_>>().into_iter().collect()
    };
    assert_eq!(harms(Crashes::process()), []);
    assert_eq!(harms(Crashes::power(DiskModel::Posix).seed(1)), power_loss_does);
    let claims_power = child::backend(settings).claims().durability == Durability::Power;
    assert_eq!(claims_power, power_loss_does.is_empty());
}

fn survives_faults(settings: &str) {
    let mut subject = Subject::new(settings);
    let clean = subject.record(None);
    assert!(clean.calls().any(|call| call.is_folder_sync()));
    for call in clean.calls() {
        for fault in [Fault::Io, Fault::Short].into_iter().filter(|fault| call.can_suffer(*fault)) {
            let recording = subject.record(Some(Injection::at(call.number().unwrap(), fault)));
            assert!(acknowledged(&recording).count() >= WORKLOAD.len() - 1, "{recording:?}");
            assert_harmless(settings, &recording);
        }
    }
    // SQLite ignores these, so only the backend's own sync can report them.
    let folder_syncs = Injection::matching(|call| call.is_folder_sync(), Fault::Io);
    assert_harmless(settings, &subject.record(Some(folder_syncs.until_cleared())));
}

/// The crash point after each acknowledgement.
fn acknowledged(recording: &Recording) -> impl Iterator<Item = usize> {
    (1..).zip(recording.events()).filter_map(|(at, e)| matches!(e, Event::Mark(_)).then_some(at))
}

fn assert_harmless(settings: &str, recording: &Recording) {
    assert!(recording.calls().any(|call| call.injected().is_some()));
    let states = acknowledged(recording).map(|at| recording.after_power_loss(at, DiskModel::Posix));
    for state in states.chain([recording.after_process_crash(recording.end())]) {
        assert_eq!(harm(settings, &state), None, "{state}\n{recording:?}");
    }
}

struct Subject {
    recorder: Recorder,
    pipes: Pipes,
    _stderr: ChildStderr,
}

impl Subject {
    fn new(settings: &str) -> Self {
        let Traced { recorder, stdin, stdout, stderr, .. } =
            Recorder::spawn(child::command(settings)).unwrap();
        Self { recorder, pipes: Pipes::new(stdin, stdout), _stderr: stderr }
    }

    fn record(&mut self, injection: Option<Injection>) -> Recording {
        let dir = scratch();
        let connect = format!("connect {}", dir.path().display());
        self.recorder.begin(&dir).unwrap();
        injection.into_iter().for_each(|injection| self.recorder.inject(injection));
        for (index, request) in (0..).zip(WORKLOAD) {
            self.pipes.send(if request == "connect" { &connect } else { request });
            if self.pipes.reply() == "ok" {
                self.recorder.mark(index);
            }
        }
        let recording = self.recorder.finish().unwrap();
        self.pipes.send("disconnect");
        assert_eq!(self.pipes.reply(), "ok");
        recording
    }
}

/// A folder in memory, if there is one: the disk is modelled, so real syncs only cost time.
fn scratch() -> TempDir {
    tempdir_in("/dev/shm").or_else(|_| tempdir()).unwrap()
}

fn harm(settings: &str, state: &CrashState) -> Option<Harm> {
    let dir = scratch();
    state.build(&dir).unwrap();
    let Ok(survivors) = recover(child::backend(settings), &Place::new(dir.path(), "")) else {
        return Some(Harm::Corruption);
    };
    let mut acknowledged = state.marks().map(|index| WORKLOAD[index as usize]);
    let lost = |request: &str| !request.ends_with("connect") && !survivors.contains(request);
    acknowledged.any(lost).then_some(Harm::Loss)
}

/// The requests whose effect is in the store, which must also take a new commit.
fn recover(backend: Sqlite, place: &Place) -> Result<BTreeSet<String>> {
    let mut store = backend.connect(place)?;
    let mut survivors: BTreeSet<_> = store.list()?.iter().map(|_| "create".to_owned()).collect();
    store.create(SESSION)?;
    store.commit(SESSION, &[child::entry("after").into()])?;
    for entry in store.entries(SESSION)? {
        if entry.payload != child::entry(&entry.id).payload {
            return Err(Error::new(ErrorKind::Corrupt, "a payload changed"));
        }
        survivors.insert(format!("commit {}", entry.id));
    }
    Ok(survivors)
}
