//! What a power loss can make of unsynced creates, renames, links and removals.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Binding, DiskModel, Fate, Node, NodeId};

struct Step {
    bindings: Vec<Binding>,
    /// Earlier steps without which this one cannot be on the disk.
    needs: Vec<usize>,
}

/// Name changes that no sync has covered, by event.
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
            |node: Option<NodeId>| node.is_some_and(|node| matches!(nodes[node], Node::Folder(_)));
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
        let needs = self
            .0
            .iter()
            .filter(|(_, step)| step.bindings.iter().any(conflicts))
            .map(|(event, _)| *event)
            .collect();
        self.0.insert(event, Step { bindings: bindings.to_vec(), needs });
    }

    /// Moves the changes in `folder`, or all of them, to `durable`.
    pub fn sync(&mut self, folder: Option<NodeId>, durable: &mut [Node]) {
        let covered = self.with_needs(|step| {
            step.bindings.iter().any(|binding| folder.is_none_or(|folder| binding.folder == folder))
        });
        for step in covered.iter().filter_map(|event| self.0.remove(event)) {
            for binding in &step.bindings {
                binding.apply(durable);
            }
        }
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
                    self.with_needs(|_| rng.f32() < chance)
                }
            }
        };
        for (event, step) in &self.0 {
            if kept.contains(event) {
                for binding in &step.bindings {
                    binding.apply(nodes);
                }
            }
            report(*event, if kept.contains(event) { Fate::Kept } else { Fate::Lost });
        }
    }

    /// The steps that `choose` accepts, and all that they need.
    fn with_needs(&self, mut choose: impl FnMut(&Step) -> bool) -> BTreeSet<usize> {
        let mut chosen = BTreeSet::new();
        for (event, step) in self.0.iter().rev() {
            if choose(step) || chosen.contains(event) {
                chosen.insert(*event);
                chosen.extend(&step.needs);
            }
        }
        chosen
    }
}
