//! A plan's jobs on a pool of threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::budget::{Budget, in_rounds, out_of_time};
use super::job::{Finished, Job};
use super::plan::Plan;
use crate::cleanup::{Cleanup, halt_if_interrupted, is_interrupted};
use crate::pool::try_map;
use crate::report::{Report, SkipReason};
use crate::spec::needs;
use crate::sync::Locked;
use crate::{Rule, Writers};

pub(super) fn run(plan: Plan, budget: Option<Budget>) -> Result<Report, String> {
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
    if budget.is_some() {
        in_rounds(&plan.jobs, &mut queue);
    }
    let finish = |job: usize, ended: Finished| {
        let subject = plan.jobs[job].subject;
        let (mut finished, name) = (finished.locked(), &plan.names[subject]);
        plan.suite.each_result.iter().for_each(|tell| tell(name, &ended.result));
        finished.push((job, ended));
        plan.suite.progress.iter().for_each(|tell| tell(finished.len(), plan.jobs.len()));
        let is_recorded = |it: &&Job| it.subject == subject && records(&it.rule);
        let recorded = finished.iter().map(|(job, _)| &plan.jobs[*job]).filter(is_recorded).count();
        drop(finished);
        if recorded == plan.jobs.iter().filter(is_recorded).count() {
            plan.subjects[subject].end_recording();
        }
    };
    let work_on = |job: usize, budget| {
        let ended = plan.jobs[job].run(&plan, budget);
        // What an interrupt does to a rule says nothing about the store.
        halt_if_interrupted();
        if plan.jobs[job].skip.is_none() {
            sessionproof_faults::return_free_memory();
        }
        ended
    };
    let is_cut = |it: &Finished| it.result.skip_reason == Some(SkipReason::OutOfTime);
    let has_stopped = AtomicBool::new(false);
    let work_through = |(lane, width): (Vec<usize>, usize)| {
        try_map(lane.into_iter(), width, |job| {
            if has_stopped.load(Ordering::Relaxed) {
                return Ok(None);
            }
            match work_on(job, budget)
                .inspect_err(|_| has_stopped.store(true, Ordering::Relaxed))?
            {
                ended if is_cut(&ended) => return Ok(Some((job, ended))),
                ended => finish(job, ended),
            }
            Ok::<_, String>(None)
        })
    };
    let beside = plan.suite.width_for_waiting();
    let (waiting, working) =
        queue.into_iter().partition(|job| beside.is_some() && mostly_waits(&plan.jobs[*job].rule));
    let lanes = [(working, plan.suite.width()), (waiting, beside.unwrap_or(1))];
    let cut = try_map(lanes.into_iter(), 2, work_through);
    // The rules that had to make way get what is left.
    let rest = budget.map(Budget::unsliced);
    let ran = cut.and_then(|cut| {
        let cut: Vec<_> = cut.into_iter().flatten().flatten().collect();
        try_map(cut.into_iter(), plan.suite.width(), |(job, first)| {
            let mut again = work_on(job, rest)?;
            again.crash_states += first.crash_states;
            if is_cut(&again) {
                again.result.detail = out_of_time(again.crash_states).to_string();
            }
            again.result.duration += first.result.duration;
            finish(job, again);
            Ok(())
        })
    });
    halt_if_interrupted();
    if ran.is_err() {
        plan.subjects.iter().for_each(|subject| drop(subject.finish()));
    }
    let finished = finished.locked().clone();
    ran.map(|_| plan.report(&finished, |subject| subject.finish()))
}

/// For a writer that is held, a lock, or a server.
fn mostly_waits(rule: &Rule) -> bool {
    [Writers::Many.name(), needs::RELAY, needs::OWN_SERVER].iter().any(|need| rule.has_need(need))
}

fn records(rule: &Rule) -> bool {
    rule.has_need(needs::RECORDER) || rule.has_need(needs::HOLDS)
}
