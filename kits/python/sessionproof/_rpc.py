"""JSON-RPC 2.0, one message a line. Knows nothing of stores."""

import asyncio
import json
import os
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, BinaryIO

Handler = Callable[[str, dict[str, Any]], Awaitable[object]]
_to_json = json.JSONEncoder(allow_nan=False).encode


class RpcError(Exception):
    """A failure that is sent as the JSON-RPC error object."""

    def __init__(
        self, code: int, message: str, kind: str = "io", more: dict[str, str | None] | None = None
    ) -> None:
        super().__init__(message)
        data = {name: _encodable(text) for name, text in (more or {}).items() if text}
        self.body = {"code": code, "message": _encodable(message), "data": {"kind": kind, **data}}


def _encodable(text: str) -> str:
    """The harness reads UTF-8, which has no lone surrogates."""
    return text.encode(errors="backslashreplace").decode()


def _parse(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError) as cause:
        raise RpcError(-32700, f"a request is not JSON: {cause}") from cause
    return request if isinstance(request, dict) else {}


async def _answer(line: bytes, handle: Handler) -> str:
    reply: dict[str, object] = {"jsonrpc": "2.0", "id": None}
    try:
        request = _parse(line)
        reply["id"] = request.get("id")
        method, params = request.get("method"), request.get("params", {})
        if not isinstance(method, str) or not isinstance(params, dict):
            raise RpcError(-32600, "a request needs a method, and an object as params")
        return _to_json({**reply, "result": await handle(method, params)})
    except RpcError as error:
        return json.dumps({**reply, "error": error.body})
    except (Exception, asyncio.CancelledError) as cause:
        return json.dumps({**reply, "error": RpcError(-32603, repr(cause)).body})


async def respond(line: bytes, replies: BinaryIO, handle: Handler) -> None:
    """Answer one line of input, unless it is blank."""
    if line.strip():
        reply = await _answer(line, handle)
        replies.write(f"{reply}\n".encode())
        replies.flush()


def notify(replies: BinaryIO, method: str, params: object) -> None:
    """From any thread. It is one write, by which the recorder places it among the file calls."""
    line = json.dumps({"jsonrpc": "2.0", "method": method, "params": params})
    os.write(replies.fileno(), f"{line}\n".encode())


async def listen(requests: Iterable[bytes], replies: BinaryIO, handle: Handler) -> None:
    """Start `handle` for each request as it arrives, until the input ends and all are answered."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        try:
            # A binary file splits on LF alone; JSON leaves U+2028 and U+0085 unescaped.
            for line in requests:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        finally:
            loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    running: set[asyncio.Task[None]] = set()
    while line := await lines.get():
        task = loop.create_task(respond(line, replies, handle))
        running.add(task)
        task.add_done_callback(running.discard)
    await asyncio.gather(*running)
