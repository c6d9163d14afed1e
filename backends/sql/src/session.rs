//! The table `sessions`: a row for each session, which is also its lock.

use sessionproof_core::{Error, ErrorKind, Meta, Result, Totals};

use crate::slots::Slots;
use crate::transaction::Transaction;
use crate::{Access, Param, Row};

macro_rules! select {
    ($tail:literal) => {
        concat!(
            "SELECT number, forked_from, next_seq, messages, input, output, cost, alarm
             FROM main.sessions WHERE /*key*/(id) = /*key*/(?1)",
            $tail
        )
    };
}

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
        tx.one(sql, &[id.into()], Self::decode)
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
            "INSERT INTO main.sessions (id, forked_from, next_seq, messages, input, output, cost)
             VALUES (?1, ?2, 1, 0, 0, 0, 0.0) ON CONFLICT DO NOTHING
             RETURNING number, forked_from, next_seq, messages, input, output, cost, alarm",
            &[id.into(), Param::Text(forked_from)],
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
        tx.all("SELECT id, forked_from FROM main.sessions ORDER BY number", &[], |row| {
            Ok(Meta::new(row.text(0)?, row.optional_text(1)?))
        })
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
