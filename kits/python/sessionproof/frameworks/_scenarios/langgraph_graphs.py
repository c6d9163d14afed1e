"""The graphs of LangGraph's scenarios. Importing this loads the framework."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Send, interrupt

from ..._payloads import Row
from .._messages.langgraph import built_in_values
from .._messages.samples import PNG, PNG_URL, SIGNATURE, THOUGHT, encoded
from .scenario import effect

# More than ten, so that a saver which sorts their numbers as text shows it.
WORKERS = 12
_Node = Callable[[Row], Row]


class _Log(TypedDict, total=False):
    log: Annotated[list[Any], operator.add]
    topic: str


class Outage(Exception):
    """What a node raises while its service is down."""


def answer(text: str) -> Any:
    return Command(resume=text)


def _chain(state: type, **nodes: object) -> Any:
    builder = StateGraph(state)
    for name, node in nodes.items():
        builder.add_node(name, node)
    for one, other in zip([START, *nodes], [*nodes, END], strict=True):
        builder.add_edge(one, other)
    return builder


def _doing(name: str) -> _Node:
    def node(state: Row) -> Row:
        effect(done := f"{name} {state['topic']}")
        return {"log": [done]}

    return node


def exchange(number: int) -> list[Any]:
    """A question, two calls at once, their results, and the answer."""
    image = {"type": "image_url", "image_url": {"url": PNG_URL}}
    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": encoded(SIGNATURE)}
    calls = [
        {"id": f"{it}{number}", "name": it, "args": {"order": number}} for it in ("find", "pay")
    ]
    return [
        HumanMessage([{"type": "text", "text": f"Pay order {number} ✓"}, image], id=f"h{number}"),
        AIMessage([thinking], tool_calls=calls, id=f"c{number}"),
        ToolMessage("found", tool_call_id=f"find{number}", artifact=PNG, id=f"f{number}"),
        ToolMessage("paid", tool_call_id=f"pay{number}", artifact={"cents": 250}, id=f"p{number}"),
        AIMessage("Done.", id=f"a{number}"),
    ]


@functools.cache
def agent() -> Any:
    def model(state: Row) -> Row:
        last = state["messages"][-1]
        return {"messages": [exchange(int(last.id[1:]))[1 if last.type == "human" else -1]]}

    def tool(call: Row) -> Row:
        effect(f"{call['name']} {call['args']['order']}")
        results = exchange(call["args"]["order"])[2:4]
        return {"messages": [it for it in results if it.tool_call_id == call["id"]]}

    def route(state: Row) -> object:
        return [Send("tool", it) for it in state["messages"][-1].tool_calls] or END

    builder = StateGraph(MessagesState).add_node(model).add_node(tool)
    builder.add_edge(START, "model").add_edge("tool", "model")
    return builder.add_conditional_edges("model", route).compile()


@functools.cache
def approvals() -> Any:
    def ask(state: Row) -> Row:
        return {"log": [interrupt("Refund the order?"), interrupt({"amount": 250})]}

    builder = StateGraph(_Log).add_node(ask).add_node("notify", _doing("notify"))
    builder.add_node("refund", _doing("refund")).add_edge(["ask", "notify"], "refund")
    return builder.add_edge(START, "ask").add_edge(START, "notify").compile()


@functools.cache
def nested() -> Any:
    def ask(state: Row) -> Row:
        return {"topic": interrupt("Which order?")}

    def around(name: str, inner: Any) -> Any:
        return _chain(_Log, before=_doing(f"enter {name}"), inner=inner).compile()

    innermost = _chain(_Log, ask=ask, act=_doing("act on")).compile()
    return around("root", around("team", around("agent", innermost)))


@functools.cache
def with_a_memory() -> Any:
    """Its subgraph keeps a state of its own from one run to the next."""

    class Notes(TypedDict):
        topic: str
        notes: Annotated[list[str], operator.add]

    def note(state: Row) -> Row:
        return {"notes": [state["topic"]], "topic": "+".join([*state["notes"], state["topic"]])}

    return _chain(_Log, expert=_chain(Notes, note=note).compile(checkpointer=True)).compile()


@functools.cache
def fan_out(is_down: bool) -> Any:
    def work(state: Row) -> Row:
        if is_down and state["topic"] == "all":
            raise Outage
        return _doing("work on")(state)

    def spread(state: Row) -> object:
        return [Send("work", {"topic": str(it)}) for it in range(WORKERS)]

    builder = StateGraph(_Log).add_node(work).add_node("join", work).add_edge("work", "join")
    # While one node waits, the tasks that its sibling has sent are only pending writes.
    builder.add_node("plan", lambda _: {}).add_node("ask", lambda _: {"topic": interrupt("Go?")})
    builder.add_edge(START, "plan").add_edge(START, "ask")
    return builder.add_conditional_edges("plan", spread).compile()


@functools.cache
def writer() -> Any:
    return _chain(_Log, plan=_doing("plan"), write=_doing("write about")).compile()


@functools.cache
def typed() -> Any:
    class Order(TypedDict, total=False):
        values: Any
        copy: Any

    def ask(state: Row) -> Row:
        return {"copy": interrupt(state["values"]["file"])}

    return _chain(Order, fill=lambda _: {"values": built_in_values()}, ask=ask).compile()


@functools.cache
def summarising() -> Any:
    def reply(state: Row) -> Row:
        return {"messages": [AIMessage("ok", id=f"to {state['messages'][-1].id}")]}

    def shorten(state: Row) -> Row:
        old = state["messages"]
        if len(old) <= 2:
            return {"messages": []}
        summary = SystemMessage(" ".join(it.id for it in old[:-1]), id=f"up to {old[-2].id}")
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), summary, old[-1]]}

    return _chain(MessagesState, reply=reply, shorten=shorten).compile()


def _extend(state: Sequence[str] | None, writes: Sequence[Sequence[str]]) -> list[str]:
    return [*(state or []), *(item for write in writes for item in write)]


@functools.cache
def with_deltas() -> Any:
    """Its log is rebuilt from the latest snapshot and the writes since."""
    from langgraph.channels import DeltaChannel  # Older releases lack it.

    class Deltas(TypedDict, total=False):
        log: Annotated[list[str], DeltaChannel(_extend, snapshot_frequency=5)]
        topic: str

    return _chain(Deltas, plan=_doing("plan"), write=_doing("write about")).compile()


@functools.cache
def workflow() -> Any:
    @task
    def step(name: str) -> str:
        effect(name)
        return name.upper()

    @entrypoint()
    def run(topic: str, previous: list[str] | None = None) -> list[str]:
        draft = step(f"draft {topic}").result()
        verdict = interrupt(draft) if previous is None else "as before"
        return [*(previous or []), draft, step(f"send {topic}, {verdict}").result()]

    return run
