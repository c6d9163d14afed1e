from langchain_core.chat_history import InMemoryChatMessageHistory
from sessionproof.frameworks import langchain

langchain.serve(lambda place, session: InMemoryChatMessageHistory(), name="mine", durability="none")
