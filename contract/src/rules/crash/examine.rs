//! One script, from its recording to a shrunk failure.

use super::judge::{Finding, judge, judge_quickly, precautions};
use super::record::record;
use super::recorded::Recorded;
use super::sample::Sample;
use super::script::{Act, Script};
use crate::harness::Context;

/// Each try at a shorter script runs all of it, so a long one gets few tries.
const STEPS_TO_SPEND: usize = 400;

/// Chooses the states of a recording to judge.
pub(super) type Choice<'a> = dyn for<'r> Fn(&'r Recorded) -> Sample<'r> + Sync + 'a;

pub(super) fn examine(cx: &Context, script: &Script, choice: &Choice) -> Result<Recorded, Finding> {
    let recorded = record(cx, script)?;
    judge(cx, &recorded, || choice(&recorded))?;
    Ok(recorded)
}

/// The failure of the shortest script found that still fails in the same way.
pub(super) fn shrink(cx: &Context, script: &Script, choice: &Choice, finding: Finding) -> Finding {
    // Each try would wait out the time limit for a lock, or might not fail at all.
    let is_costly =
        finding.is_hang() || script.second_writer.is_some() || finding.is_intermittent();
    if !finding.is_failure() || is_costly || cx.run.expected_to_fail {
        return finding;
    }
    let is_alike =
        |other: &Finding| other.is_failure() && other.crash.is_some() == finding.crash.is_some();
    let still_fails = |script: &Script| {
        let recorded = record(cx, script).map_err(Finding::from);
        recorded
            .and_then(|it| judge_quickly(cx, &it, choice(&it), precautions(cx), false))
            .is_err_and(|it| is_alike(&it))
    };
    let mut shortest = script.clone();
    if let Some((_, position)) = finding.crash {
        shortest = Script {
            unusual_only: false,
            ..shortest.judging(|step| step == position).ending_after(position)
        };
    }
    let whole = shortest.setup.len() + shortest.steps.len();
    let mut shrunk = false;
    for position in (0..whole).rev().take(STEPS_TO_SPEND / whole) {
        if let Some(shorter) = without(&shortest, position).filter(still_fails) {
            (shortest, shrunk) = (shorter, true);
        }
    }
    let confirmed = shrunk.then(|| examine(cx, &shortest, choice).err()).flatten();
    confirmed.filter(is_alike).unwrap_or(finding)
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
