"""Runs an adapter's sync and async code on one thread."""

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any


class Runner:
    """An event loop that pauses for sync calls.

    They cannot go to another thread, because sqlite3 ties a connection to the thread that made
    it. Nor can they run inside the loop, where `asyncio.run` and Django's ORM refuse to work.
    """

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._calls: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()

    def run(self, main: Coroutine[Any, Any, None]) -> None:
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(main)
        task.add_done_callback(lambda _: self._loop.stop())
        while not task.done():
            self._loop.run_forever()
            while self._calls:
                call, outcome = self._calls.popleft()
                try:
                    outcome.set_result(call())
                except StopIteration as error:  # A future refuses to carry this one.
                    outcome.set_exception(RuntimeError(repr(error)))
                except Exception as error:
                    outcome.set_exception(error)
        task.result()

    async def call(self, function: Callable[..., Any], *args: object) -> Any:
        """Call a function of either colour. An iterator that it returns is read into a list."""
        result = await self._outside_loop(lambda: function(*args))
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            return [row async for row in result]
        if isinstance(result, Iterator):
            return await self._outside_loop(lambda: list(result))
        return result

    def _outside_loop(self, call: Callable[[], Any]) -> asyncio.Future[Any]:
        outcome = self._loop.create_future()
        self._calls.append((call, outcome))
        self._loop.stop()
        return outcome
