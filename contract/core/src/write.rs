//! What a commit carries, and what it returns.

use serde::{Deserialize, Serialize};

use super::{Data, Entry, Payload, Projection, Totals, UsageRow};

/// One change in a commit. A store is only sent the kinds that its claims cover.
///
/// A variant's fields are fixed, so that a store cannot overlook one. A later release may add kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Write {
    /// Appends to the log.
    Entry(Entry),
    /// Sets or replaces a value (`values`).
    SetValue {
        /// The key's namespace.
        namespace: String,
        /// The key.
        key: String,
        /// The content.
        #[serde(flatten)]
        data: Data,
    },
    /// Removes a value, if there is one (`values`).
    DeleteValue {
        /// The key's namespace.
        namespace: String,
        /// The key.
        key: String,
    },
    /// Appends to a list (`lists`). A list and a value of the same key are unrelated.
    AppendElement {
        /// The list's namespace.
        namespace: String,
        /// The list's key.
        key: String,
        /// The content.
        payload: Payload,
    },
    /// Removes a whole list, if there is one (`lists`).
    DeleteList {
        /// The list's namespace.
        namespace: String,
        /// The list's key.
        key: String,
    },
    /// Appends to the ledger (`usage`).
    Usage(UsageRow),
    /// Stores a derived row, unless a newer one is there (`projections`).
    Projection(Projection),
    /// Sets, replaces or clears the session's wake-up time (`alarms`).
    Alarm {
        /// Milliseconds since the Unix epoch, or none to clear it.
        at: Option<u64>,
    },
}

impl From<Entry> for Write {
    fn from(entry: Entry) -> Self {
        Self::Entry(entry)
    }
}

/// What a commit returns under the claim `seq`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The first write's number; for an empty commit, the number the next write would get.
    pub first: u64,
    /// Each write's number.
    pub seqs: Vec<u64>,
    /// The commit's time in milliseconds since the Unix epoch, which its entries carry.
    pub timestamp: u64,
    /// The session's totals after the commit, under the claim `usage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
}

impl Receipt {
    /// The receipt for `count` writes numbered consecutively from `first`.
    pub fn new(first: u64, count: usize, timestamp: u64) -> Self {
        Self { first, seqs: (first..).take(count).collect(), timestamp, totals: None }
    }

    /// Adds the session's totals.
    #[must_use]
    pub fn with_totals(mut self, totals: Totals) -> Self {
        self.totals = Some(totals);
        self
    }
}
