//! What a run found, as data. Every front end renders this.

mod evidence;
mod skip;
mod terminal;
pub(crate) mod words;

use std::time::Duration;

use serde::Serialize;

pub use evidence::{Evidence, Happening, Moment, MomentKind};
pub(crate) use skip::Skip;
pub use skip::SkipReason;

use crate::store::named;
use crate::{Durability, Level};

/// The results of a run. It serializes as the JSON report, and displays as the terminal's.
///
/// Text that came from a store has its control characters escaped already.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON report.
    pub schema: u32,
    /// Repeats the run.
    pub seed: u64,
    /// The rules that the run was asked for.
    pub selection: Selection,
    /// One for each store or host, in the order given.
    pub backends: Vec<BackendReport>,
    /// What fails the run though it belongs to no rule, such as an unmet requirement.
    pub problems: Vec<String>,
}

/// The options that chose a run's rules. With no filter, rule or level, every rule was chosen.
#[derive(Clone, Debug, Default, Serialize)]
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
}

/// The results of one store or host.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BackendReport {
    /// What it calls itself.
    pub name: String,
    /// The distinct crash states that were built and judged.
    pub crash_states: u64,
    /// A store's durability; none for a host.
    pub durability: Option<DurabilityReport>,
    /// Each claim that no rule measured, with the reason.
    pub unmeasured: Vec<String>,
    /// The claimed durability, if it was not measured.
    pub unmeasured_durability: Option<Durability>,
    /// Other remarks.
    pub notes: Vec<String>,
    /// In the order of the specification.
    pub results: Vec<RuleResult>,
}

/// The durability that was promised, and that was seen.
#[derive(Clone, Copy, Debug, Serialize)]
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
    pub without_thorough: bool,
}

/// One rule on one store or host.
#[derive(Clone, Debug, Serialize)]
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
    /// How long it took. It is not in the JSON report.
    #[serde(skip)]
    pub duration: Duration,
    /// For a failure on a crash state, the lowest level that promises to survive that crash.
    #[serde(skip)]
    pub(crate) survival_tested: Option<Durability>,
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
    /// Whether a rule ran, and nothing fails the run.
    pub fn conforms(&self) -> bool {
        self.exit_status() == 0
    }

    /// 0 if it conforms, 1 if it does not, and 2 if no rule ran.
    pub fn exit_status(&self) -> u8 {
        let mut outcomes = self.backends.iter().flat_map(|it| &it.results).map(|it| it.outcome);
        if !self.problems.is_empty() || outcomes.clone().any(Outcome::fails_the_run) {
            1
        } else if outcomes.all(|outcome| outcome == Outcome::Skip) {
            2
        } else {
            0
        }
    }
}

impl BackendReport {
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
    /// Why the rule could not be judged, though the claims allowed it.
    pub(crate) fn not_measured(&self) -> Option<&str> {
        let is_not_measured = self.skip_reason.is_some_and(SkipReason::is_not_measured);
        is_not_measured.then(|| self.detail.trim_start_matches(skip::NOT_MEASURED))
    }
}
