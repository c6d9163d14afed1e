//! The tracer thread: takes each stop of each tracee, and keeps track of which are alive.

mod calls;
mod gate;
mod notes;
mod slow;

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use libc::{c_int, pid_t};

use self::calls::{Running, Waiting};
pub use self::gate::{Gate, LOOKS};
use super::{
    folder::Inode,
    ptrace::{self, Resume},
    session::Session,
};
use crate::NotMeasured;

/// Only this thread can resume a held call, and no condition variable can end a `waitid`. So
/// while a call is held, the thread looks for stops at this interval.
const POLL: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct State {
    leader: pid_t,
    /// Reaping happens under the lock, so each of these ids is still ours.
    pub tracees: BTreeSet<pid_t>,
    pub exit: Option<ExitStatus>,
    killing: bool,
    /// Why this kernel cannot be used.
    pub broken: Option<NotMeasured>,
    /// The latest call that was refused as unsupported.
    pub refused: Option<&'static str>,
    /// The pipe that replies are written to.
    pub stdout: Inode,
    /// A slowed call has used up its wait, so the process may never rest.
    restless: bool,
    /// The thread whose slowed call went last.
    last_in_line: pid_t,
    pub session: Option<Session>,
    pub gate: Option<Gate>,
    /// While set, no call on the folder starts.
    pub paused: bool,
    pub waiting: Vec<Waiting>,
    running: BTreeMap<pid_t, Running>,
    pub notes: notes::Notes,
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        timeout: Duration,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        self.changed
            .wait_timeout_while(state, timeout, condition)
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }

    pub fn run(&self) {
        let _farewell = Farewell(self);
        let mut polling = false;
        loop {
            if !polling && ptrace::await_news().is_none() {
                return;
            }
            let mut state = self.lock();
            let news = ptrace::reap();
            if let Some((tid, status)) = news {
                state.on_status(tid, status);
            }
            state.admit_waiting();
            polling = !state.waiting.is_empty() && !state.busy();
            drop(state);
            self.changed.notify_all();
            if polling && news.is_none() {
                std::thread::sleep(POLL);
            }
        }
    }
}

/// If a caller's predicate panics, the thread ends and the kernel kills the tracees. Nobody must
/// be left waiting for them.
struct Farewell<'a>(&'a Shared);

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        if std::thread::panicking() {
            state.kill();
            while ptrace::await_news().is_some() {
                if let Some((tid, status)) = ptrace::reap() {
                    state.on_status(tid, status);
                }
            }
            if let Some(session) = &mut state.session {
                session.spoil(NotMeasured::CannotTrace("the tracer thread panicked".into()));
            }
        }
        state.tracees.clear();
        self.0.changed.notify_all();
    }
}

impl State {
    pub fn adopt(&mut self, leader: pid_t) {
        self.leader = leader;
        self.tracees.insert(leader);
    }

    pub fn kill(&mut self) {
        self.killing = true;
        self.tracees.iter().copied().for_each(ptrace::kill);
    }

    pub fn busy(&self) -> bool {
        self.running.values().any(|running| running.exclusive)
    }

    /// Ends the recording; calls still under way no longer belong to any.
    pub fn take_session(&mut self) -> Option<Session> {
        for running in self.running.values_mut() {
            running.call = None;
        }
        for waiting in &mut self.waiting {
            (waiting.held, waiting.fault, waiting.slowed) = (None, None, None);
        }
        self.session.take()
    }

    fn forget(&mut self, tid: pid_t) {
        self.waiting.retain(|waiting| waiting.tid != tid);
        self.running.remove(&tid).into_iter().for_each(|running| self.abandon(running));
    }

    fn on_status(&mut self, tid: pid_t, status: c_int) {
        if !libc::WIFSTOPPED(status) {
            self.forget(tid);
            self.tracees.remove(&tid);
            if tid == self.leader {
                self.exit.get_or_insert(ExitStatus::from_raw(status));
            }
            return;
        }
        self.tracees.insert(tid);
        if self.killing {
            return ptrace::kill(tid);
        }
        let how = match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_SECCOMP, _) => return self.on_entry(tid),
            (0, signal) if signal == libc::SIGTRAP | 0x80 => {
                self.on_exit(tid);
                Resume::Freely
            }
            (0, signal) => Resume::WithSignal(signal),
            (libc::PTRACE_EVENT_STOP, signal) if signal != libc::SIGTRAP => Resume::WhenContinued,
            (libc::PTRACE_EVENT_EXEC, _) => {
                // A thread that execs takes over its leader's id, and neither reports an end.
                self.forget(tid);
                if let Some(former) =
                    ptrace::event_message(tid).ok().filter(|former| *former != tid)
                {
                    self.tracees.remove(&former);
                }
                Resume::Freely
            }
            _ => Resume::Freely,
        };
        ptrace::resume(tid, how);
    }
}
