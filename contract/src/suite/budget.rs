//! Spreading a limited time over the kinds of rule.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::job::Job;
use super::selection::is_quick;
use crate::Rule;
use crate::harness::Run;
use crate::machine::Stopwatch;
use crate::report::{Skip, SkipReason};
use crate::spec::needs;
use crate::text::counted;

/// At first, a rule gets one of so many slices of the budget.
const SLICES: u32 = 6;
/// How long past the budget a rule gets to wind down.
const GRACE: Duration = Duration::from_secs(1);

/// The time of a whole run.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    since: Stopwatch,
    total: Duration,
    /// A rule that has had its slice must make way for the next.
    is_sliced: bool,
}

impl Budget {
    pub fn start(total: Duration) -> Self {
        Self { since: Stopwatch::start(), total, is_sliced: true }
    }

    pub fn unsliced(self) -> Self {
        Self { is_sliced: false, ..self }
    }

    pub fn is_spent(&self) -> bool {
        self.since.elapsed() >= self.total
    }

    pub fn is_overdrawn(&self) -> bool {
        self.since.elapsed() >= self.total.saturating_add(GRACE)
    }

    /// Whether a rule that has run for so long must stop.
    pub fn cuts(&self, rule: &Rule, run: &Run, elapsed: Duration) -> bool {
        // It may have spent all its slice on starting processes.
        let has_measured = (rule.is_for_stores() && !rule.has_need(needs::RECORDER))
            || run.crash_states.load(Ordering::Relaxed) > 0;
        let may_make_way = self.is_sliced && has_measured && !run.has_failed.load(Ordering::SeqCst);
        self.is_spent() || (may_make_way && elapsed >= self.total / SLICES)
    }
}

/// How a rule ends that was cut short, or never begun.
pub(super) fn out_of_time(crash_states: u64) -> Skip {
    SkipReason::OutOfTime.because(match crash_states as usize {
        0 => "the budget did not reach its end".to_owned(),
        states => format!("the budget ended after {}", counted(states, "crash state")),
    })
}

/// Sorts the queue into rounds, each with one rule of every group, and the quick rules first.
pub(super) fn in_rounds(jobs: &[Job], queue: &mut [usize]) {
    queue.sort_by_key(|at| (!is_quick(&jobs[*at].rule), *at));
    let (mut taken, mut places) = (HashMap::new(), HashMap::new());
    for at in queue.iter().filter(|at| jobs[**at].skip.is_none()) {
        let Job { subject, rule, .. } = &jobs[*at];
        let round = taken.entry((subject, rule.id.split('.').next())).or_insert(0);
        places.insert(*at, (*round, !is_quick(rule)));
        *round += 1;
    }
    queue.sort_by_key(|at| places.get(at).copied());
}
