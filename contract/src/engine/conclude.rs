//! The last step of a rule that has failed: each failure gets its signature and its exhibits.

use std::sync::atomic::Ordering;

use super::reduce::reduce;
use crate::Capability;
use crate::harness::{Context, Failure, Run, Stop, private_folder};

pub(crate) fn conclude(cx: &Context, stop: Stop) -> Stop {
    cx.run.has_failed.fetch_or(stop.is_failure(), Ordering::SeqCst);
    let is_quick = !stop.is_costly() && stop.breakdown().is_none() && !stop.is_intermittent();
    stop.amend(|first| {
        let mut further = std::mem::take(&mut first.further);
        for failure in [&mut *first].into_iter().chain(&mut further) {
            if is_quick && failure.evidence.diagnosis.is_none() && !cx.run.expected_to_fail {
                failure.reduced = reduce(cx, failure).or(failure.reduced.take());
            }
            let whose = if cx.can(Capability::Server) { "server" } else { "store" };
            leave_the_crash_state(cx.run, whose, failure);
        }
        first.further = further;
    })
}

/// Leaves the folder of a failure's crash state, if someone will look at it.
pub(crate) fn leave_the_crash_state(run: &Run, whose: &str, failure: &mut Failure) {
    let Some(state) = failure.crash.take() else { return };
    let is_known = run.knows(&failure.id());
    if let Some(parent) = run.settings.crash_folders.as_ref().filter(|_| !is_known) {
        let built =
            private_folder(&format!("sessionproof-{}-", run.rule_id), parent).and_then(|folder| {
                state.build(&folder)?;
                Ok(folder.keep())
            });
        failure.evidence.explain(&match built {
            Ok(folder) => {
                format!("The {whose}'s folder, as the crash left it: {}", folder.display())
            }
            Err(cause) => {
                format!("The {whose}'s folder could not be kept in {}: {cause}", parent.display())
            }
        });
    }
    failure.evidence.exhibits.crash = run.settings.bug_reports.is_some().then_some(state);
}
