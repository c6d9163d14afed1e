//! The rules of `specs/interrupted-edits.md`, and the work that they interrupt.

use super::crashes::Crash::{Power, Process};
use super::crashes::crash;
use super::failing_calls::fail_calls;
use super::workloads::Workload;
use crate::engine::Plan;
use crate::rules::Table;

pub(in crate::rules) const RULES: Table = &[
    ("crash.pop", |cx| crash(cx, Process, &POP)),
    ("power.pop", |cx| crash(cx, Power, &POP)),
    ("fault.pop", |cx| fail_calls(cx, &POP)),
    ("crash.rewind", |cx| crash(cx, Process, &REWIND)),
    ("power.rewind", |cx| crash(cx, Power, &REWIND)),
    ("fault.rewind", |cx| fail_calls(cx, &REWIND)),
    ("crash.update", |cx| crash(cx, Process, &UPDATE)),
    ("power.update", |cx| crash(cx, Power, &UPDATE)),
    ("fault.update", |cx| fail_calls(cx, &UPDATE)),
    ("crash.compact", |cx| crash(cx, Process, &COMPACT)),
    ("power.compact", |cx| crash(cx, Power, &COMPACT)),
    ("fault.compact", |cx| fail_calls(cx, &COMPACT)),
    ("crash.metadata", |cx| crash(cx, Process, &METADATA)),
    ("power.metadata", |cx| crash(cx, Power, &METADATA)),
    ("fault.metadata", |cx| fail_calls(cx, &METADATA)),
    ("crash.recent", |cx| crash(cx, Process, &RECENT)),
    ("power.recent", |cx| crash(cx, Power, &RECENT)),
    ("fault.recent", |cx| fail_calls(cx, &RECENT)),
    ("crash.paged-listing", |cx| crash(cx, Process, &PAGES)),
    ("power.paged-listing", |cx| crash(cx, Power, &PAGES)),
    ("fault.paged-listing", |cx| fail_calls(cx, &PAGES)),
    ("crash.owners", |cx| crash(cx, Process, &OWNERS)),
    ("power.owners", |cx| crash(cx, Power, &OWNERS)),
    ("fault.owners", |cx| fail_calls(cx, &OWNERS)),
];

/// Each starts from a session to work on, and one that must come to no harm.
macro_rules! workload {
    ($setup:literal, $work:literal) => {
        Workload {
            plans: |cx| {
                let setup =
                    concat!("create s0; commit s0 e1; create s1; commit s1 e1 e2 *300;", $setup);
                vec![Plan::recorded(cx.claims(), setup, $work)]
            },
            shares: 1,
            is_long: false,
        }
    };
}

// Each edit is made twice, since a session's first may take another path.
const POP: Workload = workload!("commit s1 e3 *700", "pop s1; pop s1");
const REWIND: Workload = workload!("commit s1 e3 e4 e5 *700", "rewind s1 e4; rewind s1 e1");
const UPDATE: Workload = workload!("commit s1 e3 *700", "update s1 e2 *1500; update s1 e1");
const COMPACT: Workload =
    workload!("commit s1 e3 e4 *700", "compact s1 e2 c1 c2 *400; compact s1 e3 c3");
const METADATA: Workload = workload!(
    "annotate s1 set(a 1) set(b 1)",
    "annotate s1 set(a 2) unset(b); annotate s1 set(c 3)"
);

// A read in the set-up is made again on every crash state.
const RECENT: Workload = workload!("entries s1 last=2", "commit s1 e3 *700; commit s1 e4");
const PAGES: Workload = workload!("list limit=2", "create s2; commit s2 e1; delete s1");

const OWNERS: Workload =
    workload!("owner guest", "create s2; commit s2 e1 *300; fork s2 s3; delete s2");
