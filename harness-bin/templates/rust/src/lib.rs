//! A small store to start from: a file for each session, replaced whole by every append.

use std::fs::{self, File};
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};

/// The longest id whose hex form, with an extension, fits a file name.
const MAX_ID_BYTES: usize = 120;

/// A record's id, parent, type and JSON text.
pub type Record = (String, Option<String>, String, String);

/// The sessions in one folder.
pub struct Store {
    dir: PathBuf,
}

impl Store {
    /// The store in an existing folder.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// A session's records, oldest first.
    pub fn read(&self, session: &str) -> Result<Vec<Record>> {
        match fs::read(self.path(session)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    /// Adds all of the records, or none.
    pub fn append(&self, session: &str, records: Vec<Record>) -> Result<()> {
        let path = self.path(session)?;
        let draft = path.with_extension("tmp");
        fs::write(&draft, serde_json::to_vec(&[self.read(session)?, records].concat())?)?;
        sync(&draft)?;
        fs::rename(&draft, &path)?;
        sync(&self.dir)
    }

    /// Removes a session, if it exists.
    pub fn remove(&self, session: &str) -> Result<()> {
        match fs::remove_file(self.path(session)?) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => sync(&self.dir),
        }
    }

    /// An id may be any text, so it cannot be the file's name as it is.
    fn path(&self, session: &str) -> Result<PathBuf> {
        if session.len() > MAX_ID_BYTES {
            return Err(Error::new(ErrorKind::InvalidFilename, "the session id is too long"));
        }
        let hex: String = session.bytes().map(|byte| format!("{byte:02x}")).collect();
        Ok(self.dir.join(format!("s{hex}.json")))
    }
}

/// Waits until a file's bytes, or a folder's names, are on the disk.
fn sync(path: &Path) -> Result<()> {
    // Windows syncs only a file that is open for writing.
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
}
