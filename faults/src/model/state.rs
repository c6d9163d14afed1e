use std::{fmt, io, path::Path};

use super::{DiskModel, Tree};
use crate::{Event, Recording};

/// What a crash did to one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It reached the disk.
    Kept,
    /// It did not, or its file was left without a name.
    Lost,
    /// The file grew, but the write's data did not arrive: its place holds zeros.
    Zeroed,
    /// The file has its old size, with zeros after the point where it was to be cut.
    HalfTruncated,
    /// Only part of the write reached the disk.
    #[non_exhaustive]
    Torn {
        /// How many bytes did. After a power loss they need not be the first ones.
        kept: usize,
    },
}

/// A change that was not safely on the disk at the crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unsynced {
    /// Its index in [`Recording::events`].
    pub event: usize,
    /// What became of it.
    pub fate: Fate,
}

#[derive(Clone, Copy)]
pub(super) enum Cause {
    Process,
    Power(DiskModel),
}

/// A folder as a crash could leave it. It displays as an explanation: one line for the crash, and
/// one for each [unsynced](Self::unsynced) change.
#[derive(Clone)]
pub struct CrashState {
    recording: Recording,
    point: usize,
    tree: Tree,
    hash: u128,
    cause: Cause,
    unsynced: Vec<Unsynced>,
}

impl CrashState {
    pub(super) fn new(
        recording: Recording,
        point: usize,
        tree: Tree,
        cause: Cause,
        unsynced: Vec<Unsynced>,
    ) -> Self {
        Self { recording, point, hash: tree.hash(), tree, cause, unsynced }
    }

    /// How many events had happened. A write that the crash cut short is the event at this index.
    pub fn point(&self) -> usize {
        self.point
    }

    /// The marks that came before the crash, in order.
    pub fn marks(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.recording.events()[..self.point].iter().filter_map(|event| match event {
            Event::Mark(mark) => Some(*mark),
            Event::Call(_) => None,
        })
    }

    /// The disk model, if this state came of a power loss. A process crash at a later point may
    /// leave the same contents and be dropped as a duplicate, so only [`Crashes::process`] tells
    /// whether a store survives those.
    ///
    /// [`Crashes::process`]: crate::Crashes::process
    pub fn power_loss(&self) -> Option<DiskModel> {
        match self.cause {
            Cause::Process => None,
            Cause::Power(model) => Some(model),
        }
    }

    /// Equal for states with the same names, bytes and attributes, also across recordings. Not for storing.
    pub fn content_hash(&self) -> u128 {
        self.hash
    }

    /// The changes that were at risk, in order. After a process crash that is only a cut write.
    pub fn unsynced(&self) -> &[Unsynced] {
        &self.unsynced
    }

    /// The relative path of every file, folder and link.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.tree.paths()
    }

    /// The bytes of the regular file at this relative path.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<Vec<u8>> {
        self.tree.read(path.as_ref())
    }

    /// Makes `folder` hold exactly this state. It is created if need be, and **all that it held is
    /// removed**. Every file is a new inode, so a stale descriptor or lock cannot reach it. All
    /// is dated an hour ago, so that a lock that expires by age has done so. `folder` gets the mode of
    /// the recorded one.
    pub fn build(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        self.tree.build(folder.as_ref())
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kept => f.write_str("kept"),
            Self::Lost => f.write_str("lost"),
            Self::Zeroed => f.write_str("lost, reads as zeros"),
            Self::HalfTruncated => f.write_str("half done: the old size, with zeros after the cut"),
            Self::Torn { kept: 1 } => f.write_str("torn, 1 byte kept"),
            Self::Torn { kept } => write!(f, "torn, {kept} bytes kept"),
        }
    }
}

impl fmt::Display for CrashState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events = self.recording.events();
        match self.cause {
            Cause::Process => f.write_str("the process died")?,
            Cause::Power(model) => write!(f, "power failed ({model} disk)")?,
        }
        write!(f, " after {} of {} events", self.point, events.len())?;
        for change in &self.unsynced {
            write!(f, "\n  {}: {}", events[change.event], change.fate)?;
        }
        Ok(())
    }
}

impl fmt::Debug for CrashState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
