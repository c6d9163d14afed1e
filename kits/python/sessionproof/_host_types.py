"""What passes between a host, its model and its tools. Keys are spelt as on the wire."""

from typing import Literal, TypedDict

Feature = Literal[
    "nested-tools",
    "sessionless",
    "detached",
    "removable-policy",
    "context",
    "state",
    "binary-state",
    "background",
    "admission",
    "compaction",
    "repeats-tools",
    "server",
]


class ToolCall(TypedDict):
    """A request to run the tool `name` with its one argument."""

    id: str
    name: str
    input: str


class _User(TypedDict):
    role: Literal["user"]
    text: str


class _Assistant(TypedDict):
    role: Literal["assistant"]
    text: str
    calls: list[ToolCall]


class _Result(TypedDict):
    role: Literal["tool"]
    call: str
    status: Literal["ok", "error", "aborted", "unknown"]
    text: str


Message = _User | _Assistant | _Result


class Reply(TypedDict):
    """What the model answers. A reply with no calls ends the turn."""

    text: str
    calls: list[ToolCall]
    model: str
    inputTokens: int
    contextWindow: int


class _Composition(TypedDict):
    user: int
    assistant: int
    tool: int


class LatestContext(TypedDict):
    """The row derived from a session's newest successful model call."""

    model: str
    inputTokens: int
    contextWindow: int
    composition: _Composition
