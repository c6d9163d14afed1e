//! Applying the writes of a commit or an import to a locked session.

use std::collections::HashMap;

use sessionproof_core::{Data, Entry, Error, ErrorKind, Result, UsageRow, Write};

use crate::log;
use crate::session::Session;
use crate::state::Address;
use crate::transaction::Transaction;

/// The type of the entries that `Totals::messages` counts.
pub(crate) const MESSAGE: &str = "message";

/// Writes rows and updates the session in memory. The caller saves it.
pub(crate) struct Appender<'a> {
    session: &'a mut Session,
    timestamp: u64,
    /// The numbers of the entries added so far, which spare a query for each parent.
    added: HashMap<&'a str, u64>,
}

impl<'a> Appender<'a> {
    pub fn new(session: &'a mut Session, timestamp: u64) -> Self {
        Self { session, timestamp, added: HashMap::new() }
    }

    pub fn write(&mut self, tx: &mut Transaction<'_>, write: &'a Write) -> Result<()> {
        let slots = self.session.slots;
        let seq = self.session.take_seqs(1)?;
        match write {
            Write::Entry(entry) => self.add_entry(tx, seq, entry),
            Write::Usage(row) => self.add_usage(tx, seq, row),
            Write::SetValue { namespace, key, data } => {
                if let Data::Json(payload) = data {
                    payload.validate()?;
                }
                Address::of_value(slots, namespace, key).set_value(tx, seq, data)
            }
            Write::DeleteValue { namespace, key } => {
                Address::of_value(slots, namespace, key).delete(tx)
            }
            Write::AppendElement { namespace, key, payload } => {
                payload.validate()?;
                Address::of_list(slots, namespace, key).append(tx, seq, payload)
            }
            Write::DeleteList { namespace, key } => {
                Address::of_list(slots, namespace, key).delete(tx)
            }
            Write::Projection(projection) => {
                projection.payload.validate()?;
                self.seq_of_entry(tx, &projection.source)?;
                Address::of_projection(slots, &projection.name).project(tx, seq, projection)
            }
            Write::Alarm { at } => {
                self.session.alarm = *at;
                Ok(())
            }
            _ => Err(Error::new(ErrorKind::Unsupported, "this kind of write cannot be stored")),
        }
    }

    pub fn entry(&mut self, tx: &mut Transaction<'_>, entry: &'a Entry) -> Result<()> {
        let seq = self.session.take_seqs(1)?;
        self.add_entry(tx, seq, entry)
    }

    fn add_entry(&mut self, tx: &mut Transaction<'_>, seq: u64, entry: &'a Entry) -> Result<()> {
        entry.payload.validate()?;
        let parent = entry.parent.as_ref().map(|id| self.seq_of_entry(tx, id)).transpose()?;
        log::add_entry(tx, self.session.slots, seq, self.timestamp, parent, entry)?;
        self.added.insert(&entry.id, seq);
        self.session.totals.messages += u64::from(entry.kind == MESSAGE);
        Ok(())
    }

    fn add_usage(&mut self, tx: &mut Transaction<'_>, seq: u64, row: &UsageRow) -> Result<()> {
        if let Some(entry) = &row.entry {
            self.seq_of_entry(tx, entry)?;
        }
        let totals = &mut self.session.totals;
        let overflow = || invalid("the session's total of tokens would overflow");
        totals.input = totals.input.checked_add(row.input).ok_or_else(overflow)?;
        totals.output = totals.output.checked_add(row.output).ok_or_else(overflow)?;
        totals.cost += row.cost;
        if !totals.cost.is_finite() {
            return Err(invalid("a cost, and the session's total cost, must be finite"));
        }
        log::add_usage(tx, self.session.slots, seq, row)
    }

    fn seq_of_entry(&self, tx: &mut Transaction<'_>, id: &str) -> Result<u64> {
        match self.added.get(id) {
            Some(seq) => Ok(*seq),
            None => log::seq_of_entry(tx, self.session.slots, id),
        }
    }
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::Invalid, message)
}
