//! Sessions in fjall, a log-structured merge tree with a preallocated journal.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use fjall::{Database, Keyspace, KeyspaceCreateOptions, OwnedWriteBatch, PersistMode};
use sessionproof::{Backend, Claims, Error, Place, Result, SessionRepo};

use crate::files::{name_of, sync_folder};
use crate::shelf::{self, Repo, Shelf};

/// Keeps each session as a row of a fjall database.
#[derive(Clone, Copy)]
pub struct Fjall {
    /// Without this, the store breaks its claim of `power`.
    pub syncs: bool,
}

impl Backend for Fjall {
    fn name(&self) -> String {
        "fjall".to_owned()
    }

    fn claims(&self) -> Claims {
        shelf::claims()
    }

    fn connect(&self, place: &Place) -> Result<Box<dyn SessionRepo>> {
        let path = place.dir.join("sessions");
        // fjall refuses a folder whose making was cut short, so the folder gets its name last.
        if !path.try_exists()? {
            let draft = place.dir.join("draft");
            if draft.try_exists()? {
                fs::remove_dir_all(&draft)?;
            }
            drop(self.open(&draft)?);
            sync_all_under(&draft)?;
            fs::rename(draft, &path)?;
        }
        sync_folder(&place.dir)?;
        Ok(Box::new(Repo(self.open(&path)?)))
    }
}

fn sync_all_under(path: &Path) -> std::io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync_all_under(&entry?.path()))?;
    }
    fs::File::open(path)?.sync_all()
}

/// A power loss can keep the end of an unsynced batch and lose its middle, and fjall then refuses to
/// open. It does drop a batch whose end is missing, so this spoils the end of the newest journal. If
/// that does not help, the damage is elsewhere, and the journal is put back.
fn without_last_batch(path: &Path, open: impl Fn() -> fjall::Result<Database>) -> Result<Database> {
    let number =
        |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(".jnl")?.parse::<u64>().ok();
    let files = fs::read_dir(path)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    let newest = files.into_iter().max_by_key(number).unwrap_or_default();
    let bytes = fs::read(&newest)?;
    let end = bytes.iter().rposition(|byte| *byte != 0).unwrap_or(0);
    let mut journal = fs::File::options().append(true).open(newest)?;
    journal.set_len(end as u64)?;
    open().or_else(|cause| {
        if matches!(cause, fjall::Error::JournalRecovery(_)) {
            journal.write_all(&bytes[end..])?;
        }
        Err(Error::io(cause))
    })
}

impl Fjall {
    fn open(self, path: &Path) -> Result<Rows> {
        let open = || Database::builder(path).worker_threads(1).open();
        let database = match open() {
            Err(fjall::Error::JournalRecovery(_)) => without_last_batch(path, open)?,
            opened => opened.map_err(Error::io)?,
        };
        let table =
            database.keyspace("sessions", KeyspaceCreateOptions::default).map_err(Error::io)?;
        let mode = if self.syncs { PersistMode::SyncAll } else { PersistMode::Buffer };
        Ok(Rows { table, database, mode })
    }
}

struct Rows {
    table: Keyspace,
    database: Database,
    mode: PersistMode,
}

impl Rows {
    fn change(&self, change: impl FnOnce(&mut OwnedWriteBatch)) -> Result<()> {
        let mut batch = self.database.batch().durability(Some(self.mode));
        change(&mut batch);
        batch.commit().map_err(Error::io)
    }
}

impl Shelf for Rows {
    fn get(&self, session: &str) -> Result<Option<Vec<u8>>> {
        // No session can have an id that was refused.
        let Ok(key) = name_of(session) else { return Ok(None) };
        Ok(self.table.get(key).map_err(Error::io)?.map(|row| row.to_vec()))
    }

    fn all(&self) -> Result<Vec<Vec<u8>>> {
        self.table.iter().map(|row| Ok(row.value().map_err(Error::io)?.to_vec())).collect()
    }

    fn put(&self, session: &str, document: &[u8]) -> Result<()> {
        let key = name_of(session)?;
        self.change(|batch| batch.insert(&self.table, key, document))
    }

    fn remove(&self, session: &str) -> Result<()> {
        let key = name_of(session)?;
        self.change(|batch| batch.remove(&self.table, key))
    }
}
