//! The mistakes that can be made on the way to the disk, and the places to make them.

/// The work that has the flaw.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Work {
    Connect,
    Create,
    /// Any commit.
    Commit,
    /// A commit of more than one buffer.
    LargeCommit,
    /// A commit that changes a value.
    ValueCommit,
    Fork,
    Import,
    Delete,
    Compaction,
    Read,
    /// The store makes every commit by replacing the log.
    Rewrite,
    /// The store makes the first commit to a fork by replacing the log.
    Detach,
    /// The store drops a torn record by replacing the log.
    Repair,
    /// The store replaces the log when that comes to hold 250 entries.
    Snapshot,
    /// The store replaces the log when that passes 1 MiB.
    Rotation,
    /// The store has many writers.
    Sharing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    // What is written, and where.
    InPlace,
    RemovesFirst,
    EmptiesFirst,
    ExclusiveDraft,
    UniqueDraft,
    Buffered,
    RecordForEachWrite,
    RecordForEachHundred,
    RecordForEachFiveHundred,
    WriteNotAwaited,
    StagedOutside,
    KeepsTornTail,
    RepairsOnce,
    RollsBackTooFar,
    TrustsRollback,
    ExclusiveLock,
    // Syncs of a file.
    NoSync,
    SyncBeforeWrite,
    SyncBeforeLastBytes,
    SyncAfterRename,
    SyncsFolderInstead,
    SyncsEverySecond,
    SyncsAtDisconnect,
    SyncNotAwaited,
    StopsSyncingAfterAnError,
    // Syncs of a folder.
    NoFolderSync,
    FolderSyncTooEarly,
    SyncsWrongFolder,
    FolderSyncOnceAName,
    NoParentSync,
    TrustsFoundNames,
    // Results.
    IgnoresWrite,
    IgnoresCount,
    RepeatsShortWrite,
    IgnoresSync,
    RetriesSync,
    IgnoresRename,
    IgnoresUnlink,
    IgnoresFolderSync,
    IgnoresSecondError,
    UnreadableIsMissing,
    // Reading what a crash left.
    StrictUtf8,
    TrustsNewline,
    ShortTailScan,
    // Sharing the files.
    CachesByLength,
    ReaderRepairs,
    NoSyncAfterWaiting,
}

/// At most one flaw, in one kind of work.
#[derive(Clone, Copy)]
pub(super) struct Planted(pub Option<(Work, Flaw)>);

impl Planted {
    pub fn is_in(self, work: Work) -> bool {
        self.0.is_some_and(|(flawed, _)| flawed == work)
    }

    pub fn has(self, work: Work, flaw: Flaw) -> bool {
        self.0 == Some((work, flaw))
    }
}
