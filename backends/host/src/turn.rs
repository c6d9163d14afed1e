//! One turn: model calls and tool calls, until a reply asks for no tool.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sessionproof::host::{LatestContext, Message, Request, Setup, ToolCall, ToolStatus};
use sessionproof::{Error, ErrorKind, Result};

use crate::layer::{Boundary, Stack};
use crate::locked;
use crate::record::{Attempt, Record, Summary};

/// The running turn of each session. It has its own lock, so a slow store never delays a cancel.
#[derive(Default)]
pub(crate) struct Turns(Mutex<HashMap<String, Arc<Mutex<Progress>>>>);

#[derive(Default)]
struct Progress {
    cancelled: bool,
    awaits_model: bool,
    /// The id of the call whose body is running.
    tool: Option<String>,
}

impl Turns {
    pub fn begin<'a>(
        &'a self,
        setup: &'a Setup,
        stack: &'a Stack,
        session: &'a str,
    ) -> Result<Turn<'a>> {
        let mut turns = locked(&self.0);
        // A cancelled turn that only awaits the model will add nothing to the transcript.
        let is_over = |it: &Progress| it.cancelled && it.awaits_model;
        if turns.get(session).is_some_and(|turn| !is_over(&locked(turn))) {
            return Err(Error::new(ErrorKind::Busy, "the session is in the middle of a turn"));
        }
        let progress = Arc::default();
        turns.insert(session.to_owned(), Arc::clone(&progress));
        Ok(Turn { turns: self, setup, stack, session, progress })
    }

    pub fn cancel(&self, session: &str) {
        if let Some(turn) = locked(&self.0).get(session) {
            locked(turn).cancelled = true;
        }
    }

    pub fn is_running(&self, session: &str, call: &str) -> bool {
        locked(&self.0).get(session).is_some_and(|turn| locked(turn).tool.as_deref() == Some(call))
    }
}

pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    setup: &'a Setup,
    stack: &'a Stack,
    session: &'a str,
    progress: Arc<Mutex<Progress>>,
}

impl Turn<'_> {
    pub fn send(&self, text: &str) -> Result<()> {
        self.close_interrupted_calls()?;
        self.stack.record(self.session, Message::user(text))?;
        self.run()
    }

    pub fn resume(&self) -> Result<()> {
        self.close_interrupted_calls()?;
        match self.messages()?.last() {
            None | Some(Message::Assistant { .. }) => self.stack.cross(Boundary::TurnEnd),
            Some(_) => self.run(),
        }
    }

    /// Has the model summarise all but the last turn, or that one if it is the only one.
    pub fn compact(&self) -> Result<()> {
        self.close_interrupted_calls()?;
        let messages = self.messages()?;
        let summarised = self.stack.storage().log(self.session)?.summarised();
        let last_turn = messages.iter().rposition(|it| matches!(it, Message::User { .. }));
        let replaces = last_turn.filter(|start| *start > summarised).unwrap_or(messages.len());
        if replaces > summarised {
            let mut older = self.model_context()?;
            older.truncate(older.len() - (messages.len() - replaces));
            older.push(Message::user("Summarise the conversation so far."));
            let text = self.setup.model.complete(&Request::new(Some(self.session), older))?.text;
            if text.trim().is_empty() {
                return Err(Error::io("the model gave an empty summary"));
            } else if self.unless_cancelled(|_| {}) {
                let summary = Some(Summary { text, replaces });
                self.stack.record(self.session, Record { summary, ..Record::default() })?;
            }
        }
        self.stack.cross(Boundary::Compaction)
    }

    /// Nobody knows whether their bodies ran, so they are not run again.
    fn close_interrupted_calls(&self) -> Result<()> {
        let messages = self.messages()?;
        let Some(reply) = messages.iter().rposition(|it| !it.calls().is_empty()) else {
            return Ok(());
        };
        let is_open =
            |call: &&ToolCall| messages[reply..].iter().all(|it| it.result_of(&call.id).is_none());
        let close = |call| self.close(call, ToolStatus::Unknown, "outcome unknown".to_owned());
        messages[reply].calls().iter().filter(is_open).try_for_each(close)
    }

    fn run(&self) -> Result<()> {
        self.stack.cross(Boundary::Request)?;
        let outcome = self.steps();
        outcome.and(self.stack.cross(Boundary::TurnEnd))
    }

    fn steps(&self) -> Result<()> {
        loop {
            let calls = self.call_model()?;
            if calls.is_empty() {
                return Ok(());
            }
            for call in &calls {
                let (status, text) = self.call_tool(call);
                self.close(call, status, text)?;
            }
            self.stack.cross(Boundary::Step)?;
        }
    }

    /// The tool calls of the next reply; none once the turn is cancelled.
    fn call_model(&self) -> Result<Vec<ToolCall>> {
        let request = Request::new(Some(self.session), self.model_context()?);
        let number = self.stack.storage().log(self.session)?.next_attempt();
        if !self.unless_cancelled(|progress| progress.awaits_model = true) {
            return Ok(Vec::new());
        }
        let reply = self.setup.model.complete(&request);
        let is_wanted = self.unless_cancelled(|progress| progress.awaits_model = false);
        let context = reply.as_ref().ok().map(|reply| LatestContext::of(&request, reply));
        let wanted = reply.as_ref().ok().filter(|_| is_wanted);
        let calls = wanted.map(|reply| reply.calls.clone()).unwrap_or_default();
        let message = wanted.map(|it| Message::assistant(&it.text, calls.clone()));
        let attempt = Some(Attempt { number, context });
        self.stack.record(self.session, Record { message, attempt, ..Record::default() })?;
        // The user's message is kept, so the model's error is no refusal of the turn.
        reply.map(|_| calls).map_err(|error| Error::io(format!("the model failed: {error}")))
    }

    fn call_tool(&self, call: &ToolCall) -> (ToolStatus, String) {
        if let Err(error) = self.stack.cross(Boundary::ToolCall) {
            return (ToolStatus::Error, format!("not run, since the call was not saved: {error}"));
        }
        if !self.unless_cancelled(|progress| progress.tool = Some(call.id.clone())) {
            return (ToolStatus::Aborted, "aborted before dispatch".to_owned());
        }
        let output = self.setup.tools.run(self.session, call);
        locked(&self.progress).tool = None;
        match output {
            Ok(text) => (ToolStatus::Ok, text),
            Err(error) => (ToolStatus::Error, error.message().to_owned()),
        }
    }

    fn close(&self, call: &ToolCall, status: ToolStatus, text: String) -> Result<()> {
        self.stack.record(self.session, Message::tool(&call.id, status, text))
    }

    fn messages(&self) -> Result<Vec<Message>> {
        Ok(self.stack.storage().log(self.session)?.messages())
    }

    fn model_context(&self) -> Result<Vec<Message>> {
        Ok(self.stack.storage().log(self.session)?.model_context())
    }

    /// Tells whether the step was taken.
    fn unless_cancelled(&self, step: impl FnOnce(&mut Progress)) -> bool {
        let mut progress = locked(&self.progress);
        if !progress.cancelled {
            step(&mut progress);
        }
        !progress.cancelled
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // A later turn may have taken this one's place.
        locked(&self.turns.0).retain(|_, turn| !Arc::ptr_eq(turn, &self.progress));
    }
}
