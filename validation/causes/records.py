"""The file format: one line of JSON for each record, behind its checksum."""

import json
import zlib
from typing import Any

from defects import on
from sessionproof import StoreError


def encode(record: Any) -> bytes:
    body = json.dumps(record, ensure_ascii=False).encode(errors="surrogatepass")
    return b"%08x %s\n" % (zlib.crc32(body), body)


def _whole_lines(data: bytes) -> list[bytes]:
    data = data[: data.rfind(b"\n") + 1]
    if on("unicode-line-breaks"):
        text = data.decode(errors="surrogateescape")
        return [line.encode(errors="surrogateescape") for line in text.splitlines()]
    return data.split(b"\n")[:-1]


def decode(data: bytes) -> tuple[list[Any], int]:
    """The records, and the offset at which they end. What follows is a torn append."""
    records: list[Any] = []
    end = 0
    torn = False
    for line in _whole_lines(data):
        body = line[9:]
        if line[:9] != b"%08x " % zlib.crc32(body):
            torn = True
        elif torn:
            raise StoreError("corrupt", f"the record at byte {end} is damaged")
        else:
            records.append(json.loads(body.decode(errors="surrogatepass")))
            end += len(line) + 1
    if not records:
        raise StoreError("corrupt", "the first record is damaged")
    if on("torn-tail-is-corrupt") and end < len(data):
        raise StoreError("corrupt", "the last record is damaged")
    return records, end
