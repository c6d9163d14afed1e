//! What a mishap leaves: for the store object that met it, and for a new one.

use std::thread;
use std::time::Duration;

use super::mishap::Mishap;
use super::trial::{Aftermath, Bench, EndedTrial, is_excusable};
use super::turns::explained;
use crate::Capability;
use crate::harness::{Reach, Stop, Verdict};
use crate::layer::Call;
use crate::machine::Stopwatch;
use crate::model::Tolerance;
use crate::rules::operations::Sessions;
use crate::text::sentence;

/// How long the server gets to finish with a link that was cut.
const SETTLING: Duration = Duration::from_secs(10);
/// A client may need a call to notice that its link is gone, and time to make another.
const TIME_TO_RECOVER: Duration = Duration::from_secs(3);

impl Bench<'_> {
    /// Uses the same store object if it lives, and goes on with a new one unless that worked.
    pub(super) fn go_on(&mut self, sessions: &Sessions, mishap: Mishap) -> Verdict {
        let (history, session) = (self.driver.link.history.clone(), &sessions.existing);
        if let Some(server) = self.driver.link.scratch.server.clone() {
            history.note("the server was killed, and started again");
            let was_killed = self.relay.turns().iter().any(|turn| turn.fault.is_some());
            let restarted = if was_killed { server.recover() } else { server.kill_and_restart() };
            restarted.map_err(|cause| history.fail(sentence(&cause)))?;
        }
        self.settle()?;
        if self.aftermath == Aftermath::WorksAgain {
            self.await_recovery()?;
            self.driver.steps(format!("commit {session} later(parent=null)"))?;
            self.driver.settle()?;
        }
        // The bystander comes first, so that a reply which arrives late cannot pass for its own.
        let mut works = self.try_step("entries s0")?;
        works &= self.try_step(&format!("entries {session}"))?;
        let lists = self.driver.can(Capability::Listing);
        works &= !lists || self.try_step("list")?;
        works &= self.try_step(&format!("commit {session} again(parent=null)"))?;
        // A buffer would hide what the server has, and its flush may still fail.
        if works && matches!(mishap, Mishap::Link(_)) && !self.driver.can(Capability::Flush) {
            self.has_met_a_mishap = true;
            return Ok(());
        }
        self.reopen(mishap == Mishap::ClientKilled)?;
        self.check(sessions)?;
        self.driver.steps(if lists { "list" } else { "" })?;
        if self.driver.can(Capability::Lifecycle) && !self.driver.known.model.exists(session) {
            self.driver.steps(format!("create {session}"))?;
        }
        self.driver.steps(format!("commit {session} next(parent=null)"))?;
        self.driver.settle()?;
        self.driver.steps(format!("entries {session}"))
    }

    /// Reads back every trial from one new store object, since a login is the dearest step.
    pub fn conclude(mut self) -> Verdict {
        if self.has_met_a_mishap {
            self.driver.link.history = self.driver.link.history.branched();
            self.reopen(false)?;
        }
        let latest = self.driver.link.history.clone();
        for EndedTrial { sessions, history, turns } in std::mem::take(&mut self.ended) {
            history.note("reconnected");
            self.driver.link.history = history;
            self.check(&sessions).map_err(|stop| explained(stop, &turns))?;
            sessions.retire(&mut self.driver);
        }
        self.driver.link.history = latest;
        self.driver.audit()
    }

    fn check(&mut self, sessions: &Sessions) -> Verdict {
        let written: Vec<_> = self.driver.known.model.sessions().map(str::to_owned).collect();
        let own = sessions.both().into_iter().filter(|session| written.contains(session));
        own.into_iter().try_for_each(|session| self.driver.audit_session(&session))
    }

    /// Whether the call succeeded. It may fail, but not answer wrongly.
    fn try_step(&mut self, text: &str) -> Verdict<bool> {
        if !self.is_alive() || !self.driver.link.is_connected() {
            return Ok(false);
        }
        let call = self.driver.plan(text)?;
        let patience = std::mem::take(&mut self.driver.link.patience);
        let result = self.driver.link.try_call(text, &call);
        self.driver.link.patience = patience;
        self.judge(text, &call, &result, true).map(|()| result.is_ok())
    }

    fn await_recovery(&mut self) -> Verdict {
        let (call, stopwatch) = (self.driver.plan("entries s0")?, Stopwatch::start());
        loop {
            let result = self.driver.link.call("entries s0", &call)?;
            if result.is_ok() || stopwatch.elapsed() > TIME_TO_RECOVER {
                let judged = self.driver.judge("entries s0", &call, &result, Tolerance::Strict);
                let tried = format!("The call was repeated for {TIME_TO_RECOVER:?} if it failed.");
                return judged.map_err(|stop| stop.explained(tried));
            }
            thread::sleep(TIME_TO_RECOVER / 30);
        }
    }

    fn is_alive(&self) -> bool {
        !matches!(&self.driver.link.reach, Reach::Process(process) if !process.is_alive())
    }

    pub(super) fn reopen(&mut self, was_killed: bool) -> Verdict {
        self.has_met_a_mishap = false;
        let (has_died, link) = (!self.is_alive(), &mut self.driver.link);
        if !has_died && link.is_connected() {
            // A store whose link has broken need not be able to close it cleanly.
            match link.try_call("disconnect", &Call::Disconnect {}) {
                Err(error) if !is_excusable(&error) => {
                    return Err(link.failed("disconnect", &error));
                }
                _ => {}
            }
        }
        link.close();
        self.settle()?;
        let (has_died, link) = (!self.is_alive(), &mut self.driver.link);
        link.history.note(match (has_died, was_killed) {
            (false, _) => "reconnected",
            (true, true) => "killed, and connected from another process",
            (true, false) => "the store's process ended; connected from another",
        });
        if has_died {
            link.reach = Reach::Process(link.cx.new_process()?);
        }
        self.driver.known.model.recovered();
        link.connect()
    }

    /// Without this, a request could take effect after the reads that are to judge it.
    fn settle(&self) -> Verdict {
        if self.relay.settle(SETTLING) {
            return Ok(());
        }
        Err(Stop::unexercised(format!(
            "the server kept a link open for {SETTLING:?} after its client had gone, so a request on it could still take effect"
        )))
    }
}
