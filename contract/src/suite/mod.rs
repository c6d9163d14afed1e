//! Choosing stores and rules, and running the one on the other.

#[cfg(feature = "agent")]
mod agent_subject;
mod budget;
mod bug_reports;
mod builder;
mod cannot_run;
mod files;
mod host_subject;
mod job;
mod join;
mod known_failures;
mod libtest;
mod open;
mod plan;
mod pool;
mod releases;
mod selection;
mod source;
mod subject;
mod supervise;

use budget::Budget;
use bug_reports::BugReports;
pub use builder::Suite;
pub use cannot_run::CannotRun;
pub use join::join_reports;
use plan::Plan;

use crate::Rule;
use crate::report::Report;

impl Suite {
    /// Runs the rules in parallel, and prints nothing.
    ///
    /// # Errors
    /// If the suite could not run. A store that breaks a rule is no error.
    pub fn run(self) -> Result<Report, CannotRun> {
        let bug_reports = BugReports::prepare(&self).map_err(CannotRun)?;
        let budget = self.budget.map(Budget::start);
        let mut report = Plan::new(self).and_then(|it| pool::run(it, budget)).map_err(CannotRun)?;
        bug_reports.iter().for_each(|it| it.write(&mut report));
        Ok(report)
    }

    /// The rules that [`run`](Self::run) would report on, those of each adapter's scenarios included.
    ///
    /// # Errors
    /// As for `run`. Each adapter is started, and asked for its scenarios.
    pub fn selected_rules(self) -> Result<Vec<Rule>, CannotRun> {
        let plan = Plan::new(self).map_err(CannotRun)?;
        plan.subjects.iter().for_each(|subject| drop(subject.finish()));
        Ok(plan.jobs.iter().map(|job| Rule::clone(&job.rule)).collect())
    }

    /// Runs as the `main` of a test with `harness = false`, with one test for each store and rule.
    ///
    /// It takes the arguments of `cargo test` and `cargo nextest run`. `SESSIONPROOF_SEED` overrides
    /// the seed. Call it before anything else that has an effect: the binary is started again to
    /// serve the store, and does so from here.
    pub fn main(self) -> ! {
        libtest::main(self)
    }
}
