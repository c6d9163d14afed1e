//! The rules that crash a workload: `crash.` and `power.`.

use super::workloads::Workload;
use crate::engine::{Plan, Reach, Sampling, Working, check_each};
use crate::harness::{Context, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::rules) enum Crash {
    Process,
    Power,
}

impl Crash {
    /// The states in one share of the budget.
    pub fn share(self, cx: &Context) -> usize {
        match self {
            Self::Process => cx.run.samples(32, 800),
            Self::Power => cx.run.samples(60, 1600),
        }
    }

    pub fn sampling(self, cx: &Context, quota: usize, reach: Reach) -> Sampling {
        Sampling::Sweep { power: self == Self::Power, seed: cx.run.rng().u64(..), quota, reach }
    }

    /// `covered` says what else the pass covered, if anything.
    pub fn passed(self, cx: &Context, covered: &str) {
        let model =
            (self == Self::Power).then(|| format!("disk model {}", cx.run.settings.disk_model));
        let parts = Some(covered.to_owned()).filter(|it| !it.is_empty()).into_iter().chain(model);
        cx.run.remark(parts.collect::<Vec<_>>().join("; "));
    }
}

pub(super) fn crash(cx: &Context, crash: Crash, workload: &Workload) -> Verdict {
    let reach = if workload.is_long { Reach::Spread } else { Reach::Every };
    let sampling = crash.sampling(cx, crash.share(cx) * workload.shares, reach);
    crash_each(cx, crash, (workload.plans)(cx), sampling)
}

pub(in crate::rules) fn crash_each(
    cx: &Context,
    crash: Crash,
    mut plans: Vec<Plan>,
    sampling: Sampling,
) -> Verdict {
    let _working = Working::start();
    plans.iter_mut().for_each(|plan| plan.sampling = sampling);
    check_each(cx, &plans)?;
    crash.passed(cx, "");
    Ok(())
}
