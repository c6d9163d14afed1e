"""LangChain's messages, which LangGraph's state holds too."""

import copy
from types import SimpleNamespace
from typing import Any

from .. import _stand_ins
from .._transcript import Kinds, Note
from .samples import PNG_URL, SIGNATURE, THOUGHT, encoded

_REPEAT = "yes"
IMPORTS = {
    "langchain_core.messages": [
        *("AIMessage", "AIMessageChunk", "ChatMessage"),
        *("HumanMessage", "SystemMessage", "ToolMessage"),
    ]
}


def _human(api: SimpleNamespace, note: Note) -> object:
    return api.HumanMessage(note.text, id=note.uuid)


def _human_with_image(api: SimpleNamespace, note: Note) -> object:
    image = {"type": "image_url", "image_url": {"url": PNG_URL, "detail": "low"}}
    return api.HumanMessage([{"type": "text", "text": note.text}, image], id=note.uuid, name="ann")


def _system(api: SimpleNamespace, note: Note) -> object:
    return api.SystemMessage(note.text, id=note.uuid)


def _other_role(api: SimpleNamespace, note: Note) -> object:
    return api.ChatMessage(note.text, role="critic", id=note.uuid)


def _answer(api: SimpleNamespace, note: Note) -> object:
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": encoded(SIGNATURE)}
    return api.AIMessage(
        [thinking, {"type": "text", "text": note.text}],
        id=note.id("run-"),
        additional_kwargs={"refusal": None},
        response_metadata={"model_name": "model-1", "finish_reason": "stop"},
        usage_metadata={"input_tokens": 12, "output_tokens": 5, "total_tokens": 17},
    )


def _streamed_answer(api: SimpleNamespace, note: Note) -> object:
    return api.AIMessageChunk(note.text, id=note.id("run-"))


def _tool_calls(api: SimpleNamespace, note: Note) -> object:
    calls = [
        {"id": note.id("call_a"), "name": "look_up", "args": {"query": note.text}},
        {"id": note.id("call_b"), "name": "add", "args": {"terms": [1, 2.5], "exact": True}},
    ]
    invalid = {"id": note.id("call_c"), "name": "add", "args": '{"terms": [', "error": "cut short"}
    return api.AIMessage("", id=note.id("run-"), tool_calls=calls, invalid_tool_calls=[invalid])


def _tool_result(api: SimpleNamespace, note: Note) -> object:
    call = {"tool_call_id": note.id("call_a"), "name": "look_up"}
    return api.ToolMessage(note.text, **call, status="error", artifact={"rows": [3]}, id=note.uuid)


def _structured(api: SimpleNamespace, note: Note) -> object:
    call = {"tool_call_id": note.id("call_a"), "name": "look_up"}
    return api.ToolMessage(note.output, **call, artifact=note.data, id=note.uuid)


def _forgive(due: Any, got: Any) -> Any:
    """A repeat is sent with no id. LangChain or the history may give it one."""
    if due.content == _REPEAT and hasattr(got, "id"):
        got = copy.copy(got)
        got.id = due.id
    return got


KINDS = Kinds(
    [
        *(_human, _human_with_image, _system, _other_role),
        *(_answer, _streamed_answer, _tool_calls, _tool_result),
    ],
    _structured,
    stand_in=_stand_ins.langchain,
    repeat=lambda api: api.HumanMessage(_REPEAT),
    forgive=_forgive,
)
