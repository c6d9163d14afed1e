//! The rules of `specs/scenarios.md`, for each scenario that an adapter declares.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sessionproof_faults::LinkFault;

use super::crash::{Crash, crash_each};
use crate::engine::{
    Act, Executor, Fault, Outage, Plan, Reach, Site, Step, check, execute, judge, recording_of,
    rehearse, sample, spread,
};
use crate::harness::{Context, Depth, Stop, Verdict};
use crate::report::SkipReason;
use crate::scenario::{Demand, Progress, Scenario, Script};
use crate::sync::Locked;
use crate::text::{counted, shortened};
use crate::{Capability, Durability};

/// The scenarios that have been rehearsed, by name.
#[derive(Default)]
struct Scripts(Mutex<HashMap<String, Arc<Script>>>);

/// `variant` is what follows the scenario's name in the rule's id.
pub(super) fn check_scenario(cx: &Context, scenario: &Scenario, variant: &str) -> Verdict {
    let script = script(cx, scenario)?;
    let progress = |demand| Progress::new(Arc::clone(&script), demand);
    let plainly = progress(Demand::AsOnAnyStore);
    // What fails straight through has that one cause under every rule.
    check(cx, &plan(cx, Site::Fast(Depth::Shallow), &plainly, "connect", ""))?;
    let demand = match variant {
        "" => return Ok(()),
        "restart" => {
            let restarts = plan(cx, Site::Fast(Depth::Shallow), &plainly, "connect", "handover");
            let refute =
                |stop: Stop| stop.amend(|it| it.survival_tested = Some(Durability::Restart));
            return check(cx, &restarts).map(drop).map_err(refute);
        }
        "power" => return crash(cx, Crash::Power, &plainly),
        "same-outcome" => Demand::SameOutcome,
        "effects-once" => Demand::EffectsOnce,
        "approvals-once" => Demand::ApprovalsOnce,
        _ => Demand::AsOnAnyStore,
    };
    let mut effects = script.uninterrupted.turns.iter().flat_map(|it| &it.effects);
    let missing = match demand {
        Demand::EffectsOnce if effects.all(|it| it.approval) => "an effect",
        Demand::ApprovalsOnce if !effects.any(|it| it.approval) => "an approval",
        _ => {
            let crashed = match cx.can(Capability::Server) {
                true => kill_the_client(cx, &progress(demand)),
                false => crash(cx, Crash::Process, &progress(demand)),
            };
            // The store's durability is not what an application's own demands put in doubt.
            let level = (demand == Demand::AsOnAnyStore).then_some(Durability::Process);
            return crashed.map_err(|stop| stop.amend(|it| it.survival_tested = level));
        }
    };
    Err(Stop::NotMeasured(SkipReason::Unclaimed.because(format!("needs a turn with {missing}"))))
}

fn script(cx: &Context, scenario: &Scenario) -> Verdict<Arc<Script>> {
    let scripts = cx.store.state::<Scripts>();
    if let Some(known) = scripts.0.locked().get(&scenario.name) {
        return Ok(Arc::clone(known));
    }
    let course = rehearse(cx, &scenario.name, None)?;
    if let Some(reason) = course.turns.iter().find_map(|it| it.skip.as_ref()) {
        return Err(Stop::NotMeasured(SkipReason::NeedsInput.because(shortened(reason, 200))));
    }
    let error = course.turns.iter().find_map(|it| it.error.as_deref());
    if error.is_some() || course.turns.len() != scenario.turns.len() {
        let cause = shortened(error.unwrap_or("it has another number of turns"), 400);
        let problem = format!("the scenario fails on the framework's in-memory store: {cause}");
        // A binding's scenario may need a later release. The user's own must never pass for less.
        return Err(if scenario.own { Stop::Trouble(problem) } else { Stop::unexercised(problem) });
    }
    if scenario.own && course.turns.iter().all(|it| it.rows.is_empty() && it.effects.is_empty()) {
        return Err(Stop::unexercised("no turn returns or sees anything, or has an effect"));
    }
    let script = Arc::new(Script::new(scenario.clone(), course));
    Ok(Arc::clone(scripts.0.locked().entry(scenario.name.clone()).or_insert(script)))
}

/// `start`, and then every turn, with `between` between two.
fn plan(cx: &Context, site: Site, progress: &Progress, start: &str, between: &str) -> Plan {
    let turns = vec!["turn"; progress.turns_left()].join(&format!("; {between}; "));
    let mut plan = Plan::at(site, cx.claims(), &format!("{start}; {turns}; disconnect"));
    plan.steps.insert(0, Act::Begin(progress.clone()).into());
    plan
}

fn crash(cx: &Context, crash: Crash, progress: &Progress) -> Verdict {
    let plan = plan(cx, Site::Recorded, progress, "record; connect", "");
    let turns = plan.first_recorded() + 1..plan.steps.len() - 1;
    let plan = plan.judging(|at| turns.contains(&at));
    // The other crash rules try a binding's calls at every point.
    let sampling = match progress.script.scenario.own {
        true if cx.run.settings.quick => crash.sampling(cx, crash.share(cx), Reach::Spread),
        true => crash.sampling(cx, crash.share(cx), Reach::Every),
        false => crash.sampling(cx, cx.run.samples(8, 400), Reach::Spread),
    };
    if progress.demand == Demand::AsOnAnyStore {
        return crash_each(cx, crash, vec![plan], sampling);
    }
    // The file calls are neither searched for a cause nor shown, which would blame a sound store.
    let recorded = recording_of(cx, &plan)?;
    let judged = judge(cx, &recorded, || sample(cx, &recorded, sampling));
    judged.map_err(|stop| stop.amend(|it| (it.crash, it.evidence.timeline) = (None, Vec::new())))
}

/// Kills the application when its server has acted on a request, and before it hears of that.
fn kill_the_client(cx: &Context, progress: &Progress) -> Verdict {
    let whole = plan(cx, Site::Relayed, progress, "connect", "");
    let (mut executor, mut moments) = (Executor::at_the_start_of(cx, &whole)?, Vec::new());
    for (at, step) in whole.steps.iter().enumerate() {
        let is_a_turn = matches!(step.act, Act::Turn);
        let never = Fault::Network { outage: Outage::Link(LinkFault::HoldReply), turn: usize::MAX };
        executor
            .play(&[Step { faults: Vec::from_iter(is_a_turn.then_some(never)), ..step.clone() }])?;
        let requests = std::mem::take(&mut executor.met.turns).len();
        moments.extend((0..requests).map(|turn| (at, turn)));
    }
    drop(executor);
    // Each kill costs the start of two processes.
    let (all, own) = (moments.len(), progress.script.scenario.own);
    let chosen: Vec<_> = spread(moments, cx.run.samples(if own { 12 } else { 1 }, 100)).collect();
    for &(at, turn) in &chosen {
        let mut plan = Plan { has_own_process: true, ..whole.clone() };
        plan.steps[at].faults.push(Fault::Network { outage: Outage::ClientKilled, turn });
        plan.steps.splice(at + 1..at + 1, [Act::Reopen.into(), Act::Turn.into()]);
        execute(cx, &plan)?;
    }
    if all == 0 {
        return Err(Stop::unexercised("no turn sent the server a request"));
    }
    cx.run.remark(format!("killed at {} of {}", chosen.len(), counted(all, "request")));
    Ok(())
}
