//! Steps with blanks, which are filled in as a history runs, so that any part of it is a history too.
//!
//! `@` is an id that was never used, `%` a number that was never used, and `$N` the Nth latest entry
//! of the step's session.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;

use crate::model::Model;
use crate::{Capability, Claims, Durability};

type Text = BoxedStrategy<String>;

const SESSIONS: &[&str] = &["s1", "s2", "s3", "s4"];

/// A weight, the claim that it needs, and a pattern whose `<a|b>` are choices.
type Choice = (u32, Option<Capability>, &'static str);

const LOG_WRITES: &[Choice] = &[
    (10, None, "@"),
    (3, None, "@(parent=<$1|$2|$4|null>)"),
    (2, None, "@(type=<summary|tool_call>)"),
    // Ids that come back: in another session, after a delete, or as a duplicate.
    (2, None, "<x|y>"),
    (1, Some(Capability::CheckedEntries), "@(parent=<x|y>)"),
];

const OTHER_WRITES: &[Choice] = &[
    (5, Some(Capability::Values), "set(<ui|app> <a|ab|b> %)"),
    (2, Some(Capability::Values), "unset(<ui|app> <a|ab|b>)"),
    (1, Some(Capability::BinaryValues), "bytes(ui <a|b> <\"AP8=\"|\"Cg==\">)"),
    (5, Some(Capability::Lists), "append(ui <a|b> %)"),
    (2, Some(Capability::Lists), "clear(ui <a|b>)"),
    (3, Some(Capability::Usage), "usage(@ input=% <output=2|cost=0.25|entry=$0|adjustment>)"),
    (
        3,
        Some(Capability::Projections),
        "project(<latest|title> source=<$0|$1> order=<1|2|3>% {\"n\":%})",
    ),
    (2, Some(Capability::Alarms), "alarm(<%|null>)"),
];

/// `S` is the step's session, and `T` another.
const LOG_STEPS: &[Choice] = &[
    (4, Some(Capability::Lifecycle), "create S"),
    (1, Some(Capability::Lifecycle), "open S"),
    (4, None, "entries S"),
    (1, None, "commit S"),
    (2, Some(Capability::Listing), "list"),
    (3, Some(Capability::Delete), "delete S"),
    (5, Some(Capability::Fork), "fork S T"),
    (3, Some(Capability::ForkAt), "fork S T at=<$0|$1|$3|x>< before|>"),
    (2, Some(Capability::Transfer), "export S"),
    (2, Some(Capability::Transfer), "import S< @ @| x|>"),
    (2, Some(Capability::Flush), "flush"),
];

const OTHER_STEPS: &[Choice] = &[
    (2, Some(Capability::ConditionalCommit), "commit S"),
    (3, Some(Capability::ConditionalCommit), "commit S if-unchanged @"),
    (1, Some(Capability::Values), "value S <ui|app> <a|ab|b>"),
    (1, Some(Capability::Values), "values S <ui|app>< \"a\"|>"),
    (2, Some(Capability::Lists), "elements S ui <a|b><| desc><| limit=1| limit=2><| after=last>"),
    (1, Some(Capability::Usage), "usage S<| desc><| limit=1><| from=$1| to=$1| after=last>"),
    (1, Some(Capability::Usage), "totals S"),
    (1, Some(Capability::Projections), "projection S <latest|title>"),
    (1, Some(Capability::Alarms), "alarm S"),
    (1, Some(Capability::Scans), "entry S <$0|$2|x>"),
    (
        2,
        Some(Capability::Scans),
        "scan S<| desc><| type=summary><| limit=2><| from=$3><| to=$1><| after=$2>",
    ),
    (
        2,
        Some(Capability::Scans),
        "branch S <$0|$1><| stop-id=$3| stop-type=summary><| type=message><| limit=2><| after=$1>",
    ),
    (3, Some(Capability::Pop), "pop S"),
    (2, Some(Capability::Rewind), "rewind S <$0|$1|$2|x>"),
    (2, Some(Capability::Update), "update S <$0|$1|$3|x>"),
    (2, Some(Capability::Compact), "compact S <$0|$1|$2|x>< @(type=summary)| @ @| @ $2|>"),
    (1, Some(Capability::Recent), "entries S last=<1|2|5>"),
    (
        2,
        Some(Capability::Metadata),
        "annotate S <set(a %)|set(b %)|unset(a)><| set(c %)| unset(c)>",
    ),
    (1, Some(Capability::Metadata), "metadata S"),
    (1, Some(Capability::PagedListing), "list limit=<1|2|3>"),
];

fn pattern(text: &'static str) -> Text {
    let Some((before, (choices, after))) =
        text.split_once('<').and_then(|(a, b)| Some((a, b.split_once('>')?)))
    else {
        return Just(text.to_owned()).boxed();
    };
    let choice = select(choices.split('|').collect::<Vec<_>>());
    (choice, pattern(after))
        .prop_map(move |(choice, after)| format!("{before}{choice}{after}"))
        .boxed()
}

fn claimed(choices: &[&[Choice]], claims: &Claims) -> Vec<(u32, Text)> {
    let allowed =
        choices.concat().into_iter().filter(|(_, need, _)| need.is_none_or(|it| claims.can(it)));
    allowed.map(|(weight, _, text)| (weight, pattern(text))).collect()
}

pub(super) fn histories(
    claims: &Claims,
    beside_the_log: bool,
) -> impl Strategy<Value = Vec<String>> + use<> {
    let tables = if beside_the_log { 2 } else { 1 };
    let write = Union::new_weighted(claimed(&[LOG_WRITES, OTHER_WRITES][..tables], claims));
    let commit = vec(write, 1..=4).prop_map(|writes| format!("commit S {}", writes.join(" ")));
    let mut kinds = claimed(&[LOG_STEPS, OTHER_STEPS][..tables], claims);
    kinds.insert(0, (14 * tables as u32, commit.boxed()));
    if claims.durability > Durability::None {
        kinds.push((3 * tables as u32, Just("reconnect".to_owned()).boxed()));
        if beside_the_log && claims.has(Capability::Owners) {
            kinds.push((1, pattern("owner <default|guest>")));
        }
    }
    // Most steps go to the first sessions, so that these grow long histories.
    let session = select(&[0, 0, 0, 1, 1, 2, 3][..]);
    let step = (Union::new_weighted(kinds), session, 1..SESSIONS.len()).prop_map(
        |(kind, session, distance)| {
            kind.replace('S', SESSIONS[session])
                .replace('T', SESSIONS[(session + distance) % SESSIONS.len()])
        },
    );
    let opening = claims.has(Capability::Lifecycle).then(|| "create s1".to_owned());
    vec(step, 0..60).prop_map(move |steps| opening.iter().cloned().chain(steps).collect())
}

#[derive(Default)]
pub(super) struct Blanks {
    ids: usize,
    numbers: usize,
}

impl Blanks {
    /// None if the step names an entry, and its session has none.
    pub fn fill(&mut self, template: &str, model: &Model) -> Option<String> {
        let session = template.split(' ').nth(1).unwrap_or_default();
        let mut line = String::new();
        let mut chars = template.chars();
        while let Some(c) = chars.next() {
            match c {
                '@' => {
                    self.ids += 1;
                    line += &format!("e{}", self.ids);
                }
                '%' => {
                    self.numbers += 1;
                    line += &(1_000 + self.numbers).to_string();
                }
                '$' => {
                    let back = chars.next()?.to_digit(10)? as usize;
                    line += &crate::spec::word(model.entry_ids(session).rev().cycle().nth(back)?);
                }
                _ => line.push(c),
            }
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;
    use crate::layer::table::OPERATIONS;
    use crate::spec::{Action, Step};

    #[test]
    fn histories_hold_every_operation() {
        let claims = Claims::new(Durability::Power).with(Capability::ALL.iter().copied());
        let (strategy, mut runner) = (histories(&claims, true), TestRunner::deterministic());
        let lines = (0..100).flat_map(|_| strategy.new_tree(&mut runner).unwrap().current());
        let method = |line: String| {
            let step = Step::parse(&line.replace(['@', '$', '%'], "1")).unwrap().unwrap();
            match step.outline().unwrap() {
                Action::Call(call) => call.operation().method,
                _ => "disconnect",
            }
        };
        let made: Vec<_> = lines.map(method).collect();
        // A path is nothing that the model could judge.
        for operation in OPERATIONS.iter().filter(|it| it.method != "locate") {
            assert!(made.contains(&operation.method), "no template makes `{}`", operation.method);
        }
    }
}
