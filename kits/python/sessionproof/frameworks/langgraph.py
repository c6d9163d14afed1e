"""LangGraph's checkpoint savers, sync or async. The factory takes a place.

A session is a thread. Its entries go by turns into a checkpoint, into a task's pending writes, and
into a subgraph's namespace, so each kind of write is acknowledged alone and must survive alone.
"""

import functools
import inspect
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, ClassVar

from .._operations import Capability
from .._payloads import Row
from .._runner import runner
from .._types import Entry, Place
from . import _checkpoints as layout
from . import _stand_ins
from ._answers import WrongAnswer, expect
from ._binding import StoreBinding, overrides
from ._framework import Framework
from ._messages.langchain import IMPORTS, KINDS
from ._messages.langgraph import graph_types
from ._scenarios.fuse import Fuse
from ._scenarios.langgraph import SCENARIOS
from ._scenarios.langgraph_thread import scenario
from ._transcript import role_of

__all__ = ["scenario", "serve"]

_ROOT, _SUBGRAPH = "", "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38"
_NESTED = f"{_SUBGRAPH}|tools:0c6f2d1e-7a3b-5e49-b8d2-41f7a9c3e560"
# A saver may walk a long thread by pages, so its early checkpoints are asked for too.
_LONG_CHAIN = 100
_TURNS = [
    ("root", "checkpoint"),
    ("root", "task"),
    ("subgraph", "checkpoint"),
    ("root", "checkpoint"),
    ("root", "interrupted task"),
    ("root", "task"),
    ("subgraph", "checkpoint"),
    ("subgraph", "task"),
]


@dataclass
class _Run:
    """What a graph knows while it runs: the record of each namespace's latest checkpoint."""

    thread: str
    position: int
    latest: dict[str, Row] = field(default_factory=dict)
    # For a shallow saver, the entries of each namespace, which its next checkpoint has to hold.
    state: dict[str, list[Row]] = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def record(self, namespace: str, entry: Row | None = None, values: str | None = None) -> Row:
        self.position += 1
        where = {"thread": self.thread, "namespace": namespace, "run": self.id}
        return {"entry": entry, "position": self.position - 1, "values": values, **where}


def _subgraph(thread: str) -> str:
    """Few rules name a session by a UUID, so a saver that cannot nest is measured by the rest."""
    return _NESTED if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]+){4}", thread) else _SUBGRAPH


@functools.lru_cache(4)
def _takes_a_path(put_writes: Callable[..., object]) -> bool:
    return "task_path" in inspect.signature(put_writes).parameters


def _ids(checkpoints: list[Any]) -> list[str]:
    return [saved.checkpoint["id"] for saved in checkpoints]


def _records(saved: Any) -> list[Row]:
    record = layout.record_of(saved)
    return [*record.get("earlier", []), record, *layout.task_records(saved)]


def _briefly(record: Row) -> Row:
    return {"entry": record["entry"], "position": record["position"]}


class _Saver(StoreBinding):
    framework = Framework(
        "langgraph-checkpoint",
        "4.4.2",
        "BaseCheckpointSaver",
        {
            "get_tuple": [],
            "list": ["filter", "before", "limit"],
            "put": ["new_versions"],
            "put_writes": ["task_id", "task_path"],
            "get_next_version": [],
        },
        base="langgraph.checkpoint.base",
        imports={
            **IMPORTS,
            "langgraph.checkpoint.base": ["BaseCheckpointSaver"],
            "langgraph.checkpoint.base.id": ["uuid6"],
        },
        newer={"langgraph.checkpoint.base": ["Checkpoint.updated_channels"]},
    )
    kinds = KINDS
    # Two runs on one thread make two branches, whatever the saver does.
    capabilities = ("delete", "recent", "one-write", "single-writer-sessions")
    optional = ("delete",)
    scenarios = SCENARIOS
    _has_async_methods: ClassVar[dict[type, bool]] = {}

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._runs: dict[str, _Run] = {}
        self._deleted: set[str] = set()

    @classmethod
    def in_memory(cls, fuse: Fuse) -> Callable[..., object]:
        from langgraph.checkpoint.memory import InMemorySaver

        return lambda _: fuse.guard(InMemorySaver(), "put", "put_writes", "delete_thread")

    def lacks(self) -> list[Capability]:
        base = self.api.BaseCheckpointSaver
        return [] if overrides(self.store, base, "delete_thread", "adelete_thread") else ["delete"]

    @functools.cached_property
    def is_shallow(self) -> bool:
        """By its name. To go by what it does would excuse any saver that loses its history."""
        return any("Shallow" in it.__name__ for it in type(self.store).__mro__)

    async def is_asynchronous(self) -> bool:
        if self.asynchronous is None:
            if (kind := type(self.store)) not in self._has_async_methods:
                try:
                    await runner().visit_loop(self.store.aget_tuple(layout.config("first", _ROOT)))
                    self._has_async_methods[kind] = True
                except NotImplementedError:
                    self._has_async_methods[kind] = False
            self.asynchronous = self._has_async_methods[kind]
        return self.asynchronous

    async def turn(self, request: Row) -> Row:
        """Every turn is async, which alone would leave the loop running for all later requests."""
        is_async, playing = await self.is_asynchronous(), super().turn(request)
        played: Row = await (playing if is_async else runner().visit_loop(playing))
        return played

    async def _method(self, name: str) -> Any:
        return getattr(self.store, f"a{name}" if await self.is_asynchronous() else name)

    async def _ask(self, name: str, *arguments: object, **named: object) -> Any:
        return await self.call(await self._method(name), *arguments, **named)

    async def _write(self, name: str, *arguments: object) -> Any:
        method = await self._method(name)
        if self.asynchronous:
            return await self.call(method, *arguments)
        # A graph invoked without `await` reads on the caller's thread, and writes on another.
        return await self.call(lambda: runner().background.submit(method, *arguments).result())

    async def _latest(self, thread: str, namespace: str) -> Any:
        # A caller of `get_state` names no namespace.
        bare = {"configurable": {"thread_id": thread}}
        return await self._ask("get_tuple", layout.config(thread, namespace) if namespace else bare)

    async def _resume(self, thread: str) -> _Run:
        # The second entry is to reach a nested subgraph.
        run = _Run(thread, position=int(_subgraph(thread) == _NESTED))
        for namespace in (namespaces := [_ROOT, _subgraph(thread)]):
            if (saved := await self._latest(thread, namespace)) and layout.record_of(saved):
                if namespace == _ROOT and layout.stand_in(saved):
                    namespaces.append(_stand_ins.SUBGRAPH)
                records = _records(saved)
                run.latest[namespace] = layout.record_of(saved)
                run.state[namespace] = [*map(_briefly, records)]
                run.position = max(run.position, *(it["position"] + 1 for it in records))
        return run

    async def commit(self, session: str, writes: list[Entry]) -> None:
        self._deleted.discard(session)
        for entry in writes:
            run = self._runs.pop(session, None) or await self._resume(session)
            await self._append(run, {name: it for name, it in entry.items() if name != "kind"})
            if self.is_alone:
                self._runs[session] = run

    async def _append(self, run: _Run, entry: Row) -> None:
        graph, kind = _TURNS[run.position % len(_TURNS)]
        namespace = _ROOT if graph == "root" else _subgraph(run.thread)
        if _ROOT not in run.latest:
            await self._put(run, run.record(_ROOT, entry))
        elif role_of(entry) == "assistant" and not self.is_shallow:
            await self._answer_again(run, entry)
        elif values := self._values_for(entry):
            await self._put_writes(run, run.record(_ROOT, None, values), was_interrupted=True)
            await self._put(run, run.record(_ROOT, entry, values))
        elif kind == "checkpoint" or namespace not in run.latest:
            await self._put(run, run.record(namespace, entry))
        else:
            await self._put_writes(run, run.record(namespace, entry), kind == "interrupted task")

    def _values_for(self, entry: Row) -> str | None:
        """Which of the serializer's rarer types go with an entry."""
        # A serializer with an allowlist has been told the types of its own application alone.
        serde = getattr(self.store, "serde", None)
        takes_any = getattr(serde, "_allowed_msgpack_modules", True) is True
        if entry["payload"] == [] and takes_any:
            return "own"
        return "built-in" if role_of(entry) == "tool" else None

    async def _answer_again(self, run: _Run, entry: Row) -> None:
        """As in time travel, a branch is left behind, and another starts at the same checkpoint."""
        fork = run.latest[_ROOT]
        await self._put_writes(run, run.record(_ROOT))
        await self._put(run, left := run.record(_ROOT))
        await self._put_writes(run, run.record(_ROOT))
        run.latest[_ROOT] = fork
        await self._put(run, run.record(_ROOT, entry) | {"sibling": left["id"]})

    async def _put(self, run: _Run, record: Row) -> None:
        where = record["thread"], record["namespace"]
        parent = run.latest.get(record["namespace"])
        step = parent["step"] + 1 if parent else layout.FIRST_STEP
        versions = parent["versions"] if parent else {}
        new = {
            channel: self.store.get_next_version(versions.get(channel), None)
            for channel in layout.changed_channels(step)
        }
        record |= {"id": str(self.api.uuid6(clock_seq=step)), "parent": parent and parent["id"]}
        record |= {"step": step, "versions": {**versions, **new}}
        record["ts"] = datetime.now(timezone.utc).isoformat()
        record["parents"] = {_ROOT: run.latest[_ROOT]["id"]} if record["namespace"] else {}
        record["names_updates"] = bool(getattr(self.api, "Checkpoint.updated_channels"))
        state = run.state.setdefault(record["namespace"], [])
        if self.is_shallow:
            record["earlier"] = [*state]
            state.append(_briefly(record))
        arguments = layout.checkpoint(self.api, record), layout.metadata(record), new
        answer = await self._write("put", layout.config(*where, record["parent"]), *arguments)
        due = layout.position_of(layout.config(*where, record["id"]))
        expect("put(...)['configurable']", due, layout.position_of(answer))
        run.latest[record["namespace"]] = record

    async def _put_writes(self, run: _Run, record: Row, was_interrupted: bool = False) -> None:
        checkpoint_id = run.latest[record["namespace"]]["id"]
        # Tasks sort alike by id, by path and by time, since releases differ in which they ask for.
        task = [f"{record['position']:08x}{str(uuid.uuid4())[8:]}"]
        record |= {"task": task[0], "checkpoint": checkpoint_id, "was_interrupted": was_interrupted}
        record["has_graph_types"] = record["values"] == "built-in" and bool(graph_types())
        put_writes = await self._method("put_writes")
        if _takes_a_path(getattr(put_writes, "__func__", put_writes)):
            task.append(f"~__pregel_push, {record['position']:010}")
        results = layout.task_writes(self.api, record)
        batches = [[it] for it in layout.interruptions(record)]
        # A task that is run again sends its results again.
        batches += [results, results] if was_interrupted else [results]
        config = layout.config(record["thread"], record["namespace"], checkpoint_id)
        for batch in batches:
            await self._write("put_writes", config, batch, *task)
        if self.is_shallow:
            run.state[record["namespace"]].append(_briefly(record))

    async def _chain(self, thread: str, namespace: str) -> list[Any]:
        """The latest checkpoint and its ancestors, newest first."""
        if latest := await self._latest(thread, namespace):
            layout.verify(self.api, "get_tuple(thread)", latest, thread, namespace)
        listed = await self._ask("list", layout.config(thread, namespace))
        for at, saved in enumerate(listed):
            layout.verify(self.api, f"list(thread)[{at}]", saved, thread, namespace)
        newest_first = sorted(set(_ids(listed)), reverse=True)
        expect("list(thread), newest first: ids", newest_first, _ids(listed))
        if not latest and thread in self._deleted:
            expect("list(thread) after delete_thread: ids", [], _ids(listed))
        # A crash may leave a checkpoint that is listed and never became the latest. It is harmless.
        by_id = dict(zip(_ids(listed), listed, strict=True))
        chain, wanted = [], latest and latest.checkpoint["id"]
        while wanted:
            record = layout.record_of(by_id[wanted]) if wanted in by_id else {}
            for needed in (wanted, record.get("sibling", wanted)):
                if needed not in by_id:
                    problem = f"expected the checkpoint {needed} among them, got {_ids(listed)}"
                    raise WrongAnswer(f"list(thread): {problem}")
            chain.append(by_id[wanted])
            wanted = None if self.is_shallow else record["parent"]
        if latest:
            due, got = (
                {r["position"]: r["entry"] for r in _records(s)} for s in (chain[0], latest)
            )
            expect("get_tuple(thread), beside list(thread): records", due, got)
        return chain

    async def read(self, session: str, last: int | None) -> list[Entry]:
        records: list[Row] = []
        for namespace in (namespaces := [_ROOT, _subgraph(session)]):
            chain = await self._chain(session, namespace)
            if namespace == _ROOT and chain and layout.stand_in(chain[-1]):
                namespaces.append(_stand_ins.SUBGRAPH)
            has_branched = any("sibling" in layout.record_of(it) for it in chain)
            if chain and (last or has_branched) and not self.is_shallow:
                await self._verify_queries(layout.config(session, namespace))
                await self._verify_time_travel(session, namespace, chain)
            if len(chain) > _LONG_CHAIN:
                await self._verify_deltas(chain[-3:])
            records += [record for saved in chain for record in _records(saved)]
        records.sort(key=lambda record: record["position"])
        return [record["entry"] for record in records if record["entry"]][-(last or 0) :]

    async def _verify_queries(self, config: Row) -> None:
        """Asks as `get_state_history` does, and compares with the whole list."""
        listed = await self._ask("list", config)
        newest, step = listed[0].config, listed[0].metadata["step"]
        queries: list[Row] = [
            *({"limit": 1}, {"before": newest}, {"before": newest, "limit": 1}),
            *({"filter": {"source": "input"}, "limit": 1}, {"filter": {"tier": "free"}}),
            *({"filter": {"tier": "pro", "step": step}}, {"filter": {"absent": "pro"}}),
        ]
        for query in queries:
            wanted = query.get("filter", {}).items()
            due = [it for it in listed["before" in query :] if wanted <= it.metadata.items()]
            got = await self._ask("list", config, **query)
            words = (f"{name}={'newest' if it is newest else it}" for name, it in query.items())
            if _ids(got) != _ids(due := due[: query.get("limit")]):
                steps = [[it.metadata.get("step") for it in each] for each in (due, got)]
                problem = "expected the checkpoints of the steps {}, got those of {}".format(*steps)
                raise WrongAnswer(f"list(thread, {', '.join(words)}): {problem}")

    async def _verify_time_travel(self, thread: str, namespace: str, chain: list[Any]) -> None:
        oldest, call = await self._ask("get_tuple", chain[-1].config), "get_tuple(checkpoint_id)"
        expect(f"{call}.checkpoint['id']", _ids(chain)[-1], oldest and oldest.checkpoint["id"])
        layout.verify(self.api, call, oldest, thread, namespace)
        unknown = layout.config(thread, namespace, str(self.api.uuid6()))
        expect("get_tuple(an unknown checkpoint_id)", None, await self._ask("get_tuple", unknown))
        await self._verify_deltas(chain)

    async def _verify_deltas(self, chain: list[Any]) -> None:
        """At the first of these checkpoints, of which the rest are the ancestors."""
        if hasattr(self.store, "get_delta_channel_history") and not layout.stand_in(chain[-1]):
            channel, call = layout.DELTA_CHANNEL, "get_delta_channel_history"
            history = await self._ask(call, config=chain[0].config, channels=[channel])
            tasks = [it for saved in chain[1:] for it in layout.task_records(saved)]
            tasks.sort(key=lambda it: it["position"])
            due = [(it["task"], channel, delta) for it in tasks for delta in layout.deltas(it)]
            expect(f"{call}(...)[{channel!r}]['writes']", due, history[channel]["writes"])

    async def delete(self, session: str) -> None:
        self._runs.pop(session, None)
        await self._ask("delete_thread", session)
        if self.is_alone:
            self._deleted.add(session)


serve = _Saver.serve
