"""Passes every method of the kit on to the built-in memory store, which has most capabilities."""

import base64

from client import BINARY, Client
from sessionproof import StoreError, serve
from sessionproof._operations import OPERATIONS

# Arguments that stand for several params.
GROUPS = ("window", "scan", "branch", "point", "page")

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


def relay(operation):
    def call(self, *args):
        params = {"conn": self.conn}
        for name, arg in zip(operation.params, args, strict=True):
            encoded = with_bytes(lambda data: base64.b64encode(data).decode(), arg)
            params |= encoded if name in GROUPS else {name: encoded}
        result, field = ask(operation.wire, **params), operation.field
        return with_bytes(base64.b64decode, result[field] if field else result)

    return call


class Relay:
    def __init__(self, place):
        self.conn = ask("connect", **vars(place) | {"dir": str(place.dir)})["conn"]


for each in OPERATIONS:
    setattr(Relay, each.name, relay(each))

claims = ask("initialize", protocol=1)
serve(
    Relay,
    payloads="text",
    **{field: claims[field] for field in ("name", "durability", "writers", "capabilities")},
)
