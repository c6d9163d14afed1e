//! The time in which a server listens, and may still be reading its data back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::machine::Stopwatch;

const LONGEST: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

pub(crate) struct WarmUp {
    listening: Stopwatch,
    is_over: AtomicBool,
}

impl WarmUp {
    pub(super) fn begin() -> Self {
        Self { listening: Stopwatch::start(), is_over: AtomicBool::new(false) }
    }

    /// Returns once the server has answered anyone, or has had its time.
    pub fn wait_until(&self, answers: impl Fn() -> bool) {
        while !self.is_over.load(Ordering::SeqCst) && self.listening.elapsed() < LONGEST {
            if answers() {
                return self.is_over.store(true, Ordering::SeqCst);
            }
            std::thread::sleep(POLL);
        }
    }
}
