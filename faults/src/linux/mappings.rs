//! Finds writes through shared memory. They make no system call, so each mapped file is compared
//! with what it held before, at every call on the folder and at every reply.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    path::{Path, PathBuf},
};

use super::{folder::unreadable, sparse};
use crate::{
    Call, CallKind, NotMeasured,
    model::{Change, Content, DataChange, NodeId},
};

/// Other threads go on writing meanwhile, so the files are read until two readings agree.
const MOST_READINGS: usize = 200;

#[derive(Default)]
pub struct Mappings(BTreeMap<NodeId, Mapped>);

struct Mapped {
    file: File,
    path: PathBuf,
    /// What the recording so far says that it holds.
    recorded: Content,
}

impl Mappings {
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn watch(&mut self, node: NodeId, path: PathBuf, source: &Path) -> Result<(), NotMeasured> {
        if let Entry::Vacant(slot) = self.0.entry(node) {
            let file = File::open(source).map_err(|error| unreadable(&path, error))?;
            slot.insert(Mapped { recorded: sparse::read(&file, &path)?, file, path });
        }
        Ok(())
    }

    /// Keeps up with a change that enters the recording.
    pub fn follow(&mut self, change: &Change) {
        let mut apply = |node: &NodeId, change: &DataChange| {
            self.0.get_mut(node).into_iter().for_each(|it| change.apply(&mut it.recorded));
        };
        match change {
            Change::Data(node, change) => apply(node, change),
            Change::Batch(changes) => changes.iter().for_each(|(node, change)| apply(node, change)),
            _ => {}
        }
    }

    /// All that was written since the last look, as one call, and its size.
    pub fn news(&self) -> Result<Option<(Call, u64)>, NotMeasured> {
        let mut previous: Vec<_> = self.0.values().map(|it| it.recorded.clone()).collect();
        let mut moving = PathBuf::new();
        for _ in 0..MOST_READINGS {
            let readings = self.0.values().map(|it| sparse::read(&it.file, &it.path));
            let now = readings.collect::<Result<Vec<_>, _>>()?;
            let mut files = self.0.values().zip(previous.iter().zip(&now));
            match files.find(|(_, (old, new))| !old.changes_to(new).is_empty()) {
                Some((mapped, _)) => moving.clone_from(&mapped.path),
                None => return Ok(self.call_for(&now)),
            }
            previous = now;
        }
        Err(NotMeasured::SharedMapping(moving))
    }

    fn call_for(&self, now: &[Content]) -> Option<(Call, u64)> {
        let mut changes = Vec::new();
        for ((node, mapped), now) in self.0.iter().zip(now) {
            changes.extend(mapped.recorded.changes_to(now).into_iter().map(|it| (*node, it)));
        }
        let path = self.0[&changes.first()?.0].path.clone();
        let bytes = changes.iter().map(|(_, it)| it.range().end - it.range().start).sum();
        let verb = "write through memory to";
        Some((Call::inferred(CallKind::Write, verb, path, Change::Batch(changes)), bytes))
    }
}
