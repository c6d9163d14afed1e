"""`AdvancedSQLiteSession`, with the caller's names for its tables."""

from agents.extensions.memory import AdvancedSQLiteSession
from sessionproof.frameworks import openai_agents

openai_agents.serve(
    lambda place, key: AdvancedSQLiteSession(
        session_id=key,
        db_path=place.dir / "db",
        create_tables=True,
        sessions_table="chats",
        messages_table="lines",
    ),
    name="oa_own_tables",
    durability="process",
    writers="many",
)
