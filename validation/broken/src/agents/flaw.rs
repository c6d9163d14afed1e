//! The mistakes that the small program can make.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    None,
    // What is stored, and when.
    StoresNoReplies,
    StoresNoResults,
    StoresAscii,
    StoresOneCall,
    CallAfterItsTool,
    CallInTheBackground,
    ResultsTogether,
    ResultWithTheReply,
    FirstTurnAtItsEnd,
    // A reply that does not arrive.
    StoresReplyAsItBegins,
    StoresOnCtrlC,
    KeepsBrokenReply,
    RetriesTheTurn,
    // Recovery.
    LeavesCallsOpen,
    SaysNeverRan,
    RunsCallsAgain,
    ClosesCallsAgain,
    // The file.
    LockFile,
    NoLock,
    RewritesInPlace,
    AppendsToTornLine,
    NoSync,
    NoFolderSync,
    IgnoresWriteErrors,
    RetriesSync,
    NewFolder,
    // Reading it.
    SkipsLongLines,
    LoadsRepliesTwice,
    SortsByKind,
    SkipsBadLines,
    StartsAfresh,
    CutsAtBadLine,
}
