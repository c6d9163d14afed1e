//! Keeps track of what is synced in files outside the folder, in case they are moved in.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{File, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
    time::SystemTime,
};

use super::{
    folder::{Inode, inode},
    sparse,
};
use crate::model::Content;

/// Inode numbers are reused, and times of birth are not.
type Identity = (Inode, Option<SystemTime>);

pub struct Drafts {
    device: u64,
    files: HashMap<Identity, Draft>,
    /// The names that each folder was given since its last sync.
    names: HashMap<Identity, HashSet<OsString>>,
}

#[derive(Default)]
pub struct Draft {
    durable: Durable,
    pub is_mapped: bool,
    pub was_synced: bool,
}

#[derive(Default)]
enum Durable {
    #[default]
    All,
    /// It was only appended to, so there is no need for a copy of what may be a long log.
    Prefix(u64),
    Copy(Content),
}

impl Draft {
    /// What it held at its last sync, given what it holds now.
    pub fn durable(self, now: &Content) -> Content {
        let mut content = now.clone();
        match self.durable {
            Durable::All => {}
            Durable::Prefix(len) => content.resize(len),
            Durable::Copy(copy) => content = copy,
        }
        content
    }

    /// A file that cannot be read here cannot be read when it is moved in either.
    fn keep_copy(&mut self, path: &Path) {
        if !matches!(self.durable, Durable::Copy(_))
            && let Some(mut copy) =
                File::open(path).ok().and_then(|it| sparse::read(&it, path).ok())
        {
            if let Durable::Prefix(len) = self.durable {
                copy.resize(len);
            }
            self.durable = Durable::Copy(copy);
        }
    }
}

impl Drafts {
    pub fn new(device: u64) -> Self {
        Self { device, files: HashMap::new(), names: HashMap::new() }
    }

    pub fn may_be_moved_in(&self, metadata: &Metadata) -> bool {
        metadata.is_file() && metadata.dev() == self.device
    }

    fn at(&mut self, path: &Path) -> Option<(&mut Draft, u64)> {
        let metadata = path.metadata().ok().filter(|it| self.may_be_moved_in(it))?;
        Some((self.files.entry(identity(&metadata)).or_default(), metadata.len()))
    }

    /// The file is about to change from this offset on.
    pub fn will_change(&mut self, path: &Path, from: u64) {
        let Some((draft, len)) = self.at(path) else { return };
        if let Durable::All = draft.durable {
            draft.durable = Durable::Prefix(len);
        }
        if matches!(draft.durable, Durable::Prefix(len) if from < len) {
            draft.keep_copy(path);
        }
    }

    /// A synchronous write is taken to cover the whole file.
    pub fn will_write_through(&mut self, metadata: &Metadata) {
        let draft = self.files.entry(identity(metadata)).or_default();
        (draft.durable, draft.was_synced) = (Durable::All, true);
    }

    pub fn will_map(&mut self, path: &Path) {
        if let Some((draft, _)) = self.at(path) {
            draft.is_mapped = true;
            draft.keep_copy(path);
        }
    }

    pub fn will_name(&mut self, path: &Path) {
        let folder = path.parent().and_then(|folder| folder.metadata().ok());
        if let (Some(folder), Some(name)) =
            (folder.filter(|it| it.dev() == self.device), path.file_name())
        {
            self.names.entry(identity(&folder)).or_default().insert(name.into());
        }
    }

    pub fn synced(&mut self, path: &Path) {
        if let Some((draft, _)) = self.at(path) {
            (draft.durable, draft.was_synced) = (Durable::All, true);
            if draft.is_mapped {
                draft.keep_copy(path);
            }
        } else if let Ok(folder) = path.metadata() {
            self.names.remove(&identity(&folder));
        }
    }

    pub fn synced_everything(&mut self) {
        self.files.values_mut().for_each(|draft| draft.durable = Durable::All);
        self.names.clear();
    }

    pub fn has_unsynced_name(&self, folder: &Metadata, name: &OsStr) -> bool {
        self.names.get(&identity(folder)).is_some_and(|names| names.contains(name))
    }

    pub fn take(&mut self, file: &Metadata) -> Option<Draft> {
        self.files.remove(&identity(file))
    }
}

fn identity(metadata: &Metadata) -> Identity {
    (inode(metadata), metadata.created().ok())
}
