//! From a rule's first failure to one failure for each cause, each as harmful and as short as it
//! can be made. The rule has failed by now, so nothing here can change its verdict.

use std::cmp::Reverse;
use std::rc::Rc;

use sessionproof_faults::{CrashState, Fate};

use super::causes::{failed_calls, interruptions, syncs};
use super::examine::Choice;
use super::explain::conclude;
use super::judge::{Finding, judge};
use super::record::{record, record_once};
use super::recorded::Recorded;
use super::script::Script;
use super::shrink::shrink;
use super::storage::storage;
use super::trials::{Failing, Trials};
use crate::harness::{Context, Stop, Verdict};
use crate::report::{Diagnosis, Harm};

/// A store that lacks a sync fails after every fault, and each script costs two recordings.
const MOST_FAILING_SCRIPTS: usize = 12;

/// A failure that no new process has confirmed yet.
pub(super) struct Case {
    /// None if the recording cannot be made from a script alone.
    pub script: Option<Script>,
    /// None if the recorded process itself gave a wrong answer.
    pub crash: Option<(Rc<Recorded>, CrashState)>,
    pub harm: Harm,
    pub diagnosis: Option<Diagnosis>,
}

/// Ends a rule that has failed on the first of these scripts. `narrow` chooses fewer states.
pub(super) fn investigate(
    cx: &Context,
    first: Finding,
    scripts: &[Script],
    choice: &Choice,
    narrow: &Choice,
) -> Stop {
    report(cx, first, narrow, || {
        let found = scripts.iter().map_while(|script| cases(cx, script, choice).ok());
        found.filter(|it| !it.is_empty()).take(MOST_FAILING_SCRIPTS).flatten().collect()
    })
}

/// The same for a recording that `record` makes.
pub(super) fn investigate_recording(
    cx: &Context,
    first: Finding,
    record: impl FnOnce() -> Verdict<Recorded>,
    choice: &Choice,
) -> Stop {
    report(cx, first, choice, || {
        record().and_then(|it| crash_cases(cx, None, it, choice)).unwrap_or_default()
    })
}

fn report(cx: &Context, first: Finding, narrow: &Choice, find: impl FnOnce() -> Vec<Case>) -> Stop {
    let is_costly = first.is_costly() || storage(cx).ration(cx).is_some_and(|it| it.is_heavy);
    if is_costly || first.is_intermittent() || cx.run.expected_to_fail {
        return conclude(cx, first);
    }
    cx.ask_for_source_lines();
    let mut cases = find();
    cases.sort_by_key(|it| (it.diagnosis.is_none(), Reverse(it.harm)));
    let mut findings = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        if cases[..at].iter().all(|earlier| !earlier.has_the_cause_of(case)) {
            let is_known = case.diagnosis.as_ref().is_some_and(|it| cx.run.knows(&it.id));
            let shorter = if is_known { None } else { shrink(cx, case, narrow) };
            findings.extend(shorter.iter().chain([case]).find_map(|it| it.confirmed(cx)));
        }
    }
    let survival_tested = findings.iter().chain([&first]).map(Finding::survival_tested).min();
    let stops = findings.into_iter().map(|finding| conclude(cx, finding));
    match stops.reduce(Stop::and) {
        Some(stop) => stop.amend(|failure| failure.survival_tested = survival_tested.flatten()),
        None => conclude(cx, first),
    }
}

/// Every failure of a script. An error means that to find them all would take too long.
pub(super) fn cases(cx: &Context, script: &Script, choice: &Choice) -> Verdict<Vec<Case>> {
    let (mut found, glossed_over) = match record_once(cx, script).map_err(Finding::from) {
        Ok(recorded) => {
            let seen = failed_calls::glossed_over(recorded.recording.events(), &recorded.stages);
            (crash_cases(cx, Some(script), recorded, choice)?, seen)
        }
        Err(finding) if finding.is_costly() => return Err(finding.stop),
        Err(finding) => {
            let (script, harm) = (Some(script.clone()), finding.harm());
            (vec![Case { script, crash: None, harm, diagnosis: None }], finding.suspicion())
        }
    };
    let Some((position, strike)) = script.strike() else { return Ok(found) };
    let (unexplained, control) = (|it: &Case| it.diagnosis.is_none(), script.without_strike());
    if !found.iter().any(unexplained) {
        return Ok(found);
    }
    let mut without_the_fault = cases(cx, &control, choice)?;
    without_the_fault.retain(|it| !it.needs_a_power_loss());
    if !without_the_fault.is_empty() {
        found.retain(|it| !unexplained(it));
        found.extend(without_the_fault);
        return Ok(found);
    }
    let diagnosis = match glossed_over {
        None => {
            let mut control = Trials::new(cx, record_once(cx, &control)?)?;
            failed_calls::left_behind(&mut control, position, strike)?
        }
        seen => seen,
    };
    found
        .iter_mut()
        .filter(|it| unexplained(it))
        .for_each(|it| it.diagnosis.clone_from(&diagnosis));
    Ok(found)
}

fn crash_cases(
    cx: &Context,
    script: Option<&Script>,
    recorded: Recorded,
    choice: &Choice,
) -> Verdict<Vec<Case>> {
    let states: Vec<_> = choice(&recorded).states.collect();
    let mut trials = Trials::new(cx, recorded)?;
    let failing = trials.failing(states)?;
    let syncs::Analysis { explained, mut unexplained } =
        syncs::analyse(&mut trials, choice, failing)?;
    let mut found: Vec<_> = explained.into_iter().map(|(it, cause)| (it, Some(cause))).collect();
    unexplained.sort_by_key(Failing::rank);
    let is_struck = script.is_some_and(|it| it.strike().is_some());
    for failing in unexplained {
        let diagnosis =
            if is_struck { None } else { interruptions::diagnose(&mut trials, &failing.state)? };
        found.push((failing, diagnosis));
    }
    let recorded = Rc::new(trials.recorded);
    let case = |(Failing { state, harm }, diagnosis)| {
        let crash = Some((Rc::clone(&recorded), state));
        Case { script: script.cloned(), crash, harm, diagnosis }
    };
    Ok(found.into_iter().map(case).collect())
}

impl Failing {
    /// The most harmful comes first, and then the plainest.
    fn rank(&self) -> impl Ord + use<> {
        let in_part =
            |it: &sessionproof_faults::Unsynced| !matches!(it.fate, Fate::Kept | Fate::Lost);
        let is_torn = self.state.unsynced().iter().any(in_part);
        (Reverse(self.harm), self.state.power_loss().is_some(), is_torn, self.state.point())
    }

    pub fn worst(all: Vec<Self>) -> Option<Self> {
        all.into_iter().min_by_key(Self::rank)
    }
}

impl Case {
    pub fn has_the_cause_of(&self, other: &Self) -> bool {
        self.diagnosis.as_ref().map(Diagnosis::key) == other.diagnosis.as_ref().map(Diagnosis::key)
    }

    fn needs_a_power_loss(&self) -> bool {
        let is_power = self.crash.as_ref().is_some_and(|(_, it)| it.power_loss().is_some());
        is_power && self.diagnosis.is_some()
    }

    fn confirmed(&self, cx: &Context) -> Option<Finding> {
        let finding = match &self.crash {
            Some((recorded, state)) => judge(cx, recorded, || vec![state.clone()].into()).err()?,
            None => record(cx, self.script.as_ref()?).err()?.into(),
        };
        let stop = finding.stop.amend(|it| it.evidence.diagnosis.clone_from(&self.diagnosis));
        Some(Finding { stop, ..finding }).filter(|it| it.is_failure() && !it.is_intermittent())
    }
}
