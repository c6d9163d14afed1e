"""Session stores of the Claude Agent SDK. The factory takes a place."""

import hashlib
import itertools
import json
import math
import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

from .._operations import Capability
from .._payloads import Row
from .._types import Entry, Meta, Place, Value, Write
from ._answers import WrongAnswer, expect
from ._binding import StoreBinding, overrides, values_under
from ._framework import Framework
from ._messages.claude_agent_sdk import KINDS
from ._scenarios.claude_agent_sdk import SCENARIOS, in_memory

__all__ = ["serve"]

_SHORT_NAME_BYTES = 15
# September 2001 in milliseconds, and far in the future in seconds.
_EARLIEST_MTIME = 1e12
# The CLI writes a line some time before the SDK hands it to the store.
_MIRROR_DELAY = timedelta(milliseconds=100)


def _uuid_of(name: str) -> str:
    """The SDK's ids are UUIDs. A short name is spelt out in one, so a list can give it back."""
    raw = name.encode()
    if len(raw) > _SHORT_NAME_BYTES or b"\0" in raw:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, name))
    digits = raw.ljust(_SHORT_NAME_BYTES, b"\0").hex()
    return str(uuid.UUID(f"{digits[:12]}4{digits[12:15]}8{digits[15:]}"))


def _short_name(session_id: str) -> str | None:
    digits = session_id.replace("-", "")
    try:
        name = bytes.fromhex(digits[:12] + digits[13:16] + digits[17:]).rstrip(b"\0").decode()
    except ValueError:
        return None
    return name if _uuid_of(name) == session_id else None


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


class _Store(StoreBinding):
    framework = Framework(
        "claude-agent-sdk",
        "0.2.205",
        "SessionStore",
        {"append": [], "load": []},
        base="claude_agent_sdk",
        imports={"claude_agent_sdk": ["SessionStore"]},
        newer={"claude_agent_sdk": ["fold_session_summary"]},
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
    capabilities = ("owners", "listing", "delete", "values")
    optional = ("listing", "delete", "values")

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._project = f"-home-{_digest(place.owner)}"
        # The sessions whose last change through this connection succeeded. After a crash or an
        # error a summary may lag, and the SDK then does without it.
        self._settled: set[str] = set()

    def _has(self, method: str) -> bool:
        return overrides(self.store, self.api.SessionStore, method)

    def lacks(self) -> list[Capability]:
        methods: dict[Capability, str] = {
            "listing": "list_sessions",
            "delete": "delete",
            "values": "list_subkeys",
        }
        return [claim for claim, method in methods.items() if not self._has(method)]

    def _key(self, session: str, **subpath: str) -> Row:
        return {"project_key": self._project, "session_id": _uuid_of(session), **subpath}

    def _lines(self, session: str, writes: Iterable[Any]) -> list[Row]:
        at = (datetime.now(timezone.utc) - _MIRROR_DELAY).isoformat()
        stamps = {"sessionId": _uuid_of(session), "slug": session, "cwd": self._project}
        return self.transcript.messages(session, writes, line={**stamps, "timestamp": at})

    async def commit(self, session: str, writes: list[Write]) -> None:
        if not writes:
            await self.call(self.store.append, self._key(session), [])
        for is_entry, group in itertools.groupby(writes, lambda it: it["kind"] == "entry"):
            if is_entry:
                await self._change(session, self.store.append, self._lines(session, group))
            else:
                for write in group:
                    await self._write_subagent(session, write)

    async def _change(self, session: str, method: Any, *arguments: object) -> None:
        self._settled.discard(_uuid_of(session))
        await self.call(method, self._key(session), *arguments)
        self._settled.add(_uuid_of(session))

    def _subagent(self, session: str, namespace: str, key: str) -> Row:
        """Each value is the last line of a subagent's transcript."""
        return self._key(session, subpath=f"subagents/agent-{_digest(namespace)}{_digest(key)}")

    async def _write_subagent(self, session: str, write: Mapping[str, Any]) -> None:
        key = self._subagent(session, write["namespace"], write["key"])
        if write["kind"] == "delete-value" and self._has("delete"):
            await self.call(self.store.delete, key)
        else:
            await self.call(self.store.append, key, self._lines(session, [write]))

    async def read(self, session: str, last: int | None) -> list[Entry]:
        lines = await self.call(self.store.load, self._key(session))
        if lines == []:
            unknown = await self.call(self.store.load, self._key(uuid.uuid4().hex))
            expect("load(a key that was never written)", None, unknown)
        return self.transcript.entries("load(key)", lines or [])

    async def _last_write(self, key: Row) -> Row:
        lines = await self.call(self.store.load, key)
        writes = self.transcript.entries("load(a subagent's key)", lines or [])
        write: Any = writes[-1] if writes else {}
        return {write.get("key", ""): write["payload"]} if "payload" in write else {}

    async def value(self, session: str, namespace: str, key: str) -> Value | None:
        found = await self._last_write(self._subagent(session, namespace, key))
        return next(iter(values_under("", found)), None)

    async def values(self, session: str, namespace: str, prefix: str) -> list[Value]:
        payloads: Row = {}
        subpaths = await self.call(self.store.list_subkeys, self._key(session))
        is_settled = _uuid_of(session) in self._settled
        for subpath in subpaths:
            key = self._key(session, subpath=subpath)
            if not subpath.startswith("subagents/") or subpaths.count(subpath) > 1:
                problem = f"expected each subagent's subpath once, got {subpath!r} in {subpaths}"
                raise WrongAnswer(f"list_subkeys(key): {problem}")
            if subpath.startswith(f"subagents/agent-{_digest(namespace)}"):
                found = await self._last_write(key)
                if not found and is_settled and await self.call(self.store.load, key) is None:
                    problem = f"expected only what load finds, got {subpath!r}"
                    raise WrongAnswer(f"list_subkeys(key): {problem}")
                payloads |= found
        return values_under(prefix, payloads)

    async def delete(self, session: str) -> None:
        await self._change(session, self.store.delete)

    async def list_sessions(self) -> list[Meta]:
        listed = await self.call(self.store.list_sessions, self._project)
        names = [await self._name_of(it["session_id"]) for it in listed]
        mtimes = {it["session_id"]: it["mtime"] for it in listed}
        for mtime in mtimes.values():
            if not (math.isfinite(mtime) and mtime > _EARLIEST_MTIME):
                raise WrongAnswer(f"list_sessions: expected an mtime in milliseconds, got {mtime}")
        if self.api.fold_session_summary and self._has("list_session_summaries"):
            await self._verify_summaries(mtimes)
        return [{"id": name} for name in names if name is not None]

    async def _load(self, session_id: str) -> list[Row]:
        key = {"project_key": self._project, "session_id": session_id}
        return await self.call(self.store.load, key) or []

    async def _name_of(self, session_id: str) -> str | None:
        """None for a session with a long name and no lines, which need not be listed."""
        if (name := _short_name(session_id)) is not None:
            return name
        lines = await self._load(session_id)
        slugs = [it["slug"] for it in lines if "slug" in it]
        return slugs[0] if slugs else None if len(session_id) == 36 else session_id

    async def _verify_summaries(self, mtimes: Mapping[str, float]) -> None:
        call = "list_session_summaries(project_key)"
        listed = await self.call(self.store.list_session_summaries, self._project)
        summaries = {it["session_id"]: it for it in listed}
        for it in listed:
            expect(f"{call}: cwd", self._project, it["data"].get("cwd", self._project))
        for session_id in self._settled:
            lines, summary = await self._load(session_id), summaries.get(session_id)
            least = mtimes.get(session_id, _EARLIEST_MTIME)
            if not lines:
                if session_id not in mtimes:
                    expect(f"{call}, for a deleted session", None, summary)
            elif not summary or summary["mtime"] < least:
                got = summary and summary["mtime"]
                raise WrongAnswer(f"{call}: expected an mtime of at least {least}, got {got}")
            else:
                due = self.api.fold_session_summary(None, {"session_id": session_id}, lines[-1:])
                prompts = (it["data"].get("last_prompt") for it in (due, summary))
                expect(f"{call}: last_prompt", *prompts)


serve = _Store.serve
