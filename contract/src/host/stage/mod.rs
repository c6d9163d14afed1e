//! What a host rule runs with: one place, the host on it, and the world around the host.
//!
//! Each operation runs on its own thread, and each model or tool call waits for the rule's answer.
//! So a rule reads as one history, and no host can make it wait past the time limit.

mod activity;
mod controls;
mod instance;
mod mailbox;
mod operation;
mod script;
mod wait;

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

pub(super) use controls::{Snapshot, Target};
pub(super) use mailbox::{Arrival, ModelCall, ToolRun};
pub(super) use operation::Operation;
pub(super) use script::{Played, SESSION, outline};
pub(super) use wait::Patience;

use self::controls::{Interference, Trap};
use self::instance::Instance;
use self::mailbox::Event;
use super::Candidate;
use crate::Place;
use crate::harness::{Depth, Run, Scratch, Stop, Verdict};
use crate::history::History;
use crate::probes::ManualClock;

/// One run of one rule on a host.
pub(super) struct Context<'r> {
    pub run: &'r Run,
    pub candidate: Arc<Candidate>,
    rng: RefCell<fastrand::Rng>,
}

impl<'r> Context<'r> {
    pub fn new(run: &'r Run, candidate: Arc<Candidate>) -> Self {
        Self { run, candidate, rng: RefCell::new(run.rng()) }
    }

    /// Plays a scene with a new instance on an empty place.
    pub fn play(&self, scene: impl FnOnce(&mut Stage) -> Verdict) -> Verdict {
        self.play_capped(None, scene)
    }

    pub fn play_capped(
        &self,
        cap: Option<usize>,
        scene: impl FnOnce(&mut Stage) -> Verdict,
    ) -> Verdict {
        let (sender, events) = mpsc::channel();
        let mut stage = Stage {
            cx: self,
            history: History::default(),
            clock: Arc::default(),
            cap,
            instance: None,
            traps: Vec::new(),
            sender,
            events,
            arrivals: VecDeque::new(),
            running: BTreeSet::new(),
            operations: 0,
            has_caught: false,
            relies_on_recording: false,
            saw_activity: false,
            scratch: self.scratch()?,
        };
        let verdict = stage.start().and_then(|()| scene(&mut stage));
        stage.close(verdict)
    }

    fn scratch(&self) -> Verdict<Scratch> {
        let (candidate, watch) = (Arc::clone(&self.candidate), Arc::clone(&self.run.watch));
        let destroy = move |place: &Place| candidate.destroy(place, &watch);
        self.candidate.holdings.scratch(self.run, &std::env::temp_dir(), Depth::Shallow, destroy)
    }
}

pub(super) struct Stage<'c> {
    pub cx: &'c Context<'c>,
    pub history: History,
    pub clock: Arc<ManualClock>,
    cap: Option<usize>,
    instance: Option<Instance>,
    /// Oldest first, which is the order that a write meets them in.
    traps: Vec<Trap>,
    sender: Sender<Event>,
    events: Receiver<Event>,
    /// Model and tool calls that the rule has not taken yet.
    arrivals: VecDeque<Arrival>,
    running: BTreeSet<usize>,
    operations: usize,
    has_caught: bool,
    /// The verdict stands only if the recorder saw all that the host did to its files.
    relies_on_recording: bool,
    saw_activity: bool,
    scratch: Scratch,
}

impl Stage<'_> {
    /// Text that no other step or rule uses, so that finding it proves where it came from.
    pub fn word(&self, stem: &str) -> String {
        format!("{stem}-{:06x}", self.cx.rng.borrow_mut().u32(..1 << 24))
    }

    pub fn ensure(&self, id: &'static str, holds: bool, explanation: impl Into<String>) -> Verdict {
        if holds { Ok(()) } else { Err(self.history.fail(id, explanation)) }
    }

    pub fn hold_writes(&mut self, target: Target) -> Verdict {
        self.set_trap(Interference::Hold, target, "held")
    }

    pub fn fail_writes(&mut self, target: Target) -> Verdict {
        self.set_trap(Interference::Fail, target, "failed")
    }

    /// Whether a trap has held or failed a write.
    pub fn has_caught(&self) -> bool {
        self.has_caught
    }

    pub fn free_writes(&mut self) {
        self.traps.clear();
        self.history.note("writes go through again");
    }

    /// Ends the older of two traps. Its writes then meet the other.
    pub fn end_hold(&mut self) {
        self.traps.remove(0);
        self.history.note("the hold ends");
    }

    fn set_trap(&mut self, interference: Interference, target: Target, fate: &str) -> Verdict {
        self.history.note(match &target {
            Target::Everything => format!("from here, every write is {fate}"),
            Target::Checkpoints => format!("from here, every checkpoint is {fate}"),
            Target::CheckpointOf(text) => format!("the checkpoint of {text} will be {fate}"),
        });
        let sender = self.sender.clone();
        let caught = move || drop(sender.send(Event::Caught));
        (self.has_caught, self.relies_on_recording) = (false, true);
        self.traps.push(
            self.instance()?
                .controls
                .trap(interference, target, caught)
                .ok_or_else(uncontrolled)?,
        );
        Ok(())
    }

    fn instance(&self) -> Verdict<&Instance> {
        self.instance.as_ref().ok_or_else(|| Stop::Trouble("no instance is running".to_owned()))
    }
}

fn uncontrolled() -> Stop {
    Stop::Trouble("the rule uses a control that it does not list under `Needs`".to_owned())
}
