//! Ranges, cursors and limits.

use sessionproof_core::{Order, Window};

/// The rows that `window` selects and `keep` accepts, of rows sorted by `seq`.
pub(crate) fn select<'a, T>(
    rows: &'a [T],
    window: &Window,
    seq: impl Fn(&T) -> u64,
    keep: impl Fn(&&T) -> bool,
) -> Vec<&'a T> {
    let below = |bound| rows.partition_point(|row| seq(row) < bound);
    let through = |bound| rows.partition_point(|row| seq(row) <= bound);
    let mut start = window.from.map_or(0, below);
    let mut end = window.to.map_or(rows.len(), through);
    match window.order {
        Order::Asc => start = start.max(window.cursor.map_or(0, through)),
        Order::Desc => end = end.min(window.cursor.map_or(rows.len(), below)),
    }
    let kept = rows.get(start..end).unwrap_or_default().iter().filter(keep);
    let limit = window.limit.unwrap_or(usize::MAX);
    match window.order {
        Order::Asc => kept.take(limit).collect(),
        Order::Desc => kept.rev().take(limit).collect(),
    }
}
