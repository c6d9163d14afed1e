//! Sessions in redb, a copy-on-write B-tree.

use std::fs::{self, File};
use std::path::Path;

use redb::{Database, ReadOnlyTable, ReadableDatabase, ReadableTable, Table, TableDefinition};
use sessionproof::{Backend, Claims, Error, Place, Result, SessionRepo};

use crate::files::sync_folder;
use crate::shelf::{self, Repo, Shelf};

const SESSIONS: TableDefinition<&str, &[u8]> = TableDefinition::new("sessions");

/// Keeps each session as a row of a redb database.
pub struct Redb;

impl Backend for Redb {
    fn name(&self) -> String {
        "redb".to_owned()
    }

    fn claims(&self) -> Claims {
        shelf::claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let path = place.dir.join("sessions.redb");
        let rows = match path.try_exists()? {
            true => Rows(Database::open(path).map_err(Error::io)?),
            false => make(&path)?,
        };
        sync_folder(&place.dir)?;
        Ok(Box::new(Repo(rows)))
    }
}

/// redb refuses a file whose making was cut short, so the file gets its name last. It stays open,
/// because closing it makes a sync whose failure redb cannot report.
fn make(path: &Path) -> Result<Rows> {
    let draft = path.with_extension("draft");
    File::create(&draft)?;
    let rows = Rows(Database::create(&draft).map_err(Error::io)?);
    rows.change(|_| Ok(()))?;
    fs::rename(draft, path)?;
    Ok(rows)
}

struct Rows(Database);

impl Rows {
    fn read<T>(
        &self,
        read: impl FnOnce(ReadOnlyTable<&str, &[u8]>) -> redb::Result<T>,
    ) -> Result<T> {
        let transaction = self.0.begin_read().map_err(Error::io)?;
        read(transaction.open_table(SESSIONS).map_err(Error::io)?).map_err(Error::io)
    }

    fn change(&self, change: impl FnOnce(Table<&str, &[u8]>) -> redb::Result<()>) -> Result<()> {
        let transaction = self.0.begin_write().map_err(Error::io)?;
        change(transaction.open_table(SESSIONS).map_err(Error::io)?).map_err(Error::io)?;
        transaction.commit().map_err(Error::io)
    }
}

impl Shelf for Rows {
    fn get(&self, session: &str) -> Result<Option<Vec<u8>>> {
        self.read(|table| Ok(table.get(session)?.map(|row| row.value().to_vec())))
    }

    fn all(&self) -> Result<Vec<Vec<u8>>> {
        self.read(|table| table.iter()?.map(|row| Ok(row?.1.value().to_vec())).collect())
    }

    fn put(&self, session: &str, document: &[u8]) -> Result<()> {
        self.change(|mut table| table.insert(session, document).map(drop))
    }

    fn remove(&self, session: &str) -> Result<()> {
        self.change(|mut table| table.remove(session).map(drop))
    }
}
