"""Stops a framework as a kill would: from some write on, its in-memory store takes no more."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar

Store = TypeVar("Store")


class Stopped(Exception):
    """The write was not made."""


class Fuse:
    def __init__(self) -> None:
        # How many more writes it lets through; None for any number.
        self.writes: int | None = None
        self.has_blown = False
        self._lock = threading.Lock()

    def burn(self) -> None:
        """Comes before each write."""
        with self._lock:
            if self.writes == 0:
                self.has_blown = True
                raise Stopped("the rehearsal stops here")
            if self.writes:
                self.writes -= 1

    def guard(self, store: Store, *methods: str) -> Store:
        """Makes each call of these methods count as one write."""
        for name in methods:
            # A pydantic model refuses a plain assignment.
            object.__setattr__(store, name, self._guarded(getattr(store, name)))
        return store

    def guard_batch(self, store: Store, method: str, batch_at: int) -> Store:
        """Makes each item in an async method's batch one write, since it need not be atomic."""
        write = getattr(store, method)

        @functools.wraps(write)
        async def each(*arguments: Any, **named: object) -> None:
            for item in arguments[batch_at]:
                self.burn()
                await write(*arguments[:batch_at], [item], *arguments[batch_at + 1 :], **named)

        object.__setattr__(store, method, each)
        return store

    def _guarded(self, method: Callable[..., Any]) -> Callable[..., Any]:
        def now(*arguments: object, **named: object) -> Any:
            self.burn()
            return method(*arguments, **named)

        async def later(*arguments: object, **named: object) -> Any:
            return await now(*arguments, **named)

        return functools.wraps(method)(later if inspect.iscoroutinefunction(method) else now)
