//! Time limits that stand still while the harness is paused, as by Ctrl-Z or `SIGSTOP`.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::sync::Locked;

/// A process is not told that it was stopped. So a thread reads the clock this often...
const HEARTBEAT: Duration = Duration::from_millis(50);
/// ...and a gap this long between two readings is a pause.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

static LATEST: LazyLock<Mutex<Stopwatch>> = LazyLock::new(|| {
    thread::spawn(|| {
        loop {
            thread::sleep(HEARTBEAT);
            Stopwatch::start();
        }
    });
    Mutex::new(Stopwatch { started: Instant::now(), earlier_pauses: Duration::ZERO })
});

/// Measures the time for which this process was able to run.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    started: Instant,
    earlier_pauses: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        let mut latest = LATEST.locked();
        let gap = latest.started.elapsed();
        latest.started += gap;
        if gap >= SHORTEST_PAUSE {
            latest.earlier_pauses += gap;
        }
        *latest
    }

    /// The time since the start, without pauses.
    pub fn elapsed(self) -> Duration {
        let now = Self::start();
        (now.started - self.started).saturating_sub(now.earlier_pauses - self.earlier_pauses)
    }

    /// The pauses since the start.
    pub fn paused(self) -> Duration {
        Self::start().earlier_pauses - self.earlier_pauses
    }

    /// The next message, unless the stopwatch reaches the limit first or every sender is gone.
    pub fn receive<T>(self, receiver: &Receiver<T>, limit: Duration) -> Option<T> {
        loop {
            match receiver.recv_timeout(limit.saturating_sub(self.elapsed())) {
                Err(RecvTimeoutError::Timeout) if self.elapsed() < limit => {}
                received => return received.ok(),
            }
        }
    }
}
