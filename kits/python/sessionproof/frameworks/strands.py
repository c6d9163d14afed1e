"""Strands' session repositories. The factory takes a place and a session's id.

It may return a repository, or a session manager that has one. The calls are those that
`RepositorySessionManager` makes for an agent.
"""

import copy
from datetime import datetime, timezone
from types import SimpleNamespace
from typing import Any

from .._errors import StoreError
from .._operations import Capability
from .._payloads import Row
from .._types import Entry, Place, Write
from . import _stand_ins
from ._answers import NOTHING, WrongAnswer, expect
from ._binding import SessionBinding, overrides
from ._framework import Framework
from ._messages.strands import KINDS
from ._scenarios.strands import SCENARIOS, in_memory
from ._transcript import Note, role_of

__all__ = ["serve"]

# The second agent of a session has a log of its own, with a message for each answer of the first.
_AGENT, _REVIEWER = "default", "reviewer"
_REVIEW = {"text": "Approved by the reviewer."}
_GRAPH = "default_graph"
# Stamps the first message of an agent that an earlier binding made, with no internal state.
_BARE = "is_agent_bare"


def _as_shown(stored: Any) -> Any:
    """A record whose message is the one that an agent is given."""
    shown = copy.copy(stored)
    shown.message, shown.redact_message = stored.to_message(), None
    return shown


def _graph_state(at: int | None) -> Row:
    nodes = {"completed_nodes": ["plan"], "next_nodes_to_execute": ["act"]}
    return {"id": _GRAPH, "type": "graph", "status": "interrupted", **nodes, "due": at}


class _Repository(SessionBinding):
    framework = Framework(
        "strands-agents",
        "1.62.0",
        "SessionRepository",
        {
            **{it: [] for it in ("create_session", "read_agent", "create_message")},
            **{"list_messages": ["limit", "offset"], "update_message": []},
        },
        base="strands.session.session_repository",
        imports={
            "strands.session.session_repository": ["SessionRepository"],
            "strands.types.session": ["Session", "SessionAgent", "SessionMessage", "SessionType"],
        },
        newer={"strands.types.session": ["SessionAgent._internal_state"]},
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
    # The agent numbers its messages itself.
    capabilities = (
        *("delete", "update", "recent", "metadata", "alarms"),
        *("one-write", "single-writer-sessions"),
    )
    optional = ("delete", "alarms")

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._next_index: dict[str, int] = {}

    def unwrap(self, made: Any) -> Any:
        return getattr(made, "session_repository", made)

    async def for_framework(self, session: str) -> Any:
        """A new manager, as a server makes for each request: one restores an agent only once."""
        from strands.session.repository_session_manager import RepositorySessionManager

        return await self.call(RepositorySessionManager, session, await self.store_of(session))

    async def _ask(self, method: str, session: str, *arguments: object, **named: object) -> Any:
        repository = await self.store_of(session)
        return await self.call(getattr(repository, method), session, *arguments, **named)

    async def lacks(self) -> list[Capability]:
        repository, base = await self.store_of("first"), self.api.SessionRepository
        methods: dict[Capability, str] = {"delete": "delete_session", "alarms": "read_multi_agent"}
        return [claim for claim, it in methods.items() if not overrides(repository, base, it)]

    async def _agent(self, session: str) -> Any:
        if await self._ask("read_session", session) is None:
            return None
        return await self._ask("read_agent", session, _AGENT)

    async def _messages(self, session: str, agent: str = _AGENT) -> list[Any]:
        return list(await self._ask("list_messages", session, agent, offset=0))

    def _entries(self, call: str, records: list[Any]) -> list[Entry]:
        return self.transcript.entries(call, map(_as_shown, records))

    def _record(
        self, session: str, entry: Entry, index: int, at: str | None = None, **stamps: object
    ) -> Any:
        at = at or datetime.now(timezone.utc).isoformat()
        return self.transcript.message(session, entry, index=index, at=at, **stamps)

    async def _start_agent(self, session: str) -> Any:
        """The stored agent, or None if it has only now been created."""
        if await self._ask("read_session", session) is None:
            new = self.api.Session(session_id=session, session_type=self.api.SessionType.AGENT)
            await self.call((await self.store_of(session)).create_session, new)
        elif (agent := await self._ask("read_agent", session, _AGENT)) is not None:
            return agent
        await self._ask("create_agent", session, self._new_agent(_AGENT, {}))
        return None

    def _new_agent(self, agent: str, state: Row) -> Any:
        manager = {"__name__": "SlidingWindowConversationManager", "removed_message_count": 0}
        made = self.api.SessionAgent(agent, state=state, conversation_manager_state=manager)
        if getattr(self.api, "SessionAgent._internal_state"):
            asked = {"id": "v1:approve", "name": "approve", "reason": [agent], "response": None}
            waiting = {"interrupts": {asked["id"]: asked}, "context": {}, "activated": True}
            made._internal_state = {"interrupt_state": waiting}
        return made

    def _verify_agent(self, agent: str, stored: Any, first: Any) -> None:
        due, names = self._new_agent(agent, {}), ["agent_id", "conversation_manager_state"]
        # Its first message tells whether the release that made the agent had this field.
        note = self.transcript.note(f"list_messages({agent!r})[0]", _as_shown(first))
        had_it = note and note.has("SessionAgent._internal_state") and _BARE not in note.data
        if had_it and hasattr(due, "_internal_state"):
            names.append("_internal_state")
        for name in names:
            got = getattr(stored, name, NOTHING)
            expect(f"read_agent({agent!r}).{name}", getattr(due, name), got)

    async def _is_next(self, session: str, index: int) -> bool:
        before, at = [await self._ask("read_message", session, _AGENT, index - it) for it in (1, 0)]
        return before is not None and at is None

    async def _append(self, session: str, entry: Entry) -> None:
        index, stamps = self._next_index.pop(session, None), {}
        if index is None or not (self.is_alone or await self._is_next(session, index)):
            agent = await self._start_agent(session)
            messages = await self._messages(session) if agent else []
            index = messages[-1].message_id + 1 if messages else 0
            if agent and not messages and not getattr(agent, "_internal_state", True):
                stamps[_BARE] = True
        if role_of(entry) == "assistant":
            await self._review(session, entry)
        record = self._record(session, entry, index, None, **stamps)
        await self._ask("create_message", session, _AGENT, record)
        self._next_index[session] = index + 1

    async def _review(self, session: str, entry: Entry) -> None:
        reviews = []
        if await self._ask("read_agent", session, _REVIEWER) is None:
            await self._ask("create_agent", session, self._new_agent(_REVIEWER, {}))
        else:
            reviews = await self._messages(session, _REVIEWER)
        review: Entry = {**entry, "payload": _REVIEW}
        index = reviews[-1].message_id + 1 if reviews else 0
        await self._ask("create_message", session, _REVIEWER, self._record(session, review, index))

    async def _verify_reviews(self, session: str, entries: list[Entry]) -> None:
        call = f"list_messages({_AGENT!r})"
        if strays := [it["id"] for it in entries if it.get("payload") == _REVIEW]:
            raise WrongAnswer(f"{call}: expected its own, got {_REVIEWER!r}'s on {strays} too")
        answers = {it["id"] for it in entries if role_of(it) == "assistant"}
        if not answers:
            return
        records, call = await self._messages(session, _REVIEWER), f"list_messages({_REVIEWER!r})"
        reviews = self._entries(call, records)
        if answers - {it["id"] for it in reviews} or any(
            it["payload"] != _REVIEW for it in reviews
        ):
            got = [it["id"] for it in reviews]
            raise WrongAnswer(f"{call}: expected its own on {sorted(answers)}, got some on {got}")
        self._verify_agent(_REVIEWER, await self._ask("read_agent", session, _REVIEWER), records[0])

    async def commit(self, session: str, writes: list[Write]) -> None:
        for write in writes:
            if write["kind"] == "entry":
                await self._append(session, write)
            elif write["kind"] == "alarm":
                await self._save_graph(session, _graph_state(write["at"]))

    async def _save_graph(self, session: str, state: Row) -> None:
        await self._start_agent(session)
        is_new = await self._ask("read_multi_agent", session, _GRAPH) is None
        graph = SimpleNamespace(id=_GRAPH, serialize_state=lambda: state)
        await self._ask("create_multi_agent" if is_new else "update_multi_agent", session, graph)

    async def alarm(self, session: str) -> int | None:
        state = await self._ask("read_multi_agent", session, _GRAPH)
        if state is None:
            return None
        # The stand-in for a state had only its time, under another name.
        at: int | None = state.get("due", state.get("at"))
        if "at" in state:
            return at
        # A repository may keep its own keys beside those of the state.
        due = _graph_state(at)
        expect("read_multi_agent()", due, {name: state.get(name, NOTHING) for name in due})
        return at

    async def read(self, session: str, last: int | None) -> list[Entry]:
        agent = await self._agent(session)
        records = await self._messages(session) if agent else []
        if not records:
            return []
        if last is not None:
            return await self._window(session, max(len(records) - last, 0))
        entries = self._entries(f"list_messages({_AGENT!r})", records)
        self._verify_agent(_AGENT, agent, records[0])
        own = [
            it
            for it, stored in zip(entries, records, strict=True)
            if not _stand_ins.strands(_as_shown(stored))
        ]
        await self._verify_reviews(session, own)
        return entries

    async def _window(self, session: str, offset: int) -> list[Entry]:
        """As an agent is restored whose conversation manager has dropped the earlier messages."""
        rest = await self._ask("list_messages", session, _AGENT, offset=offset)
        page = await self._ask("list_messages", session, _AGENT, limit=1, offset=offset)
        ids = [[it.message_id for it in each] for each in (rest[:1], page)]
        expect(f"list_messages(limit=1, offset={offset}): message_ids", *ids)
        for stored in page:
            one = await self._ask("read_message", session, _AGENT, stored.message_id)
            call = f"read_message({stored.message_id}).to_message()"
            expect(call, stored.to_message(), one and one.to_message())
        return self._entries(f"list_messages(offset={offset})", rest)

    async def update(self, session: str, entry_id: str, payload: object) -> None:
        for stored in await self._messages(session) if await self._agent(session) else []:
            note = self.transcript.note(f"list_messages({_AGENT!r})[…]", _as_shown(stored))
            if note and note.entry["id"] == entry_id:
                entry: Entry = {**note.entry, "payload": payload}  # type: ignore[typeddict-item]
                # A copy, since a repository may hand out what it holds.
                redacted = copy.copy(stored)
                redacted.redact_message = await self._redaction(session, entry, note)
                await self._ask("update_message", session, _AGENT, redacted)
                return
        raise StoreError("not_found", f"no entry {entry_id}")

    async def _redaction(self, session: str, entry: Entry, of: Note) -> object:
        if of.is_stand_in:
            return _stand_ins.strands_message(entry)
        if role_of(entry) == "assistant":
            await self._review(session, entry)
        stamps = {_BARE: True} if _BARE in of.data else {}
        return self._record(session, entry, of.data["index"], of.data["at"], **stamps).message

    async def annotate(self, session: str, fields: Row) -> None:
        agent = await self._start_agent(session)
        merged = {**(agent.state if agent else {}), **fields}
        state = {name: value for name, value in merged.items() if value is not None}
        await self._ask("update_agent", session, self._new_agent(_AGENT, state))

    async def metadata(self, session: str) -> Row:
        agent = await self._agent(session)
        return dict(agent.state) if agent else {}

    async def delete(self, session: str) -> None:
        self._next_index.pop(session, None)
        if await self._ask("read_session", session) is not None:
            await self._ask("delete_session", session)


serve = _Repository.serve
