//! One running server.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::Duration;
use std::{fs, thread};

use sessionproof_faults::{Recorder, SpawnError, Traced};

use super::on_loopback;
use super::recipe::Recipe;
use super::warm_up::WarmUp;
use crate::cleanup::{Cleanup, halt_if_interrupted};
use crate::harness::{Stop, Verdict};
use crate::machine::Stopwatch;
use crate::sync::Locked;
use crate::text::{end_of_output, shortened};
use crate::wire::{Launch, Process, Spawned};

/// Below the ports that systems give to outgoing connections.
const PORTS: std::ops::Range<u32> = 10_000..32_000;
const PORT_TRIES: usize = 4;
const OUTPUT_BYTES: usize = 16 << 10;
const OUTPUT_LINES: usize = 12;
const TIME_TO_STOP: Duration = Duration::from_secs(2);
const MUCH_DATA: u64 = 1 << 20;

/// Waits for a line, so that a recording can begin first. The recorder takes a write to stdout for
/// a reply to a request, so the server's log goes to stderr.
const GATE: &str = r#"read -r _; [ -z "$1" ] || rm -f -- "$1"; shift; exec "$@" >&2"#;

/// It is stopped when this is dropped, or the run is interrupted.
pub(super) struct Instance {
    pub address: SocketAddr,
    pub recorder: Option<Recorder>,
    pub had_much_data: bool,
    /// Set if its open port is the only sign that it is ready.
    pub warm_up: Option<Arc<WarmUp>>,
    _stop: Cleanup,
    running: Running,
}

impl Instance {
    pub fn start(recipe: &Recipe, folder: &Path) -> Result<Self, String> {
        let mut started = on_a_free_port(|port| {
            recipe.stale_file(folder).iter().for_each(|file| drop(fs::remove_file(file)));
            let running = Running::start(&recipe.launch(&recipe.words(folder, port)))?;
            Self::await_port(recipe, folder, port, running, None)
        })?;
        let files = walkdir::WalkDir::new(folder).into_iter().flatten();
        let mut bytes = files.flat_map(|it| it.metadata()).scan(0, |sum, it| {
            *sum += it.len();
            Some(*sum)
        });
        started.had_much_data = bytes.any(|sum| sum > MUCH_DATA);
        Ok(started)
    }

    /// Starts it under the recorder, which `prepare` gets before the server has run. The inner error
    /// is the server's own.
    pub fn start_traced(
        recipe: &Recipe,
        folder: &Path,
        prepare: impl Fn(&Recorder) -> Verdict,
    ) -> Verdict<Result<Self, String>> {
        let mut obstacle = None;
        let started = on_a_free_port(|port| {
            let stale = recipe.stale_file(folder).unwrap_or_default();
            let gate = ["/bin/sh", "-c", GATE, "sh", &stale.to_string_lossy()].map(str::to_owned);
            let launch = recipe.launch(&[gate.to_vec(), recipe.words(folder, port)].concat());
            let (running, recorder) = Running::start_traced(&launch, &prepare).map_err(|stop| {
                obstacle = Some(stop);
                String::new()
            })?;
            Self::await_port(recipe, folder, port, running, Some(recorder))
        });
        obstacle.map_or(Ok(started), Err)
    }

    fn await_port(
        recipe: &Recipe,
        folder: &Path,
        port: u16,
        running: Running,
        recorder: Option<Recorder>,
    ) -> Result<Self, String> {
        let (process, signal) = (Arc::clone(&running.process), recipe.stop_signal());
        let _stop = Cleanup::new(move || {
            if signal.is_some_and(|signal| process.signal(signal)) {
                process.wait(TIME_TO_STOP);
            }
        });
        let (address, stopwatch) = (on_loopback(port), Stopwatch::start());
        loop {
            if let Some(status) = running.process.wait(Duration::from_millis(3)) {
                return Err(running.complaint(&format!("the server ended ({status})")));
            }
            let readiness = recipe.is_ready(folder, address);
            if readiness != Some(false) && TcpStream::connect(address).is_ok() {
                let warm_up = readiness.is_none().then(|| Arc::new(WarmUp::begin()));
                return Ok(Self {
                    address,
                    recorder,
                    had_much_data: false,
                    warm_up,
                    _stop,
                    running,
                });
            }
            if stopwatch.elapsed() > recipe.timeout {
                drop(_stop);
                let limit = recipe.timeout;
                let what = format!("the server did not listen on port {port} within {limit:?}");
                return Err(running.complaint(&what));
            }
        }
    }

    /// `kill -9`, for all of its processes at once.
    pub fn kill(self) {
        self.running.process.kill();
    }
}

/// Another program may take a port between the look at it and the server's own `bind`.
fn on_a_free_port<T>(mut start: impl FnMut(u16) -> Result<T, String>) -> Result<T, String> {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(PORTS).into());
    let next = |_| PORTS.start + NEXT.fetch_add(1, Ordering::Relaxed) % (PORTS.end - PORTS.start);
    let ports = PORTS.map(next).map(|port| port as u16);
    let mut started = Err("there is no free port on 127.0.0.1".to_owned());
    for port in ports.filter(|it| TcpListener::bind(on_loopback(*it)).is_ok()).take(PORT_TRIES) {
        halt_if_interrupted();
        started = start(port);
        if !started.as_ref().is_err_and(|cause| cause.contains("already in use")) {
            break;
        }
    }
    halt_if_interrupted();
    started
}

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
struct Running {
    process: Arc<dyn Process>,
    output: Arc<Mutex<VecDeque<u8>>>,
    /// Disconnects when both streams have ended.
    streams: Mutex<mpsc::Receiver<()>>,
    /// Some servers end when their input does.
    stdin: std::process::ChildStdin,
    _killer: Cleanup,
}

impl Running {
    fn start(launch: &Launch) -> Result<Self, String> {
        let spawned = launch.spawn().map_err(|it| launch.cannot_start(it).message().to_owned())?;
        Ok(Self::watching(spawned))
    }

    fn start_traced(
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
    fn complaint(&self, what: &str) -> String {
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
