//! Finding where a store's way of writing changes as a session grows, and crashing it there.

use std::collections::HashSet;

use sessionproof_faults::NotMeasured;

use super::crashes::Crash;
use super::workloads::TWO_SESSIONS;
use crate::Capability;
use crate::engine::{Executor, Plan, Reach, Step, Working, check, investigate, judge, sample};
use crate::harness::{Context, Stop, Verdict};
use crate::report::SkipReason;
use crate::text::counted;

/// A store that keeps changing its ways is crashed in only so many recordings.
const MOST_RECORDINGS: usize = 5;
/// The other rules crash a connection's first commits.
const FIRST_COMMITS: usize = 3;
/// The file calls and written pages that a growing session may take. They are counted in place of
/// time, so that a seed goes as far on every machine.
const WORK: usize = 25_000;
const PAGE: usize = 4096;
const BATCH: usize = 2_100;
const SMALLEST_BATCH: usize = 520;

/// A session that grows by one commit after another.
struct Growth {
    bytes: usize,
    /// A store that has done its [`WORK`] gets fewer commits, but no fewer than the first number.
    commits: [usize; 2],
    /// A recording holds so many commits.
    stride: usize,
}

const MANY_COMMITS: Growth = Growth { bytes: 0, commits: [260, 2_100], stride: 20 };
const MANY_BYTES: Growth = Growth { bytes: 128 << 10, commits: [9, 36], stride: 3 };

pub(super) fn thresholds(cx: &Context, crash: Crash) -> Verdict {
    let _working = Working::start();
    let (commits, by_count) = grow(cx, crash, &MANY_COMMITS)?;
    let (large_commits, by_size) = grow(cx, crash, &MANY_BYTES)?;
    let batch = match cx.splits_commits() {
        true => String::new(),
        false => {
            format!("; a batch of {}", batch(cx, crash, commits.clamp(SMALLEST_BATCH, BATCH))?)
        }
    };
    let mebibytes = (large_commits * MANY_BYTES.bytes) as f64 / f64::from(1 << 20);
    let found = counted(by_count + by_size, "threshold");
    crash.passed(cx, &format!("{found} in {commits} commits and {mebibytes:.1} MiB{batch}"));
    Ok(())
}

/// Gives the number of commits that were made, and of the thresholds among them.
fn grow(cx: &Context, crash: Crash, growth: &Growth) -> Verdict<(usize, usize)> {
    let mut plan = Plan::recorded(cx.claims(), TWO_SESSIONS, "");
    plan.steps.pop();
    plan.sampling = crash.sampling(cx, crash.share(cx) / 3, Reach::Stretches);
    let mut executor = Executor::after(cx, &plan)?;
    let mut work_left = WORK * cx.run.budget(1, 24);
    let (mut commits, mut patterns, mut unusual) = (0, HashSet::new(), Vec::new());
    let [fewest, most] = growth.commits;
    while commits < fewest || (commits < most * cx.run.budget(1, 3) && work_left > 0) {
        let count = if commits == 0 { FIRST_COMMITS } else { growth.stride };
        let commit = |number| format!("commit s1 n{number} *{}; flush;", growth.bytes);
        let steps: String = (commits + 1..=commits + count).map(commit).collect();
        let played = plan.steps.len();
        plan.steps.extend(Step::all(cx.claims(), &format!("record; {steps}")));
        executor.play(&plan.steps[played..])?;
        let mut recorded = match executor.take_the_recording() {
            Some(Err(NotMeasured::TooLarge)) if commits > 0 => break,
            Some(recorded) => recorded?,
            None => return Err(Stop::Trouble("nothing was recorded".to_owned())),
        };
        let work = recorded.recording.calls().map(|it| 1 + it.bytes().len() / PAGE);
        work_left = work_left.saturating_sub(work.sum());
        recorded.judge_only_unusual_steps(&mut patterns);
        if commits > 0
            && unusual.len() < MOST_RECORDINGS
            && recorded.stages.iter().any(|it| it.judged)
        {
            unusual.push((plan.steps.len(), recorded));
        }
        commits += count;
    }
    drop(executor);
    for (length, recorded) in &unusual {
        judge(cx, recorded, || sample(cx, recorded, plan.sampling)).map_err(|stop| {
            let mut plan = plan
                .clone()
                .judging(|at| recorded.stages.iter().any(|it| it.judged && it.step == at));
            plan.steps.truncate(*length);
            investigate(cx, stop, &[plan])
        })?;
    }
    Ok((commits, unusual.len()))
}

/// Crashes one commit of this many entries, or of fewer if that is too much to record.
fn batch(cx: &Context, crash: Crash, entries: usize) -> Verdict<usize> {
    let ids: Vec<_> = (1..=entries).map(|number| format!("n{number}")).collect();
    let mut plan =
        Plan::recorded(cx.claims(), TWO_SESSIONS, &format!("commit s1 {}", ids.join(" ")));
    // Without the claim, any number of the entries may be left, so fewer states say as much.
    let parts = if cx.can(Capability::AtomicCommit) { 3 } else { 10 };
    plan.sampling = crash.sampling(cx, crash.share(cx).div_ceil(parts), Reach::Stretches);
    match check(cx, &plan) {
        Err(Stop::NotMeasured(skip)) if skip.reason == SkipReason::Unmodelled && entries > 100 => {
            batch(cx, crash, entries / 4)
        }
        checked => checked.map(|_| entries),
    }
}
