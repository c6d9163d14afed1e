//! The words that every format of a report uses.

use super::{BackendReport, Outcome, Report, Selection, SkipReason};
use crate::text::counted;

/// What the run comes to.
pub fn run_verdict(report: &Report) -> String {
    let known = report.backends.iter().any(|it| it.count(Outcome::KnownFailure) > 0);
    let no_fault = if known { "No new fault found" } else { "No fault found" };
    let untraced = report.backends.iter().find_map(|it| Some((&it.name, it.untraced.as_ref()?)));
    let mut results = report.backends.iter().flat_map(|it| &it.results);
    let is_out_of_time = results.any(|it| it.skip_reason == Some(SkipReason::OutOfTime));
    match (report.exit_status(), unmeasured_durability(report), untraced) {
        (1, ..) if report.partial => "Does not conform, in a partial run".to_owned(),
        (1, ..) => "Does not conform".to_owned(),
        _ if report.partial => "No verdict: the run is partial".to_owned(),
        (_, _, Some((name, why))) => format!(
            "No verdict: the harness could not trace {name}: {why}. To check all but crashes, pass --durability restart"
        ),
        (0, ..) if report.selection.quick => format!("{no_fault} in a quick run"),
        (0, Some(gap), _) => format!("{no_fault}, but {gap}"),
        (0, ..) if is_out_of_time => format!("{no_fault} in the rules that the budget reached"),
        (0, ..) if known => "Conforms, but for the known failures".to_owned(),
        (0, ..) => "Conforms".to_owned(),
        _ => "No rule ran".to_owned(),
    }
}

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
    chosen(&report.selection)
}

pub(crate) fn chosen(selection: &Selection) -> Option<String> {
    let Selection { filters, rules, level, skips, quick, shard, .. } = selection;
    let listed = |texts: &[String], ids: &[String]| {
        let all: Vec<_> =
            texts.iter().map(|text| format!("*{text}*")).chain(ids.to_vec()).collect();
        let (shown, more) = all.split_at(all.len().min(8));
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        (!all.is_empty()).then(|| shown.join(", ") + &more)
    };
    let rules = match (level, listed(filters, rules)) {
        (None, ids) => ids,
        (Some(level), None) => Some(format!("the {level} rules")),
        (Some(level), Some(ids)) => Some(format!("the {level} rules among {ids}")),
    };
    let parts = [
        quick.then(|| "a quick run".to_owned()),
        rules,
        listed(skips, &[]).map(|ids| format!("without {ids}")),
        shard.map(|shard| shard.to_string()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("; "))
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
