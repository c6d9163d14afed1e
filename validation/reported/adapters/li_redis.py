"""LlamaIndex's `RedisChatStore`. Its keys have no prefix."""

import servers
from llama_index.storage.chat_store.redis import RedisChatStore
from sessionproof.frameworks import llamaindex

llamaindex.serve(
    lambda place: RedisChatStore(redis_url=place.url),
    name="li_redis",
    durability="process",
    writers="many",
    destroy=servers.drop_every_key,
)
