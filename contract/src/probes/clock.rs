//! Time that only a test moves.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::Clock;

const START_OF_2026: u64 = 1_767_225_600_000;

/// A clock that stands still until it is moved, and never goes back. By default it shows the
/// start of 2026.
#[derive(Debug)]
pub struct ManualClock(AtomicU64);

impl ManualClock {
    /// A clock that shows this many milliseconds since the Unix epoch.
    pub fn at(now: u64) -> Self {
        Self(AtomicU64::new(now))
    }

    /// Moves it forward.
    pub fn advance(&self, by: Duration) {
        let by = u64::try_from(by.as_millis()).unwrap_or(u64::MAX);
        self.0.update(Ordering::SeqCst, Ordering::SeqCst, |now| now.saturating_add(by));
    }

    /// Moves it to this time, unless it is already past it.
    pub fn advance_to(&self, time: u64) {
        self.0.fetch_max(time, Ordering::SeqCst);
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::at(START_OF_2026)
    }
}

impl Clock for ManualClock {
    fn now(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}
