"""What LangChain's manual promises of message histories, through `RunnableWithMessageHistory`."""

from collections.abc import Callable, Sequence

from .common import turns_in, unrehearsed
from .fuse import Fuse
from .scenario import Scenario

_turn = turns_in("langchain_turns")
_LOOK = {"read the messages": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from langchain_core.chat_history import InMemoryChatMessageHistory

    class History(InMemoryChatMessageHistory):
        def add_messages(self, messages: Sequence[object]) -> None:
            for message in messages:
                fuse.burn()
                self.messages.append(message)

    return lambda *_: fuse.guard(History(), "clear")


SCENARIOS = [
    Scenario(
        "tools",
        {"invoke, with an image": _turn("order"), "invoke with the results": _turn("pay"), **_LOOK},
        "A model thinks and makes two tool calls at once, and is then given their results.",
    ),
    Scenario(
        "prompt",
        {
            "invoke": _turn("prompt", "yes"),
            "invoke the same again": _turn("prompt", "yes"),
            **_LOOK,
        },
        "A prompt template gets the history, and the same plain text is said twice.",
    ),
    Scenario(
        "streaming",
        {"stream": _turn("stream", "one"), "stream again": _turn("stream", "two"), **_LOOK},
        "The answers are streamed, and so are stored as the sum of their chunks.",
    ),
    Scenario(
        "users",
        {
            "invoke for each": _turn("greet_each_user", "hello"),
            "invoke for each again": _turn("greet_each_user", "goodbye"),
            "read the messages of each": _turn("look_at_each_user"),
        },
        "Three users take turns, in sessions with similar ids.",
    ),
    Scenario(
        "summary",
        {
            "invoke, here and for another user": _turn("say_in_two_sessions"),
            "clear, and add a summary": _turn("summarise"),
            "invoke again": _turn("say", "go on"),
            "read the messages of both": _turn("look_at_two_sessions"),
        },
        "A history is cleared, and used again with a summary at its start.",
    ),
    unrehearsed(
        "window",
        {
            "invoke for each, once more than for the last": _turn("fill_unevenly"),
            "add to each, and read its window": _turn("look_through_windows", 4),
        },
        "A history with a `history_size` gives the last messages of its own session.",
    ),
]
