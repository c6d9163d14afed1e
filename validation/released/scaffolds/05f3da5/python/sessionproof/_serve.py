"""Holds the connections, and routes each request to one."""

import asyncio
import itertools
import os
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from ._claims import check_adapter
from ._errors import Classifier, StoreError, check_choice, to_rpc_error
from ._methods import Method, methods, variant
from ._payloads import Codec, Row
from ._rpc import RpcError, listen
from ._runner import Runner
from ._stdout import take_stdout
from ._types import Capability, Durability, Payloads, Place, Writers


@dataclass
class _Connection:
    store: object
    # An asyncio lock is fair, so requests take their turns in the order they arrived.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


def _place(params: Row) -> Place:
    return Place(Path(params["dir"]), params["namespace"])


class _Dispatcher:
    def __init__(
        self, adapter: type, claims: Row, table: dict[str, Method], error_kind: Classifier | None
    ) -> None:
        self.runner = Runner()
        self._adapter = adapter
        self._claims = claims
        self._table = table
        self._error_kind = error_kind
        self._connections: dict[str, _Connection] = {}
        self._numbers = itertools.count(1)

    async def handle(self, method: str, params: Row) -> object:
        try:
            if method == "initialize":
                return {"protocol": 1, **self._claims}
            if method == "connect":
                return await self._connect(_place(params))
            if method == "destroy":
                await self._call(self._adapter, "destroy", _place(params))
                return {}
            return await self._on_connection(method, params)
        except Exception as error:
            raise to_rpc_error(error, self._error_kind) from error

    async def _connect(self, place: Place) -> Row:
        conn = str(next(self._numbers))
        store = await self.runner.call(self._adapter, place)
        if hasattr(store, "connect"):
            await self._call(store, "connect")
        self._connections[conn] = _Connection(store)
        return {"conn": conn}

    async def _on_connection(self, name: str, params: Row) -> object:
        method = self._table.get(variant(name, params))
        if method is None:
            raise RpcError(-32601, f"unknown method {name}", "unsupported")
        conn = params.get("conn", "")
        connection = self._connections.get(conn)
        if connection is None:
            raise StoreError("invalid", f"unknown connection {conn}")
        if name == "disconnect":
            del self._connections[conn]
        # Queueing requests here would keep the promise of `ordered` for the store.
        async with nullcontext() if "ordered" in self._claims["capabilities"] else connection.turn:
            if name == "disconnect" and not hasattr(connection.store, name):
                return {}
            arguments = method.arguments(params)
            return method.result(await self._call(connection.store, method.name, *arguments))

    async def _call(self, target: object, method: str, *arguments: object) -> Any:
        if not hasattr(target, method):
            raise StoreError("unsupported", f"no method {method}()")
        return await self.runner.call(getattr(target, method), *arguments)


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
    replies = take_stdout()
    declared = list(capabilities)
    check_choice("durability", durability, Durability)
    check_choice("writers", writers, Writers)
    check_adapter(adapter, declared, payloads)
    claims = {"name": name, "durability": durability, "writers": writers, "capabilities": declared}
    table = methods(adapter, Codec(parsed=payloads == "values"), has_receipts="seq" in declared)
    dispatcher = _Dispatcher(adapter, claims, table, error_kind)
    # Not sys.stdin: Python aborts if it shuts down while a thread is reading that.
    requests = os.fdopen(os.dup(0), "rb")
    dispatcher.runner.run(listen(requests, replies, dispatcher.handle))
    sys.stderr.flush()
    # A store's threads would keep the process alive.
    os._exit(0)
