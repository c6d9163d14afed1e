"""Items of the Responses API, as the OpenAI Agents SDK's runner saves them."""

from types import SimpleNamespace
from typing import Any

from ..._payloads import Row
from .. import _stand_ins
from .._transcript import Kinds, Note
from .samples import PDF, PNG_URL, SIGNATURE, THOUGHT, URL, encoded


def _user(_: SimpleNamespace, note: Note) -> Row:
    return {"role": "user", "content": note.text}


def _user_with_files(_: SimpleNamespace, note: Note) -> Row:
    content = [
        {"type": "input_text", "text": note.text},
        {"type": "input_image", "image_url": PNG_URL, "detail": "low"},
        {"type": "input_file", "filename": "bill.pdf", "file_data": encoded(PDF)},
    ]
    return {"type": "message", "role": "user", "content": content}


def _system(_: SimpleNamespace, note: Note) -> Row:
    return {"role": "system", "content": note.text}


def _developer(_: SimpleNamespace, note: Note) -> Row:
    return {"role": "developer", "content": note.text}


def _assistant(_: SimpleNamespace, note: Note) -> Row:
    source = {"type": "url_citation", "url": URL, "title": "Manual"}
    annotations = [{**source, "start_index": 0, "end_index": 5}]
    content = [
        {"type": "output_text", "text": note.text, "annotations": annotations, "logprobs": []},
        {"type": "refusal", "refusal": "I cannot share the rest."},
    ]
    item = {"id": note.id("msg_"), "type": "message", "role": "assistant", "status": "completed"}
    return {**item, "phase": "final_answer", "content": content}


def _reasoning(_: SimpleNamespace, note: Note) -> Row:
    return {
        "id": note.id("rs_"),
        "type": "reasoning",
        "summary": [{"type": "summary_text", "text": note.text}],
        "content": [{"type": "reasoning_text", "text": THOUGHT}],
        "encrypted_content": encoded(SIGNATURE),
    }


def _function_call(_: SimpleNamespace, note: Note) -> Row:
    item = {"id": note.id("fc_"), "type": "function_call", "status": "completed"}
    return {**item, "call_id": note.id("call_"), "name": "look_up", "arguments": note.json}


def _function_output(_: SimpleNamespace, note: Note) -> Row:
    output = [
        {"type": "input_text", "text": note.text},
        {"type": "input_image", "image_url": PNG_URL},
    ]
    return {"type": "function_call_output", "call_id": note.id("call_"), "output": output}


def _hosted_call(_: SimpleNamespace, note: Note) -> Row:
    item = {"id": note.id("ws_"), "type": "web_search_call", "status": "completed"}
    return {**item, "action": {"type": "search", "query": note.text}}


def _structured(_: SimpleNamespace, note: Note) -> Row:
    item = {"type": "function_call_output", "call_id": note.id("call_"), "output": note.output}
    return {**item, "provider_data": note.data}


def _forgive(due: Row, got: Any) -> Any:
    """A backend may give an id to an item that has none, as OpenAI's own does."""
    if "id" in due or not isinstance(got, dict):
        return got
    return {name: it for name, it in got.items() if name != "id"}


KINDS = Kinds(
    [
        *(_user, _user_with_files, _system, _developer, _assistant, _reasoning),
        *(_function_call, _function_output, _hosted_call),
    ],
    _structured,
    stand_in=_stand_ins.openai_agents,
    repeat=lambda _: {"role": "user", "content": "yes"},
    forgive=_forgive,
)
