//! Crashes and failing calls around an upgrade.

use sessionproof_faults::CrashState;

use crate::Durability;
use crate::engine::{
    Origin, Plan, Reach, Recorded, Working, judge, passes_in_place, recording_of, sample,
};
use crate::harness::{Context, Stop, Verdict};
use crate::rules::crash::{Crash, TWO_SESSIONS, crash_each, fail_calls_of};

const SHARES: usize = 3;

/// A store may migrate as it connects, as it reads a session, or as it writes to one.
fn plans(cx: &Context, origin: Origin) -> Vec<Plan> {
    let plan = Plan::recorded(cx.claims(), "", "commit s1 e9; audit; delete s2");
    vec![Plan { origin, ..plan.judging(|_| true) }]
}

/// Interrupts the first use of the old data, in the way that this level promises to survive.
pub(super) fn interrupt(cx: &Context, level: Durability, old_data: Origin) -> Verdict {
    let crash = match level {
        Durability::Power => Crash::Power,
        Durability::Process => Crash::Process,
        _ => return fail_calls_of(cx, plans(cx, old_data), false),
    };
    crash_each(
        cx,
        crash,
        plans(cx, old_data),
        crash.sampling(cx, crash.share(cx) * SHARES, Reach::Every),
    )
}

/// The crash states of an earlier release that it can recover from itself.
pub(super) struct OldCrashes {
    recorded: Recorded,
    states: Vec<CrashState>,
}

pub(super) fn crash_old_release(old: &Context) -> Verdict<OldCrashes> {
    let crash =
        if old.claims().durability == Durability::Power { Crash::Power } else { Crash::Process };
    let work =
        "commit s1 e3 *700; create s2; commit s2 e4 e5 *400; fork s1 s3; import s2 i1; delete s0";
    let recorded = recording_of(old, &Plan::recorded(old.claims(), TWO_SESSIONS, work))?;
    (recorded.kill_writer)();
    let sampling = crash.sampling(old, crash.share(old) * SHARES, Reach::Every);
    let mut states: Vec<_> = sample(old, &recorded, sampling).states.collect();
    states.retain(|state| passes_in_place(old, &recorded, state));
    if states.is_empty() {
        return Err(Stop::unexercised(
            "the earlier release cannot open any of its own crash states",
        ));
    }
    Ok(OldCrashes { recorded, states })
}

impl OldCrashes {
    pub fn open_in(mut self, new: &Context) -> Verdict {
        let _working = Working::start();
        self.recorded.stages.iter_mut().for_each(|stage| stage.known.model.adopt(new.claims()));
        judge(new, &self.recorded, || self.states.clone().into()).map_err(|stop| {
            stop.explained(
                "The earlier release crashed, and can open this state. The new release cannot.",
            )
        })
    }
}
