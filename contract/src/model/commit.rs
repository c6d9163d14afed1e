//! What a commit does to a session, and what its receipt must say.

use std::collections::BTreeSet;

use super::Mismatch;
use super::rows::{compare, totals_row};
use super::session::{Session, after, numbered};
use crate::{Capability, Claims, Receipt, Write};

/// Whether the store must accept these writes, or must refuse them; none if that is unspecified.
pub(super) fn validity(
    session: Option<&Session>,
    writes: &[Write],
    claims: &Claims,
) -> Option<bool> {
    // A commit names few ids, and a session may hold thousands.
    let named: BTreeSet<&str> = writes.iter().flat_map(named_ids).flatten().collect();
    let (mut entries, mut rows) = (BTreeSet::new(), BTreeSet::new());
    if let Some(session) = session {
        let is_named = |id: &&str| named.contains(id);
        entries.extend(session.entries.iter().map(|entry| entry.id.as_str()).filter(is_named));
        rows.extend(session.usage.iter().map(|row| row.id.as_str()).filter(is_named));
    }
    let mut specified = true;
    for write in writes {
        let valid = match write {
            Write::Entry(entry) => {
                entry.parent.as_deref().is_none_or(|parent| entries.contains(parent))
                    && !rows.contains(entry.id.as_str())
                    && entries.insert(&entry.id)
            }
            Write::Usage(row) => {
                specified &= row.entry.as_deref().is_none_or(|entry| entries.contains(entry));
                !entries.contains(row.id.as_str()) && rows.insert(&row.id)
            }
            Write::Projection(row) => entries.contains(row.source.as_str()),
            _ => true,
        };
        if !valid {
            return claims.has(Capability::CheckedEntries).then_some(false);
        }
    }
    specified.then_some(true)
}

fn named_ids(write: &Write) -> [Option<&str>; 2] {
    match write {
        Write::Entry(entry) => [Some(&entry.id), entry.parent.as_deref()],
        Write::Usage(row) => [Some(&row.id), row.entry.as_deref()],
        Write::Projection(row) => [Some(&row.source), None],
        _ => [None, None],
    }
}

impl Session {
    /// The session after these writes, numbered by the receipt if there is one.
    pub(super) fn with(&self, writes: &[Write], receipt: Option<&Receipt>) -> Self {
        let mut next = self.clone();
        for (index, write) in writes.iter().enumerate() {
            let seq = receipt.and_then(|receipt| receipt.seqs.get(index).copied());
            next.apply(write, seq, receipt.map(|receipt| receipt.timestamp));
            next.next_seq = after(seq.unwrap_or(next.next_seq));
            next.next_seq_is_exact = false;
        }
        if let (Some(receipt), []) = (receipt, writes) {
            next.next_seq = receipt.first;
            next.next_seq_is_exact = true;
        }
        next
    }

    fn apply(&mut self, write: &Write, seq: Option<u64>, timestamp: Option<u64>) {
        let address = |namespace: &String, key: &String| (namespace.clone(), key.clone());
        let beside = &mut self.beside;
        match (write, &mut beside.values, &mut beside.lists, &mut beside.projections) {
            (Write::Entry(entry), ..) => {
                self.entries.push(numbered(entry, seq, timestamp));
            }
            (Write::Usage(row), ..) => {
                let mut row = row.clone();
                row.seq = seq;
                self.usage.push(row);
            }
            (Write::Alarm { at }, ..) => beside.alarm = *at,
            (Write::SetValue { namespace, key, data }, Some(values), ..) => {
                values.insert(address(namespace, key), (data.clone(), seq));
            }
            (Write::DeleteValue { namespace, key }, Some(values), ..) => {
                values.remove(&address(namespace, key));
            }
            (Write::AppendElement { namespace, key, payload }, _, Some(lists), _) => {
                lists.entry(address(namespace, key)).or_default().push((payload.clone(), seq));
            }
            (Write::DeleteList { namespace, key }, _, Some(lists), _) => {
                lists.remove(&address(namespace, key));
            }
            (Write::Projection(row), .., Some(rows))
                if rows.get(&row.name).is_none_or(|stored| stored.order <= row.order) =>
            {
                rows.insert(row.name.clone(), row.clone());
            }
            _ => {}
        }
    }
}

/// Checks a receipt against the session before and after its commit.
pub(super) fn check_receipt(
    receipt: &Receipt,
    count: usize,
    promised: Option<u64>,
    (before, after): (&Session, &Session),
    claims: &Claims,
) -> Result<(), Mismatch> {
    let Receipt { first, seqs, .. } = receipt;
    let due = |what: String| {
        Err(Mismatch::Expected(format!("{what}; it has first={first} seqs={seqs:?}")))
    };
    if seqs.len() != count || seqs.first().is_some_and(|seq| seq != first) {
        return due(format!("a receipt with {count} numbers, starting at its `first`"));
    }
    if !seqs.is_sorted_by(|earlier, later| earlier < later) {
        return due("a receipt whose numbers rise".into());
    }
    if *first < before.next_seq {
        let lowest = before.next_seq;
        return due(format!(
            "a receipt that starts at {lowest} or above, since lower numbers were issued before"
        ));
    }
    if let Some(promised) = promised.filter(|promised| promised != first) {
        return due(format!("a receipt that starts at {promised}, as the empty commit reported"));
    }
    if claims.can(Capability::Usage) {
        let reported = receipt.totals.iter().map(totals_row).collect();
        compare(vec![totals_row(&after.totals())], reported, claims)?;
    }
    Ok(())
}
