//! Which name and attribute changes a sync has to commit.

use std::collections::BTreeMap;

use super::NodeId;

/// For each file and folder, the latest event that changed its inode. A journalling file system
/// answers a sync by committing its journal up to that change, and no further.
#[derive(Default)]
pub(super) struct Journal(BTreeMap<NodeId, Latest>);

#[derive(Default)]
struct Latest {
    any: usize,
    /// The file's creation or a new size, without which its data cannot be read.
    needed_for_data: Option<usize>,
}

/// What a sync is asked to make durable.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// `fsync`.
    Inode,
    /// `fdatasync`, `msync` and a synchronous write.
    Data,
}

impl Journal {
    pub fn knows(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    /// Notes a change that syncs of this scope, or a wider one, must commit.
    pub fn log(&mut self, node: NodeId, event: usize, scope: Scope) {
        let latest = self.0.entry(node).or_default();
        latest.any = event;
        if scope == Scope::Data {
            latest.needed_for_data = Some(event);
        }
    }

    /// The last event that such a sync commits.
    pub fn committed_by(&self, node: NodeId, scope: Scope) -> Option<usize> {
        let latest = self.0.get(&node)?;
        if scope == Scope::Data { latest.needed_for_data } else { Some(latest.any) }
    }
}
