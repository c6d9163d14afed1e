//! What a host promises.

use std::collections::BTreeSet;

use crate::Durability;
use crate::store::named;

named! {
    /// Something a host offers beyond turns, cancelling, resuming and a transcript.
    Feature, "a host's capability" {
        /// `call_nested`: a tool can call another through the host.
        NestedTools = "nested-tools",
        /// `ask` with no session.
        Sessionless = "sessionless",
        /// `ask` about a session, detached from its turns.
        Detached = "detached",
        /// `remove_checkpoints`.
        RemovablePolicy = "removable-policy",
        /// `context`: the size and make-up of a session's latest request.
        Context = "context",
        /// `set_state` and `state`, with JSON values.
        State = "state",
        /// With `state`: a value may be bytes.
        BinaryState = "binary-state",
        /// `schedule`, `alarm` and `fire_alarm`.
        Background = "background",
        /// The number of sessions is limited by [`Setup::cap`](super::Setup::cap).
        Admission = "admission",
        /// Data lives outside the place's folder.
        Server = "server",
        /// `compact`: the model's context can be replaced with a shorter one.
        Compaction = "compaction",
        /// After a crash it may run a tool again, so its tools must be safe to repeat.
        RepeatsTools = "repeats-tools",
    }
}

impl Feature {
    /// The others promise nothing: they say where the data is, or waive a rule.
    pub(crate) fn can_be_measured(self) -> bool {
        !matches!(self, Self::Server | Self::RepeatsTools)
    }
}

/// Everything a host promises. The suite runs exactly the rules that these allow.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostClaims {
    /// What a checkpoint survives.
    pub durability: Durability,
    features: BTreeSet<Feature>,
}

impl HostClaims {
    /// A host with no further features.
    pub fn new(durability: Durability) -> Self {
        Self { durability, features: BTreeSet::new() }
    }

    /// Adds features.
    #[must_use]
    pub fn with(mut self, features: impl IntoIterator<Item = Feature>) -> Self {
        self.features.extend(features);
        self
    }

    /// Whether the feature is declared.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The declared features.
    pub fn features(&self) -> impl Iterator<Item = Feature> + '_ {
        self.features.iter().copied()
    }
}
