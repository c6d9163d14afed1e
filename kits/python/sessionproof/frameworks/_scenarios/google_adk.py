"""What ADK's manual promises of sessions and state, as invocations of its real runner."""

from collections.abc import Callable

from .common import turns_in
from .fuse import Fuse
from .scenario import Scenario

_turn = turns_in("google_adk_turns")
_LOOK = {"get_session": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from google.adk.sessions import InMemorySessionService

    writes = "create_session", "append_event", "delete_session"
    return lambda _: fuse.guard(InMemorySessionService(), *writes)


SCENARIOS = [
    Scenario(
        "tools",
        {"run, with a transfer": _turn("order", 1), "run again": _turn("order", 2), **_LOOK},
        "A sub-agent takes over, and makes two tool calls at once in each of two runs.",
    ),
    Scenario(
        "approvals",
        {
            "run, up to a confirmation": _turn("ask_for_refunds"),
            "confirm, up to a second one": _turn("decide", 1),
            "refuse": _turn("decide", 2),
            **_LOOK,
        },
        "A tool needs a confirmation, twice.",
    ),
    Scenario(
        "state",
        {
            "run, and set each scope": _turn("fill_the_scopes"),
            "run in a second session": _turn("change_the_scopes"),
            "run in the first again": _turn("replace_the_cart"),
            "get_session of each": _turn("look_at_the_scopes"),
        },
        "The state of the session, the user, the app and the invocation each reach so far.",
    ),
    Scenario(
        "rewind",
        {
            "run twice": _turn("paint_twice"),
            "rewind the second run": _turn("rewind"),
            "run again": _turn("say", "and now"),
            **_LOOK,
        },
        "An invocation is rewound, with its changes to the state.",
    ),
    Scenario(
        "compaction",
        {
            "run twice, and compact": _turn("say_and_compact", "one", "two"),
            "run again": _turn("say_and_compact", "three"),
            **_LOOK,
        },
        "The model is sent a summary in place of the earlier events.",
    ),
    Scenario(
        "ties",
        {"run": _turn("count_at_once"), "get_session, in parts": _turn("look_through_ties")},
        "Events with one timestamp keep their order, also in a window.",
    ),
    Scenario(
        "listing",
        {
            "run in three sessions, and for another user": _turn("open_sessions"),
            "run in the first, and delete the second": _turn("use_and_delete"),
            "run under the deleted id": _turn("reuse"),
            "list_sessions": _turn("look_at_the_list"),
        },
        "Sessions are listed by their last update, and a deleted id is used again.",
    ),
]
