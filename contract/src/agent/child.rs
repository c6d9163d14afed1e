//! The process of one turn, and what it prints.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use sessionproof_faults::{Recorder, SpawnError, Traced};

use crate::cleanup::{Cleanup, halt_if_interrupted};
use crate::harness::{Stop, Verdict};
use crate::machine::Stopwatch;
use crate::sync::Locked;
use crate::text::{end_of_output, shortened};
use crate::wire::{Process, Spawned};

/// Of each stream, the end is kept.
const MOST_BYTES: usize = 256 << 10;
/// How long a process that the program leaves behind may go on.
const GRACE: Duration = Duration::from_secs(1);
const SHOWN_LINES: usize = 12;

pub(super) struct Child {
    pub process: Arc<dyn Process>,
    pub recorder: Option<Recorder>,
    streams: [Arc<Mutex<Vec<u8>>>; 2],
    /// Nothing is sent. It is disconnected once both streams have ended.
    reading: mpsc::Receiver<()>,
    _killer: Cleanup,
}

#[derive(Clone, Default)]
pub(super) struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Child {
    /// Its input is empty.
    pub fn start(command: Command) -> io::Result<Self> {
        halt_if_interrupted();
        Ok(Self::of(Spawned::start(command)?, None).0)
    }

    /// Records all that it does to the folder. The command must wait for a line on its input.
    pub fn record(command: Command, folder: &Path) -> Verdict<Self> {
        halt_if_interrupted();
        let cannot_start = |cause| Stop::Trouble(format!("cannot start the program: {cause}"));
        let Traced { recorder, stdin, stdout, stderr, .. } = match Recorder::spawn(command) {
            Ok(traced) => traced,
            Err(SpawnError::NotMeasured(reason)) => return Err(reason.into()),
            Err(cause) => return Err(cannot_start(cause.to_string())),
        };
        let spawned = Spawned::new(Arc::new(recorder.clone()), stdin, stdout, stderr);
        let (child, mut gate) = Self::of(spawned, Some(recorder.clone()));
        recorder.begin(folder)?;
        recorder.mark(0);
        gate.write_all(b"\n").map_err(|cause| cannot_start(cause.to_string()))?;
        Ok(child)
    }

    fn of(spawned: Spawned, recorder: Option<Recorder>) -> (Self, ChildStdin) {
        let Spawned { process, killer, stdin, stdout, stderr } = spawned;
        let (open, reading) = mpsc::channel();
        let streams = [stdout, stderr].map(|mut stream| {
            let kept = Arc::<Mutex<Vec<u8>>>::default();
            let (shared, open) = (Arc::clone(&kept), open.clone());
            thread::spawn(move || {
                let mut piece = [0; 8 << 10];
                while let Ok(length @ 1..) = stream.read(&mut piece) {
                    let mut kept = shared.locked();
                    kept.extend(&piece[..length]);
                    let surplus = kept.len().saturating_sub(MOST_BYTES);
                    kept.drain(..surplus);
                }
                drop(open);
            });
            kept
        });
        (Self { process, recorder, streams, reading, _killer: killer }, stdin)
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.process.status(Duration::ZERO)
    }

    /// Ends what is left of it.
    pub fn end(&self) -> Output {
        if self.status().is_some() {
            Stopwatch::start().receive(&self.reading, GRACE);
        }
        self.process.kill();
        Stopwatch::start().receive(&self.reading, GRACE);
        let [stdout, stderr] = self.streams.each_ref().map(|it| {
            let bytes = it.locked();
            end_of_output(&bytes, bytes.len() == MOST_BYTES)
        });
        Output { stdout, stderr }
    }
}

impl Output {
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.stdout.lines().chain(self.stderr.lines()).filter(|it| !it.trim().is_empty())
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.lines().map(str::to_lowercase).any(|line| phrases.iter().any(|it| line.contains(it)))
    }

    /// A paragraph with its first and last lines.
    pub fn shown(&self) -> String {
        let mut lines: Vec<_> = self.lines().map(|it| shortened(it, 240)).collect();
        if lines.is_empty() {
            return "The program printed nothing.".to_owned();
        } else if lines.len() > SHOWN_LINES + 1 {
            lines.splice(SHOWN_LINES / 2..lines.len() - SHOWN_LINES / 2, ["…".to_owned()]);
        }
        format!("The program printed:\n  | {}", lines.join("\n  | "))
    }
}
