//! The tree of entries, in commit order.

use std::collections::hash_map::Entry as Slot;
use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::sync::Arc;

use sessionproof_core::{Branch, Entry, Payload, Result, Scan};

use crate::window::select;
use crate::{id_taken, unknown_entry};

/// An entry whose payload is held as a `P`.
#[derive(Debug)]
pub struct Logged<P> {
    id: Arc<str>,
    parent: Option<usize>,
    kind: Arc<str>,
    pub(crate) seq: u64,
    timestamp: u64,
    /// The payload, or the way to it.
    pub held: P,
}

/// A session's entries.
#[derive(Debug)]
pub struct Log<P> {
    rows: Vec<Logged<P>>,
    positions: HashMap<Arc<str>, usize>,
    /// A long log has few types, so its rows share their text.
    kinds: HashSet<Arc<str>>,
}

impl<P> Log<P> {
    pub(crate) fn new() -> Self {
        Self { rows: Vec::new(), positions: HashMap::new(), kinds: HashSet::new() }
    }

    pub(crate) fn push(&mut self, entry: &Entry, seq: u64, timestamp: u64, held: P) -> Result<()> {
        let parent = entry.parent.as_deref().map(|id| self.position(id)).transpose()?;
        let id = Arc::<str>::from(entry.id.as_str());
        let Slot::Vacant(slot) = self.positions.entry(id.clone()) else {
            return Err(id_taken(&id));
        };
        slot.insert(self.rows.len());
        let kind = self.kinds.get(entry.kind.as_str()).cloned().unwrap_or_else(|| {
            let kind = Arc::<str>::from(entry.kind.as_str());
            self.kinds.insert(kind.clone());
            kind
        });
        self.rows.push(Logged { id, parent, kind, seq, timestamp, held });
        Ok(())
    }

    /// Removes the rows from this position on, and gives each as an entry with no payload.
    pub(crate) fn split_off(&mut self, position: usize) -> Vec<(Entry, P)> {
        let entries =
            Vec::from_iter(self.rows[position..].iter().map(|it| self.entry(it, "".into())));
        for entry in &entries {
            self.positions.remove(entry.id.as_str());
        }
        entries.into_iter().zip(self.rows.drain(position..).map(|row| row.held)).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn replace(&mut self, id: &str, held: P) -> Result<()> {
        self.position(id).map(|position| self.rows[position].held = held)
    }

    pub(crate) fn position(&self, id: &str) -> Result<usize> {
        match self.rows.last() {
            // Nearly every entry follows the one before it.
            Some(last) if *last.id == *id => Ok(self.rows.len() - 1),
            _ => self.positions.get(id).copied().ok_or_else(|| unknown_entry(id)),
        }
    }

    /// The entry with this id.
    pub fn get(&self, id: &str) -> Option<&Logged<P>> {
        self.positions.get(id).map(|&position| &self.rows[position])
    }

    /// The last `count` entries, oldest first.
    pub fn last(&self, count: usize) -> Vec<&Logged<P>> {
        self.rows[self.rows.len().saturating_sub(count)..].iter().collect()
    }

    /// The entries that a scan selects.
    pub fn scan(&self, scan: &Scan) -> Vec<&Logged<P>> {
        select(&self.rows, &scan.window, |row| row.seq, |row| row.is(scan.kind.as_deref()))
    }

    /// Entries from a leaf towards the root. An unknown leaf is `invalid`.
    pub fn branch(&self, branch: &Branch) -> Result<Vec<&Logged<P>>> {
        let leaf = &self.rows[self.position(&branch.leaf)?];
        let walk = successors(Some(leaf), |row| {
            let stops = branch.stop_at_id.as_deref() == Some(&row.id)
                || branch.stop_at_type.as_deref() == Some(&row.kind);
            row.parent.filter(|_| !stops).map(|parent| &self.rows[parent])
        });
        Ok(walk
            .filter(|row| row.is(branch.kind.as_deref()))
            .filter(|row| branch.cursor.is_none_or(|cursor| row.seq < cursor))
            .take(branch.limit.unwrap_or(usize::MAX))
            .collect())
    }

    /// One of this log's rows as an [`Entry`], given its payload.
    pub fn entry(&self, row: &Logged<P>, payload: Payload) -> Entry {
        let parent = row.parent.map(|parent| String::from(&*self.rows[parent].id));
        Entry::new(&*row.id, parent, &*row.kind, payload).stamped(row.seq, row.timestamp)
    }
}

impl<P> Logged<P> {
    fn is(&self, kind: Option<&str>) -> bool {
        kind.is_none_or(|kind| *kind == *self.kind)
    }
}
