"""The events that ADK's runner appends to a session."""

from types import SimpleNamespace
from typing import Any

from ..._payloads import Row
from .. import _stand_ins
from .._answers import is_same_time
from .._transcript import Kinds, Note
from .samples import PNG, SIGNATURE, THOUGHT, URL

# The author of the events that only change state.
STATE_AUTHOR = "callback"
IMPORTS = {
    "google.adk.events.event": ["Event"],
    "google.adk.events.event_actions": ["EventActions"],
}
_RARE_FIELDS: Row = {
    "custom_metadata": {"trace": [1, "a"]},
    "usage_metadata": {"prompt_token_count": 12, "total_token_count": 17},
    "grounding_metadata": {"web_search_queries": ["refund policy"]},
    "citation_metadata": {"citations": [{"uri": URL}]},
    "input_transcription": {"text": "What is the total?"},
    "output_transcription": {"text": "Twelve."},
    "finish_reason": "MAX_TOKENS",
    "model_version": "model-1",
    "error_code": "MAX_TOKENS",
    "error_message": "The answer was cut short.",
    "turn_complete": True,
    "interrupted": True,
}
_RARE_ACTIONS: Row = {
    "skip_summarization": True,
    "escalate": True,
    "end_of_agent": True,
    "agent_state": {"current_sub_agent": "billing"},
    "requested_tool_confirmations": {"call": {"hint": "Refund?", "payload": {"amount": 5}}},
}
NEWER = {
    "google.adk.events.event": [f"Event.{it}" for it in _RARE_FIELDS],
    "google.adk.events.event_actions": [f"EventActions.{it}" for it in _RARE_ACTIONS],
    "google.genai.types": ["Part.thought_signature"],
}


def _event(api: SimpleNamespace, note: Note, role: str, parts: list[Row], **own: Any) -> object:
    stamps = {"id": note.entry["id"], "invocation_id": note.id("e-"), "timestamp": note.data["at"]}
    return api.Event(**{"author": "agent", **own}, **stamps, content={"role": role, "parts": parts})


def _user(api: SimpleNamespace, note: Note) -> object:
    return _event(api, note, "user", [{"text": note.text}], author="user")


def _user_with_files(api: SimpleNamespace, note: Note) -> object:
    image = {"inline_data": {"mime_type": "image/png", "data": PNG}}
    file = {"file_data": {"mime_type": "application/pdf", "file_uri": URL}}
    return _event(api, note, "user", [{"text": note.text}, image, file], author="user")


def _answer(api: SimpleNamespace, note: Note) -> object:
    parts: list[Row] = [{"text": THOUGHT, "thought": True}, {"text": note.text}]
    actions = {"state_delta": {"answer": note.uuid}, "artifact_delta": {"bill.pdf": 2}}
    return _event(api, note, "model", parts, actions=actions, branch="root.agent")


def _function_calls(api: SimpleNamespace, note: Note) -> object:
    first, second = note.id("adk-a"), note.id("adk-b")
    parts: list[Row] = [
        {"function_call": {"id": first, "name": "look_up", "args": {"query": note.text}}},
        {"function_call": {"id": second, "name": "approve", "args": {"amount": 2.5}}},
    ]
    if note.has("Part.thought_signature"):
        parts[0]["thought_signature"] = SIGNATURE
    return _event(api, note, "model", parts, long_running_tool_ids={second})


def _transfer(api: SimpleNamespace, note: Note) -> object:
    call = {"id": note.id("adk-a"), "name": "transfer_to_agent"}
    parts = [{"function_response": {**call, "response": {"result": note.text}}}]
    return _event(api, note, "user", parts, actions={"transfer_to_agent": "billing"})


def _code(api: SimpleNamespace, note: Note) -> object:
    code = {"executable_code": {"language": "PYTHON", "code": "print(about)"}}
    result = {"code_execution_result": {"outcome": "OUTCOME_OK", "output": note.text}}
    return _event(api, note, "model", [code, result])


def _structured(api: SimpleNamespace, note: Note) -> object:
    call = {"id": note.id("adk-a"), "name": "look_up"}
    response = {"function_response": {**call, "response": note.data}}
    parts: list[Row] = [response, {"text": note.output}]
    if not note.is_elaborate:
        return _event(api, note, "user", parts)
    own, actions = (
        {name: it for name, it in rare.items() if note.has(f"{model}.{name}")}
        for model, rare in (("Event", _RARE_FIELDS), ("EventActions", _RARE_ACTIONS))
    )
    return _event(api, note, "user", parts, **own, actions=actions)


def _forgive(due: Any, got: Any) -> Any:
    """A database keeps a time in its own unit, and a column for a flag may have a default."""
    flags = ("partial", "turn_complete", "interrupted", "long_running_tool_ids")
    same: Row = {name: None for name in flags if not (getattr(due, name) or getattr(got, name))}
    if is_same_time(due.timestamp, got.timestamp):
        same["timestamp"] = due.timestamp
    return got.model_copy(update=same)


KINDS = Kinds(
    [_user, _user_with_files, _answer, _function_calls, _transfer, _code],
    _structured,
    stand_in=_stand_ins.google_adk,
    is_aside=lambda event: event.author == STATE_AUTHOR or _stand_ins.is_adk_state_change(event),
    forgive=_forgive,
)
