//! Calling the host, and what is due of each call.

use std::sync::mpsc::{self, Receiver};

use super::Stage;
use super::controls::{Controls, Snapshot};
use super::mailbox::{Arrival, Event, ModelCall, ToolRun};
use crate::harness::{Stop, Verdict};
use crate::history::{Outcome, Request};
use crate::host::Host;
use crate::store::Breakdown;
use crate::sync::catching;
use crate::text::shortened;
use crate::{Error, Result};

/// A call of the host that is under way.
pub(crate) struct PendingCall<T = ()> {
    number: usize,
    pub text: String,
    result: Receiver<(Result<T>, Snapshot)>,
}

impl<T> PendingCall<T> {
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
    ) -> Verdict<PendingCall<T>> {
        let operation = self.on_host(text.into(), call)?;
        self.history.step(&operation.text, Outcome::Started);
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
    ) -> Verdict<PendingCall<T>> {
        let host = self
            .instance()?
            .host
            .clone()
            .ok_or_else(|| Stop::Trouble("the host has not started".into()))?;
        Ok(self.spawn(text, move || call(&*host)))
    }

    pub(super) fn spawn<T: Send + 'static>(
        &mut self,
        text: String,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PendingCall<T> {
        self.operations += 1;
        let (number, events) = (self.operations, self.sender.clone());
        let controls =
            self.instance.as_ref().map_or(Controls::None, |instance| instance.controls.clone());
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
        PendingCall { number, text, result }
    }

    pub fn has_ended<T>(&self, operation: &PendingCall<T>) -> bool {
        !self.running.contains(&operation.number)
    }

    pub fn has_arrival(&self) -> bool {
        !self.arrivals.is_empty()
    }

    /// Whether the host has called the model or a tool, or the operation is over.
    pub fn has_moved<T>(&self, operation: &PendingCall<T>) -> bool {
        self.has_arrival() || self.has_ended(operation)
    }

    /// The host's next model or tool call, or none if the operation ends first.
    pub fn next<T>(&mut self, operation: &PendingCall<T>) -> Verdict<Option<Arrival>> {
        let awaited = format!("`{}` to call the model or a tool, or to return", operation.text);
        self.wait(&awaited, |stage| stage.has_moved(operation))?;
        Ok(self.arrivals.pop_front())
    }

    pub fn expect_model<T>(&mut self, operation: &PendingCall<T>) -> Verdict<ModelCall> {
        match self.next(operation)? {
            Some(Arrival::Model(call)) => Ok(call),
            Some(Arrival::Tool(_)) => Err(self
                .history
                .fail("tool-instead-of-model", "A model call was due, and the host ran a tool.")),
            None => Err(self.ended_early(operation, "calling the model")),
        }
    }

    pub fn expect_tool<T>(&mut self, operation: &PendingCall<T>) -> Verdict<ToolRun> {
        match self.next(operation)? {
            Some(Arrival::Tool(run)) => Ok(run),
            Some(Arrival::Model(_)) => Err(self.history.fail(
                "model-instead-of-tool",
                "A tool was due to run, and the host called the model again.",
            )),
            None => Err(self.ended_early(operation, "running the tool")),
        }
    }

    /// The operation's result and what was durable then. No model or tool call may come first.
    pub fn end<T>(&mut self, operation: &PendingCall<T>) -> Verdict<(Result<T>, Snapshot)> {
        self.end_as(operation, "end of ")
    }

    pub fn succeed<T>(&mut self, operation: PendingCall<T>) -> Verdict<T> {
        let result = self.succeed_as(operation, "end of ")?;
        self.cx.candidate.holdings.server.took_a_write();
        Ok(result)
    }

    pub(super) fn succeed_as<T>(&mut self, operation: PendingCall<T>, prefix: &str) -> Verdict<T> {
        self.end_as(&operation, prefix)?.0.map_err(|error| self.unexpected(&error))
    }

    pub fn unexpected(&self, error: &Error) -> Stop {
        self.history.fail("call-fails", format!("Expected ok. {}", said(error))).raised(error)
    }

    fn end_as<T>(
        &mut self,
        operation: &PendingCall<T>,
        prefix: &str,
    ) -> Verdict<(Result<T>, Snapshot)> {
        let text = &operation.text;
        match self.next(operation)? {
            None => self.outcome(operation, prefix),
            Some(Arrival::Model(_)) => Err(self.history.fail(
                "extra-model-call",
                format!("The host made a model call too many: `{text}` was due to return."),
            )),
            Some(Arrival::Tool(_)) => Err(self.history.fail(
                "extra-tool-run",
                format!("The host ran a tool once too often: `{text}` was due to return."),
            )),
        }
    }

    /// Records how an operation that is over ended.
    pub fn outcome<T>(
        &self,
        operation: &PendingCall<T>,
        prefix: &str,
    ) -> Verdict<(Result<T>, Snapshot)> {
        let text = format!("{prefix}{}", operation.text);
        let (result, snapshot) = operation.result()?;
        match &result {
            Err(error) if error.breakdown().is_some() => {
                return Err(self.history.broke_down(&text, Request::Other, error));
            }
            _ => self.history.step(&text, Outcome::of(&result)),
        }
        Ok((result, snapshot))
    }

    fn ended_early<T>(&self, operation: &PendingCall<T>, due: &str) -> Stop {
        match self.outcome(operation, "end of ") {
            Ok((result, _)) => {
                let words = result.err().map(|error| said(&error)).unwrap_or_default();
                self.history
                    .fail("returns-early", format!("`{}` returned without {due}.", operation.text))
                    .explained(words)
            }
            Err(stop) => stop,
        }
    }
}

fn said(error: &Error) -> String {
    format!("The host said: {}", shortened(&error.to_string(), 400))
}
