"""A thread that goes on where the clock is behind, so that a child's id is below its parent's."""

from typing import Any

from .._checkpoints import DELTA_CHANNEL, config
from .scenario import SESSION, NotApplicable, Scenario, Turn

# From the first checkpoint to the last.
_IDS = [f"1f0f0000-0000-6{it:03}-8000-000000000000" for it in (2, 3, 1)]


async def _call(turn: Turn, method: str, *arguments: object, **named: object) -> Any:
    prefix = "a" if await turn.binding.is_asynchronous() else ""
    return await turn.binding.call(getattr(turn.store, prefix + method), *arguments, **named)


async def _store(turn: Turn) -> None:
    from langgraph.checkpoint.base import empty_checkpoint

    if turn.binding.is_shallow or not hasattr(turn.store, "get_delta_channel_history"):
        raise NotApplicable("needs a saver that has the history of a delta channel")
    at = config(SESSION, "")
    for step, id_ in enumerate(_IDS):
        metadata = {"source": "loop", "step": step, "parents": {}}
        try:
            at = await _call(turn, "put", at, {**empty_checkpoint(), "id": id_}, metadata, {})
        except Exception as error:
            if id_ > _IDS[step - 1] or not step:
                raise
            # LangGraph says that ids increase, so a saver may insist on it.
            raise NotApplicable("needs a saver that takes an id below the latest") from error
        await _call(turn, "put_writes", at, [(DELTA_CHANNEL, f"step {step}")], id_)


async def _walk(turn: Turn) -> None:
    last = config(SESSION, "", _IDS[-1])
    found = await _call(turn, "get_delta_channel_history", config=last, channels=[DELTA_CHANNEL])
    writes = [value for *_, value in found[DELTA_CHANNEL]["writes"]]
    turn.saw("get_delta_channel_history(at an id below its parent's)", writes, ["step 0", "step 1"])


SCENARIO = Scenario(
    "clocks",
    {"put three checkpoints": _store, "get_delta_channel_history": _walk},
    "A checkpoint is made by a clock that is behind, and its history follows its parents.",
    # LangGraph says both that ids increase, and that this walk goes by parents.
    convention=True,
)
