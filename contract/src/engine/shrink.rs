//! The shrinker: the shortest plan that still fails, as far as a budget goes.

use std::ops::Range;

use super::plan::{Act, Plan, Step};
use crate::layer::Call;
use crate::spec::Action;

/// A plan is tried so often however long it is.
const FEWEST_TRIES: usize = 4;
/// A new place costs about as much as this many calls.
const SETTING_UP: usize = 5;
/// Some steps go only in pairs, which are tried in a plan up to this long.
const MOST_STEPS_FOR_PAIRS: usize = 14;

/// Gives a plainer plan, or none if it does not apply.
pub(super) type Simplification<'a> = Box<dyn Fn(&Plan) -> Option<Plan> + 'a>;

enum Edit {
    /// One of the caller's simplifications.
    Simplify(usize),
    DropSteps(Range<usize>),
    DropPair(usize, usize),
    /// Of the step at this position: writes, arguments, or each racing client's calls.
    DropParts(usize, Range<usize>),
    DropClient(usize, usize),
    DropFault(usize, usize),
}

/// Each try takes the [`size`] of its plan from the budget.
pub(super) fn shrink(
    mut plan: Plan,
    mut budget: usize,
    simplifications: &[Simplification],
    mut still_fails: impl FnMut(&Plan) -> bool,
) -> Plan {
    let mut free_tries = 0..if budget > 0 { FEWEST_TRIES } else { 0 };
    // Every edit is tried again after one that works, from the one that took its place.
    let mut next = 0;
    loop {
        let edits = edits(&plan, simplifications.len());
        let accepted = (next..).take(edits.len()).find_map(|at| {
            let shorter = apply(&plan, &edits[at % edits.len()], simplifications)?;
            let is_paid = free_tries.next().is_some()
                | budget.checked_sub(SETTING_UP + size(&shorter)).map(|it| budget = it).is_some();
            (is_paid && still_fails(&shorter)).then_some((at % edits.len(), shorter))
        });
        let Some((at, shorter)) = accepted else { return plan };
        (plan, next) = (shorter, at);
    }
}

/// About the number of calls that it takes to execute the plan.
pub(super) fn size(plan: &Plan) -> usize {
    plan.steps.iter().map(|step| 1 + parts(step) / 4).sum()
}

fn parts(step: &Step) -> usize {
    match &step.act {
        Act::Line(line) => line.step.arguments(),
        Act::Repeat { action: Action::Call(Call::Commit { writes, .. }), .. } => writes.len(),
        Act::Repeat { action: Action::Call(Call::Import { entries, .. }), .. } => entries.len(),
        Act::Race(race) => race.clients.iter().map(Vec::len).max().unwrap_or(0),
        _ => 0,
    }
}

/// Halves, quarters and so on down to single items, each from the end.
fn chunks(count: usize) -> impl Iterator<Item = Range<usize>> {
    let first = if count < 8 { 1 } else { count.div_ceil(2) };
    let lengths = std::iter::successors(Some(first), |it| (*it > 1).then(|| it.div_ceil(2)));
    lengths.flat_map(move |length| {
        (0..count).step_by(length).rev().map(move |at| at..count.min(at + length))
    })
}

fn edits(plan: &Plan, simplifications: usize) -> Vec<Edit> {
    let (count, steps) = (plan.steps.len(), || plan.steps.iter().enumerate());
    let mut edits = Vec::from_iter((0..simplifications).map(Edit::Simplify));
    for (at, step) in steps() {
        if plan.steps.iter().map(|step| step.faults.len()).sum::<usize>() > 1 {
            edits.extend((0..step.faults.len()).map(|fault| Edit::DropFault(at, fault)));
        }
        if let Act::Race(race) = &step.act {
            edits.extend((2..race.clients.len()).rev().map(|client| Edit::DropClient(at, client)));
        }
    }
    edits.extend(chunks(count).map(Edit::DropSteps));
    for (at, step) in steps().filter(|(_, step)| parts(step) > 1) {
        edits.extend(chunks(parts(step)).map(|parts| Edit::DropParts(at, parts)));
    }
    if count <= MOST_STEPS_FOR_PAIRS && !plan.is_recorded() {
        edits.extend(
            (0..count).flat_map(|one| (0..one).map(move |other| Edit::DropPair(one, other))),
        );
    }
    edits
}

fn apply(plan: &Plan, edit: &Edit, simplifications: &[Simplification]) -> Option<Plan> {
    let can_go = |at: usize| {
        let Step { act, faults, .. } = &plan.steps[at];
        faults.is_empty() && matches!(act, Act::Line(_) | Act::Repeat { .. } | Act::Audit)
    };
    let without = |is_dropped: &dyn Fn(usize) -> bool| {
        let kept = plan.steps.iter().enumerate().filter(|(at, _)| !is_dropped(*at) || !can_go(*at));
        Plan {
            steps: kept.map(|(_, step)| step.clone()).collect(),
            origin: plan.origin.clone(),
            ..*plan
        }
    };
    let changed = |at: usize, change: &dyn Fn(&mut Step) -> Option<()>| {
        let mut shorter = plan.clone();
        change(&mut shorter.steps[at]).map(|()| shorter)
    };
    match edit {
        Edit::Simplify(at) => simplifications[*at](plan),
        Edit::DropSteps(range) => {
            range.clone().any(can_go).then(|| without(&|at| range.contains(&at)))
        }
        Edit::DropPair(one, other) => {
            (can_go(*one) && can_go(*other)).then(|| without(&|at| at == *one || at == *other))
        }
        Edit::DropFault(at, fault) => changed(*at, &|step| {
            step.faults.remove(*fault);
            Some(())
        }),
        Edit::DropClient(at, client) => changed(*at, &|step| match &mut step.act {
            Act::Race(race) => {
                race.clients.remove(*client);
                Some(())
            }
            _ => None,
        }),
        Edit::DropParts(at, range) => changed(*at, &|step| {
            match &mut step.act {
                Act::Line(line) => *line = line.with_step(line.step.without(range.clone())?),
                Act::Repeat { action: Action::Call(Call::Commit { writes, .. }), .. } => {
                    drop(writes.drain(range.clone()))
                }
                Act::Repeat { action: Action::Call(Call::Import { entries, .. }), .. } => {
                    drop(entries.drain(range.clone()))
                }
                Act::Race(race) => {
                    for lines in &mut race.clients {
                        lines.drain(range.start.min(lines.len())..range.end.min(lines.len()));
                    }
                }
                _ => return None,
            }
            Some(())
        }),
    }
}
