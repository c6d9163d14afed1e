"""What the author of a scenario works with."""

import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._operations import Capability
from ..._payloads import Row
from .._answers import NOTHING, expect
from .rows import rows

SESSION = "conversation"
_LONGEST_NAME = 200
# A framework runs its tools on any thread, and a process plays one turn at a time.
_listeners: list[Callable[[Row], object]] = []


class NotApplicable(Exception):
    """The store lacks by design what the scenario is about."""


@dataclass
class Turn:
    """One step of a scenario. Any turn may be played by a process that has played no other.

    Attributes:
        store: The store to give to the framework. Where each session has its own, it is that of
            one session.
        store_of: Gives the store of another session.
        resume: A crash cut this turn short, so a part of it may have been stored.
        carry: JSON that reaches the next turn, like a row in the application's own database.
    """

    store: Any
    store_of: Callable[[str], Awaitable[Any]]
    resume: bool
    carry: dict[str, Any]
    # For the bindings' own scenarios.
    binding: Any = field(repr=False)
    crashed: bool = False
    seen: list[tuple[str, str]] = field(default_factory=list)
    _labels: Counter[str] = field(default_factory=Counter, init=False, repr=False)

    def saw(self, label: str, value: object, due: object = NOTHING) -> None:
        """Make a value part of the turn's outcome. `due` is what was put in, if that is known."""
        self._labels[label] += 1
        # Differences are found by their paths, so no two values may have the same.
        if self._labels[label] > 1:
            label += f" #{self._labels[label]}"
        # A turn that was sent twice may rightly have left more.
        if due is not NOTHING and not self.crashed:
            expect(label, due, value)
        self.seen += rows(label, value)


@dataclass(frozen=True)
class Scenario:
    """A few turns of an application on the store, which must end the same way every time.

    Attributes:
        name: Its rules are `scenario.NAME` and `scenario.NAME.*`.
        turns: A sync or async function for each turn, by what a history is to call it. What it
            returns is part of the outcome.
        summary: What it does, in a sentence.
        needs: The capabilities that it uses.
        convention: Its rules have that level, since a sound store may fail them.
    """

    name: str
    turns: Mapping[str, Callable[[Turn], object]]
    summary: str = "The application takes its turns."
    needs: Sequence[Capability] = ()
    convention: bool = False

    def declaration(self, own: bool) -> Row:
        """As the protocol has it."""
        said = {"name": self.name, "summary": self.summary, "needs": [*self.needs]}
        return {**said, "turns": [*self.turns], "own": own, "convention": self.convention}


def effect(name: str) -> None:
    """Tell of something that must happen once, such as a payment. Only turns listen."""
    for tell in _listeners:
        tell({"name": str(name)[:_LONGEST_NAME]})


def approval(question: str) -> None:
    """Tell that a person has answered a question, which they should be asked only once."""
    for tell in _listeners:
        tell({"name": str(question)[:_LONGEST_NAME], "approval": True})


@contextlib.contextmanager
def telling(listener: Callable[[Row], object]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
