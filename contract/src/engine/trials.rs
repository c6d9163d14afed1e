//! Questions about one recording, each answered by judging crash states in a process that stays up.

use std::cmp::Reverse;
use std::collections::HashMap;

use sessionproof_faults::{CrashState, Fate, Recording};

use super::judge::{check_quickly, prepare};
use super::plan::Sampling;
use super::recorded::Recorded;
use super::sample::{Key, key, sample};
use super::start::Precautions;
use crate::harness::{Context, Verdict};
use crate::report::Harm;

/// Each costs the start of a process.
const MOST_BREAKDOWNS: usize = 4;

/// Any of its methods gives up, with the stop that it met, where going on would take too long.
pub(super) struct Trials<'a> {
    pub cx: &'a Context<'a>,
    pub recorded: Recorded,
    verdicts: HashMap<Key, Option<Harm>>,
    fatal_points: HashMap<usize, bool>,
    breakdowns: usize,
}

/// A crash state that the store does not recover from.
#[derive(Clone)]
pub(super) struct Failing {
    pub state: CrashState,
    pub harm: Harm,
}

impl Failing {
    /// The most harmful comes first, and then the plainest.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_torn =
            self.state.unsynced().iter().any(|it| !matches!(it.fate, Fate::Kept | Fate::Lost));
        (Reverse(self.harm), self.state.power_loss().is_some(), is_torn, self.state.point())
    }
}

impl<'a> Trials<'a> {
    pub fn new(cx: &'a Context<'a>, recorded: Recorded) -> Verdict<Self> {
        prepare(cx, &recorded, Precautions::of(cx))?;
        let (verdicts, fatal_points) = Default::default();
        Ok(Self { cx, recorded, verdicts, fatal_points, breakdowns: 0 })
    }

    /// The states that would be chosen if this were the recording. It must have the same events.
    pub fn states_of(&mut self, variant: Recording, sampling: Sampling) -> Vec<CrashState> {
        let original = std::mem::replace(&mut self.recorded.recording, variant);
        let states = sample(self.cx, &self.recorded, sampling).states.collect();
        self.recorded.recording = original;
        states
    }

    pub fn failing(
        &mut self,
        states: impl IntoIterator<Item = CrashState>,
    ) -> Verdict<Vec<Failing>> {
        let mut failing = Vec::new();
        for state in states {
            failing.extend(self.harm(&state)?.map(|harm| Failing { state, harm }));
        }
        Ok(failing)
    }

    /// Whether it is enough that the process dies at this point, with no call cut short.
    pub fn is_fatal(&mut self, point: usize) -> Verdict<bool> {
        if let Some(known) = self.fatal_points.get(&point) {
            return Ok(*known);
        }
        let state = self.recorded.recording.after_process_crash(point);
        let is_fatal = self.harm(&state)?.is_some();
        self.fatal_points.insert(point, is_fatal);
        Ok(is_fatal)
    }

    /// None if the state passes.
    pub fn harm(&mut self, state: &CrashState) -> Verdict<Option<Harm>> {
        if let Some(known) = self.verdicts.get(&key(state)) {
            return Ok(*known);
        }
        let harm = match check_quickly(self.cx, &self.recorded, state, Precautions::of(self.cx)) {
            Ok(()) => None,
            Err(stop) => {
                self.breakdowns += usize::from(stop.breakdown().is_some());
                if stop.is_costly() || self.breakdowns > MOST_BREAKDOWNS {
                    return Err(stop);
                }
                Some(stop.harm())
            }
        };
        self.verdicts.insert(key(state), harm);
        Ok(harm)
    }
}
