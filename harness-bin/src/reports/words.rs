//! A report's findings in plain words, for the formats that people read.

use std::hash::Hash;

use indexmap::IndexMap;
use sessionproof::cli::{Failure, Finding};
pub use sessionproof::cli::{counted, outcome, run_verdict, selection, tally};
use sessionproof::report::{
    BackendReport, DurabilityReport, Outcome, Report, RuleResult, SkipReason,
};
use sessionproof::{Durability, Level};

/// The outcome that speaks for several: the one that most needs attention.
pub fn gravest<'a>(results: impl IntoIterator<Item = &'a RuleResult>) -> Outcome {
    let outcomes: Vec<_> = results.into_iter().map(|result| result.outcome).collect();
    let order = [Outcome::Fail, Outcome::UnexpectedPass, Outcome::KnownFailure, Outcome::Pass];
    order.into_iter().find(|outcome| outcomes.contains(outcome)).unwrap_or(Outcome::Skip)
}

pub fn store_verdict(backend: &BackendReport) -> String {
    let broken = |level| {
        backend.results.iter().filter(|it| it.outcome.is_broken() && it.level == level).count()
    };
    let ran = backend.results.len() - backend.count(Outcome::Skip);
    match (broken(Level::Safety), broken(Level::Convention)) {
        _ if ran == 0 => "Nothing is known: no rule ran.".to_owned(),
        (0, 0) => format!("No fault found in {}.", counted(ran, "rule")),
        (0, differing) => {
            format!(
                "No safety rule failed, but it departs from {}.",
                counted(differing, "convention")
            )
        }
        (failed, _) => {
            let harm = match backend.durability {
                Some(_) => "It can lose, change, leak or lock away data",
                None => "It breaks a promise that agents rely on",
            };
            format!("{harm}: {} failed.", counted(failed, "safety rule"))
        }
    }
}

pub fn held(durability: &DurabilityReport) -> String {
    match durability.held {
        Some(held) if durability.without_thorough => {
            format!("{held}, without its thorough-only rules")
        }
        held => held.map_or("not measured", Durability::name).to_owned(),
    }
}

/// A result's level, and whether its failure is intermittent.
pub fn tags(result: &RuleResult) -> String {
    format!("{}{}", result.level, if result.intermittent { ", intermittent" } else { "" })
}

/// Why a rule was skipped, in the name that scripts read.
pub fn skip_kind(result: &RuleResult) -> &'static str {
    result.skip_reason.map_or("", SkipReason::name)
}

/// What needs a reader: a cause, or a rule that passed unexpectedly.
pub struct Item<'a> {
    pub backend: &'a BackendReport,
    pub shown: Failure<'a>,
    pub finding: Option<Finding<'a>>,
}

impl Item<'_> {
    pub fn title(&self) -> Option<&str> {
        self.finding.as_ref()?.heading()
    }

    pub fn location(&self) -> Option<&str> {
        self.finding.as_ref()?.cause.location.as_deref()
    }

    pub fn reach(&self) -> Option<String> {
        self.finding.as_ref()?.reach()
    }
}

/// What fails the run comes first, safety before convention, and then the known failures.
pub fn items(report: &Report) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    for backend in &report.backends {
        for finding in sessionproof::cli::findings(&backend.results) {
            items.push(Item { backend, shown: finding.shown(), finding: Some(finding) });
        }
        for result in backend.results.iter().filter(|it| it.outcome == Outcome::UnexpectedPass) {
            items.push(Item { backend, shown: Failure { result, evidence: None }, finding: None });
        }
    }
    items.sort_by_key(|it| {
        (!it.shown.outcome().fails_the_run(), it.shown.result.level != Level::Safety)
    });
    items
}

pub fn is_finding(result: &RuleResult) -> bool {
    !matches!(result.outcome, Outcome::Pass | Outcome::Skip)
}

/// Groups values by key, in the order in which the keys first appear.
pub fn grouped<K: Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> IndexMap<K, Vec<V>> {
    let mut groups = IndexMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// The pieces of a sentence from a specification, each with whether it stood between backticks.
pub fn spans(sentence: &str) -> Vec<(&str, bool)> {
    if sentence.matches('`').count() % 2 == 1 || sentence.contains("``") {
        return vec![(sentence, false)];
    }
    sentence.split('`').zip([false, true].into_iter().cycle()).collect()
}
