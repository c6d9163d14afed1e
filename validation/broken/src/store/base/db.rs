//! A place's sessions as plain data, which a defect may change at will.

use std::collections::{BTreeMap, HashSet};

use sessionproof::layer::{Call, Reply};
use sessionproof::{Entry, Error, ErrorKind, ForkPoint, Meta, Receipt, Result, Write};

#[derive(Clone)]
pub(crate) struct Row {
    pub seq: u64,
    pub time: u64,
    pub write: Write,
}

/// Every write that a session has had. Reads work out the rest.
#[derive(Clone, Default)]
pub(crate) struct Session {
    pub forked_from: Option<String>,
    pub last_seq: u64,
    pub rows: Vec<Row>,
}

/// Why a call is being answered.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Origin {
    /// The caller is waiting.
    #[default]
    Live,
    /// It is replayed on connecting, in the process that made it.
    Reopening,
    /// It is replayed on connecting, in another process.
    Restarting,
    /// Another connection has made it since this one's last call.
    CatchingUp,
}

#[derive(Default)]
pub(crate) struct Db {
    pub sessions: BTreeMap<String, Session>,
    /// For defects that hold on to something: a cache, or a table that `delete` forgets.
    pub leftovers: BTreeMap<String, Session>,
    /// The time of the call being answered.
    pub now: u64,
    pub origin: Origin,
}

pub(crate) fn refusal<T>(kind: ErrorKind, message: &str) -> Result<T> {
    Err(Error::new(kind, message))
}

impl Db {
    /// The correct answer.
    pub fn answer(&mut self, call: Call) -> Result<Reply> {
        let now = self.now;
        match call {
            Call::Commit { session, writes, expected_seq } => {
                let session = self.session(&session)?;
                if expected_seq.is_some_and(|seq| seq != session.last_seq + 1) {
                    return refusal(ErrorKind::Conflict, "another commit came first");
                }
                session.check(&writes)?;
                Ok(session.append(writes, now))
            }
            Call::Create { session } => Ok(Reply::Meta(self.create(&session).meta(&session))),
            Call::Delete { session } => {
                self.sessions.remove(&session);
                Ok(Reply::Done)
            }
            Call::Fork { source, session, point } => {
                let fork = self.session(&source)?.fork(&source, point.as_ref())?;
                if self.sessions.contains_key(&session) {
                    return refusal(ErrorKind::AlreadyExists, "the id is taken");
                }
                Ok(Reply::Meta(self.sessions.entry(session.clone()).or_insert(fork).meta(&session)))
            }
            Call::Import { session, entries } => {
                let session = self.create(&session);
                session.rows.clear();
                session.append(entries.into_iter().map(Write::Entry).collect(), now);
                Ok(Reply::Done)
            }
            Call::List {} => {
                Ok(Reply::Sessions(self.sessions.iter().map(|(id, it)| it.meta(id)).collect()))
            }
            read => match read.session() {
                Some(id) => self.session(id)?.read(&read),
                None => Ok(Reply::Done),
            },
        }
    }

    pub fn session(&mut self, id: &str) -> Result<&mut Session> {
        self.sessions
            .get_mut(id)
            .map_or_else(|| refusal(ErrorKind::NotFound, "no such session"), Ok)
    }

    pub fn create(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.to_owned()).or_default()
    }
}

impl Session {
    pub fn meta(&self, id: &str) -> Meta {
        Meta::new(id, self.forked_from.clone())
    }

    pub fn check(&self, writes: &[Write]) -> Result<()> {
        let (mut entries, mut ids) = (HashSet::new(), HashSet::new());
        let stored = self.rows.iter().map(|row| (&row.write, true));
        for (write, is_stored) in stored.chain(writes.iter().map(|write| (write, false))) {
            let valid = match write {
                Write::Entry(Entry { id, parent, .. }) => {
                    let has_parent = is_stored || parent.iter().all(|it| entries.contains(it));
                    has_parent & entries.insert(id) & !ids.contains(id)
                }
                Write::Usage(row) => ids.insert(&row.id) & !entries.contains(&row.id),
                Write::Projection(row) => entries.contains(&row.source),
                _ => true,
            };
            if !valid && !is_stored {
                return refusal(ErrorKind::Invalid, "an id is taken, or names no entry");
            }
        }
        Ok(())
    }

    /// Stores the writes unchecked.
    pub fn append(&mut self, writes: Vec<Write>, time: u64) -> Reply {
        let receipt = Receipt::new(self.last_seq + 1, writes.len(), time);
        self.last_seq += writes.len() as u64;
        let numbered = receipt.seqs.iter().zip(writes);
        self.rows.extend(numbered.map(|(&seq, write)| Row { seq, time, write }));
        Reply::Committed(Some(receipt.with_totals(self.totals())))
    }

    pub fn keep(&mut self, wanted: impl Fn(&Write) -> bool) {
        self.rows.retain(|row| wanted(&row.write));
    }

    fn fork(&self, id: &str, point: Option<&ForkPoint>) -> Result<Self> {
        let mut fork = Self { forked_from: Some(id.to_owned()), ..self.clone() };
        if let Some(ForkPoint { at, before, .. }) = point {
            let path = self.ancestry(at)?.into_iter().skip(usize::from(*before));
            let path: HashSet<_> = path.map(|entry| entry.seq).collect();
            fork.rows.retain(|row| path.contains(&Some(row.seq)));
        }
        fork.keep(|it| {
            matches!(it, Write::Entry(_) | Write::SetValue { .. } | Write::DeleteValue { .. })
        });
        Ok(fork)
    }
}
