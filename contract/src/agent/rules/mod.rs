//! The body of each rule in `specs/agents.md`, and of the `host.` rules that a program can be held to.

mod crash_states;
mod damage;
mod failed_writes;
mod kills;
mod peers;
mod streams;
mod sweeps;
mod table;
mod turns;
mod upgrade;

use std::sync::Arc;

use self::table::Binding;
use super::candidate::Candidate;
use super::flaw::{Flaw, Found};
use super::trial::{Trials, fails_anyway};
use crate::engine::leave_the_crash_state;
use crate::harness::{Run, Stop, Verdict};
use crate::report::{Skip, SkipReason};
use crate::sync::Locked;
use crate::{Durability, Rule};

const TABLES: &[&[Binding]] = &[
    turns::RULES,
    kills::RULES,
    sweeps::RULES,
    streams::RULES,
    failed_writes::RULES,
    damage::RULES,
    peers::RULES,
    upgrade::RULES,
];

fn bindings() -> impl Iterator<Item = &'static Binding> {
    TABLES.iter().copied().flatten()
}

fn binding(rule: &Rule) -> Option<&'static Binding> {
    bindings().find(|it| it.id == rule.id)
}

pub(crate) fn covers(rule: &Rule) -> bool {
    binding(rule).is_some()
}

pub(crate) fn level_measured_by(rule: &Rule) -> Option<Durability> {
    binding(rule)?.measures
}

pub(crate) fn lack_of_a_tool(candidate: &Candidate, rule: &Rule) -> Option<Skip> {
    (binding(rule)?.needs_a_tool && !candidate.agent.has_a_tool())
        .then(|| SkipReason::Unclaimed.because("the program offers the model no tool"))
}

pub(crate) fn check(candidate: &Candidate, rule: &Rule, run: &Run) -> Verdict {
    let binding = binding(rule).ok_or_else(|| Stop::Trouble("the rule has no function".into()))?;
    let found = match binding.shared_as {
        None => play(candidate, binding, run)?,
        Some(name) => {
            let trial = Arc::clone(candidate.shared_trials.locked().entry(name).or_default());
            let mut trial = trial.locked();
            let found = trial.take().map_or_else(|| play(candidate, binding, run), Ok)?;
            trial.insert(found).clone()
        }
    };
    let (own, others): (Vec<_>, _) =
        found.into_iter().partition(|it| (binding.is_broken_by)(it.flaw));
    let roots = own.iter().filter(|found| !own.iter().any(|it| found.follows_from(it)));
    let mut failures = roots.cloned().map(|found| {
        let mut failure = found.into_failure();
        leave_the_crash_state(run, "program", &mut failure);
        Stop::Fail(Box::new(failure))
    });
    // With its session gone or out of reach, a trial cannot show a finer flaw.
    let is_grave = |it: &&Found| {
        matches!(it.flaw, Flaw::Blocked | Flaw::Hangs | Flaw::SessionReplaced | Flaw::Malformed)
    };
    match (failures.next(), others.iter().find(is_grave)) {
        (Some(first), _) => Err(failures.fold(first, Stop::and)),
        (None, Some(grave)) => {
            Err(Stop::unexercised(format!("another fault hides this one. {}", grave.cause().1)))
        }
        (None, None) => run.may_go_on(),
    }
}

fn play(candidate: &Candidate, binding: &Binding, run: &Run) -> Verdict<Vec<Found>> {
    candidate.with_a_site(|site| {
        let mut trials = Trials::new(run, candidate, site, binding.is_broken_by);
        let played = (binding.play)(&mut trials);
        let (mut found, is_plain) =
            (std::mem::take(&mut trials.found), binding.shared_as == Some(turns::PLAIN));
        let had_some = !found.is_empty();
        found.retain(|it| is_plain || !trials.is_there_anyway(it));
        match played {
            Err(trouble @ Stop::Trouble(_)) => Err(trouble),
            _ if found.iter().any(|it| (binding.is_broken_by)(it.flaw)) => Ok(found),
            _ if had_some && found.is_empty() => Err(fails_anyway()),
            _ => played.map(|()| found),
        }
    })
}

#[cfg(test)]
mod tests {
    use crate::rules;

    #[test]
    fn every_text_has_one_body_and_every_body_has_a_text() {
        for rule in rules() {
            let bodies = super::bindings().filter(|it| it.id == rule.id).count();
            let least = usize::from(rule.id.starts_with("agent."));
            assert!((least..=usize::from(!rule.is_for_stores())).contains(&bodies), "{}", rule.id);
        }
        assert!(super::bindings().all(|it| rules().iter().any(|rule| rule.id == it.id)));
    }
}
