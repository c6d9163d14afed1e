"""Google ADK's `DatabaseSessionService`, before it became asynchronous."""

from google.adk.sessions import DatabaseSessionService
from sessionproof.frameworks import google_adk

google_adk.serve(
    lambda place: DatabaseSessionService(f"sqlite:///{place.dir}/db"),
    name="adk_database",
    durability="process",
    writers="many",
)
