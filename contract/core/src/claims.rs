//! What a store promises. Claims are declared, never probed.

use std::collections::BTreeSet;

use super::named;

named! {
    /// What acknowledged data survives. Each level includes the ones before it.
    Durability, "a durability level" {
        /// Data lives as long as the connection.
        None = "none",
        /// Data survives a disconnect that succeeded, also into a new process.
        Restart = "restart",
        /// What was acknowledged also survives `kill -9`.
        Process = "process",
        /// What was acknowledged also survives power loss.
        Power = "power",
    }
}

named! {
    /// How many connections may use one place at a time.
    Writers, "a number of writers" {
        /// One connection at a time.
        One = "one",
        /// Connections and processes may share a place; each write is kept or refused.
        Many = "many",
    }
}

named! {
    /// Something a store offers beyond `commit` and `entries`.
    Capability, "a capability" {
        /// `create` and `open`; nothing else makes a session exist, but for `fork` and `import`.
        Lifecycle = "lifecycle",
        /// `list`.
        Listing = "listing",
        /// `delete`.
        Delete = "delete",
        /// `fork`.
        Fork = "fork",
        /// `fork_at`.
        ForkAt = "fork-at",
        /// `export` and `import`.
        Transfer = "transfer",
        /// `locate`: a session's whole state is one file, and a commit only appends to it.
        LogFile = "log-file",
        /// With `log-file`: any changed byte of an earlier record is noticed.
        Checksums = "checksums",
        /// Data lives outside the place's folder, and `destroy` removes it.
        Server = "server",
        /// A commit of several writes is all or nothing.
        AtomicCommit = "atomic-commit",
        /// A duplicate id or an unknown parent is refused as `invalid`.
        CheckedEntries = "checked-entries",
        /// Payload text comes back byte for byte.
        Verbatim = "verbatim",
        /// Numbers in payloads keep every digit.
        ExactNumbers = "exact-numbers",
        /// Writes are numbered, entries carry their number and time, and commits give a receipt.
        Seq = "seq",
        /// With `seq`: `commit_if`.
        ConditionalCommit = "conditional-commit",
        /// JSON values under a namespace and key: `value` and `values`.
        Values = "values",
        /// With `values`: a value may be bytes.
        BinaryValues = "binary-values",
        /// With `seq`: append-only lists under a namespace and key, read by `elements`.
        Lists = "lists",
        /// With `seq`: a ledger of tokens and cost, read by `usage` and `totals`.
        Usage = "usage",
        /// Rows derived from an entry, read by `projection`.
        Projections = "projections",
        /// One wake-up time a session, read by `alarm`.
        Alarms = "alarms",
        /// With `seq`: `entry`, `scan` and `branch`.
        Scans = "scans",
        /// Writes are buffered, and acknowledged by the next `flush` or `disconnect`.
        Flush = "flush",
        /// Requests sent on one connection without waiting apply in the order sent.
        Ordered = "ordered",
        /// The store may remove a session because it is old.
        Retention = "retention",
        /// `rewind`.
        Rewind = "rewind",
        /// `update`.
        Update = "update",
        /// `compact`.
        Compact = "compact",
        /// `recent`.
        Recent = "recent",
        /// Named JSON fields of a session: `annotate` and `metadata`.
        Metadata = "metadata",
        /// `list_page`.
        PagedListing = "paged-listing",
        /// A connection reaches only the sessions of its place's `owner`.
        Owners = "owners",
        /// `pop`.
        Pop = "pop",
        /// With `lifecycle`: `create` may store nothing, and a commit may create its session.
        LazySessions = "lazy-sessions",
        /// Without `seq`: the store takes one write a commit, and the harness sends it no more.
        OneWrite = "one-write",
        /// With `values`: a value cannot be deleted, and the harness never asks for that.
        PermanentValues = "permanent-values",
        /// A fork gives the entries that it copies new ids.
        ForkNewIds = "fork-new-ids",
        /// Requests on one connection may overlap, and apply in any order.
        Overlap = "overlap",
        /// With `writers: many`: the callers see to it that no two writes to one session overlap.
        SingleWriterSessions = "single-writer-sessions",
        /// A connection to a place that has `wrong_key` opens its data with a wrong key or setting.
        WrongKey = "wrong-key",
    }
}

impl Capability {
    /// The capability without which this one has no meaning.
    #[doc(hidden)]
    pub fn prerequisite(self) -> Option<Self> {
        match self {
            Self::ConditionalCommit | Self::Lists | Self::Usage | Self::Scans => Some(Self::Seq),
            Self::BinaryValues | Self::PermanentValues => Some(Self::Values),
            Self::LazySessions => Some(Self::Lifecycle),
            Self::Checksums => Some(Self::LogFile),
            _ => None,
        }
    }
}

/// Everything a store promises. The suite runs exactly the rules that these allow.
///
/// ```
/// use sessionproof_core::{Capability, Claims, Durability};
///
/// let claims = Claims::new(Durability::Power).with([Capability::Delete]);
/// assert!(claims.has(Capability::Delete));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claims {
    /// What acknowledged data survives.
    pub durability: Durability,
    /// How many connections may share a place.
    pub writers: Writers,
    capabilities: BTreeSet<Capability>,
}

impl Claims {
    /// A store with one writer, and only `commit` and `entries`.
    pub fn new(durability: Durability) -> Self {
        Self { durability, writers: Writers::One, capabilities: BTreeSet::new() }
    }

    /// Sets how many connections may share a place.
    #[must_use]
    pub fn writers(mut self, writers: Writers) -> Self {
        self.writers = writers;
        self
    }

    /// Adds capabilities.
    #[must_use]
    pub fn with(mut self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        self.capabilities.extend(capabilities);
        self
    }

    /// Removes capabilities, as a layer does with those it cannot pass through.
    #[must_use]
    pub fn without(mut self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        for capability in capabilities {
            self.capabilities.remove(&capability);
        }
        self
    }

    /// Whether the capability is declared.
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// The declared capabilities.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + '_ {
        self.capabilities.iter().copied()
    }

    /// Whether the capability is declared along with the one it builds on.
    #[doc(hidden)]
    pub fn can(&self, capability: Capability) -> bool {
        self.has(capability) && capability.prerequisite().is_none_or(|base| self.has(base))
    }
}
