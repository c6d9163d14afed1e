//! Joins two recordings, so that a power loss in the second finds the unsynced work of the first.

use std::{collections::BTreeMap, sync::Arc};

use super::{Change, Disk, DiskModel, Node, NodeId, ROOT, Tree};
use crate::{Event, NotMeasured, Recording, recording::History};

/// The calls of `earlier` up to `point`, and then all of `later`.
pub(crate) fn join(
    earlier: &Recording,
    point: usize,
    later: &History,
) -> Result<History, NotMeasured> {
    let left = Disk::at(earlier.clone(), DiskModel::Posix, point);
    let (found, _) = Tree::new(&later.nodes, &Default::default());
    if let Some(difference) = left.live_tree().difference(&found, &[]) {
        return Err(NotMeasured::Mismatch(difference));
    }
    let inherited = same_files(left.live_nodes(), &later.nodes);
    let mut joined = History::clone(&earlier.0);
    joined.maps_files |= later.maps_files;
    let first_new = joined.nodes.len();
    let renumber = |node: &mut NodeId| {
        *node = inherited.get(node).copied().unwrap_or(first_new + *node);
    };

    joined.events.truncate(point);
    joined.events.retain(|event| matches!(event, Event::Call(_)));
    for mut node in later.nodes.iter().cloned() {
        if let Node::Folder(names, _) = &mut node {
            Arc::make_mut(names).values_mut().for_each(renumber);
        }
        joined.nodes.push(node);
    }
    for mut node in later.omitted.iter().copied() {
        renumber(&mut node);
        joined.omitted.insert(node);
    }
    for mut event in later.events.iter().cloned() {
        if let Event::Call(call) = &mut event {
            call.change.nodes_mut().into_iter().for_each(renumber);
        }
        joined.events.push(event);
    }
    Ok(joined)
}

/// For each node that has a name in `later`, the node of that name in `earlier`.
fn same_files(earlier: &[Node], later: &[Node]) -> BTreeMap<NodeId, NodeId> {
    let (mut same, mut pairs) = (BTreeMap::new(), vec![(ROOT, ROOT)]);
    while let Some((old, new)) = pairs.pop() {
        same.insert(new, old);
        if let (Node::Folder(old, _), Node::Folder(new, _)) = (&earlier[old], &later[new]) {
            pairs.extend(new.iter().filter_map(|(name, new)| Some((*old.get(name)?, *new))));
        }
    }
    same
}

impl Change {
    fn nodes_mut(&mut self) -> Vec<&mut NodeId> {
        match self {
            Self::None | Self::SyncAll => Vec::new(),
            Self::Data(node, _)
            | Self::Attributes(node, _)
            | Self::Sync(node, _)
            | Self::SyncRange(node, _)
            | Self::FailedSync(node) => vec![node],
            Self::Batch(changes) => changes.iter_mut().map(|(node, _)| node).collect(),
            Self::Names(bindings) => bindings
                .iter_mut()
                .flat_map(|it| [&mut it.folder].into_iter().chain(&mut it.node))
                .collect(),
        }
    }
}
