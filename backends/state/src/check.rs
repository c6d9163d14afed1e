//! Every reason to refuse a commit, found before anything changes.

use std::collections::HashSet;

use sessionproof_core::{Data, Entry, Error, ErrorKind, Result, Totals, UsageRow, Write};

use crate::session::unknown_write;
use crate::{Session, id_taken, unknown_entry};

impl<P> Session<P> {
    /// Checks a whole commit, and for a conditional one the number it expects.
    pub fn check(&self, expected_seq: Option<u64>, writes: &[Write]) -> Result<()> {
        let next = self.next_seq();
        if let Some(expected) = expected_seq.filter(|&expected| expected != next) {
            let message = format!("the next sequence number is {next}, not {expected}");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        self.check_references(writes)?;
        let mut totals = self.totals();
        for write in writes {
            match write {
                Write::Entry(Entry { payload, .. })
                | Write::SetValue { data: Data::Json(payload), .. }
                | Write::AppendElement { payload, .. } => payload.validate()?,
                Write::Projection(row) => row.payload.validate()?,
                Write::Usage(row) => totals = add_usage(totals, row)?,
                Write::SetValue { data: Data::Bytes(_), .. }
                | Write::DeleteValue { .. }
                | Write::DeleteList { .. }
                | Write::Alarm { .. } => {}
                _ => return Err(unknown_write()),
            }
        }
        Ok(())
    }

    /// Checks that new ids are free, and that each entry referred to comes earlier.
    pub(crate) fn check_references(&self, writes: &[Write]) -> Result<()> {
        let (mut new_ids, mut new_entries) = (HashSet::new(), HashSet::new());
        for write in writes {
            let (id, reference) = match write {
                Write::Entry(entry) => (Some(&entry.id), entry.parent.as_ref()),
                Write::Usage(row) => (Some(&row.id), row.entry.as_ref()),
                Write::Projection(row) => (None, Some(&row.source)),
                _ => continue,
            };
            if let Some(id) = reference
                && self.log.get(id).is_none()
                && !new_entries.contains(id)
            {
                return Err(unknown_entry(id));
            }
            if let Some(id) = id
                && (self.log.get(id).is_some()
                    || self.usage_ids.contains(id)
                    || !new_ids.insert(id))
            {
                return Err(id_taken(id));
            }
            if let Write::Entry(entry) = write {
                new_entries.insert(&entry.id);
            }
        }
        Ok(())
    }
}

/// The writes that rebuild a log in an empty session, or `invalid` if it is not a valid log.
pub fn check_import(entries: &[Entry]) -> Result<Vec<Write>> {
    let writes: Vec<Write> = entries.iter().cloned().map(Write::Entry).collect();
    Session::<()>::new(1).check(None, &writes)?;
    Ok(writes)
}

pub(crate) fn add_usage(totals: Totals, row: &UsageRow) -> Result<Totals> {
    let cost = totals.cost + row.cost;
    match (totals.input.checked_add(row.input), totals.output.checked_add(row.output)) {
        (Some(input), Some(output)) if cost.is_finite() => {
            Ok(Totals::new(totals.messages, input, output, cost))
        }
        _ => Err(Error::new(
            ErrorKind::Invalid,
            format!("the usage row {:?} would take the totals out of range", row.id),
        )),
    }
}
