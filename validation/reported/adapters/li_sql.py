"""LlamaIndex's `SQLAlchemyChatStore`."""

from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from sessionproof.frameworks import llamaindex

llamaindex.serve(
    lambda place: SQLAlchemyChatStore(
        table_name="chat", async_database_uri=f"sqlite+aiosqlite:///{place.dir}/db"
    ),
    name="li_sql",
    durability="process",
    writers="many",
)
