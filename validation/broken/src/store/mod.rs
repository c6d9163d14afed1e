//! Defects that show without a crash, in files named after the pages of the specification.

mod base;
mod commits;
mod concurrency;
mod conventions;
mod edits;
mod files;
mod forks;
mod generated;
mod ids;
mod lifecycle;
mod log;
mod payloads;
mod plant;
mod restart;
mod rows;
mod scans;
mod scheduled;
mod server;
mod state;
mod tail;

use crate::Defect;

pub(crate) fn defects() -> Vec<Defect> {
    let tables = [
        lifecycle::defects,
        log::defects,
        restart::defects,
        server::defects,
        forks::defects,
        tail::defects,
        files::defects,
        rows::defects,
        ids::defects,
        payloads::defects,
        commits::defects,
        state::defects,
        scans::defects,
        concurrency::defects,
        scheduled::defects,
        generated::defects,
        edits::defects,
        conventions::defects,
    ];
    tables.iter().flat_map(|table| table()).collect()
}
