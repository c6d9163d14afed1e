//! One mishap at one turn of one operation, and the judgement of its answers.

use std::sync::Arc;

use sessionproof_faults::{Relay, Turn};

use super::mishap::{Mishap, Sent};
use super::route::{goes_through_the_relay, relay};
use super::turns::explained;
use crate::harness::{Context, Depth, Driver, History, Reach, Verdict, outcome};
use crate::layer::{Call, Reply};
use crate::model::Tolerance;
use crate::rules::operations::{Operation, Sessions};
use crate::store::Breakdown;
use crate::{Capability, Error, ErrorKind, Result};

/// A session that no mishap is aimed at.
const BYSTANDER: &str = "create s0\ncommit s0 b1";

/// What is due of the store object that met the mishap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aftermath {
    /// It may fail every call, but gives no wrong answer.
    NothingIsLost,
    WorksAgain,
}

pub(super) struct Trial {
    /// How many turns the operation took.
    pub turns: usize,
    pub was_struck: bool,
    /// The client waited for longer than the stall lasted.
    pub was_outwaited: bool,
}

/// What a failure would show of a trial that has not been read back by a new store object.
pub(super) struct EndedTrial {
    pub sessions: Sessions,
    pub history: History,
    pub turns: Vec<Turn>,
}

/// A place behind a relay. Its trials end with [`conclude`](Self::conclude).
pub(super) struct Bench<'c> {
    pub(super) driver: Driver<'c>,
    pub(super) relay: Arc<Relay>,
    pub(super) aftermath: Aftermath,
    /// The store object is one that has had a link broken.
    pub(super) has_met_a_mishap: bool,
    pub(super) ended: Vec<EndedTrial>,
    trials: usize,
}

impl<'c> Bench<'c> {
    pub fn connected(cx: &'c Context, aftermath: Aftermath) -> Verdict<Self> {
        Self::unconnected(cx, aftermath)?.with_a_bystander()
    }

    pub fn with_a_server_to_kill(cx: &'c Context) -> Verdict<Self> {
        goes_through_the_relay(cx)?;
        let (scratch, server) = cx.scratch_with_a_server()?;
        server.start_afresh(false)?;
        let driver = cx.unconnected_driver(cx.reach()?, scratch);
        Self::new(driver, Arc::clone(&server.relay), Aftermath::NothingIsLost).with_a_bystander()
    }

    /// A trial of the first connection to a new place, up to its first commit.
    pub fn first_connection(cx: &'c Context, mishap: Mishap, turn: usize) -> Verdict<Trial> {
        let mut bench = Self::unconnected(cx, Aftermath::NothingIsLost)?;
        let steps = [
            (Capability::Lifecycle, "create s1"),
            (Capability::Server, "commit s1 e1"),
            (Capability::Flush, "flush"),
        ];
        let mut calls = Vec::new();
        for (_, text) in steps.into_iter().filter(|(claim, _)| cx.can(*claim)) {
            calls.push((text.to_owned(), bench.driver.plan(text)?));
        }
        bench.own_a_process_for(mishap)?;
        let trial = bench.strike(&calls, Sessions::of_trial(1), mishap, turn)?;
        bench.conclude().map(|()| trial)
    }

    fn unconnected(cx: &'c Context, aftermath: Aftermath) -> Verdict<Self> {
        goes_through_the_relay(cx)?;
        let relay = relay(cx)?;
        let mut driver = cx.unconnected_driver(cx.reach()?, cx.fast_scratch(Depth::Shallow)?);
        driver.link.relay = Some(Arc::clone(&relay));
        Ok(Self::new(driver, relay, aftermath))
    }

    fn new(mut driver: Driver<'c>, relay: Arc<Relay>, aftermath: Aftermath) -> Self {
        if driver.can(Capability::Flush) {
            driver.known.model.expect_crashes();
        }
        Self { driver, relay, aftermath, has_met_a_mishap: false, ended: Vec::new(), trials: 0 }
    }

    fn with_a_bystander(mut self) -> Verdict<Self> {
        self.driver.link.connect()?;
        self.driver.steps(BYSTANDER)?;
        self.driver.settle()?;
        Ok(self)
    }

    pub fn trial(&mut self, operation: &Operation, mishap: Mishap, turn: usize) -> Verdict<Trial> {
        let may_fail_any_call = self.has_met_a_mishap;
        match self.try_once(operation, mishap, turn) {
            // A pool may hand out a link that was cut in an earlier trial. A new object has no excuse.
            Err(stop) if may_fail_any_call && stop.is_a_failed_call() => {
                Sessions::of_trial(self.trials).retire(&mut self.driver);
                self.reopen(false).or(Err(stop))?;
                self.try_once(operation, mishap, turn)
            }
            tried => tried,
        }
    }

    fn try_once(&mut self, operation: &Operation, mishap: Mishap, turn: usize) -> Verdict<Trial> {
        self.own_a_process_for(mishap)?;
        self.trials += 1;
        self.driver.link.history = History::default();
        let sessions = Sessions::prepare(&mut self.driver, self.trials, !operation.is_write)?;
        let calls = operation.plan(&mut self.driver, &sessions, "w")?;
        self.strike(&calls, sessions, mishap, turn)
    }

    /// Moves the connection into a process that can be killed.
    fn own_a_process_for(&mut self, mishap: Mishap) -> Verdict {
        let link = &mut self.driver.link;
        if mishap != Mishap::ClientKilled || matches!(link.reach, Reach::Process(_)) {
            return Ok(());
        }
        let was_connected = link.is_connected();
        link.close();
        link.reach = Reach::Process(link.cx.new_process()?);
        if was_connected { link.connect() } else { Ok(()) }
    }

    fn strike(
        &mut self,
        calls: &[(String, Call)],
        sessions: Sessions,
        mishap: Mishap,
        turn: usize,
    ) -> Verdict<Trial> {
        let idle_links = if mishap == Mishap::IdleCut { self.relay.cut_links() } else { 0 };
        if idle_links > 0 {
            self.driver.link.history.note("every idle link was cut");
        }
        self.relay.begin(mishap.fault().map(|fault| (turn, fault)));
        let Sent { connected, results, was_outwaited } =
            mishap.during(&mut self.driver.link, &self.relay, calls);
        self.relay.release();
        let turns = self.relay.turns();
        let was_hit = turns.iter().any(|turn| turn.fault.is_some());
        let was_struck = was_hit || idle_links > 0 || mishap == Mishap::ServerKilled;
        let may_fail = (was_hit || idle_links > 0) && results.iter().any(Result::is_err);
        let mut judge = || {
            if let Some(connected) = &connected {
                self.judge_connect(connected, was_struck)?;
            }
            for ((text, call), result) in calls.iter().zip(&results) {
                self.judge(text, call, result, may_fail)?;
            }
            if was_struck {
                self.go_on(&sessions, mishap)?;
            }
            Verdict::Ok(())
        };
        judge().map_err(|stop| explained(stop, &turns))?;
        let trial = Trial { turns: turns.len(), was_struck, was_outwaited };
        if self.has_met_a_mishap {
            let history = self.driver.link.history.clone();
            self.ended.push(EndedTrial { sessions, history, turns });
        } else {
            sessions.retire(&mut self.driver);
        }
        Ok(trial)
    }

    fn judge_connect(&mut self, result: &Result<Reply>, was_struck: bool) -> Verdict {
        match result {
            Err(error) if !was_struck || !is_excusable(error) => {
                Err(self.driver.link.failed("connect", error))
            }
            _ => {
                self.driver.link.history.step("connect", outcome(result));
                Ok(())
            }
        }
    }

    pub(super) fn judge(
        &mut self,
        text: &str,
        call: &Call,
        result: &Result<Reply>,
        may_fail: bool,
    ) -> Verdict {
        let tolerance = match result {
            Err(error) if error.breakdown().is_some() => {
                if !may_fail || !is_excusable(error) {
                    return Err(self.driver.link.failed(text, error));
                }
                self.driver.known.model.interrupted(call);
                self.driver.link.history.step(text, "cut short");
                return Ok(());
            }
            // A caller takes this for an empty session.
            Err(error) if error.kind() == ErrorKind::NotFound && !call.is_write() => {
                Tolerance::Strict
            }
            Err(error) if may_fail || error.kind() == ErrorKind::Busy => Tolerance::AnyError,
            _ => Tolerance::Strict,
        };
        let is_buffered = self.driver.can(Capability::Flush) && call.is_write() && result.is_ok();
        if is_buffered && may_fail {
            // Its flush may fail, so the write stays in doubt until a read shows it.
            self.driver.known.model.interrupted(call);
            self.driver.link.history.step(text, "ok");
            return Ok(());
        }
        self.driver.judge(text, call, result, tolerance)
    }
}

/// A store may answer a broken link with an error, or end its process. It may not hang or panic.
pub(super) fn is_excusable(error: &Error) -> bool {
    error.breakdown().is_none_or(|it| it == Breakdown::Exited)
}
