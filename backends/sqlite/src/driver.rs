//! Transactions and statements on one connection, with the syncs that SQLite leaves out.

use std::fs::File;
use std::path::{self, Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};
use sessionproof_core::{Durability, Error, Result};
use sessionproof_sql::{Access, Cell, Driver, Param, Row};

use crate::error::{commit_failed, failed};
use crate::open::{mark, open};
use crate::settings::{JournalMode, Settings};

pub(crate) struct Database {
    dir: PathBuf,
    settings: Settings,
    /// None after a rollback failed, until the next transaction opens another.
    connection: Option<Connection>,
    /// The names of the database and its write-ahead log are known to be on disk.
    names_synced: bool,
    /// In a write transaction, how many rows the connection had changed before it.
    changes_before: Option<u64>,
}

impl Database {
    pub fn open(dir: &Path, settings: Settings) -> Result<Self> {
        // SQLite would take a relative path that starts with `file:` for a URI.
        let dir = path::absolute(dir)?;
        let connection = Some(open(&dir, settings)?);
        Ok(Self { dir, settings, connection, names_synced: false, changes_before: None })
    }

    fn connection(&self) -> Result<&Connection> {
        self.connection.as_ref().ok_or_else(|| Error::io("the database is closed"))
    }

    fn bind(&self, sql: &str, params: &[Param<'_>]) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection()?.prepare_cached(sql).map_err(failed)?;
        for (position, param) in (1..).zip(params) {
            let value = match *param {
                Param::Int(None) | Param::Text(None) => ValueRef::Null,
                Param::Int(Some(number)) => ValueRef::Integer(number),
                Param::Real(number) => ValueRef::Real(number),
                Param::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
                Param::Bytes(bytes) => ValueRef::Blob(bytes),
            };
            statement.raw_bind_parameter(position, value).map_err(failed)?;
        }
        Ok(statement)
    }

    /// Makes sure that the coming `COMMIT` leaves all that the transaction saw on disk.
    fn prepare_for_power_loss(&mut self, changes_before: u64) -> Result<()> {
        let connection = self.connection()?;
        if connection.total_changes() == changes_before {
            // A success such as "it already exists" may rest on a commit whose process died
            // before its sync, or be undone by a failed commit that is still in the write-ahead
            // log. A real write syncs the one and overwrites the other.
            mark(connection)?;
        }
        // SQLite syncs the folder too, but ignores a failure. Windows has no such call.
        if !self.names_synced && cfg!(unix) {
            File::open(&self.dir).and_then(|dir| dir.sync_all()).map_err(|cause| {
                Error::io(format!("cannot sync {}: {cause}", self.dir.display()))
            })?;
            // A write-ahead log outlives this connection; a journal is new in each transaction.
            self.names_synced = self.settings.journal_mode == JournalMode::Wal;
        }
        Ok(())
    }
}

impl Driver for Database {
    fn begin(&mut self, access: Access) -> Result<()> {
        if self.connection.is_none() {
            *self = Self::open(&self.dir, self.settings)?;
        }
        let (sql, changes_before) = match access {
            Access::Read => ("BEGIN", None),
            Access::Write => ("BEGIN IMMEDIATE", Some(self.connection()?.total_changes())),
        };
        self.changes_before = changes_before;
        self.execute(sql, &[]).map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        if let Some(changes_before) = self.changes_before
            && self.settings.durability() == Durability::Power
        {
            self.prepare_for_power_loss(changes_before)?;
        }
        self.bind("COMMIT", &[])?.raw_execute().map(drop).map_err(commit_failed)
    }

    fn rollback(&mut self) {
        // After some errors SQLite has rolled back by itself.
        let open = self.connection.as_ref().is_some_and(|connection| !connection.is_autocommit());
        if open && self.execute("ROLLBACK", &[]).is_err() {
            self.connection = None;
        }
    }

    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.bind(sql, params)?.raw_execute().map_err(failed)? as u64)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.bind(sql, params)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(failed)? {
            each(&Columns(row))?;
        }
        Ok(())
    }
}

struct Columns<'a>(&'a rusqlite::Row<'a>);

impl Row for Columns<'_> {
    fn cell(&self, column: usize) -> Result<Cell<'_>> {
        Ok(match self.0.get_ref(column).map_err(failed)? {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Int(number),
            ValueRef::Real(number) => Cell::Real(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes),
        })
    }
}
