//! One subject's failures, grouped by cause. It needs their results alone.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Diagnosis, Evidence, Outcome, RuleResult};
use crate::Level;

/// One mistake in a store or host, as far as the harness can tell mistakes apart.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The same in every run. A second cause of one kind gets `-2`, and so on.
    pub id: String,
    /// The mistake if it was derived, or else how it shows, in one sentence.
    pub title: String,
    /// The rules that it breaks.
    pub rules: Vec<String>,
    /// `FILE:LINE` in the store's source.
    pub location: Option<String>,
    /// Whether a recording showed the mistake. If not, its failures have equal signatures.
    #[serde(default)]
    pub derived: bool,
}

/// A cause, with its failures. The one that shows it best comes first.
pub struct Finding<'a> {
    /// What the JSON report holds of it.
    pub cause: Cause,
    /// Never empty.
    pub failures: Vec<Failure<'a>>,
}

/// One rule's failure for one cause.
#[derive(Clone, Copy)]
pub struct Failure<'a> {
    /// The rule's result.
    pub result: &'a RuleResult,
    /// None only in a report that was put together by hand.
    pub evidence: Option<&'a Evidence>,
}

impl<'a> Failure<'a> {
    /// None unless the rule was broken.
    pub fn all_of(result: &'a RuleResult) -> impl Iterator<Item = Self> {
        let further = result.further_evidence.iter().map(Some);
        let all = [result.evidence.as_ref()].into_iter().chain(further);
        all.filter(|_| result.outcome.is_broken()).map(move |evidence| Self { result, evidence })
    }

    /// The cause, if it was derived.
    pub fn diagnosis(&self) -> Option<&'a Diagnosis> {
        self.evidence?.diagnosis.as_ref()
    }

    /// `KnownFailure` if the rule is listed for this cause, though perhaps not for its others.
    pub fn outcome(&self) -> Outcome {
        let is_known = self.evidence.is_some_and(|it| it.known);
        if is_known { Outcome::KnownFailure } else { self.result.outcome }
    }

    /// The evidence as text, without the title of its diagnosis.
    pub fn text(&self) -> String {
        self.evidence.map_or_else(|| self.result.detail.clone(), |it| format!("{it:#}"))
    }

    /// How a known-failures file names the cause; empty if the rule was not searched for one.
    pub fn cause_id(&self) -> &'a str {
        self.evidence.map_or("", |it| &it.id)
    }

    /// Equal for the failures of one cause. One that has no id is like no other rule's.
    fn key(&self) -> (&'a str, Option<&'a str>) {
        match self.evidence.filter(|it| !it.id.is_empty()) {
            Some(evidence) => (&evidence.id, evidence.site.as_deref()),
            None => ("", Some(&self.result.rule)),
        }
    }

    /// The gravest comes first.
    fn gravity(&self) -> impl Ord + use<> {
        let harm = self.evidence.map(|it| it.harm);
        (self.outcome() != Outcome::Fail, self.result.level != Level::Safety, Reverse(harm))
    }

    /// Among equally grave failures, the plainest comes first.
    fn rank(&self) -> impl Ord + use<> {
        let size = self.evidence.map(|it| it.history.len() + it.timeline.len());
        let is_struck = self.evidence.is_some_and(Evidence::has_an_injected_fault);
        let is_indirect = self.evidence.is_none_or(|it| it.indirect);
        (self.gravity(), self.result.intermittent, is_struck, is_indirect, size)
    }
}

/// The causes of these results' failures, the gravest first.
pub fn findings(results: &[RuleResult]) -> Vec<Finding<'_>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for failure in results.iter().flat_map(Failure::all_of) {
        groups.entry(failure.key()).or_default().push(failure);
    }
    let mut findings: Vec<_> = groups.into_values().map(|it| finding(it, results)).collect();
    let ids: Vec<_> = findings.iter().map(|it| it.cause.id.clone()).collect();
    for (finding, id) in findings.iter_mut().zip(crate::text::distinct(ids)) {
        finding.cause.id = id;
    }
    findings.sort_by_key(|it| {
        let gravest = it.failures.iter().map(Failure::gravity).min();
        (gravest, results.element_offset(it.shown().result))
    });
    findings
}

fn finding<'a>(mut failures: Vec<Failure<'a>>, results: &[RuleResult]) -> Finding<'a> {
    let breaks = |result: &&RuleResult| failures.iter().any(|it| it.result.rule == result.rule);
    let rules = results.iter().filter(breaks).map(|it| it.rule.clone()).collect();
    failures.sort_by_key(|it| (it.outcome() != Outcome::Fail, it.rank()));
    let (shown, derived) = (failures[0], failures[0].diagnosis());
    let id = Some(shown.cause_id()).filter(|id| !id.is_empty());
    let id = id.map_or_else(|| shown.result.rule.replace('.', "-"), str::to_owned);
    let title =
        shown.evidence.and_then(|it| it.title.as_ref()).unwrap_or(&shown.result.summary).clone();
    let location =
        derived.map_or_else(|| shown.evidence?.raised_at.clone(), |it| it.location.clone());
    Finding { cause: Cause { id, title, rules, location, derived: derived.is_some() }, failures }
}

impl<'a> Finding<'a> {
    /// The failure that shows the cause best.
    pub fn shown(&self) -> Failure<'a> {
        self.failures[0]
    }

    /// Its title, unless the summary of its one rule says as much.
    pub fn heading(&self) -> Option<&str> {
        (self.cause.derived || self.cause.rules.len() > 1).then_some(&self.cause.title)
    }

    /// The rules that it breaks, in words; none if that is just the rule of [`shown`](Self::shown).
    pub fn reach(&self) -> Option<String> {
        let rules = &self.cause.rules;
        (rules.len() > 1).then(|| format!("{} rules: {}", rules.len(), rules.join(", ")))
    }
}
