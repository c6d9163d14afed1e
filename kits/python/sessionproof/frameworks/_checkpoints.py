"""The checkpoints and pending writes that hold a log, and what a saver must give back for them.

Each entry is in a record, and the record says what all the rest of its checkpoint has to be.
"""

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from .._payloads import Row

INTERRUPT, ERROR = "__interrupt__", "__error__"
# Only tasks write it, and no checkpoint holds it, as with a `DeltaChannel`.
DELTA_CHANNEL = "history"
FIRST_STEP = -1


def config(thread: str, namespace: str, checkpoint_id: str | None = None) -> Row:
    position = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, **position}}


def changed_channels(step: int) -> list[str]:
    """`system` is set once, `documents` first appears later, and the branch comes and goes."""
    once = {FIRST_STEP: ["system"], FIRST_STEP + 1: ["documents"]}
    return ["messages", "count", "branch:to:tools", *once.get(step, [])]


def _other_values(record: Row) -> Row:
    step = record["step"]
    values = {"count": step, "system": {"prompt": ["Be brief."], "scope": record["namespace"]}}
    if step > FIRST_STEP:
        values["documents"] = [{"title": "Manual", "score": 0.5, "read": False}]
    if step % 2:
        values["branch:to:tools"] = None
    return values


def checkpoint(record: Row) -> Row:
    return {
        "v": 4,
        "id": record["id"],
        "ts": datetime.now(timezone.utc).isoformat(),
        "channel_values": {"messages": [record], **_other_values(record)},
        "channel_versions": dict(record["versions"]),
        "versions_seen": {"__input__": {}, "model": {"count": record["versions"]["count"]}},
        "updated_channels": sorted(changed_channels(record["step"])),
    }


def metadata(record: Row) -> Row:
    step = record["step"]
    source = "input" if step == FIRST_STEP else "loop"
    return {"source": source, "step": step, "parents": {}, "run_id": record["run"], "tier": "pro"}


def task_writes(record: Row) -> list[tuple[str, Any]]:
    position = record["position"]
    counts = [("count", position), ("count", 1)]
    return [("messages", [record]), *counts, (DELTA_CHANNEL, position), ("branch:to:model", None)]


def interruptions() -> list[tuple[str, Any]]:
    """What a task leaves that fails once and asks twice. The second question replaces the first."""
    return [(INTERRUPT, {"ask": "first"}), (ERROR, "it failed"), (INTERRUPT, {"ask": "second"})]


def record_of(saved: Any) -> Row | None:
    messages = saved.checkpoint["channel_values"].get("messages")
    return messages[0] if messages else None


def task_records(saved: Any) -> list[Row]:
    return [value[0] for _, channel, value in saved.pending_writes or [] if channel == "messages"]


def position_of(config: Any) -> tuple[object, ...] | None:
    if not config:
        return None
    where = config["configurable"]
    return where.get("thread_id"), where.get("checkpoint_ns", ""), where.get("checkpoint_id")


def _texts(versions: Row) -> Row:
    """Some savers turn a version that is a number into text."""
    return {name: _texts(it) if isinstance(it, dict) else str(it) for name, it in versions.items()}


def faults(saved: Any, thread: str, namespace: str) -> Iterator[str]:
    """What is wrong with a checkpoint tuple that was asked for in this thread and namespace."""
    record = record_of(saved)
    if record is None:
        yield "a checkpoint has lost a channel"
        return
    due, got = checkpoint(record), saved.checkpoint
    others = {name: it for name, it in got["channel_values"].items() if name != "messages"}
    parent = record["parent"] and (thread, namespace, record["parent"])
    holds = {
        "thread or namespace": (record["thread"], record["namespace"]) == (thread, namespace),
        "channel_values": others == _other_values(record) and got["id"] == due["id"],
        "v or ts": got.get("v") == due["v"] and bool(got.get("ts")),
        "config": position_of(saved.config) == (thread, namespace, due["id"]),
        "parent_config": position_of(saved.parent_config) == parent,
        "metadata": all(saved.metadata.get(name) == it for name, it in metadata(record).items()),
        "pending_writes": all(_is_whole(saved, task) for task in _tasks(saved)),
    }
    for name in ("channel_versions", "versions_seen"):
        holds[name] = _texts(got.get(name, {})) == _texts(due[name])
    yield from (f"a checkpoint has the wrong {name}" for name, it in holds.items() if not it)


def _tasks(saved: Any) -> set[str]:
    return {task for task, _, _ in saved.pending_writes or []}


def _is_whole(saved: Any, task: str) -> bool:
    """LangGraph takes a task that has any result for finished, so it needs all of them."""
    writes = [(channel, value) for own, channel, value in saved.pending_writes if own == task]
    special = [it for it in writes if it[0] in (INTERRUPT, ERROR)]
    results = [it for it in writes if it not in special]
    if not results:
        return True
    if results[0][0] != "messages":
        return False
    record = results[0][1][0]
    due = dict(interruptions() if record["was_interrupted"] else [])
    is_own = (record["task"], record["checkpoint"]) == (task, saved.checkpoint["id"])
    is_special_right = dict(special) == due and len(special) == len(due)
    return is_own and is_special_right and results[1:] == task_writes(record)[1:]
