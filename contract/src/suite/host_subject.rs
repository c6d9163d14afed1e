//! A host, as a subject of rules.

use std::sync::Arc;

use super::subject::Subject;
use crate::harness::{Run, Verdict};
use crate::host::{self, Candidate, FILES, PROBE};
use crate::report::Skip;
use crate::{Durability, Rule};

impl Subject for Candidate {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn covers(&self, rule: &Rule) -> bool {
        rule.is_for_hosts()
    }

    fn claims(&self) -> Vec<String> {
        let levels = Durability::ALL.iter().filter(|level| **level <= self.declared_durability);
        let features = self.claims.features().filter(|it| it.can_be_measured());
        levels.map(Durability::to_string).chain(features.map(|it| it.to_string())).collect()
    }

    fn measures(&self, rule: &Rule, claim: &str) -> bool {
        let Ok(level) = claim.parse::<Durability>() else { return rule.has_need(claim) };
        // A probe takes the store's word that what it acknowledged is on the disk.
        let is_tested =
            level <= self.claims.durability && !(level == Durability::Power && self.is_probed());
        is_tested
            && rule.has_need(level.min(Durability::Process).name())
            && !rule.has_need(PROBE)
            && !rule.has_need(FILES)
    }

    fn durability(&self) -> Option<(Durability, Durability)> {
        None
    }

    fn tested_durability(&self) -> Durability {
        self.claims.durability
    }

    fn missing_claim(&self, need: &str) -> Option<String> {
        (!self.claims.has(need.parse().ok()?)).then(|| format!("the claim `{need}`"))
    }

    fn obstacle(&self, rule: &Rule) -> Option<Skip> {
        Candidate::obstacle(self, rule)
    }

    fn run_rule(self: Arc<Self>, rule: &Rule, run: &Run) -> Verdict {
        host::check(self, rule, run)
    }

    fn finish(&self) -> Vec<String> {
        self.close()
    }
}
