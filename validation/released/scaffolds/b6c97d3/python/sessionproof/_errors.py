"""The kinds of error, and how an exception reaches the harness."""

from collections.abc import Callable
from typing import Literal, get_args

from ._diagnosis import describe
from ._rpc import RpcError

ErrorKind = Literal[
    "not_found", "already_exists", "invalid", "conflict", "busy", "corrupt", "unsupported", "io"
]
Classifier = Callable[[Exception], ErrorKind | None]
# These are mostly the right answer, so they are not worth the time that a stack takes.
_ROUTINE = ("not_found", "already_exists", "conflict", "busy")


def check_choice(field: str, value: str, choices: object) -> None:
    """Raise unless `value` is one of the strings of the `Literal` type `choices`."""
    if value not in get_args(choices):
        raise ValueError(f"{field} is {value!r}; use one of: {', '.join(get_args(choices))}")


class StoreError(Exception):
    """An error that the suite can judge. Every kind but `io` promises that nothing changed."""

    def __init__(self, kind: ErrorKind, message: str = "") -> None:
        check_choice("the error kind", kind, ErrorKind)
        super().__init__(message or kind)
        self.kind: ErrorKind = kind


def to_rpc_error(error: Exception, error_kind: Classifier | None) -> RpcError:
    if isinstance(error, RpcError):
        return error
    if isinstance(error, StoreError):
        kind, message = error.kind, str(error)
    else:
        classified = error_kind(error) if error_kind else None
        kind, message = classified or "io", f"{type(error).__name__}: {error}"
    return RpcError(-32000, message, kind, {} if kind in _ROUTINE else describe(error))
