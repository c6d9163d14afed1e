//! A place for a plan to start from, and the building of one from a crash state.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sessionproof_faults::CrashState;

use super::explain;
use super::recorded::Recorded;
use super::storage::storage;
use crate::harness::{Context, Driver, Knowledge, Link, Scratch, Transport, Verdict};
use crate::history::History;
use crate::sync::Locked;

/// How long a quick check retries `busy`. A lock file that holds the id of the recorded process
/// stays locked for as long as that process lives.
const QUICK_PATIENCE: Duration = Duration::from_millis(500);

/// A place that no one is connected to, and all that is known of it.
pub(crate) struct Start {
    pub scratch: Arc<Scratch>,
    pub known: Knowledge,
    pub history: History,
}

/// What a crash left, for another plan to go on from.
#[derive(Clone)]
pub(crate) struct Crashed {
    pub recorded: Arc<Recorded>,
    pub state: CrashState,
    /// What the dead process had not synced is still at risk.
    pub is_unsynced: bool,
    /// It is built where it was recorded.
    pub is_in_place: bool,
}

/// Optimisations that must be switched off for this store.
#[derive(Clone, Copy, Default)]
pub(super) struct Precautions {
    /// It records absolute paths, so a copy elsewhere does not work.
    pub original_path: bool,
    /// It checks whether the holder of its lock is alive, so the recorded process must be ended first.
    pub dead_writer: bool,
}

impl Precautions {
    pub const ALL: Self = Self { original_path: true, dead_writer: true };

    /// Those that the rules have found this store to need.
    pub fn of(cx: &Context) -> Self {
        *cx.store.state::<Mutex<Self>>().locked()
    }

    pub fn add(cx: &Context, change: impl FnOnce(&mut Self)) {
        change(&mut cx.store.state::<Mutex<Self>>().locked());
    }

    pub fn patience(self, cx: &Context) -> Duration {
        let timeout = cx.run.settings.timeout;
        if self.dead_writer { timeout } else { timeout.min(QUICK_PATIENCE) }
    }
}

impl Start {
    /// Builds the state where it was recorded, or at a new place.
    pub(super) fn after(
        cx: &Context,
        recorded: &Recorded,
        state: &CrashState,
        in_place: bool,
    ) -> Verdict<Self> {
        let scratch = match in_place {
            true => Arc::clone(&recorded.scratch),
            false => storage(cx).place_for_a_state(cx, &recorded.scratch)?,
        };
        storage(cx).restore(state, &scratch)?;
        let mut known = recorded.stage_of(state).known.clone();
        known.model.recovered();
        Ok(Self { scratch, known, history: explain::history(recorded, state) })
    }

    /// The place of a driver that has disconnected.
    pub fn left_by(driver: Driver) -> Self {
        let Link { scratch, history, .. } = &driver.link;
        Self { scratch: scratch.clone(), history: history.clone(), known: driver.known }
    }

    /// A driver that is not connected yet.
    pub fn driver<'c>(self, cx: &'c Context, transport: Transport) -> Driver<'c> {
        Driver::new(Link::new(cx, transport, self.scratch, self.history), self.known)
    }
}

impl Crashed {
    pub fn new(recorded: &Arc<Recorded>, state: CrashState) -> Self {
        Self { recorded: Arc::clone(recorded), state, is_unsynced: false, is_in_place: false }
    }

    pub(super) fn start(&self, cx: &Context, precautions: Precautions) -> Verdict<Start> {
        if precautions.dead_writer {
            (self.recorded.kill_writer)();
        }
        let in_place = self.is_in_place || precautions.original_path;
        let mut start = Start::after(cx, &self.recorded, &self.state, in_place)?;
        if self.is_unsynced {
            start.known.model.unsettle();
        }
        Ok(start)
    }
}
