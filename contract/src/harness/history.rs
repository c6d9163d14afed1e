//! What a rule has done so far, kept to be shown if it fails.

use std::sync::{Arc, Mutex};

use super::transcript::{Exchange, Transcript};
use super::{Failure, Stop};
use crate::report::{Evidence, Happening};
use crate::sync::Locked;
use crate::text::shortened;

/// A longer history is shown by its start and its end.
const HEAD: usize = 6;
const TAIL: usize = 34;

/// Clones share one record, so that the watchdog can show it when the rule's thread hangs.
#[derive(Clone, Debug, Default)]
pub(crate) struct History(Arc<Mutex<Record>>);

#[derive(Clone, Debug, Default)]
struct Record {
    happenings: Vec<Happening>,
    steps: usize,
    transcript: Transcript,
}

impl History {
    /// A copy that goes its own way.
    pub fn branched(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.locked().clone())))
    }

    /// The number of lines, steps and notes alike.
    pub fn len(&self) -> usize {
        self.0.locked().happenings.len()
    }

    /// A copy as it was at that length.
    pub fn up_to(&self, length: usize) -> Self {
        let happenings = self.0.locked().happenings[..length].to_vec();
        let steps = happenings.iter().rev().find_map(|it| it.number).unwrap_or(0);
        Self(Arc::new(Mutex::new(Record { happenings, steps, ..Record::default() })))
    }

    /// What follows can be repeated from the folder that a crash left.
    pub fn start_the_transcript_again(&self) {
        self.0.locked().transcript = Transcript::default();
    }

    pub(super) fn transcribe(&self, exchange: &Exchange) {
        self.0.locked().transcript.add(exchange);
    }

    pub(super) fn spoil_the_transcript(&self) {
        self.0.locked().transcript.spoil();
    }

    pub fn step(&self, text: &str, outcome: &str) {
        let mut record = self.0.locked();
        record.transcript.expect_latest(text);
        record.steps += 1;
        let number = Some(record.steps);
        record.happenings.push(Happening {
            number,
            text: shortened(text, crate::text::STEP_WIDTH),
            outcome: shortened(outcome, 40),
        });
    }

    /// Something the harness did between steps.
    pub fn note(&self, text: impl Into<String>) {
        self.spoil_the_transcript();
        self.note_a_connection(text);
    }

    /// A note on connections and processes, which the transcript holds too.
    pub(super) fn note_a_connection(&self, text: impl Into<String>) {
        self.0.locked().happenings.push(Happening::note(text.into()));
    }

    /// The number of the latest step.
    pub fn steps(&self) -> usize {
        self.0.locked().steps
    }

    pub fn fail(&self, explanation: impl Into<String>) -> Stop {
        let mut history = self.0.locked().happenings.clone();
        if history.len() > HEAD + TAIL + 1 {
            let hidden = HEAD..history.len() - TAIL;
            history.splice(
                hidden.clone(),
                [Happening::note(format!("{} lines left out", hidden.len()))],
            );
        }
        let evidence = Evidence { history, explanation: explanation.into(), ..Evidence::default() };
        Stop::Fail(Box::new(Failure { evidence, ..Failure::default() }))
    }

    /// Fails, for the answer to the latest step.
    pub(super) fn wrong_answer(&self, explanation: impl Into<String>) -> Stop {
        let transcript = self.0.locked().transcript.lines();
        self.fail(explanation).amend(|failure| failure.evidence.exhibits.transcript = transcript)
    }

    /// Records a step that got no answer at all, and fails.
    pub fn broke_down(&self, text: &str, error: &crate::Error) -> Stop {
        // None of the store's code has run.
        if error.breakdown() == Some(crate::store::Breakdown::NotStarted) {
            return Stop::Trouble(error.message().to_owned());
        }
        self.step(text, "no answer");
        self.fail(crate::text::sentence(error.message()))
            .amend(|failure| failure.breakdown = error.breakdown())
    }
}
