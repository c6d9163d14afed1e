"""What the scenarios of several bindings share."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from .scenario import Turn

# One id starts with another, and `_` is a wildcard in SQL.
USERS = ("ann_1", "ann-1", "ann_10")


def turns_in(module: str) -> Callable[..., Callable[[Turn], object]]:
    """Names the functions of a module that loads a framework, which only playing one should do."""

    def turn_of(function: str, *arguments: object) -> Callable[[Turn], object]:
        def play(turn: Turn) -> object:
            loaded = importlib.import_module(f".{module}", __package__)
            return getattr(loaded, function)(turn, *arguments)

        return play

    return turn_of


def unique(turn: Turn, name: object) -> str:
    """For an id. A model that is asked again after a crash does not repeat its ids."""
    return f"{name}-again" if turn.resume else str(name)


def put_in(turn: Turn, session: str, messages: Sequence[Any] = ()) -> list[Any]:
    """All that the application has put in a session, with these messages added."""
    log: list[Any] = turn.carry.setdefault("put in", {}).setdefault(session, [])
    log += messages
    return log
