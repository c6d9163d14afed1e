"""What the Claude Agent SDK's manual promises of session stores, through its own machinery."""

from collections.abc import Callable
from typing import Any

from .common import turns_in
from .fuse import Fuse, Stopped
from .scenario import Scenario

_turn = turns_in("claude_agent_sdk_turns")
_LOOK = {"get_session_messages": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from claude_agent_sdk import InMemorySessionStore

    class Store(InMemorySessionStore):
        async def append(self, key: Any, entries: list[Any]) -> None:
            for entry in entries:
                try:
                    fuse.burn()
                except Stopped as stop:
                    # After any other error, the SDK waits a second and tries again.
                    raise TimeoutError(stop) from None
                await super().append(key, [entry])

    return lambda _: fuse.guard(Store(), "delete")


SCENARIOS = [
    Scenario(
        "resume",
        {
            "query, with an image": _turn("order", 1, "batched"),
            "resume, and flush eagerly": _turn("order", 2, "eager"),
            **_LOOK,
        },
        "A session with two tool calls at once is mirrored, and resumed from the store.",
    ),
    Scenario(
        "long-turn",
        {"query": _turn("work_for_long"), "resume": _turn("look_at_the_work")},
        "A turn is so long that the SDK sends over 500 lines in one batch.",
    ),
    Scenario(
        "subagents",
        {
            "query, with two subagents": _turn("delegate", "a1", "a10"),
            "resume one of them": _turn("delegate", "a1"),
            "get_subagent_messages": _turn("look_at_the_subagents"),
        },
        "The transcripts and metadata of subagents are restored with their session.",
        needs=["values"],
    ),
    Scenario(
        "listing",
        {
            "query in three sessions, of two projects": _turn("open_sessions"),
            "rename and tag": _turn("label"),
            "resume the first": _turn("say", "back again"),
            "list_sessions, and continue": _turn("look_at_the_list"),
        },
        "Sessions are listed with their titles and tags, and the latest is continued.",
        needs=["listing"],
    ),
    Scenario(
        "fork",
        {
            "query twice": _turn("say", "one", "two"),
            "fork_session": _turn("fork"),
            "resume both": _turn("say_in_both"),
            "get_session_messages of both": _turn("look_at_both"),
        },
        "A session is forked at an earlier message, and both go on.",
    ),
    Scenario(
        "reuse",
        {
            "query, with a subagent": _turn("delegate", "a1"),
            "delete_session": _turn("delete"),
            "query under the same id": _turn("say", "anew"),
            "resume": _turn("look_at_the_new_session"),
        },
        "A session is deleted with its subagent, and its id is used again.",
        needs=["delete"],
    ),
]
