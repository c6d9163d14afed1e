//! What was wrong at the end of a history.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;

use crate::model::Row;
use crate::sync::Locked;
use crate::{Claims, Error, ErrorKind};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Wrong {
    Missing,
    Extra,
    /// A row is there more often than it was stored.
    Repeated,
    Reordered,
    /// This field of a row differs.
    Altered(&'static str),
    /// Some rows are missing, and others were not due.
    OtherRows,
    /// It succeeded, and an error or another answer was due.
    #[default]
    Unexpected,
    Error(ErrorKind),
    NoAnswer,
    /// The adapter found this part of its store's answer wrong.
    Misread(&'static str),
    /// A read beside a commit showed some of its entries.
    PartOfACommit,
    /// No order of racing writes gives what they left. How that shows is up to the scheduler.
    NoOrder,
    /// A scenario's effect, or its request for an approval, came too often or too seldom.
    Miscounted {
        is_approval: bool,
        is_repeated: bool,
    },
    /// A fault that several rules can find, with its id and its title.
    Named(&'static str, &'static str),
    /// Something that only the rule demands, by its id.
    Demand(&'static str),
}

/// The labels of the rows in which an answer differs from what was due.
#[derive(Clone, Debug, Default)]
pub(crate) struct Difference {
    pub missing: HashSet<String>,
    pub repeated: Option<String>,
}

impl Wrong {
    pub fn of_error(error: &Error) -> Self {
        error.wrong_answer().map_or(Self::Error(error.kind()), Self::misread)
    }

    pub fn misread(subject: &str) -> Self {
        // An adapter has few of these words, and the same ones come again and again.
        static SUBJECTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut known = SUBJECTS.locked();
        let subject = known.get(subject).copied().unwrap_or_else(|| subject.to_owned().leak());
        known.insert(subject);
        Self::Misread(subject)
    }

    pub fn of_rows(expected: &[Row], actual: &[Row], claims: &Claims) -> (Self, Difference) {
        let mut surplus = HashMap::<_, (usize, usize)>::new();
        expected.iter().for_each(|row| surplus.entry(row.key()).or_default().0 += 1);
        actual.iter().for_each(|row| surplus.entry(row.key()).or_default().1 += 1);
        let lacking = surplus.iter().filter(|(_, (due, got))| due > got);
        let missing: HashSet<_> = lacking.map(|(key, _)| key.clone()).collect();
        let is_repeated = |key: &String| (1..surplus[key].1).contains(&surplus[key].0);
        let repeated = actual.iter().map(Row::key).find(is_repeated);
        let has_strangers = surplus.values().any(|(due, _)| *due == 0);
        let pairs = || expected.iter().zip(actual);
        let wrong = match (missing.is_empty(), has_strangers, &repeated) {
            (false, false, None) => Self::Missing,
            (false, ..) => Self::OtherRows,
            (true, true, _) => Self::Extra,
            (true, false, Some(_)) => Self::Repeated,
            _ if pairs().any(|(due, got)| due.key() != got.key()) => Self::Reordered,
            _ => Self::Altered(
                pairs().find_map(|(due, got)| due.differing_field(got, claims)).unwrap_or("row"),
            ),
        };
        (wrong, Difference { missing, repeated })
    }
}
