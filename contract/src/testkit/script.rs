//! A model and tools that say what a test told them to.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{ManualClock, Probe};
use crate::host::{Model, Reply, Request, ToolCall, Tools};
use crate::sync::Locked;
use crate::{Error, Result};

/// Answers in order, each with the time that it takes.
struct Script<T> {
    clock: Arc<ManualClock>,
    answers: Mutex<VecDeque<(Duration, T)>>,
}

impl<T> Script<T> {
    fn new(clock: Arc<ManualClock>) -> Self {
        Self { clock, answers: Mutex::default() }
    }

    fn next(&self, who: &str) -> Result<T> {
        let next = self.answers.locked().pop_front();
        let (latency, answer) =
            next.ok_or_else(|| Error::io(format!("{who} was called with no answer scripted")))?;
        self.clock.advance(latency);
        Ok(answer)
    }
}

/// A model that gives its scripted replies in order, and an error once they have run out.
pub struct ScriptedModel {
    script: Script<Reply>,
    probe: Probe<Request>,
}

impl ScriptedModel {
    /// A model with no replies yet, whose latency passes on this clock.
    pub fn new(clock: Arc<ManualClock>) -> Self {
        Self { script: Script::new(clock), probe: Probe::default() }
    }

    /// Adds a reply.
    pub fn reply(&self, reply: Reply) -> &Self {
        self.reply_after(Duration::ZERO, reply)
    }

    /// Adds a reply that moves the clock forward. No real time passes.
    pub fn reply_after(&self, latency: Duration, reply: Reply) -> &Self {
        self.script.answers.locked().push_back((latency, reply));
        self
    }

    /// Its calls. One that is failed uses up no reply.
    pub fn probe(&self) -> &Probe<Request> {
        &self.probe
    }
}

impl Model for ScriptedModel {
    fn complete(&self, request: &Request) -> Result<Reply> {
        self.probe.pass(request)?;
        self.script.next("the model")
    }
}

/// Tools that give their scripted outputs in order, and an error once they have run out.
pub struct ScriptedTools {
    script: Script<String>,
    probe: Probe<ToolCall>,
}

impl ScriptedTools {
    /// Tools with no outputs yet, whose latency passes on this clock.
    pub fn new(clock: Arc<ManualClock>) -> Self {
        Self { script: Script::new(clock), probe: Probe::default() }
    }

    /// Adds an output.
    pub fn reply(&self, output: impl Into<String>) -> &Self {
        self.reply_after(Duration::ZERO, output)
    }

    /// Adds an output that moves the clock forward. No real time passes.
    pub fn reply_after(&self, latency: Duration, output: impl Into<String>) -> &Self {
        self.script.answers.locked().push_back((latency, output.into()));
        self
    }

    /// Their calls. One that is failed uses up no output.
    pub fn probe(&self) -> &Probe<ToolCall> {
        &self.probe
    }
}

impl Tools for ScriptedTools {
    fn run(&self, _session: &str, call: &ToolCall) -> Result<String> {
        self.probe.pass(call)?;
        self.script.next("a tool")
    }
}
