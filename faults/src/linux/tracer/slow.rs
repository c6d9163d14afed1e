//! A slow disk: a call waits until the rest of the process has nothing left to do.
//!
//! On tmpfs a sync takes no time, so it would finish before a reply that never waited for it.

use std::time::{Duration, Instant};

use super::{State, calls::Waiting};
use crate::{
    CallKind,
    platform::{
        activity::{Activity, activity},
        tracee::Tracee,
    },
};

/// The longest waits for other threads that sleep on a timer, and that work.
struct Limits {
    napping: Duration,
    working: Duration,
}

const PATIENT: Limits =
    Limits { napping: Duration::from_millis(250), working: Duration::from_secs(2) };
/// For a process with a ticking or spinning thread, in which every wait runs to its limit.
const BRIEF: Limits =
    Limits { napping: Duration::from_millis(20), working: Duration::from_millis(100) };

pub struct Slowed {
    kind: CallKind,
    last_look: Instant,
    napping: Duration,
    working: Duration,
    over: bool,
}

impl Slowed {
    pub fn start(kind: CallKind) -> Self {
        let (napping, working) = (Duration::ZERO, Duration::ZERO);
        Self { kind, last_look: Instant::now(), napping, working, over: false }
    }
}

impl Waiting {
    pub(super) fn is_slowed(&self) -> bool {
        self.slowed.as_ref().is_some_and(|slowed| !slowed.over)
    }
}

impl State {
    /// The slowed call that goes first. A sync that the program does not wait for is overtaken: by
    /// other kinds of call, by the thread that has just had its turn, and by later syncs.
    fn next_in_line(&self) -> Option<usize> {
        let slowed = self.waiting.iter().enumerate().filter(|(_, it)| it.is_slowed());
        let is_sync = |it: &Waiting| it.slowed.as_ref().is_some_and(|it| it.kind == CallKind::Sync);
        let latest_sync = || slowed.clone().max_by_key(|(_, it)| it.tid == self.last_in_line);
        slowed.clone().find(|(_, it)| !is_sync(it)).or_else(latest_sync).map(|(at, _)| at)
    }

    /// Lets the next slowed call go, if its wait is over.
    pub(super) fn end_a_wait(&mut self) {
        let Some(next) = self.next_in_line() else { return };
        // A call that is under way, or about to be, gives its thread something to do.
        if self.busy() || self.waiting.iter().any(|it| !it.is_slowed() && it.held.is_none()) {
            return;
        }
        let is_free = |tid: &_| self.waiting.iter().all(|waiting| waiting.tid != *tid);
        let others: Vec<_> = self.tracees.iter().copied().filter(is_free).map(Tracee).collect();
        let Waiting { tid, slowed: Some(slowed), .. } = &mut self.waiting[next] else { return };
        if self.restless && slowed.kind != CallKind::Sync {
            (slowed.over, self.last_in_line) = (true, *tid);
            return;
        }
        let limits = if self.restless { BRIEF } else { PATIENT };
        let elapsed = std::mem::replace(&mut slowed.last_look, Instant::now()).elapsed();
        match activity(&others, limits.napping) {
            Activity::Resting => slowed.over = true,
            // If the tracer itself got no processor for long, the threads may not have napped.
            Activity::Napping => slowed.napping += elapsed.min(limits.napping / 10),
            Activity::Working => slowed.working += elapsed.min(limits.working / 10),
        }
        if slowed.napping >= limits.napping || slowed.working >= limits.working {
            (slowed.over, self.restless) = (true, true);
        }
        if slowed.over {
            self.last_in_line = *tid;
        }
    }
}
