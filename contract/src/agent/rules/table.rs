//! How a rule's id is bound to its trials.

use crate::Durability;
use crate::agent::flaw::Flaw;
use crate::agent::trial::Trials;
use crate::harness::Verdict;

pub(super) type Play = fn(&mut Trials) -> Verdict;

pub(super) struct Binding {
    pub id: &'static str,
    pub play: Play,
    /// Rules with one name here look at the same trials, which are played once.
    pub shared_as: Option<&'static str>,
    /// The flaws that break it. A `host.` rule is about one kind, and an `agent.` rule about all.
    pub is_broken_by: fn(Flaw) -> bool,
    /// The level that it helps to measure.
    pub measures: Option<Durability>,
    pub needs_a_tool: bool,
}

pub(super) const fn rule(id: &'static str, play: Play) -> Binding {
    Binding {
        id,
        play,
        shared_as: None,
        is_broken_by: |_| true,
        measures: None,
        needs_a_tool: false,
    }
}

impl Binding {
    pub const fn shared_as(self, name: &'static str) -> Self {
        Self { shared_as: Some(name), ..self }
    }

    pub const fn only(self, is_broken_by: fn(Flaw) -> bool) -> Self {
        Self { is_broken_by, ..self }
    }

    pub const fn with_a_tool(self) -> Self {
        Self { needs_a_tool: true, ..self }
    }

    pub const fn measuring(self, level: Durability) -> Self {
        Self { measures: Some(level), ..self }
    }
}
