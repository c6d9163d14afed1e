//! Which part of a session to read or fork.

use serde::{Deserialize, Serialize};

/// The direction of a read, by sequence number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// Oldest first.
    #[default]
    Asc,
    /// Newest first.
    Desc,
}

/// A range of sequence numbers, a direction and a limit. The default is everything, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Window {
    /// The lowest number, included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u64>,
    /// The highest number, included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<u64>,
    /// The number of the previous page's last row: only rows past it, in this direction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<u64>,
    /// The direction.
    pub order: Order,
    /// At most this many rows, counted after every filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

/// A read of entries in commit order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scan {
    /// Only entries of this type.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Which of them.
    #[serde(flatten)]
    pub window: Window,
}

/// A read of entries from a leaf towards the root. Stops apply first, then the other filters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Branch {
    /// The entry to start from.
    pub leaf: String,
    /// The walk ends at this entry, which is included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_at_id: Option<String>,
    /// The walk ends at the first entry of this type, which is included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_at_type: Option<String>,
    /// Only entries of this type.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// Only entries with a lower sequence number than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<u64>,
    /// At most this many entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl Branch {
    /// The whole branch of `leaf`.
    pub fn new(leaf: impl Into<String>) -> Self {
        Self {
            leaf: leaf.into(),
            stop_at_id: None,
            stop_at_type: None,
            kind: None,
            cursor: None,
            limit: None,
        }
    }
}

/// Where a partial fork ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ForkPoint {
    /// The entry whose ancestry is copied.
    pub at: String,
    /// Leave out the entry itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub before: bool,
}

impl ForkPoint {
    /// The entry and its ancestors.
    pub fn at(entry: impl Into<String>) -> Self {
        Self { at: entry.into(), before: false }
    }

    /// The entry's ancestors only.
    pub fn before(entry: impl Into<String>) -> Self {
        Self { at: entry.into(), before: true }
    }
}

/// A request for one page of a store's sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page {
    /// At most this many sessions; at least 1.
    pub limit: usize,
    /// The `next` of the page before, or none for the first page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

impl Page {
    /// The page at this cursor, or with none, the first.
    pub fn new(limit: usize, cursor: Option<String>) -> Self {
        Self { limit, cursor }
    }
}
