//! The events so far.

use std::sync::{Arc, Mutex};

use super::event::{Event, FaultKind, Outcome, Request, Step};
use super::transcript::{Exchange, Transcript};
use crate::spec::Action;
use crate::sync::Locked;

/// Clones share one record, so that the watchdog can show it when the rule's thread hangs.
#[derive(Clone, Debug, Default)]
pub(crate) struct History(Arc<Mutex<Record>>);

#[derive(Clone, Debug, Default)]
struct Record {
    entries: Vec<Entry>,
    transcript: Transcript,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub event: Arc<Event>,
    /// A failure leaves out what would only lengthen it.
    pub is_shown: bool,
}

impl History {
    /// A copy that goes its own way.
    pub fn branched(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.locked().clone())))
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.0.locked().entries.len()
    }

    /// The number of the latest step that is shown.
    pub fn steps(&self) -> usize {
        self.0.locked().entries.iter().filter(|it| it.is_shown && it.event.step().is_some()).count()
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.0.locked().entries.clone()
    }

    /// A copy as it was at that length.
    pub fn up_to(&self, length: usize) -> Self {
        let entries = self.0.locked().entries[..length].to_vec();
        Self(Arc::new(Mutex::new(Record { entries, ..Record::default() })))
    }

    pub fn add(&self, event: Event, is_shown: bool) {
        let mut record = self.0.locked();
        match &event {
            Event::Step(step) if is_shown => record.transcript.expect_latest(&step.text),
            Event::Step(_) | Event::Reconnection(_) => {}
            Event::Fault(..) | Event::Note(_) => record.transcript.spoil(),
        }
        record.entries.push(Entry { event: Arc::new(event), is_shown });
    }

    pub fn request(&self, text: &str, request: Request, outcome: Outcome) {
        self.add(Event::Step(Step { text: text.to_owned(), request, outcome, span: None }), true);
    }

    /// A request that went well, and that a failure need not show.
    pub fn quiet_request(&self, request: Request) {
        let step = Step { text: String::new(), request, outcome: Outcome::Ok, span: None };
        self.add(Event::Step(step), false);
    }

    /// A step that the model does not judge.
    pub fn step(&self, text: &str, outcome: Outcome) {
        self.request(text, Request::Other, outcome);
    }

    pub fn reconnection(&self, action: Action) {
        self.add(Event::Reconnection(action), true);
    }

    pub fn fault(&self, kind: FaultKind, particulars: impl Into<String>) {
        self.add(Event::Fault(kind, particulars.into()), true);
    }

    pub fn note(&self, text: impl Into<String>) {
        self.add(Event::Note(text.into()), true);
    }

    /// Shows one note in place of all that came after that length.
    pub fn summarise(&self, length: usize, summary: impl Into<String>) {
        self.0.locked().entries[length..].iter_mut().for_each(|it| it.is_shown = false);
        self.note(summary);
    }

    /// What follows can be repeated from the folder that a crash left.
    pub fn start_the_transcript_again(&self) {
        self.0.locked().transcript = Transcript::default();
    }

    pub fn transcribe(&self, exchange: &Exchange) {
        self.0.locked().transcript.add(exchange);
    }

    pub fn spoil_the_transcript(&self) {
        self.0.locked().transcript.spoil();
    }

    pub fn transcript(&self) -> Option<Vec<Arc<str>>> {
        self.0.locked().transcript.lines()
    }
}
