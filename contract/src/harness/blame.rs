//! Telling the machine's trouble from a fault of the store or host.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::server::Server;
use super::{Run, Stop, Verdict};
use crate::history::FaultKind;
use crate::machine::Stopwatch;
use crate::sync::Locked;

/// A pause this long can outlast a store's own limits, such as its wait for a lock.
const HARMFUL_PAUSE: Duration = Duration::from_secs(1);

// A store passes on the system's errors as text alone, in its language's words.
const NO_SPACE: &[&str] = &["no space left", "enospc", "disk is full", "quota exceeded"];
const NO_DESCRIPTORS: &[&str] = &["too many open files", "emfile", "enfile:"];
const NO_SERVER: &[&str] = &["connection refused", "econnrefused"];
const LOST_SERVER: &[&str] = &[
    "broken pipe",
    "cannot connect",
    "closed the connection",
    "connection closed",
    "connection is closed",
    "connection reset",
    "connection terminated",
    "econnreset",
    "epipe",
    "error communicating",
    "hung up",
    "is loading",
    "shutting down",
    "socket closed",
    "starting up",
    "terminating connection",
    "timed out",
    "timeout",
];

/// Runs a rule, and turns what the machine caused into [`Stop::Trouble`]. If the folder in memory
/// fills up, the rule runs again in the temporary folder.
pub(crate) fn unless_the_machine_failed(run: &Run, check: impl Fn() -> Verdict) -> Verdict {
    let stopwatch = Stopwatch::start();
    let Err(stop) = check() else { return Ok(()) };
    if let Some(full) = full_folder(run, &stop) {
        if run.space.fall_back_from(&full) {
            return unless_the_machine_failed(run, check);
        }
        return Err(trouble(format!("there is no space left in {}", full.display()), &stop));
    }
    let paused = stopwatch.paused();
    Err(if mentions(&stop, NO_DESCRIPTORS) && !was_injected(&stop, FaultKind::FailedRead) {
        let cause = "too few file descriptors: raise the limit with `ulimit -n`, \
                     and check that each connection closes its files";
        trouble(cause, &stop)
    } else if paused >= HARMFUL_PAUSE && stop.is_a_failed_call() {
        let cause = format!("the harness was paused for {paused:.1?}, and a call then failed");
        trouble(cause, &stop)
    } else {
        stop
    })
}

fn full_folder(run: &Run, stop: &Stop) -> Option<PathBuf> {
    run.space.full_folder(mentions(stop, NO_SPACE) && !was_injected(stop, FaultKind::FailedCall))
}

fn was_injected(stop: &Stop, kind: FaultKind) -> bool {
    stop.failure().is_some_and(|it| it.has_fault(kind))
}

/// The server of a store or host, and whether it has worked in this run.
#[derive(Default)]
pub(crate) struct ServerWatch {
    has_worked: AtomicBool,
    given: Mutex<Option<Arc<Server>>>,
}

impl ServerWatch {
    /// The server that the user chose for the run, if there is one.
    pub fn given(&self) -> Option<Arc<Server>> {
        self.given.locked().clone()
    }

    pub(super) fn replace(&self, server: Option<Arc<Server>>) -> Option<Arc<Server>> {
        std::mem::replace(&mut self.given.locked(), server)
    }

    pub fn took_a_write(&self) {
        self.has_worked.store(true, Ordering::Relaxed);
    }

    /// The stop, unless the server was away for a moment: the store says that it lost its
    /// connection, and does not when the rule is repeated. That is never a pass.
    pub fn unless_it_was_down(&self, stop: Stop, repeat: impl FnOnce() -> Verdict) -> Stop {
        let lost_it =
            stop.is_a_failed_call() && (mentions(&stop, NO_SERVER) || mentions(&stop, LOST_SERVER));
        if lost_it && !matches!(repeat(), Err(Stop::Fail(_))) {
            let cause = "the server was away for a moment: the store lost its connection or \
                         gave up waiting, and did not when the rule was repeated";
            return trouble(cause, &stop);
        }
        stop
    }

    /// The stop, unless the server is to blame. `probe` makes the plainest write at a new place.
    pub fn unless_it_is_down(&self, stop: Stop, probe: impl FnOnce() -> Verdict) -> Stop {
        if matches!(stop, Stop::Trouble(_)) {
            return stop;
        }
        let has_worked = self.has_worked.load(Ordering::Relaxed);
        match probe() {
            Err(now) if has_worked && (now.is_a_failed_call() || now.is_hang()) => {
                trouble("the server went away: even a new connection to a new place fails", &now)
            }
            Err(now) if mentions(&now, NO_SERVER) => trouble("cannot reach the server", &now),
            _ => stop,
        }
    }
}

fn words(stop: &Stop) -> &str {
    match stop {
        Stop::Fail(failure) => &failure.evidence.explanation,
        Stop::NotMeasured(skip) => &skip.text,
        Stop::Trouble(cause) => cause,
    }
}

pub(super) fn mentions(stop: &Stop, phrases: &[&str]) -> bool {
    let words = words(stop).to_lowercase();
    phrases.iter().any(|phrase| words.contains(phrase))
}

fn trouble(cause: impl AsRef<str>, stop: &Stop) -> Stop {
    Stop::Trouble(format!("{}\n{}", cause.as_ref(), words(stop)).trim_end().to_owned())
}
