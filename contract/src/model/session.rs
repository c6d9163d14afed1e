//! One state that a session could be in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{
    Capability, Claims, Data, Entry, ForkPoint, Metadata, Payload, Projection, Totals, UsageRow,
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum World {
    Missing,
    Present(Arc<Session>),
    /// The contract no longer says what the session holds.
    Unspecified,
}

impl From<Session> for World {
    fn from(session: Session) -> Self {
        Self::Present(Arc::new(session))
    }
}

impl World {
    pub fn session(&self) -> Option<&Session> {
        match self {
            Self::Present(session) => Some(session),
            Self::Missing | Self::Unspecified => None,
        }
    }

    /// Whether a store could go from one to the other without touching its disk.
    pub fn same_data(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Present(one), Self::Present(other)) => {
                one.entries == other.entries
                    && one.beside == other.beside
                    && one.usage == other.usage
            }
            _ => self == other,
        }
    }
}

/// A namespace and a key.
pub(super) type Address = (String, String);

/// A sequence number of none is one that the store has not told yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Session {
    pub forked_from: Option<String>,
    pub entries: Vec<Arc<Entry>>,
    pub usage: Vec<UsageRow>,
    pub beside: Beside,
    /// The next write's number is at least this.
    pub next_seq: u64,
    /// An empty commit reported `next_seq`, and nothing was written since.
    pub next_seq_is_exact: bool,
    /// The entries and usage rows whose parent or entry was removed. That field is unspecified.
    pub orphans: BTreeSet<String>,
    /// The ids of the entries that edits removed.
    pub removed: BTreeSet<String>,
    /// An edit let the store number entries anew.
    pub renumbered: bool,
    /// So many entries, from the first on, have ids that a fork chose and has not told yet.
    pub unnamed: usize,
    /// The id that forks have given each inherited entry, by any id that it had before.
    pub new_ids: BTreeMap<String, String>,
}

/// The state beside the log. A map of none is one whose contents are unspecified.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Beside {
    pub values: Option<BTreeMap<Address, (Data, Option<u64>)>>,
    pub lists: Option<BTreeMap<Address, Vec<Element>>>,
    pub projections: Option<BTreeMap<String, Projection>>,
    pub alarm: Option<u64>,
    pub metadata: Metadata,
    /// The fields of `metadata` that a fork or an import need not have kept.
    pub perhaps_dropped: BTreeSet<String>,
}

pub(super) type Element = (Payload, Option<u64>);

impl Default for Beside {
    fn default() -> Self {
        Self {
            values: Some(BTreeMap::new()),
            lists: Some(BTreeMap::new()),
            projections: Some(BTreeMap::new()),
            alarm: None,
            metadata: Metadata::new(),
            perhaps_dropped: BTreeSet::new(),
        }
    }
}

impl Session {
    pub fn entry(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().rev().find(|entry| entry.id == id).map(|entry| &**entry)
    }

    /// An entry and its ancestors, leaf first; empty if there is no such entry.
    pub fn ancestry(&self, leaf: &str) -> Vec<&Arc<Entry>> {
        let mut wanted = Some(leaf);
        let mut path = Vec::new();
        for entry in self.entries.iter().rev() {
            if wanted == Some(&entry.id) {
                wanted = entry.parent.as_deref();
                path.push(entry);
            }
        }
        path
    }

    pub fn holds_nothing(&self) -> bool {
        self.entries.is_empty() && self.usage.is_empty() && self.beside == Beside::default()
    }

    /// Whether the way from this entry to its root passes a parent that is unspecified.
    pub fn is_adrift(&self, leaf: &str) -> bool {
        !self.orphans.is_empty()
            && self.ancestry(leaf).iter().any(|entry| self.orphans.contains(&entry.id))
    }

    /// The same, with any part of another session's metadata.
    pub fn inheriting(mut self, from: &Self) -> Self {
        self.beside.metadata.clone_from(&from.beside.metadata);
        self.beside.perhaps_dropped = from.beside.metadata.keys().cloned().collect();
        self
    }

    pub fn totals(&self) -> Totals {
        Totals::new(
            self.entries.iter().filter(|entry| entry.kind == "message").count() as u64,
            self.usage.iter().fold(0, |sum, row| sum.saturating_add(row.input)),
            self.usage.iter().fold(0, |sum, row| sum.saturating_add(row.output)),
            self.usage.iter().fold(0.0, |sum, row| sum + row.cost),
        )
    }

    /// The fork of this session, or none if the fork point is unknown.
    pub fn forked(&self, source: &str, point: Option<&ForkPoint>) -> Option<Self> {
        let mut fork = Self { forked_from: Some(source.to_owned()), ..Self::default() };
        let Beside { values, lists, projections, .. } = &self.beside;
        // Stores differ on what else a fork inherits; but it cannot inherit what was not there.
        fork.beside.lists = lists.clone().filter(BTreeMap::is_empty);
        fork.beside.projections = projections.clone().filter(BTreeMap::is_empty);
        match point {
            None => {
                fork.entries.clone_from(&self.entries);
                fork.beside.values.clone_from(values);
                let copied = fork.beside.values.iter_mut().flat_map(BTreeMap::values_mut);
                copied.for_each(|(_, seq)| *seq = None);
            }
            Some(point) => {
                self.entry(&point.at)?;
                let path = self.ancestry(&point.at).into_iter().skip(usize::from(point.before));
                fork.entries = path.rev().cloned().collect();
                fork.beside.values = values.clone().filter(BTreeMap::is_empty);
            }
        }
        fork.next_seq = fork.entries.iter().filter_map(|entry| entry.seq).max().map_or(0, after);
        fork.orphans = self.orphans.iter().filter(|id| fork.entry(id).is_some()).cloned().collect();
        (fork.removed, fork.renumbered) = (self.removed.clone(), self.renumbered);
        fork.new_ids.clone_from(&self.new_ids);
        Some(fork.inheriting(self))
    }

    /// A session that holds just this log, whose numbers are the store's to choose.
    pub fn imported(entries: &[Entry], forked_from: Option<String>) -> Self {
        let unnumbered = |entry: &Entry| numbered(entry, None, None);
        Self { forked_from, entries: entries.iter().map(unnumbered).collect(), ..Self::default() }
    }
}

pub(super) fn after(seq: u64) -> u64 {
    seq.saturating_add(1)
}

/// The entry with this number and time. None is one that the store has not told yet.
pub(super) fn numbered(entry: &Entry, seq: Option<u64>, timestamp: Option<u64>) -> Arc<Entry> {
    let mut entry = entry.clone();
    (entry.seq, entry.timestamp) = (seq, timestamp);
    Arc::new(entry)
}

/// Whether a session exists from its `create` on, and not before.
pub(crate) fn has_strict_lifecycle(claims: &Claims) -> bool {
    claims.has(Capability::Lifecycle) && !claims.has(Capability::LazySessions)
}

pub(super) fn merge(worlds: &mut Vec<World>, more: impl IntoIterator<Item = World>) {
    for world in more {
        if !worlds.contains(&world) {
            worlds.push(world);
        }
    }
}
