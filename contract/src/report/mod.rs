//! What a run found, as data. Every front end renders this.

pub(crate) mod causes;
mod coverage;
mod diagnosis;
mod evidence;
mod skip;
mod terminal;
pub(crate) mod words;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use causes::Cause;
pub(crate) use coverage::{LEVELS, Standing};
pub use diagnosis::Diagnosis;
pub(crate) use diagnosis::Harm;
pub use evidence::{Evidence, Happening, Moment, MomentKind, Overlap};
pub(crate) use skip::Skip;
pub use skip::SkipReason;

use crate::store::named;
use crate::{Durability, Level};

/// The results of a run. It serializes as the JSON report, and displays as the terminal's.
///
/// Its text has secrets masked, and control characters escaped, already.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON report.
    pub schema: u32,
    /// Repeats the run.
    pub seed: u64,
    /// The rules that the run was asked for.
    #[serde(default)]
    pub selection: Selection,
    /// The run was interrupted, or one of its shares is missing. It then never conforms.
    #[serde(default)]
    pub partial: bool,
    /// One for each store or host, in the order given.
    pub backends: Vec<BackendReport>,
    /// What fails the run though it belongs to no rule, such as an unmet requirement.
    pub problems: Vec<String>,
}

/// The options that chose a run's rules. By default, every rule is chosen.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Selection {
    /// Texts, of which a rule's id had to contain one, unless it is in `rules`.
    pub filters: Vec<String>,
    /// Whole ids.
    pub rules: Vec<String>,
    /// The only level that was chosen.
    pub level: Option<Level>,
    /// Whether the run was thorough.
    pub thorough: bool,
    /// Texts, of which a rule's id could contain none.
    pub skips: Vec<String>,
    /// Whether the run was quick.
    pub quick: bool,
    /// The only share of the chosen rules that was run.
    pub shard: Option<Share>,
    /// The claims that had to be measured.
    pub required: Vec<String>,
}

/// One of the shares into which a run is split.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Which one, counting from 1.
    pub number: usize,
    /// How many there are.
    pub of: usize,
}

/// The results of one store or host.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BackendReport {
    /// What it calls itself.
    pub name: String,
    /// The durability levels and the capabilities that it declares.
    #[serde(default)]
    pub claims: Vec<String>,
    /// The distinct crash states that were built and judged.
    pub crash_states: u64,
    /// A store's durability; none for a host.
    pub durability: Option<DurabilityReport>,
    /// Each claim that no rule measured, with the reason.
    pub unmeasured: Vec<String>,
    /// The claimed durability, if it was not measured.
    pub unmeasured_durability: Option<Durability>,
    /// Why the harness could not trace it, where selected rules needed that. The run then has no verdict.
    #[serde(default)]
    pub untraced: Option<String>,
    /// Other remarks.
    pub notes: Vec<String>,
    /// In the order of the specification.
    pub results: Vec<RuleResult>,
    /// The failures by cause, the gravest first. Every broken rule is in at least one.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// The rules that a claim depends on, and that the run did not go through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) left_out: Vec<Standing>,
    /// Its rules tried too little to measure any claim.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) quick: bool,
}

/// The durability that was promised, and that was seen.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DurabilityReport {
    /// What the store declares.
    pub claimed: Durability,
    /// What the rules demanded of it.
    pub tested: Durability,
    /// The highest level whose safety rules, and those of each level below, all ran and held.
    /// None if not even the lowest was measured.
    pub held: Option<Durability>,
    /// The lowest level at which a safety rule failed, counting those that make file calls fail.
    pub failed: Option<Durability>,
    /// The level held without rules of its own that only a thorough run has.
    #[serde(default)]
    pub without_thorough: bool,
}

/// One rule on one store or host.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleResult {
    /// The rule's id.
    pub rule: String,
    /// How much it matters.
    pub level: Level,
    /// How it ended.
    pub outcome: Outcome,
    /// Why it was skipped, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<SkipReason>,
    /// It failed, and did not fail again when the harness repeated it.
    #[serde(default)]
    pub intermittent: bool,
    /// A skip's reason, a failure's evidence as text, or what a pass covered.
    pub detail: String,
    /// What the rule demands.
    pub summary: String,
    /// The file and line of the rule, or of the step that failed.
    pub source: String,
    /// What a failure looked like.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// The rule's failures for other causes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_evidence: Vec<Evidence>,
    /// How long it took. It is not in the JSON report.
    #[serde(skip)]
    pub duration: Duration,
    /// For a failure on a crash state, the lowest level that promises to survive that crash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) survival_tested: Option<Durability>,
    /// The claims that the rule helps to measure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) measures: Vec<String>,
    /// It was skipped because the harness could not follow what the store does to its files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) untraced: bool,
}

named! {
    /// How a rule ended.
    Outcome, "an outcome" {
        /// It held.
        Pass = "pass",
        /// It was broken.
        Fail = "fail",
        /// It was not judged.
        Skip = "skip",
        /// It was broken, as a known-failures file expects.
        KnownFailure = "known-failure",
        /// It held, though a known-failures file lists it.
        UnexpectedPass = "unexpected-pass",
    }
}

impl Outcome {
    /// Whether this fails the run.
    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::Fail | Self::UnexpectedPass)
    }

    /// Whether the rule was broken, expectedly or not.
    pub fn is_broken(self) -> bool {
        matches!(self, Self::Fail | Self::KnownFailure)
    }
}

impl Report {
    /// Whether the [exit status](Self::exit_status) is 0. A selection may have left claims
    /// [unmeasured](BackendReport::unmeasured).
    pub fn conforms(&self) -> bool {
        self.exit_status() == 0
    }

    /// 1 if anything fails the run. Otherwise 2 if no rule ran, the run is partial, or a store was
    /// [not traced](BackendReport::untraced). Otherwise 0.
    pub fn exit_status(&self) -> u8 {
        let mut outcomes = self.backends.iter().flat_map(|it| &it.results).map(|it| it.outcome);
        if !self.problems.is_empty() || outcomes.clone().any(Outcome::fails_the_run) {
            1
        } else if self.partial
            || self.backends.iter().any(|it| it.untraced.is_some())
            || outcomes.all(|outcome| outcome == Outcome::Skip)
        {
            2
        } else {
            0
        }
    }
}

impl BackendReport {
    /// Works out all that follows from the results.
    pub(crate) fn sum_up(&mut self) {
        self.judge_claims();
        self.causes = causes::findings(&self.results).into_iter().map(|it| it.cause).collect();
    }

    /// The number of rules that ended this way.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    /// The result of the rule with this id, if it was selected.
    pub fn result(&self, rule: &str) -> Option<&RuleResult> {
        self.results.iter().find(|result| result.rule == rule)
    }
}

impl RuleResult {
    /// Whether the rule could not be judged, though the claims allowed it.
    pub(crate) fn is_not_measured(&self) -> bool {
        self.skip_reason.is_some_and(SkipReason::is_not_measured)
    }
}
