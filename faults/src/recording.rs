use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use crate::{
    Call, CrashState, Crashes, DiskModel, Event, NotMeasured, States, SyncGap,
    model::{Disk, Node, NodeId, find_gaps, join},
};

/// The most file data that one recording holds. Holes do not count.
pub(crate) const MAX_BYTES: u64 = 64 << 20;

/// A folder's contents and all that then happened to it. Cheap to clone.
///
/// A *crash point* is a number of events: at point `n`, `events()[..n]` have happened.
#[derive(Clone)]
pub struct Recording(pub(crate) Arc<History>);

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Every file and folder as it was when first seen. The recorded folder comes first.
    pub nodes: Vec<Node>,
    pub events: Vec<Event>,
    /// SQLite's `-shm` files, which it rebuilds after a crash.
    pub omitted: BTreeSet<NodeId>,
    pub maps_files: bool,
    pub failed_syncs_drop_pages: bool,
    /// Files and folders that count as synced just before an event, though the program made no call.
    pub added_syncs: BTreeMap<usize, Vec<NodeId>>,
}

impl Recording {
    /// The marks and calls, in the order they happened.
    pub fn events(&self) -> &[Event] {
        &self.0.events
    }

    /// The calls that have a [number](Call::number), in order: those an injection can strike.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.events().iter().filter_map(|event| match event {
            Event::Call(call) if call.number.is_some() => Some(call),
            _ => None,
        })
    }

    /// Whether the process mapped a file of the folder into memory, other than SQLite's `-shm` file.
    /// Such a program can die of `SIGBUS` when it opens a damaged state.
    pub fn maps_files(&self) -> bool {
        self.0.maps_files
    }

    /// The last crash point, at which every event has happened.
    pub fn end(&self) -> usize {
        self.events().len()
    }

    /// The states that `crashes` could leave, made one at a time, in order of crash point.
    pub fn states(&self, crashes: Crashes) -> States {
        States::new(self.clone(), crashes)
    }

    /// The state if the process died at `point`. A point past the end means the end.
    pub fn after_process_crash(&self, point: usize) -> CrashState {
        Disk::at(self.clone(), DiskModel::Posix, point).process_crash()
    }

    /// The state if power failed at `point` and all that was unsynced was lost. A point past the
    /// end means the end.
    pub fn after_power_loss(&self, point: usize, model: DiskModel) -> CrashState {
        Disk::at(self.clone(), model, point).synced_only()
    }

    /// This recording on a kernel that marks a file's dirty pages clean when a sync fails, as
    /// Linux does. A later sync then succeeds without them, unless they were written again.
    #[must_use]
    pub fn with_failed_syncs_dropping_pages(&self) -> Self {
        Self(Arc::new(History { failed_syncs_drop_pages: true, ..History::clone(&self.0) }))
    }

    /// The changes that were still at risk when the program went on, in order. `acknowledges` says
    /// whether a mark stands for an acknowledgement.
    pub fn sync_gaps(&self, model: DiskModel, acknowledges: impl Fn(u64) -> bool) -> Vec<SyncGap> {
        find_gaps(self, model, &acknowledges)
    }

    /// This recording as it would be with a sync in each of these, which are its own
    /// [gaps](Self::sync_gaps). The events stay the same, and so do the crash points.
    #[must_use]
    pub fn with_syncs(&self, gaps: impl IntoIterator<Item = SyncGap>) -> Self {
        let mut history = History::clone(&self.0);
        for gap in gaps {
            history.added_syncs.entry(gap.before).or_default().push(gap.node);
        }
        Self(Arc::new(history))
    }

    /// This recording as the sequel of a process crash, with what that process had not synced still
    /// at risk. Its events are the calls of `earlier` before `point`, and then its own.
    ///
    /// # Errors
    /// If it did not begin on [`earlier.after_process_crash(point)`](Self::after_process_crash).
    pub fn following(&self, earlier: &Self, point: usize) -> Result<Self, NotMeasured> {
        join(earlier, point, &self.0).map(|history| Self(Arc::new(history)))
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.events()).finish()
    }
}
