//! Writes of every kind that a store claims.

use crate::Capability;
use crate::harness::Context;

/// One write of each kind beside the log, as terms of a `commit` step. Each round's are different.
pub(super) fn side_writes(cx: &Context, entry: &str, round: usize) -> String {
    let writes = [
        (
            Capability::Values,
            format!("set(ui k {round}) set(ui k{round} true) unset(ui k{})", round - 1),
        ),
        (Capability::BinaryValues, format!("bytes(vec k{round} \"AP8K\")")),
        (
            Capability::Lists,
            format!("append(queue a {round}) clear(queue b) append(queue b {round})"),
        ),
        (
            Capability::Usage,
            format!("usage(u{round} input={round} output=2 cost=0.25 entry={entry})"),
        ),
        (
            Capability::Projections,
            format!("project(latest source={entry} order={round} {{\"n\":{round}}})"),
        ),
        (Capability::Alarms, format!("alarm({round}000)")),
    ];
    let claimed = writes.into_iter().filter(|(capability, _)| cx.can(*capability));
    claimed.map(|(_, write)| write).collect::<Vec<_>>().join(" ")
}
