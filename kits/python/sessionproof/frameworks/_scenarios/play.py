"""Plays one turn on the store under test, or a whole scenario on an in-memory one."""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any

from ..._payloads import Row
from ..._rpc import notify
from ..._runner import runner
from ..._stdout import take_stdout
from .fuse import Fuse
from .scenario import SESSION, NotApplicable, Scenario, Turn, telling


async def _play(binding: Any, scenario: Scenario, request: Row, tell: Callable[[Row], Any]) -> Row:
    carry = copy.deepcopy(request["carry"] or {})
    store = await binding.for_framework(SESSION)
    turn = Turn(store, binding.for_framework, request["resume"], carry, binding, request["crashed"])
    try:
        with telling(tell):
            returned = await runner().call([*scenario.turns.values()][request["turn"]], turn)
    except NotApplicable as reason:
        return {"skip": str(reason)}
    if returned is not None:
        turn.saw("the turn's result", returned)
    return {"rows": turn.seen, "carry": turn.carry}


async def play_turn(binding: Any, scenario: Scenario, request: Row) -> Row:
    """The harness hears of each effect at once, since this process may not live to answer."""
    return await _play(
        binding, scenario, request, functools.partial(notify, take_stdout(), "effect")
    )


async def rehearse(binding: Any, scenario: Scenario, fuse: Fuse, kill: Row | None) -> Row:
    """`binding` is connected to a store behind the fuse."""
    turns: list[Row] = []
    before: list[Row] = []
    request: Row = {"carry": None, "crashed": False}
    for number in range(len(scenario.turns)):
        request |= {"turn": number, "resume": False}
        if kill and kill["turn"] == number:
            fuse.writes = kill["writes"]
            # Each framework wraps the fuse's error in its own way.
            with contextlib.suppress(Exception):
                await _play(binding, scenario, request, before.append)
            fuse.writes = None
            request |= {"resume": True, "crashed": True}
        effects: list[Row] = []
        try:
            played = await _play(binding, scenario, request, effects.append)
        except Exception as error:
            played = failure(error, may_skip=scenario in binding.scenarios)
        turns.append({**played, "effects": effects})
        if "rows" not in played:
            break
        request["carry"] = played["carry"]
    return {"turns": turns, "before": before, "stopped": fuse.has_blown}


def failure(error: Exception, may_skip: bool) -> Row:
    """A store can be installed without its framework, or with a release that lacks a feature."""
    if may_skip and isinstance(error, ImportError):
        return {"skip": f"needs more of the framework: {str(error).partition(' (')[0]}"}
    return {"error": ascii(f"{type(error).__name__}: {error}")[1:-1]}
