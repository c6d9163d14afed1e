//! The words that every format of a report uses.

use super::{BackendReport, Outcome, Report};
use crate::text::counted;

/// What the run comes to.
pub fn run_verdict(report: &Report) -> &'static str {
    let known = report.backends.iter().any(|it| it.count(Outcome::KnownFailure) > 0);
    match report.exit_status() {
        0 if known => "Conforms, but for the known failures",
        0 => "Conforms",
        1 => "Does not conform",
        _ => "No rule ran",
    }
}

/// What a rule did.
pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Pass => "passed",
        Outcome::Fail => "failed",
        Outcome::KnownFailure => "failed as known",
        Outcome::UnexpectedPass => "passed unexpectedly",
        Outcome::Skip => "skipped",
    }
}

/// The count of each outcome that occurred, such as "90 passed, 1 failed; 300 crash states".
pub fn tally(backend: &BackendReport) -> String {
    use Outcome::{Fail, KnownFailure, Pass, Skip, UnexpectedPass};
    let occurred = [Pass, Fail, KnownFailure, UnexpectedPass, Skip]
        .into_iter()
        .filter(|it| *it == Pass || backend.count(*it) > 0);
    let counts: Vec<_> =
        occurred.map(|it| format!("{} {}", backend.count(it), outcome(it))).collect();
    match backend.crash_states {
        0 => counts.join(", "),
        states => format!("{}; {}", counts.join(", "), counted(states as usize, "crash state")),
    }
}
