//! Making a step's faults strike.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use sessionproof_faults::{CallKind, Injection, LinkFault};

use super::state::{Executor, Met};
use crate::Adapter;
use crate::engine::breakpoint::is_held_before;
use crate::engine::line::Line;
use crate::engine::plan::{Act, FailingCall, Fault, Outage};
use crate::harness::{Stop, Verdict};
use crate::history::{Event, FaultKind, Outcome, Request};
use crate::spec::Action;
use crate::text::sentence;

/// A lasting fault ends by itself after this many calls, since a store may wait for it to pass.
const LASTING_CALLS: usize = 8;
/// How long the server gets to finish with a link that was cut.
const SETTLING: Duration = Duration::from_secs(10);
/// How long a rival is held. Releasing it too early can only miss a fault.
const CONTENTION: Duration = Duration::from_millis(150);

impl Executor<'_> {
    pub(super) fn under(&mut self, faults: &[Fault], act: &Act) -> Verdict {
        let Some((fault, others)) = faults.split_first().filter(|_| self.is_traced) else {
            return self.act(act);
        };
        self.met = Met::default();
        let go_on = |executor: &mut Self| executor.under(others, act);
        match fault {
            Fault::Call(call) => {
                self.armed =
                    Some(if call.on_reads { FaultKind::FailedRead } else { FaultKind::FailedCall });
                self.inject(*call);
                go_on(self)
            }
            Fault::KillAtCall { spared, torn } => self.kill_at_a_call(*spared, *torn, go_on),
            Fault::KillAfter(delay) => {
                let (victim, has_struck, delay) =
                    (self.process()?, Arc::clone(&self.has_struck), *delay);
                self.armed = Some(FaultKind::Crash);
                self.killer = Some(thread::spawn(move || {
                    thread::sleep(delay);
                    has_struck.store(true, Ordering::SeqCst);
                    victim.kill();
                }));
                go_on(self)
            }
            Fault::Contention { rival, at } => self.contend(rival, *at, go_on),
            Fault::Network { outage, turn } => self.disrupt(*outage, *turn, go_on),
        }
    }

    /// Comes between an answer and its judgement.
    pub(super) fn notice_a_fault(&mut self) {
        let is_hit = |relay: &Arc<sessionproof_faults::Relay>| {
            relay.turns().iter().any(|it| it.fault.is_some())
        };
        let has_struck = self.has_struck.swap(false, Ordering::SeqCst);
        if let Some(kind) =
            self.armed.take_if(|_| has_struck || self.relay.as_ref().is_some_and(is_hit))
        {
            self.driver.link.history.add(Event::Fault(kind, String::new()), false);
            (self.is_excused, self.met.was_struck, self.unknown_writes) = (true, true, 0);
            // The fault may have left the store with a lock that it cannot release.
            self.driver.link.patience = Duration::ZERO;
        }
        if self.is_excused {
            self.recorder().into_iter().for_each(|it| it.clear_injections());
        }
    }

    fn inject(&self, FailingCall { error, on_reads, mut spared, lasting }: FailingCall) {
        let has_struck = Arc::clone(&self.has_struck);
        let is_due = move |call: &sessionproof_faults::Call| {
            if (call.kind() == CallKind::Read) != on_reads {
                return false;
            }
            let is_due = spared == 0;
            spared = spared.saturating_sub(1);
            has_struck.fetch_or(is_due, Ordering::SeqCst);
            is_due
        };
        let injection =
            Injection::matching(is_due, error).times(if lasting { LASTING_CALLS } else { 1 });
        if let Some(recorder) = self.recorder() {
            recorder.inject(injection);
        }
    }

    fn process(&self) -> Verdict<Adapter> {
        self.driver.link.transport.adapter().cloned()
    }

    fn kill_at_a_call(
        &mut self,
        spared: usize,
        torn: bool,
        go_on: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict {
        let (victim, has_struck) = (self.process()?, Arc::clone(&self.has_struck));
        let recorder =
            self.recorder().ok_or_else(|| Stop::Trouble("nothing is recorded".into()))?;
        if torn {
            recorder.inject(Injection::at(spared, sessionproof_faults::Fault::Short));
        }
        let mut calls = 0..spared + usize::from(torn);
        let hold = recorder.hold(move |_| calls.next().is_none());
        self.armed = Some(FaultKind::KilledPeer);
        let kill = |_: &Receiver<()>| {
            has_struck.store(true, Ordering::SeqCst);
            victim.kill();
        };
        when_held(|limit| hold.wait(limit).is_some(), kill, || go_on(self)).0?;
        // A call that the step did not wait for may have been held just as it ended.
        self.notice_a_fault();
        if self.is_excused {
            self.driver.link.history.fault(FaultKind::KilledPeer, "its process was killed");
            self.has_exited = true;
        }
        Ok(())
    }

    /// The rival has made all its changes when it is held, so they count as synced.
    fn contend(
        &mut self,
        rival: &Line,
        at: usize,
        go_on: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict {
        let Some(Action::Call(call)) = rival.resolve(&mut self.driver)? else { return go_on(self) };
        let ((breakpoint, mut link), text) = (self.take_the_holdable(true)?, rival.text());
        let (applied, (runs, ended)) = (breakpoint.apply(&link, Some(at)), mpsc::channel::<()>());
        thread::scope(|scope| {
            scope.spawn(|| (link.try_acknowledged(&text, &call), drop(runs)));
            self.met.was_struck = is_held_before(&ended, |limit| applied.holds(limit));
            self.driver.known.model.interrupted(&call);
            self.driver.link.history.request(&text, Request::of(&call), Outcome::Started);
            self.driver
                .link
                .history
                .fault(FaultKind::Race, "that is another process, held before it unlocks");
            self.record()?;
            let (waits, has_waited) = mpsc::channel::<()>();
            let release =
                scope.spawn(move || (has_waited.recv_timeout(CONTENTION), drop(applied)).0);
            let verdict = go_on(self);
            drop(waits);
            self.met.was_blocked =
                matches!(release.join(), Ok(Err(mpsc::RecvTimeoutError::Timeout)));
            verdict
        })?;
        self.holdable = Some((breakpoint, link));
        Ok(())
    }

    fn disrupt(
        &mut self,
        outage: Outage,
        turn: usize,
        go_on: impl FnOnce(&mut Self) -> Verdict,
    ) -> Verdict {
        let relay = self.relay.clone().ok_or_else(|| Stop::Trouble("there is no relay".into()))?;
        let (history, server) =
            (self.driver.link.history.clone(), self.driver.link.scratch.server.clone());
        let victim = (outage == Outage::ClientKilled).then(|| self.process()).transpose()?;
        let (kind, fault) = match outage {
            Outage::Link(fault) | Outage::Stall(fault, _) => (FaultKind::BrokenLink, Some(fault)),
            Outage::ClientKilled => (FaultKind::Crash, Some(LinkFault::HoldReply)),
            Outage::ServerKilled => (FaultKind::KilledServer, Some(LinkFault::HoldReply)),
            Outage::IdleCut => (FaultKind::BrokenLink, None),
        };
        if outage == Outage::IdleCut && relay.cut_links() > 0 {
            history.note("every idle link was cut");
            self.has_struck.store(true, Ordering::SeqCst);
        }
        relay.begin(fault.map(|fault| (turn, fault)));
        self.armed = Some(kind);
        // A `busy` that follows the fault is a refusal to judge, and not to retry.
        let patience = std::mem::take(&mut self.driver.link.patience);
        let sabotage = |ended: &Receiver<()>| {
            match outage {
                Outage::Stall(_, limit) => drop(ended.recv_timeout(limit)),
                Outage::ClientKilled => {
                    victim.iter().for_each(Adapter::kill);
                    relay.cut_links();
                }
                // At once, since a client may wait for it. A failure shows at the next try.
                Outage::ServerKilled => server.iter().for_each(|it| drop(it.kill_and_restart())),
                Outage::Link(_) | Outage::IdleCut => {}
            }
            let was_outwaited = ended.try_recv() == Err(TryRecvError::Empty);
            if matches!(outage, Outage::Stall(..)) {
                relay.release();
            }
            was_outwaited
        };
        let (verdict, sabotaged) =
            when_held(|limit| relay.wait_for_fault(limit), sabotage, || go_on(self));
        relay.release();
        (self.armed, self.met.turns) = (None, relay.turns());
        self.met.was_outwaited = sabotaged == Some(true);
        verdict?;
        if let Some(server) = server.filter(|_| outage == Outage::ServerKilled) {
            history.fault(kind, "the server was killed, and started again");
            let restarted =
                if sabotaged.is_some() { server.recover() } else { server.kill_and_restart() };
            restarted.map_err(|cause| history.fail("server-does-not-restart", sentence(&cause)))?;
            (self.is_excused, self.met.was_struck, self.unknown_writes) = (true, true, 0);
        }
        self.has_exited |= self.driver.link.is_dead();
        self.met.has_failed_calls = false;
        if !self.met.was_struck {
            self.driver.link.patience = patience;
            return Ok(());
        }
        self.let_the_server_finish()
    }

    /// Without this, a request could take effect after the reads that are to judge it.
    pub(super) fn let_the_server_finish(&self) -> Verdict {
        if self.relay.as_ref().is_none_or(|relay| relay.settle(SETTLING)) {
            return Ok(());
        }
        Err(Stop::unexercised(format!(
            "the server kept a link open for {SETTLING:?} after its client had gone, so a request on it could still take effect"
        )))
    }
}

/// Does the work. If that comes to be held, another thread acts, and is told when the work ends.
fn when_held<T, U: Send>(
    holds: impl Fn(Duration) -> bool + Send,
    act: impl FnOnce(&Receiver<()>) -> U + Send,
    work: impl FnOnce() -> T,
) -> (T, Option<U>) {
    let (under_way, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let saboteur = scope.spawn(move || is_held_before(&ended, holds).then(|| act(&ended)));
        let done = work();
        drop(under_way);
        (done, saboteur.join().unwrap_or(None))
    })
}
