//! The table `sessions`: a row for each session, which is also its lock.

use sessionproof_core::{Error, ErrorKind, Listing, Meta, Page, Result, Totals};

use crate::slots::{MAX_SEQ, Slots, limit};
use crate::transaction::Transaction;
use crate::{Access, Param, Row};

macro_rules! select {
    ($tail:literal) => {
        concat!(
            "SELECT number, forked_from, next_seq, messages, input, output, cost, alarm
             FROM main.sessions
             WHERE /*key*/(owner) = /*key*/(?1) AND /*key*/(name) = /*key*/(?2)",
            $tail
        )
    };
}

macro_rules! list {
    ($tail:literal) => {
        concat!(
            "SELECT name, forked_from FROM main.sessions WHERE /*key*/(owner) = /*key*/(?1) ",
            $tail
        )
    };
}

/// Starts each cursor, so that none is empty.
const CURSOR: &str = "after ";

/// A session's row, as one transaction sees it.
pub(crate) struct Session {
    pub slots: Slots,
    pub forked_from: Option<String>,
    pub next_seq: u64,
    pub totals: Totals,
    pub alarm: Option<u64>,
}

impl Session {
    /// In a write transaction, this also locks the session.
    pub fn find(tx: &mut Transaction<'_>, id: &str) -> Result<Option<Self>> {
        let sql = match tx.access() {
            Access::Read => select!(""),
            Access::Write => select!(" /*lock*/"),
        };
        tx.one(sql, &[tx.owner(), id.into()], Self::decode)
    }

    pub fn get(tx: &mut Transaction<'_>, id: &str) -> Result<Self> {
        Self::find(tx, id)?
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("no session {id:?}")))
    }

    /// Makes an empty session, unless the id is taken.
    pub fn insert(
        tx: &mut Transaction<'_>,
        id: &str,
        forked_from: Option<&str>,
    ) -> Result<Option<Self>> {
        tx.one(
            "INSERT INTO main.sessions
             (owner, name, forked_from, next_seq, messages, input, output, cost)
             VALUES (?1, ?2, ?3, 1, 0, 0, 0, 0.0) ON CONFLICT DO NOTHING
             RETURNING number, forked_from, next_seq, messages, input, output, cost, alarm",
            &[tx.owner(), id.into(), Param::Text(forked_from)],
            Self::decode,
        )
    }

    pub fn find_or_insert(tx: &mut Transaction<'_>, id: &str) -> Result<Self> {
        // With row locks, another writer can create the session between the two statements.
        for _ in 0..8 {
            if let Some(session) = Self::find(tx, id)? {
                return Ok(session);
            }
            if let Some(session) = Self::insert(tx, id, None)? {
                return Ok(session);
            }
        }
        Err(Error::new(ErrorKind::Busy, format!("others keep creating and deleting {id:?}")))
    }

    pub fn list(tx: &mut Transaction<'_>) -> Result<Vec<Meta>> {
        tx.all(list!("ORDER BY number"), &[tx.owner()], decode_meta)
    }

    /// Pages go by the index of ids, and a cursor holds the last id of the page before.
    pub fn page(tx: &mut Transaction<'_>, page: &Page) -> Result<Listing> {
        let invalid = |why| Err(Error::new(ErrorKind::Invalid, why));
        let (owner, one_more) = (tx.owner(), limit(page.limit.checked_add(1)));
        let mut sessions = match page.cursor.as_deref().map(|it| it.strip_prefix(CURSOR)) {
            _ if page.limit == 0 => return invalid("a page holds at least one session"),
            Some(None) => return invalid("the cursor is not one of this store's"),
            None => tx.all(
                list!("ORDER BY /*key*/(name) LIMIT (?2 + 0)"),
                &[owner, one_more],
                decode_meta,
            )?,
            Some(Some(after)) => tx.all(
                list!("AND /*key*/(name) > /*key*/(?3) ORDER BY /*key*/(name) LIMIT (?2 + 0)"),
                &[owner, one_more, after.into()],
                decode_meta,
            )?,
        };
        let more = sessions.len() > page.limit;
        sessions.truncate(page.limit);
        let next = sessions.last().filter(|_| more).map(|last| format!("{CURSOR}{}", last.id));
        Ok(Listing::new(sessions, next))
    }

    /// Issues this many sequence numbers, and gives the first.
    pub fn take_seqs(&mut self, count: u64) -> Result<u64> {
        let first = self.next_seq;
        if first.saturating_add(count) > MAX_SEQ + 1 {
            let message = "the session has used up its sequence numbers";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        self.next_seq += count;
        Ok(first)
    }

    pub fn save(&self, tx: &mut Transaction<'_>) -> Result<()> {
        tx.execute(
            "UPDATE main.sessions
             SET next_seq = ?2, messages = ?3, input = ?4, output = ?5, cost = ?6, alarm = ?7
             WHERE number = ?1",
            &[
                self.slots.session(),
                self.next_seq.cast_signed().into(),
                self.totals.messages.cast_signed().into(),
                self.totals.input.into(),
                self.totals.output.into(),
                Param::Real(self.totals.cost),
                Param::Int(self.alarm.map(u64::cast_signed)),
            ],
        )?;
        Ok(())
    }

    /// Drops all but the session's lineage and its next number.
    pub fn clear(&mut self, tx: &mut Transaction<'_>) -> Result<()> {
        tx.execute("DELETE FROM main.log WHERE slot BETWEEN ?1 AND ?2", &self.slots.all())?;
        tx.execute("DELETE FROM main.state WHERE slot BETWEEN ?1 AND ?2", &self.slots.all())?;
        self.totals = Totals::default();
        self.alarm = None;
        Ok(())
    }

    pub fn delete(mut self, tx: &mut Transaction<'_>) -> Result<()> {
        self.clear(tx)?;
        tx.execute("DELETE FROM main.sessions WHERE number = ?1", &[self.slots.session()])?;
        Ok(())
    }

    fn decode(row: &dyn Row) -> Result<Self> {
        Ok(Self {
            slots: Slots::of(row.int(0)?)?,
            forked_from: row.optional_text(1)?,
            next_seq: row.unsigned(2)?,
            totals: Totals::new(row.unsigned(3)?, row.int(4)?, row.int(5)?, row.real(6)?),
            alarm: if row.is_null(7)? { None } else { Some(row.unsigned(7)?) },
        })
    }
}

fn decode_meta(row: &dyn Row) -> Result<Meta> {
    Ok(Meta::new(row.text(0)?, row.optional_text(1)?))
}
