"""What LangGraph's manual promises of persistence, as turns of real graphs."""

import contextlib
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from .._answers import NOTHING
from .._messages.langgraph import built_in_values
from . import langgraph_clocks
from .common import USERS
from .langgraph_thread import Thread
from .scenario import SESSION, NotApplicable, Scenario, Turn

_Play = Callable[[Turn], object]


def _graphs() -> Any:
    return importlib.import_module(".langgraph_graphs", __package__)


def _on(turn: Turn, graph: Any, name: str = SESSION, **options: object) -> Thread:
    if "durability" in inspect.signature(graph.stream).parameters:
        return Thread(turn, graph, name, durability="sync", **options)
    # Before 0.6, a graph runs ahead of its writes, so no rehearsal says what a kill may leave.
    if turn.crashed:
        raise NotApplicable("needs a LangGraph that takes `durability`")
    return Thread(turn, graph, name, **options)


def _thread(turn: Turn, graph: str, name: str = SESSION) -> Thread:
    return _on(turn, getattr(_graphs(), graph)(), name)


def _with_history(turn: Turn, graph: str) -> Thread:
    if turn.binding.is_shallow:
        raise NotApplicable("needs a saver that keeps earlier checkpoints")
    return _thread(turn, graph)


def _send(graph: str, message: object, due: object = NOTHING) -> _Play:
    return lambda turn: _thread(turn, graph).send(message, due)


def _answer(graph: str, text: str, due: object = NOTHING) -> _Play:
    return lambda turn: _thread(turn, graph).send(_graphs().answer(text), due)


def _look(graph: str) -> _Play:
    return lambda turn: _thread(turn, graph).look()


def _written(*topics: str) -> dict[str, object]:
    log = [f"{work} {topic}" for topic in topics for work in ("plan", "write about")]
    return {"topic": topics[-1], "log": log}


def _order(number: int) -> _Play:
    def play(turn: Turn) -> object:
        exchange = _graphs().exchange
        due = {"messages": [it for each in range(1, number + 1) for it in exchange(each)]}
        return _thread(turn, "agent").send({"messages": exchange(number)[:1]}, due)

    return play


def _plan(turn: Turn) -> object:
    return Thread(turn, _graphs().fan_out(is_down=True), durability="sync").send({"topic": "none"})


async def _fan_out(turn: Turn) -> None:
    thread = _on(turn, _graphs().fan_out(is_down=True))
    with contextlib.suppress(_graphs().Outage):
        await thread.send(_graphs().answer("all"))
    await thread.look({"topic": "all", "log": [f"work on {it}" for it in range(_graphs().WORKERS)]})


async def _retry(turn: Turn) -> None:
    thread = _on(turn, _graphs().fan_out(is_down=False))
    await thread.invoke(None)
    await thread.look()


async def _first_story(turn: Turn) -> None:
    thread = _with_history(turn, "writer")
    await thread.send({"topic": "cats"})
    latest, planned, *_ = await thread.call("get_state_history", thread.config)
    turn.carry |= {"fork": planned.config, "branches": {"cats": latest.config}}


def _branch(topic: str) -> _Play:
    async def play(turn: Turn) -> None:
        thread = _thread(turn, "writer")
        fork = await thread.call("update_state", turn.carry["fork"], {"topic": topic})
        await thread.invoke(None, fork)
        turn.carry["branches"][topic] = (await thread.state()).config
        await _branches(turn)

    return play


async def _branches(turn: Turn) -> None:
    thread = _thread(turn, "writer")
    for topic, config in sorted(turn.carry["branches"].items()):
        due = {"topic": topic, "log": ["plan cats", f"write about {topic}"]}
        turn.saw(f"get_state(the branch {topic}).values", (await thread.state(config)).values, due)
    turn.saw("get_state(the fork).values", (await thread.state(turn.carry["fork"])).values)


def _story(topic: str) -> _Play:
    return lambda turn: _with_history(turn, "writer").send({"topic": topic})


async def _history(turn: Turn) -> None:
    thread = _thread(turn, "writer")

    async def ask(words: str, **query: object) -> Any:
        states = await thread.call("get_state_history", thread.config, **query)
        seen = [[it.metadata["step"], it.metadata["source"], it.next, it.values] for it in states]
        turn.saw(f"get_state_history({words})", seen)
        return states

    states = await ask("")
    ids = [it.config["configurable"]["checkpoint_id"] for it in states]
    parents = [
        it.parent_config and it.parent_config["configurable"]["checkpoint_id"] for it in states
    ]
    turn.saw("get_state_history(): parents", parents, [*ids[1:], None])
    page = await ask("limit=3", limit=3)
    await ask("limit=3, before=the third", limit=3, before=page[-1].config)
    await ask("filter={'source': 'input'}", filter={"source": "input"})
    await ask("filter={'step': 1}, limit=1", filter={"step": 1}, limit=1)


def _story_for(team: str) -> _Play:
    config = {"configurable": {"team": team}, "metadata": {"ticket": f"{team}-7"}}
    return lambda turn: _on(turn, _graphs().writer(), config=config).send({"topic": team})


async def _metadata(turn: Turn) -> None:
    thread = _with_history(turn, "writer")
    for query in ({}, {"team": "red"}, {"ticket": "blue-7"}):
        states = await thread.call("get_state_history", thread.config, filter=query or None)
        seen = [{key: it.metadata.get(key) for key in ("step", "team", "ticket")} for it in states]
        turn.saw(f"get_state_history(filter={query or None}): metadata", seen)


def _each_user(round_number: int) -> _Play:
    async def play(turn: Turn) -> None:
        for user in USERS:
            topics = [f"{user}/{it}" for it in range(1, round_number + 1)]
            await _thread(turn, "writer", user).send({"topic": topics[-1]}, _written(*topics))

    return play


async def _look_at_each_user(turn: Turn) -> None:
    for user in (*USERS, "ann"):
        await _thread(turn, "writer", user).look()


async def _delete(turn: Turn) -> None:
    await turn.binding.delete(SESSION)
    await _thread(turn, "nested").look({})


async def _say_the_values(turn: Turn) -> None:
    values = built_in_values()
    await _thread(turn, "typed").send(
        _graphs().answer([values]), {"values": values, "copy": [values]}
    )


def _say(number: int) -> _Play:
    return _send(
        "summarising", {"messages": [{"role": "user", "content": "hi", "id": f"m{number}"}]}
    )


def _delta(*topics: str) -> _Play:
    message = {"topic": topics[-1]}
    return lambda turn: _with_history(turn, "with_deltas").send(message, _written(*topics))


SCENARIOS = [
    Scenario(
        "tools",
        {"ask, with an image": _order(1), "ask again": _order(2), "get_state": _look("agent")},
        "An agent makes two tool calls at once, in each of two runs.",
    ),
    Scenario(
        "approvals",
        {
            "invoke, up to an interrupt": _send("approvals", {"topic": "order 7"}),
            "answer, up to a second interrupt": _answer("approvals", "yes"),
            "answer again": _answer("approvals", "by card"),
            "get_state": _look("approvals"),
        },
        "A node is interrupted twice, beside one that has finished.",
    ),
    Scenario(
        "subgraphs",
        {
            "invoke, up to an interrupt": _send("nested", {"topic": "orders"}),
            "answer": _answer("nested", "order 7"),
            "get_state": _look("nested"),
        },
        "A subgraph at the depth of three is interrupted and resumed.",
    ),
    Scenario(
        "subgraph-memory",
        {
            "invoke": _send("with_a_memory", {"topic": "a"}),
            "invoke again": _send("with_a_memory", {"topic": "b"}, {"topic": "a+b", "log": []}),
            "get_state": _look("with_a_memory"),
        },
        "A subgraph with a checkpointer of its own remembers an earlier run.",
    ),
    Scenario(
        "fan-out",
        {
            "invoke, up to an interrupt": _plan,
            "answer, up to an error": _fan_out,
            "retry": _retry,
            "get_state": _look("writer"),
        },
        "Twelve tasks wait out an interrupt and run at once. The next node fails and is retried.",
    ),
    Scenario(
        "time-travel",
        {
            "invoke": _first_story,
            "fork an earlier checkpoint": _branch("dogs"),
            "fork it again": _branch("owls"),
            "get_state of each branch": _branches,
        },
        "Two more branches start from one checkpoint.",
    ),
    Scenario(
        "history",
        {"invoke": _story("cats"), "invoke again": _story("dogs"), "get_state_history": _history},
        "A thread's history is listed, paged and filtered.",
    ),
    Scenario(
        "metadata",
        {
            "invoke for one team": _story_for("red"),
            "invoke for another": _story_for("blue"),
            "get_state_history": _metadata,
        },
        "The caller's own keys in a config reach the checkpoints, and filter them.",
    ),
    Scenario(
        "users",
        {
            "invoke for each": _each_user(1),
            "invoke for each again": _each_user(2),
            "get_state of each": _look_at_each_user,
        },
        "Three users take turns, on threads with similar ids.",
    ),
    Scenario(
        "reuse",
        {
            "invoke, up to an interrupt": _send("nested", {"topic": "old"}),
            "delete_thread": _delete,
            "invoke on the same id": _send("writer", {"topic": "new"}, _written("new")),
            "get_state": _look("writer"),
        },
        "A thread is deleted while it waits, and its id is used again.",
        needs=["delete"],
    ),
    Scenario(
        "values",
        {
            "invoke, up to an interrupt": _send("typed", {"copy": None}),
            "answer": _say_the_values,
            "get_state": _look("typed"),
        },
        "Dates, sets, bytes and documents go through the state, an interrupt and its answer.",
    ),
    Scenario(
        "compaction",
        {"invoke": _say(1), "invoke again": _say(2), "get_state": _look("summarising")},
        "Old messages are replaced by a summary.",
    ),
    Scenario(
        "deltas",
        {
            "invoke": _delta("cats"),
            "invoke again": _delta("cats", "dogs"),
            "invoke past a snapshot": _delta("cats", "dogs", "owls"),
            "get_state": _look("with_deltas"),
        },
        "A delta channel is rebuilt from its writes.",
    ),
    Scenario(
        "tasks",
        {
            "invoke, up to an interrupt": _send("workflow", "a letter"),
            "answer": _answer("workflow", "approved"),
            "invoke again": _send("workflow", "a reminder"),
            "get_state": _look("workflow"),
        },
        "An entrypoint keeps the results of its tasks over an interrupt, and its last value.",
    ),
    langgraph_clocks.SCENARIO,
]
