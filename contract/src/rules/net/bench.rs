//! One outage at one turn of one operation, again and again at one place, and what it leaves: for
//! the store object that met it, and for a new one.

use std::thread;
use std::time::Duration;

use sessionproof_faults::Turn;

use crate::Capability;
use crate::engine::{Act, Executor, Fault, Met, Outage, Plan, Site, Step, investigate, with_turns};
use crate::harness::{Context, Verdict};
use crate::history::History;
use crate::machine::Stopwatch;
use crate::model::Tolerance;
use crate::rules::operations::{PreparedCall, Sessions};
use crate::spec::Action;

/// `s0` is a session that no outage is aimed at.
const WITH_A_BYSTANDER: &str = "connect; create s0; commit s0 b1; flush";
/// A client may need a call to notice that its link is gone, and time to make another.
const TIME_TO_RECOVER: Duration = Duration::from_secs(3);

/// What is due of the store object that met the outage.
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

/// A place behind a relay. Its trials end with [`conclude`](Self::conclude).
pub(super) struct Bench<'c> {
    executor: Executor<'c>,
    aftermath: Aftermath,
    start: Plan,
    /// The steps of the latest trial, which make a plan with `start`.
    steps: Vec<Step>,
    /// The trials that no new store object has read back, with what a failure would show of them.
    unread: Vec<(Sessions, History, Vec<Turn>)>,
    trials: usize,
}

impl<'c> Bench<'c> {
    pub fn new(cx: &'c Context, outage: Outage, aftermath: Aftermath) -> Verdict<Self> {
        Self::after(cx, outage, aftermath, WITH_A_BYSTANDER)
    }

    fn after(cx: &'c Context, outage: Outage, aftermath: Aftermath, steps: &str) -> Verdict<Self> {
        let site = if outage == Outage::ServerKilled { Site::OwnServer } else { Site::Relayed };
        let start = Plan {
            has_own_process: outage == Outage::ClientKilled,
            ..Plan::at(site, cx.claims(), steps)
        };
        let executor = Executor::after(cx, &start)?;
        Ok(Self { executor, aftermath, start, steps: Vec::new(), unread: Vec::new(), trials: 0 })
    }

    /// A trial of one of the steps that make the first use of a new place.
    pub fn first_use(
        cx: &'c Context,
        [before, step]: [&str; 2],
        outage: Outage,
        turn: usize,
    ) -> Verdict<Trial> {
        let mut bench = Self::after(cx, outage, Aftermath::NothingIsLost, before)?;
        let trial = bench.strike(step, Sessions::of_trial(1), outage, turn)?;
        bench.conclude().map(|()| trial)
    }

    pub fn trial(
        &mut self,
        operation: &PreparedCall,
        outage: Outage,
        turn: usize,
    ) -> Verdict<Trial> {
        self.trials += 1;
        let sessions = Sessions::of_trial(self.trials);
        self.executor.forget_the_history();
        (self.executor.met, self.steps) = Default::default();
        let preparation = sessions.preparation(self.executor.cx(), !operation.is_write);
        self.run(&format!("{preparation}; {}", operation.lead_up(&sessions)))?;
        // A pool may hand out a link that was cut in an earlier trial. A new object has no excuse.
        if self.executor.is_excused() && self.has_failed() {
            sessions.retire(&mut self.executor.driver);
            self.run("reopen")?;
            return self.trial(operation, outage, turn);
        }
        self.strike(&operation.text(&sessions, "w"), sessions, outage, turn)
    }

    fn strike(
        &mut self,
        step: &str,
        sessions: Sessions,
        outage: Outage,
        turn: usize,
    ) -> Verdict<Trial> {
        let cx = self.executor.cx();
        let mut steps = Step::all(cx.claims(), &format!("{step}; flush"));
        steps[0].faults.push(Fault::Network { outage, turn });
        let played = self.play(steps).and_then(|()| match self.executor.met.was_struck {
            true => self.go_on(&sessions, outage),
            false => Ok(()),
        });
        if let Err(stop) = played {
            self.start.steps.append(&mut self.steps);
            // Any other try would cost a wait, a process or a server.
            let is_cheap = matches!(outage, Outage::Link(_));
            return Err(if is_cheap {
                investigate(cx, stop, std::slice::from_ref(&self.start))
            } else {
                stop
            });
        }
        let Met { turns, was_struck, was_outwaited, .. } = std::mem::take(&mut self.executor.met);
        let trial = Trial { turns: turns.len(), was_struck, was_outwaited };
        if self.executor.is_excused() {
            self.unread.push((sessions, self.executor.driver.link.history.clone(), turns));
        } else {
            sessions.retire(&mut self.executor.driver);
        }
        Ok(trial)
    }

    /// Uses the same store object if it lives, and goes on with a new one unless that worked.
    fn go_on(&mut self, sessions: &Sessions, outage: Outage) -> Verdict {
        let session = &sessions.existing;
        if self.aftermath == Aftermath::WorksAgain {
            self.await_recovery(session)?;
        }
        // The bystander comes first, so that a reply which arrives late cannot pass for its own.
        self.run(&format!(
            "entries s0; entries {session}; list; commit {session} again(parent=null)"
        ))?;
        // A buffer would hide what the server has, and its flush may still fail.
        if !self.has_failed()
            && matches!(outage, Outage::Link(_))
            && !self.executor.cx().can(Capability::Flush)
        {
            return Ok(());
        }
        self.play(vec![Act::Reopen.into(), self.reading(sessions)])?;
        self.run(&format!(
            "list; create {session}; commit {session} next(parent=null); flush; entries {session}"
        ))
    }

    /// Reads back every trial from one new store object, since a login is the dearest step.
    pub fn conclude(mut self) -> Verdict {
        if self.executor.is_excused() {
            self.executor.driver.link.history = self.executor.driver.link.history.branched();
            self.run("reopen")?;
        }
        let latest = self.executor.driver.link.history.clone();
        for (sessions, history, turns) in std::mem::take(&mut self.unread) {
            history.reconnection(Action::Reconnect);
            self.executor.driver.link.history = history;
            self.play(vec![self.reading(&sessions)]).map_err(|stop| with_turns(stop, &turns))?;
            sessions.retire(&mut self.executor.driver);
        }
        self.executor.driver.link.history = latest;
        self.run("audit")
    }

    fn reading(&self, sessions: &Sessions) -> Step {
        let is_written =
            |id: &String| self.executor.driver.known.model.sessions().any(|it| it == id);
        Act::Read(sessions.both().into_iter().filter(is_written).collect()).into()
    }

    fn has_failed(&self) -> bool {
        let link = &self.executor.driver.link;
        self.executor.met.has_failed_calls || link.is_dead() || !link.is_connected()
    }

    fn await_recovery(&mut self, session: &str) -> Verdict {
        let (driver, stopwatch) = (&mut self.executor.driver, Stopwatch::start());
        let call = driver.plan("entries s0")?;
        let mut result = driver.link.call("entries s0", &call)?;
        while result.is_err() && stopwatch.elapsed() < TIME_TO_RECOVER {
            thread::sleep(TIME_TO_RECOVER / 30);
            result = driver.link.call("entries s0", &call)?;
        }
        let tried = format!("The call was repeated for {TIME_TO_RECOVER:?} if it failed.");
        driver
            .judge("entries s0", &call, &result, Tolerance::Strict)
            .map_err(|stop| stop.explained(tried))?;
        driver.link.patience = driver.link.cx.run.settings.timeout;
        driver.steps(format!("commit {session} later(parent=null)")).and_then(|()| driver.settle())
    }

    fn run(&mut self, text: &str) -> Verdict {
        self.play(Step::all(self.executor.cx().claims(), text))
    }

    fn play(&mut self, steps: Vec<Step>) -> Verdict {
        self.steps.extend(steps.iter().cloned());
        self.executor.play(&steps)
    }
}
