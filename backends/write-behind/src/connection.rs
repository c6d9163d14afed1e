//! A connection: which calls go to the buffers, and which to the inner store.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sessionproof_core::layer::{Call, Layer, Reply};
use sessionproof_core::{
    Capability, Claims, Entry, Error, ErrorKind, Meta, Result, SessionRepo, Window, Write,
};

use crate::buffer::{Buffer, ids, or_empty};
use crate::ids::Ids;

/// Past this many sessions, a flush forgets their ids, and logs are read again when next needed.
const REMEMBERED: usize = 64;

pub(crate) struct Connection {
    inner: Box<dyn SessionRepo>,
    /// The inner store's claims.
    claims: Claims,
    buffers: BTreeMap<String, Buffer>,
    ids: HashMap<String, Ids>,
    /// Deletes and imports of unknown outcome. Until one is finished, nobody can tell whether its
    /// session's buffer still belongs on top of the inner store.
    unfinished: BTreeMap<String, Call>,
}

impl Connection {
    pub(crate) fn new(inner: Box<dyn SessionRepo>, claims: Claims) -> Self {
        let (buffers, ids, unfinished) = Default::default();
        Self { inner, claims, buffers, ids, unfinished }
    }

    /// Reads from the inner store. Without `lifecycle`, a session may be in the buffer alone.
    fn stored<T: Default>(
        &mut self,
        read: impl FnOnce(&mut dyn SessionRepo) -> Result<T>,
    ) -> Result<T> {
        let stored = read(&mut *self.inner);
        if self.claims.has(Capability::Lifecycle) { stored } else { or_empty(stored) }
    }

    fn overlay<T>(&self, session: &str, overlay: impl FnOnce(&Buffer) -> T) -> T {
        overlay(self.buffers.get(session).unwrap_or(&Buffer::default()))
    }

    fn commit(&mut self, session: String, writes: Vec<Write>) -> Result<()> {
        let mut known = match self.ids.remove(&session) {
            Some(known) => known,
            None => self.read_ids(&session)?,
        };
        let admitted = known.admit(&writes, &self.claims);
        self.ids.insert(session.clone(), known);
        if admitted.is_ok() && !writes.is_empty() {
            self.buffers.entry(session).or_default().push(writes);
        }
        admitted
    }

    fn read_ids(&mut self, session: &str) -> Result<Ids> {
        let entries = ids(&self.stored(|inner| inner.entries(session))?);
        let mut rows = Vec::new();
        if self.claims.has(Capability::Usage) {
            rows = self.stored(|inner| inner.usage(session, &Window::default()))?;
        }
        Ok(Ids { entries, usage: rows.into_iter().map(|row| row.id).collect() })
    }

    fn list(&mut self) -> Result<Vec<Meta>> {
        self.finish_all()?;
        let mut sessions = self.inner.list()?;
        let mut unlisted: BTreeSet<_> = self.buffers.keys().collect();
        for meta in &sessions {
            unlisted.remove(&meta.id);
        }
        sessions.extend(unlisted.into_iter().map(|id| Meta::new(id, None)));
        Ok(sessions)
    }

    /// Makes a delete or an import, either of which supersedes the session's buffer.
    fn replace(&mut self, session: String, call: Call) -> Result<()> {
        let outcome = call.apply(&mut *self.inner).map(drop);
        let outcome = if matches!(call, Call::Delete { .. }) { or_empty(outcome) } else { outcome };
        match &outcome {
            Ok(()) => {
                self.buffers.remove(&session);
                self.ids.remove(&session);
                self.unfinished.remove(&session);
            }
            Err(why) if why.kind().is_refusal() => {}
            Err(_) => drop(self.unfinished.insert(session, call)),
        }
        outcome
    }

    /// Repeats the session's unfinished delete or import, if it has one.
    fn finish(&mut self, session: &str) -> Result<()> {
        let Some(call) = self.unfinished.get(session).cloned() else { return Ok(()) };
        match self.replace(session.into(), call) {
            Err(why) if !matches!(why.kind(), ErrorKind::Io | ErrorKind::Busy) => {
                // The store will not have it, so the first attempt changed nothing either.
                self.unfinished.remove(session);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn finish_all(&mut self) -> Result<()> {
        Vec::from_iter(self.unfinished.keys().cloned()).iter().try_for_each(|it| self.finish(it))
    }

    /// Has the inner store make an edit, once it holds all that the edit may refer to.
    fn edit(&mut self, session: &str, call: &Call) -> Result<Reply> {
        self.flush_session(session)?;
        self.ids.remove(session);
        call.apply(&mut *self.inner)
    }

    fn recent(&mut self, session: &str, last: usize) -> Result<Vec<Entry>> {
        // After a flush that failed, only the whole log tells which waiting entries were written.
        let whole = self.overlay(session, Buffer::is_in_doubt);
        let stored =
            self.stored(
                |inner| if whole { inner.entries(session) } else { inner.recent(session, last) },
            )?;
        let mut entries = self.overlay(session, |buffer| buffer.entries(stored));
        Ok(entries.split_off(entries.len().saturating_sub(last)))
    }

    fn drain(&mut self, session: &str) -> Result<()> {
        self.finish(session)?;
        if let Some(buffer) = self.buffers.get_mut(session) {
            buffer.drain(&mut *self.inner, session)?;
            self.buffers.remove(session);
        }
        Ok(())
    }

    fn flush_session(&mut self, session: &str) -> Result<()> {
        self.drain(session).map_err(|why| {
            // Some commits may have been written, so this is no refusal; `busy` says to retry.
            let kind = if why.kind() == ErrorKind::Busy { why.kind() } else { ErrorKind::Io };
            Error::new(kind, format!("session {session:?} was not flushed: {why}"))
        })
    }

    /// Writes out every session that can be, and reports the first that cannot.
    fn flush(&mut self) -> Result<()> {
        let waiting: BTreeSet<_> =
            self.buffers.keys().chain(self.unfinished.keys()).cloned().collect();
        let mut outcome = Ok(());
        for session in &waiting {
            outcome = outcome.and(self.flush_session(session));
        }
        if self.ids.len() > REMEMBERED {
            self.ids.retain(|session, _| self.buffers.contains_key(session));
        }
        if self.claims.has(Capability::Flush) {
            outcome = outcome.and(self.inner.flush());
        }
        outcome
    }
}

impl Layer for Connection {
    fn call(&mut self, call: Call) -> Result<Reply> {
        if let Some(session) = call.session() {
            self.finish(session)?;
        }
        let done = |()| Reply::Done;
        match call {
            Call::Commit { session, writes, expected_seq: None } => {
                self.commit(session, writes).map(|()| Reply::Committed(None))
            }
            Call::Entries { session } | Call::Export { session } => {
                let stored = self.stored(|inner| inner.entries(&session))?;
                Ok(Reply::Entries(self.overlay(&session, |buffer| buffer.entries(stored))))
            }
            Call::Value { session, namespace, key } => {
                let stored = self.stored(|inner| inner.value(&session, &namespace, &key))?;
                let values = |buffer: &Buffer| buffer.values(stored, &namespace, |it| it == key);
                Ok(Reply::Value(self.overlay(&session, values).pop()))
            }
            Call::Values { session, namespace, prefix } => {
                let stored = self.stored(|inner| inner.values(&session, &namespace, &prefix))?;
                let wanted = |key: &str| key.starts_with(&prefix);
                Ok(Reply::Values(
                    self.overlay(&session, |it| it.values(stored, &namespace, wanted)),
                ))
            }
            Call::Projection { session, name } => {
                let stored = self.stored(|inner| inner.projection(&session, &name))?;
                Ok(Reply::Projection(self.overlay(&session, |it| it.projection(stored, &name))))
            }
            Call::Alarm { session } => {
                let stored = self.stored(|inner| inner.alarm(&session))?;
                Ok(Reply::Alarm(self.overlay(&session, |buffer| buffer.alarm(stored))))
            }
            Call::List {} => self.list().map(Reply::Sessions),
            Call::ListPage { .. } => self.finish_all().and_then(|()| call.apply(&mut *self.inner)),
            Call::Recent { session, last } => self.recent(&session, last).map(Reply::Entries),
            Call::Metadata { session } => {
                self.stored(|inner| inner.metadata(&session)).map(Reply::Metadata)
            }
            Call::Pop { ref session }
            | Call::Rewind { ref session, .. }
            | Call::Update { ref session, .. }
            | Call::Compact { ref session, .. }
            | Call::Annotate { ref session, .. } => self.edit(session, &call),
            Call::Create { .. } | Call::Open { .. } => call.apply(&mut *self.inner),
            Call::Fork { ref source, ref session, .. } => {
                self.flush_session(source)?;
                // Without `lifecycle`, only the buffer may know that the new id is taken.
                self.flush_session(session)?;
                self.ids.remove(session);
                call.apply(&mut *self.inner)
            }
            Call::Delete { ref session } | Call::Import { ref session, .. } => {
                self.replace(session.clone(), call).map(done)
            }
            Call::Flush {} => self.flush().map(done),
            Call::Disconnect {} => self.flush().and_then(|()| self.inner.disconnect()).map(done),
            _ => {
                Err(Error::new(ErrorKind::Unsupported, "a write-behind store does not claim this"))
            }
        }
    }
}
