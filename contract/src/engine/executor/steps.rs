//! Making a plan's calls, and having each answer judged.

use super::state::Executor;
use crate::engine::causes::retries;
use crate::engine::plan::{Act, Step};
use crate::harness::{Answered, Stop, Transport, Verdict};
use crate::history::{Outcome, Request};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::spec::{Action, Expectation, word};
use crate::store::Breakdown;
use crate::{Capability, Error, ErrorKind, Result, Write};

/// Each write whose outcome is unknown doubles the states that a session could be in. A connection
/// that keeps failing gets no more writes from this many on. One failed batch leaves more, and is no
/// reason to stop.
const MOST_STATES: usize = 16;

impl Executor<'_> {
    pub fn play(&mut self, steps: &[Step]) -> Verdict {
        for step in steps {
            self.cx().run.may_go_on()?;
            self.is_judged = step.judged;
            let is_stopped = self.has_exited && !matches!(step.act, Act::Reopen | Act::Peer);
            if !is_stopped {
                let played = self.under(&step.faults, &step.act);
                played.map_err(|stop| retries::explained(stop, &self.met.turns))?;
            }
            self.position += 1;
        }
        Ok(())
    }

    /// Plays these [steps](Step::all).
    pub fn run(&mut self, text: impl AsRef<str>) -> Verdict {
        self.play(&Step::all(self.cx().claims(), text.as_ref()))
    }

    pub(super) fn act(&mut self, act: &Act) -> Verdict {
        match act {
            Act::Record => self.record(),
            Act::Reopen => self.reopen(),
            Act::Peer => self.go_to_the_peer(),
            Act::Own => self.driver.change_connection(Action::Switch("a".to_owned())),
            Act::Race(race) => self.race(race),
            Act::Begin(progress) => {
                self.driver.known.scenario = Some(progress.clone());
                Ok(())
            }
            Act::Turn => self.turn(),
            Act::Handover => self.hand_over(),
            Act::Damage(kind, damage) => {
                let link = &self.driver.link;
                damage(&link.scratch.place.dir).map(|how| link.history.fault(*kind, how))
            }
            Act::Connect => {
                self.connect()?;
                // A caller would try again. At the relay, the reopen that follows does.
                let is_over = self.driver.link.is_connected() || self.has_exited;
                if is_over || self.relay.is_some() { Ok(()) } else { self.connect() }
            }
            _ if self.is_excused && !self.driver.link.is_connected() => Ok(()),
            Act::Disconnect if self.tap.is_none() && !self.is_excused => self.driver.disconnect(),
            Act::Disconnect => self.call("disconnect", &Call::Disconnect {}, None, false),
            Act::Audit => self.audit(),
            Act::Read(sessions) => sessions.iter().try_for_each(|id| self.driver.audit_session(id)),
            Act::Repeat { action, was_refused } => self.repeat(action.clone(), *was_refused),
            Act::Line(line) => {
                let performed = line.resolve(&mut self.driver).and_then(|action| match action {
                    Some(Action::Call(call)) => {
                        self.call(&line.text(), &call, line.step.expected.as_ref(), false)
                    }
                    Some(other) => self.driver.change_connection(other),
                    None => Ok(()),
                });
                performed.map_err(|stop| {
                    stop.amend(|failure| failure.line = line.source.as_ref().map(|it| it.1))
                })
            }
        }
    }

    /// Makes a call for the rule to judge, on data that is damaged. A store that refuses to connect,
    /// panics or dies has at least not hidden the damage, so only a hang fails here.
    pub fn attempt(&mut self, line: &str) -> Verdict<(Call, Result<Reply>)> {
        let (call, link) = (self.driver.plan(line)?, &mut self.driver.link);
        if link.is_dead() {
            link.close();
            link.transport = Transport::Process(link.cx.several_processes(1)?.remove(0));
        }
        let connected = if link.is_connected() { Ok(()) } else { link.try_connect() };
        match connected.and_then(|()| link.try_call(line, &call)) {
            Err(error) if error.breakdown() == Some(Breakdown::TimedOut) => {
                Err(link.failed(line, &call, &error))
            }
            result => Ok((call, result)),
        }
    }

    fn tolerance(&self) -> Tolerance {
        if self.is_excused { Tolerance::AfterAFault } else { Tolerance::Strict }
    }

    fn connect(&mut self) -> Verdict {
        self.driver.known.model.reconnected();
        self.mark_request("connect", Request::Connect);
        let result = self.driver.link.try_connect().map(|()| Reply::Done);
        if !self.has_survived("connect", Request::Connect, &result)? {
            return Ok(());
        }
        let history = &self.driver.link.history;
        match &result {
            Err(error) if !self.is_excused => return Err(self.driver.link.cannot_connect(error)),
            Ok(_) if self.tap.is_none() && self.armed.is_none() => {
                history.quiet_request(Request::Connect)
            }
            _ => history.request("connect", Request::Connect, Outcome::of(&result)),
        }
        self.mark_answer(Outcome::of(&result));
        Ok(())
    }

    fn call(
        &mut self,
        text: &str,
        call: &Call,
        expected: Option<&Expectation>,
        may_fail: bool,
    ) -> Verdict {
        let states_of =
            |it: &Self| call.session().map_or(0, |id| it.driver.known.model.states_of(id));
        let (states, keeps_failing) = (states_of(self), self.is_excused && self.unknown_writes > 1);
        if keeps_failing && call.is_write() && states >= MOST_STATES {
            return Ok(());
        }
        let request = Request::of(call);
        self.mark_request(text, request.clone());
        let result = match call {
            Call::ListPage { .. } => self.driver.ask(text, call).or_else(exit_as_an_error)?,
            // The turns of a store that buffers come with its flush.
            _ if self.relay.is_some() && self.armed.is_some() => {
                self.driver.link.try_acknowledged(text, call)
            }
            _ => self.driver.link.try_call(text, call),
        };
        if !self.has_survived(text, request.clone(), &result)? {
            return Ok(());
        }
        let error = result.as_ref().err().map(Error::kind);
        let tolerance = match error {
            _ if may_fail => Tolerance::AnyError,
            Some(ErrorKind::Busy) if self.driver.link.patience.is_zero() => Tolerance::AnyError,
            // A write that finds no session has taken a failed read for a missing one.
            Some(ErrorKind::NotFound) if self.options.records_reads => Tolerance::Strict,
            _ => self.tolerance(),
        };
        let judged = match self.options.may_roll_back && request.is_disconnect() {
            true => {
                self.driver.link.history.request(text, request, Outcome::of(&result));
                Ok(())
            }
            false => self.driver.accept(text, call, &result, expected, tolerance),
        };
        self.mark_answer(Outcome::of(&result));
        judged?;
        self.unknown_writes += usize::from(error.is_some() && states_of(self) > states);
        if let (Some(answered), Ok(reply)) = (&mut self.answered, result) {
            answered.push(Answered {
                owner: self.driver.link.owner.clone(),
                call: call.clone(),
                reply,
            });
            // Only a read tells the ids that a fork has chosen.
            let model = &self.driver.known.model;
            let renamed = model.sessions().find(|id| model.awaits_ids(id)).map(str::to_owned);
            if let Some(session) = renamed {
                self.call(
                    &format!("entries {}", word(&session)),
                    &Call::Entries { session },
                    None,
                    false,
                )?;
            }
        }
        Ok(())
    }

    fn audit(&mut self) -> Verdict {
        let text = "read everything";
        self.mark_request(text, Request::Audit);
        // Its reads are judged as they are made, before a fault among them could be noticed.
        let tolerance =
            if self.armed.is_some() { Tolerance::AfterAFault } else { self.tolerance() };
        let audited = self.driver.audit_tolerating(tolerance).map(|()| Ok(Reply::Done));
        self.notice_a_fault();
        let result = if self.is_excused { audited.or_else(exit_as_an_error)? } else { audited? };
        if self.has_survived(text, Request::Audit, &result)? && self.tap.is_some() {
            self.driver.link.history.step(text, Outcome::Ok);
            self.mark_answer(Outcome::Ok);
        }
        Ok(())
    }

    /// Other steps may have been left out, so a parent that is gone gives way to the latest entry.
    fn repeat(&mut self, action: Action, was_refused: bool) -> Verdict {
        let Action::Call(mut call) = action else { return self.driver.change_connection(action) };
        if let (Call::Commit { session, writes, .. }, false) = (&mut call, was_refused) {
            let model = &self.driver.known.model;
            let mut ids: Vec<_> = model.certain_entries(session).map(|it| it.id.clone()).collect();
            for write in writes {
                let Write::Entry(entry) = write else { continue };
                if entry.parent.as_ref().is_some_and(|id| !ids.iter().rev().any(|it| it == id)) {
                    entry.parent = ids.last().cloned();
                }
                ids.push(entry.id.clone());
            }
        }
        self.driver.adapt(&mut call);
        if !call.needs().into_iter().all(|it| self.driver.can(it))
            || !self.driver.known.model.specifies(&call)
        {
            return Ok(());
        }
        let session = call.session().filter(|_| was_refused).map(str::to_owned);
        self.driver.known.touched.awkward_ids.extend(session);
        self.call(call.operation().method, &call, None, was_refused)
    }

    /// A store may exit over a fault, which then counts as a crash. It may not hang or panic.
    pub(super) fn has_survived<T>(
        &mut self,
        text: &str,
        request: Request,
        result: &Result<T>,
    ) -> Verdict<bool> {
        self.notice_a_fault();
        self.met.has_failed_calls |= result.is_err();
        let history = &self.driver.link.history;
        match result.as_ref().err().and_then(|error| Some((error, error.breakdown()?))) {
            Some((_, Breakdown::Exited)) if self.is_excused => {
                if let Some(call) = request.call() {
                    self.driver.known.model.interrupted(call);
                    self.driver.known.touched.note(call);
                }
                history.request(text, request, Outcome::CutShort);
                self.has_exited = true;
                Ok(false)
            }
            Some((error, _)) => Err(history.failed(text, request, error)),
            None => Ok(true),
        }
    }

    fn reopen(&mut self) -> Verdict {
        self.killer.take().into_iter().for_each(|killer| drop(killer.join()));
        self.notice_a_fault();
        if !self.driver.link.is_dead() && self.driver.link.is_connected() {
            // A store that has met a fault need not be able to close cleanly.
            let closed = self.driver.link.try_call("disconnect", &Call::Disconnect {});
            self.is_excused = true;
            self.has_survived("disconnect", Request::of(&Call::Disconnect {}), &closed)?;
        }
        self.driver.link.close();
        self.let_the_server_finish()?;
        let link = &mut self.driver.link;
        link.history.reconnection(if link.is_dead() { Action::Kill } else { Action::Reconnect });
        if link.is_dead() {
            link.transport = Transport::Process(link.cx.new_process()?);
        }
        link.patience = link.cx.run.settings.timeout;
        (self.is_excused, self.has_exited, self.armed) = (false, false, None);
        self.driver.known.model.recovered();
        self.driver.link.connect()
    }

    fn go_to_the_peer(&mut self) -> Verdict {
        let cx = self.cx();
        let is_flushed = self
            .tap
            .as_ref()
            .and_then(|(_, stages)| stages.last())
            .is_some_and(|it| it.is_acknowledged());
        self.end_the_recording();
        if self.is_excused {
            // A store whose flush has failed may hold its lock for the writes that it still buffers.
            let is_buffering = cx.can(Capability::Flush) && !is_flushed && !self.has_exited;
            if is_buffering || self.has_kept_its_lock_file() {
                self.has_exited = true;
                return Ok(());
            }
            self.driver.known.model.reconnected();
        } else {
            self.driver.settle()?;
        }
        (self.is_excused, self.has_exited, self.armed) = (false, false, None);
        let transport = match self.recorded {
            Some(_) => cx.transport()?,
            None => Transport::Process(cx.several_processes(1)?.remove(0)),
        };
        self.driver.switch("b, in a second process".to_owned(), transport)
    }
}

/// For requests of several calls, which end the rule themselves if the process exits.
fn exit_as_an_error(stop: Stop) -> Verdict<Result<Reply>> {
    match stop.failure().filter(|it| it.breakdown == Some(Breakdown::Exited)) {
        Some(it) => Ok(Err(Error::broken(Breakdown::Exited, &it.evidence.explanation))),
        None => Err(stop),
    }
}
