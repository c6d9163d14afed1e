//! A session's log and identity.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Payload;

/// One record of a session's log: a message, a tool call, a summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Unique within the session.
    pub id: String,
    /// An earlier entry of the session, or none for a root.
    pub parent: Option<String>,
    /// Any text; `type` on the wire. Entries of type `message` are counted in [`Totals`](crate::Totals).
    #[serde(rename = "type")]
    pub kind: String,
    /// The content.
    pub payload: Payload,
    /// The number that the store gave this write, under the claim `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// The time of its commit in milliseconds since the Unix epoch, under the claim `seq`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<u64>,
}

impl Entry {
    /// An entry with no number or timestamp.
    pub fn new(
        id: impl Into<String>,
        parent: Option<String>,
        kind: impl Into<String>,
        payload: impl Into<Payload>,
    ) -> Self {
        Self {
            id: id.into(),
            parent,
            kind: kind.into(),
            payload: payload.into(),
            seq: None,
            timestamp: None,
        }
    }

    /// Sets the number and time that the store gave it.
    #[must_use]
    pub fn stamped(mut self, seq: u64, timestamp: u64) -> Self {
        self.seq = Some(seq);
        self.timestamp = Some(timestamp);
        self
    }
}

/// A session's id and lineage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Meta {
    /// The session's id.
    pub id: String,
    /// The session it was directly forked from, which may since have been deleted.
    pub forked_from: Option<String>,
}

impl Meta {
    /// A session with the given lineage.
    pub fn new(id: impl Into<String>, forked_from: Option<String>) -> Self {
        Self { id: id.into(), forked_from }
    }
}

/// A session's named fields, such as its title.
pub type Metadata = BTreeMap<String, Payload>;

/// Changes to [`Metadata`]: a new value for each name, or none to remove the field.
pub type Annotations = BTreeMap<String, Option<Payload>>;

/// One page of a store's sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// At most as many as were asked for.
    pub sessions: Vec<Meta>,
    /// The cursor of the following page, or none at the end.
    pub next: Option<String>,
}

impl Listing {
    /// A page as a store reports it.
    pub fn new(sessions: Vec<Meta>, next: Option<String>) -> Self {
        Self { sessions, next }
    }
}
