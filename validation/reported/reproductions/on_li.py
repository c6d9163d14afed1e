"""LlamaIndex's chat stores."""

import os
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from llama_index.core.llms import ChatMessage

Outcome = tuple[object, object]


@asynccontextmanager
async def sql() -> AsyncIterator[Any]:
    from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore

    store = SQLAlchemyChatStore(table_name="chat", async_database_uri="sqlite+aiosqlite:///db")
    await store.add_message("s", ChatMessage(content="kept"))
    yield store
    await store._async_engine.dispose()


def li_12313() -> Outcome:
    from llama_index.storage.chat_store.redis import RedisChatStore

    store, key, extra = (
        RedisChatStore(os.environ["REDIS_URL"]),
        uuid.uuid4().hex,
        {"tool_call_id": "c"},
    )
    store.add_message(key, ChatMessage(role="tool", content="sunny", additional_kwargs=extra))
    return store.get_messages(key)[0].additional_kwargs, extra


async def li_23183() -> Outcome:
    async with sql() as store:
        with suppress(Exception):
            await store.set_messages("s", [ChatMessage(additional_kwargs={"odd": object()})])
        return [it.content for it in await store.get_messages("s")], ["kept"]


async def li_23185() -> Outcome:
    from sqlalchemy.exc import IntegrityError

    async with sql() as store:
        try:
            await store.add_messages("s", [])
        except IntegrityError as error:
            return str(error.orig), 1
        return await store.count_messages("s"), 1
