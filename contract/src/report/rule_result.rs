//! How one rule ended on one store or host.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Evidence, SkipReason};
use crate::store::named;
use crate::{Durability, Level};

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
    /// How long it took. The JSON report has it as `seconds`.
    #[serde(default, rename = "seconds", with = "seconds")]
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

impl RuleResult {
    /// Whether the rule could not be judged, though the claims allowed it.
    pub(crate) fn is_not_measured(&self) -> bool {
        self.skip_reason.is_some_and(SkipReason::is_not_measured)
    }
}

mod seconds {
    use std::time::Duration;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(time.as_millis() as f64 / 1000.0)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        // Reports are joined, so a sum of these must not overflow.
        let seconds = f64::deserialize(from)?.min(f64::from(u32::MAX));
        Duration::try_from_secs_f64(seconds).map_err(D::Error::custom)
    }
}
