//! The results of one store or host.

use serde::{Deserialize, Serialize};

use super::{Cause, Outcome, RuleResult, Standing};
use crate::Durability;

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
