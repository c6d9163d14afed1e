"""What LlamaIndex's manual promises of memory, as runs of a real agent and chat engine."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from .common import turns_in
from .fuse import Fuse
from .scenario import Scenario

_turn = turns_in("llamaindex_turns")
_LOOK = {"get_all": _turn("look")}


def in_memory(fuse: Fuse) -> Callable[..., object]:
    from llama_index.core.storage.chat_store import SimpleChatStore

    writes = "add_message", "set_messages", "delete_messages", "delete_message"
    return lambda _: fuse.guard(SimpleChatStore(), *writes, "delete_last_message")


def in_memory_db(fuse: Fuse) -> Callable[..., object]:
    from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
    from sqlalchemy.ext.asyncio import create_async_engine

    class Store(SQLAlchemyChatStore):
        async def archive_oldest_messages(self, key: str, n: int) -> list[Any]:
            archived = []
            for _ in range(n):
                fuse.burn()
                archived += await super().archive_oldest_messages(key, 1)
            return archived

    @contextlib.asynccontextmanager
    async def store(_: object) -> AsyncIterator[object]:
        engine = create_async_engine("sqlite+aiosqlite:///:memory:")
        made = Store(table_name="memory", async_engine=engine)
        fuse.guard(made, "add_message", "set_messages", "delete_messages")
        try:
            yield fuse.guard_batch(made, "add_messages", batch_at=1)
        finally:
            await engine.dispose()

    return store


SCENARIOS = [
    Scenario(
        "tools",
        {"run, with an image": _turn("order", 1), "run again": _turn("order", 2), **_LOOK},
        "An agent makes two tool calls at once, in each of two runs.",
    ),
    Scenario(
        "users",
        {
            "chat with each": _turn("greet_each_user", "hello"),
            "chat with each again": _turn("greet_each_user", "goodbye"),
            "get_all of each": _turn("look_at_each_user"),
        },
        "Three users take turns, under similar keys.",
    ),
    Scenario(
        "history",
        {
            "chat": _turn("say", "a long story"),
            "chat with a given history": _turn("say_after_a_summary"),
            **_LOOK,
        },
        "The caller gives a chat engine a history, which replaces the stored one.",
    ),
    Scenario(
        "batches",
        {"put no messages": _turn("put", 0), "put three": _turn("put", 3), **_LOOK},
        "The caller puts batches of messages in a memory, of which one is empty.",
    ),
    Scenario(
        "window",
        {
            "chat past the limit": _turn("say_in_a_buffer", "yes", "yes", "no"),
            "chat again": _turn("say_in_a_buffer", "maybe"),
            **_LOOK,
        },
        "A `ChatMemoryBuffer` sends only the latest messages, and keeps all.",
    ),
    Scenario(
        "archive",
        {
            "chat past the limit": _turn("say_and_archive", "yes", "yes", "no"),
            "chat again": _turn("say_and_archive", "maybe"),
            "get_all of each status": _turn("look_at_the_archive"),
        },
        "A `Memory` archives its oldest messages, and sends only the active ones.",
    ),
    Scenario(
        "reuse",
        {
            "chat, here and as another user": _turn("say_in_two_sessions"),
            "reset": _turn("reset"),
            "chat again": _turn("say", "anew"),
            "get_all of both": _turn("look_at_two_sessions"),
        },
        "A memory is reset, and its key is used again.",
    ),
]
