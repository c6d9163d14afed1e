"""Each protocol method that takes a connection, as a call of the adapter."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._payloads import Codec, Row

_WINDOW = ("order", "from", "to", "cursor", "limit")
_BRANCH = ("leaf", "stopAtId", "stopAtType", "type", "cursor", "limit")


@dataclass(frozen=True)
class Method:
    """The adapter's method, its arguments from the params, and the result from what it returns."""

    name: str
    arguments: Callable[[Row], list[Any]]
    result: Callable[[Any], object] = lambda _: {}


def _params(*names: str, query: tuple[str, ...] = ()) -> Callable[[Row], list[Any]]:
    def arguments(params: Row) -> list[Any]:
        named = [params[name] for name in names]
        return [*named, {key: params[key] for key in query if key in params}] if query else named

    return arguments


def _meta(row: Row) -> Row:
    return {"id": row["id"], "forkedFrom": row.get("forkedFrom")}


def variant(method: str, params: Row) -> str:
    """The key of a request in `methods`: two protocol methods have a second form."""
    extra = {"commit": "expectedSeq", "fork": "at"}.get(method)
    return f"{method} {extra}" if extra in params else method


def methods(adapter: type, codec: Codec, has_receipts: bool) -> dict[str, Method]:
    def many(field: str, convert: Callable[[Row], Row] = codec.encode) -> Callable[[Any], Row]:
        return lambda rows: {field: [convert(row) for row in rows]}

    def one(field: str) -> Callable[[Any], Row]:
        return lambda row: {field: None if row is None else codec.encode(row)}

    def with_rows(*names: str, rows: str) -> Callable[[Row], list[Any]]:
        return lambda p: [*_params(*names)(p), [codec.decode(row) for row in p[rows]]]

    def receipt(returned: Row | None) -> Row:
        return (returned or {}) if has_receipts else {}

    def fork_point(p: Row) -> list[Any]:
        return [p["source"], p["session"], {"at": p["at"], "before": p.get("before", False)}]

    session, entries = _params("session"), many("entries")
    export = "export_entries" if hasattr(adapter, "export_entries") else "entries"
    return {
        "disconnect": Method("disconnect", _params()),
        "commit": Method("commit", with_rows("session", rows="writes"), receipt),
        "commit expectedSeq": Method(
            "commit_if", with_rows("session", "expectedSeq", rows="writes"), receipt
        ),
        "entries": Method("entries", session, entries),
        "create": Method("create", session, _meta),
        "open": Method("open", session, _meta),
        "list": Method("list_sessions", _params(), many("sessions", _meta)),
        "delete": Method("delete", session),
        "fork": Method("fork", _params("source", "session"), _meta),
        "fork at": Method("fork_at", fork_point, _meta),
        "export": Method(export, session, entries),
        "import": Method("import_entries", with_rows("session", rows="entries")),
        "locate": Method("locate", session, lambda path: {"path": os.fspath(path)}),
        "value": Method("value", _params("session", "namespace", "key"), one("value")),
        "values": Method("values", _params("session", "namespace", "prefix"), many("values")),
        "elements": Method(
            "elements", _params("session", "namespace", "key", query=_WINDOW), many("elements")
        ),
        "usage": Method("usage", _params("session", query=_WINDOW), many("rows", dict)),
        "totals": Method("totals", session, dict),
        "projection": Method("projection", _params("session", "name"), one("projection")),
        "alarm": Method("alarm", session, lambda at: {"at": at}),
        "entry": Method("entry", _params("session", "id"), one("entry")),
        "scan": Method("scan", _params("session", query=(*_WINDOW, "type")), entries),
        "branch": Method("branch", _params("session", query=_BRANCH), entries),
        "flush": Method("flush", _params()),
    }
