"""What the OpenAI Agents SDK's manual promises of sessions, as runs of its real runner."""

from collections.abc import Callable

from .common import turns_in, unrehearsed
from .fuse import Fuse
from .scenario import Scenario

_turn = turns_in("openai_agents_turns")
_LOOK = {"get_items": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from agents import SQLiteSession

    def session(_: object, name: str) -> object:
        made = fuse.guard(SQLiteSession(name, ":memory:"), "pop_item", "clear_session")
        return fuse.guard_batch(made, "add_items", batch_at=0)

    return session


SCENARIOS = [
    Scenario(
        "tools",
        {"run, with an image": _turn("order", 1), "run_streamed": _turn("order", 2), **_LOOK},
        "An agent reasons and makes two tool calls at once, in each of two runs.",
    ),
    Scenario(
        "approvals",
        {
            "run, up to an interruption": _turn("ask_for_refunds"),
            "approve, up to a second one": _turn("decide", True),
            "reject": _turn("decide", False),
            **_LOOK,
        },
        "A run is interrupted for two approvals, and each time resumed from its saved state.",
    ),
    Scenario(
        "users",
        {
            "run for each, with a handoff": _turn("hand_off_each_user"),
            "run the second agent for each": _turn("thank_each_user"),
            "get_items of each": _turn("look_at_each_user"),
        },
        "Two agents share the sessions of three users with similar ids.",
    ),
    Scenario(
        "window",
        {
            "run three times": _turn("say", "yes", "yes", "no"),
            "run with a limit of 4": _turn("say_within", 4),
            **_LOOK,
        },
        "The model is sent only the latest items, of which two are equal.",
    ),
    Scenario(
        "correction",
        {
            "run twice": _turn("say", "hello", "a typo"),
            "pop_item twice": _turn("take_back"),
            "run again": _turn("say", "what I meant"),
            **_LOOK,
        },
        "A question and its answer are taken back, and another is asked.",
    ),
    Scenario(
        "compaction",
        {
            "run twice": _turn("say", "one", "two"),
            "run_compaction": _turn("compact"),
            "run again": _turn("say", "three"),
            **_LOOK,
        },
        "A compaction session clears the history, and fills the same session again.",
    ),
    unrehearsed(
        "branches",
        {
            "run twice": _turn("start_a_tree"),
            "create_branch_from_turn, and run": _turn("branch_off"),
            "switch_to_branch": _turn("look_at_both_branches"),
            "delete_branch": _turn("delete_the_branch"),
            "branch at the first turn, and delete that": _turn("delete_the_current_branch"),
        },
        "A conversation branches, and the branch is deleted.",
    ),
]
