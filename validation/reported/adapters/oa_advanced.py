"""The OpenAI Agents SDK's `AdvancedSQLiteSession`."""

from agents.extensions.memory import AdvancedSQLiteSession
from sessionproof.frameworks import openai_agents

openai_agents.serve(
    lambda place, key: AdvancedSQLiteSession(
        session_id=key, db_path=place.dir / "db", create_tables=True
    ),
    name="oa_advanced",
    durability="process",
    writers="many",
)
