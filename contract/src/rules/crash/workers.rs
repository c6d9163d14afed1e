//! Spreading one rule's work over the cores that the other crash rules leave idle.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread;

use crate::harness::Context;
use crate::sync::Locked;

/// Each worker may need processes of its own.
const MOST_WORKERS: usize = 8;
/// Fewer items than this do not pay for starting them.
const WORTH_SHARING: usize = 24;
const STACK_BYTES: usize = 16 << 20;

static CORES: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_WORKERS)
});
static WORKING: AtomicUsize = AtomicUsize::new(0);

/// Counts a thread as working, until it is dropped.
pub(super) struct Working(());

impl Working {
    pub fn start() -> Self {
        WORKING.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    fn on_idle_core() -> Option<Self> {
        let claim = |working| (working < *CORES).then_some(working + 1);
        WORKING.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim).ok().map(|_| Self(()))
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Works through `count` items, and gives the error of the earliest that fails, as one thread would.
pub(super) fn try_each<T, E: Send>(
    cx: &Context,
    count: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&Context, T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let items = Mutex::new(items.enumerate());
    let errors = Mutex::new(Vec::new());
    let work_on_next = |cx: &Context| {
        if !errors.locked().is_empty() {
            return None;
        }
        let (index, item) = items.locked().next()?;
        if let Err(error) = work(cx, item) {
            errors.locked().push((index, error));
        }
        Some(index)
    };
    let (run, store, work_on_next) = (cx.run, cx.store, &work_on_next);
    thread::scope(|scope| {
        while let Some(index) = work_on_next(cx) {
            if index + WORTH_SHARING < count
                && let Some(working) = Working::on_idle_core()
            {
                // If no thread can be had, this one does the work.
                let _ =
                    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                        let (_working, cx) = (working, Context::new(run, store));
                        while work_on_next(&cx).is_some() {}
                    });
            }
        }
    });
    let earliest =
        std::mem::take(&mut *errors.locked()).into_iter().min_by_key(|(index, _)| *index);
    earliest.map_or(Ok(()), |(_, error)| Err(error))
}
