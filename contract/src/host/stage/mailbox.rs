//! The model and the tools of a rule: each call waits for the rule to answer it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};

use super::controls::{Controls, Snapshot};
use crate::host::{Model, Reply, Request, ToolCall, Tools};
use crate::{Error, Result};

/// No rule takes this many. A host that goes on calling is stopped where it stands.
const MOST_CALLS: usize = 200;

pub(super) enum Event {
    Arrived(Arrival),
    /// The operation of this number has its result.
    Ended(usize),
    /// A write was held or failed.
    Caught,
}

pub(crate) enum Arrival {
    Model(ModelCall),
    Tool(ToolRun),
}

impl Arrival {
    pub fn snapshot(&self) -> &Snapshot {
        let (Self::Model(Open { snapshot, .. }) | Self::Tool(Open { snapshot, .. })) = self;
        snapshot
    }
}

pub(crate) type ModelCall = Open<Request, Reply>;
pub(crate) type ToolRun = Open<ToolCall, String>;

/// A call that awaits its answer. Dropping it fails the call.
pub(crate) struct Open<Q, A> {
    pub asked: Q,
    /// What was durable when it arrived.
    pub snapshot: Snapshot,
    pub(super) answer: Sender<A>,
}

pub(super) struct Mailbox {
    events: Sender<Event>,
    controls: Controls,
    calls: AtomicUsize,
}

impl Mailbox {
    pub fn new(events: Sender<Event>, controls: Controls) -> Self {
        Self { events, controls, calls: AtomicUsize::new(0) }
    }

    fn deliver<Q: Clone, A>(&self, asked: &Q, label: fn(Open<Q, A>) -> Arrival) -> Result<A> {
        let snapshot = self.controls.snapshot();
        while self.calls.fetch_add(1, Ordering::Relaxed) >= MOST_CALLS {
            std::thread::park();
        }
        let (answer, answered) = mpsc::channel();
        // Once the rule is over, the call fails.
        let _ = self.events.send(Event::Arrived(label(Open {
            asked: asked.clone(),
            snapshot,
            answer,
        })));
        answered.recv().map_err(|_| Error::io("the harness failed this call"))
    }
}

impl Model for Mailbox {
    fn complete(&self, request: &Request) -> Result<Reply> {
        self.deliver(request, Arrival::Model)
    }
}

impl Tools for Mailbox {
    fn run(&self, _session: &str, call: &ToolCall) -> Result<String> {
        self.deliver(call, Arrival::Tool)
    }
}
