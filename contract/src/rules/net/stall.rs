//! A server that answers only after the client has given up.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use sessionproof_faults::LinkFault::{HoldReply, HoldRequest};

use super::bench::{Aftermath, Bench};
use crate::engine::Outage;
use crate::harness::{Context, Stop, Verdict};
use crate::machine::Stopwatch;
use crate::pool::try_map;
use crate::rules::operations;
use crate::text::counted;

/// Longer than the five seconds that several clients wait by default.
const LONGEST_STALL: Duration = Duration::from_secs(6);
/// A default run starts no stall after this.
const TIME_TO_SPEND: Duration = Duration::from_secs(8);
/// The trials only wait, so several are under way at once.
const AT_ONCE: usize = 4;

pub(super) fn stall(cx: &Context) -> Verdict {
    let (thorough, timeout) = (cx.run.settings.thorough, cx.run.settings.timeout);
    let limit = if thorough { timeout / 2 } else { LONGEST_STALL.min(timeout / 2) };
    let mut bench = Bench::new(cx, Outage::Link(HoldReply), Aftermath::NothingIsLost)?;
    let mut trials = Vec::new();
    for (position, operation) in operations::with_a_batch(cx).into_iter().enumerate() {
        let turns = bench.trial(&operation, Outage::Link(HoldReply), usize::MAX)?.turns;
        // The last turn is the one that takes effect. Reads follow the commit.
        let rank = if position == 0 { 0 } else { 1 + usize::from(operation.is_write) };
        for (turn, fault) in (0..turns).flat_map(|turn| [(turn, HoldReply), (turn, HoldRequest)]) {
            trials.push(((turns - turn, rank), operation.clone(), turn, fault));
        }
    }
    drop(bench);
    trials.sort_by_key(|(order, ..)| *order);

    let (planned, stopwatch) = (trials.len(), Stopwatch::start());
    let (given_up, has_waited) = (AtomicUsize::new(0), AtomicBool::new(false));
    try_map(trials.into_iter(), AT_ONCE, |(_, operation, turn, fault)| {
        let never_gives_up =
            has_waited.load(Ordering::SeqCst) && given_up.load(Ordering::SeqCst) == 0;
        if never_gives_up || (!thorough && stopwatch.elapsed() > TIME_TO_SPEND) {
            return Ok(());
        }
        let cx = Context::new(cx.run, cx.store);
        let mut bench = Bench::new(&cx, Outage::Link(HoldReply), Aftermath::NothingIsLost)?;
        let trial = bench.trial(&operation, Outage::Stall(fault, limit), turn)?;
        bench.conclude()?;
        has_waited.fetch_or(trial.was_outwaited, Ordering::SeqCst);
        given_up.fetch_add(usize::from(trial.was_struck && !trial.was_outwaited), Ordering::SeqCst);
        Verdict::Ok(())
    })?;
    match given_up.into_inner() {
        0 => Err(Stop::unexercised(format!(
            "the store waited {limit:?} for its server and did not give up; give its client a shorter time limit"
        ))),
        stalls => {
            cx.run
                .remark(format!("{} of {planned} outlasted the client", counted(stalls, "stall")));
            Ok(())
        }
    }
}
