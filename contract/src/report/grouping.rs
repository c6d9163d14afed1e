//! Which failures are taken to have one cause. `selftest --causes` measures these guesses.

use std::cmp::Reverse;

use super::Diagnosis;
use super::causes::Failure;
use super::symptom::Symptom;

/// A mistake that breaks this many rules spoils the history of nearly any other.
const SWAMPING: usize = 50;
/// A sync that nobody waits for can also be late, be missing, or fail unseen.
const NOT_AWAITED: (&str, [&str; 3]) =
    ("sync-not-awaited", ["write-not-synced", "sync-too-late", "error-ignored"]);
const INTERRUPTING: [&str; 5] = ["crash", "power", "fault", "net", "tail"];
const EDITS: [&str; 4] = ["pop", "rewind", "update", "compact"];
/// The rules of each of these groups try unrelated things.
const MISCELLANEOUS: [&str; 7] =
    ["concurrency", "crash", "fault", "generated", "ids", "payload", "power"];

struct Member<'a> {
    failure: Failure<'a>,
    symptom: Option<Symptom>,
    /// The rule's id, before and after its dot.
    group: &'a str,
    work: &'a str,
}

/// The first of each group is its founder: what is known best, or else is plainest.
pub(super) fn groups<'a>(failures: impl Iterator<Item = Failure<'a>>) -> Vec<Vec<Failure<'a>>> {
    let mut members: Vec<_> = failures.map(Member::new).collect();
    members.sort_by_key(|it| {
        let knowledge = it.diagnosis().map(|it| (it.location.is_some(), it.id == NOT_AWAITED.0));
        (Reverse(knowledge), it.symptom.as_ref().map(|it| it.ingredients.len()))
    });
    let mut groups: Vec<Vec<Member>> = Vec::new();
    for member in members {
        match groups.iter_mut().find(|group| member.belongs_to(group)) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    let is_guessed = |group: &[Member]| group[0].diagnosis().is_none();
    if let Some(at) = groups.iter().position(|it| it.len() >= SWAMPING && is_guessed(it)) {
        let mut widest = groups.remove(at);
        let outcome = widest[0].failure.outcome();
        let swamped =
            groups.extract_if(.., |it| is_guessed(it) && it[0].failure.outcome() == outcome);
        widest.extend(swamped.flatten());
        groups.push(widest);
    }
    groups.iter().map(|group| group.iter().map(|it| it.failure).collect()).collect()
}

impl<'a> Member<'a> {
    fn new(failure: Failure<'a>) -> Self {
        let (group, work) = failure.result.rule.split_once('.').unwrap_or_default();
        Self { failure, symptom: failure.symptom(), group, work }
    }

    fn diagnosis(&self) -> Option<&'a Diagnosis> {
        self.failure.diagnosis()
    }

    fn belongs_to(&self, group: &[Self]) -> bool {
        match (self.diagnosis().map(Diagnosis::key), group[0].diagnosis().map(Diagnosis::key)) {
            (Some((id, location)), Some((first, its_location))) => {
                (id == first || (first == NOT_AWAITED.0 && NOT_AWAITED.1.contains(&id)))
                    && (location.is_none() || location == its_location)
            }
            (Some(_), None) => false,
            (None, _) if self.failure.outcome() != group[0].failure.outcome() => false,
            (None, derived) => group.iter().any(|other| self.follows(other, derived.is_some())),
        }
    }

    fn follows(&self, other: &Self, is_derived: bool) -> bool {
        let (Some(own), Some(theirs)) = (&self.symptom, &other.symptom) else { return false };
        let raised_at = |it: &Self| it.failure.evidence.and_then(|it| it.raised_at.as_deref());
        let is_alike = own.looks_like(theirs)
            || raised_at(self).is_some_and(|it| Some(it) == raised_at(other));
        // Either half of a request may be the one that is left.
        let is_other_half = other.diagnosis().is_some_and(|it| it.id == "not-atomic")
            && self.failure.result.rule == other.failure.result.rule;
        match is_derived {
            true if is_other_half => true,
            true => is_alike && self.strikes_like(other, own.takes_only_steps_of(theirs)),
            false => {
                is_alike || theirs.accounts_for(own) || self.is_akin(other, own.ends_like(theirs))
            }
        }
    }

    /// Whether a rule that derived no cause interrupts the same work as one that did.
    fn strikes_like(&self, other: &Self, takes_its_steps: bool) -> bool {
        let both_interrupt = [self, other].iter().all(|it| INTERRUPTING.contains(&it.group));
        match (self.group, self.work) {
            ("crash", "kill") | ("tail", _) => other.group == "crash",
            _ if both_interrupt && takes_its_steps => true,
            ("crash" | "power" | "fault", work) => work == other.work,
            (group, _) => group == other.group,
        }
    }

    /// Whether the two rules check one thing, as `pop.forks` and `rewind.forks` do.
    fn is_akin(&self, other: &Self, ends_alike: bool) -> bool {
        let topic = |it: &Self| it.work.split('-').next();
        match self.group {
            "host" => topic(self) == topic(other),
            group if group == other.group => ends_alike && !MISCELLANEOUS.contains(&group),
            _ => {
                self.work == other.work && [self, other].iter().all(|it| EDITS.contains(&it.group))
            }
        }
    }
}
