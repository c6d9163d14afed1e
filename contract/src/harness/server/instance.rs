//! One running server.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sessionproof_faults::Recorder;

use super::ports::{on_a_free_port, on_loopback};
use super::recipe::Recipe;
use super::running::{Running, TIME_TO_STOP};
use super::warm_up::WarmUp;
use crate::cleanup::Cleanup;
use crate::harness::Verdict;
use crate::machine::Stopwatch;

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
