"""Google ADK's session services. The factory takes a place."""

import json
import time
import uuid
import zlib
from typing import Any

from .._errors import StoreError
from .._payloads import Row
from .._types import Entry, Meta, Place, Value, Write
from ._answers import expect
from ._binding import StoreBinding, overrides, values_under
from ._framework import Framework
from ._messages.google_adk import IMPORTS, KINDS, NEWER, STATE_AUTHOR
from ._scenarios.google_adk import SCENARIOS, in_memory

__all__ = ["serve"]

_APP = "agent"
# In a session's first state. Shared state outlives a session, so its keys there start with this.
_LIFE = "life"


def _under(prefix: str, state: Row) -> Row:
    return {key.removeprefix(prefix): it for key, it in state.items() if key.startswith(prefix)}


def _value_prefix(namespace: str) -> str:
    return f"value {json.dumps(namespace)} "


class _Service(StoreBinding):
    framework = Framework(
        "google-adk",
        "2.13.0",
        "BaseSessionService",
        {
            "create_session": ["session_id", "state"],
            "get_session": ["config"],
            "list_sessions": [],
            "delete_session": [],
            "append_event": ["session", "event"],
        },
        base="google.adk.sessions.base_session_service",
        imports={
            **IMPORTS,
            "google.adk.sessions.base_session_service": ["BaseSessionService", "GetSessionConfig"],
        },
        newer={**NEWER, "google.adk.errors.already_exists_error": ["AlreadyExistsError"]},
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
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

    async def connect(self) -> None:
        await super().connect()
        self._open.push_async_callback(self.flush)

    async def flush(self) -> None:
        """The runner calls this only when it is closed."""
        if hasattr(self.store, "flush"):
            await self.call(self.store.flush)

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

    async def _append(self, held: Any, event: Any) -> None:
        ids, delta = [*(it.id for it in held.events[-1:]), event.id], {**event.actions.state_delta}
        await self.call(self.store.append_event, session=held, event=event)
        # The model's next request is built from the caller's own object.
        call = "after append_event, session"
        expect(f"{call}.events[-2:]: ids", ids, [it.id for it in held.events[-2:]])
        expect(f"{call}.state", delta, {key: held.state.get(key) for key in delta})
        self._held[held.id] = held

    async def _change_state(self, held: Any, delta: Row) -> None:
        own = {"author": STATE_AUTHOR, "invocation_id": f"e-{uuid.uuid4()}"}
        await self._append(
            held, self.api.Event(**own, actions=self.api.EventActions(state_delta=delta))
        )

    async def create(self, session: str) -> Meta:
        self._held.pop(session, None)
        taken = self.api.AlreadyExistsError or ()
        # A release without this error leaves it to the caller to look first.
        if not taken and await self._ask("get_session", session):
            return await self.open(session)
        try:
            made = await self._ask("create_session", session, state={_LIFE: uuid.uuid4().hex})
        except taken:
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
                await self._append(held, self.transcript.message(session, write, at=time.time()))
            elif write["kind"] == "set-value":
                delta = {_value_prefix(write["namespace"]) + write["key"]: write["payload"]}
                await self._change_state(held, delta)

    async def read(self, session: str, last: int | None) -> list[Entry]:
        async def events(count: int | None) -> Any:
            return (await self._get(session, count)).events

        if last is None:
            return self.transcript.entries("get_session().events", await events(None))
        return await self.transcript.tail("get_session(num_recent_events={}).events", last, events)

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
        await self._change_state(held, delta)

    async def metadata(self, session: str) -> Row:
        state = (await self._get(session, 1)).state
        life = f"{state.get(_LIFE)} "
        fields = _under(f"user:{life}", state)
        if overrides(self.store, self.api.BaseSessionService, "get_user_state"):
            own = await self.call(self.store.get_user_state, **self._user)
            expect("get_user_state(), beside get_session().state", fields, _under(life, own))
        fields |= _under(f"app:{life}", state)
        return {name: value for name, value in fields.items() if value is not None}


serve = _Service.serve
