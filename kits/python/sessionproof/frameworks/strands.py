"""Strands' session repositories. The factory takes a place and a session's id.

It may return a repository, or a session manager that has one. The calls are those that
`RepositorySessionManager` makes for an agent.
"""

from types import SimpleNamespace
from typing import Any

from .._errors import StoreError
from .._operations import Capability
from .._payloads import Row
from .._types import Entry, Place, Write
from ._binding import SessionBinding, disagreement, overrides
from ._framework import Framework

__all__ = ["serve"]

_AGENT = "default"
_GRAPH = "default_graph"


def _message(entry: Any) -> Row:
    arguments = {"parent": entry["parent"], "payload": entry["payload"]}
    use = {"toolUseId": entry["id"], "name": entry["type"], "input": arguments}
    return {"role": "assistant", "content": [{"toolUse": use}]}


def _entry(stored: Any) -> Entry:
    use = stored.to_message()["content"][0]["toolUse"]
    parent, payload = use["input"]["parent"], use["input"]["payload"]
    return {"id": use["toolUseId"], "parent": parent, "type": use["name"], "payload": payload}


class _Repository(SessionBinding):
    framework = Framework(
        "strands-agents",
        "1.62.0",
        "SessionRepository",
        ["create_session", "read_agent", "create_message", "list_messages", "update_message"],
        {
            "strands.session.session_repository": ["SessionRepository"],
            "strands.types.session": ["Session", "SessionAgent", "SessionMessage", "SessionType"],
        },
    )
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

    async def _ask(self, method: str, session: str, *arguments: object, **named: object) -> Any:
        repository = await self.store(session)
        return await self.call(getattr(repository, method), session, *arguments, **named)

    async def lacks(self) -> list[Capability]:
        repository, base = await self.store("first"), self.api.SessionRepository
        methods: dict[Capability, str] = {"delete": "delete_session", "alarms": "read_multi_agent"}
        return [claim for claim, it in methods.items() if not overrides(repository, base, it)]

    async def _agent(self, session: str) -> Any:
        if await self._ask("read_session", session) is None:
            return None
        return await self._ask("read_agent", session, _AGENT)

    async def _messages(self, session: str) -> list[Any]:
        if await self._agent(session) is None:
            return []
        return list(await self._ask("list_messages", session, _AGENT, offset=0))

    async def _start_agent(self, session: str) -> Any:
        """The stored agent, or None if it has only now been created."""
        if await self._ask("read_session", session) is None:
            new = self.api.Session(session_id=session, session_type=self.api.SessionType.AGENT)
            await self.call((await self.store(session)).create_session, new)
        elif (agent := await self._ask("read_agent", session, _AGENT)) is not None:
            return agent
        await self._ask("create_agent", session, self._new_agent({}))
        return None

    def _new_agent(self, state: Row) -> object:
        manager = {"__name__": "SlidingWindowConversationManager", "removed_message_count": 0}
        return self.api.SessionAgent(_AGENT, state=state, conversation_manager_state=manager)

    async def _is_next(self, session: str, index: int) -> bool:
        before, at = [await self._ask("read_message", session, _AGENT, index - it) for it in (1, 0)]
        return before is not None and at is None

    async def _append(self, session: str, entry: Entry) -> None:
        index = self._next_index.pop(session, None)
        if index is None or not (self.is_alone or await self._is_next(session, index)):
            messages = await self._messages(session) if await self._start_agent(session) else []
            index = messages[-1].message_id + 1 if messages else 0
        message = self.api.SessionMessage.from_message(_message(entry), index)
        await self._ask("create_message", session, _AGENT, message)
        self._next_index[session] = index + 1

    async def commit(self, session: str, writes: list[Write]) -> None:
        for write in writes:
            if write["kind"] == "entry":
                await self._append(session, write)
            elif write["kind"] == "alarm":
                await self._save_graph(session, {"id": _GRAPH, "type": "graph", "at": write["at"]})

    async def _save_graph(self, session: str, state: Row) -> None:
        await self._start_agent(session)
        is_new = await self._ask("read_multi_agent", session, _GRAPH) is None
        graph = SimpleNamespace(id=_GRAPH, serialize_state=lambda: state)
        await self._ask("create_multi_agent" if is_new else "update_multi_agent", session, graph)

    async def alarm(self, session: str) -> int | None:
        state = await self._ask("read_multi_agent", session, _GRAPH)
        return None if state is None else state["at"]

    async def entries(self, session: str) -> list[Entry]:
        return [*map(_entry, await self._messages(session))]

    async def recent(self, session: str, last: int) -> list[Entry]:
        """As an agent is restored whose conversation manager has dropped the earlier messages."""
        count = len(await self._messages(session))
        if not count:
            return []
        offset = max(count - last, 0)
        rest = await self._ask("list_messages", session, _AGENT, offset=offset)
        page = await self._ask("list_messages", session, _AGENT, limit=1, offset=offset)
        one = rest and await self._ask("read_message", session, _AGENT, rest[0].message_id)
        entries = [*map(_entry, rest)]
        if [*map(_entry, page)] != entries[:1]:
            entries.append(disagreement("list_messages(limit=1) is wrong"))
        elif rest and (one is None or _entry(one) != entries[0]):
            entries.append(disagreement("read_message is wrong"))
        return entries

    async def update(self, session: str, entry_id: str, payload: object) -> None:
        for stored in await self._messages(session):
            if (entry := _entry(stored))["id"] == entry_id:
                # A copy, since a repository may hand out what it holds.
                redacted = self.api.SessionMessage.from_message(stored.message, stored.message_id)
                redacted.redact_message = _message({**entry, "payload": payload})
                await self._ask("update_message", session, _AGENT, redacted)
                return
        raise StoreError("not_found", f"no entry {entry_id}")

    async def annotate(self, session: str, fields: Row) -> None:
        agent = await self._start_agent(session)
        merged = {**(agent.state if agent else {}), **fields}
        state = {name: value for name, value in merged.items() if value is not None}
        await self._ask("update_agent", session, self._new_agent(state))

    async def metadata(self, session: str) -> Row:
        agent = await self._agent(session)
        return dict(agent.state) if agent else {}

    async def delete(self, session: str) -> None:
        self._next_index.pop(session, None)
        if await self._ask("read_session", session) is not None:
            await self._ask("delete_session", session)


serve = _Repository.serve
