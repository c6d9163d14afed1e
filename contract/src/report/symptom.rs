//! How a failure shows, for those whose cause was not derived.

use std::collections::BTreeSet;

use super::Evidence;

/// Nearly every history has these, so they tell no mistake from another.
const PLAIN_STEPS: [&str; 7] =
    ["commit", "connect", "create", "disconnect", "entries", "flush", "open"];

/// The groups of rules that put a store in some special situation, and a name for it.
const SITUATIONS: [(&str, &str); 15] = [
    ("age.", "age"),
    ("concurrency.", "race"),
    ("corpus.", "payload"),
    ("crash.", "crash"),
    ("damage.", "damage"),
    ("fault.", "crash"),
    ("host.", "host"),
    ("ids.", "id"),
    ("net.", "network"),
    ("overlap.", "race"),
    ("owners.", "owners"),
    ("payload.", "payload"),
    ("power.", "crash"),
    ("tail.", "damage"),
    ("upgrade.", "upgrade"),
];

/// The last step, what was wrong with its answer, and what led up to it.
#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    verb: String,
    wrong: Wrong,
    situation: Option<&'static str>,
    /// The situation, and each kind of step and of write that is not plain.
    pub ingredients: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Wrong {
    Missing,
    Extra,
    Reordered,
    Altered,
    OtherRows,
    /// It succeeded, and an error or another answer was due.
    Unexpected,
    /// A kind of error, or no answer.
    Outcome(String),
    /// No one answer is wrong, so only this rule can say what is.
    Rule(String),
}

impl Wrong {
    fn of(rule: &str, evidence: &Evidence, outcome: &str) -> Self {
        let [due, got] = ['-', '+'].map(|it| evidence.rows_marked(it).collect::<Vec<_>>());
        let only_in = |one: &[&str], other: &[&str]| one.iter().any(|it| !other.contains(it));
        let is_pair = |it: &[String]| it[0].starts_with('-') && it[1].starts_with('+');
        match (outcome, only_in(&due, &got), only_in(&got, &due)) {
            ("differs", true, false) => Self::Missing,
            ("differs", false, true) => Self::Extra,
            ("differs", false, false) if evidence.diff.windows(2).any(is_pair) => Self::Altered,
            ("differs", false, false) if !due.is_empty() => Self::Reordered,
            ("differs", ..) => Self::OtherRows,
            ("ok", ..) if evidence.explanation.starts_with("Expected") => Self::Unexpected,
            ("ok" | "", ..) => Self::Rule(rule.to_owned()),
            _ => Self::Outcome(outcome.to_owned()),
        }
    }

    /// A word for an id, and a phrase for a title.
    fn words(&self) -> (&str, String) {
        let (word, phrase) = match self {
            Self::Missing => ("missing", "leaves out something that was stored"),
            Self::Extra => ("extra", "returns something that should not be there"),
            Self::Reordered => ("reordered", "returns its rows in the wrong order"),
            Self::Altered => ("altered", "returns a row that differs from what was stored"),
            Self::OtherRows => ("differs", "returns other rows than were stored"),
            Self::Unexpected => ("unexpected", "gives another answer than is due"),
            Self::Outcome(outcome) => return (outcome, format!("ends in {outcome}")),
            Self::Rule(rule) => (rule.as_str(), ""),
        };
        (word, phrase.to_owned())
    }
}

/// A step's first word, in either column of a race, and after any writer's number.
fn verb(step: &str) -> Option<&str> {
    step.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_lowercase()))
}

/// To read one value or several is much the same.
fn kind_of_step(verb: &str) -> &str {
    if verb == "value" { "values" } else { verb }
}

/// The names in a commit's `set(..)`, `usage(..)` and the like. An entry has `ID(field=..)`.
fn kinds_of_write(step: &str) -> impl Iterator<Item = &str> {
    let calls = step.split(' ').filter_map(|word| word.split_once('('));
    let names = calls.filter(|(_, argument)| !argument.contains('=')).map(|(name, _)| name);
    names.filter(|name| !name.is_empty() && name.bytes().all(|it| it.is_ascii_lowercase()))
}

impl Symptom {
    pub fn of(rule: &str, evidence: &Evidence) -> Self {
        let steps = evidence.history.iter().filter(|it| it.number.is_some());
        let last = steps.clone().next_back();
        let words = steps.flat_map(|it| verb(&it.text).into_iter().chain(kinds_of_write(&it.text)));
        let situation = SITUATIONS.iter().find(|it| rule.starts_with(it.0)).map(|it| it.1);
        let special =
            words.filter(|it| !PLAIN_STEPS.contains(it)).map(kind_of_step).chain(situation);
        Self {
            verb: last.and_then(|it| verb(&it.text)).unwrap_or("step").to_owned(),
            wrong: Wrong::of(rule, evidence, last.map_or("", |it| &it.outcome)),
            situation,
            ingredients: special.map(str::to_owned).collect(),
        }
    }

    /// Whether the same kind of step is wrong.
    pub fn ends_like(&self, other: &Self) -> bool {
        kind_of_step(&self.verb) == kind_of_step(&other.verb)
    }

    /// Whether it is also wrong in the same way.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.ends_like(other) && self.wrong == other.wrong
    }

    pub fn takes_only_steps_of(&self, other: &Self) -> bool {
        self.ingredients.difference(&other.ingredients).all(|it| Some(&**it) == self.situation)
    }

    /// Whether the other history does all that this one needs to go wrong. If this one needs
    /// nothing special, that says little, so the other must not be wrong in some other way.
    pub fn accounts_for(&self, other: &Self) -> bool {
        let fits = self.wrong == other.wrong || (other.is_vague() && self.ends_like(other));
        self.ingredients.is_subset(&other.ingredients) && (!self.ingredients.is_empty() || fits)
    }

    /// Whether it does not say how the answer was wrong.
    fn is_vague(&self) -> bool {
        match self.wrong {
            Wrong::Unexpected | Wrong::Rule(_) => self.situation == Some("race"),
            ref wrong => *wrong == Wrong::OtherRows,
        }
    }

    pub fn id(&self) -> String {
        let id = match &self.wrong {
            Wrong::Rule(rule) => rule.clone(),
            wrong => format!("{}-{}", self.verb, wrong.words().0),
        };
        id.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }

    pub fn title(&self) -> String {
        match &self.wrong {
            Wrong::Rule(rule) => format!("The rule `{rule}` does not hold."),
            wrong => format!("`{}` {}.", self.verb, wrong.words().1),
        }
    }
}
