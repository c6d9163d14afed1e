//! Undoes what the harness made, when its owner is dropped or the run is interrupted.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;

use crate::sync::Locked;

type Action = Mutex<Option<Box<dyn FnOnce() + Send>>>;

static PENDING: Mutex<BTreeMap<(Turn, u64), Weak<Action>>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// When an action runs after an interrupt. Within a turn, the newest runs first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Last,
    Usual,
}

/// An action that runs exactly once: on drop, on Ctrl-C, or when its owner is abandoned.
pub(crate) struct Cleanup {
    id: (Turn, u64),
    action: Arc<Action>,
}

impl Cleanup {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self::in_turn(Turn::Usual, action)
    }

    /// An action that an interrupt runs only after the others, when no process is left.
    pub fn last(action: impl FnOnce() + Send + 'static) -> Self {
        Self::in_turn(Turn::Last, action)
    }

    fn in_turn(turn: Turn, action: impl FnOnce() + Send + 'static) -> Self {
        let action: Arc<Action> = Arc::new(Mutex::new(Some(Box::new(action))));
        let id = (turn, NEXT_ID.fetch_add(1, Ordering::Relaxed));
        PENDING.locked().insert(id, Arc::downgrade(&action));
        Self { id, action }
    }

    fn handle(&self) -> CleanupHandle {
        CleanupHandle(Arc::downgrade(&self.action))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.handle().run();
        PENDING.locked().remove(&self.id);
    }
}

/// Actions that someone else can run, should their owners' threads hang.
#[derive(Default)]
pub(crate) struct Adopted(Mutex<Vec<CleanupHandle>>);

impl Adopted {
    pub fn add(&self, cleanup: &Cleanup) {
        let mut handles = self.0.locked();
        handles.retain(CleanupHandle::is_pending);
        handles.push(cleanup.handle());
    }

    /// Runs those that have not run, the newest first.
    pub fn run_all(&self) {
        let handles = std::mem::take(&mut *self.0.locked());
        let pending = handles.into_iter().rev().filter(CleanupHandle::is_pending);
        pending.for_each(CleanupHandle::run_bounded);
    }
}

struct CleanupHandle(Weak<Action>);

impl CleanupHandle {
    fn is_pending(&self) -> bool {
        self.0.strong_count() > 0
    }

    fn run(&self) {
        // The lock is held throughout, so that a second caller waits until it is done.
        if let Some(action) = self.0.upgrade()
            && let mut guard = action.locked()
            && let Some(action) = guard.take()
        {
            action();
        }
    }

    /// Runs the action, but does not wait long: it may call into a store that hangs.
    fn run_bounded(self) {
        let (done, wait) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            self.run();
            drop(done);
        });
        let _ = wait.recv_timeout(Duration::from_secs(3));
    }
}

pub(crate) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

/// Stops the calling thread for good once the run is interrupted, so that it makes nothing new
/// and reports nothing about the processes being killed.
pub(crate) fn halt_if_interrupted() {
    while is_interrupted() {
        std::thread::park();
    }
}

/// Makes Ctrl-C, SIGTERM and SIGHUP end every adapter, remove every folder and server namespace that
/// the harness made, and exit with status 130. Under `nohup`, SIGHUP stays ignored.
///
/// [`Suite::main`](crate::Suite::main) calls this. It does nothing if the program already has a
/// handler from the `ctrlc` crate.
pub fn clean_up_on_interrupt() {
    let _ = sessionproof_faults::respecting_nohup(|| ctrlc::set_handler(clean_up_and_exit));
}

/// Ends the processes that a rule still holds, which a budget or a hang left no time to wait for.
/// Nothing can be run afterwards.
pub fn clean_up_before_exit() {
    if !PENDING.locked().is_empty() {
        clean_up();
    }
}

fn clean_up_and_exit() {
    clean_up();
    std::process::exit(130);
}

fn clean_up() {
    INTERRUPTED.store(true, Ordering::SeqCst);
    // A second pass is for what a thread was in the middle of making.
    for from in [Turn::Usual, Turn::Usual, Turn::Last] {
        let pending = PENDING.locked().split_off(&(from, 0));
        for action in pending.into_values().rev() {
            CleanupHandle(action).run_bounded();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
