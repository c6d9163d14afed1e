"""Each protocol method that takes a connection, as a call of the adapter."""

import os
from collections.abc import Callable
from typing import Any

from ._errors import StoreError
from ._operations import OPERATIONS, Operation
from ._payloads import Codec, Row

_WINDOW = ("order", "from", "to", "cursor", "limit")
_BRANCH = ("leaf", "stopAtId", "stopAtType", "type", "cursor", "limit")
_FORMS: dict[str, list[Operation | None]] = {
    first.wire: [it for it in OPERATIONS if it.wire == first.wire] for first in OPERATIONS
}


def find(method: str, params: Row) -> Operation | None:
    """The operation that a request asks for. Some protocol methods have a second form."""
    usual, *others = _FORMS.get(method, [None])
    return next((it for it in others if it and it.selector in params), usual) if others else usual


def _pick(*names: str) -> Callable[[Row], Row]:
    return lambda params: {name: params[name] for name in names if name in params}


def _meta(row: Row) -> Row:
    return {"id": row["id"], "forkedFrom": row.get("forkedFrom")}


class Translator:
    """Makes an adapter's arguments from params, and a result from what the adapter returns."""

    def __init__(self, codec: Codec, has_receipts: bool) -> None:
        def many(convert: Callable[[Row], Row] = codec.encode) -> Callable[[Any], list[Row]]:
            return lambda rows: [convert(row) for row in rows]

        def decode(text: str) -> object:
            return codec.decode({"payload": text})["payload"]

        def field(text: str | None) -> object:
            value = None if text is None else decode(text)
            if value is None and text is not None:
                raise StoreError("invalid", "as a value, null would remove the field")
            return value

        def metadata(fields: Row) -> Row:
            return {name: codec.encode({"payload": it})["payload"] for name, it in fields.items()}

        def listing(page: Row) -> Row:
            return {"sessions": many(_meta)(page["sessions"]), "next": page.get("next")}

        # The arguments that are more than the param of their name.
        self._arguments: dict[str, Callable[[Row], object]] = {
            "writes": lambda params: many(codec.decode)(params["writes"]),
            "entries": lambda params: many(codec.decode)(params["entries"]),
            "payload": lambda params: decode(params["payload"]),
            "fields": lambda params: {name: field(it) for name, it in params["fields"].items()},
            "page": _pick("limit", "cursor"),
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
            "Metadata": metadata,
            "Listing": listing,
        }

    def arguments(self, operation: Operation, params: Row) -> list[object]:
        special = self._arguments
        return [special[it](params) if it in special else params[it] for it in operation.params]

    def result(self, operation: Operation, returned: object) -> object:
        result = self._replies[operation.reply](returned)
        return {operation.field: result} if operation.field else result
