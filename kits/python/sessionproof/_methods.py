"""Each protocol method that takes a connection, as a call of the adapter."""

import os
from collections.abc import Callable
from typing import Any

from ._operations import OPERATIONS, Operation
from ._payloads import Codec, Row

_WINDOW = ("order", "from", "to", "cursor", "limit")
_BRANCH = ("leaf", "stopAtId", "stopAtType", "type", "cursor", "limit")


def find(method: str, params: Row) -> Operation | None:
    """The operation that a request asks for. Some protocol methods have a second form."""
    forms = [it for it in OPERATIONS if it.wire == method]
    return next((it for it in forms if it.selector in params), forms[0]) if forms else None


def _pick(*names: str) -> Callable[[Row], Row]:
    return lambda params: {name: params[name] for name in names if name in params}


def _meta(row: Row) -> Row:
    return {"id": row["id"], "forkedFrom": row.get("forkedFrom")}


class Translator:
    """Makes an adapter's arguments from params, and a result from what the adapter returns."""

    def __init__(self, codec: Codec, has_receipts: bool) -> None:
        def many(convert: Callable[[Row], Row] = codec.encode) -> Callable[[Any], list[Row]]:
            return lambda rows: [convert(row) for row in rows]

        # The arguments that are more than the param of their name.
        self._arguments: dict[str, Callable[[Row], object]] = {
            "writes": lambda params: many(codec.decode)(params["writes"]),
            "entries": lambda params: many(codec.decode)(params["entries"]),
            "point": lambda params: {"at": params["at"], "before": params.get("before", False)},
            "window": _pick(*_WINDOW),
            "scan": _pick(*_WINDOW, "type"),
            "branch": _pick(*_BRANCH),
        }
        self._replies: dict[str, Callable[[Any], object]] = {
            "Done": lambda _: {},
            "Committed": lambda receipt: (receipt or {}) if has_receipts else {},
            "Entries": many(),
            "Meta": _meta,
            "Sessions": many(_meta),
            "Path": os.fspath,
            "Value": codec.encode,
            "Values": many(),
            "Elements": many(),
            "Usage": many(dict),
            "Totals": dict,
            "Projection": codec.encode,
            "Alarm": lambda at: at,
            "Entry": codec.encode,
        }

    def arguments(self, operation: Operation, params: Row) -> list[object]:
        special = self._arguments
        return [special[it](params) if it in special else params[it] for it in operation.params]

    def result(self, operation: Operation, returned: object) -> object:
        result = self._replies[operation.reply](returned)
        return {operation.field: result} if operation.field else result
