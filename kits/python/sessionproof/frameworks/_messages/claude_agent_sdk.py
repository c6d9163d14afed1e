"""Lines of the transcripts that the Claude Agent SDK mirrors to a store."""

from types import SimpleNamespace

from ..._payloads import Row
from .. import _stand_ins
from .._transcript import Kinds, Note
from .samples import PNG, SIGNATURE, THOUGHT, encoded

_IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": encoded(PNG)},
}


def _line(note: Note, kind: str, **own: object) -> Row:
    is_subagents = "namespace" in note.entry
    line = {"type": kind, **note.data["line"], "isSidechain": is_subagents, "parentUuid": None}
    # Titles, tags and the like have no uuid, and a store must keep every one of them.
    if note.entry.get("type") == "message":
        line["uuid"] = note.uuid
    return {**line, "lastPrompt": note.uuid, **own}


def _user(_: SimpleNamespace, note: Note) -> Row:
    return _line(note, "user", message={"role": "user", "content": note.text})


def _user_with_image(_: SimpleNamespace, note: Note) -> Row:
    content = [{"type": "text", "text": note.text}, _IMAGE]
    return _line(note, "user", message={"role": "user", "content": content})


def _assistant(_: SimpleNamespace, note: Note) -> Row:
    content = [
        {"type": "thinking", "thinking": THOUGHT, "signature": encoded(SIGNATURE)},
        {"type": "text", "text": note.text},
        {"type": "tool_use", "id": note.id("toolu_"), "name": "Read", "input": {"limit": 20}},
    ]
    usage = {"input_tokens": 12, "output_tokens": 5}
    message = {"id": note.id("msg_"), "role": "assistant", "content": content, "usage": usage}
    return _line(note, "assistant", message={**message, "stop_reason": "tool_use"})


def _tool_result(note: Note, text: str, **own: object) -> Row:
    result = {"type": "tool_result", "tool_use_id": note.id("toolu_"), "is_error": False}
    content = [{**result, "content": [{"type": "text", "text": text}, _IMAGE]}]
    return _line(note, "user", message={"role": "user", "content": content}, **own)


def _compaction(_: SimpleNamespace, note: Note) -> Row:
    own = {"subtype": "compact_boundary", "compactMetadata": {"trigger": "auto", "preTokens": 9}}
    return _line(note, "system", content=note.text, **own)


KINDS = Kinds(
    [_user, _user_with_image, _assistant, lambda _, it: _tool_result(it, it.text), _compaction],
    lambda _, note: _tool_result(note, note.output, toolUseResult=note.data),
    stand_in=_stand_ins.claude_agent_sdk,
    repeat=lambda _: {"type": "tag", "tag": "urgent"},
)
