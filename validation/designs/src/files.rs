//! Names and durable changes in a folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use sessionproof::{Error, ErrorKind, Result};

/// In hex, this still fits in a file name.
const LONGEST_ID: usize = 120;

/// A file name for a session's id, whatever it holds.
pub(crate) fn name_of(session: &str) -> Result<String> {
    if session.len() > LONGEST_ID {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("an id has at most {LONGEST_ID} bytes"),
        ));
    }
    Ok(session.bytes().fold("s".to_owned(), |name, byte| format!("{name}{byte:02x}")))
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Gives the name these bytes, all at once and for good.
pub(crate) fn publish(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = folder.join("draft");
    let mut file = File::create(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, folder.join(name))?;
    sync_folder(folder)
}

pub(crate) fn read_if_there(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
