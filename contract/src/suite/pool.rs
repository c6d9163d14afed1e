//! A plan's jobs on a pool of threads.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::thread;

use super::plan::Plan;
use crate::report::Report;
use crate::spec::needs;
use crate::sync::Locked;

/// A rule may hold eight connections, and a database server only allows so many.
const MOST_JOBS_BY_DEFAULT: usize = 8;

pub(super) fn run(plan: &Plan) -> Result<Report, String> {
    // Taken from the end. The long rules go first, so that short ones fill the gaps.
    let mut queue: Vec<usize> = (0..plan.jobs.len()).rev().collect();
    queue.sort_by_key(|job| plan.jobs[*job].rule.has_need(needs::RECORDER));
    let queue = Mutex::new(queue);
    let finished = Mutex::new(Vec::new());
    let next = || queue.locked().pop();
    let work = || {
        while let Some(job) = next() {
            let result = plan.jobs[job].run(plan).inspect_err(|_| queue.locked().clear());
            let mut finished = finished.locked();
            finished.push(result.map(|result| (job, result)));
            plan.suite.progress.iter().for_each(|tell| tell(finished.len(), plan.jobs.len()));
        }
    };
    // Twice the cores, since rules spend much of their time waiting for a disk or a pipe.
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = plan.suite.jobs.map_or((cores * 2).min(MOST_JOBS_BY_DEFAULT), NonZeroUsize::get);
    thread::scope(|scope| (0..jobs.min(plan.jobs.len())).for_each(|_| drop(scope.spawn(work))));
    let finished: Result<_, _> = std::mem::take(&mut *finished.locked()).into_iter().collect();
    finished.map(|finished| plan.report(finished))
}
