"""`MongoDBChatMessageHistory`, which gives the last 100 messages."""

import servers
from langchain_mongodb import MongoDBChatMessageHistory
from sessionproof.frameworks import langchain

langchain.serve(
    lambda place, key: MongoDBChatMessageHistory(place.url, key, place.namespace, history_size=100),
    name="lc_mongodb_window",
    durability="process",
    writers="many",
    destroy=servers.drop_database,
)
