//! An instance's one connection, behind a write-behind buffer.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::sync::Arc;

use sessionproof::host::{Message, Setup};
use sessionproof::{
    Backend, Capability, Claims, Entry, Error, ErrorKind, Result, SessionRepo, Value, Write,
};
use sessionproof_write_behind::WriteBehind;

use crate::context;
use crate::record::{self, Record, Summary};

pub(crate) struct Storage {
    pub repo: Box<dyn SessionRepo>,
    claims: Claims,
    cap: Option<usize>,
    logs: HashMap<String, Log>,
}

#[derive(Default)]
pub(crate) struct Log {
    /// Each with its entry's id.
    pub records: Vec<(String, Record)>,
    attempts: u64,
}

impl Log {
    fn read(repo: &mut dyn SessionRepo, session: &str) -> Result<Self> {
        let parse = |entry: Entry| Ok((entry.id, record::decode::<Record>(&entry.payload)?));
        let records = or_missing(repo.entries(session))?.into_iter().map(parse);
        let records: Vec<_> = records.collect::<Result<_>>()?;
        let attempts = records.iter().filter_map(|(_, it)| Some(it.attempt.as_ref()?.number)).max();
        Ok(Self { records, attempts: attempts.unwrap_or(0) })
    }

    pub fn messages(&self) -> Vec<Message> {
        self.records.iter().filter_map(|(_, record)| record.message.clone()).collect()
    }

    fn summary(&self) -> Option<&Summary> {
        self.records.iter().rev().find_map(|(_, record)| record.summary.as_ref())
    }

    /// The number of messages that the model no longer sees.
    pub fn summarised(&self) -> usize {
        self.summary().map_or(0, |summary| summary.replaces)
    }

    /// What the model is given: the latest summary, and the messages after it.
    pub fn model_context(&self) -> Vec<Message> {
        let summary = self.summary().map(|it| format!("Summary of the conversation: {}", it.text));
        let later = self.messages().into_iter().skip(self.summarised());
        summary.map(Message::user).into_iter().chain(later).collect()
    }

    pub fn next_attempt(&mut self) -> u64 {
        self.attempts += 1;
        self.attempts
    }
}

impl Storage {
    pub fn open(store: Arc<dyn Backend>, setup: &Setup) -> Result<Self> {
        let store = WriteBehind::new(store);
        let repo = store.connect(&setup.place)?;
        Ok(Self { repo, claims: store.claims(), cap: setup.cap, logs: HashMap::new() })
    }

    pub fn log(&mut self, session: &str) -> Result<&mut Log> {
        Ok(match self.logs.entry(session.to_owned()) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => slot.insert(Log::read(&mut *self.repo, session)?),
        })
    }

    /// Buffers a record, in one commit with the row derived from it.
    pub fn append(&mut self, session: &str, record: Record) -> Result<()> {
        let records = &self.log(session)?.records;
        let (id, parent) =
            (format!("e{}", records.len() + 1), records.last().map(|it| it.0.clone()));
        let mut writes = vec![Entry::new(&id, parent, record.kind(), record.encode()?).into()];
        if self.claims.has(Capability::Projections) {
            writes.extend(context::row(&id, &record)?.map(Write::Projection));
        }
        self.commit(session, &writes)?;
        self.log(session)?.records.push((id, record));
        Ok(())
    }

    /// Buffers writes, first making the session if it is new.
    pub fn commit(&mut self, session: &str, writes: &[Write]) -> Result<()> {
        if self.log(session)?.records.is_empty() {
            self.admit(session)?;
        }
        self.repo.commit(session, writes).map(drop)
    }

    /// The count and the create share one lock, so a session still on its first turn is counted.
    fn admit(&mut self, session: &str) -> Result<()> {
        if let Some(cap) = self.cap {
            let sessions = self.repo.list()?;
            if sessions.len() >= cap && sessions.iter().all(|it| it.id != session) {
                let cause = format!("the cap of {cap} sessions is reached");
                return Err(Error::new(ErrorKind::Conflict, cause));
            }
        }
        if !self.claims.has(Capability::Lifecycle) {
            return Ok(());
        }
        match self.repo.create(session) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    pub fn values(&mut self, session: &str, namespace: &str) -> Result<Vec<Value>> {
        or_missing(self.repo.values(session, namespace, ""))
    }

    pub fn flush(&mut self) -> Result<()> {
        // What was buffered stays so: this is never a refusal.
        self.repo.flush().map_err(|error| Error::io(error.message()))
    }
}

/// Reads a missing session as an empty one.
pub(crate) fn or_missing<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        read => read,
    }
}
