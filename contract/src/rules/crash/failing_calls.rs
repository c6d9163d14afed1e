//! The rules that make a workload's file calls fail: `fault.`.

use std::collections::HashMap;

use sessionproof_faults::Fault::{Io, NoSpace, Short, ShortThenNoSpace};
use sessionproof_faults::{Call, CallKind};

use super::workloads::Workload;
use crate::engine::{
    FailingCall, Fault, Plan, Recorded, Sampling, Step, Working, check_each, recording_of, spread,
};
use crate::harness::{Context, Stop, Verdict};
use crate::text::counted;
use crate::{Durability, Writers};

/// An error, and whether it goes on until the request is answered.
pub(super) type Failure = (sessionproof_faults::Fault, bool);

/// A short write is also tried with lasting errors after it, because Node ignores the first error
/// and tries the write again.
const FAILURES: [Failure; 6] = [
    (ShortThenNoSpace, true),
    (Io, false),
    (NoSpace, true),
    (Io, true),
    (NoSpace, false),
    (ShortThenNoSpace, false),
];
/// However many calls a plan has, this many of them get another fault in the next round.
const SECOND_ROUND: usize = 3;

pub(super) fn fail_calls(cx: &Context, workload: &Workload) -> Verdict {
    fail_calls_of(cx, (workload.plans)(cx), workload.is_long)
}

pub(in crate::rules) fn fail_calls_of(cx: &Context, plans: Vec<Plan>, is_long: bool) -> Verdict {
    let _working = Working::start();
    let (mut calls, mut faults) = (0, 0);
    for plan in plans {
        let mut rounds = rounds(&recording_of(cx, &plan)?, &FAILURES, false);
        calls += rounds[0].len();
        let quota = cx.run.samples(24, 400);
        if is_long {
            rounds = vec![spread(rounds.swap_remove(0), quota / 2).collect()];
        }
        let first_round = rounds[0].len();
        let failing = rounds.into_iter().flatten().take(quota.max(first_round + SECOND_ROUND));
        // A store that survives crashes is reopened after every fault anyway, from a crash state.
        let reopens_all = cx.run.settings.thorough || cx.claims().durability < Durability::Process;
        let mut plans = Vec::new();
        for (index, (position, call)) in failing.enumerate() {
            if position + 1 < plan.steps.len() && (reopens_all || index < first_round) {
                plans.push(reopened_at_once(cx, &plan, position, call));
            }
            plans.push(going_on(cx, &plan, position, call, 1));
        }
        faults += check_each(cx, &plans)?;
    }
    if calls > 0 && faults == 0 {
        return Err(Stop::unexercised(
            "the store's file calls differ from run to run, and no fault struck",
        ));
    }
    tally(
        cx,
        faults,
        &format!(" in {}", counted(calls, "file call")),
        "the store makes no file call here that could fail",
    )
}

pub(super) fn tally(cx: &Context, faults: usize, more: &str, if_none: &str) -> Verdict {
    if faults == 0 {
        return Err(Stop::unexercised(if_none));
    }
    cx.run.remark(format!("{}{more}", counted(faults, "fault")));
    Ok(())
}

/// The fault for the call at this position among those of one step, if that can suffer it.
pub(super) fn aimed_at(
    calls: &[&Call],
    position: usize,
    (error, lasting): Failure,
) -> Option<FailingCall> {
    let is_read = |call: &Call| call.kind() == CallKind::Read;
    let on_reads = is_read(calls[position]);
    let is_exposed = |call: &&&Call| {
        call.can_suffer(error) && is_read(call) == on_reads && call.injected().is_none()
    };
    let spared = calls[..position].iter().filter(is_exposed).count();
    calls[position].can_suffer(error).then_some(FailingCall { error, on_reads, spared, lasting })
}

/// Every failure for every file call of the judged steps, with the step's position. In each round,
/// every call fails once. Successive calls start at different failures, so one round tries them all.
pub(super) fn rounds(
    recorded: &Recorded,
    failures: &[Failure],
    on_reads: bool,
) -> Vec<Vec<(usize, FailingCall)>> {
    let mut rounds = vec![Vec::new(); failures.len() + 1];
    let mut turns = HashMap::new();
    for (stage, points) in recorded.spans().filter(|(stage, _)| stage.judged) {
        let is_wanted =
            |call: &&Call| call.number().is_some() && (call.kind() == CallKind::Read) == on_reads;
        let calls: Vec<_> = recorded.calls(points).filter(is_wanted).collect();
        for (index, call) in calls.iter().enumerate() {
            let mut failing: Vec<_> =
                failures.iter().filter_map(|it| aimed_at(&calls, index, *it)).collect();
            let turn: &mut usize = turns.entry(call.kind()).or_default();
            let first = turn.checked_rem(failing.len()).unwrap_or(0);
            *turn += 1;
            failing.rotate_left(first);
            // Only a sync that fails once shows a store that trusts its retry.
            if call.kind() == CallKind::Sync {
                failing.sort_by_key(|it| it.lasting);
                failing.get_mut(1..).into_iter().for_each(<[_]>::reverse);
            }
            // A short write alone is no failure, so it is never the only fault that a call gets.
            aimed_at(&calls, index, (Short, false))
                .into_iter()
                .for_each(|it| failing.insert(1, it));
            rounds.iter_mut().zip(failing).for_each(|(round, call)| round.push((stage.step, call)));
        }
    }
    rounds
}

/// The plan with the failing call, and with no work after that step.
fn struck(plan: &Plan, position: usize, call: FailingCall) -> Plan {
    let mut plan = plan.clone().ending_after(position).judging(|step| step >= position);
    plan.steps[position].faults.push(Fault::Call(call));
    Plan { unusual_only: false, sampling: Sampling::AfterAFault, ..plan }
}

/// After the fault the caller commits to the session so many times, and reads it back.
pub(super) fn going_on(
    cx: &Context,
    plan: &Plan,
    position: usize,
    call: FailingCall,
    commits: usize,
) -> Plan {
    let (session, mut plan) = (plan.session_at(position), struck(plan, position, call));
    let end = plan.steps.len() - 1;
    if position < end {
        let id = |number| if commits == 1 { "later".to_owned() } else { format!("later{number}") };
        let commits: String =
            (1..=commits).map(|it| format!("commit {session} {}; flush;", id(it))).collect();
        plan.steps.splice(
            end..end,
            Step::all(cx.claims(), &format!("create {session}; {commits} audit")),
        );
    }
    plan
}

/// After the fault the store is opened again, before a later commit can repair any damage. Where
/// there may be many writers, another process must be able to write while the first is connected.
fn reopened_at_once(cx: &Context, plan: &Plan, position: usize, call: FailingCall) -> Plan {
    let (session, mut plan) = (plan.session_at(position), struck(plan, position, call));
    if cx.claims().writers == Writers::Many {
        plan.steps.pop();
        let second_writer =
            format!("flush; peer; audit; create {session}; commit {session} other; flush; audit");
        plan.steps.extend(Step::all(cx.claims(), &second_writer));
    }
    plan
}
