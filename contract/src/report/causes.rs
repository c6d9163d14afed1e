//! One subject's failures, grouped by cause. It needs their results alone.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::symptom::Symptom;
use super::{Diagnosis, Evidence, Outcome, RuleResult, grouping};
use crate::Level;

/// The groups of rules whose histories depend on the seed or on the scheduler.
const VARYING: [&str; 5] = ["generated.", "concurrency.", "overlap.", "crash.", "net."];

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
    /// Whether a recording showed the mistake. If not, its failures only look alike.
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

    /// How a known-failures file names the cause.
    pub fn cause_id(&self) -> String {
        self.evidence.map(|it| it.cause_id(&self.result.rule)).unwrap_or_default()
    }

    pub(super) fn symptom(&self) -> Option<Symptom> {
        self.evidence.map(|it| Symptom::of(&self.result.rule, it))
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
        (self.gravity(), self.result.intermittent, is_struck, size)
    }
}

impl Evidence {
    /// How a known-failures file names the cause of this failure of `rule`.
    pub(crate) fn cause_id(&self, rule: &str) -> String {
        let varies = !self.timeline.is_empty() || VARYING.iter().any(|it| rule.starts_with(it));
        match &self.diagnosis {
            Some(diagnosis) => diagnosis.id.clone(),
            None if varies => "unexplained".to_owned(),
            None => Symptom::of(rule, self).id(),
        }
    }
}

/// The causes of these results' failures, the gravest first.
pub fn findings(results: &[RuleResult]) -> Vec<Finding<'_>> {
    let groups = grouping::groups(results.iter().flat_map(Failure::all_of));
    let mut findings: Vec<_> = groups.into_iter().map(|it| finding(it, results)).collect();
    findings.sort_by(|a, b| a.cause.location.cmp(&b.cause.location));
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
    let founder = failures[0];
    let breaks = |result: &&RuleResult| failures.iter().any(|it| it.result.rule == result.rule);
    let rules = results.iter().filter(breaks).map(|it| it.rule.clone()).collect();
    failures.sort_by_key(|it| (it.outcome() != Outcome::Fail, it.diagnosis().is_none(), it.rank()));
    let (shown, derived) = (failures[0], founder.diagnosis());
    let (id, title, location) = match (derived, shown.symptom()) {
        (Some(Diagnosis { id, title, location, .. }), _) => {
            (id.clone(), shown.diagnosis().map_or(title, |it| &it.title).clone(), location.clone())
        }
        (None, Some(symptom)) => {
            (symptom.id(), symptom.title(), shown.evidence.and_then(|it| it.raised_at.clone()))
        }
        (None, None) => (shown.result.rule.clone(), shown.result.summary.clone(), None),
    };
    Finding { cause: Cause { id, title, rules, location, derived: derived.is_some() }, failures }
}

impl<'a> Finding<'a> {
    /// The failure that shows the cause best.
    pub fn shown(&self) -> Failure<'a> {
        self.failures[0]
    }

    /// The rules that it breaks, in words; none if that is just the rule of [`shown`](Self::shown).
    pub fn reach(&self) -> Option<String> {
        let Cause { rules, derived, .. } = &self.cause;
        let how = if *derived { "" } else { " fail alike" };
        (rules.len() > 1).then(|| format!("{} rules{how}: {}", rules.len(), rules.join(", ")))
    }
}
