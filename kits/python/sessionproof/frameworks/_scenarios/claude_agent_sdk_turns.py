"""The turns of the Claude Agent SDK's scenarios. Importing this loads the SDK."""

import asyncio
import uuid
from collections.abc import Sequence
from datetime import datetime, timezone
from typing import Any

import claude_agent_sdk as sdk

from ..._payloads import Row
from .._answers import expect
from .._messages.samples import PNG, SIGNATURE, THOUGHT, encoded
from .claude_program import mirror, restore
from .common import put_in, unique
from .scenario import Turn

# The key of one project starts with that of the other.
_PROJECT, _OTHER_PROJECT = "/sessionproof/shop", "/sessionproof/shop/eu"
_FIRST, _SECOND, _THIRD = (str(uuid.uuid5(uuid.NAMESPACE_OID, it)) for it in "123")
_MAIN = "session.jsonl"
_LONG = 520
# In seconds. What must be earlier by a store's clock is so by this.
_GAP = 0.003


def _lines(session: str, before: Sequence[Row], contents: Any, **own: Any) -> list[Row]:
    """The lines that follow `before`, for messages that are by turns the user's and the model's."""
    parent = next((it["uuid"] for it in reversed(before) if "message" in it), None)
    stamps = {"sessionId": session, "timestamp": datetime.now(timezone.utc).isoformat()}
    lines = []
    for at, content in enumerate(contents):
        role, name = ("user", "assistant")[at % 2], str(uuid.uuid4())
        ids = {"uuid": name, "parentUuid": parent, "isSidechain": False}
        message = {"role": role, "content": content}
        lines.append({"type": role, **ids, **stamps, **own, "message": message})
        parent = name
    return lines


def _timeless(lines: Sequence[Row]) -> list[Row]:
    return [{name: it for name, it in line.items() if name != "timestamp"} for line in lines]


async def _resume(turn: Turn, session: str, project: str = _PROJECT) -> dict[str, list[Row]]:
    """The model is sent what these files hold."""
    files = (await restore(turn.store, project, resume=session)).files
    turn.saw("files (on resuming)", {name: _timeless(it) for name, it in files.items()})
    return files


async def _query(
    turn: Turn, contents: Sequence[Any], session: str = _FIRST, project: str = _PROJECT, **how: str
) -> None:
    before = (await _resume(turn, session, project)).get(_MAIN, [])
    lines = _lines(session, before, contents)
    await mirror(turn.store, project, {f"{session}.jsonl": lines}, **how)
    put_in(turn, session, [it["message"] for it in lines])


async def look(turn: Turn, session: str = _FIRST, name: str = "") -> None:
    found = await sdk.get_session_messages_from_store(turn.store, session, _PROJECT)
    turn.saw(f"get_session_messages({name})", [it.message for it in found], put_in(turn, session))


async def say(turn: Turn, *texts: str, session: str = _FIRST, project: str = _PROJECT) -> None:
    for text in texts:
        await _query(
            turn, [text, [{"type": "text", "text": f"You said {text}."}]], session, project
        )


async def order(turn: Turn, number: int, flush: str) -> None:
    image = {"type": "base64", "media_type": "image/png", "data": encoded(PNG)}
    calls = {it: unique(turn, f"toolu_{it}{number}") for it in ("find", "pay")}
    uses = [
        {"type": "tool_use", "id": it, "name": name, "input": {"order": number}}
        for name, it in calls.items()
    ]
    contents = [
        [{"type": "text", "text": f"Pay order {number} ✓"}, {"type": "image", "source": image}],
        [{"type": "thinking", "thinking": THOUGHT, "signature": encoded(SIGNATURE)}, *uses],
        [{"type": "tool_result", "tool_use_id": it, "content": "done"} for it in calls.values()],
        [{"type": "text", "text": "Paid."}],
    ]
    await _query(turn, contents, flush=flush)


async def work_for_long(turn: Turn) -> None:
    """After a crash it goes on from the last line that was kept."""
    before = (await restore(turn.store, _PROJECT, resume=_FIRST)).files.get(_MAIN, [])
    lines = _lines(_FIRST, before, [f"step {it}" for it in range(len(before), _LONG)])
    await mirror(turn.store, _PROJECT, {f"{_FIRST}.jsonl": lines})


async def look_at_the_work(turn: Turn) -> None:
    lines = (await restore(turn.store, _PROJECT, resume=_FIRST)).files.get(_MAIN, [])
    steps = [it["message"]["content"] for it in lines]
    expect("lines (on resuming)", [f"step {it}" for it in range(_LONG)], steps)
    turn.saw("number of lines", len(lines))


def _subagent(name: str) -> str:
    """The second is part of a workflow, and so lies deeper."""
    return f"subagents/{'' if name == 'a1' else 'workflows/run1/'}agent-{name}"


async def delegate(turn: Turn, *names: str) -> None:
    files = await _resume(turn, _FIRST)
    lines = _lines(_FIRST, files.get(_MAIN, []), [f"Ask {names}", "They are done."])
    new = {f"{_FIRST}.jsonl": lines}
    put_in(turn, _FIRST, [it["message"] for it in lines])
    for name in names:
        before = files.get(f"session/{_subagent(name)}.jsonl", [])
        contents = [f"Task {len(before)} of {name}", "Done."]
        lines = _lines(_FIRST, before, contents, isSidechain=True, agentId=name)
        # It has no uuid, and the latest counts.
        metadata = {"type": "agent_metadata", "agentType": "explorer", "description": contents[0]}
        new[f"{_FIRST}/{_subagent(name)}.jsonl"] = [metadata, *lines]
        put_in(turn, name, [it["message"] for it in lines])
    await mirror(turn.store, _PROJECT, new)


async def look_at_the_subagents(turn: Turn) -> None:
    await _resume(turn, _FIRST)
    names = sorted(await sdk.list_subagents_from_store(turn.store, _FIRST, _PROJECT))
    turn.saw("list_subagents()", names, ["a1", "a10"])
    for name in names:
        found = await sdk.get_subagent_messages_from_store(turn.store, _FIRST, name, _PROJECT)
        messages = [it.message for it in found]
        turn.saw(f"get_subagent_messages({name!r})", messages, put_in(turn, name))


async def open_sessions(turn: Turn) -> None:
    await say(turn, "first")
    await asyncio.sleep(_GAP)
    await say(turn, "second", session=_SECOND)
    await say(turn, "third", session=_THIRD, project=_OTHER_PROJECT)


async def label(turn: Turn) -> None:
    await sdk.rename_session_via_store(turn.store, _FIRST, "Pens ✓", _PROJECT)
    for session, tag in ((_FIRST, "open"), (_SECOND, "urgent"), (_FIRST, None)):
        await sdk.tag_session_via_store(turn.store, session, tag, _PROJECT)
    await asyncio.sleep(_GAP)


async def _listed(turn: Turn, *due: list[str | None]) -> None:
    listed = await sdk.list_sessions_from_store(turn.store, _PROJECT)
    seen = sorted(([it.summary, it.first_prompt, it.tag] for it in listed), key=str)
    turn.saw("list_sessions(summary, first_prompt, tag)", seen, [*due])


async def look_at_the_list(turn: Turn) -> None:
    await _listed(turn, ["Pens ✓", "first", None], ["second", "second", "urgent"])
    continued = (await restore(turn.store, _PROJECT, continue_conversation=True)).session
    listed = await turn.store.list_sessions(sdk.project_key_for_directory(_PROJECT))
    # A store's clock may be too coarse to tell them apart.
    if len({it["mtime"] for it in listed}) == 1:
        continued = _FIRST
    names = {_FIRST: "the session used last", _SECOND: "the session created last"}
    turn.saw("continue_conversation", names.get(continued or "", continued), names[_FIRST])


async def fork(turn: Turn) -> None:
    kept = (await sdk.get_session_messages_from_store(turn.store, _FIRST, _PROJECT))[:2]
    made = await sdk.fork_session_via_store(turn.store, _FIRST, _PROJECT, kept[-1].uuid)
    turn.carry["fork"] = made.session_id
    put_in(turn, made.session_id, put_in(turn, _FIRST)[:2])


async def say_in_both(turn: Turn) -> None:
    await say(turn, "left")
    await say(turn, "right", session=turn.carry["fork"])


async def look_at_both(turn: Turn) -> None:
    await look(turn)
    await look(turn, turn.carry["fork"], "the fork")


async def delete(turn: Turn) -> None:
    await sdk.delete_session_via_store(turn.store, _FIRST, _PROJECT)
    put_in(turn, _FIRST).clear()


async def look_at_the_new_session(turn: Turn) -> None:
    await look(turn)
    await _resume(turn, _FIRST)
