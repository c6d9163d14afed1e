"""LangChain's `PostgresChatMessageHistory` of 2023."""

import servers
from langchain.memory import PostgresChatMessageHistory
from sessionproof.frameworks import langchain

langchain.serve(
    lambda place, key: PostgresChatMessageHistory(key, servers.postgres_url(place)),
    name="lc_postgres",
    durability="process",
    writers="many",
    destroy=servers.drop_schema,
)
