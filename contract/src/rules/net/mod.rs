//! Links that break and a server that dies: the rules of `specs/servers.md`.

mod bench;
mod stall;

use bench::{Aftermath, Bench, Trial};
use sessionproof_faults::LinkFault::{self, *};

use super::Table;
use super::operations::{self, PreparedCall};
use crate::Capability;
use crate::engine::Outage;
use crate::harness::{Context, Stop, Verdict};
use crate::text::counted;

pub(super) const RULES: Table = &[
    ("net.lost-request", |cx| cut(cx, &[LoseRequest])),
    ("net.lost-reply", |cx| cut(cx, &[LoseReply])),
    ("net.half-message", |cx| cut(cx, &[HalfRequest, HalfReply])),
    ("net.stall", stall::stall),
    ("net.client-killed", client_killed),
    ("net.idle", idle),
    ("net.recovers", recovers),
    ("crash.server-killed", server_killed),
];

fn cut(cx: &Context, faults: &[LinkFault]) -> Verdict {
    let outages: Vec<_> = faults.iter().copied().map(Outage::Link).collect();
    sweep(cx, &outages, &operations::with_a_batch(cx))
}

fn client_killed(cx: &Context) -> Verdict {
    let mut writes = operations::with_a_batch(cx);
    writes.retain(|operation| operation.is_write);
    sweep(cx, &[Outage::ClientKilled], &writes)
}

/// Each outage at each turn of each operation, and of a first connection.
fn sweep(cx: &Context, outages: &[Outage], operations: &[PreparedCall]) -> Verdict {
    let mut struck = 0;
    for operation in operations {
        let mut bench = Bench::new(cx, outages[0], Aftermath::NothingIsLost)?;
        for outage in outages {
            struck += each_turn(cx, |turn| bench.trial(operation, *outage, turn))?;
        }
        bench.conclude()?;
    }
    let create = cx.can(Capability::Lifecycle).then_some(["connect", "create s1"]);
    for steps in
        [["", "connect"]].into_iter().chain(create).chain([["connect; create s1", "commit s1 e1"]])
    {
        for outage in outages {
            struck += each_turn(cx, |turn| Bench::first_use(cx, steps, *outage, turn))?;
        }
    }
    tally(cx, struck, operations.len() + 1)
}

/// Tries one turn after another, until the operation has no more. Gives the number that were struck.
fn each_turn(cx: &Context, mut trial: impl FnMut(usize) -> Verdict<Trial>) -> Verdict<usize> {
    let mut struck = 0;
    for turn in 0..cx.run.budget(48, 400) {
        let trial = trial(turn)?;
        struck += usize::from(trial.was_struck);
        if !trial.was_struck && trial.turns <= turn + 1 {
            break;
        }
    }
    Ok(struck)
}

fn tally(cx: &Context, struck: usize, operations: usize) -> Verdict {
    if struck == 0 {
        return Err(Stop::unexercised("no link was there to break"));
    }
    cx.run.remark(format!("{} in {}", counted(struck, "fault"), counted(operations, "operation")));
    Ok(())
}

fn idle(cx: &Context) -> Verdict {
    let (mut bench, all) =
        (Bench::new(cx, Outage::IdleCut, Aftermath::NothingIsLost)?, operations::with_a_batch(cx));
    let mut cuts = 0;
    for operation in &all {
        cuts += usize::from(bench.trial(operation, Outage::IdleCut, 0)?.was_struck);
    }
    bench.conclude()?;
    if cuts == 0 {
        cx.run.remark("the store keeps no link open between calls".to_owned());
        return Ok(());
    }
    tally(cx, cuts, all.len())
}

fn recovers(cx: &Context) -> Verdict {
    let mut bench = Bench::new(cx, Outage::IdleCut, Aftermath::WorksAgain)?;
    let all = operations::claimed(cx);
    let (mut struck, read) = (0, all.iter().find(|operation| !operation.is_write));
    for operation in all.first().into_iter().chain(read) {
        struck += usize::from(bench.trial(operation, Outage::IdleCut, 0)?.was_struck);
        struck += each_turn(cx, |turn| bench.trial(operation, Outage::Link(LoseReply), turn))?;
    }
    bench.conclude()?;
    tally(cx, struck, 2)
}

fn server_killed(cx: &Context) -> Verdict {
    let mut bench = Bench::new(cx, Outage::ServerKilled, Aftermath::NothingIsLost)?;
    let all = operations::with_a_batch(cx);
    let writes: Vec<_> = all.iter().filter(|it| it.is_write).take(cx.run.budget(2, 100)).collect();
    let mut kills = 0;
    for operation in &writes {
        // No turn has this position, so the kill follows the acknowledgement.
        let turns = bench.trial(operation, Outage::ServerKilled, usize::MAX)?.turns;
        let last_turns = (0..turns).rev().take(cx.run.budget(3, 100));
        kills += 1 + last_turns.len();
        for turn in last_turns {
            bench.trial(operation, Outage::ServerKilled, turn)?;
        }
    }
    bench.conclude()?;
    tally(cx, kills, writes.len())
}
