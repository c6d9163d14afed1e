//! Which of a subject's claims its results measured. It needs the report alone, so that the shards
//! of a run can be judged together.

use super::causes::findings;
use super::{BackendReport, DurabilityReport, RuleResult, SkipReason, Standing};
use crate::text::counted;
use crate::{Durability, Level};

pub(crate) const LEVELS: [Durability; 3] =
    [Durability::Restart, Durability::Process, Durability::Power];
/// These rules can refute a level, but a level holds without them: a server's calls cannot be failed.
const FAULTS: &str = "fault.";
const SCENARIOS: &str = "scenario.";
const NONE_RAN: &str = "no rule for it ran";
/// Rules that a correct store may give nothing to judge, each with the rules that then measure its claim.
const STAND_INS: [(&str, &[&str]); 2] = [
    (
        "commit.atomic",
        &[
            "crash.multi-write",
            "crash.batch",
            "power.multi-write",
            "power.batch",
            "fault.multi-write",
            "fault.batch",
        ],
    ),
    ("tail.header", &["tail.torn"]),
];

impl RuleResult {
    /// The level at which this rule found data lost.
    fn refuted(&self) -> Option<Durability> {
        if !self.outcome.is_broken() || self.level != Level::Safety {
            None
        } else if self.rule.starts_with(FAULTS) {
            self.survival_tested.or(Some(Durability::Restart))
        } else if self.rule.starts_with(SCENARIOS) {
            self.survival_tested
        } else {
            LEVELS.into_iter().find(|level| self.measures.iter().any(|it| it == level.name()))
        }
    }
}

impl BackendReport {
    /// Works out all that follows from the results.
    pub(crate) fn sum_up(&mut self) {
        self.judge_claims();
        self.causes = findings(&self.results).into_iter().map(|it| it.cause).collect();
    }

    /// Works out, from the results and the rules left out, what held and what was not measured.
    fn judge_claims(&mut self) {
        let coverage = Coverage::of(self);
        let durability = self.durability.map(|it| coverage.durability(it));
        let unmeasured = (coverage.unmeasured(), coverage.unmeasured_durability());
        self.untraced = coverage.untraced();
        (self.durability, (self.unmeasured, self.unmeasured_durability)) = (durability, unmeasured);
    }

    /// A complaint for each required claim that is not declared, or was not measured.
    pub(crate) fn unmet(&self, required: &[String]) -> Vec<String> {
        let coverage = Coverage::of(self);
        let complaint = |claim: &String| {
            let cause = match self.claims.contains(claim) {
                true => format!("it was not measured: {}", coverage.gap(claim)?),
                false => "it is not declared".to_owned(),
            };
            Some(format!("{}: `{claim}` is required, and {cause}", self.name))
        };
        required.iter().filter_map(complaint).collect()
    }
}

/// A subject, and every rule about it.
struct Coverage<'a> {
    subject: &'a BackendReport,
    standings: Vec<Standing>,
}

impl<'a> Coverage<'a> {
    fn of(subject: &'a BackendReport) -> Self {
        let run = subject.results.iter().map(Standing::of);
        let mut standings: Vec<_> = run.chain(subject.left_out.iter().cloned()).collect();
        let was_judged =
            |rule: &&str| subject.result(rule).is_some_and(|it| it.skip_reason.is_none());
        for standing in standings.iter_mut().filter(|it| it.is_skipped_for(SkipReason::Unexercised))
        {
            let mut own = STAND_INS.iter().filter(|(rule, _)| *rule == standing.rule);
            if own.any(|(_, others)| others.iter().any(was_judged)) {
                standing.skip = None;
            }
        }
        Self { subject, standings }
    }

    /// A claim's safety rules, or its conventions if no safety rule applies.
    fn rules_of(&self, claim: &str) -> impl Iterator<Item = &Standing> + Clone {
        let all = self.standings.iter().filter(move |it| it.measures.iter().any(|it| it == claim));
        let applying = all.clone().filter(|it| !it.is_skipped_for(SkipReason::Unclaimed));
        let gravest = applying.map(|it| it.level).min();
        all.filter(move |it| Some(it.level) == gravest)
    }

    /// Why the claim was not measured. Each durability level includes those below it.
    fn gap(&self, claim: &str) -> Option<String> {
        match claim.parse::<Durability>() {
            Ok(Durability::None) => None,
            _ if self.subject.quick => Some("the run was quick".to_owned()),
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
        let matters = |it: &&Standing| {
            is_level
                || none_ran
                || it.is_skipped_for(SkipReason::Unexercised)
                || it.is_skipped_for(SkipReason::StoreFails)
                || it.is_skipped_for(SkipReason::OutOfTime)
        };
        let obstacle = rules.clone().filter(matters).find_map(Standing::not_measured);
        let mut left_out = rules.filter(|it| !it.was_run && it.skip.is_none());
        if let Some(obstacle) = obstacle {
            Some(obstacle.to_owned())
        } else if none_ran {
            Some(NONE_RAN.to_owned())
        } else {
            let first = &left_out.next()?.rule;
            Some(match left_out.count() {
                0 => format!("{first} was left out"),
                more => format!("{first} and {} were left out", counted(more, "more rule")),
            })
        }
    }

    /// The claims that were not measured, by reason.
    fn unmeasured(&self) -> Vec<String> {
        let mut by_reason: Vec<(String, Vec<&str>)> = Vec::new();
        for claim in &self.subject.claims {
            let Some(reason) = self.gap(claim) else { continue };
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
    fn unmeasured_durability(&self) -> Option<Durability> {
        let claimed = self.subject.claims.iter().filter_map(|claim| claim.parse().ok()).max();
        claimed.filter(|level: &Durability| self.gap(level.name()).is_some())
    }

    /// Why the run could not do what it was asked to: the machine traces nothing, or the store's
    /// crash rules cannot follow it. No level up to `restart` depends on tracing.
    fn untraced(&self) -> Option<String> {
        let crashes = || {
            [Durability::Process, Durability::Power]
                .into_iter()
                .flat_map(|it| self.rules_of(it.name()))
        };
        crashes().next()?;
        let untraceable =
            self.standings.iter().filter(|it| it.is_skipped_for(SkipReason::CannotTrace));
        let mut missed = untraceable.chain(crashes().filter(|it| it.untraced));
        missed.find(|it| it.was_run)?.not_measured().map(str::to_owned)
    }

    fn durability(&self, asked: DurabilityReport) -> DurabilityReport {
        let failed = self.subject.results.iter().filter_map(RuleResult::refuted).min();
        let holds = |level: &Durability| {
            *level <= asked.tested
                && failed.is_none_or(|failed| *level < failed)
                && self.gap(level.name()).is_none()
        };
        let lowest = asked.tested == Durability::None || failed == Some(Durability::Restart);
        let held = LEVELS.into_iter().rfind(holds).or(lowest.then_some(Durability::None));
        let without_thorough = LEVELS.iter().filter(|level| Some(**level) <= held).any(|level| {
            self.rules_of(level.name()).any(|it| it.is_skipped_for(SkipReason::NeedsThorough))
        });
        DurabilityReport { held, failed, without_thorough, ..asked }
    }
}
