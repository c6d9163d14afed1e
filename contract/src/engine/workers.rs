//! Spreading one rule's work over the cores that the other crash rules leave idle.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::harness::Context;
use crate::pool::{cores, try_map_with_helpers};

/// Each worker may need processes of its own.
const MOST_WORKERS: usize = 8;
/// Fewer items than this do not pay for starting them.
const WORTH_SHARING: usize = 24;

static CORES: LazyLock<usize> = LazyLock::new(|| cores().min(MOST_WORKERS));
static WORKING: AtomicUsize = AtomicUsize::new(0);

/// Counts a thread as working, until it is dropped.
pub(crate) struct Working(());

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
    // The first item is done alone, since a broken store often fails on it.
    let recruit = |position| {
        let is_worth_it = position > 0 && position + WORTH_SHARING <= count;
        Some((is_worth_it.then(Working::on_idle_core)??, cx.with_claims(cx.claims().clone())))
    };
    try_map_with_helpers(items, recruit, |helper, item| work(helper.map_or(cx, |it| &it.1), item))
        .map(drop)
}
