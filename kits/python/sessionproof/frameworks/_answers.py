"""Compares a store's answer with what was due, and says how it differs in the framework's words."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._rpc import RpcError

_WIDTH = 90
# A store may keep a time in a column of milliseconds.
_CLOCK_TOLERANCE = 0.001


class WrongAnswer(RpcError):
    """The store's call succeeded, and gave what the framework cannot use."""

    def __init__(self, message: str) -> None:
        """The message starts with the call and the path to the value, up to a colon."""
        path = re.sub(r"\(.*\)", "", message.partition(": ")[0])
        call, *names = re.findall(r"[A-Za-z_]{2,}", path) or ["answer"]
        super().__init__(-32000, message, "io", {"wrong": " ".join([call, *names[-1:]])})


class _Nothing:
    def __repr__(self) -> str:
        return "nothing"


NOTHING = _Nothing()


def fields(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a mapping, a pydantic model or a dataclass."""
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "__fields_set__" if hasattr(value, "__config__") else "model_fields_set"):
        return {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if dataclasses.is_dataclass(value):
        return {it.name: getattr(value, it.name, NOTHING) for it in dataclasses.fields(value)}
    return None


def shown(value: object, start: int = 0) -> str:
    text = ascii(value) if isinstance(value, bytes) else repr(value)
    if len(text) <= _WIDTH:
        return text
    return f"{'…' if start else ''}{text[start : start + _WIDTH]}… ({len(text)} characters)"


def _differences(due: Any, got: Any, path: str) -> Iterator[tuple[str, object, object]]:
    if due is got or (type(due) is type(got) and due == got):
        return
    ours, theirs = fields(due), fields(got)
    is_mapping = isinstance(due, Mapping)
    if ours is not None and theirs is not None:
        if not isinstance(got, Mapping if is_mapping else type(due)):
            yield path, due, got
        # A subclass may have fields of its own.
        for name in {**ours, **theirs} if is_mapping else ours:
            step = f"[{name!r}]" if is_mapping else f".{name}"
            yield from _differences(ours.get(name, NOTHING), theirs.get(name, NOTHING), path + step)
    # No serializer of these frameworks tells a tuple from a list.
    elif isinstance(due, list | tuple) and isinstance(got, list | tuple):
        for at in range(max(len(due), len(got))):
            one, other = (it[at] if at < len(it) else NOTHING for it in (due, got))
            yield from _differences(one, other, f"{path}[{at}]")
    elif due != got or isinstance(due, bool) != isinstance(got, bool):
        yield path, due, got


def is_same(due: object, got: object) -> bool:
    return next(_differences(due, got, ""), None) is None


def expect(call: str, due: object, got: object) -> None:
    """Raise unless `got`, which is what the expression `call` gave, is all that was due."""
    if type(due) is type(got) and due == got:
        return
    for path, one, other in _differences(due, got, call):
        pairs = enumerate(zip(repr(one), repr(other), strict=False))
        common = next((at for at, (a, b) in pairs if a != b), 0)
        start = max(common - _WIDTH // 3, 0) if isinstance(one, str | bytes) else 0
        raise WrongAnswer(f"{path}: expected {shown(one, start)}, got {shown(other, start)}")


def is_same_time(due: float, got: object) -> bool:
    return isinstance(got, int | float) and abs(due - got) <= _CLOCK_TOLERANCE
