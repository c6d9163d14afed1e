//! Which of a subject's claims its results measured.

use super::subject::Subject;
use crate::report::{DurabilityReport, Outcome, RuleResult};
use crate::{Durability, Level, Rule};

/// The group of rules that measures each level.
const WITNESSES: [(Durability, &str); 3] = [
    (Durability::Restart, "restart."),
    (Durability::Process, "crash."),
    (Durability::Power, "power."),
];

const NONE_RAN: &str = "no rule for it ran";

pub(super) struct Coverage<'a> {
    pub subject: &'a dyn Subject,
    pub results: Vec<(&'a Rule, &'a RuleResult)>,
}

/// Whether the rule is one of those that measure the claim.
pub(super) fn measures(rule: &Rule, claim: &str) -> bool {
    match claim.parse::<Durability>() {
        Ok(level) => WITNESSES.iter().any(|(it, group)| *it == level && rule.id.starts_with(group)),
        Err(_) => rule.has_need(claim),
    }
}

impl<'a> Coverage<'a> {
    fn results_for(&self, claim: &str) -> impl Iterator<Item = &'a RuleResult> {
        self.results
            .iter()
            .filter(move |(rule, _)| self.subject.measures(rule, claim))
            .map(|(_, result)| *result)
    }

    /// Why the claim was not measured. A durability level needs all of its rules; a capability, one.
    fn gap(&self, claim: &str) -> Option<&str> {
        let obstacle = self.results_for(claim).find_map(RuleResult::not_measured);
        if claim == Durability::None.name() {
            None
        } else if self.results_for(claim).all(|result| result.outcome == Outcome::Skip) {
            obstacle.or(Some(NONE_RAN))
        } else {
            obstacle.filter(|_| claim.parse::<Durability>().is_ok())
        }
    }

    fn declared(&self) -> Vec<String> {
        let claimed = self.subject.durability().map(|(claimed, _)| claimed);
        let levels = Durability::ALL.iter().filter(|level| Some(**level) <= claimed);
        levels.map(Durability::to_string).chain(self.subject.claims()).collect()
    }

    /// The claims that were not measured, by reason.
    pub fn unmeasured(&self) -> Vec<String> {
        let mut by_reason: Vec<(&str, Vec<String>)> = Vec::new();
        for claim in self.declared() {
            let Some(reason) = self.gap(&claim) else { continue };
            match by_reason.iter_mut().find(|(known, _)| *known == reason) {
                Some((_, claims)) => claims.push(claim),
                None => by_reason.push((reason, vec![claim])),
            }
        }
        by_reason
            .into_iter()
            .map(|(reason, claims)| format!("{} ({reason})", claims.join(", ")))
            .collect()
    }

    /// The complaint, if a required claim is not declared or was not measured.
    pub fn unmet(&self, name: &str, claim: &str) -> Option<String> {
        let cause = if self.declared().iter().any(|it| it == claim) {
            format!("it was not measured: {}", self.gap(claim)?)
        } else {
            "it is not declared".to_owned()
        };
        Some(format!("{name}: `{claim}` is required, and {cause}"))
    }

    pub fn durability(&self) -> Option<DurabilityReport> {
        let (claimed, tested) = self.subject.durability()?;
        let mut held = (tested == Durability::None).then_some(tested);
        for (level, _) in WITNESSES.into_iter().filter(|(level, _)| *level <= tested) {
            let lost = |it: &RuleResult| it.outcome.is_broken() && it.level == Level::Safety;
            if self.results_for(level.name()).any(lost) {
                held = held.or((level == Durability::Restart).then_some(Durability::None));
                break;
            } else if self.gap(level.name()).is_some() {
                break;
            }
            held = Some(level);
        }
        Some(DurabilityReport { claimed, tested, held })
    }
}
