"""Google ADK's session services. The factory takes a place."""

import json
import uuid
import zlib
from typing import Any

from .._errors import StoreError
from .._payloads import Row
from .._types import Entry, Meta, Place, Value, Write
from ._binding import StoreBinding, overrides, values_under
from ._framework import Framework

__all__ = ["serve"]

_APP = "agent"
# In a session's first state. Shared state outlives a session, so its keys there start with this.
_LIFE = "life"


def _entry(event: Any) -> Entry:
    answer = event.content.parts[0].function_response
    parent, payload = answer.response["parent"], answer.response["payload"]
    return {"id": event.id, "parent": parent, "type": answer.name, "payload": payload}


def _entries(session: Any) -> list[Entry]:
    return [_entry(event) for event in session.events if event.content]


def _under(prefix: str, state: Row) -> Row:
    return {key.removeprefix(prefix): it for key, it in state.items() if key.startswith(prefix)}


def _value_prefix(namespace: str) -> str:
    return f"value {json.dumps(namespace)} "


class _Service(StoreBinding):
    framework = Framework(
        "google-adk",
        "2.13.0",
        "BaseSessionService",
        ["create_session", "get_session", "list_sessions", "delete_session", "append_event"],
        {
            "google.adk.errors.already_exists_error": ["AlreadyExistsError"],
            "google.adk.events.event": ["Event"],
            "google.adk.events.event_actions": ["EventActions"],
            "google.adk.sessions.base_session_service": ["BaseSessionService", "GetSessionConfig"],
            "google.genai.types": ["Content", "Part"],
        },
    )
    # The runner stamps events with its own clock, by which services order them.
    capabilities = (
        *("lifecycle", "listing", "delete", "recent", "owners", "values", "metadata"),
        *("one-write", "permanent-values", "single-writer-sessions"),
    )

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._user = {"app_name": _APP, "user_id": place.owner}
        # As a runner does during an invocation, a connection holds the session that it appends to.
        self._held: dict[str, Any] = {}

    async def _ask(self, method: str, session: str, **named: object) -> Any:
        if not session or session != session.strip():
            raise StoreError("invalid", "ADK trims an id, and replaces an empty one")
        return await self.call(
            getattr(self.store, method), **self._user, session_id=session, **named
        )

    async def _get(self, session: str, last: int | None = None) -> Any:
        config = self.api.GetSessionConfig(num_recent_events=last) if last else None
        found = await self._ask("get_session", session, config=config)
        if found is None:
            raise StoreError("not_found", f"no session {session}")
        return found

    async def _hold(self, session: str) -> Any:
        held = self._held.pop(session, None)
        if held is not None and not self.is_alone:
            ends = (await self._get(session, 1), held)
            now, then = [(it.state.get(_LIFE), [e.id for e in it.events[-1:]]) for it in ends]
            held = held if now == then else None
        return held or await self._get(session)

    async def _append(self, held: Any, **fields: object) -> None:
        event = self.api.Event(author=_APP, invocation_id=f"e-{uuid.uuid4()}", **fields)
        await self.call(self.store.append_event, session=held, event=event)
        if hasattr(self.store, "flush"):
            await self.call(self.store.flush)
        self._held[held.id] = held

    async def create(self, session: str) -> Meta:
        self._held.pop(session, None)
        try:
            made = await self._ask("create_session", session, state={_LIFE: uuid.uuid4().hex})
        except self.api.AlreadyExistsError:
            return await self.open(session)
        return {"id": made.id}

    async def open(self, session: str) -> Meta:
        return {"id": (await self._get(session, 1)).id}

    async def list_sessions(self) -> list[Meta]:
        listed = await self.call(self.store.list_sessions, **self._user)
        return [{"id": it.id} for it in listed.sessions]

    async def delete(self, session: str) -> None:
        self._held.pop(session, None)
        await self._ask("delete_session", session)

    async def commit(self, session: str, writes: list[Write]) -> None:
        if not writes:
            await self.open(session)
        for write in writes:
            held = await self._hold(session)
            if write["kind"] == "entry":
                if not write["id"]:
                    raise StoreError("invalid", "ADK replaces an event's empty id")
                response = {"parent": write["parent"], "payload": write["payload"]}
                part = self.api.Part.from_function_response(name=write["type"], response=response)
                content = self.api.Content(role="user", parts=[part])
                await self._append(held, id=write["id"], content=content)
            elif write["kind"] == "set-value":
                delta = {_value_prefix(write["namespace"]) + write["key"]: write["payload"]}
                await self._append(held, actions=self.api.EventActions(state_delta=delta))

    async def entries(self, session: str) -> list[Entry]:
        return _entries(await self._get(session))

    async def recent(self, session: str, last: int) -> list[Entry]:
        """Some events only change state, so it may take more than `last` of them."""
        asked = last
        while True:
            found = await self._get(session, asked)
            entries = _entries(found)
            if len(entries) >= last or len(found.events) != asked:
                return entries
            asked += last - len(entries)

    async def values(self, session: str, namespace: str, prefix: str) -> list[Value]:
        state = (await self._get(session, 1)).state
        return values_under(prefix, _under(_value_prefix(namespace), state))

    async def value(self, session: str, namespace: str, key: str) -> Value | None:
        found = await self.values(session, namespace, key)
        return next((it for it in found if it["key"] == key), None)

    async def annotate(self, session: str, fields: Row) -> None:
        """Each field goes to the user's state or to the app's, by its name."""
        held, delta = await self._hold(session), {}
        for name, value in fields.items():
            scope = ("user", "app")[zlib.crc32(name.encode()) % 2]
            delta[f"{scope}:{held.state.get(_LIFE)} {name}"] = value
        await self._append(held, actions=self.api.EventActions(state_delta=delta))

    async def metadata(self, session: str) -> Row:
        state = (await self._get(session, 1)).state
        life = f"{state.get(_LIFE)} "
        fields = _under(f"user:{life}", state)
        if overrides(self.store, self.api.BaseSessionService, "get_user_state"):
            own = await self.call(self.store.get_user_state, **self._user)
            if _under(life, own) != fields:
                fields["get_user_state disagrees with get_session"] = True
        fields |= _under(f"app:{life}", state)
        return {name: value for name, value in fields.items() if value is not None}


serve = _Service.serve
