//! Starting operations, and waiting for what the host does.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::controls::{Controls, Snapshot};
use super::mailbox::{Arrival, Event, ModelCall, ToolRun};
use super::{Stage, activity, outline};
use crate::cleanup::halt_if_interrupted;
use crate::harness::{Stop, Verdict};
use crate::host::Host;
use crate::store::Breakdown;
use crate::sync::catching;
use crate::text::shortened;
use crate::{Error, Result};

const TICK: Duration = Duration::from_millis(25);
/// Ends the wait for a host that never rests.
const MOST_TICKS: u32 = 400;

/// How many ticks in a row a host may be idle before a rule stops waiting. A rule gives a correct
/// host the same verdict either way.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// For what a correct host does not do.
    Brief = 10,
    /// For what most hosts do at once, and a correct one need not do.
    Long = 80,
}

/// A call of the host that is under way.
pub(crate) struct Operation<T = ()> {
    number: usize,
    pub text: String,
    result: Receiver<(Result<T>, Snapshot)>,
}

impl<T> Operation<T> {
    /// For one that has ended, once.
    pub(super) fn result(&self) -> Verdict<(Result<T>, Snapshot)> {
        self.result.try_recv().map_err(|_| Stop::Trouble(format!("`{}` has no result", self.text)))
    }
}

impl Stage<'_> {
    pub fn begin<T: Send + 'static>(
        &mut self,
        text: impl Into<String>,
        call: impl FnOnce(&dyn Host) -> Result<T> + Send + 'static,
    ) -> Verdict<Operation<T>> {
        let operation = self.on_host(text.into(), call)?;
        self.history.step(&operation.text, "started");
        Ok(operation)
    }

    /// Makes a call that must succeed, and must use no model and no tool.
    pub fn call<T: Send + 'static>(
        &mut self,
        text: impl Into<String>,
        call: impl FnOnce(&dyn Host) -> Result<T> + Send + 'static,
    ) -> Verdict<T> {
        let operation = self.on_host(text.into(), call)?;
        self.succeed_as(operation, "")
    }

    pub(super) fn on_host<T: Send + 'static>(
        &mut self,
        text: String,
        call: impl FnOnce(&dyn Host) -> Result<T> + Send + 'static,
    ) -> Verdict<Operation<T>> {
        let host = self
            .life()?
            .host
            .clone()
            .ok_or_else(|| Stop::Trouble("the host has not started".into()))?;
        Ok(self.spawn(text, move || call(&*host)))
    }

    pub(super) fn spawn<T: Send + 'static>(
        &mut self,
        text: String,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Operation<T> {
        self.operations += 1;
        let (number, events) = (self.operations, self.sender.clone());
        let controls = self.life.as_ref().map_or(Controls::None, |life| life.controls.clone());
        let (sender, result) = mpsc::channel();
        self.running.insert(number);
        std::thread::spawn(move || {
            let panicked =
                |it| Err(Error::broken(Breakdown::Panicked, format!("it panicked: {it}")));
            let result = catching(call).unwrap_or_else(panicked);
            // The rule may be over.
            let _ = sender.send((result, controls.snapshot()));
            let _ = events.send(Event::Ended(number));
        });
        Operation { number, text, result }
    }

    pub fn has_ended<T>(&self, operation: &Operation<T>) -> bool {
        !self.running.contains(&operation.number)
    }

    pub fn has_arrival(&self) -> bool {
        !self.arrivals.is_empty()
    }

    /// Whether the host has called the model or a tool, or the operation is over.
    pub fn has_moved<T>(&self, operation: &Operation<T>) -> bool {
        self.has_arrival() || self.has_ended(operation)
    }

    /// Waits for what a correct host must do. `awaited` completes "the harness waited for …".
    pub fn wait(&mut self, awaited: &str, done: impl Fn(&Self) -> bool) -> Verdict {
        let (started, limit) = (Instant::now(), self.cx.run.settings.timeout);
        while !done(self) {
            if !self.take_event(limit.saturating_sub(started.elapsed()))
                || started.elapsed() > limit * 2
            {
                let cause = format!("the host hangs: the harness waited {limit:?} for {awaited}");
                let adapter = self.life.as_ref().and_then(|life| life.seat.adapter.as_ref());
                let cause =
                    adapter.map_or(cause.clone(), |it| it.give_up(&cause).message().to_owned());
                return Err(self
                    .history
                    .broke_down("wait", &Error::broken(Breakdown::TimedOut, cause)));
            }
        }
        Ok(())
    }

    /// Waits for what may never happen, and tells whether it did.
    pub fn linger(&mut self, patience: Patience, done: impl Fn(&Self) -> bool) -> bool {
        let mut idle = 0;
        for _ in 0..MOST_TICKS {
            let tick = Instant::now();
            while !done(self) && tick.elapsed() < TICK {
                self.take_event(TICK.saturating_sub(tick.elapsed()));
            }
            idle = if self.is_busy() { 0 } else { idle + 1 };
            if done(self) || idle == patience as u32 {
                break;
            }
        }
        done(self)
    }

    /// The host's next model or tool call, or none if the operation ends first.
    pub fn next<T>(&mut self, operation: &Operation<T>) -> Verdict<Option<Arrival>> {
        let awaited = format!("`{}` to call the model or a tool, or to return", operation.text);
        self.wait(&awaited, |stage| stage.has_moved(operation))?;
        Ok(self.arrivals.pop_front())
    }

    pub fn expect_model<T>(&mut self, operation: &Operation<T>) -> Verdict<ModelCall> {
        match self.next(operation)? {
            Some(Arrival::Model(call)) => Ok(call),
            Some(Arrival::Tool(_)) => {
                Err(self.history.fail("A model call was due, and the host ran a tool."))
            }
            None => Err(self.ended_early(operation, "calling the model")),
        }
    }

    pub fn expect_tool<T>(&mut self, operation: &Operation<T>) -> Verdict<ToolRun> {
        match self.next(operation)? {
            Some(Arrival::Tool(run)) => Ok(run),
            Some(Arrival::Model(_)) => Err(self
                .history
                .fail("A tool was due to run, and the host called the model again.")),
            None => Err(self.ended_early(operation, "running the tool")),
        }
    }

    /// The operation's result and what was durable then. No model or tool call may come first.
    pub fn end<T>(&mut self, operation: &Operation<T>) -> Verdict<(Result<T>, Snapshot)> {
        self.end_as(operation, "end of ")
    }

    pub fn succeed<T>(&mut self, operation: Operation<T>) -> Verdict<T> {
        self.succeed_as(operation, "end of ")
    }

    pub(super) fn succeed_as<T>(&mut self, operation: Operation<T>, prefix: &str) -> Verdict<T> {
        self.end_as(&operation, prefix)?.0.map_err(|error| self.unexpected(&error))
    }

    pub fn unexpected(&self, error: &Error) -> Stop {
        self.history.fail(format!("Expected ok. {}", said(error)))
    }

    fn end_as<T>(
        &mut self,
        operation: &Operation<T>,
        prefix: &str,
    ) -> Verdict<(Result<T>, Snapshot)> {
        let text = &operation.text;
        match self.next(operation)? {
            None => self.outcome(operation, prefix),
            Some(Arrival::Model(_)) => Err(self
                .history
                .fail(format!("The host made a model call too many: `{text}` was due to return."))),
            Some(Arrival::Tool(_)) => Err(self
                .history
                .fail(format!("The host ran a tool once too often: `{text}` was due to return."))),
        }
    }

    /// Records how an operation that is over ended.
    pub fn outcome<T>(
        &self,
        operation: &Operation<T>,
        prefix: &str,
    ) -> Verdict<(Result<T>, Snapshot)> {
        let text = format!("{prefix}{}", operation.text);
        let (result, snapshot) = operation.result()?;
        match &result {
            Err(error) if error.breakdown().is_some() => {
                return Err(self.history.broke_down(&text, error));
            }
            Err(error) => self.history.step(&text, error.kind().name()),
            Ok(_) => self.history.step(&text, "ok"),
        }
        Ok((result, snapshot))
    }

    fn ended_early<T>(&self, operation: &Operation<T>, due: &str) -> Stop {
        match self.outcome(operation, "end of ") {
            Ok((result, _)) => {
                let words = result.err().map(|error| said(&error)).unwrap_or_default();
                self.history
                    .fail(format!("`{}` returned without {due}.", operation.text))
                    .explained(words)
            }
            Err(stop) => stop,
        }
    }

    /// Tells whether an event came within the limit.
    fn take_event(&mut self, limit: Duration) -> bool {
        let event = self.events.recv_timeout(limit);
        halt_if_interrupted();
        match event {
            Ok(Event::Arrived(arrival)) => {
                let text = match &arrival {
                    Arrival::Model(call) => {
                        let last =
                            call.asked.messages.last().map_or("no message".to_owned(), outline);
                        format!("model, after {last}")
                    }
                    Arrival::Tool(run) => format!("tool {}", run.asked.id),
                };
                self.history.step(&text, "called by the host");
                self.arrivals.push_back(arrival);
            }
            Ok(Event::Ended(number)) => drop(self.running.remove(&number)),
            Ok(Event::Caught) if self.has_caught || self.traps.is_empty() => {}
            Ok(Event::Caught) => {
                self.history.note("a write is caught");
                self.has_caught = true;
            }
            Err(_) => return false,
        }
        true
    }

    fn is_busy(&self) -> bool {
        let recorder =
            self.life.as_ref().and_then(|life| life.seat.adapter.as_ref()?.recorder.as_ref());
        recorder.is_some_and(|recorder| activity::is_busy(recorder.pid()))
    }
}

fn said(error: &Error) -> String {
    format!("The host said: {}", shortened(&error.to_string(), 400))
}
