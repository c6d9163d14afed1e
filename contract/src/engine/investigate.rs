//! From a plan to its verdict, and from a first failure to one for each cause, each as harmful and
//! as short as it can be made. The rule has failed by then, so nothing can change its verdict.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use sessionproof_faults::{CallKind, CrashState, Fate};

use super::calls::call_at;
use super::cases::{Case, cases};
use super::execute::{execute, execute_once};
use super::explain::earlier_crash;
use super::judge::judge;
use super::plan::{Act, Origin, Plan, Sampling};
use super::recorded::Recorded;
use super::sample::sample;
use super::shrink::shrink;
use super::storage::storage;
use super::trials::Trials;
use super::workers::try_each;
use crate::harness::{Context, Stop, Verdict};
use crate::history::Outcome;
use crate::report::{Diagnosis, Harm};
use crate::sync::Locked;

/// A store that lacks a sync fails after every fault, and each plan costs two recordings.
const MOST_FAILING_PLANS: usize = 12;
/// While shrinking, only the step that failed is judged.
const STATES_WHILE_SHRINKING: usize = 64;
/// The steps that the tries at a shorter recording may take between them.
const RECORDED_STEPS_TO_SPEND: usize = 600;

/// For each of a store's derived causes, the gravest case that was shrunk.
#[derive(Default)]
struct Shrunk(Mutex<HashMap<IdAndSite, Option<Gravity>>>);

type IdAndSite = (String, Option<String>);
/// Its harm, and whether it does that with no failing call.
type Gravity = (Harm, bool);

/// Executes the plan, judges its crash states, and gives its recording.
pub(crate) fn check(cx: &Context, plan: &Plan) -> Verdict<Option<Recorded>> {
    examine(cx, plan).map_err(|(stop, plan)| investigate(cx, stop, &[*plan]))
}

/// Executes a plan that is recorded, to learn its file calls.
pub(crate) fn recording_of(cx: &Context, plan: &Plan) -> Verdict<Recorded> {
    let recorded = execute(cx, &Plan { sampling: Sampling::AfterAFault, ..plan.clone() })?;
    recorded.ok_or_else(|| Stop::Trouble("the plan records nothing".to_owned()))
}

/// The same as [`check`] for many plans, on the cores that are idle. Gives the number in which a call failed.
pub(crate) fn check_each(cx: &Context, plans: &[Plan]) -> Verdict<usize> {
    let struck = AtomicUsize::new(0);
    // Plans that start from one crash may all need the place where that was recorded.
    let shareable = plans.iter().filter(|it| !matches!(it.origin, Origin::Crash(_))).count();
    let tried = try_each(cx, shareable, plans.iter().enumerate(), |cx, (at, plan)| {
        let recorded = examine(cx, plan).map_err(|stop| (at, stop))?;
        struck.fetch_add(
            recorded.iter().filter_map(Recorded::first_fault).count(),
            Ordering::Relaxed,
        );
        Ok(())
    });
    tried.map(|()| struck.into_inner()).map_err(|(at, (stop, failed))| {
        investigate(cx, stop, &[&[*failed], &plans[at + 1..]].concat())
    })
}

/// A stop comes with the plan to study, which has no work after the last step that was judged.
fn examine(cx: &Context, plan: &Plan) -> Result<Option<Recorded>, (Stop, Box<Plan>)> {
    let recorded = execute(cx, plan).map_err(|stop| (stop, Box::new(plan.clone())))?;
    if let Some(recorded) = recorded.as_ref().filter(|_| !matches!(plan.sampling, Sampling::None)) {
        judge(cx, recorded, || sample(cx, recorded, plan.sampling)).map_err(|stop| {
            let last = recorded.stages.iter().rfind(|it| it.judged && plan.unusual_only);
            (
                stop,
                Box::new(
                    last.map_or_else(|| plan.clone(), |it| plan.clone().ending_after(it.step)),
                ),
            )
        })?;
    }
    Ok(recorded)
}

/// Ends a rule that has failed on the first of these plans.
pub(crate) fn investigate(cx: &Context, first: Stop, plans: &[Plan]) -> Stop {
    cx.run.has_failed.fetch_or(first.is_failure(), Ordering::SeqCst);
    let is_heavy =
        plans[0].is_recorded() && storage(cx).server_budget(cx).is_some_and(|it| it.is_heavy);
    let stop =
        if first.is_costly() || first.is_intermittent() || cx.run.expected_to_fail || is_heavy {
            first
        } else if matches!(plans[0].sampling, Sampling::None) {
            shrunk(cx, &plans[0], first).1
        } else {
            by_cause(cx, first, plans)
        };
    match &plans[0].origin {
        Origin::Crash(first) => earlier_crash(stop, &first.recorded, &first.state),
        _ => stop,
    }
}

/// The shortest plan that was found to fail in the same way, and its failure.
pub(crate) fn shrunk(cx: &Context, plan: &Plan, first: Stop) -> (Plan, Stop) {
    // Each try would cost a time limit or a new process.
    let is_final = |stop: &Stop| {
        stop.is_costly()
            || stop.breakdown().is_some_and(|it| it != crate::store::Breakdown::Panicked)
    };
    let is_race = plan.steps.iter().any(|step| matches!(step.act, Act::Race(_)));
    let is_dear = is_race || plan.steps.iter().any(|step| !step.faults.is_empty());
    let budget = if is_final(&first) {
        0
    } else if is_dear {
        200
    } else {
        12_000
    };
    let mut shortest = None;
    let plan = shrink(plan.clone(), budget, &[], |shorter| {
        let stop = execute_once(cx, shorter).err().filter(|it| it.shows_like(&first));
        stop.map(|stop| shortest = Some(stop)).is_some()
    });
    let Some(shortest) = shortest else { return (plan, first) };
    // How far a race shrinks is up to the scheduler, and its id must not be.
    let signature = first.failure().filter(|_| is_race).map(|it| it.signature());
    (plan, shortest.amend(|failure| failure.reduced = signature))
}

fn by_cause(cx: &Context, first: Stop, plans: &[Plan]) -> Stop {
    cx.ask_for_source_lines();
    let found = plans.iter().map_while(|plan| cases(cx, plan).ok());
    let mut cases: Vec<_> =
        found.filter(|it| !it.is_empty()).take(MOST_FAILING_PLANS).flatten().collect();
    cases.sort_by_key(|it| (it.diagnosis.is_none(), Reverse(it.harm)));
    let mut stops = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        if cases[..at].iter().all(|earlier| !earlier.has_the_cause_of(case)) {
            let is_known = case.diagnosis.as_ref().is_some_and(|it| cx.run.knows(&it.id));
            let is_worth_it = !is_known && is_the_one_to_show(cx, case);
            let shorter = is_worth_it.then(|| shorter_case(cx, case)?.confirmed(cx)).flatten();
            stops.extend(match case.diagnosis {
                Some(_) => shorter.or_else(|| case.confirmed(cx)),
                // With no cause to go by, a shorter plan may have met another fault.
                None => case
                    .confirmed(cx)
                    .map(|own| shorter.filter(|it| it.shows_like(&own)).unwrap_or(own)),
            });
        }
    }
    let failures = stops.iter().chain([&first]).filter_map(Stop::failure);
    let survival_tested = failures.map(|it| it.survival_tested).min().flatten();
    let stop = stops.into_iter().reduce(Stop::and);
    stop.map_or(first, |it| it.amend(|failure| failure.survival_tested = survival_tested))
}

/// A report shows one history for each cause: the most harmful, and one with no failing call if it can.
fn is_the_one_to_show(cx: &Context, case: &Case) -> bool {
    let Some((id, site)) = case.diagnosis.as_ref().map(Diagnosis::key) else { return true };
    let gravity = Some((case.harm, case.plan.failing_calls().next().is_none()));
    let shrunk = cx.store.state::<Shrunk>();
    let mut shrunk = shrunk.0.locked();
    let gravest = shrunk.entry((id.to_owned(), site.map(str::to_owned))).or_default();
    std::mem::replace(gravest, gravity.max(*gravest)) < gravity
}

/// A shorter plan's case that has the same cause, and does as much harm.
fn shorter_case(cx: &Context, case: &Case) -> Option<Case> {
    // Each try might wait out the time limit for a lock.
    let has_a_peer = case.plan.steps.iter().any(|step| matches!(step.act, Act::Peer));
    let mut plan = (!has_a_peer).then(|| case.plan.clone())?;
    if let Some((recorded, state)) = &case.crash {
        let position = recorded.stage_of(state).step;
        plan = Plan {
            unusual_only: false,
            ..plan.judging(|step| step == position).ending_after(position)
        };
    }
    if let Sampling::Sweep { quota, .. } = &mut plan.sampling {
        *quota = STATES_WHILE_SHRINKING.min(*quota);
    }
    let mut is_shorter = false;
    let plan = shrink(plan, RECORDED_STEPS_TO_SPEND, &[], |shorter| {
        fails_alike(cx, shorter, case).then(|| is_shorter = true).is_some()
    });
    let found = is_shorter.then(|| cases(cx, &plan).ok())??;
    let mut shorter =
        found.into_iter().find(|it| it.has_the_cause_of(case) && it.harm >= case.harm)?;
    // The whole plan's proof covers more states.
    if let (Some(own), Some(whole)) = (&mut shorter.diagnosis, &case.diagnosis) {
        own.proof.clone_from(&whole.proof);
    }
    Some(shorter)
}

/// A quick guess, which judges only the states that are like the case's own.
fn fails_alike(cx: &Context, plan: &Plan, case: &Case) -> bool {
    match (execute_once(cx, plan), &case.crash) {
        (Err(stop), None) => stop.is_failure() && stop.harm() >= case.harm,
        (Ok(Some(recorded)), Some((original, state))) => {
            let due = Shape::of(original, state);
            let states = sample(cx, &recorded, plan.sampling).states;
            let alike: Vec<_> = states.filter(|it| Shape::of(&recorded, it) == due).collect();
            Trials::new(cx, recorded).is_ok_and(|mut trials| {
                alike.iter().any(|it| trials.harm(it).is_ok_and(|harm| harm >= Some(case.harm)))
            })
        }
        _ => false,
    }
}

/// When a crash comes, and which kinds of call it undoes.
#[derive(PartialEq)]
struct Shape {
    outcome: Option<Outcome>,
    after: Option<CallKind>,
    harmed: HashSet<(Option<CallKind>, bool)>,
}

impl Shape {
    fn of(recorded: &Recorded, state: &CrashState) -> Self {
        let kind = |event: usize| Some(call_at(recorded.recording.events(), event)?.kind());
        let harmed = state.unsynced().iter().filter(|it| it.fate != Fate::Kept);
        Self {
            outcome: recorded.stage_of(state).outcome,
            after: state.point().checked_sub(1).and_then(kind),
            harmed: harmed.map(|it| (kind(it.event), it.fate == Fate::Lost)).collect(),
        }
    }
}
