//! A connection whose every answer the model judges.

use std::collections::BTreeMap;

use super::audit::Touched;
use super::link::{outcome, said};
use super::transcript::Exchange;
use super::{Link, Reach, Stop, Verdict};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Model, Tolerance, diff};
use crate::spec::{Action, Expectation, Memory, Step, word};
use crate::{Capability, Claims, ErrorKind, Result};

/// All that is known of a place. A copy can judge a copy of that place.
#[derive(Clone, Debug)]
pub(crate) struct Knowledge {
    pub model: Model,
    pub memory: Memory,
    pub touched: Touched,
    /// The store has followed another convention, so the rows that steps spell out no longer hold.
    /// The model still judges every answer.
    pub departed: bool,
}

impl Knowledge {
    pub fn new(claims: &Claims) -> Self {
        Self {
            model: Model::new(claims.clone()),
            memory: Memory::default(),
            touched: Touched::default(),
            departed: false,
        }
    }
}

pub(crate) struct Driver<'c> {
    pub link: Link<'c>,
    pub known: Knowledge,
    name: String,
    others: BTreeMap<String, Link<'c>>,
}

impl<'c> Driver<'c> {
    pub fn new(mut link: Link<'c>, known: Knowledge) -> Self {
        known.model.owner().clone_into(&mut link.owner);
        Self { link, known, name: "a".to_owned(), others: BTreeMap::new() }
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.link.cx.can(capability)
    }

    /// Runs one line of the `steps` language.
    pub fn step(&mut self, line: impl AsRef<str>) -> Verdict<Result<Reply>> {
        let step = parse(line.as_ref())?;
        let action = self.resolve(&step).map_err(Stop::Trouble)?;
        self.perform(&step, action)
    }

    /// Runs several lines of the `steps` language.
    pub fn steps(&mut self, lines: impl AsRef<str>) -> Verdict {
        lines.as_ref().lines().try_for_each(|line| self.step(line).map(drop))
    }

    /// The call that a line stands for at this point, without making it.
    pub fn plan(&mut self, line: &str) -> Verdict<Call> {
        match self.resolve(&parse(line)?).map_err(Stop::Trouble)? {
            Action::Call(call) => Ok(call),
            _ => Err(Stop::Trouble(format!("`{line}` is not a call"))),
        }
    }

    pub fn resolve(&mut self, step: &Step) -> Result<Action, String> {
        let current = self.with_current_ids(step);
        let step = current.as_ref().unwrap_or(step);
        let mut action = step.resolve(&mut self.known.memory, &self.known.model)?;
        if let Action::Call(call) = &mut action {
            self.adapt(call);
        }
        Ok(action)
    }

    pub fn perform(&mut self, step: &Step, action: Action) -> Verdict<Result<Reply>> {
        match action {
            Action::Call(Call::Create { .. }) if !self.can(Capability::Lifecycle) => {}
            Action::Call(call) => {
                let text = step.text();
                let result = self.ask(&text, &call)?;
                let tolerance = self.check(&text, step.expected.as_ref(), &result)?;
                let judged = self.judge(&text, &call, &result, tolerance);
                judged.map_err(|stop| self.with_wrong_log(stop, &call, &result))?;
                return Ok(result);
            }
            Action::Reconnect => self.reconnect()?,
            Action::Restart => self.restart()?,
            Action::Kill => self.kill()?,
            Action::Switch(name) => self.switch(name)?,
            Action::Owner(owner) => self.connect_as(&owner)?,
        }
        Ok(Ok(Reply::Done))
    }

    /// Makes a call that the `steps` language cannot spell. `text` is how the history shows it.
    pub fn call(
        &mut self,
        text: &str,
        call: &Call,
        tolerance: Tolerance,
    ) -> Verdict<Result<Reply>> {
        let result = self.ask(text, call)?;
        self.judge(text, call, &result, tolerance)?;
        Ok(result)
    }

    /// Judges an answer, and records it.
    pub fn judge(
        &mut self,
        text: &str,
        call: &Call,
        result: &Result<Reply>,
        tolerance: Tolerance,
    ) -> Verdict {
        self.judge_quietly(text, call, result, tolerance)?;
        self.link.history.step(text, outcome(result));
        self.known.touched.note(call);
        self.known.departed |= self.known.model.may_refuse_in_part(call, result);
        match (call, result) {
            (_, Ok(reply)) => self.known.memory.remember(call, reply),
            // The model has allowed this answer, so the session is empty.
            (Call::Export { .. }, Err(error)) if error.kind() == crate::ErrorKind::NotFound => {
                self.known.memory.remember(call, &Reply::Entries(Vec::new()))
            }
            _ => {}
        }
        Ok(())
    }

    /// Judges an answer, and records it only if it is wrong.
    pub fn judge_quietly(
        &mut self,
        text: &str,
        call: &Call,
        result: &Result<Reply>,
        tolerance: Tolerance,
    ) -> Verdict {
        // The answer of `ask` holds every page.
        let whole = matches!((call, result), (Call::ListPage { .. }, Ok(Reply::Sessions(_))));
        let judged =
            self.known.model.observe(if whole { &Call::List {} } else { call }, result, tolerance);
        judged.map_err(|mismatch| self.mismatched(text, result, mismatch))
    }

    /// A commit may go wrong only because the log already has: its parent was lost, say.
    fn with_wrong_log(&mut self, stop: Stop, call: &Call, result: &Result<Reply>) -> Stop {
        let Call::Commit { session, .. } = call else { return stop };
        let mut model = self.known.model.clone();
        match result {
            // The diff is that of the receipt's totals.
            Ok(_) if matches!(&stop, Stop::Fail(it) if !it.evidence.diff.is_empty()) => {
                model.interrupted(call);
            }
            Err(error) if error.kind() == ErrorKind::Invalid => {}
            _ => return stop,
        }
        let step = self.link.history.steps();
        let text = format!("entries {}", word(session));
        let read = Call::Entries { session: session.clone() };
        let log = self.link.try_call(&text, &read);
        match (model.observe(&read, &log, Tolerance::Strict), &log) {
            (Err(mismatch @ Mismatch::Rows { .. }), Ok(_)) => {
                let first =
                    format!("Step {step} was the first to go wrong, and the log explains it.");
                let words = result.as_ref().err().map(said).unwrap_or_default();
                self.mismatched(&text, &log, mismatch).explained(first).explained(words)
            }
            _ => stop,
        }
    }

    fn check(
        &self,
        text: &str,
        expected: Option<&Expectation>,
        result: &Result<Reply>,
    ) -> Verdict<Tolerance> {
        let checked =
            expected.map_or(Ok(Tolerance::Strict), |it| it.check(result, self.link.cx.claims()));
        match checked {
            Err(Mismatch::Rows { .. }) if self.known.departed => Ok(Tolerance::Strict),
            checked => checked.map_err(|mismatch| self.mismatched(text, result, mismatch)),
        }
    }

    pub fn mismatched(&self, text: &str, result: &Result<Reply>, mismatch: Mismatch) -> Stop {
        let history = &self.link.history;
        let stop = match mismatch {
            Mismatch::Expected(due) => {
                history.step(text, outcome(result));
                history.wrong_answer(format!("Expected {due}."))
            }
            Mismatch::Rows { expected, actual } => {
                history.step(text, if result.is_ok() { "differs" } else { outcome(result) });
                let lines = diff(&expected, &actual, self.link.cx.claims());
                let legend = match result {
                    Ok(Reply::Committed(_)) => "These are the totals on the commit's receipt.",
                    Ok(Reply::Meta(_) | Reply::Sessions(_)) if lines.concat().contains('<') => {
                        "`b<a` is the session b, whose `forkedFrom` is a."
                    }
                    _ => "",
                };
                history.wrong_answer(legend).amend(|failure| failure.evidence.diff = lines)
            }
        };
        match result {
            Err(error) => stop.explained(said(error)).raised(error),
            Ok(_) => stop,
        }
    }

    /// Makes the writes so far acknowledged, on a store that buffers.
    pub fn settle(&mut self) -> Verdict {
        if self.can(Capability::Flush) { self.steps("flush") } else { Ok(()) }
    }

    pub fn disconnect(&mut self) -> Verdict {
        let call = Call::Disconnect {};
        let result = self.link.call("disconnect", &call)?;
        self.judge_quietly("disconnect", &call, &result, Tolerance::Strict)?;
        self.known.model.reconnected();
        Ok(())
    }

    pub fn reconnect(&mut self) -> Verdict {
        self.disconnect()?;
        self.link.history.note_a_connection("reconnected");
        self.link.connect()
    }

    /// Checks everything that is stored, and on a durable store does so again after a reconnect.
    pub fn conclude(&mut self) -> Verdict {
        self.audit()?;
        if !self.link.cx.is_durable() {
            return Ok(());
        }
        self.reconnect()?;
        self.audit()
    }

    pub fn connect_as(&mut self, owner: &str) -> Verdict {
        self.disconnect()?;
        self.link.history.note_a_connection(format!("connected as the owner {}", word(owner)));
        if !self.link.cx.is_durable() {
            // They may have gone with the connection.
            let sessions: Vec<_> = self.known.model.sessions().map(str::to_owned).collect();
            sessions.iter().for_each(|id| self.known.model.forget(id));
        }
        self.known.model.act_as(owner);
        self.known.model.reconnected();
        self.known.memory.forget_numbers();
        owner.clone_into(&mut self.link.owner);
        self.link.connect()
    }

    fn restart(&mut self) -> Verdict {
        self.disconnect()?;
        self.link.history.note_a_connection("disconnected, and connected from a new process");
        self.link.reach = Reach::Process(self.link.cx.new_process()?);
        self.link.connect()
    }

    /// The driver must have begun in a process of its own, with a model that expects crashes.
    fn kill(&mut self) -> Verdict {
        let Reach::Process(adapter) = &self.link.reach else {
            return Err(Stop::Trouble("only a store in a process of its own can be killed".into()));
        };
        adapter.kill();
        self.link.transcribe(&Exchange::Kill);
        self.others.clear();
        self.link.close();
        self.known.model.recovered();
        self.link.history.note_a_connection("killed, and connected from a new process");
        self.link.reach = Reach::Process(self.link.cx.new_process()?);
        self.link.connect()
    }

    fn switch(&mut self, name: String) -> Verdict {
        if name == self.name {
            return Ok(());
        }
        self.settle()?;
        let Link { cx, history, reach, scratch, .. } = &self.link;
        history.note_a_connection(format!("on connection {name}"));
        let next = match self.others.remove(&name) {
            Some(link) => link,
            None => Link::open(cx, reach.clone(), scratch.clone(), history.clone())?,
        };
        self.known.model.act_as(&next.owner);
        self.others.insert(
            std::mem::replace(&mut self.name, name),
            std::mem::replace(&mut self.link, next),
        );
        Ok(())
    }
}

pub(super) fn parse(line: &str) -> Verdict<Step> {
    let step = Step::parse(line).and_then(|step| step.ok_or_else(|| "it is blank".to_owned()));
    step.map_err(|cause| {
        Stop::Trouble(format!("the step `{}`: {cause}", crate::text::shortened(line, 80)))
    })
}
