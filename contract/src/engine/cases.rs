//! Every way in which a recorded plan fails, each with its cause where one can be derived.

use std::rc::Rc;

use sessionproof_faults::CrashState;

use super::causes::{interruptions, swallowed, syncs};
use super::execute::{execute, execute_once};
use super::judge::judge;
use super::plan::{FailingCall, Plan};
use super::recorded::Recorded;
use super::sample::sample;
use super::trials::{Failing, Trials};
use crate::harness::{Context, Stop, Verdict};
use crate::report::{Diagnosis, Harm};

/// A failure that no new process has confirmed yet.
pub(super) struct Case {
    pub plan: Plan,
    /// None if the recorded process itself gave a wrong answer.
    pub crash: Option<(Rc<Recorded>, CrashState)>,
    pub harm: Harm,
    pub diagnosis: Option<Diagnosis>,
}

/// An error means that to find them all would take too long.
pub(super) fn cases(cx: &Context, plan: &Plan) -> Verdict<Vec<Case>> {
    let (mut found, suspicion) = match execute_once(cx, plan) {
        Ok(None) => return Ok(Vec::new()),
        Ok(Some(recorded)) => {
            let suspicion = swallowed::diagnose(&recorded);
            (crash_cases(cx, plan, recorded)?, suspicion)
        }
        Err(stop) if stop.is_costly() => return Err(stop),
        Err(stop) => {
            let case = Case { plan: plan.clone(), crash: None, harm: stop.harm(), diagnosis: None };
            (vec![case], stop.failure().and_then(|it| it.suspicion.clone()))
        }
    };
    let (faults, unexplained) =
        (Vec::from_iter(plan.failing_calls()), |it: &Case| it.diagnosis.is_none());
    if faults.is_empty() || !found.iter().any(unexplained) {
        return Ok(found);
    }
    // The fewest faults that do harm come first, so that no innocent call is named.
    let control = plan.with_failing_calls(|_| None);
    let once = plan.with_failing_calls(|call| Some(FailingCall { lasting: false, ..call }));
    let is_lasting = faults.iter().any(|(_, call)| call.lasting);
    for plainer in
        [&control].into_iter().chain((is_lasting && suspicion.is_none()).then_some(&once))
    {
        let mut others = cases(cx, plainer)?;
        others.retain(|it| !it.needs_a_power_loss());
        if !others.is_empty() {
            found.retain(|it| !unexplained(it));
            found.extend(others);
            return Ok(found);
        }
    }
    let diagnosis = match (suspicion, &faults[..]) {
        // A second fault in one request can only have kept the store from cleaning up.
        (None, [(position, call), others @ ..])
            if !call.on_reads && others.iter().all(|(at, _)| at == position) =>
        {
            match execute_once(cx, &control)? {
                Some(control) => {
                    interruptions::left_behind(&mut Trials::new(cx, control)?, *position, *call)?
                }
                None => None,
            }
        }
        (suspicion, _) => suspicion,
    };
    found
        .iter_mut()
        .filter(|it| unexplained(it))
        .for_each(|it| it.diagnosis.clone_from(&diagnosis));
    Ok(found)
}

fn crash_cases(cx: &Context, plan: &Plan, recorded: Recorded) -> Verdict<Vec<Case>> {
    let states: Vec<_> = sample(cx, &recorded, plan.sampling).states.collect();
    let mut trials = Trials::new(cx, recorded)?;
    let failing = trials.failing(states)?;
    let syncs::Analysis { explained, mut unexplained } =
        syncs::analyse(&mut trials, plan.sampling, failing)?;
    let mut found: Vec<_> = explained.into_iter().map(|(it, cause)| (it, Some(cause))).collect();
    unexplained.sort_by_key(Failing::rank);
    let is_struck = plan.failing_calls().next().is_some();
    for failing in unexplained {
        let diagnosis =
            if is_struck { None } else { interruptions::diagnose(&mut trials, &failing.state)? };
        found.push((failing, diagnosis));
    }
    let recorded = Rc::new(trials.recorded);
    let case = |(Failing { state, harm }, diagnosis)| Case {
        plan: plan.clone(),
        crash: Some((Rc::clone(&recorded), state)),
        harm,
        diagnosis,
    };
    Ok(found.into_iter().map(case).collect())
}

impl Case {
    pub fn has_the_cause_of(&self, other: &Self) -> bool {
        self.diagnosis.as_ref().map(Diagnosis::key) == other.diagnosis.as_ref().map(Diagnosis::key)
    }

    fn needs_a_power_loss(&self) -> bool {
        let is_power = self.crash.as_ref().is_some_and(|(_, it)| it.power_loss().is_some());
        is_power && self.diagnosis.is_some()
    }

    pub fn confirmed(&self, cx: &Context) -> Option<Stop> {
        let stop = match &self.crash {
            Some((recorded, state)) => judge(cx, recorded, || vec![state.clone()].into()).err()?,
            None => execute(cx, &self.plan).err()?,
        };
        let stop = stop.amend(|it| it.evidence.diagnosis.clone_from(&self.diagnosis));
        Some(stop).filter(|it| it.is_failure() && !it.is_intermittent())
    }
}
