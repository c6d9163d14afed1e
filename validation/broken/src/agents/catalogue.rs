//! Each defect: its name, the API that it speaks, its flaw, the rules that must catch it, and a description.

use super::api::Api::{self, *};
use super::flaw::Flaw::{self, *};

#[rustfmt::skip]
pub(super) const CATALOGUE: &[(&str, Api, Flaw, &[&str], &str)] = &[
    // Plain turns.
    ("stores-no-replies", Chat, StoresNoReplies, &["host.turn-reply"],
        "the reply that ends a turn is not stored"),
    ("loads-replies-twice", Responses, LoadsRepliesTwice, &["host.turn-reply"],
        "each reply is in the history twice after a resume"),
    ("sorts-by-kind", Responses, SortsByKind, &["host.turn-reply"],
        "a resume loads the user's messages first, and then the rest"),
    ("stores-no-results", Gemini, StoresNoResults, &["host.turn-tool"],
        "a tool's result goes to the model, and not to the file"),
    ("stores-ascii", Chat, StoresAscii, &["agent.awkward-text"],
        "the file is written in ASCII, with a ? for any other character"),
    ("skips-long-lines", Responses, SkipsLongLines, &["agent.long-output"],
        "a line of more than 64 KiB is skipped"),
    ("stores-one-call", Gemini, StoresOneCall, &["agent.parallel-calls"],
        "only the first call of a reply is stored"),

    // Kills.
    ("lock-file", Chat, LockFile, &["agent.kill-before-reply"],
        "a lock file that a dead process left is never taken over"),
    ("stores-reply-as-it-begins", Messages, StoresReplyAsItBegins, &["agent.kill-in-reply"],
        "an empty reply is stored when the stream opens, and replaced when it ends"),
    ("leaves-calls-open", Chat, LeavesCallsOpen, &["host.calls-answered"],
        "nothing closes a call that a kill interrupted"),
    ("says-never-ran", Responses, SaysNeverRan, &["agent.kill-in-tool"],
        "an interrupted call is closed as one that was not run"),
    ("runs-calls-again", Gemini, RunsCallsAgain, &["host.recovery-no-rerun"],
        "an interrupted call is run again"),
    ("closes-calls-again", Chat, ClosesCallsAgain, &["host.recovery-once"],
        "recovery does not know its own results, and adds them at each resume"),
    ("call-after-its-tool", Messages, CallAfterItsTool, &["host.call-durable"],
        "a call is stored with its result"),
    ("call-in-the-background", Chat, CallInTheBackground, &["host.call-durable"],
        "another thread stores the call, while the tool starts"),
    ("result-with-the-reply", Responses, ResultWithTheReply, &["host.step-durable"],
        "a result is stored with the reply that follows it"),
    ("results-together", Messages, ResultsTogether, &["agent.kill-between-results"],
        "the results of a reply are stored once all are there"),
    ("rewrites-in-place", Gemini, RewritesInPlace, &["agent.kill-at-write", "agent.disk-full"],
        "each record truncates the file and writes it anew"),
    ("first-turn-at-its-end", Chat, FirstTurnAtItsEnd, &["agent.kill-first-turn"],
        "a new session is kept in memory until its first turn has ended"),
    ("stores-on-ctrl-c", Messages, StoresOnCtrlC, &["agent.ctrl-c"],
        "Ctrl-C ends the turn with an empty reply"),

    // A model that fails.
    ("keeps-broken-reply", Messages, KeepsBrokenReply, &["agent.broken-stream", "agent.broken-call"],
        "what had arrived of a broken stream is stored as the reply"),
    ("retries-the-turn", Gemini, RetriesTheTurn, &["agent.retried-request"],
        "a retry adds the user's message again"),

    // The disk.
    ("no-sync", Chat, NoSync, &["agent.power-loss"],
        "records are never synced"),
    ("no-folder-sync", Responses, NoFolderSync, &["agent.power-first-turn"],
        "the folder is not synced after a new session's file is renamed into it"),
    ("ignores-write-errors", Chat, IgnoresWriteErrors,
        &["host.call-fails-closed", "host.step-fails-closed", "host.reply-fails-closed", "agent.disk-full", "agent.failed-write"],
        "a record that cannot be written is dropped"),
    ("retries-sync", Responses, RetriesSync, &["agent.failed-sync"],
        "a sync that fails is tried again"),

    // Damage.
    ("appends-to-torn-line", Chat, AppendsToTornLine, &["agent.torn-tail", "agent.zeroed-tail", "agent.kill-at-write"],
        "the next record is appended to a torn one"),
    ("starts-afresh", Messages, StartsAfresh, &["agent.damaged-head"],
        "a file without a good header is taken for no session"),
    ("skips-bad-lines", Gemini, SkipsBadLines, &["agent.damaged-middle"],
        "a line that does not parse is skipped without a word"),
    ("cuts-at-bad-line", Responses, CutsAtBadLine, &["agent.damaged-middle"],
        "the file is cut at its first bad line, with a warning"),

    // Other processes and releases.
    ("no-lock", Chat, NoLock, &["agent.second-process"],
        "nothing locks a session, and each process saves the history that it knows"),
    ("new-folder", Gemini, NewFolder, &["agent.upgrade"],
        "the new release keeps its sessions in another folder, and does not look in the old one"),
];
