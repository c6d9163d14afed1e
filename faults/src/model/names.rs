//! What a power loss can make of unsynced creates, renames, links, removals and attributes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Attributes, Binding, DiskModel, Fate, Node, NodeId};

struct Step {
    bindings: Vec<Binding>,
    attributes: Option<(NodeId, Attributes)>,
    /// Earlier steps without which this one cannot be on the disk.
    needs: Vec<usize>,
}

impl Step {
    fn apply(&self, nodes: &mut [Node]) {
        for binding in &self.bindings {
            binding.apply(nodes);
        }
        if let Some((node, attributes)) = &self.attributes {
            nodes[*node].set_attributes(attributes);
        }
    }

    fn sets_attributes_of(&self, node: NodeId) -> bool {
        self.attributes.as_ref().is_some_and(|(changed, _)| *changed == node)
    }
}

/// Changes to names and attributes that no sync has covered, by event.
#[derive(Default)]
pub(super) struct UnsyncedNames(BTreeMap<usize, Step>);

#[derive(Clone, Copy)]
pub(super) enum NamePlan {
    Lost,
    Kept,
    Sampled(u64),
}

impl UnsyncedNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn holds(&self, event: usize) -> bool {
        self.0.contains_key(&event)
    }

    /// The nodes that these changes give a name.
    pub fn named(&self) -> impl Iterator<Item = NodeId> {
        self.0.values().flat_map(|step| &step.bindings).filter_map(|binding| binding.node)
    }

    /// `displaced` are the nodes that had these names before.
    pub fn push(
        &mut self,
        event: usize,
        bindings: &[Binding],
        displaced: &[NodeId],
        nodes: &[Node],
    ) {
        let is_folder =
            |node: Option<NodeId>| node.is_some_and(|node| matches!(nodes[node], Node::Folder(..)));
        let moved = || bindings.iter().filter_map(|binding| binding.node);
        let is_new = |node| {
            self.0
                .values()
                .any(|step| matches!(&step.bindings[..], [only] if only.node == Some(node)))
        };
        // A rename is atomic, so it cannot drop an old file into a folder that the crash took away,
        // nor make a folder its own ancestor.
        let needs_folders = bindings.iter().any(|binding| binding.folder != bindings[0].folder)
            && moved().any(|node| is_folder(Some(node)) || !is_new(node));
        // For the same reason, a folder goes only after all that was moved out of it.
        let emptied: Vec<_> =
            displaced.iter().filter(|node| moved().all(|kept| kept != **node)).collect();
        let conflicts = |earlier: &Binding| {
            bindings.iter().any(|ours| ours.folder == earlier.folder && ours.name == earlier.name)
                || emptied.contains(&&earlier.folder)
                || (needs_folders && is_folder(earlier.node))
        };
        // A file never gets a name without the attributes that it was given before.
        let needs = self.events_where(|step| {
            step.bindings.iter().any(conflicts) || moved().any(|node| step.sets_attributes_of(node))
        });
        self.0.insert(event, Step { bindings: bindings.to_vec(), attributes: None, needs });
    }

    pub fn push_attributes(&mut self, event: usize, node: NodeId, attributes: Attributes) {
        let needs = self.events_where(|step| step.sets_attributes_of(node));
        let attributes = Some((node, attributes));
        self.0.insert(event, Step { bindings: Vec::new(), attributes, needs });
    }

    fn events_where(&self, accept: impl Fn(&Step) -> bool) -> Vec<usize> {
        self.0.iter().filter(|(_, step)| accept(step)).map(|(event, _)| *event).collect()
    }

    /// Moves to `durable` what a sync of `node` covers, if it commits the events up to `last`.
    pub fn sync(&mut self, node: NodeId, last: usize, model: DiskModel, durable: &mut [Node]) {
        let is_own = |step: &Step| {
            step.sets_attributes_of(node) || step.bindings.iter().any(|it| it.folder == node)
        };
        let covered = self
            .with_needs(|event, step| event <= last && (model == DiskModel::Ext4 || is_own(step)));
        covered.iter().filter_map(|event| self.0.remove(event)).for_each(|it| it.apply(durable));
    }

    pub fn sync_all(&mut self, durable: &mut [Node]) {
        std::mem::take(&mut self.0).values().for_each(|step| step.apply(durable));
    }

    /// Turns the synced `nodes` into what is found after the power loss.
    pub fn apply(
        &self,
        plan: NamePlan,
        model: DiskModel,
        nodes: &mut [Node],
        mut report: impl FnMut(usize, Fate),
    ) {
        let kept = match plan {
            NamePlan::Lost => BTreeSet::new(),
            NamePlan::Kept => self.0.keys().copied().collect(),
            NamePlan::Sampled(seed) => {
                let mut rng = Rng::with_seed(seed);
                let prefix = rng.usize(0..=self.0.len());
                if model == DiskModel::Ext4 || rng.u8(0..4) == 0 {
                    self.0.keys().copied().take(prefix).collect()
                } else {
                    let chance = [0.2, 0.5, 0.9][rng.usize(0..3)];
                    self.with_needs(|_, _| rng.f32() < chance)
                }
            }
        };
        for (event, step) in &self.0 {
            if kept.contains(event) {
                step.apply(nodes);
            }
            report(*event, if kept.contains(event) { Fate::Kept } else { Fate::Lost });
        }
    }

    /// The steps that `choose` accepts, and all that they need.
    fn with_needs(&self, mut choose: impl FnMut(usize, &Step) -> bool) -> BTreeSet<usize> {
        let mut chosen = BTreeSet::new();
        for (event, step) in self.0.iter().rev() {
            if choose(*event, step) || chosen.contains(event) {
                chosen.insert(*event);
                chosen.extend(&step.needs);
            }
        }
        chosen
    }
}
