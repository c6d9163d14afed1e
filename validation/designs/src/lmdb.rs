//! Sessions in LMDB, a copy-on-write B-tree in a shared mapping.

use std::fs;
use std::path::Path;

use lmdb::{
    Cursor, Database, Environment, EnvironmentFlags, RwTransaction, Transaction, WriteFlags,
};
use sessionproof::{Backend, Claims, Error, Place, Result, SessionRepo};

use crate::files::{name_of, sync_folder};
use crate::shelf::{self, Repo, Shelf};

const MAP_BYTES: usize = 4 << 30;

/// Keeps each session as a row of an LMDB database.
#[derive(Clone, Copy)]
pub struct Lmdb {
    /// Pages are written through the mapping and synced with `msync`, not written with `pwrite`.
    pub write_map: bool,
    /// Without this, the store breaks its claim of `power`.
    pub syncs: bool,
}

impl Backend for Lmdb {
    fn name(&self) -> String {
        if self.write_map { "lmdb-write-map" } else { "lmdb" }.to_owned()
    }

    fn claims(&self) -> Claims {
        shelf::claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let path = place.dir.join("sessions.mdb");
        // LMDB refuses a file whose first pages were cut short, so the file gets its name last.
        if !path.try_exists()? {
            let draft = place.dir.join("draft.mdb");
            fs::File::create(&draft)?;
            self.open(&draft)?.environment.sync(true).map_err(Error::io)?;
            fs::remove_file(place.dir.join("draft.mdb-lock"))?;
            fs::rename(draft, &path)?;
        }
        sync_folder(&place.dir)?;
        Ok(Box::new(Repo(self.open(&path)?)))
    }
}

impl Lmdb {
    fn open(self, path: &Path) -> Result<Rows> {
        let mut flags = EnvironmentFlags::NO_SUB_DIR | EnvironmentFlags::NO_TLS;
        flags.set(EnvironmentFlags::WRITE_MAP, self.write_map);
        flags.set(EnvironmentFlags::NO_SYNC, !self.syncs);
        let opened = Environment::new().set_flags(flags).set_map_size(MAP_BYTES).open(path);
        let environment = opened.map_err(Error::io)?;
        Ok(Rows { table: environment.open_db(None).map_err(Error::io)?, environment })
    }
}

struct Rows {
    environment: Environment,
    table: Database,
}

impl Rows {
    fn change(&self, change: impl FnOnce(&mut RwTransaction) -> lmdb::Result<()>) -> Result<()> {
        let mut transaction = self.environment.begin_rw_txn().map_err(Error::io)?;
        change(&mut transaction).and_then(|()| transaction.commit()).map_err(Error::io)
    }
}

impl Shelf for Rows {
    fn get(&self, session: &str) -> Result<Option<Vec<u8>>> {
        // No session can have an id that was refused.
        let Ok(key) = name_of(session) else { return Ok(None) };
        match self.environment.begin_ro_txn().map_err(Error::io)?.get(self.table, &key) {
            Err(lmdb::Error::NotFound) => Ok(None),
            row => Ok(Some(row.map_err(Error::io)?.to_vec())),
        }
    }

    fn all(&self) -> Result<Vec<Vec<u8>>> {
        let transaction = self.environment.begin_ro_txn().map_err(Error::io)?;
        let mut cursor = transaction.open_ro_cursor(self.table).map_err(Error::io)?;
        cursor.iter().map(|row| Ok(row.map_err(Error::io)?.1.to_vec())).collect()
    }

    fn put(&self, session: &str, document: &[u8]) -> Result<()> {
        let key = name_of(session)?;
        self.change(|transaction| transaction.put(self.table, &key, &document, WriteFlags::empty()))
    }

    fn remove(&self, session: &str) -> Result<()> {
        let key = name_of(session)?;
        self.change(|transaction| transaction.del(self.table, &key, None))
    }
}
