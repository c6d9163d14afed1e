//! A recording, and what a crash may leave at each point of it.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use sessionproof_faults::{Call, CrashState, Event, Recording};

use crate::harness::{History, Knowledge, Scratch};

pub(super) struct Recorded {
    pub recording: Recording,
    /// One for each mark of the recording. A mark is an index into this.
    pub stages: Vec<Stage>,
    /// The sessions that the judged steps work on.
    pub sessions: Vec<String>,
    /// See [`Script::is_long`](super::script::Script::is_long).
    pub is_long: bool,
    /// The script has no closing `disconnect`.
    pub ends_connected: bool,
    /// Set if the recorded process is a server.
    pub ration: Option<super::server_folder::Ration>,
    pub history: History,
    /// Where it was made.
    pub scratch: Arc<Scratch>,
    /// Ends the process that made it.
    pub kill_writer: Box<dyn Fn() + Send + Sync>,
}

/// The time from a request to its answer, or from an answer to the next request.
pub(super) struct Stage {
    /// The position of the step in its script.
    pub step: usize,
    pub judged: bool,
    pub text: String,
    /// None while the step is in flight.
    pub outcome: Option<&'static str>,
    /// What the store may hold if it dies now.
    pub known: Knowledge,
    /// The length of the history so far.
    pub happened: usize,
    /// The step that a caller would send again after a crash.
    pub retry: Option<String>,
}

impl Recorded {
    pub fn stage_of(&self, state: &CrashState) -> &Stage {
        &self.stages[state.marks().next_back().unwrap_or(0) as usize]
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
        points.filter_map(|point| match self.recording.events().get(point) {
            Some(Event::Call(call)) => Some(call),
            _ => None,
        })
    }

    /// Stops judging each step whose sequence of file calls an earlier step has made too.
    pub fn judge_only_unusual_steps(&mut self) {
        let mut seen = HashSet::new();
        let mut unusual = HashSet::new();
        for (stage, points) in self.spans().filter(|(stage, _)| stage.judged) {
            let mut kinds: Vec<_> = self.calls(points).map(Call::kind).collect();
            kinds.dedup();
            if seen.insert(kinds) {
                unusual.insert(stage.step);
            }
        }
        self.stages.iter_mut().for_each(|stage| stage.judged = unusual.contains(&stage.step));
    }
}
