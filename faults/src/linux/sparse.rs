//! Reads a file without reading its holes.

use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::FileExt},
    path::Path,
};

use super::folder::unreadable;
use crate::{NotMeasured, model::Content, recording::MAX_BYTES};

const CHUNK: u64 = 256 << 10;

/// `path` is only for messages.
pub fn read(file: &File, path: &Path) -> Result<Content, NotMeasured> {
    read_sparse(file, MAX_BYTES).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => NotMeasured::TooLarge,
        _ => unreadable(path, error),
    })
}

/// `most_bytes` limits the data, not the size.
pub fn read_sparse(file: &File, most_bytes: u64) -> io::Result<Content> {
    let len = file.metadata()?.len();
    let (mut content, mut chunk) = (Content::default(), vec![0; len.min(CHUNK) as usize]);
    let mut at = 0;
    while at < len
        && let Some(start) = next_data(file, at)?
        && let read @ 1.. = file.read_at(&mut chunk, start)?
    {
        content.write(start, &chunk[..read]);
        if content.stored_bytes() > most_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        at = start + read as u64;
    }
    content.resize(len);
    Ok(content)
}

fn next_data(file: &File, from: u64) -> io::Result<Option<u64>> {
    // SAFETY: takes no pointer, and `file` keeps the descriptor open.
    let found = unsafe { libc::lseek(file.as_raw_fd(), from as libc::off_t, libc::SEEK_DATA) };
    match u64::try_from(found).map_err(|_| io::Error::last_os_error()) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        found => found.map(Some),
    }
}
