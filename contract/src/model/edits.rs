//! The writes that change what a session already holds.

use std::collections::HashSet;
use std::sync::Arc;

use super::kinds::{session_reads, sessionless};
use super::session::{Session, World, after, numbered};
use super::transition::{Outcomes, is_a_log};
use super::{Mismatch, Model, reads};
use crate::layer::table::Op;
use crate::layer::{Call, Reply};
use crate::{Annotations, Capability, Entry, ErrorKind, Payload};

enum Effect {
    Becomes(Box<Session>),
    /// It names an entry that the session does not have.
    UnknownEntry,
    Unspecified,
}

fn effect(session: &Session, call: &Call) -> Effect {
    let edited = match call.op() {
        Op::Pop { .. } => Some(session.truncated(session.entries.len().saturating_sub(1))),
        Op::Rewind { to, .. } => session.position(to).map(|at| session.truncated(at + 1)),
        Op::Update { id, payload, .. } => {
            session.position(id).map(|at| session.updated(at, payload))
        }
        Op::Compact { through, entries, .. } => match session.position(through) {
            Some(at) if !session.fits_before(at + 1, entries) => return Effect::Unspecified,
            at => at.map(|at| session.compacted(at + 1, entries)),
        },
        Op::Annotate { fields, .. } => Some(session.annotated(fields)),
        Op::Commit { .. }
        | Op::Create { .. }
        | Op::Delete { .. }
        | Op::Fork { .. }
        | Op::Import { .. }
        | session_reads!()
        | sessionless!() => unreachable!("it is no edit"),
    };
    edited.map_or(Effect::UnknownEntry, |it| Effect::Becomes(Box::new(it)))
}

impl Session {
    /// Whether the contract says what this edit does to the session.
    pub(super) fn specifies_the_edit(&self, call: &Call) -> bool {
        !matches!(effect(self, call), Effect::Unspecified)
    }
}

impl Model {
    pub(super) fn edit(
        &self,
        world: &World,
        call: &Call,
        answer: Result<&Reply, ErrorKind>,
    ) -> Outcomes {
        let unchanged = Ok(vec![world.clone()]);
        if answer == Err(ErrorKind::NotFound) && self.may_be_absent(world) {
            return unchanged;
        }
        // A store may take a missing session for an empty one, but may not make it.
        let creates = self.base(world).is_some();
        let base = self.base(world).unwrap_or_default();
        match (effect(&base, call), answer) {
            // Refusing is a convention, with rules of its own. Changing nothing is not.
            (Effect::UnknownEntry, Ok(_) | Err(ErrorKind::Invalid | ErrorKind::NotFound)) => {
                unchanged
            }
            (Effect::UnknownEntry, Err(_)) => {
                Err(Mismatch::expected("invalid or not_found, since there is no such entry"))
            }
            (Effect::Unspecified, Err(kind)) if kind.is_refusal() => unchanged,
            (Effect::Unspecified, _) => Ok(vec![World::Unspecified]),
            (Effect::Becomes(_), Err(_)) => Err(Mismatch::expected("ok")),
            (Effect::Becomes(next), Ok(_)) => {
                if let Call::Pop { session } = call {
                    let last = Call::Recent { session: session.clone(), last: 1 };
                    reads::judge(&World::Present(base), &last, answer, &self.claims)?;
                }
                // A store that reads a missing session as empty may have nothing to write to.
                let missing = (*world == World::Missing).then_some(World::Missing);
                Ok(missing.into_iter().chain(creates.then(|| World::from(*next))).collect())
            }
        }
    }

    /// The states that an edit can leave when it is not known how far it got.
    pub(super) fn partial_edits(&self, world: &World, call: &Call) -> Vec<World> {
        let Some(base) = self.base(world) else { return Vec::new() };
        let whole = match effect(&base, call) {
            Effect::Becomes(whole) => *whole,
            Effect::UnknownEntry => return Vec::new(),
            Effect::Unspecified => return vec![World::Unspecified],
        };
        // Without `atomic-commit`, entries may go, and fields change, one at a time.
        let parts = match call {
            _ if self.claims.has(Capability::AtomicCommit) => Vec::new(),
            Call::Rewind { .. } => {
                (whole.entries.len()..base.entries.len()).map(|it| base.truncated(it)).collect()
            }
            Call::Annotate { fields, .. } => {
                subsets(fields).map(|it| base.annotated(&it)).collect()
            }
            _ => Vec::new(),
        };
        parts.into_iter().chain([whole]).map(World::from).collect()
    }
}

fn subsets(fields: &Annotations) -> impl Iterator<Item = Annotations> {
    let grow = |subsets: Vec<Annotations>, (name, value): (&String, &Option<Payload>)| {
        let mut larger = subsets.clone();
        larger.iter_mut().for_each(|it| _ = it.insert(name.clone(), value.clone()));
        [subsets, larger].concat()
    };
    fields.iter().fold(vec![Annotations::new()], grow).into_iter()
}

impl Session {
    fn position(&self, id: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.id == id)
    }

    fn truncated(&self, length: usize) -> Self {
        let mut next = self.clone();
        let removed = next.entries.split_off(length);
        next.lose(&removed);
        next
    }

    fn updated(&self, at: usize, payload: &Payload) -> Self {
        let mut next = self.clone();
        let mut entry = Entry::clone(&next.entries[at]);
        entry.payload = payload.clone();
        next.entries[at] = numbered(&entry, None, None);
        (next.renumbered, next.next_seq_is_exact) = (true, false);
        next
    }

    /// Whether these entries are a log, and take no id that stays when the first `count` go.
    fn fits_before(&self, count: usize, entries: &[Entry]) -> bool {
        let later = self.entries[count..].iter().map(|entry| &entry.id);
        let taken: HashSet<_> = later.chain(self.usage.iter().map(|row| &row.id)).collect();
        is_a_log(entries) && entries.iter().all(|entry| !taken.contains(&entry.id))
    }

    fn compacted(&self, count: usize, entries: &[Entry]) -> Self {
        let mut next = self.clone();
        let removed: Vec<_> = next.entries.drain(..count).collect();
        next.lose(&removed);
        let log = entries.iter().chain(next.entries.iter().map(|entry| &**entry));
        next.entries = log.map(|entry| numbered(entry, None, None)).collect();
        (next.renumbered, next.next_seq) = (true, 0);
        next
    }

    fn annotated(&self, fields: &Annotations) -> Self {
        let mut next = Self { next_seq_is_exact: false, ..self.clone() };
        for (name, value) in fields {
            next.beside.perhaps_dropped.remove(name);
            match value {
                Some(value) => next.beside.metadata.insert(name.clone(), value.clone()),
                None => next.beside.metadata.remove(name),
            };
        }
        next
    }

    /// Stops judging whatever refers to entries that have just been taken out of the log.
    fn lose(&mut self, removed: &[Arc<Entry>]) {
        self.next_seq_is_exact = false;
        if removed.is_empty() {
            return;
        }
        let gone: HashSet<_> = removed.iter().map(|entry| &entry.id).collect();
        self.orphans.retain(|id| !gone.contains(id));
        let links = (self.entries.iter().map(|entry| (&entry.id, &entry.parent)))
            .chain(self.usage.iter().map(|row| (&row.id, &row.entry)));
        let orphans = links.filter(|(_, to)| to.as_ref().is_some_and(|id| gone.contains(id)));
        self.orphans.extend(orphans.map(|(id, _)| id.clone()));
        self.beside.projections.take_if(|rows| rows.values().any(|it| gone.contains(&it.source)));
        self.removed.extend(gone.into_iter().cloned());
        // Whether their numbers may be issued again is a convention.
        self.next_seq = self.entries.iter().filter_map(|entry| entry.seq).max().map_or(0, after);
    }
}
