//! Background work, and the alarm that drives it.

use super::table::Table;
use crate::harness::Verdict;
use crate::host::ToolCall;
use crate::host::stage::{Arrival, Context, SESSION, Snapshot, Stage};

pub(super) const RULES: Table = &[
    ("host.alarm-after-failure", |cx| cx.play(|stage| retries(stage, |_| Ok(())))),
    ("host.alarm-after-eviction", |cx| cx.play(|stage| retries(stage, |stage| stage.evict()))),
    ("host.alarm-at-least-once", at_least_once),
    ("host.alarm-settles", settles),
];

const MOST_PASSES: usize = 16;

/// The jobs of a scene, and how their runs are answered.
struct Work {
    jobs: Vec<ToolCall>,
    fails: bool,
    /// Each run, with what was durable then.
    runs: Vec<(String, Snapshot)>,
}

impl Work {
    fn schedule(stage: &mut Stage, count: usize, fails: bool) -> Verdict<Self> {
        stage.warm_up()?;
        let jobs: Vec<_> = (0..count).map(|_| stage.tool_call()).collect();
        let mut work = Self { jobs: jobs.clone(), fails, runs: Vec::new() };
        for job in jobs {
            let text = format!("schedule {SESSION} {}", job.id);
            work.during(stage, text, move |host| host.schedule(SESSION, &job))?;
        }
        Ok(work)
    }

    /// A host may start on a job at once, and may report that a job failed.
    fn during(
        &mut self,
        stage: &mut Stage,
        text: String,
        call: impl FnOnce(&dyn crate::host::Host) -> crate::Result<()> + Send + 'static,
    ) -> Verdict {
        let operation = stage.begin(text, call)?;
        let played = stage.play_out_with(&operation, |stage, arrival| {
            let Arrival::Tool(run) = &arrival else { return stage.go_along(arrival) };
            self.runs.push((run.asked.id.clone(), run.snapshot.clone()));
            if self.fails { stage.fail_call(arrival) } else { stage.go_along(arrival) }
        })?;
        let has_reason = self.fails && !played.tool_runs.is_empty();
        played
            .result
            .or_else(|error| if has_reason { Ok(()) } else { Err(stage.unexpected(&error)) })
    }

    fn fire(&mut self, stage: &mut Stage) -> Verdict {
        self.during(stage, format!("fire the alarm of {SESSION}"), |host| host.fire_alarm(SESSION))
    }

    /// Moves the clock to the alarm and fires it. Tells whether one was set.
    fn pass(&mut self, stage: &mut Stage) -> Verdict<bool> {
        let Some(time) = stage.call(format!("alarm {SESSION}"), |host| host.alarm(SESSION))? else {
            return Ok(false);
        };
        stage.clock.advance_to(time);
        self.fire(stage).map(|()| true)
    }

    /// Fires alarms until each job has run. `why` says what left them to do.
    fn run_each(&mut self, stage: &mut Stage, why: &str) -> Verdict {
        for passes in 0.. {
            let has_run = |job: &&ToolCall| self.runs.iter().any(|(id, _)| *id == job.id);
            let Some(job) = self.jobs.iter().find(|job| !has_run(job)).map(|job| job.id.clone())
            else {
                break;
            };
            stage.ensure(
                "job-not-run",
                passes < MOST_PASSES,
                format!("{job} {why}, and {MOST_PASSES} passes did not run it."),
            )?;
            let was_set = self.pass(stage)?;
            stage.ensure("alarm-not-set", was_set, format!("{job} {why}, and no alarm is set."))?;
        }
        Ok(())
    }
}

fn retries(stage: &mut Stage, between: impl Fn(&mut Stage) -> Verdict) -> Verdict {
    let mut work = Work::schedule(stage, 1, true)?;
    between(stage)?;
    work.run_each(stage, "was scheduled")?;
    for fails in [true, false] {
        between(stage)?;
        (work.fails, work.runs) = (fails, Vec::new());
        work.run_each(stage, "has failed")?;
    }
    Ok(())
}

fn at_least_once(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let mut work = Work::schedule(stage, 1, false)?;
        work.run_each(stage, "was scheduled")?;
        let (_, snapshot) = std::mem::take(&mut work.runs).swap_remove(0);
        stage.crash_to(snapshot, "inside the job")?;
        work.run_each(stage, "was interrupted")
    })
}

fn settles(cx: &Context) -> Verdict {
    cx.play(|stage| {
        let mut work = Work::schedule(stage, 2, true)?;
        work.run_each(stage, "was scheduled")?;
        (work.fails, work.runs) = (false, Vec::new());
        work.run_each(stage, "has failed")?;
        let mut passes = 0;
        while work.pass(stage)? {
            passes += 1;
            let explanation =
                format!("All work is done, and {passes} passes later the alarm is still set.");
            stage.ensure("alarm-never-settles", passes < MOST_PASSES, explanation)?;
        }
        stage.history.note("the alarm is delivered once more");
        work.fire(stage)?;
        stage.ensure(
            "job-runs-twice",
            work.runs.len() == work.jobs.len(),
            "A job that had succeeded was run again.",
        )
    })
}
