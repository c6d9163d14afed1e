//! A store with a row in SQLite for each entry. [`Flaw`] lists what it can get wrong.

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, params};
use sessionproof::Capability::{AtomicCommit, Delete, Pop, Recent, WrongKey};
use sessionproof::{
    Backend, Claims, Durability, Entry, Error, Place, Receipt, Result, SessionRepo, Write,
};

/// The catalogue describes each.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flaw {
    LimitsBeforeItParses,
    PopsUntilOneIsReadable,
    PopClearsAfterABadRow,
    WindowRemovesFromABadRow,
    ReadRemovesUnreadable,
    DeleteKeepsTurns,
}

/// It leaves out a row that does not parse, or that was written under another key.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    /// It closes with no checkpoint, so its latest rows are only in the write-ahead log.
    pub keeps_its_log: bool,
    pub flaw: Option<Flaw>,
}

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS items (id INTEGER PRIMARY KEY AUTOINCREMENT, session, key, entry);
    CREATE INDEX IF NOT EXISTS by_session ON items (session);
    CREATE TABLE IF NOT EXISTS turns (session, item, PRIMARY KEY (session, item)) WITHOUT ROWID";

impl Backend for Table {
    fn name(&self) -> String {
        "table".into()
    }

    fn claims(&self) -> Claims {
        Claims::new(Durability::Restart).with([Delete, Pop, Recent, AtomicCommit, WrongKey])
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let db = Connection::open(place.dir.join("db")).map_err(Error::io)?;
        db.execute_batch(SCHEMA).map_err(Error::io)?;
        db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self.keeps_its_log)
            .map_err(Error::io)?;
        let key = if place.wrong_key { "second" } else { "first" };
        Ok(Box::new(Rows { db, key, flaw: self.flaw }))
    }
}

struct Rows {
    db: Connection,
    key: &'static str,
    flaw: Option<Flaw>,
}

impl Rows {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    /// Each row's id, with its entry if that can be read.
    fn rows(&self, session: &str) -> Result<Vec<(i64, Option<Entry>)>> {
        let query = "SELECT id, key, entry FROM items WHERE session = ? ORDER BY id";
        let mut statement = self.db.prepare(query).map_err(Error::io)?;
        let rows = statement.query_map([session], |row| {
            let (key, text): (String, String) = (row.get(1)?, row.get(2)?);
            Ok((row.get(0)?, serde_json::from_str(&text).ok().filter(|_| key == self.key)))
        });
        rows.and_then(Iterator::collect).map_err(Error::io)
    }

    fn remove(&self, session: &str, first: i64, last: i64) -> Result<()> {
        let statements = [
            "DELETE FROM items WHERE session = ? AND id BETWEEN ? AND ?",
            "DELETE FROM turns WHERE session = ? AND item BETWEEN ? AND ?",
        ];
        for statement in &statements[..if self.has(Flaw::DeleteKeepsTurns) { 1 } else { 2 }] {
            self.db.execute(statement, params![session, first, last]).map_err(Error::io)?;
        }
        Ok(())
    }
}

impl SessionRepo for Rows {
    fn commit(&mut self, session: &str, writes: &[Write]) -> Result<Option<Receipt>> {
        let transaction = self.db.transaction().map_err(Error::io)?;
        for write in writes {
            let Write::Entry(entry) = write else { continue };
            let row = params![session, self.key, serde_json::to_string(entry)?];
            (transaction.execute("INSERT INTO items VALUES (NULL, ?, ?, ?)", row))
                .and_then(|_| {
                    transaction
                        .execute("INSERT INTO turns VALUES (?, last_insert_rowid())", [session])
                })
                .map_err(Error::io)?;
        }
        transaction.commit().map(|()| None).map_err(Error::io)
    }

    fn entries(&mut self, session: &str) -> Result<Vec<Entry>> {
        let rows = self.rows(session)?;
        for (id, _) in
            rows.iter().filter(|(_, it)| it.is_none() && self.has(Flaw::ReadRemovesUnreadable))
        {
            self.remove(session, *id, *id)?;
        }
        Ok(rows.into_iter().filter_map(|(_, entry)| entry).collect())
    }

    fn recent(&mut self, session: &str, last: usize) -> Result<Vec<Entry>> {
        let mut rows = self.rows(session)?;
        if let Some((id, _)) =
            rows.iter().find(|(_, it)| it.is_none() && self.has(Flaw::WindowRemovesFromABadRow))
        {
            self.remove(session, *id, i64::MAX)?;
        }
        rows.retain(|(_, it)| it.is_some() || self.has(Flaw::LimitsBeforeItParses));
        Ok(rows.drain(rows.len().saturating_sub(last)..).filter_map(|(_, entry)| entry).collect())
    }

    fn pop(&mut self, session: &str) -> Result<Option<Entry>> {
        for (id, entry) in self.rows(session)?.into_iter().rev() {
            if entry.is_some() {
                return self.remove(session, id, id).map(|()| entry);
            } else if self.has(Flaw::PopsUntilOneIsReadable) {
                self.remove(session, id, id)?;
            } else if self.has(Flaw::PopClearsAfterABadRow) {
                return self.delete(session).map(|()| None);
            }
        }
        Ok(None)
    }

    fn delete(&mut self, session: &str) -> Result<()> {
        self.remove(session, 0, i64::MAX)
    }
}
