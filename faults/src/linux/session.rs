//! One recording in progress.

use std::{
    collections::{BTreeMap, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    folder::{Folder, obstruction},
    tracee::Tracee,
};
use crate::{
    Call, DiskModel, Event, Fault, Injection, NotMeasured, Recording,
    inject::Predicate,
    model::{Disk, Tree},
};

pub struct Session {
    pub folder: Folder,
    pub injections: Vec<Injection>,
    pub holds: BTreeMap<u64, Predicate>,
    pub slow: bool,
    pub records_reads: bool,
    /// The paths of the latest call, if its thread died in it. The recording ends before that call.
    pub cut_short: Vec<PathBuf>,
    /// For each write to the standard output since the last mark, how many events came before it.
    outputs: VecDeque<usize>,
    /// How many calls have been given a number.
    calls: usize,
    /// The first thing that spoiled the recording.
    problem: Option<NotMeasured>,
}

impl Session {
    pub fn begin(root: &Path, tracees: impl Iterator<Item = Tracee>) -> Result<Self, NotMeasured> {
        let mut folder = Folder::read(root)?;
        // Mappings made before now will make no further call.
        for mappings in tracees.map(Tracee::shared_mappings) {
            // A process that has just ended has none.
            for mapping in
                mappings.or_else(|error| obstruction(&error).map_or(Ok(Vec::new()), Err))?
            {
                if let Some(node) = folder.node(&mapping.path) {
                    folder.mapped(node, &mapping.path, &mapping.path)?;
                }
            }
        }
        Ok(Self {
            folder,
            injections: Vec::new(),
            holds: BTreeMap::new(),
            slow: false,
            records_reads: false,
            cut_short: Vec::new(),
            outputs: VecDeque::new(),
            calls: 0,
            problem: None,
        })
    }

    pub fn spoil(&mut self, problem: NotMeasured) {
        self.problem.get_or_insert(problem);
    }

    /// A spoiled recording takes no more events, which keeps its memory bounded.
    pub fn record(&mut self, call: Call) {
        self.cut_short.clear();
        if self.problem.is_none() {
            self.folder.mappings.follow(&call.change);
            self.folder.history.events.push(Event::Call(call));
        }
    }

    /// Records what was written through memory. No call on the folder may be under way.
    pub fn look_at_mappings(&mut self) {
        match self.folder.mappings.news() {
            Ok(None) => {}
            Ok(Some((call, bytes))) => match self.folder.spend(bytes) {
                Ok(()) => self.record(call),
                Err(problem) => self.spoil(problem),
            },
            Err(problem) => self.spoil(problem),
        }
    }

    pub fn note_reply(&mut self) {
        self.outputs.push_back(self.folder.history.events.len());
    }

    pub fn mark(&mut self, mark: u64, at_reply: bool) {
        let at = std::mem::take(&mut self.outputs).pop_back().filter(|_| at_reply);
        self.insert_mark(mark, at);
    }

    pub fn mark_output(&mut self, mark: u64) {
        // The last write is kept for the reply, which may have come in one piece with this output.
        let at = match self.outputs.len() {
            1 => self.outputs.front().copied(),
            _ => self.outputs.pop_front(),
        };
        self.outputs.iter_mut().for_each(|later| *later += 1);
        self.insert_mark(mark, at);
    }

    fn insert_mark(&mut self, mark: u64, at: Option<usize>) {
        let events = &mut self.folder.history.events;
        if self.problem.is_none() {
            events.insert(at.unwrap_or(events.len()), Event::Mark(mark));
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

    pub fn finish(mut self) -> Result<Recording, NotMeasured> {
        self.look_at_mappings();
        let recording = self.snapshot()?;
        let mut real = Folder::read(&self.folder.root)?;
        real.omit_like(&self.folder);
        let (real, _) = Tree::new(&real.history.nodes, &real.history.omitted);
        let replayed = Disk::at(recording.clone(), DiskModel::Ext4, recording.end()).live_tree();
        if let Some(difference) = replayed.difference(&real, &self.cut_short) {
            return Err(NotMeasured::Mismatch(difference));
        }
        if recording.events().iter().all(|event| matches!(event, Event::Mark(_))) {
            return Err(NotMeasured::NoActivity);
        }
        Ok(recording)
    }
}
