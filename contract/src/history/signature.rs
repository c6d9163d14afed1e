//! What tells one fault from another where no recording shows its cause.

use std::collections::BTreeSet;

use super::event::{Event, FaultKind, Outcome, Request, Step};
use super::record::Entry;
use super::wrong::Wrong;
use crate::layer::Call;
use crate::spec::Action;
use crate::{Capability, Write};

/// Failures share a cause only if their signatures are equal.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signature {
    /// The operation that went wrong, unless it is none of the contract's.
    pub operation: Option<&'static str>,
    pub wrong: Wrong,
    pub circumstances: BTreeSet<Circumstance>,
    /// The history could not be reduced to what it needs, so no other rule's failure is like it.
    pub is_particular: bool,
}

/// Something that a history needs in order to go wrong, beyond plain commits and reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Circumstance {
    Fault(FaultKind),
    /// An operation, or a kind of write.
    Use(&'static str),
    /// An optional argument of the operation that went wrong.
    Argument(String),
    Reconnect,
    NewProcess,
    SecondConnection,
    Owners,
    EmptyCommit,
    Refusal,
    Batch,
    Branch,
    EntryType,
    RepeatedPayload,
    /// A payload that holds this kind of value.
    Payload(&'static str),
    /// With a digest of the payloads.
    UnusualPayload(String),
    /// With what makes the ids unusual.
    UnusualId(String),
    LongHistory,
    Scenario(String),
    /// The framework does the same on its own in-memory store.
    AnyStore,
}

impl Signature {
    /// The operation and what was wrong with it, the kinds of fault, and the calls that those met.
    pub fn of(entries: &[Entry], wrong: Wrong) -> Self {
        let events = || entries.iter().map(|it| &*it.event);
        let operation = match events().rev().find_map(Event::step).map(|it| &it.request) {
            _ if matches!(wrong, Wrong::NoOrder | Wrong::Named(..) | Wrong::Demand(_)) => None,
            Some(Request::Call(call)) => Some(call.operation().method),
            Some(Request::Connect) => Some("connect"),
            _ => None,
        };
        // A crash that follows a failed call is only how the harness looks at what that left.
        let mut has_failed = false;
        let faults = events().filter_map(Event::fault).filter(|kind| {
            has_failed |= matches!(kind, FaultKind::FailedCall | FaultKind::FailedRead);
            !(has_failed && matches!(kind, FaultKind::Crash | FaultKind::PowerLoss))
        });
        let mut circumstances: BTreeSet<_> = faults.map(Circumstance::Fault).collect();
        let is_particular = match wrong {
            Wrong::Named(..) | Wrong::NoOrder => false,
            _ => circumstances.is_empty() || operation.is_none(),
        };
        // The steps before and after a fault depend on the seed, so they say nothing.
        let mut follows_a_fault = false;
        for event in events() {
            let was_struck = std::mem::replace(
                &mut follows_a_fault,
                matches!(event, Event::Fault(_, text) if text.is_empty()),
            );
            let met_one =
                |it: &&Step| was_struck || it.span.is_some() || it.outcome == Outcome::CutShort;
            match event.step().filter(met_one).map(|it| &it.request) {
                Some(Request::Call(call)) => circumstances.extend(Circumstance::all_of(call)),
                Some(Request::Connect) => _ = circumstances.insert(Circumstance::Use("connect")),
                _ => {}
            }
        }
        Self { operation, wrong, circumstances, is_particular }.without_its_own_operation()
    }

    /// For a history with no fault, which needs each of its steps, and these inputs.
    pub fn of_the_shortest(entries: &[Entry], wrong: Wrong, inputs: Vec<Circumstance>) -> Self {
        let mut signature = Self::of(entries, wrong);
        signature.is_particular = false;
        let steps = entries.iter().flat_map(|it| Circumstance::all_in(&it.event));
        signature.circumstances.extend(steps.chain(inputs));
        let earlier = entries.iter().rev().filter_map(|it| it.event.step()).skip(1);
        let refusals = earlier.filter(|it| matches!(it.outcome, Outcome::Error(_)));
        signature.circumstances.extend(refusals.map(|_| Circumstance::Refusal));
        signature.without_its_own_operation()
    }

    /// What tells it from other signatures that have its id.
    pub fn particulars(&self) -> impl Iterator<Item = &str> {
        self.circumstances.iter().filter_map(|it| match it {
            Circumstance::UnusualPayload(which) | Circumstance::UnusualId(which) => Some(&**which),
            _ => None,
        })
    }

    fn without_its_own_operation(mut self) -> Self {
        self.circumstances.retain(|it| Some(it) != self.operation.map(Circumstance::Use).as_ref());
        self
    }

    /// Whether the same operation is wrong in the same way.
    pub fn shows_like(&self, other: &Self) -> bool {
        (self.operation, self.wrong) == (other.operation, other.wrong)
    }

    /// How a known-failures file names it.
    pub fn id(&self) -> String {
        let head = match (self.wrong, self.operation) {
            (Wrong::Named(id, _) | Wrong::Demand(id), _) => return id.to_owned(),
            (Wrong::NoOrder, _) => "writes-lost-or-mixed".to_owned(),
            (wrong, operation) => format!("{}-{}", operation.unwrap_or("step"), wrong.words().0),
        };
        let tail: String = self.circumstances.iter().map(|it| format!("-{}", it.words())).collect();
        dashed(&format!("{head}{}{tail}", if tail.is_empty() { "" } else { "-with" }))
    }

    /// The fault in one sentence, unless the rule's own summary says it best.
    pub fn title(&self) -> Option<String> {
        let head = match (self.wrong, self.operation) {
            (Wrong::Named(_, title), _) => return Some(title.to_owned()),
            (Wrong::NoOrder, _) => "Writes leave what no order of them would".to_owned(),
            (wrong, operation) => format!("`{}` {}", operation?, wrong.words().1),
        };
        let needs: Vec<_> = self.circumstances.iter().map(Circumstance::words).collect();
        Some(match needs.is_empty() {
            true => format!("{head}."),
            false => format!("{head} (with: {}).", needs.join(", ")),
        })
    }
}

fn dashed(words: &str) -> String {
    words.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

impl Circumstance {
    fn all_in(event: &Event) -> Vec<Self> {
        match event {
            Event::Reconnection(Action::Restart) => vec![Self::NewProcess],
            Event::Reconnection(Action::Kill) => vec![Self::Fault(FaultKind::Crash)],
            Event::Reconnection(Action::Switch(_)) => vec![Self::SecondConnection],
            Event::Reconnection(Action::Owner(_)) => vec![Self::Owners],
            Event::Reconnection(_) => vec![Self::Reconnect],
            // Which write was refused matters less than that one was.
            Event::Step(Step { outcome: Outcome::Error(_), .. }) => Vec::new(),
            Event::Step(step) => step.request.call().map(Self::all_of).unwrap_or_default(),
            Event::Fault(..) | Event::Note(_) => Vec::new(),
        }
    }

    fn all_of(call: &Call) -> Vec<Self> {
        match call {
            Call::Commit { writes, .. } => {
                let removals = writes.iter().filter_map(|write| match write {
                    Write::DeleteValue { .. } => Some("unset"),
                    Write::DeleteList { .. } => Some("clear"),
                    _ => None,
                });
                let uses = call.needs().into_iter().map(Capability::name).chain(removals);
                uses.map(Self::Use).chain(writes.is_empty().then_some(Self::EmptyCommit)).collect()
            }
            Call::Create { .. } => Vec::new(),
            _ if call.is_write() => vec![Self::Use(call.operation().method)],
            _ => Vec::new(),
        }
    }

    fn words(&self) -> &str {
        match self {
            Self::Fault(FaultKind::Crash) => "crash",
            Self::Fault(FaultKind::PowerLoss) => "power loss",
            Self::Fault(FaultKind::FailedCall) => "failed call",
            Self::Fault(FaultKind::FailedRead) => "failed read",
            Self::Fault(FaultKind::KilledPeer) => "killed peer",
            Self::Fault(FaultKind::Race) => "race",
            Self::Fault(FaultKind::BrokenLink) => "broken link",
            Self::Fault(FaultKind::KilledServer) => "killed server",
            Self::Fault(FaultKind::TornTail) => "torn tail",
            Self::Fault(FaultKind::Damage) => "damage",
            Self::Fault(FaultKind::WrongKey) => "wrong key",
            Self::Fault(FaultKind::Age) => "old files",
            Self::Fault(FaultKind::Upgrade) => "upgrade",
            Self::Use(name) | Self::Payload(name) => name,
            Self::Argument(name) | Self::Scenario(name) => name,
            Self::AnyStore => "any store",
            Self::Reconnect => "reconnect",
            Self::NewProcess => "new process",
            Self::SecondConnection => "second connection",
            Self::Owners => "owners",
            Self::EmptyCommit => "empty commit",
            Self::Refusal => "refusal",
            Self::Batch => "batch",
            Self::Branch => "other parent",
            Self::EntryType => "entry type",
            Self::RepeatedPayload => "repeated payload",
            Self::UnusualPayload(_) => "unusual payload",
            Self::UnusualId(_) => "unusual id",
            Self::LongHistory => "long history",
        }
    }
}

impl Wrong {
    /// Words for an id, and a phrase for a title.
    fn words(self) -> (String, String) {
        let (word, phrase) = match self {
            Self::Missing => ("missing", "leaves out something that was stored"),
            Self::Extra => ("extra", "returns something that should not be there"),
            Self::Repeated => ("repeated", "returns a row twice"),
            Self::Reordered => ("reordered", "returns its rows in the wrong order"),
            Self::OtherRows => ("differs", "returns other rows than were stored"),
            Self::NoAnswer => ("no-answer", "gives no answer"),
            Self::PartOfACommit => ("partial", "shows a reader half a commit"),
            Self::Miscounted { is_approval, is_repeated } => match (is_approval, is_repeated) {
                (false, true) => ("effect-repeated", "repeats an effect"),
                (false, false) => ("effect-skipped", "leaves out an effect"),
                (true, true) => ("asks-again", "asks for an approval again"),
                (true, false) => ("does-not-ask", "does not ask for an approval"),
            },
            Self::Error(kind) => return (kind.to_string(), format!("ends in `{kind}`")),
            Self::Misread(subject) => {
                return (
                    format!("wrong-{subject}"),
                    format!("gives the framework a wrong `{subject}`"),
                );
            }
            Self::Altered(field) => {
                return (format!("altered-{field}"), format!("returns a row with another {field}"));
            }
            Self::Unexpected | Self::NoOrder | Self::Named(..) | Self::Demand(_) => {
                ("unexpected", "gives another answer than is due")
            }
        };
        (word.to_owned(), phrase.to_owned())
    }
}
