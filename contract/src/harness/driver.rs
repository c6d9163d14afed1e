//! A connection whose every answer the model judges.

use std::collections::BTreeMap;

use std::sync::Arc;

use super::stop::said;
use super::{Context, Depth, Knowledge, Link, Scratch, Stop, Transport, Verdict};
use crate::history::{Exchange, History, Outcome, Request, Wrong};
use crate::layer::{Call, Reply};
use crate::model::{Mismatch, Tolerance, diff};
use crate::spec::{Action, Expectation, Step, word};
use crate::{Adapter, Capability, ErrorKind, Result};

pub(crate) struct Driver<'c> {
    pub link: Link<'c>,
    pub known: Knowledge,
    name: String,
    others: BTreeMap<String, Link<'c>>,
}

impl Context<'_> {
    /// A connection to a new place, with the model judging every call.
    pub fn driver(&self) -> Verdict<Driver<'_>> {
        self.driver_at(self.transport()?, self.scratch()?)
    }

    /// The same, in a [`fast_scratch`](Self::fast_scratch).
    pub fn fast_driver(&self) -> Verdict<Driver<'_>> {
        self.driver_at(self.transport()?, self.fast_scratch(Depth::Deep)?)
    }

    pub fn driver_at(&self, transport: Transport, scratch: Arc<Scratch>) -> Verdict<Driver<'_>> {
        let mut driver = self.unconnected_driver(transport, scratch);
        driver.link.connect()?;
        Ok(driver)
    }

    pub fn unconnected_driver(&self, transport: Transport, scratch: Arc<Scratch>) -> Driver<'_> {
        Driver::new(
            Link::new(self, transport, scratch, History::default()),
            Knowledge::new(self.claims()),
        )
    }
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

    fn perform(&mut self, step: &Step, action: Action) -> Verdict<Result<Reply>> {
        match action {
            Action::Call(Call::Create { .. }) if !self.can(Capability::Lifecycle) => {}
            Action::Call(call) => {
                let text = step.text();
                let result = self.ask(&text, &call)?;
                self.accept(&text, &call, &result, step.expected.as_ref(), Tolerance::Strict)?;
                return Ok(result);
            }
            other => self.change_connection(other)?,
        }
        Ok(Ok(Reply::Done))
    }

    /// Judges an answer by what its step expects, and by the model, and records it.
    pub fn accept(
        &mut self,
        text: &str,
        call: &Call,
        result: &Result<Reply>,
        expected: Option<&Expectation>,
        otherwise: Tolerance,
    ) -> Verdict {
        let tolerance = match expected.map(|it| it.check(result, self.link.cx.claims())) {
            Some(Err(Mismatch::Rows { .. })) if self.known.departed => Tolerance::Strict,
            Some(checked) => checked.map_err(|it| self.mismatched(text, call, result, it))?,
            None => otherwise,
        };
        let judged = self.judge(text, call, result, tolerance);
        judged.map_err(|stop| self.with_wrong_log(stop, call, result))
    }

    pub fn change_connection(&mut self, action: Action) -> Verdict {
        match action {
            Action::Call(_) => return Err(Stop::Trouble("a call changes no connection".into())),
            Action::Reconnect => self.reconnect()?,
            Action::Restart => self.restart()?,
            Action::Kill => self.kill()?,
            Action::Switch(name) if name == self.name => {}
            Action::Switch(name) => {
                self.settle()?;
                self.switch(name, self.link.transport.clone())?;
            }
            Action::Owner(owner) => self.connect_as(&owner)?,
        }
        Ok(())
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
        self.link.history.request(text, Request::of(call), Outcome::of(result));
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
        judged.map_err(|mismatch| self.mismatched(text, call, result, mismatch))
    }

    /// A commit may go wrong only because the log already has: its parent was lost, say.
    fn with_wrong_log(&mut self, stop: Stop, call: &Call, result: &Result<Reply>) -> Stop {
        let Call::Commit { session, .. } = call else { return stop };
        let mut model = self.known.model.clone();
        match result {
            // The diff is that of the receipt's totals.
            Ok(_) if stop.failure().is_some_and(|it| it.wrong != Wrong::Unexpected) => {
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
                self.mismatched(&text, &read, &log, mismatch).explained(first).explained(words)
            }
            _ => stop,
        }
    }

    /// Records a wrong answer, and fails.
    pub fn mismatched(
        &self,
        text: &str,
        call: &Call,
        result: &Result<Reply>,
        mismatch: Mismatch,
    ) -> Stop {
        let differs = result.is_ok() && matches!(mismatch, Mismatch::Rows { .. });
        let outcome = if differs { Outcome::Differs } else { Outcome::of(result) };
        self.link.history.request(text, Request::of(call), outcome);
        self.wrong_answer(result, mismatch)
    }

    /// Fails, for an answer that the history already holds.
    pub fn wrong_answer(&self, result: &Result<Reply>, mismatch: Mismatch) -> Stop {
        let (history, claims) = (&self.link.history, self.link.cx.claims());
        let stop = match mismatch {
            // No rows came, and the adapter's own words say what was due.
            _ if result.as_ref().is_err_and(|it| it.wrong_answer().is_some()) => {
                history.wrong_answer(Wrong::Unexpected, "")
            }
            Mismatch::Expected(due) => {
                history.wrong_answer(Wrong::Unexpected, format!("Expected {due}."))
            }
            Mismatch::Rows { expected, actual } => {
                let (wrong, rows) = Wrong::of_rows(&expected, &actual, claims);
                let mut labels = expected.iter().chain(&actual).map(|row| &row.label);
                let legend = match result {
                    Ok(Reply::Committed(_)) => "These are the totals on the commit's receipt.",
                    Ok(Reply::Meta(_) | Reply::Sessions(_))
                        if labels.any(|it| it.contains('<')) =>
                    {
                        "`b<a` is the session b, whose `forkedFrom` is a."
                    }
                    _ => "",
                };
                history.wrong_answer(wrong, legend).amend(|failure| {
                    (failure.rows, failure.evidence.diff) =
                        (rows, diff(&expected, &actual, claims));
                })
            }
        };
        match result {
            Err(error) => stop.because(Wrong::of_error(error)).explained(said(error)).raised(error),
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
        self.link.history.reconnection(Action::Reconnect);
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
        self.link.history.reconnection(Action::Owner(owner.to_owned()));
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

    pub fn restart(&mut self) -> Verdict {
        self.restart_in(self.link.cx.new_process()?)
    }

    /// The process must not have seen the place.
    pub fn restart_in(&mut self, process: Adapter) -> Verdict {
        self.disconnect()?;
        self.link.history.reconnection(Action::Restart);
        self.link.transport = Transport::Process(process);
        self.link.connect()
    }

    /// The driver must have begun in a process of its own, with a model that expects crashes.
    fn kill(&mut self) -> Verdict {
        self.link.transport.adapter()?.kill();
        self.link.transcribe(&Exchange::Kill);
        self.others.clear();
        self.link.close();
        self.known.model.recovered();
        self.link.history.reconnection(Action::Kill);
        self.link.transport = Transport::Process(self.link.cx.new_process()?);
        self.link.connect()
    }

    /// Goes on with the connection of this name. A new one is made through `transport`.
    pub fn switch(&mut self, name: String, transport: Transport) -> Verdict {
        let Link { cx, history, scratch, .. } = &self.link;
        history.reconnection(Action::Switch(name.clone()));
        let next = match self.others.remove(&name) {
            Some(link) => link,
            None => Link::open(cx, transport, scratch.clone(), history.clone())?,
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
