//! Crashes and failing calls around an upgrade.

use std::sync::Arc;

use sessionproof_faults::CrashState;

use super::crashes::{Cause, crash_each};
use super::explain::conclude;
use super::judge::{check_quickly, judge, precautions};
use super::record::{Start, record};
use super::recorded::Recorded;
use super::sample::sample;
use super::script::{Act, Script, Step};
use super::strikes::strike_each;
use super::workers::Working;
use super::workloads;
use crate::Durability;
use crate::harness::{Context, Stop, Verdict};

/// Makes a new place that holds the data of an earlier release.
pub(in crate::rules) type OldData = Arc<dyn Fn(&Context) -> Verdict<Start> + Send + Sync>;

const SHARES: usize = 3;

/// A store may migrate as it connects, as it reads a session, or as it writes to one.
fn scripts(cx: &Context, old: OldData) -> Vec<Script> {
    let mut script = Script::new(cx.claims(), "", "commit s1 e9; delete s2").judging(|_| true);
    script.steps.insert(2, Step::new(Act::Audit));
    vec![Script { old_data: Some(old), ..script }]
}

pub(in crate::rules) fn crash(cx: &Context, old: OldData) -> Verdict {
    crash_each(cx, Cause::Process, scripts(cx, old), SHARES)
}

pub(in crate::rules) fn cut_power(cx: &Context, old: OldData) -> Verdict {
    crash_each(cx, Cause::Power, scripts(cx, old), SHARES)
}

pub(in crate::rules) fn fail_calls(cx: &Context, old: OldData) -> Verdict {
    strike_each(cx, scripts(cx, old))
}

/// The crash states of an earlier release that it can recover from itself.
pub(in crate::rules) struct Crashed {
    recorded: Recorded,
    states: Vec<CrashState>,
}

pub(in crate::rules) fn crash_old_release(old: &Context) -> Verdict<Crashed> {
    let cause =
        if old.claims().durability == Durability::Power { Cause::Power } else { Cause::Process };
    let recorded = record(old, &workloads::before_upgrade(old))?;
    (recorded.kill_writer)();
    let precautions = precautions(old).at_the_original_path();
    let (seed, quota) = (old.run.rng().u64(..), cause.share(old) * SHARES);
    let mut states: Vec<_> = sample(&recorded, cause.power(old), seed, quota).states.collect();
    states.retain(|state| check_quickly(old, &recorded, state, precautions).is_ok());
    if states.is_empty() {
        return Err(Stop::unexercised(
            "the earlier release cannot open any of its own crash states",
        ));
    }
    Ok(Crashed { recorded, states })
}

impl Crashed {
    pub fn open_in(mut self, new: &Context) -> Verdict {
        let _working = Working::start();
        self.recorded.stages.iter_mut().for_each(|stage| stage.known.model.adopt(new.claims()));
        judge(new, &self.recorded, || self.states.clone().into()).map_err(|finding| {
            conclude(new, finding).explained(
                "The earlier release crashed, and can open this state. The new release cannot.",
            )
        })
    }
}
