"""LangGraph's checkpoint savers, sync or async. The factory takes a place.

A session is a thread. Its entries go by turns into a checkpoint, into a task's pending writes, and
into a subgraph's namespace, so each kind of write is acknowledged alone and must survive alone.
"""

import inspect
import uuid
from dataclasses import dataclass, field
from typing import Any

from .._operations import Capability
from .._payloads import Row
from .._types import Entry, Place
from . import _checkpoints as layout
from ._binding import StoreBinding, disagreement, fields_of, overrides
from ._framework import Framework

__all__ = ["serve"]

_ROOT, _SUBGRAPH = "", "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38|tools"
_TURNS = [
    (_ROOT, "checkpoint"),
    (_ROOT, "task"),
    (_SUBGRAPH, "checkpoint"),
    (_ROOT, "checkpoint"),
    (_ROOT, "interrupted task"),
    (_ROOT, "task"),
    (_SUBGRAPH, "checkpoint"),
    (_SUBGRAPH, "task"),
]


@dataclass
class _Run:
    """What a graph knows while it runs: the record of each namespace's latest checkpoint."""

    latest: dict[str, Row] = field(default_factory=dict)
    position: int = 0
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


def _ids(checkpoints: list[Any]) -> list[str]:
    return [saved.checkpoint["id"] for saved in checkpoints]


def _records(saved: Any) -> list[Row]:
    return [*filter(None, [layout.record_of(saved)]), *layout.task_records(saved)]


class _Saver(StoreBinding):
    framework = Framework(
        "langgraph-checkpoint",
        "4.4.2",
        "BaseCheckpointSaver",
        ["get_tuple", "list", "put", "put_writes", "get_next_version"],
        {
            "langgraph.checkpoint.base": ["BaseCheckpointSaver"],
            "langgraph.checkpoint.base.id": ["uuid6"],
        },
    )
    # Two runs on one thread make two branches, whatever the saver does.
    capabilities = ("delete", "recent", "one-write", "single-writer-sessions")
    optional = ("delete",)

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._runs: dict[str, _Run] = {}
        self._deleted: set[str] = set()

    def lacks(self) -> list[Capability]:
        base = self.api.BaseCheckpointSaver
        return [] if overrides(self.store, base, "delete_thread", "adelete_thread") else ["delete"]

    async def _ask(self, method: str, *arguments: object, **named: object) -> Any:
        if self.asynchronous is None:
            try:
                await self.store.aget_tuple(layout.config("first", _ROOT))
                self.asynchronous = True
            except NotImplementedError:
                self.asynchronous = False
        method = f"a{method}" if self.asynchronous else method
        return await self.call(getattr(self.store, method), *arguments, **named)

    async def _latest(self, thread: str, namespace: str) -> Any:
        # A caller of `get_state` names no namespace.
        bare = {"configurable": {"thread_id": thread}}
        return await self._ask("get_tuple", layout.config(thread, namespace) if namespace else bare)

    async def _resume(self, thread: str) -> _Run:
        run = _Run()
        for namespace in (_ROOT, _SUBGRAPH):
            saved = await self._latest(thread, namespace)
            if saved and (record := layout.record_of(saved)):
                run.latest[namespace] = record
                run.position = max(run.position, *(it["position"] + 1 for it in _records(saved)))
        return run

    async def commit(self, session: str, writes: list[Entry]) -> None:
        self._deleted.discard(session)
        for entry in writes:
            run = self._runs.pop(session, None) or await self._resume(session)
            namespace, kind = _TURNS[run.position % len(_TURNS)]
            record = {"entry": fields_of(entry), "position": run.position}
            record |= {"thread": session, "namespace": namespace, "run": run.id}
            if kind == "checkpoint" or namespace not in run.latest:
                run.latest[namespace] = await self._put(record, run.latest.get(namespace))
            else:
                record["was_interrupted"] = kind == "interrupted task"
                await self._put_writes(record, run.latest[namespace]["id"])
            run.position += 1
            if self.is_alone:
                self._runs[session] = run

    async def _put(self, record: Row, parent: Row | None) -> Row:
        step = parent["step"] + 1 if parent else layout.FIRST_STEP
        versions = parent["versions"] if parent else {}
        new = {
            channel: self.store.get_next_version(versions.get(channel), None)
            for channel in layout.changed_channels(step)
        }
        record |= {"id": str(self.api.uuid6(clock_seq=step)), "parent": parent and parent["id"]}
        record |= {"step": step, "versions": {**versions, **new}}
        where = record["thread"], record["namespace"]
        arguments = layout.checkpoint(record), layout.metadata(record), new
        answer = await self._ask("put", layout.config(*where, record["parent"]), *arguments)
        if layout.position_of(answer) != (*where, record["id"]):
            raise ValueError(f"put returned {answer!r}, which is not the checkpoint's config")
        return record

    async def _put_writes(self, record: Row, checkpoint_id: str) -> None:
        record |= {"task": str(uuid.uuid4()), "checkpoint": checkpoint_id}
        config = layout.config(record["thread"], record["namespace"], checkpoint_id)
        task = [record["task"]]
        if "task_path" in inspect.signature(self.store.put_writes).parameters:
            task.append("~__pregel_pull, model")
        batches = [layout.task_writes(record)]
        if record["was_interrupted"]:
            # A task that is run again sends its results again.
            batches = [*([it] for it in layout.interruptions()), *batches, *batches]
        for batch in batches:
            await self._ask("put_writes", config, batch, *task)

    async def _read(self, thread: str, namespace: str) -> tuple[list[Any], list[str]]:
        """The latest checkpoint and its ancestors, newest first, and what is wrong with them."""
        latest = await self._latest(thread, namespace)
        listed = await self._ask("list", layout.config(thread, namespace))
        every = [latest, *listed] if latest else listed
        faults = [fault for saved in every for fault in layout.faults(saved, thread, namespace)]
        if _ids(listed) != sorted(set(_ids(listed)), reverse=True):
            faults.append("list is not newest first")
        if listed and not latest and thread in self._deleted:
            faults.append("list shows a deleted thread")
        # A crash may leave a checkpoint that is listed and never became the latest. It is harmless.
        by_id = dict(zip(_ids(listed), listed, strict=True))
        chain, wanted = [], latest and latest.checkpoint["id"]
        while wanted in by_id:
            chain.append(by_id.pop(wanted))
            wanted = (layout.record_of(chain[-1]) or {}).get("parent")
        if wanted:
            faults.append("list leaves out a checkpoint")
        elif latest and len(_records(latest)) != len(_records(chain[0])):
            faults.append("get_tuple and list differ in pending writes")
        return chain, faults

    async def _log(self, thread: str, last: int | None) -> list[Entry]:
        records, faults = [], []
        for namespace in (_ROOT, _SUBGRAPH):
            chain, found = await self._read(thread, namespace)
            if last and chain and not found:
                found = await self._faults_in_history(thread, namespace, chain)
            records += [record for saved in chain for record in _records(saved)]
            faults += found
        records.sort(key=lambda record: record["position"])
        entries = [record["entry"] for record in records[-(last or 0) :]]
        return [*entries, *map(disagreement, dict.fromkeys(faults))]

    async def entries(self, session: str) -> list[Entry]:
        return await self._log(session, None)

    async def recent(self, session: str, last: int) -> list[Entry]:
        return await self._log(session, last)

    async def _faults_in_history(self, thread: str, namespace: str, chain: list[Any]) -> list[str]:
        """Asks as `get_state_history` and time travel do, and compares with the whole list."""
        config, faults = layout.config(thread, namespace), []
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
            if _ids(await self._ask("list", config, **query)) != _ids(due[: query.get("limit")]):
                faults.append(f"list({', '.join(query)}) is wrong")

        oldest = await self._ask("get_tuple", chain[-1].config)
        unknown = layout.config(thread, namespace, str(self.api.uuid6()))
        if (
            not oldest
            or _ids([oldest]) != _ids(chain[-1:])
            or await self._ask("get_tuple", unknown)
        ):
            faults.append("get_tuple(checkpoint_id) is wrong")
        else:
            faults += layout.faults(oldest, thread, namespace)

        if hasattr(self.store, "get_delta_channel_history"):
            channel = layout.DELTA_CHANNEL
            history = await self._ask(
                "get_delta_channel_history", config=chain[0].config, channels=[channel]
            )
            due = [it["position"] for saved in chain[1:] for it in layout.task_records(saved)]
            if sorted(write[2] for write in history[channel]["writes"]) != sorted(due):
                faults.append("get_delta_channel_history is wrong")
        return faults

    async def delete(self, session: str) -> None:
        self._runs.pop(session, None)
        await self._ask("delete_thread", session)
        if self.is_alone:
            self._deleted.add(session)


serve = _Saver.serve
