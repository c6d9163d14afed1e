//! One rule on one subject, and what is known of it before it runs.

use std::sync::Arc;
use std::time::Duration;

use super::Suite;
use super::subject::Subject;
use crate::Rule;
use crate::harness::Settings;
use crate::report::{LEVELS, Outcome, RuleResult, Skip, SkipReason};
use crate::spec::needs;
use crate::text::printable;

pub(super) struct Job {
    /// The subject's position in the plan.
    pub subject: usize,
    pub rule: Arc<Rule>,
    pub skip: Option<Skip>,
}

#[derive(Clone)]
pub(super) struct Finished {
    pub result: RuleResult,
    pub crash_states: u64,
}

impl Job {
    /// The reason for a skip that is known before the rule runs.
    pub fn skip_reason(&self, suite: &Suite) -> Option<Skip> {
        let Settings { corpora, thorough, .. } = &suite.settings;
        let options = [
            (needs::CORPUS, !corpora.is_empty(), SkipReason::NeedsInput.because("needs a corpus")),
            (
                needs::EARLIER_RELEASE,
                suite.releases.any_earlier(),
                SkipReason::NeedsInput.because("needs an earlier release"),
            ),
            (needs::THOROUGH, *thorough, SkipReason::NeedsThorough.because("needs a thorough run")),
        ];
        let lacking =
            options.into_iter().find(|(need, given, _)| self.rule.has_need(need) && !given);
        let lacking = lacking.map(|(.., skip)| skip);
        // What the user did not ask for is not worth a complaint that it cannot be measured.
        match &self.skip {
            Some(skip)
                if skip.reason.is_not_measured() && self.rule.has_need(needs::EARLIER_RELEASE) =>
            {
                lacking.or(Some(skip.clone()))
            }
            skip => skip.clone().or(lacking),
        }
    }

    /// The result as it stands before the rule runs: a skip, or else a pass.
    pub fn foreseen(&self, suite: &Suite, subject: &dyn Subject) -> RuleResult {
        let skip = self.skip_reason(suite);
        let mut measures = subject.claims();
        measures.retain(|claim| LEVELS.iter().all(|level| level.name() != claim));
        measures.extend(LEVELS.map(|level| level.to_string()));
        measures.retain(|claim| subject.measures(&self.rule, claim));
        RuleResult {
            rule: self.rule.id.clone(),
            level: self.rule.level,
            outcome: if skip.is_some() { Outcome::Skip } else { Outcome::Pass },
            skip_reason: skip.as_ref().map(|skip| skip.reason),
            untraced: skip.as_ref().is_some_and(|skip| skip.untraced),
            intermittent: false,
            detail: skip.map(|skip| printable(&skip.to_string())).unwrap_or_default(),
            summary: printable(&self.rule.summary),
            source: self.source(self.rule.line),
            evidence: None,
            further_evidence: Vec::new(),
            duration: Duration::ZERO,
            survival_tested: None,
            measures,
        }
    }

    pub fn source(&self, line: usize) -> String {
        printable(&format!("{}:{line}", self.rule.file))
    }
}
