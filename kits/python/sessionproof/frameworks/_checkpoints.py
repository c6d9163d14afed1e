"""The checkpoints and pending writes that hold a log, and what a saver must give back for them.

Each entry is in a record, and the record says what all the rest of its checkpoint has to be.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .._payloads import Row
from . import _stand_ins
from ._answers import NOTHING, WrongAnswer, expect, shown
from ._messages import langgraph as values
from ._messages.langchain import KINDS
from ._messages.samples import PNG
from ._transcript import Note

RECORD = "record"
INTERRUPT, ERROR, RESUME, SENDS = "__interrupt__", "__error__", "__resume__", "__pregel_tasks"
# Only tasks write it, and no checkpoint holds it, as with a `DeltaChannel`.
DELTA_CHANNEL = "history"
FIRST_STEP = -1
Writes = list[tuple[str, Any]]
Messages = Callable[[SimpleNamespace, Row], list[object]]
_DUE: dict[object, list[object]] = {}
_MOST_DUE = 1_000


def config(thread: str, namespace: str, checkpoint_id: str | None = None) -> Row:
    position = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, **position}}


def changed_channels(step: int) -> list[str]:
    """`system` is set once, `documents` first appears later, and the branch comes and goes."""
    once = {FIRST_STEP: ["system"], FIRST_STEP + 1: ["documents"]}
    return [RECORD, "messages", "result", "count", "branch:to:tools", *once.get(step, [])]


def _messages(api: SimpleNamespace, record: Row) -> list[object]:
    """The record holds the entry, so a message has only to differ from the others."""
    kinds, thread, first = KINDS.plain, record["thread"], record["position"]
    # The rarer values come with every kind, so that each reaches a checkpoint and a task's writes.
    turns = range(first, first + (len(kinds) if record["values"] == "built-in" else 1))
    return [kinds[it % len(kinds)](api, Note.of(thread, {"id": it})) for it in turns]


def _due_messages(api: SimpleNamespace, record: Row) -> list[object]:
    """The same, made once. They are only compared, so no store can change them."""
    key = record["thread"], record["position"], record["values"]
    if key not in _DUE:
        if len(_DUE) >= _MOST_DUE:
            _DUE.clear()
        _DUE[key] = _messages(api, record)
    return _DUE[key]


def _result(record: Row) -> object:
    """A serializer has a format of its own for a value that is nothing but bytes."""
    made = {"built-in": values.built_in_values, "own": values.own_values}.get(record["values"])
    return made() if made else PNG


def checkpoint(api: SimpleNamespace, record: Row, messages: Messages = _messages) -> Row:
    step = record["step"]
    state = {RECORD: record, "messages": messages(api, record), "result": _result(record)}
    state |= {"count": step, "system": {"prompt": ["Be brief."], "scope": record["namespace"]}}
    if step > FIRST_STEP:
        state["documents"] = [{"title": "Manual", "score": 0.5, "read": False}]
    if step % 2:
        state["branch:to:tools"] = None
    made = {
        "v": 4,
        "id": record["id"],
        "ts": record["ts"],
        "channel_values": state,
        "channel_versions": dict(record["versions"]),
        "versions_seen": {"__input__": {}, "model": {"count": record["versions"]["count"]}},
    }
    if record["names_updates"]:
        made["updated_channels"] = sorted(changed_channels(step))
    return made


def metadata(record: Row) -> Row:
    step = record["step"]
    own = {"tier": "pro", "temperature": 0.5, "is_trial": False}
    source = "input" if step == FIRST_STEP else "loop"
    run = {"parents": dict(record["parents"]), "run_id": record["run"]}
    return {"source": source, "step": step, **run, **own}


def deltas(record: Row) -> list[str]:
    return [f"{record['position']}{part}" for part in "ab"]


def task_writes(api: SimpleNamespace, record: Row, messages: Messages = _messages) -> Writes:
    writes = [(RECORD, record), ("messages", messages(api, record)), ("result", _result(record))]
    writes += [("count", record["position"]), ("count", 1)]
    writes += [(DELTA_CHANNEL, it) for it in deltas(record)]
    if record["has_graph_types"]:
        writes.append((SENDS, values.graph_types().Send("tools", {"file": PNG})))
    return [*writes, ("branch:to:model", None)]


def interruptions(record: Row) -> Writes:
    """What a task leaves that fails once and asks twice. The second question replaces the first."""
    if not record["was_interrupted"]:
        return []
    questions: list[object] = [{"ask": it} for it in ("first", "second")]
    if record["has_graph_types"]:
        questions = [(values.graph_types().Interrupt(value=it),) for it in questions]
    first, second = questions
    return [(INTERRUPT, first), (ERROR, "it failed"), (RESUME, ["yes"]), (INTERRUPT, second)]


def record_of(saved: Any) -> Any:
    return saved.checkpoint.get("channel_values", {}).get(RECORD) or stand_in(saved)


def stand_in(saved: Any) -> Row | None:
    return _stand_ins.langgraph(saved.checkpoint.get("channel_values", {}).get("messages"))


def task_records(saved: Any) -> list[Row]:
    writes = saved.pending_writes or []
    earlier = (_stand_ins.langgraph(value) for _, channel, value in writes if channel == "messages")
    return [*filter(None, earlier), *(value for _, channel, value in writes if channel == RECORD)]


def position_of(config: Any) -> Row | None:
    if not config:
        return None
    where = {"checkpoint_ns": "", **config.get("configurable", {})}
    return {it: where.get(it, NOTHING) for it in ("thread_id", "checkpoint_ns", "checkpoint_id")}


def _texts(versions: Any) -> Any:
    """Some savers turn a version that is a number into text."""
    if isinstance(versions, dict):
        return {name: _texts(it) for name, it in versions.items()}
    return versions if versions is NOTHING else str(versions)


def _expect_at_least(call: str, due: Row, got: Row) -> None:
    """A saver adds the config's metadata, and the keys that older formats had."""
    for name, value in due.items():
        pair = value, got.get(name, NOTHING)
        if type(value) is type(pair[1]) and value == pair[1]:
            continue
        if name in ("channel_versions", "versions_seen"):
            pair = _texts(pair[0]), _texts(pair[1])
        expect(f"{call}[{name!r}]", *pair)


def verify(api: SimpleNamespace, call: str, saved: Any, thread: str, namespace: str) -> None:
    """Raise unless a checkpoint tuple is whole, and is of this thread and namespace."""
    try:
        _verify_checkpoint(api, call, saved, thread, namespace)
        for task in dict.fromkeys(task for task, _, _ in saved.pending_writes or []):
            _verify_task(api, f"{call}.pending_writes", saved, task)
    except (AttributeError, KeyError, TypeError, ValueError) as cause:
        problem = f"expected a CheckpointTuple as it was stored, got one that gives {cause!r}"
        raise WrongAnswer(f"{call}: {problem}") from None


def _verify_checkpoint(
    api: SimpleNamespace, call: str, saved: Any, thread: str, namespace: str
) -> None:
    record, state = record_of(saved), f"{call}.checkpoint['channel_values']"
    if not isinstance(record, dict):
        channels = shown(saved.checkpoint.get("channel_values", NOTHING))
        raise WrongAnswer(f"{state}: expected the channel {RECORD!r} among them, got {channels}")
    own = position_of(config(thread, namespace, saved.checkpoint.get("id")))
    expect(f"{call}.config", own, position_of(saved.config))
    holder = position_of(config(record["thread"], record["namespace"], record["id"]))
    expect(f"{state} are those of another checkpoint: its config", own, holder)
    if not stand_in(saved):
        _expect_at_least(
            f"{call}.checkpoint", checkpoint(api, record, _due_messages), saved.checkpoint
        )
        _expect_at_least(f"{call}.metadata", metadata(record), saved.metadata)
    if "earlier" not in record:
        parent = record["parent"] and config(thread, namespace, record["parent"])
        expect(f"{call}.parent_config", position_of(parent), position_of(saved.parent_config))


def _verify_task(api: SimpleNamespace, call: str, saved: Any, task: str) -> None:
    """LangGraph takes a task that has any result for finished, so it needs all of them."""
    writes = [(channel, value) for own, channel, value in saved.pending_writes if own == task]
    special = [it for it in writes if it[0] in (INTERRUPT, ERROR, RESUME)]
    results = [it for it in writes if it[0] not in (INTERRUPT, ERROR, RESUME)]
    if not results or _stand_ins.langgraph(results[0][1]):
        return
    call = f"{call}, of one task"
    expect(f"{call}, the first channel", RECORD, results[0][0])
    record = results[0][1]
    expect(f"{call}, its id", record["task"], task)
    expect(f"{call}, its checkpoint", record["checkpoint"], saved.checkpoint["id"])
    expect(f"{call}: writes", task_writes(api, record, _due_messages), results)
    due = dict(interruptions(record))
    expect(f"{call}: special channels", sorted(due), sorted(channel for channel, _ in special))
    expect(f"{call}: writes", due, dict(special))
