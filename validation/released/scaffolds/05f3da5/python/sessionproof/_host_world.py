"""The model, the tools and the clock, which the harness plays."""

import asyncio
import itertools
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, BinaryIO, cast

from ._errors import StoreError
from ._host_types import Message, Reply, ToolCall


class Harness:
    """Requests in the other direction. Any thread may make one."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._ids = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._has_left = False

    def request(self, method: str, **params: object) -> Future[Any]:
        number = next(self._ids)
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        response = self._waiting[number] = Future()
        # So that it cannot be cancelled: the harness answers a call whether or not anyone waits.
        response.set_running_or_notify_cancel()
        if self._has_left:
            raise _gone()
        self._output.write(f"{line}\n".encode())
        self._output.flush()
        return response

    def take_responses(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the lines that answer none of our requests."""
        yield from (line for line in lines if not self._settle(line))
        self._has_left = True
        for response in list(self._waiting.values()):
            response.set_exception(_gone())

    def _settle(self, line: bytes) -> bool:
        try:
            message = json.loads(line)
            response = None if "method" in message else self._waiting.pop(message["id"])
        except (ValueError, RecursionError, LookupError, TypeError):
            return False
        if response is None:
            return False
        if "error" in message:
            response.set_exception(StoreError("io", message["error"]["message"]))
        else:
            response.set_result(message["result"])
        return True


def _gone() -> StoreError:
    return StoreError("io", "the harness has gone")


class World:
    """All that one instance of a host may use. A call that the harness fails raises `StoreError`.

    Attributes:
        dir: The folder to keep everything in.
        namespace: What a `server` host keys its data by instead.
        cap: The most sessions that the place may hold, under `admission`.
        now: The time in milliseconds since the Unix epoch, which only the harness moves.
    """

    def __init__(self, harness: Harness, params: dict[str, Any]) -> None:
        self._harness = harness
        self._host = params["host"]
        self.dir = Path(params["dir"])
        self.namespace: str = params["namespace"]
        self.cap: int | None = params.get("cap")
        self.now: int = params["now"]

    def model(self, session: str | None, messages: Iterable[Message]) -> Reply:
        """Call the model, and block until it answers."""
        return cast(Reply, self._model(session, messages).result())

    def tool(self, session: str, call: ToolCall) -> str:
        """Run a tool's body, and block until it ends."""
        return str(self._tool(session, call).result()["output"])

    async def amodel(self, session: str | None, messages: Iterable[Message]) -> Reply:
        """`model`, for async code."""
        return cast(Reply, await asyncio.wrap_future(self._model(session, messages)))

    async def atool(self, session: str, call: ToolCall) -> str:
        """`tool`, for async code."""
        return str((await asyncio.wrap_future(self._tool(session, call)))["output"])

    def _model(self, session: str | None, messages: Iterable[Message]) -> Future[Any]:
        return self._harness.request(
            "model", host=self._host, session=session, messages=[*messages]
        )

    def _tool(self, session: str, call: ToolCall) -> Future[Any]:
        return self._harness.request("tool", host=self._host, session=session, call=call)
