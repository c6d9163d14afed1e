//! The rules that crash a workload: `crash.` and `power.`.

use sessionproof_faults::Crashes;

use super::examine::{Choice, examine};
use super::investigate::investigate;
use super::sample::sample;
use super::script::Script;
use super::workers::Working;
use super::workloads::Workload;
use crate::harness::{Context, Verdict};

/// While shrinking, only the step that failed is judged.
const STATES_WHILE_SHRINKING: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Process,
    Power,
}

impl Cause {
    pub fn power(self, cx: &Context) -> Option<Crashes> {
        matches!(self, Self::Power).then(|| Crashes::power(cx.run.settings.disk_model.simulated()))
    }

    /// The states in one share of the budget.
    pub fn share(self, cx: &Context) -> usize {
        match self {
            Self::Process => cx.run.samples(32, 800),
            Self::Power => cx.run.samples(60, 1600),
        }
    }

    pub fn passed(self, cx: &Context) {
        if matches!(self, Self::Power) {
            cx.run.remark(format!("disk model {}", cx.run.settings.disk_model));
        }
    }
}

pub(super) fn crash(cx: &Context, cause: Cause, workload: &Workload) -> Verdict {
    crash_each(cx, cause, (workload.scripts)(cx), workload.shares)
}

pub(super) fn crash_each(
    cx: &Context,
    cause: Cause,
    scripts: Vec<Script>,
    shares: usize,
) -> Verdict {
    let _working = Working::start();
    let (power, seed, quota) = (cause.power(cx), cx.run.rng().u64(..), cause.share(cx) * shares);
    let choice: &Choice = &|it| sample(it, power, seed, quota);
    let narrow: &Choice = &|it| sample(it, power, seed, STATES_WHILE_SHRINKING);
    for (at, script) in scripts.iter().enumerate() {
        examine(cx, script, choice)
            .map_err(|finding| investigate(cx, finding, &scripts[at..], choice, narrow))?;
    }
    cause.passed(cx);
    Ok(())
}
