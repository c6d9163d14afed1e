from agents import SQLiteSession
from sessionproof.frameworks import openai_agents

openai_agents.serve(
    lambda place, session: SQLiteSession(session, place.dir / "db"),
    name="mine",
    durability="process",
)
