//! The controls of a host's storage, from a probe or from the recorder.

use std::any::Any;
use std::sync::Arc;

use sessionproof_faults::{
    CallKind, CrashState, Fault, Injection, NotMeasured, Recorder, Recording,
};

use crate::layer::Call;
use crate::probes::ProbedStore;

/// The storage of one instance.
#[derive(Clone)]
pub(super) enum Controls {
    /// `earlier` is what the place held when the instance started.
    Probe {
        store: ProbedStore,
        earlier: Arc<[Call]>,
    },
    Recorder {
        recorder: Recorder,
        power: bool,
    },
    None,
}

/// What a crash at one instant would leave.
#[derive(Clone)]
pub(crate) enum Snapshot {
    Writes(Vec<Call>),
    Disk(Result<Recording, NotMeasured>),
    /// One of the several states that a crash can leave on a disk.
    State(Box<CrashState>),
    None,
}

/// Which writes to hold or fail.
#[derive(Clone)]
pub(crate) enum Target {
    Everything,
    /// Those that make data durable: under `power`, a file's sync and not its write.
    Checkpoints,
    /// The same, from the first write that carries this text. Earlier writes cannot stall the host.
    CheckpointOf(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interference {
    Hold,
    Fail,
}

/// Ends when it is dropped.
pub(super) type Trap = Box<dyn Any>;

struct Injected(Recorder);

impl Drop for Injected {
    fn drop(&mut self) {
        self.0.clear_injections();
    }
}

impl Controls {
    pub fn snapshot(&self) -> Snapshot {
        match self {
            Self::Probe { store, earlier } => {
                Snapshot::Writes([earlier, &*store.acknowledged()].concat())
            }
            Self::Recorder { recorder, .. } => Snapshot::Disk(recorder.snapshot()),
            Self::None => Snapshot::None,
        }
    }

    /// `caught` is told of each write that meets the interference.
    pub fn trap(
        &self,
        interference: Interference,
        target: Target,
        caught: impl Fn() + Send + 'static,
    ) -> Option<Trap> {
        let everything = matches!(target, Target::Everything);
        let mut awaited = if let Target::CheckpointOf(text) = target { Some(text) } else { None };
        let mut catches = move |bytes: &[u8], is_checkpoint: bool| {
            awaited.take_if(|text| bytes.windows(text.len()).any(|it| it == text.as_bytes()));
            (awaited.is_none() && is_checkpoint).then(&caught).is_some()
        };
        Some(match self.clone() {
            Self::Probe { store, .. } => {
                let probe = store.probe().clone();
                let matches = move |call: &Call| {
                    catches(&serde_json::to_vec(call).unwrap_or_default(), store.acknowledges(call))
                };
                Box::new(if interference == Interference::Hold {
                    probe.hold(matches)
                } else {
                    probe.fail(matches)
                })
            }
            Self::Recorder { recorder, power } => {
                let checkpoint = if power { CallKind::Sync } else { CallKind::Write };
                let matches = move |call: &sessionproof_faults::Call| {
                    // A program may ignore a failed folder sync on purpose, as SQLite does.
                    !call.is_folder_sync()
                        && catches(call.bytes(), everything || call.kind() == checkpoint)
                };
                if interference == Interference::Hold {
                    Box::new(recorder.hold(matches))
                } else {
                    recorder.inject(Injection::matching(matches, Fault::Io).until_cleared());
                    Box::new(Injected(recorder))
                }
            }
            Self::None => return None,
        })
    }
}
