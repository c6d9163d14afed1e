"""LlamaIndex's chat messages."""

from types import SimpleNamespace

from ..._payloads import Row
from .. import _stand_ins
from .._transcript import Kinds, Note
from .samples import PDF, PNG, SIGNATURE, THOUGHT, URL, encoded

_TYPES = "llama_index.core.base.llms.types"
IMPORTS = {_TYPES: ["ChatMessage"]}
NEWER = {_TYPES: ["TextBlock", "ImageBlock", "DocumentBlock", "ThinkingBlock", "ToolCallBlock"]}


def _message(
    api: SimpleNamespace, note: Note, role: str, *blocks: tuple[str, Row], **extra: object
) -> object:
    """The note's text, and then those of the blocks that the release has."""
    if not note.has("TextBlock"):
        return api.ChatMessage(role=role, content=note.text, additional_kwargs=extra)
    every = [("TextBlock", {"text": note.text}), *blocks]
    made = [getattr(api, name)(**fields) for name, fields in every if note.has(name)]
    return api.ChatMessage(role=role, blocks=made, additional_kwargs=extra)


def _user_with_files(api: SimpleNamespace, note: Note) -> object:
    image = {"image": PNG, "image_mimetype": "image/png", "detail": "low"}
    link = {"url": URL, "image_mimetype": "image/png"}
    document = {"data": PDF, "title": "Bill", "document_mimetype": "application/pdf"}
    blocks = ("ImageBlock", image), ("ImageBlock", link), ("DocumentBlock", document)
    return _message(api, note, "user", *blocks)


def _answer(api: SimpleNamespace, note: Note) -> object:
    signature = {"signature": encoded(SIGNATURE)}
    thinking = {"content": THOUGHT, "num_tokens": 9, "additional_information": signature}
    return _message(api, note, "assistant", ("ThinkingBlock", thinking))


def _tool_call(api: SimpleNamespace, note: Note) -> object:
    call = {"tool_call_id": note.id("call_"), "tool_name": "add", "tool_kwargs": {"terms": [2.5]}}
    function = {"name": "add", "arguments": '{"terms": [2.5]}'}
    calls = [{"id": note.id("call_"), "type": "function", "function": function}]
    return _message(api, note, "assistant", ("ToolCallBlock", call), tool_calls=calls)


def _structured(api: SimpleNamespace, note: Note) -> object:
    extra = {"tool_call_id": note.id("call_"), "result": note.data}
    return api.ChatMessage(role="tool", content=note.output, additional_kwargs=extra)


KINDS = Kinds(
    [
        lambda api, note: _message(api, note, "user"),
        lambda api, note: _message(api, note, "system"),
        lambda api, note: _message(api, note, "tool", tool_call_id=note.id("call_")),
        *(_user_with_files, _answer, _tool_call),
    ],
    _structured,
    stand_in=_stand_ins.llamaindex,
    repeat=lambda api: api.ChatMessage(role="user", content="yes"),
)
