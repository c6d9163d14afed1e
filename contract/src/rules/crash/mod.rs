//! Process crashes, power loss and failing I/O: the rules of `specs/crashes.md`.
//!
//! A workload's script is recorded, a sample of its crash states is judged, and a failure is
//! confirmed, traced to its causes, shrunk and explained.

mod causes;
mod crashes;
pub(super) mod edits;
mod examine;
mod explain;
mod investigate;
mod judge;
mod kill;
mod litter;
pub(super) mod migration;
mod player;
mod record;
mod recorded;
mod sample;
mod script;
mod second_crash;
mod second_writer;
mod server_folder;
mod shrink;
mod storage;
mod strikes;
mod trials;
mod workers;
mod workloads;

use crashes::Cause::{Power, Process};
use crashes::crash;
pub(super) use record::Start;
pub(super) use script::run_lines;
use second_crash::recovery;
use strikes::strike;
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
    ("power.after-crash", second_crash::power_after_crash),
    ("power.integrity", |cx| crash(cx, Power, &INTEGRITY)),
    ("fault.connect", |cx| strike(cx, &CONNECT)),
    ("fault.create", |cx| strike(cx, &CREATE)),
    ("fault.commit", |cx| strike(cx, &COMMIT)),
    ("fault.multi-write", |cx| strike(cx, &MULTI_WRITE)),
    ("fault.batch", |cx| strike(cx, &BATCH)),
    ("fault.large", |cx| strike(cx, &LARGE)),
    ("fault.state", |cx| strike(cx, &STATE)),
    ("fault.fork", |cx| strike(cx, &FORK)),
    ("fault.import", |cx| strike(cx, &IMPORT)),
    ("fault.delete", |cx| strike(cx, &DELETE)),
    ("fault.upkeep", |cx| strike(cx, &UPKEEP)),
];
