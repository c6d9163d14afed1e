"""The mistakes that the store can be told to make, in any combination."""

# The grouping of failures was tuned on these, so their figures flatter it.
TUNED_ON = {
    "sorted-by-id": "Entries are returned in the order of their ids, not of their commits.",
    "parent-is-previous": "A read takes each entry's parent to be the entry before it.",
    "recent-newest-first": "The last few entries are returned newest first.",
    "recent-zero-is-all": "Asking for the last zero entries returns all of them.",
    "repeats-dropped": "An entry with the type and payload of the last is dropped as a retry.",
    "record-per-write": "Each write of a commit is appended and synced alone.",
    "create-overwrites": "Creating a session that exists empties it.",
    "commit-creates": "A commit to a missing or deleted session creates it.",
    "delete-cascades": "Deleting a session also deletes its forks.",
    "fork-without-values": "A fork copies the entries and leaves the values behind.",
    "fork-names-root": "A fork of a fork inherits its source's origin instead of naming it.",
    "prefix-is-like": "A prefix of keys is matched as by SQL's LIKE, with nothing escaped.",
    "falsy-value-deletes": "Setting a value to null, false, zero or empty deletes it.",
    "pop-loses-values": "The log that a pop rewrites holds only the entries.",
    "update-moves-to-end": "An updated entry is removed and added again, so it becomes the last.",
    "annotate-replaces": "Annotating replaces all the fields instead of merging them.",
    "list-hides-empty": "The list leaves out sessions that have no entries.",
    "stale-log-cache": "A cached log is served without checking for another connection's writes.",
    "reconnect-clears-metadata": "Connecting sweeps away metadata files along with old drafts.",
    "ids-fold-case": "Session ids that differ only in case share a file.",
    "numbers-as-doubles": "Long integers in a payload are rounded to doubles.",
    "unicode-line-breaks": "The log is split at every Unicode line break, such as U+2028.",
    "append-unsynced": "An append is acknowledged without a sync.",
    "draft-unsynced": "A new file is renamed into place before its content is synced.",
    "delete-unsynced": "A delete does not sync the folder.",
    "metadata-in-place": "The metadata file is truncated and rewritten in place.",
    "torn-tail-kept": "An append goes after a torn record instead of replacing it.",
    "append-error-ignored": "An error while appending is swallowed, and the commit succeeds.",
    "unreadable-is-missing": "Any error while reading a file is taken to mean that it is absent.",
    "commit-lock-shared": "A commit takes the readers' lock, so two can write at one offset.",
}

# Written from the contract, without sight of the grouping. Once tuned on, a defect moves above.
HELD_OUT = {
    "deletions-last": "A commit deletes its values after all its other writes, not in order.",
    "unknown-types-skipped": "The reader skips entries of a type that it does not know.",
    "empty-commit-ends-log": "The reader takes the record of an empty commit for the log's end.",
    "recent-wraps-around": "Asking for more entries than there are makes the start negative.",
    "pop-returns-new-last": "A pop looks up the entry to return after it has removed one.",
    "update-merges": "An update merges the new payload's keys into the old payload.",
    "fork-follows-branch": "A fork copies only the last entry and its ancestors.",
    "list-omits-lineage": "The list does not say what a session was forked from.",
    "keys-unsorted": "A scan returns values in the order in which their keys were first set.",
    "metadata-outlives-delete": "Nothing removes a deleted session's metadata file.",
    "entry-ids-as-integers": "An entry id made of digits is stored as a number, so 007 becomes 7.",
    "payloads-normalised": "Payloads are put into Unicode's composed form, NFC.",
    "rename-unsynced": "The folder is not synced after a new file is renamed into place.",
    "unlink-before-rename": "A file is removed before its replacement is renamed into place.",
    "fork-in-two-steps": "A fork is first stored as an empty session, and then filled.",
    "torn-tail-is-corrupt": "A torn last record is reported as damage instead of being dropped.",
    "short-write-ignored": "The count that a write returns is not looked at.",
    "failed-sync-retried": "A file's sync that fails is tried again, and that answer is believed.",
    "annotate-reads-early": "Annotating reads the old fields before it takes the writers' lock.",
    "lock-per-process": "The lock is a mutex, which other processes cannot see.",
}

DEFECTS = TUNED_ON | HELD_OUT

_active: set[str] = set()


def switch_on(names: list[str]) -> None:
    unknown = [name for name in names if name not in DEFECTS]
    if unknown:
        raise SystemExit(f"unknown defect: {', '.join(unknown)}")
    _active.update(names)


def on(name: str) -> bool:
    # A misspelt name would otherwise be a defect that silently never happens.
    if name not in DEFECTS:
        raise KeyError(name)
    return name in _active
