//! One script, from its recording to its verdict.

use super::judge::{Finding, judge};
use super::record::record;
use super::recorded::Recorded;
use super::sample::Sample;
use super::script::Script;
use crate::harness::Context;

/// Chooses the states of a recording to judge.
pub(super) type Choice<'a> = dyn for<'r> Fn(&'r Recorded) -> Sample<'r> + Sync + 'a;

pub(super) fn examine(cx: &Context, script: &Script, choice: &Choice) -> Result<Recorded, Finding> {
    let recorded = record(cx, script)?;
    judge(cx, &recorded, || choice(&recorded))?;
    Ok(recorded)
}
