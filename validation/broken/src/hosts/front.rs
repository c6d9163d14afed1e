//! Code in front of a host's entry points.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use sessionproof::host::{Host, LatestContext, Message, Setup, ToolCall};
use sessionproof::{Data, Result};

/// The entry points that a defect may replace.
#[derive(Clone, Copy)]
pub(super) struct Front {
    pub send: fn(&Fronted, &str, &str) -> Result<()>,
    pub resume: fn(&Fronted, &str) -> Result<()>,
    pub cancel: fn(&Fronted, &str) -> Result<()>,
    pub transcript: fn(&Fronted, &str) -> Result<Vec<Message>>,
    pub call_nested: fn(&Fronted, &str, &str, &ToolCall) -> Result<String>,
    pub ask: fn(&Fronted, Option<&str>, &str) -> Result<String>,
    pub context: fn(&Fronted, &str) -> Result<Option<LatestContext>>,
    pub set_state: fn(&Fronted, &str, &str, &Data) -> Result<()>,
    pub alarm: fn(&Fronted, &str) -> Result<Option<u64>>,
    pub fire_alarm: fn(&Fronted, &str) -> Result<()>,
}

impl Front {
    pub const PLAIN: Self = Self {
        send: |it, session, text| it.inner.send(session, text),
        resume: |it, session| it.inner.resume(session),
        cancel: |it, session| it.inner.cancel(session),
        transcript: |it, session| it.inner.transcript(session),
        call_nested: |it, session, parent, call| it.inner.call_nested(session, parent, call),
        ask: |it, session, text| it.inner.ask(session, text),
        context: |it, session| it.inner.context(session),
        set_state: |it, session, key, data| it.inner.set_state(session, key, data),
        alarm: |it, session| it.inner.alarm(session),
        fire_alarm: |it, session| it.inner.fire_alarm(session),
    };
}

pub(super) struct Fronted {
    pub inner: Box<dyn Host>,
    pub setup: Setup,
    front: Front,
    memory: Mutex<Memory>,
}

/// What an instance knows without storing it. The rules keep state in one session only.
#[derive(Default)]
pub(super) struct Memory {
    pub sessions: BTreeSet<String>,
    pub context: Option<LatestContext>,
    /// Shown over what is stored.
    pub state: BTreeMap<String, Data>,
    pub has_scheduled: bool,
}

impl Fronted {
    pub fn new(front: Front, inner: Box<dyn Host>, setup: Setup) -> Self {
        Self { inner, setup, front, memory: Mutex::default() }
    }

    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for Fronted {
    fn send(&self, session: &str, text: &str) -> Result<()> {
        (self.front.send)(self, session, text)
    }

    fn resume(&self, session: &str) -> Result<()> {
        (self.front.resume)(self, session)
    }

    fn cancel(&self, session: &str) -> Result<()> {
        (self.front.cancel)(self, session)
    }

    fn transcript(&self, session: &str) -> Result<Vec<Message>> {
        (self.front.transcript)(self, session)
    }

    fn stop(&self) -> Result<()> {
        self.inner.stop()
    }

    fn call_nested(&self, session: &str, parent: &str, call: &ToolCall) -> Result<String> {
        (self.front.call_nested)(self, session, parent, call)
    }

    fn ask(&self, session: Option<&str>, text: &str) -> Result<String> {
        (self.front.ask)(self, session, text)
    }

    fn remove_checkpoints(&self) -> Result<()> {
        self.inner.remove_checkpoints()
    }

    fn context(&self, session: &str) -> Result<Option<LatestContext>> {
        (self.front.context)(self, session)
    }

    fn set_state(&self, session: &str, key: &str, data: &Data) -> Result<()> {
        (self.front.set_state)(self, session, key, data)
    }

    fn state(&self, session: &str) -> Result<BTreeMap<String, Data>> {
        Ok(self.inner.state(session)?.into_iter().chain(self.memory().state.clone()).collect())
    }

    fn schedule(&self, session: &str, job: &ToolCall) -> Result<()> {
        self.memory().has_scheduled = true;
        self.inner.schedule(session, job)
    }

    fn alarm(&self, session: &str) -> Result<Option<u64>> {
        (self.front.alarm)(self, session)
    }

    fn fire_alarm(&self, session: &str) -> Result<()> {
        (self.front.fire_alarm)(self, session)
    }

    fn compact(&self, session: &str) -> Result<()> {
        self.inner.compact(session)
    }
}
