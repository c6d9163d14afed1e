//! The words that every format of a report uses.

use super::{BackendReport, Outcome, Report, Selection};
use crate::text::counted;

/// What the run comes to.
pub fn run_verdict(report: &Report) -> String {
    let known = report.backends.iter().any(|it| it.count(Outcome::KnownFailure) > 0);
    match (report.exit_status(), unmeasured_durability(report)) {
        (0, Some(gap)) if known => format!("Conforms, but for the known failures, and {gap}"),
        (0, Some(gap)) => format!("Conforms, but {gap}"),
        (0, None) if known => "Conforms, but for the known failures".to_owned(),
        (0, None) => "Conforms".to_owned(),
        (1, _) => "Does not conform".to_owned(),
        _ => "No rule ran".to_owned(),
    }
}

/// It holds no name, since the formats show the verdict unescaped.
fn unmeasured_durability(report: &Report) -> Option<String> {
    let levels: Vec<_> = report.backends.iter().filter_map(|it| it.unmeasured_durability).collect();
    let (first, all) = (levels.first()?, report.backends.len());
    Some(match all {
        1 => format!("the claimed durability, {first}, was not measured"),
        _ => format!("the claimed durability was not measured for {} of {all}", levels.len()),
    })
}

/// The rules that were chosen, unless all were.
pub fn selection(report: &Report) -> Option<String> {
    let Selection { filters, rules, level, .. } = &report.selection;
    let filters = filters.iter().map(|text| format!("*{text}*"));
    let ids: Vec<_> = filters.chain(rules.iter().cloned()).collect();
    let (shown, more) = ids.split_at(ids.len().min(8));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    match (level, shown.join(", ") + &more) {
        (None, _) if ids.is_empty() => None,
        (None, ids) => Some(ids),
        (Some(level), _) if ids.is_empty() => Some(format!("the {level} rules")),
        (Some(level), ids) => Some(format!("the {level} rules among {ids}")),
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
