//! Failed calls that come in pairs, after a crash, long before one, or among reads.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use sessionproof_faults::Fault::{Io, NoSpace, ShortThenNoSpace, TooManyFiles};

use super::crashes::Crash;
use super::failing_calls::{Failure, aimed_at, going_on, rounds, tally};
use super::second_crash::states_to_recover_from;
use super::workloads::{self, TWO_SESSIONS};
use crate::engine::{
    FailingCall, Fault, Origin, Plan, Sampling, Working, check, check_each, recording_of, spread,
};
use crate::harness::{Context, Verdict};
use crate::rules::generated::strategy;
use crate::rules::operations::{self, Sessions};
use crate::rules::table::Table;

pub(in crate::rules) const RULES: Table = &[
    ("fault.clean-up", clean_up),
    ("fault.recovery", recovery),
    ("fault.later-commits", later_commits),
    ("fault.reads", reads),
    ("fault.generated", generated),
];

/// Each strikes one call, and a write gets the first, which leaves the most to clean up.
const ONCE: [Failure; 2] = [(ShortThenNoSpace, false), (Io, false)];

/// One fault for each call of the judged steps, or for an even sample of them.
fn each_call(cx: &Context, plan: &Plan, most: usize) -> Verdict<Vec<(usize, FailingCall)>> {
    let mut rounds = rounds(&recording_of(cx, plan)?, &ONCE, false);
    let mut calls = rounds.swap_remove(0);
    // The rotation has given every other write `EIO`.
    let shorts = rounds.into_iter().flatten().filter(|(_, it)| it.error == ShortThenNoSpace);
    calls.extend(shorts);
    Ok(spread(calls, most).collect())
}

/// A plan for each kind of write, with all that it needs in place.
fn writes(cx: &Context) -> Vec<Plan> {
    let sessions = Sessions::of_trial(1);
    let setup = format!("create s0; commit s0 b1; {}", sessions.preparation(cx, false));
    let writes = operations::claimed(cx).into_iter().filter(|it| it.is_write && it.stands_alone());
    writes.map(|it| Plan::recorded(cx.claims(), &setup, &it.text(&sessions, "w"))).collect()
}

fn clean_up(cx: &Context) -> Verdict {
    let (_working, mut faults) = (Working::start(), 0);
    for (number, plan) in writes(cx).into_iter().enumerate() {
        let mut pairs = Vec::new();
        let most = if number == 0 { cx.run.samples(12, 200) } else { cx.run.budget(2, 200) };
        for (position, first) in each_call(cx, &plan, most)? {
            let struck = going_on(cx, &plan, position, first, 1);
            let Some(recorded) = check(cx, &struck)? else { continue };
            let request = recorded
                .spans()
                .filter(|(stage, _)| stage.step == position && stage.outcome.is_none());
            let calls: Vec<_> = request.flat_map(|(_, points)| recorded.calls(points)).collect();
            let after = calls
                .iter()
                .rposition(|call| call.injected().is_some())
                .map_or(calls.len(), |at| at + 1);
            let seconds = (after..calls.len()).filter_map(|at| aimed_at(&calls, at, (Io, false)));
            pairs.extend(seconds.map(|it| struck.with_fault(position, Fault::Call(it))));
        }
        faults += check_each(cx, &spread(pairs, most * 2).collect::<Vec<_>>())?;
    }
    tally(cx, faults, " after another", "the store makes no file call after one that failed")
}

fn recovery(cx: &Context) -> Verdict {
    let (_working, mut faults) = (Working::start(), 0);
    for crashed in
        states_to_recover_from(cx, Crash::Process, [cx.run.samples(2, 10), cx.run.budget(1, 10)])?
    {
        let plan = Plan { origin: Origin::Crash(crashed), ..workloads::recovery(cx, "s1") };
        let calls = each_call(cx, &plan, cx.run.samples(14, 200))?;
        let plans: Vec<_> =
            calls.into_iter().map(|(at, call)| going_on(cx, &plan, at, call, 1)).collect();
        faults += check_each(cx, &plans)?;
    }
    tally(cx, faults, " after a crash", "no crash in a commit leaves a file call to fail")
}

fn later_commits(cx: &Context) -> Verdict {
    let _working = Working::start();
    let (plan, commits) =
        (Plan::recorded(cx.claims(), TWO_SESSIONS, "commit s1 e3 *700"), cx.run.budget(40, 300));
    let calls = each_call(cx, &plan, cx.run.samples(6, 40))?;
    let plans: Vec<_> =
        calls.into_iter().map(|(at, call)| going_on(cx, &plan, at, call, commits)).collect();
    let more = format!(", with {commits} commits after each");
    tally(cx, check_each(cx, &plans)?, &more, "a commit makes no file call that could fail")
}

fn reads(cx: &Context) -> Verdict {
    let (_working, mut faults) = (Working::start(), 0);
    let sessions = Sessions::of_trial(1);
    let setup = format!("create s0; commit s0 b1; {}", sessions.preparation(cx, true));
    let others = operations::claimed(cx).into_iter().skip(1).filter(|it| it.stands_alone());
    let others = others
        .filter(|it| it.is_write || cx.run.settings.thorough)
        .map(|it| it.text(&sessions, "w"));
    let everyday =
        ["entries s1", "commit s1 w", "create s1 -> any", "open s1", "list"].map(str::to_owned);
    for (number, work) in everyday.into_iter().chain(others).enumerate() {
        let mut plan = Plan { records_reads: true, ..Plan::recorded(cx.claims(), &setup, &work) };
        // Most stores do their reading as they connect, or at the first call.
        let connect = plan.first_recorded();
        plan.steps[connect].judged = number == 0;
        plan.steps.last_mut().into_iter().for_each(|disconnect| disconnect.judged = number == 1);
        let rounds = rounds(&recording_of(cx, &plan)?, &[(Io, false), (TooManyFiles, false)], true);
        let most = if number < 2 { cx.run.samples(16, 200) } else { cx.run.budget(3, 200) };
        let calls = spread(rounds.into_iter().flatten().collect(), most);
        let plans: Vec<_> = calls.map(|(at, call)| going_on(cx, &plan, at, call, 1)).collect();
        faults += check_each(cx, &plans)?;
    }
    tally(
        cx,
        faults,
        " in opens and reads",
        "the store opens and reads no file after it has been written",
    )
}

fn generated(cx: &Context) -> Verdict {
    let _working = Working::start();
    let sessions = Sessions::of_trial(1);
    let operations =
        operations::claimed(cx).into_iter().filter(|it| it.is_write && it.stands_alone());
    let mut kinds: Vec<_> = operations.map(|it| it.text(&sessions, "$W")).collect();
    kinds.extend(vec!["create s1; commit s1 $W *700".to_owned(); kinds.len()]);
    kinds.extend(["audit", "disconnect; connect"].map(str::to_owned));
    let failure =
        (select(&[ShortThenNoSpace, Io, NoSpace][..]), 0..4_usize, prop::bool::weighted(0.25));
    let histories = (vec(select(kinds), 3..8), vec((any::<Index>(), failure), 2..=3));
    let plan = |(steps, faults): (Vec<String>, Vec<(Index, _)>)| {
        let work: String =
            steps.iter().zip(1..).map(|(it, n)| it.replace("$W", &format!("w{n}")) + ";").collect();
        let mut plan =
            Plan::recorded(cx.claims(), &sessions.preparation(cx, false), &(work + "audit"));
        let first = plan.first_recorded();
        for (place, (error, spared, lasting)) in faults {
            let call = FailingCall { error, on_reads: false, spared, lasting };
            place.get_mut(&mut plan.steps[first..]).faults.push(Fault::Call(call));
        }
        Plan { sampling: Sampling::AfterAFault, ..plan }
    };
    let plans: Vec<_> =
        strategy::values(cx, histories).take(cx.run.samples(24, 1_000)).map(plan).collect();
    match check_each(cx, &plans)? {
        0 => tally(cx, 0, "", "the store makes no file call here that could fail"),
        struck => {
            cx.run.remark(format!("{} histories, {struck} with a failed call", plans.len()));
            Ok(())
        }
    }
}
