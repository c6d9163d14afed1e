//! Damage to a file.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

/// It is not UTF-8, and it breaks a JSON string, a line and a C string.
const GARBAGE: &[u8] = b"\xff\"\n\0\x01}{\xfe";
/// It breaks a JSON string, and is still text, so a database hands it to the store like any other.
const BAD_TEXT: &[u8] = b"\"\x01}{";

#[derive(Clone)]
pub(crate) enum Edit {
    Garbage(Vec<usize>),
    BadText(Vec<usize>),
    /// So many zero bytes, at each offset.
    Zeros(Vec<usize>, usize),
    Cut(usize),
}

impl Edit {
    /// Spoils a file under this folder, and says how.
    pub fn apply(&self, dir: &Path, file: &Path) -> io::Result<String> {
        let (path, name) = (dir.join(file), file.display());
        let permissions = fs::metadata(&path)?.permissions();
        let mut writable = permissions.clone();
        #[allow(clippy::permissions_set_readonly_false, reason = "it is undone below")]
        writable.set_readonly(false);
        fs::set_permissions(&path, writable)?;
        let file = File::options().write(true).open(&path);
        fs::set_permissions(&path, permissions)?;
        let mut file = file?;
        let (offsets, bytes, what) = match self {
            Self::Cut(length) => {
                file.set_len(*length as u64)?;
                return Ok(format!("{name} cut at byte {length}"));
            }
            Self::Garbage(offsets) => (offsets, GARBAGE.to_vec(), "bytes of garbage"),
            Self::BadText(offsets) => (offsets, BAD_TEXT.to_vec(), "bytes of garbage"),
            Self::Zeros(offsets, count) => (offsets, vec![0; *count], "zero bytes"),
        };
        for at in offsets {
            file.seek(SeekFrom::Start(*at as u64))?;
            file.write_all(&bytes)?;
        }
        Ok(format!("{} {what} written over byte {} of {name}", bytes.len(), offsets[0]))
    }
}
