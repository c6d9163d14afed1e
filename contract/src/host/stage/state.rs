//! What a scene has at hand: its host, its history, and the calls that are under way.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use super::Context;
use super::controls::{Controls, Trap};
use super::mailbox::{Arrival, Event};
use crate::harness::{Scratch, Stop, Verdict};
use crate::history::History;
use crate::host::Host;
use crate::host::candidate::Lease;
use crate::probes::ManualClock;

/// One instance. The host is none until it has started.
pub(super) struct Instance {
    pub host: Option<Arc<dyn Host>>,
    pub controls: Controls,
    pub lease: Lease,
}

pub(crate) struct Stage<'c> {
    pub cx: &'c Context<'c>,
    pub history: History,
    pub clock: Arc<ManualClock>,
    pub(super) cap: Option<usize>,
    pub(super) instance: Option<Instance>,
    /// Oldest first, which is the order that a write meets them in.
    pub(super) traps: Vec<Trap>,
    pub(super) sender: Sender<Event>,
    pub(super) events: Receiver<Event>,
    /// Model and tool calls that the rule has not taken yet.
    pub(super) arrivals: VecDeque<Arrival>,
    pub(super) running: BTreeSet<usize>,
    pub(super) operations: usize,
    pub(super) has_caught: bool,
    /// The verdict stands only if the recorder saw all that the host did to its files.
    pub(super) relies_on_recording: bool,
    pub(super) saw_activity: bool,
    pub(super) scratch: Scratch,
}

impl Stage<'_> {
    /// Text that no other step or rule uses, so that finding it proves where it came from.
    pub fn word(&self, stem: &str) -> String {
        format!("{stem}-{:06x}", self.cx.rng.borrow_mut().u32(..1 << 24))
    }

    pub fn ensure(&self, id: &'static str, holds: bool, explanation: impl Into<String>) -> Verdict {
        if holds { Ok(()) } else { Err(self.history.fail(id, explanation)) }
    }

    pub(super) fn instance(&self) -> Verdict<&Instance> {
        self.instance.as_ref().ok_or_else(|| Stop::Trouble("no instance is running".to_owned()))
    }
}

pub(super) fn uncontrolled() -> Stop {
    Stop::Trouble("the rule uses a control that it does not list under `Needs`".to_owned())
}
