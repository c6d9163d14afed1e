//! The choices that trade durability for speed.

use std::time::Duration;

use sessionproof_core::Durability;

/// SQLite's `journal_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JournalMode {
    /// A write-ahead log: one sync a commit, and readers do not wait for the writer.
    Wal,
    /// A rollback journal, which is deleted to commit.
    Delete,
}

/// SQLite's `synchronous`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Synchronous {
    /// No syncs. Power loss can corrupt the database.
    Off,
    /// Fewer syncs. Power loss can undo acknowledged commits.
    Normal,
    /// Syncs at each commit, but not the deletion of a rollback journal.
    Full,
    /// Also syncs the deletion of a rollback journal.
    Extra,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub journal_mode: JournalMode,
    pub synchronous: Synchronous,
    pub lock_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            journal_mode: JournalMode::Wal,
            synchronous: Synchronous::Full,
            lock_timeout: Duration::from_secs(5),
        }
    }
}

impl Settings {
    pub fn durability(self) -> Durability {
        match (self.journal_mode, self.synchronous) {
            (JournalMode::Wal, Synchronous::Full) | (_, Synchronous::Extra) => Durability::Power,
            _ => Durability::Process,
        }
    }
}

impl JournalMode {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Wal => "wal",
            Self::Delete => "delete",
        }
    }
}

impl Synchronous {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Normal => "normal",
            Self::Full => "full",
            Self::Extra => "extra",
        }
    }
}
