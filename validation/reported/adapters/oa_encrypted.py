"""The OpenAI Agents SDK's `EncryptedSession`."""

from agents import SQLiteSession
from agents.extensions.memory import EncryptedSession
from sessionproof.frameworks import openai_agents

openai_agents.serve(
    lambda place, key: EncryptedSession(key, SQLiteSession(key, place.dir / "db"), "a key"),
    name="oa_encrypted",
    durability="process",
    writers="many",
)
