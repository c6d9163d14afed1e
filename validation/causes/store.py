"""A file store that makes the named mistakes: `python store.py NAME[,NAME...]`, or `correct`."""

import hashlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import disk
import records
from defects import on, switch_on
from mistakes import has_prefix, last_branch, merged_payload, stored
from session import Change, Log, Session, replay
from sessionproof import Entry, Meta, Place, StoreError, Value, serve


class Store:
    def __init__(self, place: Place) -> None:
        self.folder = place.dir
        self.cache: dict[Path, Log] = {}
        litter = (".draft", ".metadata") if on("reconnect-clears-metadata") else (".draft",)
        with disk.locked(self.folder):
            for path in self.folder.iterdir():
                if path.suffix in litter:
                    path.unlink()

    def create(self, session: str) -> Meta:
        with disk.locked(self.folder):
            if self._path(session).exists() and not on("create-overwrites"):
                disk.sync_folder(self.folder)
                return self._log(session).session.meta()
            return self._begin(Session(session))

    def open(self, session: str) -> Meta:
        return self._read(session).meta()

    def list_sessions(self) -> list[Meta]:
        with disk.locked(self.folder, shared=True):
            sessions = self._undamaged()
        if on("list-omits-lineage"):
            sessions = [replace(it, forked_from=None) for it in sessions]
        return [it.meta() for it in sessions if it.entries or not on("list-hides-empty")]

    def delete(self, session: str) -> None:
        with disk.locked(self.folder):
            self._remove(session)
            if on("delete-cascades"):
                for other in self._undamaged():
                    if other.forked_from == session:
                        self._remove(other.id)

    def fork(self, source: str, session: str) -> Meta:
        with disk.locked(self.folder):
            original = self._log(source).session
            if self._path(session).exists():
                raise StoreError("already_exists")
            fork = replace(original, id=session, forked_from=source)
            if on("fork-without-values"):
                fork.values = {}
            if on("fork-names-root"):
                fork.forked_from = original.forked_from or source
            if on("fork-follows-branch"):
                fork.entries = last_branch(original.entries)
            if on("fork-in-two-steps"):
                self._begin(Session(session, fork.forked_from))
            return self._begin(fork)

    def commit(self, session: str, writes: list[Change]) -> None:
        changes = [stored(write) for write in writes]
        if on("deletions-last"):
            changes.sort(key=lambda change: change["kind"] == "delete-value")
        with disk.locked(self.folder, shared=on("commit-lock-shared")):
            if on("commit-creates") and not self._path(session).exists():
                self._begin(Session(session))
            if on("record-per-write"):
                while len(changes) > 1:
                    self._append(session, [changes.pop(0)])
            self._append(session, changes)

    def entries(self, session: str) -> list[Entry]:
        entries = [entry.copy() for entry in self._read(session).entries]
        if on("parent-is-previous"):
            for index, entry in enumerate(entries):
                entry["parent"] = entries[index - 1]["id"] if index else None
        if on("sorted-by-id"):
            entries.sort(key=lambda entry: entry["id"])
        return entries

    def recent(self, session: str, last: int) -> list[Entry]:
        entries = self._read(session).entries
        if last == 0 and not on("recent-zero-is-all"):
            return []
        start = len(entries) - last if on("recent-wraps-around") and last else -last
        tail = entries[start:]
        return tail[::-1] if on("recent-newest-first") else tail

    def pop(self, session: str) -> Entry | None:
        with disk.locked(self.folder):
            before = self._log(session).session
            after = replace(before, entries=before.entries[:-1])
            if on("pop-loses-values"):
                after.values = {}
            # Even with nothing to pop: an answer must settle any earlier, unsynced write.
            self._rewrite(after)
            entries = after.entries if on("pop-returns-new-last") else before.entries
            return entries[-1] if entries else None

    def update(self, session: str, entry_id: str, payload: str) -> None:
        with disk.locked(self.folder):
            entries = self._log(session).session.entries
            entry = next((it for it in entries if it["id"] == entry_id), None)
            if entry is None:
                raise StoreError("invalid", "no such entry")
            if on("update-merges"):
                payload = merged_payload(entry["payload"], payload)
            self._append(session, [{"kind": "update", "id": entry_id, "payload": payload}])

    def value(self, session: str, namespace: str, key: str) -> Value | None:
        values = self._read(session).values.get(namespace, {})
        return Value(key=key, payload=values[key]) if key in values else None

    def values(self, session: str, namespace: str, prefix: str) -> list[Value]:
        values = list(self._read(session).values.get(namespace, {}).items())
        if not on("keys-unsorted"):
            values.sort()
        return [Value(key=key, payload=text) for key, text in values if has_prefix(key, prefix)]

    def annotate(self, session: str, fields: dict[str, Any]) -> None:
        read_early = self.metadata(session) if on("annotate-reads-early") else None
        with disk.locked(self.folder):
            earlier = self._fields(session) if read_early is None else read_early
            merged = fields if on("annotate-replaces") else earlier | fields
            data = records.encode({name: it for name, it in merged.items() if it is not None})
            path = self._path(session, ".metadata")
            if on("metadata-in-place"):
                disk.overwrite(path, data)
                disk.sync_folder(self.folder)
            else:
                disk.replace(path, data)

    def metadata(self, session: str) -> dict[str, Any]:
        with disk.locked(self.folder, shared=True):
            return self._fields(session)

    def _path(self, session: str, suffix: str = ".log") -> Path:
        name = session.lower() if on("ids-fold-case") else session
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
        return self.folder / (digest[:32] + suffix)

    def _load(self, path: Path) -> Log:
        cached = self.cache.get(path)
        if cached and on("stale-log-cache"):
            return cached
        data = disk.read(path)
        if data is None:
            raise StoreError("not_found")
        if cached is None or cached.data != data:
            self.cache[path] = replay(data)
        return self.cache[path]

    def _log(self, session: str) -> Log:
        return self._load(self._path(session))

    def _read(self, session: str) -> Session:
        with disk.locked(self.folder, shared=True):
            return self._log(session).session

    def _undamaged(self) -> list[Session]:
        sessions = []
        for path in sorted(self.folder.iterdir()):
            if path.suffix == ".log":
                try:
                    sessions.append(self._load(path).session)
                except StoreError:
                    continue
        return sessions

    def _fields(self, session: str) -> dict[str, Any]:
        self._log(session)
        data = disk.read(self._path(session, ".metadata"))
        return {} if data is None else dict(records.decode(data)[0][0])

    def _begin(self, session: Session) -> Meta:
        # An interrupted delete can leave the metadata of an earlier session with this id.
        if self._path(session.id, ".metadata").exists():
            self._remove_metadata(session.id)
        disk.sync_folder(self.folder)
        self._rewrite(session)
        return session.meta()

    def _rewrite(self, session: Session) -> None:
        path = self._path(session.id)
        self.cache.pop(path, None)
        disk.replace(path, session.snapshot())

    def _append(self, session: str, changes: list[Change]) -> None:
        path = self._path(session)
        log = self._load(path)
        del self.cache[path]
        # An earlier rename may have gone unsynced, and this write must settle it.
        disk.sync_folder(self.folder)
        disk.append(path, log.end, records.encode(changes))

    def _remove(self, session: str) -> None:
        path = self._path(session)
        self.cache.pop(path, None)
        path.unlink(missing_ok=True)
        if not on("delete-unsynced"):
            disk.sync_folder(self.folder)
        self._remove_metadata(session)

    def _remove_metadata(self, session: str) -> None:
        if not on("metadata-outlives-delete"):
            self._path(session, ".metadata").unlink(missing_ok=True)


def main() -> None:
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    names = sys.argv[1]
    switch_on([] if names == "correct" else names.split(","))
    serve(
        Store,
        # The defects stay out of the name, so that a report gives no hint of them.
        name="held-out",
        durability="power",
        writers="many",
        payloads="text",
        capabilities=[
            "lifecycle",
            "listing",
            "delete",
            "fork",
            "values",
            "pop",
            "update",
            "metadata",
            "recent",
            "atomic-commit",
            "exact-numbers",
        ],
    )


if __name__ == "__main__":
    main()
