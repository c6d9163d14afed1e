//! The caller's side of the tracer thread. [`crate::Recorder`] documents these methods.

use std::{
    path::Path,
    process::ExitStatus,
    sync::{
        Arc, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    session::Session,
    tracee::Tracee,
    tracer::{Gate, Shared, State},
};
use crate::{Call, Fault, Injection, NotMeasured, Recording, inject::Predicate};

/// How long one call on a local disk may take before the folder is read regardless.
const SETTLE: Duration = Duration::from_secs(30);

pub struct Tracer {
    pid: u32,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    holds: AtomicU64,
}

impl Tracer {
    pub(super) fn new(pid: u32, shared: Arc<Shared>, thread: JoinHandle<()>) -> Self {
        Self { pid, shared, thread: Some(thread), holds: AtomicU64::new(0) }
    }

    pub(super) fn broken(&self) -> Option<NotMeasured> {
        self.shared.lock().broken.clone()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits out the call under way. While the lock is held, no other can start.
    fn settled(&self) -> MutexGuard<'_, State> {
        let mut state = self.shared.lock();
        state.paused = true;
        let mut state = self.shared.wait_while(state, SETTLE, |state| state.busy());
        state.paused = false;
        state
    }

    fn with_session(&self, act: impl FnOnce(&mut Session)) {
        if let Some(session) = &mut self.shared.lock().session {
            act(session);
        }
    }

    pub fn begin(&self, folder: &Path) -> Result<(), NotMeasured> {
        let mut state = self.settled();
        state.take_session();
        // Threads share their mappings, so one look at each process is enough.
        let processes =
            state.tracees.iter().copied().map(Tracee).filter(|tracee| tracee.is_process());
        state.session = Some(Session::begin(folder, processes)?);
        Ok(())
    }

    /// Locks the state, with the writes through memory so far in the recording.
    fn current(&self) -> MutexGuard<'_, State> {
        let is_mapped =
            |state: &State| state.session.as_ref().is_some_and(|it| it.folder.mappings.any());
        let state = self.shared.lock();
        if !is_mapped(&state) {
            return state;
        }
        drop(state);
        let mut state = self.settled();
        state.session.iter_mut().for_each(Session::look_at_mappings);
        state
    }

    pub fn mark(&self, mark: u64) {
        let mut state = self.current();
        state.notes.forget_kinds();
        state.session.iter_mut().for_each(|session| session.mark(mark, false));
    }

    pub fn mark_reply(&self, mark: u64) {
        self.current().session.iter_mut().for_each(|session| session.mark(mark, true));
    }

    pub fn mark_output(&self, mark: u64) {
        self.current().session.iter_mut().for_each(|session| session.mark_output(mark));
    }

    pub fn slow_disk(&self, slow: bool) {
        self.with_session(|session| session.slow = slow);
    }

    pub fn record_reads(&self) {
        self.with_session(|session| session.records_reads = true);
    }

    pub fn refused(&self) -> Option<&'static str> {
        self.shared.lock().refused
    }

    pub fn snapshot(&self) -> Result<Recording, NotMeasured> {
        self.current().session.as_ref().ok_or(NotMeasured::NotRecording)?.snapshot()
    }

    pub fn finish(&self) -> Result<Recording, NotMeasured> {
        let mut state = self.settled();
        state.take_session().ok_or(NotMeasured::NotRecording)?.finish()
    }

    pub fn inject(&self, injection: Injection) {
        self.with_session(|session| session.injections.push(injection));
    }

    pub fn clear_injections(&self) {
        self.with_session(|session| session.injections.clear());
    }

    pub fn hold(&self, matches: Predicate) -> u64 {
        let id = self.holds.fetch_add(1, Ordering::Relaxed);
        self.with_session(|session| drop(session.holds.insert(id, matches)));
        id
    }

    pub fn hold_any(&self, folder: &Path, matches: Predicate) -> u64 {
        let hold = self.holds.fetch_add(1, Ordering::Relaxed);
        self.shared.lock().gate = Some(Gate { hold, folder: folder.to_owned(), matches });
        hold
    }

    pub fn wait_held(&self, id: u64, timeout: Duration) -> Option<Call> {
        let held = |state: &State| {
            let mut held = state.waiting.iter().filter_map(|waiting| waiting.held.as_ref());
            held.find(|(hold, _)| *hold == id).map(|(_, call)| call.clone())
        };
        held(&self.shared.wait_while(self.shared.lock(), timeout, |state| {
            !state.tracees.is_empty() && held(state).is_none()
        }))
    }

    pub fn end_hold(&self, id: u64, fault: Option<Fault>) {
        let mut state = self.shared.lock();
        state.gate.take_if(|gate| gate.hold == id);
        if let Some(session) = &mut state.session {
            session.holds.remove(&id);
        }
        for waiting in &mut state.waiting {
            if waiting.held.take_if(|(hold, _)| *hold == id).is_some() {
                waiting.fault = fault;
            }
        }
    }

    pub fn wait(&self, timeout: Duration) -> Option<ExitStatus> {
        self.shared.wait_while(self.shared.lock(), timeout, |state| state.exit.is_none()).exit
    }

    pub fn kill(&self) {
        self.shared.lock().kill();
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.kill();
        if let Some(tracer) =
            self.thread.take().filter(|tracer| tracer.thread().id() != thread::current().id())
        {
            // A panic there has been printed, and has spoiled the recording.
            let _ = tracer.join();
        }
    }
}
