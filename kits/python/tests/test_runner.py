"""The event loop runs only while something needs it."""

import asyncio

import pytest
from sessionproof._runner import Runner


def without_a_loop(coroutine):
    with pytest.raises(StopIteration) as ended:
        coroutine.send(None)
    return ended.value.value


def test_a_visit_runs_sync_calls_outside_the_loop_and_leaves_it_stopped():
    runner = Runner()

    async def work():
        await asyncio.sleep(0)
        return await runner.call(lambda: asyncio.run(asyncio.sleep(0, "inner")))

    assert without_a_loop(runner.visit_loop(work())) == "inner"
    assert without_a_loop(runner.call(lambda: "later")) == "later"
