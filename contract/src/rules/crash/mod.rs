//! Process crashes, power loss and failing I/O: the rules of `specs/crashes.md`.

pub(super) mod combined;
mod crashes;
pub(super) mod edits;
mod failing_calls;
mod kill;
mod litter;
mod second_crash;
mod thresholds;
mod workloads;

use crashes::Crash::{Power, Process};
use crashes::crash;
pub(super) use crashes::{Crash, crash_each};
use failing_calls::fail_calls;
pub(super) use failing_calls::fail_calls_of;
use second_crash::recovery;
use thresholds::thresholds;
pub(super) use workloads::TWO_SESSIONS;
use workloads::*;

use super::Table;

pub(super) const RULES: Table = &[
    ("crash.connect", |cx| crash(cx, Process, &CONNECT)),
    ("crash.create", |cx| crash(cx, Process, &CREATE)),
    ("crash.commit", |cx| crash(cx, Process, &COMMIT)),
    ("crash.multi-write", |cx| crash(cx, Process, &MULTI_WRITE)),
    ("crash.batch", |cx| crash(cx, Process, &BATCH)),
    ("crash.large", |cx| crash(cx, Process, &LARGE)),
    ("crash.state", |cx| crash(cx, Process, &STATE)),
    ("crash.fork", |cx| crash(cx, Process, &FORK)),
    ("crash.import", |cx| crash(cx, Process, &IMPORT)),
    ("crash.delete", |cx| crash(cx, Process, &DELETE)),
    ("crash.upkeep", |cx| crash(cx, Process, &UPKEEP)),
    ("crash.mixed", |cx| crash(cx, Process, &MIXED)),
    ("crash.recovery", |cx| recovery(cx, Process)),
    ("crash.thresholds", |cx| thresholds(cx, Process)),
    ("crash.kill", kill::kill),
    ("crash.litter", litter::litter),
    ("power.connect", |cx| crash(cx, Power, &CONNECT)),
    ("power.create", |cx| crash(cx, Power, &CREATE)),
    ("power.commit", |cx| crash(cx, Power, &COMMIT)),
    ("power.multi-write", |cx| crash(cx, Power, &MULTI_WRITE)),
    ("power.batch", |cx| crash(cx, Power, &BATCH)),
    ("power.large", |cx| crash(cx, Power, &LARGE)),
    ("power.state", |cx| crash(cx, Power, &STATE)),
    ("power.fork", |cx| crash(cx, Power, &FORK)),
    ("power.import", |cx| crash(cx, Power, &IMPORT)),
    ("power.delete", |cx| crash(cx, Power, &DELETE)),
    ("power.upkeep", |cx| crash(cx, Power, &UPKEEP)),
    ("power.mixed", |cx| crash(cx, Power, &MIXED)),
    ("power.recovery", |cx| recovery(cx, Power)),
    ("power.thresholds", |cx| thresholds(cx, Power)),
    ("power.after-crash", second_crash::power_after_crash),
    ("power.integrity", |cx| crash(cx, Power, &INTEGRITY)),
    ("fault.connect", |cx| fail_calls(cx, &CONNECT)),
    ("fault.create", |cx| fail_calls(cx, &CREATE)),
    ("fault.commit", |cx| fail_calls(cx, &COMMIT)),
    ("fault.multi-write", |cx| fail_calls(cx, &MULTI_WRITE)),
    ("fault.batch", |cx| fail_calls(cx, &BATCH)),
    ("fault.large", |cx| fail_calls(cx, &LARGE)),
    ("fault.state", |cx| fail_calls(cx, &STATE)),
    ("fault.fork", |cx| fail_calls(cx, &FORK)),
    ("fault.import", |cx| fail_calls(cx, &IMPORT)),
    ("fault.delete", |cx| fail_calls(cx, &DELETE)),
    ("fault.upkeep", |cx| fail_calls(cx, &UPKEEP)),
];
