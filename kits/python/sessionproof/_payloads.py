"""Converts the `payload` and `bytes` of a row between the wire and the store."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import StoreError

Row = dict[str, Any]
# `json.dumps` would make an encoder for each call.
_to_json = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode


def _parse(text: str) -> object:
    try:
        value = json.loads(text)
        # A store is not to blame for a value that we could not send back.
        _to_json(value)
    except (ValueError, RecursionError) as cause:
        message = f"the kit cannot pass this payload as a value: {cause}"
        raise StoreError("invalid", message) from cause
    return value


@dataclass(frozen=True)
class Codec:
    parsed: bool

    def decode(self, row: Row) -> Row:
        if "bytes" in row:
            return {**row, "bytes": base64.b64decode(row["bytes"])}
        if self.parsed and "payload" in row:
            return {**row, "payload": _parse(row["payload"])}
        return row

    def encode(self, row: Any) -> Any:
        # A row of the wrong shape goes on as it is: the harness shows it, and names what is wrong.
        if not isinstance(row, (dict, Mapping)):
            return row
        if row.get("bytes") is not None:
            rest = {name: field for name, field in row.items() if name != "payload"}
            return {**rest, "bytes": base64.b64encode(row["bytes"]).decode()}
        if self.parsed and "payload" in row:
            # A lone surrogate becomes its JSON escape.
            text = _to_json(row["payload"]).encode(errors="backslashreplace").decode()
            return {**row, "payload": text}
        return row
