//! The table `log`: entries and usage rows, which share one space of ids. A usage row has no type.

use sessionproof_core::{Branch, Entry, Error, ErrorKind, Order, Result, Scan, UsageRow, Window};

use crate::slots::{MAX_SEQ, Slots, limit, seq_of, windowed};
use crate::transaction::Transaction;
use crate::{Param, Row};

/// Adds an entry whose parent has the number `parent_seq`.
pub(crate) fn add_entry(
    tx: &mut Transaction<'_>,
    slots: Slots,
    seq: u64,
    timestamp: u64,
    parent_seq: Option<u64>,
    entry: &Entry,
) -> Result<()> {
    let added = tx.execute(
        "INSERT INTO main.log (slot, session, id, parent, parent_seq, type, timestamp, payload)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
        &[
            slots.at(seq),
            slots.session(),
            entry.id.as_str().into(),
            (&entry.parent).into(),
            Param::Int(parent_seq.map(u64::cast_signed)),
            entry.kind.as_str().into(),
            timestamp.cast_signed().into(),
            entry.payload.as_str().into(),
        ],
    )?;
    require_new(added, &entry.id)
}

pub(crate) fn add_usage(
    tx: &mut Transaction<'_>,
    slots: Slots,
    seq: u64,
    row: &UsageRow,
) -> Result<()> {
    let added = tx.execute(
        "INSERT INTO main.log (slot, session, id, parent, input, output, cost, adjustment)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
        &[
            slots.at(seq),
            slots.session(),
            row.id.as_str().into(),
            (&row.entry).into(),
            row.input.into(),
            row.output.into(),
            Param::Real(row.cost),
            i64::from(row.adjustment).into(),
        ],
    )?;
    require_new(added, &row.id)
}

fn require_new(added: u64, id: &str) -> Result<()> {
    if added == 0 {
        return Err(Error::new(ErrorKind::Invalid, format!("the id {id:?} is already in use")));
    }
    Ok(())
}

/// The number of an entry that must exist.
pub(crate) fn seq_of_entry(tx: &mut Transaction<'_>, slots: Slots, id: &str) -> Result<u64> {
    tx.one(
        "SELECT slot FROM main.log
         WHERE session = ?1 AND /*key*/(id) = /*key*/(?2) AND type IS NOT NULL",
        &[slots.session(), id.into()],
        seq_of,
    )?
    .ok_or_else(|| Error::new(ErrorKind::Invalid, format!("the session has no entry {id:?}")))
}

pub(crate) fn entry(tx: &mut Transaction<'_>, slots: Slots, id: &str) -> Result<Option<Entry>> {
    tx.one(
        "SELECT slot, id, parent, type, timestamp, payload FROM main.log
         WHERE session = ?1 AND /*key*/(id) = /*key*/(?2) AND type IS NOT NULL",
        &[slots.session(), id.into()],
        decode_entry,
    )
}

pub(crate) fn scan(tx: &mut Transaction<'_>, slots: Slots, scan: &Scan) -> Result<Vec<Entry>> {
    let sql = windowed!(
        scan.window,
        "SELECT slot, id, parent, type, timestamp, payload FROM main.log
         WHERE type = coalesce(?4, type)"
    );
    let [low, high] = slots.within(&scan.window);
    tx.all(sql, &[low, high, limit(scan.window.limit), (&scan.kind).into()], decode_entry)
}

/// The last `count` entries, oldest first.
pub(crate) fn last(tx: &mut Transaction<'_>, slots: Slots, count: usize) -> Result<Vec<Entry>> {
    let mut newest = Scan::default();
    (newest.window.order, newest.window.limit) = (Order::Desc, Some(count));
    Ok(scan(tx, slots, &newest)?.into_iter().rev().collect())
}

pub(crate) fn branch(
    tx: &mut Transaction<'_>,
    slots: Slots,
    branch: &Branch,
) -> Result<Vec<Entry>> {
    let leaf = seq_of_entry(tx, slots, &branch.leaf)?;
    let newest = branch.cursor.map_or(MAX_SEQ, |cursor| cursor.saturating_sub(1).min(MAX_SEQ));
    // `taken` counts the wanted entries nearer the leaf, so that the walk ends at the limit.
    tx.all(
        "WITH RECURSIVE path (slot, parent_seq, id, type, taken) AS (
             SELECT slot, parent_seq, id, type, CAST(0 AS BIGINT) FROM main.log WHERE slot = ?2
             UNION ALL
             SELECT up.slot, up.parent_seq, up.id, up.type, path.taken + CASE
                 WHEN path.slot <= ?6 AND path.type = coalesce(?5, path.type) THEN 1 ELSE 0 END
             FROM path JOIN main.log AS up ON up.slot = ?1 + path.parent_seq
             WHERE ?1 + path.parent_seq < path.slot AND path.taken < ?7
                 AND (?3 IS NULL OR path.id <> ?3) AND (?4 IS NULL OR path.type <> ?4)
         )
         SELECT slot, id, parent, type, timestamp, payload FROM main.log WHERE slot IN (
             SELECT slot FROM path WHERE slot <= ?6 AND type = coalesce(?5, type) AND taken < ?7
         ) ORDER BY slot DESC",
        &[
            slots.at(0),
            slots.at(leaf),
            (&branch.stop_at_id).into(),
            (&branch.stop_at_type).into(),
            (&branch.kind).into(),
            slots.at(newest),
            limit(branch.limit),
        ],
        decode_entry,
    )
}

pub(crate) fn usage(
    tx: &mut Transaction<'_>,
    slots: Slots,
    window: &Window,
) -> Result<Vec<UsageRow>> {
    let sql = windowed!(
        window,
        "SELECT slot, id, parent, input, output, cost, adjustment FROM main.log WHERE type IS NULL"
    );
    let [low, high] = slots.within(window);
    tx.all(sql, &[low, high, limit(window.limit)], |row| {
        let mut usage = UsageRow::new(row.text(1)?, row.int(3)?, row.int(4)?, row.real(5)?);
        usage.entry = row.optional_text(2)?;
        usage.adjustment = row.int(6)? != 0;
        usage.seq = Some(seq_of(row)?);
        Ok(usage)
    })
}

fn decode_entry(row: &dyn Row) -> Result<Entry> {
    let entry = Entry::new(row.text(1)?, row.optional_text(2)?, row.text(3)?, row.text(5)?);
    Ok(entry.stamped(seq_of(row)?, row.unsigned(4)?))
}
