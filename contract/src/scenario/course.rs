//! What is asked of a turn, and what comes of it.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::text::shortened;

/// One wrong value often shifts all that follow it.
const MOST_DIFFERENCES: usize = 4;

#[derive(Serialize)]
pub(crate) struct TurnRequest {
    pub scenario: String,
    pub turn: usize,
    /// What the turn before it gave to keep.
    pub carry: Json,
    /// A crash cut this turn short.
    pub resume: bool,
    /// A crash cut this turn or an earlier one short.
    pub crashed: bool,
}

/// Something that a turn does outside the store, and that should happen once.
#[derive(Clone, Debug, Deserialize, PartialEq)]
pub(crate) struct Effect {
    pub name: String,
    /// A person was asked.
    #[serde(default)]
    pub approval: bool,
}

/// How one turn ended.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Played {
    /// What it saw: the path to each value, and the value as text.
    pub rows: Vec<(String, String)>,
    pub effects: Vec<Effect>,
    pub carry: Json,
    /// It failed, and no turn followed.
    pub error: Option<String>,
    /// Why the scenario cannot be played here.
    pub skip: Option<String>,
}

/// Where a rehearsal stops the framework: in this turn, once the store has taken so many writes.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize)]
pub(crate) struct Kill {
    pub turn: usize,
    pub writes: usize,
}

/// A whole scenario on the framework's in-memory store. A turn that was stopped is as it was resumed.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Course {
    pub turns: Vec<Played>,
    /// The effects of the turn that was stopped, before it was.
    #[serde(default)]
    pub before: Vec<Effect>,
    /// The turn had more to write.
    #[serde(default)]
    pub stopped: bool,
}

impl Effect {
    pub fn count_in<'a>(&self, all: impl IntoIterator<Item = &'a Self>) -> usize {
        all.into_iter().filter(|it| *it == self).count()
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.approval { "approval" } else { "effect" };
        write!(f, "{kind} `{}`", shortened(&self.name, 80))
    }
}

impl Played {
    pub fn ends_like(&self, other: &Self) -> bool {
        self.error.is_some() == other.error.is_some() && self.rows == other.rows
    }

    /// The first paths at which this turn saw something else, each with what was due and what came.
    pub fn differences<'a>(&'a self, due: &'a Self) -> Vec<(&'a str, [&'a str; 2])> {
        let values = [due, self].map(|it| {
            it.rows.iter().map(|(path, value)| (&**path, &**value)).collect::<HashMap<_, _>>()
        });
        let mut seen = HashSet::new();
        let paths = due.rows.iter().chain(&self.rows).map(|(path, _)| &**path);
        let mut found: Vec<(&str, _)> = Vec::new();
        for path in paths.filter(|path| seen.insert(*path)) {
            let pair = values.each_ref().map(|it| it.get(path).copied());
            let is_in_a_gap = found.last().is_some_and(|(outer, pair): &(_, [Option<_>; 2])| {
                pair.contains(&None) && path.starts_with(outer)
            });
            if pair[0] != pair[1] && !is_in_a_gap && found.len() < MOST_DIFFERENCES {
                found.push((path, pair));
            }
        }
        found
            .into_iter()
            .map(|(path, pair)| (path, pair.map(|it| it.unwrap_or("nothing"))))
            .collect()
    }
}
