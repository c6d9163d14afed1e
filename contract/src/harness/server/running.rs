//! A server's process, and the end of what it has printed.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use sessionproof_faults::{Recorder, SpawnError, Traced};

use crate::cleanup::{Cleanup, halt_if_interrupted};
use crate::harness::{Stop, Verdict};
use crate::sync::Locked;
use crate::text::{end_of_output, shortened};
use crate::wire::{Launch, Process, Spawned};

const OUTPUT_BYTES: usize = 16 << 10;
const OUTPUT_LINES: usize = 12;
pub(super) const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// Runs a program that prepares a server's folder.
pub(super) fn run_to_its_end(launch: &Launch, limit: Duration) -> Result<(), String> {
    let running = Running::start(launch)?;
    let status = running.process.wait(limit);
    halt_if_interrupted();
    match status {
        Some(status) if status == std::process::ExitStatus::default().to_string() => Ok(()),
        Some(status) => Err(running.complaint(&format!("the server's set-up failed ({status})"))),
        None => Err(running.complaint(&format!("the server's set-up took over {limit:?}"))),
    }
}

/// A process, and the end of what it has printed.
pub(super) struct Running {
    pub process: Arc<dyn Process>,
    output: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when both streams have ended.
    streams: Mutex<mpsc::Receiver<()>>,
    /// Some servers end when their input does.
    stdin: std::process::ChildStdin,
    _killer: Cleanup,
}

impl Running {
    pub fn start(launch: &Launch) -> Result<Self, String> {
        let spawned = launch.spawn().map_err(|it| launch.cannot_start(it).message().to_owned())?;
        Ok(Self::watching(spawned))
    }

    pub fn start_traced(
        launch: &Launch,
        prepare: impl Fn(&Recorder) -> Verdict,
    ) -> Verdict<(Self, Recorder)> {
        let Traced { recorder, stdin, stdout, stderr, .. } = Recorder::spawn(launch.command())
            .map_err(|cause| match cause {
                SpawnError::NotMeasured(reason) => reason.into(),
                cause => Stop::Trouble(format!("cannot start the server: {cause}")),
            })?;
        let spawned = Spawned::new(Arc::new(recorder.clone()), stdin, stdout, stderr);
        let mut running = Self::watching(spawned);
        prepare(&recorder)?;
        running.stdin.write_all(b"\n")?;
        Ok((running, recorder))
    }

    fn watching(Spawned { process, killer, stdin, stdout, stderr }: Spawned) -> Self {
        let (output, (open, streams)) = (Arc::<Mutex<VecDeque<u8>>>::default(), mpsc::channel());
        for mut stream in [stdout, stderr] {
            let (output, open) = (Arc::clone(&output), open.clone());
            thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(length @ 1..) = stream.read(&mut buffer) {
                    let mut output = output.locked();
                    output.extend(&buffer[..length]);
                    let excess = output.len().saturating_sub(OUTPUT_BYTES);
                    output.drain(..excess);
                }
                drop(open);
            });
        }
        Self { process, output, streams: Mutex::new(streams), stdin, _killer: killer }
    }

    /// Ends the process, and says what happened with its last words.
    pub fn complaint(&self, what: &str) -> String {
        self.process.kill();
        let _ = self.streams.locked().recv_timeout(TIME_TO_STOP);
        let bytes = self.output.locked().make_contiguous().to_vec();
        let output = end_of_output(&bytes, bytes.len() == OUTPUT_BYTES);
        let lines: Vec<_> =
            output.lines().map(|it| format!("\n  {}", shortened(it, 400))).collect();
        match &lines[lines.len().saturating_sub(OUTPUT_LINES)..] {
            [] => format!("{what}, and printed nothing"),
            end => format!("{what}. The end of its output:{}", end.concat()),
        }
    }
}
