"""What all bindings share: the user's factory, the life of its stores, and `serve`."""

import functools
import inspect
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, NoReturn, TypeVar

from .._errors import Classifier, StoreError
from .._operations import Capability
from .._payloads import Row
from .._runner import runner
from .._serve import serve_claims
from .._stdout import take_stdout
from .._types import Durability, Entry, Place, Value, Writers
from ._framework import Framework
from ._scenarios import play
from ._scenarios.fuse import Fuse
from ._scenarios.scenario import Scenario
from ._transcript import Kinds, Transcript

Factory = TypeVar("Factory", bound=Callable[..., object])


class Binding(Generic[Factory]):
    """One connection. A subclass adds the adapter's methods."""

    framework: ClassVar[Framework]
    kinds: ClassVar[Kinds]
    capabilities: ClassVar[tuple[Capability, ...]]
    # The capabilities that rest on methods which a store may leave out. See `lacks`.
    optional: ClassVar[tuple[Capability, ...]] = ()
    scenarios: ClassVar[Sequence[Scenario]] = ()

    # It reaches its store only through `call` and `make`.
    starts_the_loop = True

    # `bound` sets these.
    api: ClassVar[SimpleNamespace]
    transcript: ClassVar[Transcript]
    factory: ClassVar[Callable[..., object]]
    own_scenarios: ClassVar[Sequence[Scenario]] = ()
    wrong_key_factory: ClassVar[Callable[..., object] | None] = None
    # No other connection writes, so what this one has read stays true until one of its calls fails.
    is_alone: ClassVar[bool]
    asynchronous: bool | None

    def __init__(self, place: Place) -> None:
        self.place = place
        self._open = AsyncExitStack()
        self.is_rehearsal = False

    @classmethod
    def serve(
        cls,
        factory: Factory,
        *,
        name: str,
        durability: Durability,
        writers: Writers = "one",
        error_kind: Classifier | None = None,
        destroy: Callable[[Place], object] | None = None,
        capabilities: Iterable[Capability] = (),
        asynchronous: bool | None = None,
        scenarios: Iterable[Scenario] = (),
        wrong_key: Factory | None = None,
    ) -> NoReturn:
        """Serve a store on stdin and stdout, and end the process when stdin closes.

        Args:
            factory: Makes the store for a place. It may return the store, an awaitable, or a
                context manager of either kind.
            name: The name shown in reports.
            durability: What acknowledged data survives.
            writers: How many connections may share a place.
            error_kind: The kind of an exception that the store raises.
            destroy: Removes a place's data from a server. Giving it claims `server`.
            capabilities: Promises beyond what the framework needs, such as `atomic-commit`.
            asynchronous: Which methods to call, where the interface has both kinds.
            scenarios: Those of your own application, beside the binding's.
            wrong_key: A second factory, which opens the same data with a wrong key or setting.
                A store that holds a Fernet cipher needs none.
        """
        take_stdout()
        adapter = cls.bound(factory, writers, asynchronous)
        declared = [*cls.capabilities, *capabilities, "wrong-key"]
        if wrong_key:
            adapter.wrong_key_factory = staticmethod(wrong_key)
        if writers == "one":
            declared = [it for it in declared if it != "single-writer-sessions"]
        if destroy:
            adapter.destroy = staticmethod(destroy)
            declared.append("server")
        claims: Row = {"name": name, "durability": durability, "writers": writers}
        claims["capabilities"] = list(dict.fromkeys(declared))
        adapter.own_scenarios = [*scenarios]
        claims["scenarios"] = [
            *(it.declaration(own=False) for it in cls.scenarios),
            *(it.declaration(own=True) for it in adapter.own_scenarios),
        ]
        claims["optional"] = [*cls.optional, *([] if wrong_key else ["wrong-key"])]
        serve_claims(adapter, claims, "values", error_kind)

    @classmethod
    def bound(cls, factory: Factory, writers: Writers, asynchronous: bool | None) -> Any:
        """The adapter for the stores of a factory."""
        api = cls.framework.load()
        settings = {
            "api": api,
            "transcript": Transcript(cls.kinds, api),
            "factory": staticmethod(factory),
            "is_alone": writers == "one",
            "asynchronous": asynchronous,
        }
        return type(f"the {cls.framework.package} binding", (cls,), settings)

    @classmethod
    def in_memory(cls, fuse: Fuse) -> Callable[..., object]:
        """A factory for the framework's own in-memory store, whose writes go through the fuse."""
        raise NotImplementedError

    @classmethod
    def _scenario(cls, request: Row) -> Scenario:
        return {it.name: it for it in (*cls.scenarios, *cls.own_scenarios)}[request["scenario"]]

    @classmethod
    async def rehearse(cls, request: Row) -> Row:
        # That the in-memory store is async says nothing of the store under test.
        rehearsed: Row = await runner().visit_loop(cls._rehearse(request))
        return rehearsed

    @classmethod
    async def _rehearse(cls, request: Row) -> Row:
        fuse = Fuse()
        try:
            factory = staticmethod(cls.in_memory(fuse))
        except ImportError as error:
            return {"turns": [play.failure(error, may_skip=True)]}
        binding = type(cls.__name__, (cls,), {"factory": factory})(Place(Path(), "rehearsal"))
        binding.is_rehearsal = True
        await binding.connect()
        try:
            return await play.rehearse(binding, cls._scenario(request), fuse, request.get("kill"))
        finally:
            await binding.disconnect()

    async def turn(self, request: Row) -> Row:
        return await play.play_turn(self, self._scenario(request), request)

    async def connect(self) -> None:
        """Makes what all sessions share."""

    async def store_of(self, session: str) -> Any:
        """The store that keeps this session."""
        raise NotImplementedError

    async def probe(self) -> list[Capability]:
        """The optional capabilities that the store lacks."""
        has_a_key = bool(self._ciphers(await self.store_of("first")))
        lacking: list[Capability] = await self.call(self.lacks)
        return lacking if has_a_key else [*lacking, "wrong-key"]

    def lacks(self) -> list[Capability] | Awaitable[list[Capability]]:
        return []

    async def for_framework(self, session: str) -> Any:
        """What a turn gives to the framework, to keep this session in."""
        return await self.store_of(session)

    async def read(self, session: str, last: int | None) -> list[Entry]:
        """The session's entries, or the last so many."""
        raise NotImplementedError

    async def entries(self, session: str) -> list[Entry]:
        return await self.recent(session, None)

    async def recent(self, session: str, last: int | None) -> list[Entry]:
        return await self.read(session, last)

    async def make(self, *arguments: str) -> Any:
        """A new store from the factory, which is closed with the connection."""
        second = type(self).wrong_key_factory if self.place.wrong_key else None
        factory = second or type(self).factory

        async def construct() -> object:
            return factory(self.place, *arguments)

        try:
            # An async store's constructor looks for the loop.
            made = await runner().visit_loop(construct())
        except TypeError:
            if _takes(factory, self.place, *arguments):
                raise
            problem = f"the factory must take a place{' and a session' * len(arguments)}"
            raise StoreError("unsupported", problem) from None
        is_async = False
        if inspect.isawaitable(made) or isinstance(made, AbstractAsyncContextManager):
            await runner().enter_loop()
        if inspect.isawaitable(made) and not isinstance(made, AbstractAsyncContextManager):
            made, is_async = await made, True
        is_store = not self.framework.missing_methods(made)
        if isinstance(made, AbstractAsyncContextManager):
            entered, is_async = await self._open.enter_async_context(made), is_async or not is_store
        elif isinstance(made, AbstractContextManager):
            entered = await self.call(made.__enter__)
            self._open.push_async_callback(self.call, made.__exit__, None, None, None)
        else:
            entered = made
            if close := getattr(made, "aclose", None) or getattr(made, "close", None):
                self._open.push_async_callback(self.call, close)
        store = self.unwrap(made if is_store else entered)
        if missing := self.framework.missing_methods(store):
            problem = f"the factory gave a {type(store).__name__}, which is no "
            problem += f"{self.framework.interface}: it lacks {', '.join(missing)}"
            raise StoreError("unsupported", self.framework.misfit(problem))
        if self.place.wrong_key and not second:
            self._change_keys(store)
        if self.asynchronous is None and is_async:
            self.asynchronous = True
        return store

    def _ciphers(self, store: object, depth: int = 2) -> list[tuple[Row, str]]:
        """Where a store, or one within it, holds a Fernet cipher, as `EncryptedSession` does."""
        if (fernet := sys.modules.get("cryptography.fernet")) is None:
            return []
        found, attributes = [], getattr(store, "__dict__", {})
        for name, held in attributes.items():
            if isinstance(held, fernet.Fernet | fernet.MultiFernet):
                found.append((attributes, name))
            elif depth and not self.framework.missing_methods(type(held)):
                found += self._ciphers(held, depth - 1)
        return found

    def _change_keys(self, store: object) -> None:
        """Until the connection ends, since the factory may give the same object again."""
        for attributes, name in self._ciphers(store):
            fernet, own = sys.modules["cryptography.fernet"], attributes[name]
            other = fernet.Fernet(fernet.Fernet.generate_key())
            self._open.callback(attributes.__setitem__, name, own)
            is_multi = isinstance(own, fernet.MultiFernet)
            attributes[name] = fernet.MultiFernet([other]) if is_multi else other

    def unwrap(self, made: Any) -> Any:
        """The store within what the factory made."""
        return made

    async def call(self, method: Callable[..., Any], /, *arguments: object, **named: object) -> Any:
        """Call a method of either kind. An iterator that it returns is read into a list."""
        try:
            return await runner().call(functools.partial(method, **named), *arguments)
        except TypeError as cause:
            if _takes(method, *arguments, **named):
                raise
            problem = f"the store does not take the framework's arguments: {cause}"
            raise TypeError(self.framework.misfit(problem)) from None

    async def disconnect(self) -> None:
        await self._open.aclose()


class StoreBinding(Binding[Callable[[Place], object]]):
    """For a framework whose store holds all sessions."""

    store: Any

    async def connect(self) -> None:
        self.store = await self.make()

    async def store_of(self, session: str) -> Any:
        return self.store


class SessionBinding(Binding[Callable[[Place, str], object]]):
    """For a framework that has an object for each session."""

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._stores: dict[str, Any] = {}

    async def store_of(self, session: str) -> Any:
        if session not in self._stores:
            self._stores[session] = await self.make(session)
        return self._stores[session]


def _takes(function: Callable[..., object], /, *arguments: object, **named: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    return True


def overrides(store: object, base: type, *methods: str) -> bool:
    """Whether the store has its own version of any of these methods."""
    own = ((getattr(type(store), it, getattr(store, it, None)), it) for it in methods)
    return any(found not in (None, getattr(base, name, None)) for found, name in own)


def values_under(prefix: str, payloads: Mapping[str, object]) -> list[Value]:
    return [
        {"key": it, "payload": payloads[it]} for it in sorted(payloads) if it.startswith(prefix)
    ]
