//! Links that break and a server that dies: the rules of `specs/servers.md`.

mod aftermath;
mod mishap;
mod route;
mod stall;
mod trial;
mod turns;

use mishap::Mishap;
pub(super) use route::{goes_through_the_relay, relay};
use sessionproof_faults::LinkFault::{self, *};
use trial::{Aftermath, Bench};

use super::Table;
use super::operations::{self, Operation};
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

/// The commit of one entry, the batch, and then the rest.
fn every_operation(cx: &Context) -> Vec<Operation> {
    let mut all = operations::claimed(cx);
    all.insert(1, operations::batch(cx));
    all
}

fn cut(cx: &Context, faults: &[LinkFault]) -> Verdict {
    let mishaps: Vec<_> = faults.iter().copied().map(Mishap::Link).collect();
    sweep(cx, &mishaps, &every_operation(cx))
}

fn client_killed(cx: &Context) -> Verdict {
    let mut writes = every_operation(cx);
    writes.retain(|operation| operation.is_write);
    sweep(cx, &[Mishap::ClientKilled], &writes)
}

/// Each mishap at each turn of each operation, and of a first connection.
fn sweep(cx: &Context, mishaps: &[Mishap], operations: &[Operation]) -> Verdict {
    let mut struck = 0;
    for operation in operations {
        let mut bench = Bench::connected(cx, Aftermath::NothingIsLost)?;
        for mishap in mishaps {
            struck += each_turn(cx, |turn| bench.trial(operation, *mishap, turn))?;
        }
        bench.conclude()?;
    }
    for mishap in mishaps {
        struck += each_turn(cx, |turn| Bench::first_connection(cx, *mishap, turn))?;
    }
    tally(cx, struck, operations.len() + 1)
}

/// Tries one turn after another, until the operation has no more. Gives the number that were struck.
fn each_turn(
    cx: &Context,
    mut trial: impl FnMut(usize) -> Verdict<trial::Trial>,
) -> Verdict<usize> {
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
    let (mut bench, all) = (Bench::connected(cx, Aftermath::NothingIsLost)?, every_operation(cx));
    let mut cuts = 0;
    for operation in &all {
        cuts += usize::from(bench.trial(operation, Mishap::IdleCut, 0)?.was_struck);
    }
    bench.conclude()?;
    if cuts == 0 {
        cx.run.remark("the store keeps no link open between calls".to_owned());
        return Ok(());
    }
    tally(cx, cuts, all.len())
}

fn recovers(cx: &Context) -> Verdict {
    let mut bench = Bench::connected(cx, Aftermath::WorksAgain)?;
    let all = operations::claimed(cx);
    let (mut struck, read) = (0, all.iter().find(|operation| !operation.is_write));
    for operation in all.first().into_iter().chain(read) {
        struck += usize::from(bench.trial(operation, Mishap::IdleCut, 0)?.was_struck);
        struck += each_turn(cx, |turn| bench.trial(operation, Mishap::Link(LoseReply), turn))?;
    }
    bench.conclude()?;
    tally(cx, struck, 2)
}

fn server_killed(cx: &Context) -> Verdict {
    let mut bench = Bench::with_a_server_to_kill(cx)?;
    let all = every_operation(cx);
    let writes: Vec<_> = all.iter().filter(|it| it.is_write).take(cx.run.budget(2, 100)).collect();
    let mut kills = 0;
    for operation in &writes {
        // No turn has this position, so the kill follows the acknowledgement.
        let turns = bench.trial(operation, Mishap::ServerKilled, usize::MAX)?.turns;
        let last_turns = (0..turns).rev().take(cx.run.budget(3, 100));
        kills += 1 + last_turns.len();
        for turn in last_turns {
            bench.trial(operation, Mishap::ServerKilled, turn)?;
        }
    }
    bench.conclude()?;
    tally(cx, kills, writes.len())
}
