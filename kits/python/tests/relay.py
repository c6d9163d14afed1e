"""Passes every method of the kit on to the built-in memory store, which has most capabilities."""

import base64

from client import BINARY, Client
from sessionproof import StoreError, serve

memory = Client(BINARY, "serve", "memory")


def ask(method, **params):
    reply = memory.request(method, **params)
    if "error" in reply:
        raise StoreError(reply["error"]["data"]["kind"], reply["error"]["message"])
    return reply["result"]


def with_bytes(convert, rows):
    if isinstance(rows, list):
        return [with_bytes(convert, row) for row in rows]
    if isinstance(rows, dict) and "bytes" in rows:
        return {**rows, "bytes": convert(rows["bytes"])}
    return rows


def relay(method, *names, field=None):
    """A method whose arguments are these params; `...` stands for a dict of several."""

    def call(self, *args):
        params = {"conn": self.conn}
        for name, arg in zip(names, args, strict=True):
            encoded = with_bytes(lambda data: base64.b64encode(data).decode(), arg)
            params |= encoded if name is ... else {name: encoded}
        result = ask(method, **params)
        return with_bytes(base64.b64decode, result[field] if field else result)

    return call


class Relay:
    def __init__(self, place):
        self.conn = ask("connect", dir=str(place.dir), namespace=place.namespace)["conn"]

    disconnect = relay("disconnect")
    commit = relay("commit", "session", "writes")
    commit_if = relay("commit", "session", "expectedSeq", "writes")
    entries = relay("entries", "session", field="entries")
    create = relay("create", "session")
    open = relay("open", "session")
    list_sessions = relay("list", field="sessions")
    delete = relay("delete", "session")
    fork = relay("fork", "source", "session")
    fork_at = relay("fork", "source", "session", ...)
    import_entries = relay("import", "session", "entries")
    value = relay("value", "session", "namespace", "key", field="value")
    values = relay("values", "session", "namespace", "prefix", field="values")
    elements = relay("elements", "session", "namespace", "key", ..., field="elements")
    usage = relay("usage", "session", ..., field="rows")
    totals = relay("totals", "session")
    projection = relay("projection", "session", "name", field="projection")
    alarm = relay("alarm", "session", field="at")
    entry = relay("entry", "session", "id", field="entry")
    scan = relay("scan", "session", ..., field="entries")
    branch = relay("branch", "session", ..., field="entries")


claims = ask("initialize", protocol=1)
serve(
    Relay,
    payloads="text",
    **{field: claims[field] for field in ("name", "durability", "writers", "capabilities")},
)
