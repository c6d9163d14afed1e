//! The shortest script that fails for the same cause, and does as much harm.

use std::collections::HashSet;

use sessionproof_faults::{CallKind, CrashState, Event, Fate};

use super::examine::Choice;
use super::investigate::{Case, cases};
use super::judge::Finding;
use super::record::record_once;
use super::recorded::Recorded;
use super::script::{Act, Script};
use super::trials::Trials;
use crate::harness::Context;

/// Each try at a shorter script runs all of it, so a long one gets few tries.
const STEPS_TO_SPEND: usize = 400;

/// None if no shorter script was found.
pub(super) fn shrink(cx: &Context, case: &Case, choice: &Choice) -> Option<Case> {
    // Each try might wait out the time limit for a lock.
    let mut shortest = case.script.clone().filter(|it| it.second_writer.is_none())?;
    if let Some((recorded, state)) = &case.crash {
        let position = recorded.stage_of(state).step;
        shortest = Script {
            unusual_only: false,
            ..shortest.judging(|step| step == position).ending_after(position)
        };
    }
    let whole = shortest.setup.len() + shortest.steps.len();
    let mut shrunk = false;
    for position in (0..whole).rev().take(STEPS_TO_SPEND / whole) {
        let shorter = without(&shortest, position);
        if let Some(shorter) = shorter.filter(|it| fails_alike(cx, it, case, choice)) {
            (shortest, shrunk) = (shorter, true);
        }
    }
    let found = shrunk.then(|| cases(cx, &shortest, choice).ok())??;
    let mut shorter =
        found.into_iter().find(|it| it.has_the_cause_of(case) && it.harm >= case.harm)?;
    // The whole script's proof covers more states.
    if let (Some(own), Some(whole)) = (&mut shorter.diagnosis, &case.diagnosis) {
        own.proof.clone_from(&whole.proof);
    }
    Some(shorter)
}

/// A quick guess, which judges only the states that are like the case's own.
fn fails_alike(cx: &Context, script: &Script, case: &Case, choice: &Choice) -> bool {
    match (record_once(cx, script).map_err(Finding::from), &case.crash) {
        (Err(finding), None) => finding.is_failure() && finding.harm() >= case.harm,
        (Ok(recorded), Some((original, state))) => {
            let due = Shape::of(original, state);
            let alike: Vec<_> =
                choice(&recorded).states.filter(|it| Shape::of(&recorded, it) == due).collect();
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
    outcome: Option<&'static str>,
    after: Option<CallKind>,
    harmed: HashSet<(Option<CallKind>, bool)>,
}

impl Shape {
    fn of(recorded: &Recorded, state: &CrashState) -> Self {
        let kind = |event: usize| match recorded.recording.events().get(event) {
            Some(Event::Call(call)) => Some(call.kind()),
            _ => None,
        };
        let harmed = state.unsynced().iter().filter(|it| it.fate != Fate::Kept);
        Self {
            outcome: recorded.stage_of(state).outcome,
            after: state.point().checked_sub(1).and_then(kind),
            harmed: harmed.map(|it| (kind(it.event), it.fate == Fate::Lost)).collect(),
        }
    }
}

/// Positions count through the setup, and then the steps.
fn without(script: &Script, position: usize) -> Option<Script> {
    let mut shorter = script.clone();
    let Some(position) = position.checked_sub(script.setup.len()) else {
        shorter.setup.remove(position);
        return Some(shorter);
    };
    let step = shorter.steps.remove(position);
    let needed = matches!(step.act, Act::Connect | Act::Disconnect) || step.strike.is_some();
    (!needed).then_some(shorter)
}
