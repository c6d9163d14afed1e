from llama_index.core.storage.chat_store import SimpleChatStore
from sessionproof.frameworks import llamaindex

llamaindex.serve(lambda place: SimpleChatStore(), name="mine", durability="none")
