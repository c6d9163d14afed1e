//! Changes to what a locked session already holds. The caller saves it.

use sessionproof_core::{Annotations, Data, Entry, Error, ErrorKind, Metadata, Payload, Result};

use crate::append::{Appender, MESSAGE};
use crate::session::Session;
use crate::slots::MAX_SEQ;
use crate::state::Address;
use crate::transaction::Transaction;
use crate::{Param, log};

pub(crate) fn pop(tx: &mut Transaction<'_>, session: &mut Session) -> Result<Option<Entry>> {
    let last = log::last(tx, session.slots, 1)?.pop();
    if let Some(seq) = last.as_ref().and_then(|entry| entry.seq) {
        remove(tx, session, seq, seq)?;
    }
    Ok(last)
}

pub(crate) fn rewind(tx: &mut Transaction<'_>, session: &mut Session, to: &str) -> Result<()> {
    let kept = log::seq_of_entry(tx, session.slots, to)?;
    if kept == MAX_SEQ { Ok(()) } else { remove(tx, session, kept + 1, MAX_SEQ) }
}

pub(crate) fn update(
    tx: &mut Transaction<'_>,
    session: &Session,
    id: &str,
    payload: &Payload,
) -> Result<()> {
    payload.validate()?;
    let slot = session.slots.at(log::seq_of_entry(tx, session.slots, id)?);
    tx.execute(
        "UPDATE main.log SET payload = ?2 WHERE slot = ?1",
        &[slot, payload.as_str().into()],
    )?;
    Ok(())
}

/// The new entries get new numbers, so the later ones move up past them. A later one whose parent is
/// gone becomes a child of the last new one.
pub(crate) fn compact(
    tx: &mut Transaction<'_>,
    session: &mut Session,
    through: &str,
    entries: &[Entry],
    now: u64,
) -> Result<()> {
    require_own_parents(entries)?;
    let (slots, old_next) = (session.slots, session.next_seq);
    let replaced = log::seq_of_entry(tx, slots, through)?;
    remove(tx, session, 0, replaced)?;
    let mut appender = Appender::new(session, now);
    entries.iter().try_for_each(|entry| appender.entry(tx, entry))?;

    let first_free = session.take_seqs(old_next - 1 - replaced)?;
    let last_new = entries.last().map(|entry| entry.id.as_str());
    tx.execute(
        "UPDATE main.log SET
             slot = slot + ?3,
             parent = CASE WHEN parent_seq <= ?4 THEN ?5 ELSE parent END,
             parent_seq = CASE WHEN parent_seq <= ?4 THEN ?6 ELSE parent_seq + ?3 END
         WHERE slot > ?1 AND slot <= ?2 AND type IS NOT NULL",
        &[
            slots.at(replaced),
            slots.at(old_next - 1),
            (first_free - replaced - 1).cast_signed().into(),
            replaced.cast_signed().into(),
            Param::Text(last_new),
            Param::Int(last_new.map(|_| (first_free - 1).cast_signed())),
        ],
    )?;
    Ok(())
}

pub(crate) fn annotate(
    tx: &mut Transaction<'_>,
    session: &mut Session,
    fields: &Annotations,
) -> Result<()> {
    for (name, value) in fields {
        let address = Address::of_field(session.slots, name);
        match value {
            Some(value) => {
                value.validate()?;
                address.set_value(tx, session.take_seqs(1)?, &Data::Json(value.clone()))?;
            }
            None => address.delete(tx)?,
        }
    }
    Ok(())
}

pub(crate) fn metadata(tx: &mut Transaction<'_>, session: &Session) -> Result<Metadata> {
    let fields = Address::of_field(session.slots, "").values_below(tx)?.into_iter();
    let field = |key, data| match data {
        Data::Json(value) => Ok((key, value)),
        _ => Err(Error::new(ErrorKind::Corrupt, "a field of the metadata is not JSON")),
    };
    fields.map(|it| field(it.key, it.data)).collect()
}

/// Removes the entries with these numbers, and the projections that were derived from them.
fn remove(tx: &mut Transaction<'_>, session: &mut Session, first: u64, last: u64) -> Result<()> {
    let slots = session.slots;
    tx.execute(
        "DELETE FROM main.state WHERE session = ?3 AND kind = 3 AND source IN (
             SELECT id FROM main.log WHERE slot BETWEEN ?1 AND ?2 AND type IS NOT NULL
         )",
        &[slots.at(first), slots.at(last), slots.session()],
    )?;
    let messages = tx.all(
        "DELETE FROM main.log WHERE slot BETWEEN ?1 AND ?2 AND type IS NOT NULL RETURNING type",
        &[slots.at(first), slots.at(last)],
        |row| Ok(u64::from(row.bytes(0)? == MESSAGE.as_bytes())),
    )?;
    session.totals.messages = session.totals.messages.saturating_sub(messages.iter().sum());
    Ok(())
}

/// An entry that stays comes after the new ones, so it cannot be a parent of theirs.
fn require_own_parents(entries: &[Entry]) -> Result<()> {
    let mut earlier = std::collections::HashSet::new();
    for Entry { id, parent, .. } in entries {
        if let Some(parent) = parent.as_ref().filter(|parent| !earlier.contains(parent)) {
            let message = format!("the parent {parent:?} is not an earlier one of the new entries");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        earlier.insert(id);
    }
    Ok(())
}
