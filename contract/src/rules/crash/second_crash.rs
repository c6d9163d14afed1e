//! The rules that crash a store a second time, while it goes on from the first crash.

use std::sync::Arc;

use sessionproof_faults::{CallKind, CrashState, Event};

use super::crashes::{Crash, crash_each};
use super::workloads;
use crate::Capability;
use crate::engine::{
    Crashed, Origin, Plan, Reach, Recorded, Sampling, investigate, judge, recording_of, sample,
    spread,
};
use crate::harness::{Context, Verdict};

const MOST_FIRST_CRASHES: usize = 40;
const FIRST_STATES: usize = 40;
const LOSSES_FOR_EACH: usize = 80;

/// Crashes the store again, in the same way, while it recovers from the first crash.
pub(super) fn recovery(cx: &Context, crash: Crash) -> Verdict {
    let first_crashes = states_to_recover_from(cx, crash, [cx.run.samples(2, 10); 2])?;
    let plan = |crashed| Plan { origin: Origin::Crash(crashed), ..workloads::recovery(cx, "s1") };
    crash_each(
        cx,
        crash,
        first_crashes.into_iter().map(plan).collect(),
        crash.sampling(cx, crash.share(cx) / 4, Reach::Every),
    )
}

/// The process dies just before a sync, and the power fails while the next one builds on its work.
pub(super) fn power_after_crash(cx: &Context) -> Verdict {
    let plan = workloads::before_each_sync(cx);
    let first = Arc::new(recording_of(cx, &plan)?);
    let is_sync = |event: &Event| matches!(event, Event::Call(it) if it.kind() == CallKind::Sync);
    let events = first.recording.events();
    let points = (0..=events.len()).filter(|at| events.get(*at).is_none_or(is_sync)).collect();
    let states =
        spread(points, MOST_FIRST_CRASHES).map(|point| first.recording.after_process_crash(point));
    let mut plans = Vec::new();
    for crashed in survived(cx, Crash::Process, plan.clone(), &first, states.collect())? {
        let stage = first.stage_of(&crashed.state);
        let session = plan.session_at(stage.step);
        // A store may make the missing sync when it reads, and forget it when it only writes. This is
        // not tried if the session may or may not exist: a `create` that finds it need sync nothing.
        let is_certain = stage.known.model.exists(&session) || !cx.can(Capability::Lifecycle);
        let follow_ups = [workloads::recovery(cx, &session)].into_iter();
        let origin = Origin::Crash(Crashed { is_unsynced: true, ..crashed });
        let follow_ups = follow_ups.chain(is_certain.then(|| workloads::going_on(cx, &session)));
        plans.extend(follow_ups.map(|it| Plan { origin: origin.clone(), ..it }));
    }
    crash_each(cx, Crash::Power, plans, Crash::Power.sampling(cx, LOSSES_FOR_EACH, Reach::Every))
}

/// Crashes in the middle of a commit: so many with a torn or lost write, and so many without.
pub(super) fn states_to_recover_from(
    cx: &Context,
    crash: Crash,
    counts: [usize; 2],
) -> Verdict<Vec<Crashed>> {
    let plan = workloads::before_recovery(cx);
    let first = Arc::new(recording_of(cx, &plan)?);
    let states = sample(cx, &first, first_sampling(crash)).states;
    let in_flight = states.filter(|it| first.stage_of(it).outcome.is_none());
    let (whole, harmed) = in_flight.partition(|state| state.unsynced().is_empty());
    survived(
        cx,
        crash,
        plan,
        &first,
        spread(harmed, counts[0]).chain(spread(whole, counts[1])).collect(),
    )
}

/// Not the user's seed, so that a list of known failures holds for every seed.
fn first_sampling(crash: Crash) -> Sampling {
    Sampling::Sweep {
        power: crash == Crash::Power,
        seed: 0,
        quota: FIRST_STATES,
        reach: Reach::Every,
    }
}

/// Ends the rule if the first crash is enough. It also shows which precautions these states need.
fn survived(
    cx: &Context,
    crash: Crash,
    plan: Plan,
    first: &Arc<Recorded>,
    states: Vec<CrashState>,
) -> Verdict<Vec<Crashed>> {
    let plan = Plan { sampling: first_sampling(crash), ..plan };
    judge(cx, first, || states.clone().into()).map_err(|stop| investigate(cx, stop, &[plan]))?;
    Ok(states.into_iter().map(|state| Crashed::new(first, state)).collect())
}
