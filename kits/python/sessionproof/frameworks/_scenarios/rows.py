"""A value as lines of text, which are equal in any two processes that saw equal values."""

import re
import zlib
from collections import deque
from collections.abc import Iterator, Mapping, Set

from .._answers import fields, shown

# Frameworks make up ids, and the default `repr` holds an address.
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<= at )0x[0-9a-f]+")


def rows(path: str, value: object) -> Iterator[tuple[str, str]]:
    """The path to each part of the value, with that part as text."""
    parts = fields(value)
    if isinstance(value, Mapping) and value:
        for key in sorted(value, key=text):
            yield from rows(f"{path}[{text(key)}]", value[key])
    elif parts:
        yield path, f"a {type(value).__name__}"
        for name, part in parts.items():
            yield from rows(f"{path}.{name}", part)
    elif isinstance(value, list | tuple | deque):
        yield path, f"{len(value)} items"
        for at, item in enumerate(value):
            yield from rows(f"{path}[{at}]", item)
    elif isinstance(value, Set):
        yield path, f"a set of {text(sorted(map(text, value)))}"
    else:
        yield path, text(value)


def text(value: object) -> str:
    """The value's `repr`, with a checksum in place of a long one's end."""
    whole = _MADE_UP.sub("<id>", repr(value))
    short = shown(_Verbatim(whole))
    return whole if short == whole else f"{short}, checksum {zlib.crc32(whole.encode()):08x}"


class _Verbatim(str):
    __repr__ = str.__str__
