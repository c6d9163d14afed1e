//! What a step may refer to: earlier answers, and the model.

use std::collections::BTreeMap;

use super::terms::unquote;
use crate::layer::{Call, Reply};
use crate::model::Model;
use crate::{Entry, Payload};

/// What the steps so far have left for later ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    payloads: u64,
    exported: Option<Vec<Entry>>,
    last_row: Option<u64>,
    next_seqs: BTreeMap<String, u64>,
}

impl Memory {
    /// The same ids now stand for other sessions.
    pub fn forget_numbers(&mut self) {
        self.next_seqs.clear();
    }

    pub fn remember(&mut self, call: &Call, reply: &Reply) {
        let last_row = match (call, reply) {
            (Call::Export { .. }, Reply::Entries(entries)) => {
                self.exported = Some(entries.clone());
                None
            }
            (Call::Commit { session, writes, .. }, Reply::Committed(Some(receipt)))
                if writes.is_empty() =>
            {
                self.next_seqs.insert(session.clone(), receipt.first);
                None
            }
            (Call::Delete { session } | Call::Import { session, .. }, _) => {
                self.next_seqs.remove(session);
                None
            }
            (Call::Scan { .. } | Call::Branch { .. }, Reply::Entries(page)) => {
                page.last().and_then(|it| it.seq)
            }
            (_, Reply::Elements(page)) => page.last().map(|it| it.seq),
            (_, Reply::Usage(page)) => page.last().and_then(|it| it.seq),
            _ => None,
        };
        self.last_row = last_row.or(self.last_row);
    }
}

/// Without a model, a step is only being checked for its syntax, and every reference resolves.
pub(super) struct Scope<'a> {
    pub memory: &'a mut Memory,
    pub model: Option<&'a Model>,
}

impl Scope<'_> {
    /// No two are alike, so that an entry cannot stand in for another of the same id.
    pub fn fresh_payload(&mut self) -> Payload {
        self.memory.payloads += 1;
        format!(r#"{{"text":"payload {}"}}"#, self.memory.payloads).into()
    }

    pub fn last_entry(&self, session: &str) -> Option<String> {
        Some(self.model?.last_entry(session)?.id.clone())
    }

    pub fn exported(&self) -> Result<Vec<Entry>, String> {
        self.found(self.memory.exported.clone(), "no `export` came before this `import`")
    }

    pub fn next_seq(&self, session: &str) -> Result<u64, String> {
        let reported = self.memory.next_seqs.get(session).copied();
        self.found(reported, "no empty commit to this session came before `if-unchanged`")
    }

    /// The number of the row that a term names.
    pub fn seq(&self, session: &str, term: &str) -> Result<u64, String> {
        if term == "last" {
            return self.found(self.memory.last_row, "no page was read before `last`");
        }
        let id = unquote(term)?;
        let seq = self.model.and_then(|model| model.seq_of(session, &id));
        self.found(seq, &format!("the store has not told the number of {term}"))
    }

    fn found<T: Default>(&self, value: Option<T>, otherwise: &str) -> Result<T, String> {
        value.or_else(|| self.model.is_none().then(T::default)).ok_or_else(|| otherwise.to_owned())
    }
}
