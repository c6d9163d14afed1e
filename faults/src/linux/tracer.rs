//! The tracer thread: takes each stop of each tracee, and lets calls on the folder run one at a
//! time, so that the recorded order is the real one.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use libc::{c_int, pid_t};

use super::{
    decode::{Decoded, decode},
    effect::{Effect, Shortened},
    ptrace::{self, Resume, Syscall},
    session::Session,
    tracee::Tracee,
};
use crate::{Call, Event, Fault, Injection, NotMeasured, event::Detail};

/// Only this thread can resume a held call, and no condition variable can end a `waitid`. So
/// while a call is held, the thread looks for stops at this interval.
const POLL: Duration = Duration::from_micros(200);

/// The kernel's own results for a call that it will start again after a signal.
const RESTARTS: std::ops::RangeInclusive<i64> = -516..=-512;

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
    pub session: Option<Session>,
    /// While set, no call on the folder starts.
    pub paused: bool,
    pub waiting: Vec<Waiting>,
    running: BTreeMap<pid_t, Running>,
}

/// A thread stopped at the start of a call on the folder.
pub struct Waiting {
    tid: pid_t,
    syscall: Syscall,
    pub held: Option<(u64, Call)>,
    pub fault: Option<Fault>,
}

struct Running {
    exclusive: bool,
    /// `None` if there is nothing to record.
    call: Option<(Box<Call>, Effect)>,
    shortened: Option<Shortened>,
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
                session.spoil(NotMeasured::CannotTrace(
                    "the tracer thread panicked".into(),
                ));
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
            (waiting.held, waiting.fault) = (None, None);
        }
        self.session.take()
    }

    fn forget(&mut self, tid: pid_t) {
        self.waiting.retain(|waiting| waiting.tid != tid);
        self.running.remove(&tid);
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
                if let Some(former) = ptrace::event_message(tid)
                    .ok()
                    .filter(|former| *former != tid)
                {
                    self.tracees.remove(&former);
                }
                Resume::Freely
            }
            _ => Resume::Freely,
        };
        ptrace::resume(tid, how);
    }

    fn on_entry(&mut self, tid: pid_t) {
        match ptrace::syscall(tid) {
            Ok(syscall) => {
                let waiting = self.try_start(Waiting {
                    tid,
                    syscall,
                    held: None,
                    fault: None,
                });
                self.waiting.extend(waiting);
            }
            Err(error) => {
                if error.raw_os_error() == Some(libc::EIO) {
                    self.broken = Some(NotMeasured::CannotTrace(
                        "tracing needs Linux 5.3 or later".into(),
                    ));
                }
                ptrace::resume(tid, Resume::Freely);
            }
        }
    }

    fn admit_waiting(&mut self) {
        for waiting in std::mem::take(&mut self.waiting) {
            let stays = self.killing || waiting.held.is_some() || self.paused || self.busy();
            let waiting = if stays {
                Some(waiting)
            } else {
                self.try_start(waiting)
            };
            self.waiting.extend(waiting);
        }
    }

    /// Gives the thread back if it has to wait. It is decoded anew when its turn comes, since the
    /// calls before it move offsets and names.
    fn try_start(&mut self, mut waiting: Waiting) -> Option<Waiting> {
        let (tid, must_wait) = (waiting.tid, self.paused || self.busy());
        let Some(session) = &mut self.session else {
            ptrace::resume(tid, Resume::Freely);
            return None;
        };
        let mut running = Running {
            exclusive: true,
            call: None,
            shortened: None,
        };
        match decode(&mut session.folder, Tracee(tid), waiting.syscall) {
            Decoded::Outside => {
                ptrace::resume(tid, Resume::Freely);
                return None;
            }
            Decoded::Unmeasurable(problem) => {
                session.spoil(problem);
                ptrace::resume(tid, Resume::Freely);
                return None;
            }
            _ if must_wait => return Some(waiting),
            Decoded::Idle => {}
            Decoded::Inside(mut call, effect) => {
                if let Some(hold) = waiting
                    .fault
                    .is_none()
                    .then(|| session.holder(&call))
                    .flatten()
                {
                    waiting.held = Some((hold, *call));
                    return Some(waiting);
                }
                call.number = Some(session.calls);
                session.calls += 1;
                if let Some(fault) = waiting.fault.filter(|fault| call.can_suffer(*fault)) {
                    let path = call.path.clone();
                    session
                        .injections
                        .insert(0, Injection::matching(move |call| call.path == path, fault));
                }
                call.injected = session
                    .injections
                    .iter_mut()
                    .find_map(|injection| injection.strike(&call));
                match (call.injected, &effect, &call.detail) {
                    (
                        Some(Fault::Short),
                        Effect::Write { length, .. },
                        Detail::Data { len, .. },
                    ) => {
                        running.shortened =
                            length.shorten(Tracee(tid), waiting.syscall, len / 2).ok();
                    }
                    (Some(fault), ..) => {
                        let errno = if fault == Fault::Io {
                            libc::EIO
                        } else {
                            libc::ENOSPC
                        };
                        if ptrace::fail_call(tid, errno).is_ok() {
                            call.errno = Some(errno);
                            session.record(Event::Call(*call));
                        }
                        ptrace::resume(tid, Resume::Freely);
                        return None;
                    }
                    (None, ..) => {}
                }
                running.exclusive = !matches!(
                    effect,
                    Effect::Write {
                        may_block: true,
                        ..
                    }
                );
                running.call = Some((call, effect));
            }
        }
        self.running.insert(tid, running);
        ptrace::resume(tid, Resume::UntilCallEnds);
        None
    }

    fn on_exit(&mut self, tid: pid_t) {
        let Some(running) = self.running.remove(&tid) else {
            return;
        };
        let Ok(result) = ptrace::result(tid) else {
            return;
        };
        if let Some(shortened) = running.shortened {
            // This fails only if the thread was killed meanwhile.
            let _ = shortened.undo(Tracee(tid));
        }
        let (Some(session), Some((mut call, effect))) = (&mut self.session, running.call) else {
            return;
        };
        match u64::try_from(result) {
            Ok(result) => {
                match effect.complete(&mut session.folder, Tracee(tid), &mut call, result) {
                    Ok(change) => call.change = change,
                    Err(problem) => session.spoil(problem),
                }
            }
            Err(_) if RESTARTS.contains(&result) => return,
            Err(_) => call.errno = Some(-result as i32),
        }
        session.record(Event::Call(*call));
    }
}
