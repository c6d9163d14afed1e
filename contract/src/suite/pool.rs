//! A plan's jobs on a pool of threads.

use std::sync::{Arc, Mutex};

use super::plan::Plan;
use crate::cleanup::{Cleanup, halt_if_interrupted, is_interrupted};
use crate::pool::try_map;
use crate::report::Report;
use crate::spec::needs;
use crate::sync::Locked;

pub(super) fn run(plan: Plan) -> Result<Report, String> {
    let (plan, finished) = (Arc::new(plan), Arc::new(Mutex::new(Vec::new())));
    let (shared, so_far) = (Arc::clone(&plan), Arc::clone(&finished));
    let _partial = Cleanup::last(move || {
        for tell in shared.suite.interrupted.iter().filter(|_| is_interrupted()) {
            tell(&Report { partial: true, ..shared.report(&so_far.locked(), |_| Vec::new()) });
        }
    });
    // The long rules go first, so that short ones fill the gaps.
    let mut queue: Vec<usize> = (0..plan.jobs.len()).collect();
    queue.sort_by_key(|job| {
        let long = [needs::RELAY, needs::HOLDS, needs::OWN_SERVER, needs::RECORDER];
        long.iter().position(|need| plan.jobs[*job].rule.has_need(need)).unwrap_or(long.len())
    });
    let ran = try_map(queue.into_iter(), plan.suite.width(), |job| {
        let ended = plan.jobs[job].run(&plan);
        // What an interrupt does to a rule says nothing about the store.
        halt_if_interrupted();
        let (ended, name) = (ended?, &plan.names[plan.jobs[job].subject]);
        let mut finished = finished.locked();
        plan.suite.each_result.iter().for_each(|tell| tell(name, &ended.result));
        finished.push((job, ended));
        plan.suite.progress.iter().for_each(|tell| tell(finished.len(), plan.jobs.len()));
        Ok::<_, String>(())
    });
    halt_if_interrupted();
    if ran.is_err() {
        plan.subjects.iter().for_each(|subject| drop(subject.finish()));
    }
    let finished = finished.locked().clone();
    ran.map(|_| plan.report(&finished, |subject| subject.finish()))
}
