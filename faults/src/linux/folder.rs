//! Ties the real folder's files to the nodes of a recording.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs::{self, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use crate::{
    NotMeasured,
    model::{Binding, Content, Node, NodeId},
    recording::{History, MAX_BYTES},
};

type Inode = (u64, u64);

pub fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

pub struct Folder {
    pub root: PathBuf,
    pub device: u64,
    pub history: History,
    /// Inode numbers are reused, so an entry counts only for a path in the folder, and each new
    /// file replaces it.
    nodes: HashMap<Inode, NodeId>,
    /// Files elsewhere that were written from empty and never synced, in case they are moved in.
    unsynced_outside: HashSet<(Inode, Option<SystemTime>)>,
    bytes: u64,
}

/// A file or folder of the recording, reached through a descriptor.
pub struct OpenFile {
    pub node: NodeId,
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// The contents of a file that was moved in before they were synced.
pub type Imported = Vec<(PathBuf, NodeId, Vec<u8>)>;

impl Folder {
    pub fn read(root: &Path) -> Result<Self, NotMeasured> {
        let root = root.canonicalize().map_err(|error| unreadable(root, error))?;
        let metadata = fs::read_dir(&root)
            .and_then(|_| root.metadata())
            .map_err(|error| unreadable(&root, error))?;
        let mut folder = Self {
            root: root.clone(),
            device: metadata.dev(),
            history: History::default(),
            nodes: HashMap::new(),
            unsynced_outside: HashSet::new(),
            bytes: 0,
        };
        folder.import(&root, &mut Vec::new())?;
        Ok(folder)
    }

    /// Gives new nodes to `path` and all that is under it.
    pub fn import(&mut self, path: &Path, unsynced: &mut Imported) -> Result<NodeId, NotMeasured> {
        self.import_once(path, unsynced, &mut HashMap::new())
    }

    fn import_once(
        &mut self,
        path: &Path,
        unsynced: &mut Imported,
        seen: &mut HashMap<Inode, NodeId>,
    ) -> Result<NodeId, NotMeasured> {
        let failed = |error| unreadable(path, error);
        let metadata = path.symlink_metadata().map_err(failed)?;
        if let Some(node) = seen.get(&inode(&metadata)) {
            return Ok(*node);
        }
        let id = self.add(&metadata, Node::File(Content::default()));
        seen.insert(inode(&metadata), id);
        self.history.nodes[id] = if metadata.is_dir() {
            let mut names = BTreeMap::new();
            for entry in fs::read_dir(path).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                names.insert(entry.file_name(), self.import_once(&entry.path(), unsynced, seen)?);
            }
            Node::Folder(Arc::new(names))
        } else if metadata.is_symlink() {
            Node::Symlink(path.read_link().map_err(failed)?)
        } else if metadata.is_file() {
            self.spend(metadata.len())?;
            let bytes = fs::read(path).map_err(failed)?;
            if self.unsynced_outside.remove(&(inode(&metadata), metadata.created().ok()))
                && !bytes.is_empty()
            {
                unsynced.push((self.relative(path), id, bytes));
                return Ok(id);
            }
            Node::File(Content::new(&bytes))
        } else {
            return Err(NotMeasured::Unmodelled(format!(
                "the special file {:?}",
                self.relative(path)
            )));
        };
        Ok(id)
    }

    pub fn add(&mut self, metadata: &Metadata, node: Node) -> NodeId {
        let id = self.history.nodes.len();
        self.history.nodes.push(node);
        self.nodes.insert(inode(metadata), id);
        id
    }

    /// Counts `bytes` against the recording's limit.
    pub fn spend(&mut self, bytes: u64) -> Result<(), NotMeasured> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_BYTES { Err(NotMeasured::TooLarge) } else { Ok(()) }
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    pub fn relative(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.root) {
            Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
            Ok(rest) => rest.into(),
            Err(_) => path.into(),
        }
    }

    /// The node at a resolved path, if that is in the folder.
    pub fn node(&self, path: &Path) -> Option<NodeId> {
        let metadata = self.contains(path).then(|| path.symlink_metadata().ok())??;
        self.nodes.get(&inode(&metadata)).copied()
    }

    /// A change of the name `path`, if that is in the folder.
    pub fn binding(&self, path: &Path, node: Option<NodeId>) -> Option<Binding> {
        Some(Binding { folder: self.node(path.parent()?)?, name: path.file_name()?.into(), node })
    }

    /// The file behind a link in `/proc`, if it is or was in the folder.
    pub fn open_file(&self, descriptor: &Path) -> Option<OpenFile> {
        let path = descriptor.read_link().ok().filter(|path| self.contains(path))?;
        let metadata = descriptor.metadata().ok()?;
        let node = *self.nodes.get(&inode(&metadata))?;
        let name = path.as_os_str().as_bytes();
        let name = name.strip_suffix(b" (deleted)").filter(|_| !path.exists()).unwrap_or(name);
        Some(OpenFile { node, path: self.relative(Path::new(OsStr::from_bytes(name))), metadata })
    }

    /// Notes a write to a file elsewhere. `synced` is asked only if the answer matters.
    pub fn wrote_outside(&mut self, descriptor: &Path, synced: impl FnOnce() -> bool) {
        let Ok(metadata) = descriptor.metadata() else {
            return;
        };
        if metadata.is_file() && metadata.dev() == self.device {
            let key = (inode(&metadata), metadata.created().ok());
            if synced() {
                self.unsynced_outside.remove(&key);
            } else if metadata.len() == 0 {
                self.unsynced_outside.insert(key);
            }
        }
    }

    pub fn synced_outside(&mut self, descriptor: &Path) {
        self.wrote_outside(descriptor, || true);
    }

    pub fn synced_everything(&mut self) {
        self.unsynced_outside.clear();
    }

    /// Notes a writable shared mapping. Only SQLite's index of its log is harmless.
    pub fn mapped(&mut self, node: NodeId, path: &Path) -> Result<(), NotMeasured> {
        if !path.as_os_str().as_bytes().ends_with(b"-shm") {
            return Err(NotMeasured::SharedMapping(self.relative(path)));
        }
        self.history.omitted.insert(node);
        Ok(())
    }

    /// Omits the files that `other`, a view of the same folder, omits.
    pub fn omit_like(&mut self, other: &Self) {
        let omitted = other.nodes.iter().filter(|(_, node)| other.history.omitted.contains(node));
        self.history.omitted =
            omitted.filter_map(|(inode, _)| self.nodes.get(inode).copied()).collect();
    }
}

pub fn unreadable(path: &Path, error: io::Error) -> NotMeasured {
    NotMeasured::Unreadable(format!("{path:?}: {error}"))
}
