//! Replays a recording, keeping what the process sees apart from what is safely on the disk.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{
    Change, CrashState, DataChange, DiskModel, Fate, Node, NodeId, Tree, Unsynced,
    data::{DataPlan, UnsyncedData},
    names::{NamePlan, UnsyncedNames},
    state::Cause,
};
use crate::{Event, Recording};

pub(crate) struct Disk {
    recording: Recording,
    model: DiskModel,
    point: usize,
    live: Vec<Node>,
    durable: Vec<Node>,
    data: BTreeMap<NodeId, UnsyncedData>,
    names: UnsyncedNames,
}

impl Disk {
    pub fn at(recording: Recording, model: DiskModel, point: usize) -> Self {
        let nodes = recording.0.nodes.clone();
        let mut disk = Self {
            recording,
            model,
            point: 0,
            live: nodes.clone(),
            durable: nodes,
            data: BTreeMap::new(),
            names: UnsyncedNames::default(),
        };
        while disk.point < point && disk.advance() {}
        disk
    }

    pub fn point(&self) -> usize {
        self.point
    }

    pub fn next_event(&self) -> Option<&Event> {
        self.recording.events().get(self.point)
    }

    /// The offset and bytes of the next event, if it is a write.
    pub fn next_write(&self) -> Option<(NodeId, u64, &[u8])> {
        let Event::Call(call) = self.next_event()? else {
            return None;
        };
        match &call.change {
            Change::Data(node, DataChange::Write { offset, bytes, .. }) => {
                Some((*node, *offset, bytes))
            }
            _ => None,
        }
    }

    /// Applies the next event, if there is one.
    pub fn advance(&mut self) -> bool {
        let change = match self.next_event() {
            None => return false,
            Some(Event::Mark(_)) => Change::None,
            Some(Event::Call(call)) => call.change.clone(),
        };
        match change {
            Change::None => {}
            Change::Data(node, change) => self.change_data(node, change),
            Change::Names(bindings) => {
                let displaced: Vec<_> =
                    bindings.iter().filter_map(|binding| binding.apply(&mut self.live)).collect();
                let omitted = &self.recording.0.omitted;
                let mut involved = bindings
                    .iter()
                    .filter_map(|binding| binding.node)
                    .chain(displaced.iter().copied());
                if involved.any(|node| !omitted.contains(&node)) {
                    self.names.push(self.point, &bindings, &displaced, &self.live);
                }
            }
            Change::Sync(node) => self.sync(node),
            Change::SyncAll => {
                self.durable = self.live.clone();
                self.data.clear();
                self.names = UnsyncedNames::default();
            }
        }
        self.point += 1;
        true
    }

    fn change_data(&mut self, node: NodeId, change: DataChange) {
        let Node::File(content) = &mut self.live[node] else {
            return;
        };
        let len_before = content.len();
        change.apply(content);
        let synced = matches!(change, DataChange::Write { synced: true, .. });
        if synced && !self.data.contains_key(&node) {
            return self.sync(node);
        }
        self.data.entry(node).or_default().push(self.point, change, len_before, content.len());
        if synced && self.model == DiskModel::Ext4 {
            self.names.sync(None, &mut self.durable);
        }
    }

    fn sync(&mut self, node: NodeId) {
        if let Node::File(_) = self.live[node] {
            self.durable[node] = self.live[node].clone();
            self.data.remove(&node);
        }
        let folder = (self.model == DiskModel::Posix).then_some(node);
        self.names.sync(folder, &mut self.durable);
    }

    pub fn live_nodes(&self) -> &[Node] {
        &self.live
    }

    pub fn live_tree(&self) -> Tree {
        self.tree(&self.live).0
    }

    fn tree(&self, nodes: &[Node]) -> (Tree, BTreeMap<NodeId, usize>) {
        Tree::new(nodes, &self.recording.0.omitted)
    }

    fn state(&self, tree: Tree, cause: Cause, unsynced: Vec<Unsynced>) -> CrashState {
        CrashState::new(self.recording.clone(), self.point, tree, cause, unsynced)
    }

    pub fn process_crash(&self) -> CrashState {
        self.state(self.live_tree(), Cause::Process, Vec::new())
    }

    /// The process dies when the next write has put down only `kept` bytes.
    pub fn cut_write(&self, kept: usize) -> Option<CrashState> {
        let (node, offset, bytes) = self.next_write()?;
        let mut nodes = self.live.clone();
        if let Node::File(content) = &mut nodes[node] {
            content.write(offset, &bytes[..kept]);
        }
        let torn = Unsynced { event: self.point, fate: Fate::Torn { kept } };
        Some(self.state(self.tree(&nodes).0, Cause::Process, vec![torn]))
    }

    pub fn synced_only(&self) -> CrashState {
        self.power_loss(&self.files_at_risk(), NamePlan::Lost, || DataPlan::Lost)
    }

    pub(super) fn names_at_risk(&self) -> bool {
        !self.names.is_empty()
    }

    /// The files with unsynced data that a crash could leave with a name.
    pub(super) fn files_at_risk(&self) -> Vec<NodeId> {
        if self.data.is_empty() {
            return Vec::new();
        }
        let mut found = BTreeSet::new();
        let mut queue: Vec<_> = self.names.named().chain([super::ROOT]).collect();
        while let Some(node) = queue.pop() {
            if let (true, Node::Folder(names)) = (found.insert(node), &self.durable[node]) {
                queue.extend(names.values());
            }
        }
        let omitted = &self.recording.0.omitted;
        self.data
            .keys()
            .copied()
            .filter(|node| found.contains(node) && !omitted.contains(node))
            .collect()
    }

    pub(super) fn sampled_power_loss(&self, files: &[NodeId], rng: &mut Rng) -> CrashState {
        // Data shows only under a name, so names are kept more often than not.
        let names = if rng.bool() { NamePlan::Kept } else { NamePlan::Sampled(rng.u64(..)) };
        self.power_loss(files, names, || match rng.u8(0..8) {
            0 => DataPlan::Lost,
            1 | 2 => DataPlan::Kept,
            _ => DataPlan::Sampled(rng.u64(..)),
        })
    }

    pub(super) fn power_loss(
        &self,
        files: &[NodeId],
        names: NamePlan,
        mut plan: impl FnMut() -> DataPlan,
    ) -> CrashState {
        let mut nodes = self.durable.clone();
        let mut unsynced = Vec::new();
        self.names.apply(names, self.model, &mut nodes, |event, fate| {
            unsynced.push(Unsynced { event, fate })
        });
        let mut writes = Vec::new();
        for &file in files {
            if let Node::File(content) = &mut nodes[file] {
                self.data[&file]
                    .apply(plan(), content, |event, fate| writes.push((file, event, fate)));
            }
        }
        let (tree, reached) = self.tree(&nodes);
        unsynced.extend(writes.into_iter().map(|(file, event, fate)| Unsynced {
            event,
            fate: if reached.contains_key(&file) { fate } else { Fate::Lost },
        }));
        unsynced.sort_by_key(|change| change.event);
        self.state(tree, Cause::Power(self.model), unsynced)
    }
}
