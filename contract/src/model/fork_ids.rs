//! Forks that give the entries they copy new ids.

use std::collections::{BTreeMap, HashSet};

use super::session::{Session, World, numbered};
use super::{Mismatch, Model};
use crate::Entry;

impl Model {
    /// From now on, a fork's entries have whatever ids its first whole read shows.
    pub fn let_forks_rename(&mut self) {
        self.forks_rename = true;
    }

    /// Whether the session has entries whose ids the store has not told yet.
    pub fn awaits_ids(&self, session: &str) -> bool {
        self.worlds(session).iter().filter_map(World::session).any(|it| it.unnamed > 0)
    }

    /// The ids that the session's entries had when they were committed, and those they have now.
    pub fn new_ids(&self, session: &str) -> Option<&BTreeMap<String, String>> {
        let session = self.worlds(session).iter().find_map(World::session)?;
        Some(&session.new_ids).filter(|ids| !ids.is_empty())
    }
}

impl Session {
    /// The same fork, with ids and numbers that are the store's to choose.
    pub(super) fn renamed_by_the_store(mut self) -> Self {
        self.entries = self.entries.iter().map(|entry| numbered(entry, None, None)).collect();
        (self.unnamed, self.next_seq) = (self.entries.len(), 0);
        self
    }

    /// Takes the ids from a read of the whole log. Each parent must follow its entry.
    pub(super) fn with_ids_of(&self, read: &[Entry]) -> Result<Self, Mismatch> {
        let pairs = self.entries.iter().take(self.unnamed).zip(read);
        let ids: BTreeMap<_, _> =
            pairs.map(|(old, new)| (old.id.clone(), new.id.clone())).collect();
        if ids.values().collect::<HashSet<_>>().len() < ids.len() {
            return Err(Mismatch::expected("a different id for each entry"));
        }
        let renamed = |id: &String| ids.get(id).unwrap_or(id).clone();
        let mut named = Self { unnamed: 0, ..self.clone() };
        for entry in named.entries.iter_mut().take(self.unnamed).map(std::sync::Arc::make_mut) {
            (entry.id, entry.parent) = (renamed(&entry.id), entry.parent.as_ref().map(renamed));
        }
        named.orphans = self.orphans.iter().map(renamed).collect();
        named.new_ids.values_mut().for_each(|id| *id = renamed(id));
        named.new_ids.extend(ids);
        Ok(named)
    }
}
