//! Free space in the folders that hold a rule's places.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sync::Locked;

pub(crate) const MEMORY_FOLDER: &str = "/dev/shm";
/// With less free, the memory folder is not used. A container's is often 64 MiB in all.
const ROOM_TO_START: u64 = 32 << 20;
/// With less free, any rule's writes may have been refused.
const FULL: u64 = 4 << 20;
/// With more free, no write of any rule was too large.
const AMPLE: u64 = 2 << 30;

/// How close one rule came to running out of space.
#[derive(Default)]
pub(crate) struct SpaceWatch {
    /// The fewest free bytes that were seen, and where.
    lowest: Mutex<Option<(u64, PathBuf)>>,
    left_memory: AtomicBool,
}

impl SpaceWatch {
    /// The folder in memory, if it has room.
    pub fn memory_folder(&self) -> Option<&'static Path> {
        let folder = Path::new(MEMORY_FOLDER);
        let has_room = || free_bytes(folder).is_none_or(|free| free >= ROOM_TO_START);
        (!self.left_memory.load(Ordering::Relaxed) && has_room()).then_some(folder)
    }

    /// To be called before a place is removed, which frees the space again.
    pub fn look_at(&self, folder: &Path) {
        let Some(free) = free_bytes(folder) else { return };
        let mut lowest = self.lowest.locked();
        if lowest.as_ref().is_none_or(|(least, _)| free < *least) {
            *lowest = Some((free, folder.to_owned()));
        }
    }

    /// The folder that ran out of space, if one did. A write that was refused may have been
    /// undone, and leave some space free.
    pub fn full_folder(&self, write_was_refused: bool) -> Option<PathBuf> {
        let (free, folder) = self.lowest.locked().clone()?;
        (free < if write_was_refused { AMPLE } else { FULL }).then_some(folder)
    }

    /// Starts afresh without the folder in memory. False if that is not the one that is full.
    pub fn fall_back_from(&self, full: &Path) -> bool {
        *self.lowest.locked() = None;
        full == Path::new(MEMORY_FOLDER) && self.leave_memory()
    }

    /// Stops using the folder in memory. False if that has been done before.
    pub fn leave_memory(&self) -> bool {
        !self.left_memory.swap(true, Ordering::Relaxed)
    }
}

/// None if the file system has no fixed size. Each file needs an inode as well as its blocks.
#[cfg(unix)]
fn free_bytes(folder: &Path) -> Option<u64> {
    const BYTES_FOR_AN_INODE: u64 = 64 << 10;
    let stats = rustix::fs::statvfs(folder).ok()?;
    let in_blocks = (stats.f_blocks > 0).then(|| stats.f_bavail.saturating_mul(stats.f_frsize));
    let in_inodes = (stats.f_files > 0).then(|| stats.f_favail.saturating_mul(BYTES_FOR_AN_INODE));
    in_blocks.into_iter().chain(in_inodes).min()
}

#[cfg(not(unix))]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}
