//! The crash rules reach the verdicts that are known to be right, and report them well.

mod engines;
#[cfg(target_os = "linux")]
mod habits;
mod quirks;
mod reports;
mod sqlite;

#[cfg(not(target_os = "linux"))]
mod habits {
    pub const TESTS: &[crate::Test] = &[];

    pub fn store(_: &str) -> Option<std::sync::Arc<dyn sessionproof::Backend>> {
        None
    }
}

use std::process::Command;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use sessionproof::report::{BackendReport, Outcome};
use sessionproof::{Backend, Suite};

/// Names the store that a copy of this program is to serve.
const SERVE: &str = "VERDICTS_SERVE";

type Test = (&'static str, fn());

fn main() {
    if let Ok(name) = std::env::var(SERVE) {
        return sessionproof::serve(&store(&name)).unwrap();
    }
    let untraceable = sessionproof_faults::available().is_err();
    let trial = |&(name, test): &Test| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(untraceable)
    };
    let trials = [sqlite::TESTS, engines::TESTS, habits::TESTS, quirks::TESTS, reports::TESTS]
        .into_iter()
        .flatten()
        .map(trial);
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn store(name: &str) -> Arc<dyn Backend> {
    [sqlite::store, engines::store, habits::store, quirks::store]
        .iter()
        .find_map(|store| store(name))
        .unwrap()
}

fn serving(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(SERVE, name);
    command
}

fn suite(name: &str, rules: &[&str]) -> Suite {
    rules
        .iter()
        .copied()
        .fold(Suite::new().backend_served_by(store(name), &serving(name)), Suite::rule)
}

fn run(suite: Suite) -> BackendReport {
    suite.run().unwrap().backends.remove(0)
}

/// The rules that failed. All the others must have passed.
fn failures(report: &BackendReport) -> Vec<&str> {
    for result in &report.results {
        assert!(
            matches!(result.outcome, Outcome::Pass | Outcome::Fail),
            "{}: {}",
            result.rule,
            result.detail
        );
    }
    report
        .results
        .iter()
        .filter(|it| it.outcome == Outcome::Fail)
        .map(|it| it.rule.as_str())
        .collect()
}
