"""Holds the connections, and routes each request to one."""

import asyncio
import gc
import itertools
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from ._claims import check_adapter
from ._diagnosis import is_diagnosing, tell_source_lines, versions
from ._errors import Classifier, StoreError, check_choice, to_rpc_error
from ._methods import Translator, find
from ._operations import Capability, Operation
from ._payloads import Codec, Row
from ._rpc import RpcError
from ._runner import runner
from ._stdout import take_stdout
from ._types import Durability, Payloads, Place, Writers, place_of


@dataclass
class _Connection:
    store: object
    # An asyncio lock is fair, so requests take their turns in the order they arrived.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Dispatcher:
    def __init__(
        self, adapter: type, claims: Row, translator: Translator, error_kind: Classifier | None
    ) -> None:
        self.runner = runner()
        self._adapter = adapter
        self._claims = claims
        self._translator = translator
        self._error_kind = error_kind
        self._connections: dict[str, _Connection] = {}
        self._numbers = itertools.count(1)
        # Queueing requests here would keep the promise of `ordered` or `overlap` for the store.
        self._overlaps = bool({"ordered", "overlap"} & set(claims["capabilities"]))

    async def handle(self, method: str, params: Row) -> object:
        try:
            if method == "initialize":
                return {"protocol": 1, **self._claims}
            if method == "connect":
                return await self._connect(place_of(params), params.get("probe", False))
            if method == "rehearse":
                return await self._call(self._adapter, method, params)
            if method == "turn":
                return await self._call(self._connection(params).store, method, params)
            if method == "destroy":
                await self._call(self._adapter, "destroy", place_of(params))
                return {}
            return await self._on_connection(method, params)
        except Exception as error:
            raise to_rpc_error(error, self._error_kind) from error

    async def _connect(self, place: Place, is_probe: bool) -> Row:
        conn = str(next(self._numbers))
        store = await self.runner.call(self._adapter, place)
        if hasattr(store, "connect"):
            await self._call(store, "connect")
        self._connections[conn] = _Connection(store)
        if is_probe and "optional" in self._claims:
            return {"conn": conn, "lacks": await self._call(store, "probe")}
        return {"conn": conn}

    def _connection(self, params: Row) -> _Connection:
        conn = params.get("conn", "")
        if conn not in self._connections:
            raise StoreError("invalid", f"unknown connection {conn}")
        return self._connections[conn]

    async def _on_connection(self, name: str, params: Row) -> object:
        operation = find(name, params)
        if operation is None:
            raise RpcError(-32601, f"unknown method {name}", "unsupported")
        connection = self._connection(params)
        if name == "disconnect":
            del self._connections[params["conn"]]
        if self._overlaps:
            return await self._perform(connection.store, operation, params)
        async with connection.turn:
            return await self._perform(connection.store, operation, params)

    async def _perform(self, store: object, operation: Operation, params: Row) -> object:
        method = operation.name
        if method == "disconnect" and not hasattr(store, method):
            return {}
        if operation.wire == "export" and not hasattr(self._adapter, method):
            method = "entries"
        returned = await self._call(store, method, *self._translator.arguments(operation, params))
        return self._translator.result(operation, returned)

    async def _call(self, target: object, method: str, *arguments: object) -> Any:
        if not hasattr(target, method):
            raise StoreError("unsupported", f"no method {method}()")
        function = getattr(target, method)
        # A binding's own methods are all async, and start the loop if its store needs one.
        if method != "destroy" and getattr(target, "starts_the_loop", False):
            return await function(*arguments)
        return await self.runner.call(function, *arguments)


def serve(
    adapter: type,
    *,
    name: str,
    durability: Durability,
    writers: Writers = "one",
    capabilities: Iterable[Capability] = (),
    payloads: Payloads = "values",
    error_kind: Classifier | None = None,
) -> NoReturn:
    """Serve an adapter on stdin and stdout, and end the process when stdin closes.

    Args:
        adapter: A class, called with a `Place` for each connection. It has `commit`, `entries`,
            and the methods of its capabilities. Each may be sync or async.
        name: The name shown in reports.
        durability: What acknowledged data survives.
        writers: How many connections may share a place.
        capabilities: What the store offers beyond `commit` and `entries`.
        payloads: Whether payloads are parsed values or JSON text.
        error_kind: The kind of an exception that the store raises. With none, the outcome of the
            request is unknown.
    """
    claims: Row = {"name": name, "durability": durability, "writers": writers}
    serve_claims(adapter, {**claims, "capabilities": list(capabilities)}, payloads, error_kind)


def serve_claims(
    adapter: type, claims: Row, payloads: Payloads, error_kind: Classifier | None
) -> NoReturn:
    """The claims answer `initialize`. If some are `optional`, the adapter has `probe`."""
    replies = take_stdout()
    declared = claims["capabilities"]
    check_choice("durability", claims["durability"], Durability)
    check_choice("writers", claims["writers"], Writers)
    check_adapter(adapter, declared, payloads)
    translator = Translator(Codec(parsed=payloads == "values"), has_receipts="seq" in declared)
    if is_diagnosing():
        claims["versions"] = versions()
        tell_source_lines()
    dispatcher = _Dispatcher(adapter, claims, translator, error_kind)
    # Not sys.stdin: Python aborts if it shuts down while a thread is reading that.
    requests = os.fdopen(os.dup(0), "rb")
    # A framework imports a million objects, which every full collection would walk again.
    gc.freeze()
    dispatcher.runner.serve(requests, replies, dispatcher.handle)
    sys.stderr.flush()
    # A store's threads would keep the process alive.
    os._exit(0)
