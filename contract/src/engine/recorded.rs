//! A recording, and what a crash may leave at each point of it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use sessionproof_faults::{Call, CallKind, CrashState, Event, Recording};

use super::calls::{call_at, kind_of_file};
use super::storage::Budget;
use crate::harness::{Knowledge, Scratch};
use crate::history::{History, Outcome, Request};
use crate::scenario::Effect;

pub(crate) struct Recorded {
    pub recording: Recording,
    /// One for each mark of the recording. A mark is an index into this.
    pub stages: Vec<Stage>,
    /// Set if the recorded process is a server.
    pub server_budget: Option<Budget>,
    pub history: History,
    /// Where it was made.
    pub scratch: Arc<Scratch>,
    /// Ends the process that made it.
    pub kill_writer: Box<dyn Fn() + Send + Sync>,
}

/// The time from a request to its answer, or from an answer to the next request.
pub(crate) struct Stage {
    /// The position of the step in its plan.
    pub step: usize,
    pub judged: bool,
    pub text: String,
    pub request: Request,
    /// None while the step is in flight.
    pub outcome: Option<Outcome>,
    /// A turn is in flight, and has just had this effect.
    pub effect: Option<Effect>,
    /// What the store may hold if it dies now.
    pub known: Knowledge,
    /// The length of the history so far.
    pub happened: usize,
}

/// The kinds of call that a step made, each with its kind of file.
pub(crate) type Pattern = Vec<(CallKind, String)>;

impl Stage {
    pub fn is_acknowledged(&self) -> bool {
        self.outcome == Some(Outcome::Ok)
    }
}

impl Recorded {
    pub fn stage_of(&self, state: &CrashState) -> &Stage {
        &self.stages[state.marks().next_back().unwrap_or(0) as usize]
    }

    pub fn is_of_a_scenario(&self) -> bool {
        self.stages.first().is_some_and(|it| it.known.scenario.is_some())
    }

    /// Each stage with the crash points that fall within it.
    pub fn spans(&self) -> impl Iterator<Item = (&Stage, Range<usize>)> {
        let events = self.recording.events().iter().enumerate();
        let starts: Vec<_> =
            events.filter(|(_, it)| matches!(it, Event::Mark(_))).map(|(at, _)| at + 1).collect();
        let ends: Vec<_> =
            starts.iter().skip(1).copied().chain([self.recording.end() + 1]).collect();
        self.stages.iter().zip(starts.into_iter().zip(ends).map(|(start, end)| start..end))
    }

    pub fn calls(&self, points: Range<usize>) -> impl Iterator<Item = &Call> + Clone {
        points.filter_map(|point| call_at(self.recording.events(), point))
    }

    /// The position of the first call that was made to fail.
    pub fn first_fault(&self) -> Option<usize> {
        let is_injected =
            |event: &Event| matches!(event, Event::Call(it) if it.injected().is_some());
        self.recording.events().iter().position(is_injected)
    }

    /// The sessions that the judged steps name; `s1` if there are none.
    pub fn sessions(&self) -> BTreeSet<&str> {
        let judged = self.stages.iter().filter(|stage| stage.judged);
        let named: BTreeSet<_> = judged.filter_map(|it| it.request.call()?.session()).collect();
        if named.is_empty() { ["s1"].into() } else { named }
    }

    /// Stops judging each step whose file calls follow a pattern that was seen before.
    pub fn judge_only_unusual_steps(&mut self, seen: &mut HashSet<Pattern>) {
        let mut unusual = HashSet::new();
        for (stage, points) in self.spans().filter(|(stage, _)| stage.judged) {
            if seen.insert(pattern(self.calls(points))) {
                unusual.insert(stage.step);
            }
        }
        self.stages.iter_mut().for_each(|stage| stage.judged = unusual.contains(&stage.step));
    }
}

/// A draft's name may be random, so one that is renamed goes by the name that it gets.
fn pattern<'r>(calls: impl Iterator<Item = &'r Call> + Clone) -> Pattern {
    let moves = calls.clone().filter(|it| matches!(it.kind(), CallKind::Rename | CallKind::Link));
    let names: HashMap<_, _> = moves.filter_map(|it| Some((it.path(), it.target()?))).collect();
    let kind = |call: &Call| kind_of_file(names.get(call.path()).unwrap_or(&call.path()));
    let mut pattern: Pattern = calls.map(|call| (call.kind(), kind(call))).collect();
    pattern.dedup();
    pattern
}
