//! What a folder holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sessionproof_faults::{Attributes, SparseFile};
use walkdir::WalkDir;

/// A copy in memory. Each path is relative, and comes with its bytes unless it is a folder.
pub(crate) struct Folder(Vec<(PathBuf, Option<SparseFile>, Attributes)>);

impl Folder {
    /// Reads the regular files and the folders.
    pub fn read(dir: &Path) -> io::Result<Self> {
        let mut items = Vec::new();
        for item in WalkDir::new(dir).min_depth(1) {
            let item = item?;
            if item.file_type().is_dir() || item.file_type().is_file() {
                let bytes = item
                    .file_type()
                    .is_file()
                    .then(|| SparseFile::read(item.path()))
                    .transpose()?;
                items.push((relative(item.path(), dir), bytes, Attributes::read(item.path())?));
            }
        }
        Ok(Self(items))
    }

    pub fn write(&self, dir: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|(path, bytes, _)| match bytes {
            Some(bytes) => bytes.save(&dir.join(path)),
            None => fs::create_dir(dir.join(path)),
        })?;
        self.0.iter().rev().try_for_each(|(path, _, attributes)| attributes.apply(&dir.join(path)))
    }

    /// The relative paths under `dir`, without `except` and what it holds.
    pub fn names(dir: &Path, except: &Path) -> io::Result<BTreeSet<PathBuf>> {
        let items =
            WalkDir::new(dir).min_depth(1).into_iter().filter_entry(|item| item.path() != except);
        items.map(|item| Ok(relative(item?.path(), dir))).collect()
    }
}

fn relative(path: &Path, dir: &Path) -> PathBuf {
    path.strip_prefix(dir).unwrap_or(path).to_owned()
}
