//! A plan's jobs on a pool of threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::Suite;
use super::plan::Plan;
use crate::cleanup::halt_if_interrupted;
use crate::pool::{cores, try_map};
use crate::report::Report;
use crate::spec::needs;
use crate::sync::Locked;

/// A rule may hold eight connections, and a database server only allows so many.
const MOST_JOBS_BY_DEFAULT: usize = 8;

/// How many rules are under way at once.
pub(super) fn width(suite: &Suite) -> usize {
    // Twice the cores, since rules spend much of their time waiting for a disk or a pipe.
    suite.jobs.map_or((cores() * 2).min(MOST_JOBS_BY_DEFAULT), NonZeroUsize::get)
}

pub(super) fn run(plan: &Plan) -> Result<Report, String> {
    // The long rules go first, so that short ones fill the gaps.
    let mut queue: Vec<usize> = (0..plan.jobs.len()).collect();
    queue.sort_by_key(|job| !plan.jobs[*job].rule.has_need(needs::RECORDER));
    let ended = Mutex::new(0);
    let finished = try_map(queue.into_iter(), width(&plan.suite), |job| {
        let result = plan.jobs[job].run(plan);
        let mut ended = ended.locked();
        *ended += 1;
        plan.suite.progress.iter().for_each(|tell| tell(*ended, plan.jobs.len()));
        result.map(|result| (job, result))
    });
    halt_if_interrupted();
    if finished.is_err() {
        plan.subjects.iter().for_each(|subject| drop(subject.finish()));
    }
    finished.map(|finished| plan.report(finished))
}
