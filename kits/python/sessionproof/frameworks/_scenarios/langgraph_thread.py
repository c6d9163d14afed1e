"""A thread of a real graph, driven as an application would, also after a kill."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

from .._answers import NOTHING
from .rows import text
from .scenario import SESSION, Scenario, Turn, approval


def _waiting(state: Any) -> list[list[Any]]:
    """For each unfinished task, in the innermost graphs, the questions that it waits on."""
    found = []
    for task in state.tasks:
        if task.result is None and hasattr(task.state, "tasks"):
            found += _waiting(task.state) or [[]]
        elif task.result is None:
            found.append([it.value for it in task.interrupts])
    return found


def _questions(state: Any) -> list[Any]:
    return [question for task in _waiting(state) for question in task]


def _position(state: Any) -> dict[str, Any]:
    """What an application would note, to know later whether its next message got through."""
    asked = [text(question) for question in _questions(state)]
    return {"checkpoint": state.config["configurable"].get("checkpoint_id"), "asked": asked}


class Thread:
    def __init__(self, turn: Turn, graph: Any, name: str = SESSION, **options: Any) -> None:
        """The graph is compiled, or else a builder. `options` are for `invoke`."""
        graph = graph.compile() if hasattr(graph, "add_node") else graph
        self._graph = graph.copy({"checkpointer": turn.store})
        self._turn, self._name = turn, name
        config = options.pop("config", {})
        self._options = options
        self.config = {
            **config,
            "configurable": {**config.get("configurable", {}), "thread_id": name},
        }

    async def call(self, method: str, *arguments: object, **named: object) -> Any:
        """Calls the graph's sync or async method, whichever the saver is made for."""
        binding = self._turn.binding
        prefix = "a" if await binding.is_asynchronous() else ""
        return await binding.call(getattr(self._graph, prefix + method), *arguments, **named)

    async def invoke(self, message: object, config: object = None) -> None:
        await self.call("invoke", message, config or self.config, **self._options)

    async def state(self, config: object = None) -> Any:
        return await self.call("get_state", config or self.config, subgraphs=True)

    async def send(self, message: object, due: object = NOTHING) -> None:
        """Sends an input or an answer, unless it got through before a kill, and then looks."""
        last = self._turn.carry.get(self._name, {"checkpoint": None, "asked": []})
        state = await self.state() if self._turn.resume else None
        if state is None or _position(state) == last:
            if getattr(message, "resume", None) is not None:
                approval(", ".join(last["asked"]))
            await self.invoke(message)
        elif not (_waiting(state) and all(_waiting(state))):
            await self.invoke(None)
        await self.look(due)

    async def look(self, due: object = NOTHING) -> None:
        state = await self.state()
        self._turn.carry[self._name] = _position(state)
        self._turn.saw(f"get_state({self._name!r}).values", state.values, due)
        self._turn.saw(f"get_state({self._name!r}).interrupts", _questions(state))


def scenario(name: str, graph: Any, inputs: Sequence[object], **options: Any) -> Scenario:
    """A scenario of your own graph, for `serve`.

    Args:
        name: Its rules are `scenario.NAME` and `scenario.NAME.*`.
        graph: A compiled graph, or its builder. The store under test replaces its checkpointer.
        inputs: What each turn invokes it with. A `Command(resume=...)` counts as an approval.
        options: For `invoke`, such as `durability`, `context` and `config`.
    """

    def sending(message: object) -> Callable[[Turn], object]:
        # A graph may change its input, such as by giving a message an id.
        return lambda turn: Thread(turn, graph, **options).send(copy.deepcopy(message))

    turns = {f"invoke with input {at}": sending(it) for at, it in enumerate(inputs, 1)}
    turns["get_state"] = lambda turn: Thread(turn, graph, **options).look()
    return Scenario(name, turns, f"The graph is invoked with {len(inputs)} inputs.")
