//! Changes to what a session already holds.

use std::collections::HashSet;

use sessionproof_core::{Annotations, Entry, Metadata, Payload, Result};

use crate::{Session, id_taken, unknown_entry};

/// A change, with each new payload of an entry held as a `P`. Each takes a sequence number, so that
/// a conditional commit notices it.
#[derive(Debug)]
pub enum Edit<P> {
    /// Removes the last entry.
    Pop,
    /// Removes the entries after this one.
    Rewind(String),
    /// Replaces this entry's payload.
    Update(String, P),
    /// Replaces the log up to and including this entry. The new entries and then the later ones get
    /// new numbers, and a later one whose parent is gone becomes a child of the last new one.
    Compact(String, Vec<(Entry, P)>),
    /// Sets and removes fields of the metadata.
    Annotate(Annotations),
}

impl Edit<Payload> {
    /// The compaction that puts these entries in the place of those up to `through`.
    pub fn compact(through: &str, entries: &[Entry]) -> Self {
        let held = entries.iter().map(|entry| (entry.clone(), entry.payload.clone()));
        Self::Compact(through.into(), held.collect())
    }

    /// Checks that every payload is JSON.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Pop | Self::Rewind(_) => Ok(()),
            Self::Update(_, payload) => payload.validate(),
            Self::Compact(_, entries) => entries.iter().try_for_each(|(_, it)| it.validate()),
            Self::Annotate(fields) => fields.values().flatten().try_for_each(Payload::validate),
        }
    }
}

impl<P> Session<P> {
    /// Checks that the edit fits the session.
    pub fn check_edit<Q>(&self, edit: &Edit<Q>) -> Result<()> {
        match edit {
            Edit::Rewind(id) | Edit::Update(id, _) => self.log.position(id).map(drop),
            Edit::Compact(through, entries) => {
                let last_replaced = self.log.position(through)?;
                let mut new = HashSet::new();
                for (Entry { id, parent, .. }, _) in entries {
                    if let Some(parent) = parent.as_ref().filter(|it| !new.contains(it)) {
                        return Err(unknown_entry(parent));
                    }
                    let stays = self.log.position(id).is_ok_and(|at| at > last_replaced);
                    if stays || self.usage_ids.contains(id) || !new.insert(id) {
                        return Err(id_taken(id));
                    }
                }
                Ok(())
            }
            Edit::Pop | Edit::Annotate(_) => Ok(()),
        }
    }

    /// Applies an edit.
    ///
    /// # Errors
    /// `invalid`, with nothing changed, if it does not fit the session.
    pub fn edit(&mut self, edit: Edit<P>, timestamp: u64) -> Result<()> {
        self.check_edit(&edit)?;
        self.next += 1;
        match edit {
            Edit::Pop => self.truncate(self.log.len().saturating_sub(1)),
            Edit::Rewind(to) => self.truncate(self.log.position(&to)? + 1),
            Edit::Update(id, held) => self.log.replace(&id, held)?,
            Edit::Compact(through, entries) => self.compact(&through, entries, timestamp)?,
            Edit::Annotate(fields) => {
                for (name, value) in fields {
                    match value {
                        Some(value) => self.metadata.insert(name, value),
                        None => self.metadata.remove(&name),
                    };
                }
            }
        }
        Ok(())
    }

    /// The session's named fields.
    pub fn metadata(&self) -> Metadata {
        self.metadata.clone()
    }

    fn truncate(&mut self, length: usize) {
        for (entry, _) in self.log.split_off(length) {
            self.totals.messages -= u64::from(entry.kind == "message");
        }
        self.projections.retain(|_, (_, row)| self.log.get(&row.source).is_some());
    }

    fn compact(&mut self, through: &str, entries: Vec<(Entry, P)>, now: u64) -> Result<()> {
        let mut later = self.log.split_off(self.log.position(through)? + 1);
        let staying: HashSet<_> = later.iter().map(|(entry, _)| entry.id.clone()).collect();
        for (entry, _) in &mut later {
            if entry.parent.as_ref().is_some_and(|parent| !staying.contains(parent)) {
                entry.parent = entries.last().map(|(last, _)| last.id.clone());
            }
        }
        self.log.split_off(0);
        self.projections.retain(|_, (_, row)| staying.contains(&row.source));
        self.totals.messages = 0;
        let new = entries.into_iter().map(|(entry, held)| (now, entry, held));
        let later = later.into_iter().map(|(it, held)| (it.timestamp.unwrap_or(now), it, held));
        for (timestamp, entry, held) in new.chain(later) {
            self.log.push(&entry, self.next, timestamp, held)?;
            self.totals.messages += u64::from(entry.kind == "message");
            self.next += 1;
        }
        // A fork replays writes by number, and a projection must come after its source.
        for (seq, _) in self.projections.values_mut() {
            *seq = self.next;
            self.next += 1;
        }
        Ok(())
    }
}
