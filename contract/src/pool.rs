//! One queue of work, shared among threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::sync::Locked;

/// A helper may call into a store.
const STACK_BYTES: usize = 16 << 20;

/// The number of cores that this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Works through the items in order on this many threads, and gives their results in that order.
///
/// # Errors
/// That of the earliest item that fails. No item is started after a failure.
pub fn try_map<I, T: Send, E: Send>(
    items: impl ExactSizeIterator<Item = I> + Send,
    threads: usize,
    work: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let mut helpers = 1..threads.min(items.len());
    try_map_with_helpers(items, |_| helpers.next(), |_, item| work(item))
}

/// As [`try_map`], on this thread and on as many more as `recruit` gives.
///
/// Before each item that this thread works on, `recruit` is called with the item's position until
/// it gives none. What it gives belongs to a new thread, and is passed to `work` there.
pub(crate) fn try_map_with_helpers<I, T: Send, E: Send, H: Send>(
    items: impl Iterator<Item = I> + Send,
    mut recruit: impl FnMut(usize) -> Option<H>,
    work: impl Fn(Option<&H>, I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (items, has_failed) = (Mutex::new(items.enumerate()), AtomicBool::new(false));
    let results = Mutex::new(Vec::new());
    let next = &|| if has_failed.load(Ordering::Relaxed) { None } else { items.locked().next() };
    let work_on = &|helper: Option<&H>, (position, item): (usize, I)| {
        let result = work(helper, item);
        has_failed.fetch_or(result.is_err(), Ordering::Relaxed);
        results.locked().push((position, result));
    };
    thread::scope(|scope| {
        while let Some((position, item)) = next() {
            while let Some(helper) = recruit(position) {
                let help =
                    move || std::iter::from_fn(next).for_each(|it| work_on(Some(&helper), it));
                // If no thread can be had, the others do the work.
                if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help).is_err()
                {
                    break;
                }
            }
            work_on(None, (position, item));
        }
    });
    let mut results = std::mem::take(&mut *results.locked());
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::try_map;

    #[test]
    fn results_keep_their_order_and_the_earliest_error_wins() {
        let together = Barrier::new(3);
        let doubled = try_map(0..6, 3, |number| {
            together.wait();
            Ok::<_, ()>(number * 2)
        });
        assert_eq!(doubled, Ok(vec![0, 2, 4, 6, 8, 10]));
        let failed = try_map(0..6, 3, |number| {
            assert!(number < 3, "an item was started after a failure");
            together.wait();
            Err::<(), _>(number)
        });
        assert_eq!(failed, Err(0));
    }
}
