//! One session's waiting commits: what they add to a read, and writing them out.

use std::collections::{BTreeMap, HashSet, VecDeque};

use sessionproof_core::{Entry, ErrorKind, Projection, Result, SessionRepo, Value, Write};

#[derive(Default)]
pub(crate) struct Buffer {
    commits: VecDeque<Vec<Write>>,
    /// A flush failed in a way that may have left some of these writes in the inner store.
    in_doubt: bool,
}

impl Buffer {
    pub(crate) fn push(&mut self, writes: Vec<Write>) {
        self.commits.push_back(writes);
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.in_doubt
    }

    fn writes(&self) -> impl Iterator<Item = &Write> {
        self.commits.iter().flatten()
    }

    /// The stored log, then the waiting entries.
    pub(crate) fn entries(&self, mut stored: Vec<Entry>) -> Vec<Entry> {
        let written = if self.in_doubt { ids(&stored) } else { HashSet::new() };
        stored.extend(self.writes().filter_map(|write| match write {
            Write::Entry(entry) if !written.contains(&entry.id) => Some(entry.clone()),
            _ => None,
        }));
        for entry in &mut stored {
            (entry.seq, entry.timestamp) = (None, None);
        }
        stored
    }

    /// The values of a namespace whose key is `wanted`, given those of them that are stored.
    pub(crate) fn values(
        &self,
        stored: impl IntoIterator<Item = Value>,
        within: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<Value> {
        let mut values: BTreeMap<_, _> = stored.into_iter().map(|it| (it.key, it.data)).collect();
        for write in self.writes() {
            match write {
                Write::SetValue { namespace, key, data } if namespace == within && wanted(key) => {
                    values.insert(key.clone(), data.clone());
                }
                Write::DeleteValue { namespace, key } if namespace == within => {
                    values.remove(key);
                }
                _ => {}
            }
        }
        values.into_iter().map(|(key, data)| Value::new(key, data, None)).collect()
    }

    pub(crate) fn projection(&self, stored: Option<Projection>, name: &str) -> Option<Projection> {
        let waiting = self.writes().filter_map(|write| match write {
            Write::Projection(row) if row.name == name => Some(row),
            _ => None,
        });
        // Of equal orders, `max_by_key` gives the last, as the contract does.
        stored.iter().chain(waiting).max_by_key(|row| row.order).cloned()
    }

    pub(crate) fn alarm(&self, stored: Option<u64>) -> Option<u64> {
        self.writes().fold(stored, |at, write| match write {
            Write::Alarm { at } => *at,
            _ => at,
        })
    }

    /// Writes every commit to the inner store. After an error, the rest is still here.
    pub(crate) fn drain(&mut self, inner: &mut dyn SessionRepo, session: &str) -> Result<()> {
        if self.in_doubt {
            self.drop_written(&ids(&or_empty(inner.entries(session))?));
        }
        match self.send(inner, session, self.commits.len()) {
            // One bad commit must not take the good ones before it down too.
            Err(why) if why.kind() == ErrorKind::Invalid && self.commits.len() > 1 => {
                (0..self.commits.len()).try_for_each(|_| self.send(inner, session, 1))
            }
            outcome => outcome,
        }
    }

    /// Sends the first `count` commits as one.
    fn send(&mut self, inner: &mut dyn SessionRepo, session: &str, count: usize) -> Result<()> {
        let writes: Vec<Write> = self.commits.range(..count).flatten().cloned().collect();
        inner.commit(session, &writes).inspect_err(|why| {
            self.in_doubt |= !why.kind().is_refusal();
        })?;
        self.commits.drain(..count);
        Ok(())
    }

    /// Drops the writes up to the last entry that the inner store has. Its commit stays, even if
    /// that leaves it empty: what a failed commit left is readable, but only one that succeeds
    /// makes it durable.
    fn drop_written(&mut self, stored: &HashSet<String>) {
        let written = |write: &Write| matches!(write, Write::Entry(it) if stored.contains(&it.id));
        let last = (self.commits.iter().enumerate().rev())
            .find_map(|(commit, writes)| Some((commit, writes.iter().rposition(written)?)));
        if let Some((commit, write)) = last {
            self.commits.drain(..commit);
            self.commits[0].drain(..=write);
        }
    }
}

pub(crate) fn ids(entries: &[Entry]) -> HashSet<String> {
    entries.iter().map(|entry| entry.id.clone()).collect()
}

/// Reads a session that the inner store does not have as an empty one.
pub(crate) fn or_empty<T: Default>(read: Result<T>) -> Result<T> {
    match read {
        Err(why) if why.kind() == ErrorKind::NotFound => Ok(T::default()),
        read => read,
    }
}
