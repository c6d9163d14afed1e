"""Google ADK's `DatabaseSessionService`."""

from google.adk.sessions import DatabaseSessionService
from sessionproof.frameworks import google_adk

google_adk.serve(
    lambda place: DatabaseSessionService(f"sqlite+aiosqlite:///{place.dir}/db"),
    name="adk_async_database",
    durability="process",
    writers="many",
)
