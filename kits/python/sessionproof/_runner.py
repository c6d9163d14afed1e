"""Runs an adapter's sync and async code on one thread."""

import asyncio
import functools
import inspect
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, BinaryIO

from ._rpc import Handler, listen, respond

# What most calls return, and is quicker to tell than an awaitable or an iterator.
_PLAIN = (list, dict, type(None))


class Runner:
    """An event loop that pauses for sync calls.

    They cannot go to another thread, because sqlite3 ties a connection to the thread that made
    it. Nor can they run inside the loop, where `asyncio.run` and Django's ORM refuse to work.
    """

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._is_looping = False
        self._calls: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()

    def serve(self, requests: BinaryIO, replies: BinaryIO, handle: Handler) -> None:
        """Answer requests until the input ends.

        The loop costs more than most stores' calls, so it starts only when the store needs it.
        """
        asyncio.set_event_loop(self._loop)
        for line in requests:
            answering = respond(line, replies, handle)
            try:
                answering.send(None)
            except StopIteration:
                if asyncio.all_tasks(self._loop):
                    self._run(listen(requests, replies, handle))
                    return
            else:
                self._run(answering, listen(requests, replies, handle))
                return

    @functools.cached_property
    def background(self) -> Executor:
        """A second thread, for a framework that calls its store on one."""
        return ThreadPoolExecutor(1)

    def _run(self, *work: Awaitable[Any]) -> list[Any]:
        self._is_looping = True
        task = asyncio.gather(*(asyncio.ensure_future(it, loop=self._loop) for it in work))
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
        self._is_looping = False
        return task.result()

    async def call(self, function: Callable[..., Any], *args: object) -> Any:
        """Call a function of either colour. An iterator that it returns is read into a list."""
        if not self._is_looping or inspect.iscoroutinefunction(function):
            result = function(*args)
        else:
            result = await self._outside_loop(lambda: function(*args))
        if type(result) in _PLAIN:
            return result
        if isinstance(result, Awaitable | AsyncIterator):
            await self.enter_loop()
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, AsyncIterator):
            return [row async for row in result]
        if isinstance(result, Iterator):
            return await self._outside_loop(lambda: list(result))
        return result

    async def visit_loop(self, work: Awaitable[Any]) -> Any:
        """Await something inside the loop, without starting that for good."""
        return await work if _is_in_a_loop() else self._run(work)[0]

    async def enter_loop(self) -> None:
        """Start the loop for good."""
        if not self._is_looping:
            # Suspending makes `serve` start the loop.
            await asyncio.sleep(0)

    async def _outside_loop(self, call: Callable[[], Any]) -> Any:
        if not self._is_looping:
            return call()
        outcome = self._loop.create_future()
        self._calls.append((call, outcome))
        self._loop.stop()
        return await outcome


def _is_in_a_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


@functools.cache
def runner() -> Runner:
    """The one runner of this process."""
    return Runner()
