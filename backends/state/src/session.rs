//! Applying writes, and reading the state beside the log.

use std::collections::{BTreeMap, HashSet};

use sessionproof_core::{
    Data, Element, Entry, Error, ErrorKind, Metadata, Projection, Receipt, Result, Totals,
    UsageRow, Value, Window, Write,
};

use crate::check::add_usage;
use crate::window::select;
use crate::{Log, id_taken};

/// A namespace and a key.
type Key = (String, String);

/// Everything that one session holds, with each entry's payload held as a `P`.
#[derive(Debug)]
pub struct Session<P> {
    pub(crate) log: Log<P>,
    pub(crate) values: BTreeMap<Key, (u64, Data)>,
    pub(crate) lists: BTreeMap<Key, Vec<Element>>,
    pub(crate) projections: BTreeMap<String, (u64, Projection)>,
    ledger: Vec<UsageRow>,
    pub(crate) usage_ids: HashSet<String>,
    pub(crate) totals: Totals,
    alarm: Option<u64>,
    pub(crate) metadata: Metadata,
    pub(crate) next: u64,
}

impl<P> Session<P> {
    /// An empty session whose first write gets the number `next`.
    pub fn new(next: u64) -> Self {
        Self {
            log: Log::new(),
            values: BTreeMap::new(),
            lists: BTreeMap::new(),
            projections: BTreeMap::new(),
            ledger: Vec::new(),
            usage_ids: HashSet::new(),
            totals: Totals::default(),
            alarm: None,
            metadata: Metadata::new(),
            next,
        }
    }

    /// Applies one write under the number `seq`, which must be above those applied before.
    /// `hold` is called only for an entry.
    ///
    /// # Errors
    /// `invalid`, with nothing changed, if the write does not fit the session. That cannot happen
    /// to the writes of a commit that passed [`check`](Self::check).
    pub fn apply(
        &mut self,
        write: &Write,
        seq: u64,
        timestamp: u64,
        hold: impl FnOnce(&Entry) -> P,
    ) -> Result<()> {
        match write {
            Write::Entry(entry) => {
                if self.usage_ids.contains(&entry.id) {
                    return Err(id_taken(&entry.id));
                }
                self.log.push(entry, seq, timestamp, hold(entry))?;
                self.totals.messages += u64::from(entry.kind == "message");
            }
            Write::SetValue { namespace, key, data } => {
                self.values.insert(owned(namespace, key), (seq, data.clone()));
            }
            Write::DeleteValue { namespace, key } => {
                self.values.remove(&owned(namespace, key));
            }
            Write::AppendElement { namespace, key, payload } => {
                let list = self.lists.entry(owned(namespace, key)).or_default();
                list.push(Element::new(payload.clone(), seq));
            }
            Write::DeleteList { namespace, key } => {
                self.lists.remove(&owned(namespace, key));
            }
            Write::Usage(row) => {
                self.check_references(std::slice::from_ref(write))?;
                self.totals = add_usage(self.totals, row)?;
                self.usage_ids.insert(row.id.clone());
                let mut row = row.clone();
                row.seq = Some(seq);
                self.ledger.push(row);
            }
            Write::Projection(row) => {
                self.check_references(std::slice::from_ref(write))?;
                if self.projections.get(&row.name).is_none_or(|(_, old)| old.order <= row.order) {
                    self.projections.insert(row.name.clone(), (seq, row.clone()));
                }
            }
            Write::Alarm { at } => self.alarm = *at,
            _ => return Err(unknown_write()),
        }
        self.next = self.next.max(seq.saturating_add(1));
        Ok(())
    }

    /// The receipt for the last `count` writes.
    pub fn receipt(&self, count: usize, timestamp: u64) -> Receipt {
        Receipt::new(self.next - count as u64, count, timestamp).with_totals(self.totals)
    }

    /// The number that the next write gets.
    pub fn next_seq(&self) -> u64 {
        self.next
    }

    /// The entries.
    pub fn log(&self) -> &Log<P> {
        &self.log
    }

    /// One value.
    pub fn value(&self, namespace: &str, key: &str) -> Option<Value> {
        let (seq, data) = self.values.get(&owned(namespace, key))?;
        Some(Value::new(key, data.clone(), Some(*seq)))
    }

    /// The values whose key starts with `prefix`, ordered by code point.
    pub fn values(&self, namespace: &str, prefix: &str) -> Vec<Value> {
        self.values
            .range(owned(namespace, prefix)..)
            .take_while(|((within, key), _)| within == namespace && key.starts_with(prefix))
            .map(|((_, key), (seq, data))| Value::new(key, data.clone(), Some(*seq)))
            .collect()
    }

    /// Part of a list.
    pub fn elements(&self, namespace: &str, key: &str, window: &Window) -> Vec<Element> {
        let list = self.lists.get(&owned(namespace, key)).map_or(&[][..], Vec::as_slice);
        select(list, window, |element| element.seq, |_| true).into_iter().cloned().collect()
    }

    /// Part of the ledger.
    pub fn usage(&self, window: &Window) -> Vec<UsageRow> {
        let rows = select(&self.ledger, window, |row| row.seq.unwrap_or_default(), |_| true);
        rows.into_iter().cloned().collect()
    }

    /// The sums of the log and the ledger.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The newest derived row of this name.
    pub fn projection(&self, name: &str) -> Option<Projection> {
        self.projections.get(name).map(|(_, row)| row.clone())
    }

    /// The wake-up time.
    pub fn alarm(&self) -> Option<u64> {
        self.alarm
    }
}

fn owned(namespace: &str, key: &str) -> Key {
    (namespace.to_owned(), key.to_owned())
}

pub(crate) fn unknown_write() -> Error {
    Error::new(ErrorKind::Unsupported, "the store does not know this kind of write")
}
