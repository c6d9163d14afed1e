from claude_agent_sdk import InMemorySessionStore
from sessionproof.frameworks import claude_agent_sdk

claude_agent_sdk.serve(lambda place: InMemorySessionStore(), name="mine", durability="none")
