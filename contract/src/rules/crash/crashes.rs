//! The rules that crash a workload: `crash.` and `power.`.

use sessionproof_faults::{CrashState, Crashes};

use super::examine::{examine, shrink};
use super::explain::{conclude, earlier_crash};
use super::judge::{Finding, Needs, judge, needs, rebuild};
use super::record::{record, record_from};
use super::recorded::Recorded;
use super::sample::sample;
use super::workers::Working;
use super::workloads::{self, Workload};
use crate::harness::{Context, Verdict};

/// While shrinking, only the step that failed is judged.
const STATES_WHILE_SHRINKING: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Process,
    Power,
}

impl Cause {
    fn power(self, cx: &Context) -> Option<Crashes> {
        matches!(self, Self::Power).then(|| Crashes::power(cx.run.settings.disk_model.simulated()))
    }

    /// The states in one share of the budget.
    fn share(self, cx: &Context) -> usize {
        match self {
            Self::Process => cx.run.budget(32, 800),
            Self::Power => cx.run.budget(60, 1600),
        }
    }

    fn passed(self, cx: &Context) {
        if matches!(self, Self::Power) {
            cx.run.remark(format!("disk model {}", cx.run.settings.disk_model));
        }
    }
}

pub(super) fn crash(cx: &Context, cause: Cause, workload: &Workload) -> Verdict {
    let _working = Working::start();
    let (power, seed, quota) =
        (cause.power(cx), cx.run.rng().u64(..), cause.share(cx) * workload.shares);
    for script in (workload.scripts)(cx) {
        examine(cx, &script, &|it| sample(it, power, seed, quota)).map_err(|finding| {
            conclude(
                cx,
                shrink(cx, &script, &|it| sample(it, power, seed, STATES_WHILE_SHRINKING), finding),
            )
        })?;
    }
    cause.passed(cx);
    Ok(())
}

/// Crashes the store, and then crashes it again while it recovers.
pub(super) fn recovery(cx: &Context, cause: Cause) -> Verdict {
    let _working = Working::start();
    let first = record(cx, &workloads::before_recovery(cx))?;
    first.scratch.clear()?;
    for state in wrecks(cx, cause, &first) {
        let attempt = |needs: Needs| -> Result<(), Finding> {
            let start = rebuild(cx, &first, &state, needs.original_path.then_some(&first.scratch))?;
            let second = record_from(cx, start, &workloads::recovery(cx), needs.patience(cx))?;
            judge(cx, &second, || {
                sample(&second, cause.power(cx), cx.run.rng().u64(..), cause.share(cx) / 4)
            })
        };
        if needs(cx).dead_writer {
            first.writer.kill();
        }
        let confirmed = attempt(needs(cx)).or_else(|finding| {
            if !finding.is_failure() || finding.is_hang() {
                return Err(finding);
            }
            first.writer.kill();
            cx.renew_traced()?;
            attempt(Needs { original_path: true, dead_writer: true })
        });
        confirmed.map_err(|Finding { stop, crash }| {
            conclude(cx, Finding { stop: earlier_crash(stop, &first, &state), crash })
        })?;
    }
    cause.passed(cx);
    Ok(())
}

/// States to recover from: evenly spread over those with a harmed write, and over the others.
fn wrecks(cx: &Context, cause: Cause, first: &Recorded) -> Vec<CrashState> {
    let each = cx.run.budget(2, 10);
    // Not the user's seed, so that a list of known failures holds for every seed.
    let in_flight = sample(first, cause.power(cx), 0, 40)
        .states
        .filter(|it| first.stage_of(it).outcome.is_none());
    let (whole, harmed): (Vec<_>, Vec<_>) =
        in_flight.partition(|state| state.unsynced().is_empty());
    let spread = |states: Vec<CrashState>| {
        let stride = states.len().div_ceil(each).max(1);
        states.into_iter().skip(stride / 2).step_by(stride)
    };
    spread(harmed).chain(spread(whole)).collect()
}
