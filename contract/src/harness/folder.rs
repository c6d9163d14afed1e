//! What a folder holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sessionproof_faults::{Attributes, SparseFile};
use walkdir::WalkDir;

/// A copy in memory. Each path is relative, and comes with its bytes unless it is a folder.
#[derive(Default)]
pub(crate) struct Folder(Vec<(PathBuf, Option<SparseFile>, Attributes)>);

/// A file or a folder as JSON. Bytes are in base64.
#[derive(Serialize, Deserialize)]
pub(crate) struct PackedFile {
    path: Vec<String>,
    mode: Option<u32>,
    attributes: BTreeMap<String, String>,
    /// None for a folder.
    size: Option<u64>,
    /// The offset and bytes of each page that holds more than zeros.
    pages: Vec<(u64, String)>,
}

impl Folder {
    /// Reads the regular files and the folders.
    pub fn read(dir: &Path) -> io::Result<Self> {
        let mut items = Vec::new();
        for item in WalkDir::new(dir).min_depth(1).sort_by_file_name() {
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

    pub fn packed(&self) -> impl Iterator<Item = PackedFile> {
        let text = |name: &std::ffi::OsStr| name.to_string_lossy().into_owned();
        self.0.iter().map(move |(path, file, attributes)| PackedFile {
            path: path.iter().map(text).collect(),
            mode: attributes.mode(),
            attributes: attributes
                .extended()
                .map(|(name, value)| (text(name), BASE64_STANDARD.encode(value)))
                .collect(),
            size: file.as_ref().map(SparseFile::size),
            pages: file
                .iter()
                .flat_map(SparseFile::pages)
                .map(|(at, bytes)| (at, BASE64_STANDARD.encode(bytes)))
                .collect(),
        })
    }

    /// Adds a file or folder, unless its path could lead out of this one.
    pub fn unpack(&mut self, packed: PackedFile) -> Result<(), String> {
        let is_name =
            |part: &String| Path::new(part).components().eq([Component::Normal(part.as_ref())]);
        if packed.path.is_empty() || !packed.path.iter().all(is_name) {
            return Err(format!("{:?} is not a path inside a folder", packed.path));
        }
        let decode = |text| BASE64_STANDARD.decode(text).map_err(|cause| cause.to_string());
        let mut file = packed.size.map(SparseFile::zeros);
        for (at, bytes) in packed.pages {
            let (bytes, room) = (decode(bytes)?, packed.size.and_then(|size| size.checked_sub(at)));
            let fitting = file.as_mut().filter(|_| room >= Some(bytes.len() as u64));
            fitting.ok_or("a page lies outside its file")?.write(at, &bytes);
        }
        let extended =
            packed.attributes.into_iter().map(|(name, value)| Ok((name.into(), decode(value)?)));
        let attributes =
            Attributes::new(packed.mode, extended.collect::<Result<Vec<_>, String>>()?);
        self.0.push((packed.path.iter().collect(), file, attributes));
        Ok(())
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
