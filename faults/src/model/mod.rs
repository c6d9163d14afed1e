//! The disk model: a pure function from a recording to the states a crash could leave.

mod attributes;
mod content;
mod data;
mod disk;
mod gaps;
mod journal;
mod names;
mod sequel;
mod state;
mod states;
mod tree;

use std::{collections::BTreeMap, ffi::OsString, fmt, ops::Range, path::PathBuf, sync::Arc};

pub use self::{
    attributes::Attributes,
    gaps::{Exposure, SyncGap},
    state::{CrashState, Fate, Unsynced},
    states::{Crashes, States},
};
pub(crate) use self::{
    content::{Content, PAGE},
    disk::Disk,
    gaps::find as find_gaps,
    journal::Scope,
    sequel::join,
    tree::Tree,
};

/// What makes a new, renamed or removed name survive a power loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DiskModel {
    /// Only a sync of its folder. Unrelated name changes reach the disk in any order.
    #[default]
    Posix,
    /// A sync of its folder, or of any file or folder whose inode changed then or later. Name
    /// changes reach the disk in order. For `fdatasync`, only a file's creation and size count.
    Ext4,
}

impl fmt::Display for DiskModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Posix => "posix",
            Self::Ext4 => "ext4",
        })
    }
}

/// A file's identity: its index in the recording's nodes. Unlike an inode number it is never reused.
pub(crate) type NodeId = usize;

pub(crate) const ROOT: NodeId = 0;

#[derive(Clone)]
pub(crate) enum Node {
    File(Content, Attributes),
    Folder(Arc<BTreeMap<OsString, NodeId>>, Attributes),
    Symlink(PathBuf),
}

/// What a call did to the disk.
#[derive(Clone)]
pub(crate) enum Change {
    None,
    Data(NodeId, DataChange),
    /// Happens wholly or not at all.
    Names(Vec<Binding>),
    Attributes(NodeId, Attributes),
    /// Changes in an unknown order, so that a process crash keeps all of them or none.
    Batch(Vec<(NodeId, DataChange)>),
    Sync(NodeId, Scope),
    SyncRange(NodeId, Range<u64>),
    FailedSync(NodeId),
    SyncAll,
}

#[derive(Clone)]
pub(crate) enum DataChange {
    Write { offset: u64, bytes: Arc<[u8]>, synced: bool },
    Resize(u64),
}

/// Points a name at a node, or removes it.
#[derive(Clone)]
pub(crate) struct Binding {
    pub folder: NodeId,
    pub name: OsString,
    pub node: Option<NodeId>,
}

impl Node {
    fn set_attributes(&mut self, new: &Attributes) {
        if let Self::File(_, attributes) | Self::Folder(_, attributes) = self {
            attributes.clone_from(new);
        }
    }
}

impl DataChange {
    pub fn write(offset: u64, bytes: &[u8]) -> Self {
        Self::Write { offset, bytes: bytes.into(), synced: false }
    }

    /// The bytes that it writes.
    pub fn range(&self) -> Range<u64> {
        match self {
            Self::Write { offset, bytes, .. } => *offset..offset + bytes.len() as u64,
            Self::Resize(_) => 0..0,
        }
    }

    pub fn apply(&self, content: &mut Content) {
        match self {
            Self::Write { offset, bytes, .. } => content.write(*offset, bytes),
            Self::Resize(len) => content.resize(*len),
        }
    }
}

impl Binding {
    /// Returns the node that had the name before.
    fn apply(&self, nodes: &mut [Node]) -> Option<NodeId> {
        let Node::Folder(names, _) = &mut nodes[self.folder] else {
            return None;
        };
        match self.node {
            Some(node) => Arc::make_mut(names).insert(self.name.clone(), node),
            None => Arc::make_mut(names).remove(&self.name),
        }
    }
}

#[cfg(test)]
mod tests;
