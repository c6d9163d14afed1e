"""The turns of Strands' scenarios. Importing this loads the framework.

They are sync, as Strands mostly is used: an agent is restored on the caller's thread, and its
messages are stored from another.
"""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from strands import Agent, tool
from strands.agent.conversation_manager import (
    SlidingWindowConversationManager,
    SummarizingConversationManager,
)
from strands.models import Model
from strands.types.session import encode_bytes_values

from ..._payloads import Row
from .._binding import overrides
from .._messages.samples import PNG, SIGNATURE, THOUGHT, encoded
from .common import put_in, unique
from .scenario import SESSION, NotApplicable, Turn, approval, effect

_OTHER = f"{SESSION}2"
_AGENTS = ((SESSION, "writer"), (SESSION, "writer_1"), (_OTHER, "writer"))
_GRAPH = "default_graph"


def _events(block: Row) -> Iterator[Row]:
    start, deltas = {}, [block]
    if use := block.get("toolUse"):
        start, deltas = block, [{"toolUse": {"input": json.dumps(use["input"])}}]
    elif thought := block.get("reasoningContent"):
        deltas = [{"reasoningContent": {k: v}} for k, v in thought["reasoningText"].items()]
    yield {"contentBlockStart": {"start": start}}
    yield from ({"contentBlockDelta": {"delta": it}} for it in deltas)
    yield {"contentBlockStop": {}}


class _Scripted(Model):
    """Gives the replies, and then plain answers. With `redacts`, a guardrail steps in."""

    def __init__(self, *replies: list[Row], redacts: bool = False) -> None:
        self._replies, self._redacts = [*replies], redacts
        self.sent: list[Row] = []

    async def stream(self, messages: Sequence[Row], *_: object, **__: object) -> AsyncIterator[Row]:
        self.sent = _comparable(messages)
        reply = self._replies.pop(0) if self._replies else [{"text": "Done."}]
        yield {"messageStart": {"role": "assistant"}}
        if self._redacts:
            yield {"redactContent": {"redactUserContentMessage": "[redacted]"}}
        for block in reply:
            for event in _events(block):
                yield event
        yield {"messageStop": {"stopReason": "tool_use" if "toolUse" in reply[-1] else "end_turn"}}

    def get_config(self) -> Row:
        return {"context_window_limit": 1_000_000}

    def update_config(self, **_: object) -> None:
        raise NotImplementedError

    def structured_output(self, *_: object, **__: object) -> None:
        raise NotImplementedError


def _comparable(messages: Sequence[Row]) -> list[Row]:
    """As JSON, and without what was measured or made up."""
    return [{"role": it["role"], "content": encode_bytes_values(it["content"])} for it in messages]


def _use(turn: Turn, name: str, number: int) -> Row:
    call = {"toolUseId": unique(turn, f"{name}{number}"), "name": name, "input": {"order": number}}
    return {"toolUse": call}


def _agent(manager: Any, model: Any = None, **options: Any) -> Any:
    return Agent(model or _Scripted(), session_manager=manager, callback_handler=None, **options)


def _ask(turn: Turn, agent: Any, prompt: object, name: str = "default") -> None:
    before = len(agent.messages)
    agent(prompt)
    turn.saw(f"prompt (of {name})", agent.model.sent)
    put_in(turn, name, _comparable(agent.messages[before:]))
    turn.carry[f"state of {name}"] = agent.state.get()


def _look_at(turn: Turn, agent: Any, name: str = "default") -> None:
    turn.saw(f"agent({name!r}).messages", _comparable(agent.messages), put_in(turn, name))
    turn.saw(f"agent({name!r}).state", agent.state.get(), turn.carry[f"state of {name}"])


def look(turn: Turn) -> None:
    _look_at(turn, _agent(turn.store))


def say(turn: Turn, text: str) -> None:
    _ask(turn, _agent(turn.store), text)


@tool
async def find(order: int) -> Row:
    """Finds an order."""
    effect(f"find order {order}")
    image = {"image": {"format": "png", "source": {"bytes": PNG}}}
    return {"status": "success", "content": [{"json": {"order": order, "total": 2.5}}, image]}


def order(turn: Turn, number: int) -> None:
    @tool
    async def pay(order: int) -> str:
        """Pays for an order."""
        effect(f"pay order {order}")
        agent.state.delete(f"receipt {order - 1}")
        agent.state.set(f"receipt {order}", {"paid": True, "note": None})
        return "paid"

    reasoning = {"reasoningText": {"text": THOUGHT, "signature": encoded(SIGNATURE)}}
    calls = [_use(turn, it, number) for it in ("find", "pay")]
    model = _Scripted([{"reasoningContent": reasoning}, *calls])
    agent = _agent(turn.store, model, tools=[find, pay])
    image = {"image": {"format": "png", "source": {"bytes": PNG}}}
    _ask(turn, agent, [{"text": f"Pay order {number} ✓"}, image])


def _cashier(turn: Turn, *replies: list[Row]) -> Any:
    import strands.interrupt  # noqa: F401, since a release without it is to skip the scenario.

    @tool
    async def check(order: int) -> str:
        """Checks an order."""
        effect(f"check order {order}")
        return "fine"

    @tool(context=True)
    async def refund(order: int, tool_context: Any) -> str:
        """Refunds an order."""
        answers = [tool_context.interrupt(it, {"order": order}) for it in ("refund?", "how?")]
        effect(f"refund order {order}")
        return ", ".join(answers)

    return _agent(turn.store, _Scripted(*replies), tools=[check, refund])


def _interrupts(runner: Any) -> list[Any]:
    """Those of a restored agent or graph, for which Strands has no public name."""
    state = runner._interrupt_state
    return [*state.interrupts.values()] if state.activated else []


def _answer(turn: Turn, runner: Any, question: str, text: str) -> None:
    """Unless the answer got through before a kill, and the runner has moved on."""
    waiting = _interrupts(runner)
    unanswered = [it.name for it in waiting if it.response is None]
    turn.saw("interrupts", [[it.name, it.reason, it.response] for it in waiting])
    for it in waiting:
        if it.name == question and unanswered in ([], [question]):
            if unanswered:
                approval(question)
            runner([{"interruptResponse": {"interruptId": it.id, "response": text}}])


def ask_for_a_refund(turn: Turn) -> None:
    uses = [_use(turn, it, 7) for it in ("check", "refund")]
    agent = _cashier(turn, [{"text": "Hello."}], uses)
    if not _interrupts(agent):
        agent.state.set("order", 7)
        agent("Hello")
        agent("Refund order 7")


def answer(turn: Turn, question: str, text: str) -> None:
    agent = _cashier(turn)
    _answer(turn, agent, question, text)
    turn.saw("prompt", agent.model.sent)


def look_at_the_cashier(turn: Turn) -> None:
    agent = _cashier(turn)
    turn.saw("agent.messages", _comparable(agent.messages))
    turn.saw("interrupts", [it.name for it in _interrupts(agent)], [])


async def _with_each_agent(turn: Turn, act: Any) -> None:
    managers = {SESSION: turn.store, _OTHER: await turn.store_of(_OTHER)}

    def play() -> None:
        for session, name in _AGENTS:
            act(_agent(managers[session], agent_id=name), f"{session}/{name}")

    await turn.binding.call(play)


async def greet_each_agent(turn: Turn, greeting: str) -> None:
    def greet(agent: Any, name: str) -> None:
        agent.state.set(greeting, name)
        _ask(turn, agent, f"{greeting}, {name}", name)

    await _with_each_agent(turn, greet)


async def look_at_each_agent(turn: Turn) -> None:
    await _with_each_agent(turn, lambda agent, name: _look_at(turn, agent, name))


def _windowed(turn: Turn, **options: Any) -> Any:
    window = SlidingWindowConversationManager(window_size=4)
    return _agent(turn.store, conversation_manager=window, **options)


def _summarising(turn: Turn) -> Any:
    manager = SummarizingConversationManager(summary_ratio=0.5, preserve_recent_messages=2)
    return _agent(turn.store, agent_id="summariser", conversation_manager=manager)


def slide(turn: Turn, text: str) -> None:
    # More than ten in the end, so that a repository which sorts their numbers as text shows it.
    roles = enumerate(["user", "assistant"] * 5)
    agent = _windowed(
        turn, messages=[{"role": it, "content": [{"text": f"{n}"}]} for n, it in roles]
    )
    agent(text)
    turn.saw("prompt", agent.model.sent)
    put_in(turn, "default")[:] = _comparable(agent.messages)


def slide_and_summarise(turn: Turn) -> None:
    slide(turn, "two")
    agent = _summarising(turn)
    for text in ("a long story", "and its end"):
        agent(text)
    agent.conversation_manager.reduce_context(agent)
    turn.store.sync_agent(agent)
    put_in(turn, "summariser", _comparable(agent.messages))


def look_through_the_windows(turn: Turn) -> None:
    for name, agent in (("default", _windowed(turn)), ("summariser", _summarising(turn))):
        turn.saw(f"agent({name!r}).messages", _comparable(agent.messages), put_in(turn, name))


def tell_a_secret(turn: Turn) -> None:
    _ask(
        turn, _agent(turn.store, _Scripted([{"text": "Blocked."}], redacts=True)), "My PIN is 1234"
    )


def _graph(turn: Turn, models: dict[str, Any]) -> Any:
    from strands.hooks import BeforeNodeCallEvent
    from strands.multiagent import GraphBuilder

    repository = turn.store.session_repository
    if not overrides(repository, turn.binding.api.SessionRepository, "read_multi_agent"):
        raise NotApplicable("needs a repository that keeps multi-agents")

    def before(event: Any) -> None:
        if event.node_id == "write":
            event.interrupt("write?", {"draft": 1})
        effect(f"run {event.node_id}")

    builder = GraphBuilder()
    for name in ("plan", "write", "review"):
        models[name] = _Scripted([{"text": f"The result of {name}."}])
        builder.add_node(_agent(None, models[name], name=name), name)
    builder.add_edge("plan", "write")
    builder.add_edge("write", "review")
    builder.set_entry_point("plan")
    builder.set_max_node_executions(10)
    builder.set_session_manager(turn.store)
    graph = builder.build()
    graph.hooks.add_callback(BeforeNodeCallEvent, before)
    return graph


def start_the_graph(turn: Turn) -> None:
    graph = _graph(turn, {})
    if not _interrupts(graph):
        graph("Write a report ✓")


def continue_the_graph(turn: Turn) -> None:
    models: dict[str, Any] = {}
    _answer(turn, _graph(turn, models), "write?", "yes")
    turn.saw("prompts", {name: it.sent for name, it in models.items()})


def look_at_the_graph(turn: Turn) -> None:
    state = turn.store.session_repository.read_multi_agent(SESSION, _GRAPH) or {}
    for name in ("status", "execution_order", "next_nodes_to_execute"):
        turn.saw(f"read_multi_agent()[{name!r}]", state.get(name))


async def delete(turn: Turn) -> None:
    await turn.binding.delete(SESSION)
