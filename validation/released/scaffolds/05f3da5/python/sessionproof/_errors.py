"""The kinds of error, and how an exception reaches the harness."""

import traceback
from collections.abc import Callable
from typing import Literal, get_args

from ._rpc import RpcError

ErrorKind = Literal[
    "not_found", "already_exists", "invalid", "conflict", "busy", "corrupt", "unsupported", "io"
]
Classifier = Callable[[Exception], ErrorKind | None]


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
        return RpcError(-32000, str(error), error.kind)
    kind = error_kind(error) if error_kind else None
    if kind is None:
        # An error nobody expected may be a mistake in the adapter, which its traceback would show.
        traceback.print_exception(error)
    return RpcError(-32000, f"{type(error).__name__}: {error}", kind or "io")
