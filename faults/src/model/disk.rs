//! Replays a recording, keeping what the process sees apart from what is safely on the disk.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use fastrand::Rng;

use super::{
    Binding, Change, CrashState, DataChange, DiskModel, Fate, Node, NodeId, PAGE, Scope, Tree,
    Unsynced,
    data::{DataPlan, UnsyncedData, units},
    journal::Journal,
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
    journal: Journal,
    /// The pages that a failed sync marked clean. No sync writes them until they change again.
    dropped: BTreeMap<NodeId, BTreeSet<u64>>,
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
            journal: Journal::default(),
            dropped: BTreeMap::new(),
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
        for node in self.recording.0.added_syncs.get(&self.point).cloned().unwrap_or_default() {
            self.write_back(node);
            self.commit(node, Scope::Inode);
        }
        match change {
            Change::None => {}
            Change::Data(node, change) => self.change_data(node, change),
            Change::Batch(changes) => {
                changes.into_iter().for_each(|(node, change)| self.change_data(node, change));
            }
            Change::Names(bindings) => self.change_names(&bindings),
            Change::Attributes(node, attributes) => {
                self.live[node].set_attributes(&attributes);
                self.journal.log(node, self.point, Scope::Inode);
                if !self.recording.0.omitted.contains(&node) {
                    self.names.push_attributes(self.point, node, attributes);
                }
            }
            Change::Sync(node, scope) => {
                self.write_back(node);
                self.commit(node, scope);
            }
            Change::SyncRange(node, range) => self.sync_range(node, &range),
            Change::FailedSync(node) => {
                if self.recording.0.failed_syncs_drop_pages
                    && let Some(data) = self.data.get(&node)
                {
                    self.dropped.entry(node).or_default().extend(data.dirty_pages());
                }
            }
            Change::SyncAll => {
                (0..self.live.len()).for_each(|node| self.write_back(node));
                self.names.sync_all(&mut self.durable);
            }
        }
        self.point += 1;
        true
    }

    fn change_data(&mut self, node: NodeId, change: DataChange) {
        let Node::File(content, _) = &mut self.live[node] else {
            return;
        };
        let len_before = content.len();
        change.apply(content);
        let (len_after, range) = (content.len(), change.range());
        if len_after != len_before {
            self.journal.log(node, self.point, Scope::Data);
        }
        if let Some(dropped) = self.dropped.get_mut(&node) {
            let written = units(range.clone(), PAGE);
            let cut = if len_after < len_before { len_after / PAGE } else { u64::MAX };
            dropped.retain(|page| !written.contains(page) && *page < cut);
        }
        let synced = matches!(change, DataChange::Write { synced: true, .. });
        self.data.entry(node).or_default().push(self.point, change, len_before, len_after);
        if synced {
            self.sync_range(node, &range);
        }
    }

    fn change_names(&mut self, bindings: &[Binding]) {
        let displaced: Vec<_> =
            bindings.iter().filter_map(|binding| binding.apply(&mut self.live)).collect();
        let named = bindings.iter().filter_map(|binding| binding.node);
        let involved: Vec<_> = named.chain(displaced.iter().copied()).collect();
        for &node in involved.iter().chain(bindings.iter().map(|binding| &binding.folder)) {
            let is_blank = matches!(&self.live[node], Node::File(it, _) if it.len() == 0);
            let is_created = is_blank && displaced.is_empty() && !self.journal.knows(node);
            let is_folder = matches!(self.live[node], Node::Folder(..));
            let scope = if is_created || is_folder { Scope::Data } else { Scope::Inode };
            self.journal.log(node, self.point, scope);
        }
        if involved.iter().any(|node| !self.recording.0.omitted.contains(node)) {
            self.names.push(self.point, bindings, &displaced, &self.live);
        }
    }

    fn sync_range(&mut self, node: NodeId, range: &Range<u64>) {
        match self.data.get_mut(&node) {
            Some(data) if !data.lies_within(range) => {
                data.sync_range(range);
                // An append beyond the range may not be in the journal yet.
                if !matches!(&self.live[node], Node::File(it, _) if it.len() <= range.end) {
                    return;
                }
            }
            _ => self.write_back(node),
        }
        self.commit(node, Scope::Data);
    }

    /// Makes a file's bytes and size durable.
    fn write_back(&mut self, node: NodeId) {
        if let (Node::File(live, _), Node::File(durable, _)) =
            (&self.live[node], &mut self.durable[node])
        {
            let before = std::mem::replace(durable, live.clone());
            let dropped = self.dropped.get(&node).into_iter().flatten();
            dropped.for_each(|page| durable.copy_page(*page, &before));
            self.data.remove(&node);
        }
    }

    fn commit(&mut self, node: NodeId, scope: Scope) {
        if let Some(last) = self.journal.committed_by(node, scope) {
            self.names.sync(node, last, self.model, &mut self.durable);
        }
    }

    /// Whether no sync has covered this event's change to a file, or to a name in a folder.
    pub(super) fn is_at_risk(&self, event: usize, node: NodeId) -> bool {
        self.names.holds(event) || self.data.get(&node).is_some_and(|data| data.holds(event))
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
        if let Node::File(content, _) = &mut nodes[node] {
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
            if let (true, Node::Folder(names, _)) = (found.insert(node), &self.durable[node]) {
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
            if let Node::File(content, _) = &mut nodes[file] {
                self.data[&file]
                    .apply(plan(), content, |event, fate| writes.push((file, event, fate)));
            }
        }
        let (tree, reached) = self.tree(&nodes);
        unsynced.extend(writes.into_iter().map(|(file, event, fate)| Unsynced {
            event,
            fate: if reached.contains_key(&file) { fate } else { Fate::Lost },
        }));
        // A batch is reported once, and as harmed if any part of it was.
        unsynced.sort_by_key(|change| (change.event, change.fate == Fate::Kept));
        unsynced.dedup_by_key(|change| change.event);
        self.state(tree, Cause::Power(self.model), unsynced)
    }
}
