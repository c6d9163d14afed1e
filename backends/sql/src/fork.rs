//! Forks, copied inside the database.

use sessionproof_core::{Error, ErrorKind, ForkPoint, Meta, Result};

use crate::append::MESSAGE;
use crate::log;
use crate::session::Session;
use crate::transaction::Transaction;

/// Copies the entries that match, from the slots based at `?1` to those at `?3` of session `?4`.
macro_rules! copy_entries {
    ($filter:literal) => {
        concat!(
            "INSERT INTO main.log (slot, session, id, parent, parent_seq, type, timestamp, payload)
             SELECT slot - ?1 + ?3, ?4, id, parent, parent_seq, type, timestamp, payload
             FROM main.log WHERE ",
            $filter
        )
    };
}

/// Makes `id` from all of `source`, or from the ancestry of one entry.
pub(crate) fn fork(
    tx: &mut Transaction<'_>,
    source: &str,
    id: &str,
    point: Option<&ForkPoint>,
) -> Result<Meta> {
    // The lock on the source holds its writers off, so every statement sees the same boundary.
    let from = Session::get(tx, source)?;
    let mut to = Session::insert(tx, id, Some(source))?.ok_or_else(|| {
        Error::new(ErrorKind::AlreadyExists, format!("the session {id:?} already exists"))
    })?;
    match point {
        None => copy_all(tx, &from, &mut to)?,
        Some(point) => copy_ancestry(tx, &from, &mut to, point)?,
    }
    to.next_seq = from.next_seq;
    to.save(tx)?;
    Ok(Meta::new(id, to.forked_from))
}

/// All but the ledger, the alarm and the metadata.
fn copy_all(tx: &mut Transaction<'_>, from: &Session, to: &mut Session) -> Result<()> {
    let [first, last] = from.slots.all();
    let params = [first, last, to.slots.at(0), to.slots.session()];
    tx.execute(copy_entries!("slot BETWEEN ?1 AND ?2 AND type IS NOT NULL"), &params)?;
    tx.execute(
        "INSERT INTO main.state
         (slot, session, kind, namespace, key, source, rank, is_bytes, content)
         SELECT slot - ?1 + ?3, ?4, kind, namespace, key, source, rank, is_bytes, content
         FROM main.state WHERE slot BETWEEN ?1 AND ?2 AND kind <> 4",
        &params,
    )?;
    to.totals.messages = from.totals.messages;
    Ok(())
}

fn copy_ancestry(
    tx: &mut Transaction<'_>,
    from: &Session,
    to: &mut Session,
    point: &ForkPoint,
) -> Result<()> {
    let leaf = log::seq_of_entry(tx, from.slots, &point.at)?;
    let newest = from.slots.at(leaf - u64::from(point.before));
    tx.execute(
        copy_entries!(
            "slot IN (
                 WITH RECURSIVE path (slot, parent_seq) AS (
                     SELECT slot, parent_seq FROM main.log WHERE slot = ?2
                     UNION ALL
                     SELECT up.slot, up.parent_seq
                     FROM path JOIN main.log AS up ON up.slot = ?1 + path.parent_seq
                     WHERE ?1 + path.parent_seq < path.slot
                 )
                 SELECT slot FROM path WHERE slot <= ?5
             )"
        ),
        &[from.slots.at(0), from.slots.at(leaf), to.slots.at(0), to.slots.session(), newest],
    )?;
    let [first, last] = to.slots.all();
    let messages = tx.one(
        "SELECT count(*) FROM main.log WHERE slot BETWEEN ?1 AND ?2 AND type = ?3",
        &[first, last, MESSAGE.into()],
        |row| row.unsigned(0),
    )?;
    to.totals.messages = messages.unwrap_or(0);
    Ok(())
}
