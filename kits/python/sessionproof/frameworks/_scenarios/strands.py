"""What Strands' manual promises of sessions, as calls of real agents and of a graph."""

from collections.abc import Callable

from .common import turns_in
from .fuse import Fuse
from .scenario import Scenario

_turn = turns_in("strands_turns")
_LOOK = {"restore the agent": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from .strands_repository import Repository

    return lambda *_: Repository(fuse)


SCENARIOS = [
    Scenario(
        "tools",
        {"ask, with an image": _turn("order", 1), "ask again": _turn("order", 2), **_LOOK},
        "An agent reasons and makes two tool calls at once, which change its state.",
    ),
    Scenario(
        "approvals",
        {
            "ask, up to an interrupt": _turn("ask_for_a_refund"),
            "answer, up to a second interrupt": _turn("answer", "refund?", "yes"),
            "answer again": _turn("answer", "how?", "by card"),
            "restore the agent": _turn("look_at_the_cashier"),
        },
        "A tool is interrupted twice, beside one that has finished.",
    ),
    Scenario(
        "agents",
        {
            "ask each": _turn("greet_each_agent", "hello"),
            "ask each again": _turn("greet_each_agent", "goodbye"),
            "restore each": _turn("look_at_each_agent"),
        },
        "Two agents share a session, and one of them is in another session too.",
    ),
    Scenario(
        "window",
        {
            "start with ten messages, and ask": _turn("slide", "one"),
            "ask, and summarise": _turn("slide_and_summarise"),
            "restore both agents": _turn("look_through_the_windows"),
        },
        "One agent keeps a sliding window of its messages, and another a summary.",
    ),
    Scenario(
        "redaction",
        {
            "ask, and be blocked": _turn("tell_a_secret"),
            "ask again": _turn("say", "sorry"),
            **_LOOK,
        },
        "A guardrail redacts a message that is stored already.",
    ),
    Scenario(
        "graph",
        {
            "invoke, up to an interrupt": _turn("start_the_graph"),
            "answer": _turn("continue_the_graph"),
            "read_multi_agent": _turn("look_at_the_graph"),
        },
        "A graph of three agents is interrupted before its second, and resumed.",
    ),
    Scenario(
        "reuse",
        {
            "ask, up to an interrupt": _turn("ask_for_a_refund"),
            "delete_session": _turn("delete"),
            "ask under the same id": _turn("say", "anew"),
            **_LOOK,
        },
        "A session is deleted while its agent waits, and its id is used again.",
        needs=["delete"],
    ),
]
