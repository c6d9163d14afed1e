//! Ties the real folder's files to the nodes of a recording.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    fs::{self, File, Metadata},
    io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{drafts::Drafts, mappings::Mappings, sparse};
use crate::{
    Attributes, Call, CallKind, Event, NotMeasured,
    model::{Binding, Change, Content, Node, NodeId, Scope},
    recording::{History, MAX_BYTES},
};

pub type Inode = (u64, u64);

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
    pub drafts: Drafts,
    pub mappings: Mappings,
    bytes: u64,
}

/// A file or folder of the recording, reached through a descriptor.
pub struct OpenFile {
    pub node: NodeId,
    pub path: PathBuf,
    pub metadata: Metadata,
}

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
            drafts: Drafts::new(metadata.dev()),
            mappings: Mappings::default(),
            bytes: 0,
        };
        folder.import(&root)?;
        Ok(folder)
    }

    /// Gives new nodes to `path` and all that is under it. What was done to them elsewhere and
    /// never synced enters the recording as events, so that a crash can lose it.
    pub fn import(&mut self, path: &Path) -> Result<NodeId, NotMeasured> {
        self.import_once(path, None, &mut HashMap::new())
    }

    /// `unsynced_in` is the folder whose entry for `path` was never synced.
    fn import_once(
        &mut self,
        path: &Path,
        unsynced_in: Option<NodeId>,
        seen: &mut HashMap<Inode, NodeId>,
    ) -> Result<NodeId, NotMeasured> {
        let failed = |error| unreadable(path, error);
        let metadata = path.symlink_metadata().map_err(failed)?;
        let known = seen.get(&inode(&metadata)).copied();
        let blank = Node::File(Content::default(), Attributes::default());
        let id = known.unwrap_or_else(|| self.add(&metadata, blank));
        if let (Some(folder), Some(name)) = (unsynced_in, path.file_name()) {
            let binding = Binding { folder, name: name.into(), node: Some(id) };
            self.infer(
                CallKind::Create,
                "create (outside the folder)",
                path,
                Change::Names(vec![binding]),
            );
        }
        if seen.insert(inode(&metadata), id).is_some() {
            return Ok(id);
        }
        self.history.nodes[id] = if metadata.is_dir() {
            let mut names = BTreeMap::new();
            let entries = fs::read_dir(path)
                .and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect());
            let mut entries: Vec<_> = entries.map_err(failed)?;
            entries.sort();
            for name in entries {
                let unsynced_in = self.drafts.has_unsynced_name(&metadata, &name).then_some(id);
                let node = self.import_once(&path.join(&name), unsynced_in, seen)?;
                names.extend(unsynced_in.is_none().then_some((name, node)));
            }
            Node::Folder(Arc::new(names), Attributes::read(path).map_err(failed)?)
        } else if metadata.is_symlink() {
            Node::Symlink(path.read_link().map_err(failed)?)
        } else if metadata.is_file() {
            let durable = self.import_file(path, &metadata, id, unsynced_in.is_some())?;
            Node::File(durable, Attributes::read(path).map_err(failed)?)
        } else {
            return Err(NotMeasured::Unmodelled(format!(
                "the special file {:?}",
                self.relative(path)
            )));
        };
        Ok(id)
    }

    /// What the file held at its last sync.
    fn import_file(
        &mut self,
        path: &Path,
        metadata: &Metadata,
        node: NodeId,
        has_new_name: bool,
    ) -> Result<Content, NotMeasured> {
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        let now = sparse::read(&file, path)?;
        self.spend(now.stored_bytes())?;
        let Some(draft) = self.drafts.take(metadata) else { return Ok(now) };
        if draft.is_mapped {
            self.mapped(node, path, path)?;
        }
        if draft.was_synced && has_new_name {
            self.infer(
                CallKind::Sync,
                "sync (outside the folder)",
                path,
                Change::Sync(node, Scope::Inode),
            );
        }
        let durable = draft.durable(&now);
        let changes: Vec<_> = durable.changes_to(&now).into_iter().map(|it| (node, it)).collect();
        if !changes.is_empty() {
            self.infer(CallKind::Write, "write (outside the folder)", path, Change::Batch(changes));
        }
        Ok(durable)
    }

    fn infer(&mut self, kind: CallKind, verb: &'static str, path: &Path, change: Change) {
        let call = Call::inferred(kind, verb, self.relative(path), change);
        self.history.events.push(Event::Call(call));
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

    /// Notes a shared mapping of the file at `path`, which can be opened as `source`. SQLite's
    /// index of its log is left out: it changes all the time, and is rebuilt after a crash.
    pub fn mapped(&mut self, node: NodeId, path: &Path, source: &Path) -> Result<(), NotMeasured> {
        if path.as_os_str().as_bytes().ends_with(b"-shm") {
            self.history.omitted.insert(node);
            return Ok(());
        }
        self.history.maps_files = true;
        self.mappings.watch(node, self.relative(path), source)
    }

    /// Omits the files that `other`, a view of the same folder, omits.
    pub fn omit_like(&mut self, other: &Self) {
        let omitted = other.nodes.iter().filter(|(_, node)| other.history.omitted.contains(node));
        self.history.omitted =
            omitted.filter_map(|(inode, _)| self.nodes.get(inode).copied()).collect();
    }
}

pub fn unreadable(path: &Path, error: io::Error) -> NotMeasured {
    obstruction(&error).unwrap_or_else(|| NotMeasured::Unreadable(format!("{path:?}: {error}")))
}

/// Whether the error is the machine's, and not one that the traced call will meet too.
pub fn obstruction(error: &io::Error) -> Option<NotMeasured> {
    let exhausted =
        matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM));
    (exhausted || error.kind() == io::ErrorKind::Other)
        .then(|| NotMeasured::Obstructed(format!("the recorder cannot work: {error}")))
}
