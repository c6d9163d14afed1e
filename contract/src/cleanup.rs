//! Undoes what the harness made, when its owner is dropped or the run is interrupted.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;

use crate::sync::Locked;

type Action = Mutex<Option<Box<dyn FnOnce() + Send>>>;

static PENDING: Mutex<BTreeMap<u64, Weak<Action>>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(0);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// An action that runs exactly once: on drop, on Ctrl-C, or when its owner is abandoned.
pub(crate) struct Cleanup {
    id: u64,
    action: Arc<Action>,
}

impl Cleanup {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        let action: Arc<Action> = Arc::new(Mutex::new(Some(Box::new(action))));
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        PENDING.locked().insert(id, Arc::downgrade(&action));
        Self { id, action }
    }

    /// Lets someone else run the action, should the owner's thread hang.
    pub fn handle(&self) -> CleanupHandle {
        CleanupHandle(Arc::downgrade(&self.action))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.handle().run();
        PENDING.locked().remove(&self.id);
    }
}

pub(crate) struct CleanupHandle(Weak<Action>);

impl CleanupHandle {
    pub fn is_pending(&self) -> bool {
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
    pub fn run_bounded(self) {
        let (done, wait) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            self.run();
            drop(done);
        });
        let _ = wait.recv_timeout(Duration::from_secs(3));
    }
}

/// Stops the calling thread for good once the run is interrupted, so that it makes nothing new
/// and reports nothing about the processes being killed.
pub(crate) fn halt_if_interrupted() {
    while INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

/// Makes Ctrl-C and SIGTERM end every adapter, remove every folder and server namespace that the
/// harness made, and exit with status 130.
///
/// [`Suite::main`](crate::Suite::main) calls this. It does nothing if the program already has a
/// handler from the `ctrlc` crate.
pub fn clean_up_on_interrupt() {
    let _ = ctrlc::set_handler(|| {
        INTERRUPTED.store(true, Ordering::SeqCst);
        // Twice, for what a thread was in the middle of making.
        for _ in 0..2 {
            let pending = std::mem::take(&mut *PENDING.locked());
            for action in pending.into_values().rev() {
                CleanupHandle(action).run_bounded();
            }
            std::thread::sleep(Duration::from_millis(30));
        }
        std::process::exit(130);
    });
}
