//! Which of a subject's claims its results measured.

use super::subject::Subject;
use crate::report::{DurabilityReport, Outcome, RuleResult, SkipReason};
use crate::text::counted;
use crate::{Durability, Level, Rule};

/// The claims that one group of rules measures. Any other is measured by the rules that need it.
const GROUPS: [(&str, &str); 4] =
    [("restart", "restart."), ("process", "crash."), ("power", "power."), ("many", "concurrency.")];
const LEVELS: [Durability; 3] = [Durability::Restart, Durability::Process, Durability::Power];
/// These rules can refute a level, but a level holds without them: a server's calls cannot be failed.
const FAULTS: &str = "fault.";
const NONE_RAN: &str = "no rule for it ran";

/// A subject, and every rule about it.
pub(super) struct Coverage<'a> {
    pub subject: &'a dyn Subject,
    pub standings: Vec<Standing<'a>>,
}

pub(super) struct Standing<'a> {
    pub rule: &'a Rule,
    /// For a rule that was left out, the skip or the pass that was foreseen.
    pub result: RuleResult,
    pub left_out: bool,
}

/// Whether the rule is one of those that measure the claim.
pub(super) fn measures(rule: &Rule, claim: &str) -> bool {
    match GROUPS.iter().find(|(name, _)| *name == claim) {
        Some((_, group)) => rule.id.starts_with(group),
        None => claim != Durability::None.name() && rule.has_need(claim),
    }
}

impl Standing<'_> {
    fn was_judged(&self) -> bool {
        !self.left_out && self.result.outcome != Outcome::Skip
    }

    fn is_skipped_for(&self, reason: SkipReason) -> bool {
        self.result.skip_reason == Some(reason)
    }

    /// The level at which this rule found data lost.
    fn refuted(&self) -> Option<Durability> {
        if !self.result.outcome.is_broken() || self.rule.level != Level::Safety {
            None
        } else if self.rule.id.starts_with(FAULTS) {
            self.result.survival_tested.or(Some(Durability::Restart))
        } else {
            LEVELS.into_iter().find(|level| measures(self.rule, level.name()))
        }
    }
}

impl Coverage<'_> {
    /// A claim's safety rules, or its conventions if no safety rule applies.
    fn rules_of(&self, claim: &str) -> impl Iterator<Item = &Standing<'_>> + Clone {
        let all = self.standings.iter().filter(move |it| self.subject.measures(it.rule, claim));
        let applying = all.clone().filter(|it| !it.is_skipped_for(SkipReason::Unclaimed));
        let gravest = applying.map(|it| it.rule.level).min();
        all.filter(move |it| Some(it.rule.level) == gravest)
    }

    /// Why the claim was not measured. Each durability level includes those below it.
    fn gap(&self, claim: &str) -> Option<String> {
        match claim.parse::<Durability>() {
            Ok(Durability::None) => None,
            Ok(top) => self.own_gap(claim, true).or_else(|| {
                let below = LEVELS.into_iter().rfind(|level| *level < top)?;
                self.gap(below.name()).map(|_| format!("it includes `{below}`, which was not"))
            }),
            Err(_) => self.own_gap(claim, false),
        }
    }

    /// A capability does without the rules that the harness cannot run on this subject, since those
    /// are missed by its durability. A level does not.
    fn own_gap(&self, claim: &str, is_level: bool) -> Option<String> {
        let rules = self.rules_of(claim);
        let none_ran = !rules.clone().any(Standing::was_judged);
        let matters =
            |it: &&Standing| is_level || none_ran || it.is_skipped_for(SkipReason::Unexercised);
        let obstacle = rules.clone().filter(matters).find_map(|it| it.result.not_measured());
        let mut left_out = rules.filter(|it| it.left_out && it.result.outcome != Outcome::Skip);
        if let Some(obstacle) = obstacle {
            Some(obstacle.to_owned())
        } else if none_ran {
            Some(NONE_RAN.to_owned())
        } else {
            let first = &left_out.next()?.rule.id;
            Some(match left_out.count() {
                0 => format!("{first} was left out"),
                more => format!("{first} and {} were left out", counted(more, "more rule")),
            })
        }
    }

    fn declared(&self) -> Vec<String> {
        let claimed = self.subject.durability().map(|(claimed, _)| claimed);
        let levels = Durability::ALL.iter().filter(|level| Some(**level) <= claimed);
        levels.map(Durability::to_string).chain(self.subject.claims()).collect()
    }

    /// The claims that were not measured, by reason.
    pub fn unmeasured(&self) -> Vec<String> {
        let mut by_reason: Vec<(String, Vec<String>)> = Vec::new();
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

    /// The claimed durability, if it was not measured.
    pub fn unmeasured_durability(&self) -> Option<Durability> {
        let claimed = self.declared().iter().filter_map(|claim| claim.parse().ok()).max();
        claimed.filter(|level: &Durability| self.gap(level.name()).is_some())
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
        let failed = self.standings.iter().filter_map(Standing::refuted).min();
        let holds = |level: &Durability| {
            *level <= tested
                && failed.is_none_or(|failed| *level < failed)
                && self.gap(level.name()).is_none()
        };
        let lowest = tested == Durability::None || failed == Some(Durability::Restart);
        let held = LEVELS.into_iter().rfind(holds).or(lowest.then_some(Durability::None));
        let without_thorough = LEVELS.iter().filter(|level| Some(**level) <= held).any(|level| {
            self.rules_of(level.name()).any(|it| it.is_skipped_for(SkipReason::NeedsThorough))
        });
        Some(DurabilityReport { claimed, tested, held, failed, without_thorough })
    }
}
