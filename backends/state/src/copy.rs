//! What a fork takes from its source.

use sessionproof_core::{Branch, ForkPoint, Payload, Result, Scan, Write};

use crate::{Log, Logged, Session};

/// One write that a fork inherits.
#[derive(Debug)]
pub struct Copied<'a, P> {
    seq: u64,
    content: Content<'a, P>,
}

#[derive(Debug)]
enum Content<'a, P> {
    Entry(&'a Log<P>, &'a Logged<P>),
    State(Write),
}

impl<P> Copied<'_, P> {
    /// The write, its number and its timestamp. Only entries keep a time; the rest give `now`.
    pub fn resolve(
        self,
        now: u64,
        fetch: impl FnOnce(&P) -> Result<Payload>,
    ) -> Result<(Write, u64, u64)> {
        Ok(match self.content {
            Content::Entry(log, row) => {
                let entry = log.entry(row, fetch(&row.held)?);
                let timestamp = entry.timestamp.unwrap_or(now);
                (Write::Entry(entry), self.seq, timestamp)
            }
            Content::State(write) => (write, self.seq, now),
        })
    }
}

impl<P> Session<P> {
    /// The writes that make a fork, oldest first: the ancestry of `point`, or with none, every
    /// entry, value, list element and projection. An unknown point is `invalid`.
    pub fn fork(&self, point: Option<&ForkPoint>) -> Result<Vec<Copied<'_, P>>> {
        let entry = |row| Copied { content: Content::Entry(&self.log, row), seq: row.seq };
        if let Some(point) = point {
            let ancestry = self.log.branch(&Branch::new(&point.at))?;
            return Ok(ancestry.into_iter().skip(point.before.into()).rev().map(entry).collect());
        }
        let mut copies: Vec<_> = self.log.scan(&Scan::default()).into_iter().map(entry).collect();
        let mut add = |seq, write| copies.push(Copied { seq, content: Content::State(write) });
        for ((namespace, key), (seq, data)) in self.values.clone() {
            add(seq, Write::SetValue { namespace, key, data });
        }
        for (name, list) in &self.lists {
            for element in list {
                let ((namespace, key), payload) = (name.clone(), element.payload.clone());
                add(element.seq, Write::AppendElement { namespace, key, payload });
            }
        }
        for (seq, row) in self.projections.values() {
            add(*seq, Write::Projection(row.clone()));
        }
        copies.sort_by_key(|copy| copy.seq);
        Ok(copies)
    }
}
