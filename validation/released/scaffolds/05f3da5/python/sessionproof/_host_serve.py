"""Holds a host's instances, and routes each request to one."""

import asyncio
import base64
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ._errors import Classifier, StoreError, check_choice, to_rpc_error
from ._host_types import Feature
from ._host_world import Harness, World
from ._payloads import Row
from ._rpc import RpcError, listen
from ._stdout import take_stdout
from ._types import Durability, Place

# Far more than the calls that any rule has open at once.
_THREADS = 32


class _Method(NamedTuple):
    name: str
    params: tuple[str, ...] = ()
    result: Callable[[Any], Row] = lambda _: {}


def _decode(value: Row) -> object:
    return base64.b64decode(value["bytes"]) if "bytes" in value else json.loads(value["payload"])


def _encode(value: object) -> Row:
    if isinstance(value, bytes | bytearray):
        return {"bytes": base64.b64encode(value).decode()}
    return {"payload": json.dumps(value)}


_METHODS = {
    "send": _Method("send", ("session", "text")),
    "resume": _Method("resume", ("session",)),
    "cancel": _Method("cancel", ("session",)),
    "transcript": _Method("transcript", ("session",), lambda it: {"messages": list(it)}),
    "stop": _Method("stop"),
    "callNested": _Method("call_nested", ("session", "parent", "call"), lambda it: {"output": it}),
    "ask": _Method("ask", ("session", "text"), lambda it: {"text": it}),
    "removeCheckpoints": _Method("remove_checkpoints"),
    "context": _Method("context", ("session",), lambda it: {"context": it}),
    "setState": _Method("set_state", ("session", "key", "value")),
    "state": _Method("state", ("session",), lambda it: {"state": {k: _encode(it[k]) for k in it}}),
    "schedule": _Method("schedule", ("session", "call")),
    "alarm": _Method("alarm", ("session",), lambda it: {"at": it}),
    "fireAlarm": _Method("fire_alarm", ("session",)),
}

_NEEDED: dict[Feature, tuple[str, ...]] = {
    "nested-tools": ("call_nested",),
    "sessionless": ("ask",),
    "detached": ("ask",),
    "removable-policy": ("remove_checkpoints",),
    "context": ("context",),
    "state": ("set_state", "state"),
    "background": ("schedule", "alarm", "fire_alarm"),
    "server": ("destroy",),
}


def _check(adapter: type, features: Iterable[Feature]) -> None:
    needs = {"every host": ["send", "resume", "cancel", "transcript"]}
    for feature in features:
        check_choice("a capability", feature, Feature)
        needs[f'the capability "{feature}"'] = [*_NEEDED.get(feature, ())]
    for who, methods in needs.items():
        for method in methods:
            if not callable(getattr(adapter, method, None)):
                raise TypeError(
                    f"{who} needs the method {method}(), which {adapter.__name__} lacks"
                )


async def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """A sync call gets a thread, since a turn blocks while other requests must be answered."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    return await asyncio.to_thread(function, *arguments)


class _Dispatcher:
    def __init__(
        self, adapter: type, claims: Row, harness: Harness, error_kind: Classifier | None
    ) -> None:
        self._adapter: Any = adapter
        self._claims = claims
        self._harness = harness
        self._error_kind = error_kind
        self._instances: dict[str, tuple[Any, World]] = {}

    async def handle(self, method: str, params: Row) -> object:
        try:
            if method == "initialize":
                return self._greet(params)
            if method == "start":
                await self._start(params)
            elif method == "destroy":
                await _call(self._adapter.destroy, Place(Path(params["dir"]), params["namespace"]))
            else:
                return await self._on_instance(method, params)
            return {}
        except Exception as error:
            raise to_rpc_error(error, self._error_kind) from error

    def _greet(self, params: Row) -> Row:
        if params.get("role") != "host":
            raise StoreError("unsupported", "this adapter serves a host: use `sessionproof host`")
        return {"protocol": 1, "role": "host", **self._claims}

    async def _start(self, params: Row) -> None:
        world = World(self._harness, params)
        host = await _call(self._adapter, world)
        if hasattr(host, "start"):
            await _call(host.start)
        self._instances[params["host"]] = host, world

    async def _on_instance(self, name: str, params: Row) -> Row:
        if name not in _METHODS:
            raise RpcError(-32601, f"unknown method {name}", "unsupported")
        if params.get("host") not in self._instances:
            raise StoreError("invalid", f"unknown host {params.get('host')}")
        method, (host, world) = _METHODS[name], self._instances[params["host"]]
        world.now = max(world.now, params["now"])
        if name == "stop":
            del self._instances[params["host"]]
            if not hasattr(host, "stop"):
                return {}
        arguments = [_decode(params[it]) if it == "value" else params[it] for it in method.params]
        return method.result(await _call(getattr(host, method.name), *arguments))


def serve_host(
    adapter: type,
    *,
    name: str,
    durability: Durability,
    capabilities: Iterable[Feature] = (),
    error_kind: Classifier | None = None,
) -> NoReturn:
    """Serve a host on stdin and stdout, and end the process when stdin closes.

    Args:
        adapter: A class, called with a `World` for each instance. It has `send`, `resume`,
            `cancel`, `transcript`, the methods of its capabilities, and perhaps `start` and `stop`.
            Async methods share one event loop. Sync ones run on any thread, several at a time.
        name: The name shown in reports.
        durability: What a checkpoint survives.
        capabilities: What the host offers beyond turns.
        error_kind: The kind of an exception that the host raises. With none, the outcome of the
            request is unknown.
    """
    replies = take_stdout()
    declared = list(capabilities)
    check_choice("durability", durability, Durability)
    _check(adapter, declared)
    claims = {"name": name, "durability": durability, "capabilities": declared}
    harness = Harness(replies)
    dispatcher = _Dispatcher(adapter, claims, harness, error_kind)
    # Not sys.stdin: Python aborts if it shuts down while a thread is reading that.
    requests = harness.take_responses(os.fdopen(os.dup(0), "rb"))
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    loop.run_until_complete(listen(requests, replies, dispatcher.handle))
    sys.stderr.flush()
    # A host's threads would keep the process alive.
    os._exit(0)
