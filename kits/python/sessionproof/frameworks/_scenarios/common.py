"""What the scenarios of several bindings share."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .scenario import NotApplicable, Scenario, Turn

_Play = Callable[[Turn], object]

# One id starts with another, and `_` is a wildcard in SQL.
USERS = ("ann_1", "ann-1", "ann_10")


def turns_in(module: str) -> Callable[..., _Play]:
    """Names the functions of a module that loads a framework, which only playing one should do."""

    def turn_of(function: str, *arguments: object) -> _Play:
        def play(turn: Turn) -> object:
            loaded = importlib.import_module(f".{module}", __package__)
            return getattr(loaded, function)(turn, *arguments)

        return play

    return turn_of


def unrehearsed(name: str, turns: Mapping[str, _Play], summary: str) -> Scenario:
    """For a feature that the in-memory store lacks. The only oracle is what the turns put in."""

    def on_the_store_alone(play: _Play) -> _Play:
        async def turn_of(turn: Turn) -> None:
            if turn.crashed:
                raise NotApplicable("needs a rehearsal, to say what a kill may leave")
            if not turn.binding.is_rehearsal:
                await turn.binding.call(play, turn)
                turn.seen.clear()

        return turn_of

    return Scenario(name, {text: on_the_store_alone(it) for text, it in turns.items()}, summary)


def unique(turn: Turn, name: object) -> str:
    """For an id. A model that is asked again after a crash does not repeat its ids."""
    return f"{name}-again" if turn.resume else str(name)


def put_in(turn: Turn, session: str, messages: Sequence[Any] = ()) -> list[Any]:
    """All that the application has put in a session, with these messages added."""
    log: list[Any] = turn.carry.setdefault("put in", {}).setdefault(session, [])
    log += messages
    return log
