"""The rows that pass through an adapter: plain dicts, with the protocol's field names.

A `payload` is a parsed JSON value, or a `str` of JSON text under `payloads="text"`.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

Durability = Literal["none", "restart", "process", "power"]
Writers = Literal["one", "many"]
Payloads = Literal["values", "text"]


@dataclass(frozen=True)
class Place:
    """A file store keeps everything under `dir`. A `server` store keys its data by `namespace`."""

    dir: Path
    namespace: str
    owner: str | None = None
    """Whose sessions the connection reaches, under `owners`."""
    host: str | None = None
    """Where to connect, with `--server` or `--upstream`. It may differ for each connection."""
    port: int | None = None
    url: str | None = field(default=None, repr=False)
    """The same address with a user and a password, if the server is a preset."""
    wrong_key: bool = False
    """Under `wrong-key`: open the same data with a wrong key or setting."""


def place_of(params: dict[str, Any]) -> Place:
    optional = {name: params.get(name) for name in ("owner", "host", "port", "url")}
    wrong_key = params.get("wrong_key", False)
    return Place(Path(params["dir"]), params["namespace"], **optional, wrong_key=wrong_key)


class _Numbered(TypedDict, total=False):
    seq: int


class _Stamped(_Numbered, total=False):
    timestamp: int


class Entry(_Stamped):
    """One record of a log. A store that claims `seq` adds `seq` and `timestamp`."""

    id: str
    parent: str | None
    type: str
    payload: Any


class _Lineage(TypedDict, total=False):
    forkedFrom: str | None


class Meta(_Lineage):
    """A session's id, and the session it was forked from."""

    id: str


class Totals(TypedDict):
    """The sums of a session's log and ledger."""

    messages: int
    input: int
    output: int
    cost: float


class _Totalled(TypedDict, total=False):
    totals: Totals


class Receipt(_Totalled):
    """What `commit` returns under `seq`; with `totals` under `usage`."""

    first: int
    seqs: list[int]
    timestamp: int


class _Data(TypedDict, total=False):
    payload: Any
    bytes: bytes


class Value(_Data, _Numbered):
    """The current value of a key: a `payload`, or `bytes` under `binary-values`."""

    key: str


class Element(TypedDict):
    """One element of a list."""

    payload: Any
    seq: int


class Usage(_Numbered):
    """One row of the ledger of tokens and cost."""

    id: str
    entry: str | None
    input: int
    output: int
    cost: float
    adjustment: bool


class Projection(TypedDict):
    """A row derived from the entry `source`."""

    name: str
    source: str
    order: int
    payload: Any


class _EntryWrite(Entry):
    kind: Literal["entry"]


class _KeyWrite(_Data):
    kind: Literal["set-value", "delete-value", "append-element", "delete-list"]
    namespace: str
    key: str


class _UsageWrite(Usage):
    kind: Literal["usage"]


class _ProjectionWrite(Projection):
    kind: Literal["projection"]


class _AlarmWrite(TypedDict):
    kind: Literal["alarm"]
    at: int | None


Write = _EntryWrite | _KeyWrite | _UsageWrite | _ProjectionWrite | _AlarmWrite
"""One change in a commit. A store is sent only the kinds that its capabilities cover."""

_Range = TypedDict("_Range", {"from": int, "to": int, "cursor": int, "limit": int}, total=False)


class Window(_Range):
    """`from` and `to` are included; `cursor` is the number of the previous page's last row."""

    order: Literal["asc", "desc"]


class Scan(Window, total=False):
    """A read of entries in commit order."""

    type: str


class _Stops(TypedDict, total=False):
    stopAtId: str
    stopAtType: str
    type: str
    cursor: int
    limit: int


class Branch(_Stops):
    """A read of entries from a leaf towards the root."""

    leaf: str


class ForkPoint(TypedDict):
    """The entry whose ancestry is copied, and whether to leave the entry itself out."""

    at: str
    before: bool


class _Cursor(TypedDict, total=False):
    cursor: str


class ListPage(_Cursor):
    """A request for at most `limit` sessions; `cursor` is the `next` of the page before."""

    limit: int


class Listing(TypedDict):
    """One page of sessions; `next` is None on the last."""

    sessions: list[Meta]
    next: str | None
