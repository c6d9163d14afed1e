//! The rows that deleted sessions leave in a database.

use std::fs;

use super::every_kind::side_writes;
use super::{Table, chat, sqlite_file};
use crate::Capability;
use crate::engine::{Executor, Plan, Site};
use crate::harness::server::RowCounts;
use crate::harness::{Context, Depth, Stop, Verdict};
use crate::report::SkipReason;
use crate::rules::on_disk::contents;

pub(super) const RULES: Table = &[("age.deleted-rows", do_not_pile_up)];

/// The sessions that are made and deleted between two counts.
const BATCH: usize = 8;
/// This leaves room for a store that sweeps now and then.
const MOST_BATCHES: usize = 16;

fn do_not_pile_up(cx: &Context) -> Verdict {
    let site = match cx.can(Capability::Server) {
        true if cx.server().is_ok_and(|it| it.is_a_preset()) => Site::OwnServer,
        true => return Err(out_of_reach("only the rows of a preset server can be counted")),
        false => Site::Fast(Depth::Shallow),
    };
    let mut executor =
        Executor::after(cx, &Plan::at(site, cx.claims(), "connect; create s0; commit s0 e1"))?;
    let first = count(&mut executor)?;
    let (mut latest, mut growing) = (first.clone(), None::<Vec<String>>);
    for batch in 0..MOST_BATCHES {
        let start = executor.driver.link.history.len();
        (0..BATCH).try_for_each(|at| executor.run(life(cx, batch * BATCH + at)))?;
        let now = count(&mut executor)?;
        // A row that records each deletion is no litter.
        let has_grown =
            |table: &String| now.get(table) > Some(&(rows(&latest, table) + BATCH as u64));
        let tables = growing.get_or_insert_with(|| now.keys().cloned().collect());
        tables.retain(has_grown);
        if tables.is_empty() {
            return executor.run("audit");
        }
        let summary = format!(
            "{BATCH} sessions made and deleted; {} rows are left",
            now.values().sum::<u64>()
        );
        executor.driver.link.history.summarise(start, summary);
        latest = now;
    }
    let growth =
        |it: &String| format!("{it} went from {} rows to {}", rows(&first, it), latest[it]);
    let growth = Vec::from_iter(growing.iter().flatten().map(growth)).join(", and ");
    let explanation =
        format!("After {} sessions were made and deleted, {growth}.", BATCH * MOST_BATCHES);
    Err(executor.driver.link.history.fail("rows-pile-up", explanation))
}

fn rows(counts: &RowCounts, table: &str) -> u64 {
    counts.get(table).copied().unwrap_or(0)
}

/// A session with writes of every kind, from its start to its end. Each id is used twice.
fn life(cx: &Context, number: usize) -> String {
    let (session, entry) = (format!("s{}", 1 + number / 2), format!("e{number}"));
    let chat = if chat::is_worth_sending(cx) {
        chat::conversation(&session, &format!("m{number}-"))
    } else {
        String::new()
    };
    let beside = side_writes(cx, &format!("{entry}a"), number + 1);
    format!(
        "create {session}; entries {session}; {chat} commit {session} {entry}a {entry}b {entry}c {beside}; \
         annotate {session} set(title {number}); flush; entries {session}; delete {session}"
    )
}

/// A store may sweep as it opens or closes, so it does both first.
fn count(executor: &mut Executor) -> Verdict<RowCounts> {
    executor.run("reconnect; disconnect")?;
    let scratch = &executor.driver.link.scratch;
    let counts = match &scratch.server {
        Some(server) => server.count_rows().map_err(|cause| {
            out_of_reach(&format!("the server's rows cannot be counted: {cause}"))
        })?,
        None => {
            let mut counts = RowCounts::new();
            for (path, _) in contents(&scratch.place.dir)
                .iter()
                .filter(|(_, it)| it.starts_with(sqlite_file::MAGIC))
            {
                let mut log = scratch.place.dir.join(path).into_os_string();
                let database = fs::read(&log)?;
                log.push("-wal");
                let tables = sqlite_file::count_rows(&database, &fs::read(log).unwrap_or_default());
                // A store may have a database for each session.
                for (table, rows) in tables.into_iter().flatten() {
                    *counts.entry(format!("the table {table}")).or_default() += rows;
                }
            }
            counts
        }
    };
    if counts.values().all(|rows| *rows == 0) {
        return Err(out_of_reach("the store keeps no rows in SQLite or on a preset server"));
    }
    executor.run("connect").map(|()| counts)
}

fn out_of_reach(why: &str) -> Stop {
    Stop::NotMeasured(SkipReason::OutOfReach.because(why))
}
