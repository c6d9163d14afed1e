"""Strands has no repository in memory. This one keeps the same JSON that its own keep in files."""

import json
from typing import Any

from strands.session.session_repository import SessionRepository
from strands.types.session import Session, SessionAgent, SessionMessage

from ..._payloads import Row
from .fuse import Fuse


class Repository(SessionRepository):
    """For one session."""

    def __init__(self, fuse: Fuse) -> None:
        self._fuse = fuse
        self._records: dict[tuple[Any, ...], str] = {}

    def _write(self, record: Row, *key: object) -> None:
        self._fuse.burn()
        self._records[key] = json.dumps(record)

    def _read(self, decode: Any, *key: object) -> Any:
        return decode(json.loads(self._records[key])) if key in self._records else None

    def create_session(self, session: Any, **_: object) -> Any:
        self._write(session.to_dict(), "session")
        return session

    def read_session(self, session_id: str, **_: object) -> Any:
        return self._read(Session.from_dict, "session")

    def delete_session(self, session_id: str, **_: object) -> None:
        self._fuse.burn()
        self._records.clear()

    def create_agent(self, session_id: str, session_agent: Any, **_: object) -> None:
        self._write(session_agent.to_dict(), "agent", session_agent.agent_id)

    def read_agent(self, session_id: str, agent_id: str, **_: object) -> Any:
        return self._read(SessionAgent.from_dict, "agent", agent_id)

    def create_message(
        self, session_id: str, agent_id: str, session_message: Any, **_: object
    ) -> None:
        self._write(session_message.to_dict(), "message", agent_id, session_message.message_id)

    def read_message(self, session_id: str, agent_id: str, message_id: int, **_: object) -> Any:
        return self._read(SessionMessage.from_dict, "message", agent_id, message_id)

    def list_messages(
        self, session_id: str, agent_id: str, limit: int | None = None, offset: int = 0, **_: object
    ) -> list[Any]:
        keys = sorted(it for it in self._records if it[:2] == ("message", agent_id))
        return [self._read(SessionMessage.from_dict, *it) for it in keys[offset:][:limit]]

    def create_multi_agent(self, session_id: str, multi_agent: Any, **_: object) -> None:
        self._write(multi_agent.serialize_state(), "multi-agent", multi_agent.id)

    def read_multi_agent(self, session_id: str, multi_agent_id: str, **_: object) -> Any:
        return self._read(dict, "multi-agent", multi_agent_id)

    update_agent, update_message = create_agent, create_message
    update_multi_agent = create_multi_agent
