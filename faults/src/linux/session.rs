//! One recording in progress.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{folder::Folder, tracee::Tracee};
use crate::{
    Call, DiskModel, Fault, Injection, NotMeasured, Recording,
    inject::Predicate,
    model::{Disk, Tree},
};

pub struct Session {
    pub folder: Folder,
    pub injections: Vec<Injection>,
    pub holds: BTreeMap<u64, Predicate>,
    /// How many calls have been given a number.
    calls: usize,
    /// The first thing that spoiled the recording.
    problem: Option<NotMeasured>,
}

impl Session {
    pub fn begin(root: &Path, tracees: impl Iterator<Item = Tracee>) -> Result<Self, NotMeasured> {
        let mut folder = Folder::read(root)?;
        // Mappings made before now will make no further call.
        for path in tracees.flat_map(Tracee::shared_mappings) {
            if let Some(node) = folder.node(&path) {
                folder.mapped(node, &path)?;
            }
        }
        Ok(Self { folder, injections: Vec::new(), holds: BTreeMap::new(), calls: 0, problem: None })
    }

    pub fn spoil(&mut self, problem: NotMeasured) {
        self.problem.get_or_insert(problem);
    }

    /// A spoiled recording takes no more events, which keeps its memory bounded.
    pub fn record(&mut self, event: crate::Event) {
        if self.problem.is_none() {
            self.folder.history.events.push(event);
        }
    }

    pub fn holder(&mut self, call: &Call) -> Option<u64> {
        self.holds.iter_mut().find_map(|(id, matches)| matches(call).then_some(*id))
    }

    /// Numbers a call that is about to run, and decides its fault. `given` comes from a hold.
    pub fn admit(&mut self, call: &mut Call, given: Option<Fault>) {
        call.number = Some(self.calls);
        self.calls += 1;
        if let Some(fault) = given.filter(|fault| call.can_suffer(*fault)) {
            let path = call.path.clone();
            self.injections.insert(0, Injection::matching(move |call| call.path == path, fault));
        }
        call.injected = self.injections.iter_mut().find_map(|injection| injection.strike(call));
    }

    pub fn snapshot(&self) -> Result<Recording, NotMeasured> {
        match &self.problem {
            Some(problem) => Err(problem.clone()),
            None => Ok(Recording(Arc::new(self.folder.history.clone()))),
        }
    }

    pub fn finish(self) -> Result<Recording, NotMeasured> {
        let recording = self.snapshot()?;
        let mut real = Folder::read(&self.folder.root)?;
        real.omit_like(&self.folder);
        let (real, _) = Tree::new(&real.history.nodes, &real.history.omitted);
        let replayed = Disk::at(recording.clone(), DiskModel::Ext4, recording.end()).live_tree();
        if let Some(difference) = replayed.difference(&real) {
            return Err(NotMeasured::Mismatch(difference));
        }
        if recording.calls().next().is_none() {
            return Err(NotMeasured::NoActivity);
        }
        Ok(recording)
    }
}
