"""A session's state: a snapshot in its log's first record, then one record for each change."""

import json
from dataclasses import dataclass, field
from typing import Any

import records
from defects import on
from sessionproof import Entry, Meta

Change = dict[str, Any]
_KNOWN_TYPES = {"message", "tool_call", "tool_result", "summary"}


@dataclass
class Session:
    id: str
    forked_from: str | None = None
    entries: list[Entry] = field(default_factory=list)
    values: dict[str, dict[str, str]] = field(default_factory=dict)

    def meta(self) -> Meta:
        return {"id": self.id, "forkedFrom": self.forked_from}

    def snapshot(self) -> bytes:
        return records.encode(vars(self))

    def apply(self, change: Change) -> None:
        match change["kind"]:
            case "entry":
                self._add(change)
            case "update":
                self._update(change["id"], change["payload"])
            case "set-value":
                self._set(change["namespace"], change["key"], change["payload"])
            case "delete-value":
                self.values.get(change["namespace"], {}).pop(change["key"], None)

    def _add(self, change: Change) -> None:
        entry = Entry(
            id=change["id"], parent=change["parent"], type=change["type"], payload=change["payload"]
        )
        if on("unknown-types-skipped") and entry["type"] not in _KNOWN_TYPES:
            return
        if on("repeats-dropped") and self.entries:
            last = self.entries[-1]
            if (last["type"], last["payload"]) == (entry["type"], entry["payload"]):
                return
        self.entries.append(entry)

    def _update(self, entry_id: str, payload: str) -> None:
        for index, entry in enumerate(self.entries):
            if entry["id"] == entry_id:
                entry["payload"] = payload
                if on("update-moves-to-end"):
                    self.entries.append(self.entries.pop(index))
                return

    def _set(self, namespace: str, key: str, payload: str) -> None:
        values = self.values.setdefault(namespace, {})
        values[key] = payload
        if on("falsy-value-deletes") and not json.loads(payload):
            del values[key]


@dataclass
class Log:
    """A session as it was read, with the bytes that it was read from."""

    session: Session
    data: bytes
    end: int


def replay(data: bytes) -> Log:
    (snapshot, *commits), end = records.decode(data)
    session = Session(**snapshot)
    for commit in commits:
        if on("empty-commit-ends-log") and not commit:
            break
        for change in commit:
            session.apply(change)
    return Log(session, data, end)
