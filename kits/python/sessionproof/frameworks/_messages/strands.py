"""Strands' messages, each in the record that a session manager makes for it."""

import copy
from datetime import datetime
from types import SimpleNamespace
from typing import Any

from ..._payloads import Row
from .. import _stand_ins
from .._answers import is_same_time
from .._transcript import Kinds, Note
from .samples import PDF, PNG, SIGNATURE, THOUGHT, encoded

_IMAGE = {"image": {"format": "png", "source": {"bytes": PNG}}}


def _record(api: SimpleNamespace, note: Note, role: str, *content: Row, **own: object) -> object:
    message = {"role": role, "content": [*content], "tracking_id": note.uuid, **own}
    at = note.data["at"]
    return api.SessionMessage(message, note.data["index"], created_at=at, updated_at=at)


def _user(api: SimpleNamespace, note: Note) -> object:
    return _record(api, note, "user", {"text": note.text})


def _user_with_files(api: SimpleNamespace, note: Note) -> object:
    document = {"document": {"format": "pdf", "name": "bill", "source": {"bytes": PDF}}}
    cache = {"cachePoint": {"type": "default"}}
    return _record(api, note, "user", {"text": note.text}, _IMAGE, document, cache)


def _answer(api: SimpleNamespace, note: Note) -> object:
    thought = {"reasoningText": {"text": THOUGHT, "signature": encoded(SIGNATURE)}}
    reasoning = [{"reasoningContent": it} for it in (thought, {"redactedContent": SIGNATURE})]
    usage = {"usage": {"inputTokens": 12, "outputTokens": 5, "totalTokens": 17}}
    return _record(api, note, "assistant", *reasoning, {"text": note.text}, metadata=usage)


def _tool_uses(api: SimpleNamespace, note: Note) -> object:
    first = {"toolUseId": note.id("tooluse_a"), "name": "look_up", "input": {"query": note.text}}
    second = {"toolUseId": note.id("tooluse_b"), "name": "add", "input": {"terms": [1, 2.5]}}
    return _record(api, note, "assistant", {"toolUse": first}, {"toolUse": second})


def _result(api: SimpleNamespace, note: Note, status: str, *content: Row) -> object:
    result = {"toolUseId": note.id("tooluse_a"), "status": status, "content": [*content]}
    return _record(api, note, "user", {"toolResult": result})


def _is_same_instant(due: str, got: Any) -> bool:
    try:
        instant = datetime.fromisoformat(got.replace("Z", "+00:00")).timestamp()
    except (AttributeError, ValueError):
        return False
    return is_same_time(datetime.fromisoformat(due).timestamp(), instant)


def _forgive(due: Any, got: Any) -> Any:
    """The time of the last update is the repository's to set, and so is the form of a time."""
    got = copy.copy(got)
    got.updated_at = due.updated_at
    if _is_same_instant(due.created_at, got.created_at):
        got.created_at = due.created_at
    return got


KINDS = Kinds(
    [
        *(_user, _user_with_files, _answer, _tool_uses),
        lambda api, note: _result(api, note, "error", {"text": note.text}, _IMAGE),
    ],
    lambda api, note: _result(api, note, "success", {"json": note.data}, {"text": note.output}),
    stand_in=_stand_ins.strands,
    forgive=_forgive,
)
