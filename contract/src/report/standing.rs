//! What one rule does towards measuring a claim, whether it was run or left out.

use serde::{Deserialize, Serialize};

use super::{RuleResult, SkipReason, skip};
use crate::Level;

/// A rule, and how far it goes towards measuring its claims.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Standing {
    pub rule: String,
    pub(super) level: Level,
    pub(super) measures: Vec<String>,
    /// Why it was skipped, or would have been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) skip: Option<(SkipReason, String)>,
    #[serde(skip)]
    pub(super) was_run: bool,
    #[serde(skip)]
    pub(super) untraced: bool,
}

impl Standing {
    /// A rule that the run did not go through, unless no claim depends on it.
    pub fn left_out(foreseen: &RuleResult) -> Option<Self> {
        let standing = Self { was_run: false, ..Self::of(foreseen) };
        (!standing.measures.is_empty() && !standing.is_skipped_for(SkipReason::Unclaimed))
            .then_some(standing)
    }

    pub(super) fn of(result: &RuleResult) -> Self {
        Self {
            rule: result.rule.clone(),
            level: result.level,
            measures: result.measures.clone(),
            skip: result.skip_reason.map(|reason| (reason, result.detail.clone())),
            was_run: true,
            untraced: result.untraced,
        }
    }

    pub(super) fn was_judged(&self) -> bool {
        self.was_run && self.skip.is_none()
    }

    pub(super) fn is_skipped_for(&self, reason: SkipReason) -> bool {
        self.skip.as_ref().is_some_and(|(own, _)| *own == reason)
    }

    pub(super) fn not_measured(&self) -> Option<&str> {
        let (_, detail) = self.skip.as_ref().filter(|(reason, _)| reason.is_not_measured())?;
        Some(detail.trim_start_matches(skip::NOT_MEASURED))
    }
}
