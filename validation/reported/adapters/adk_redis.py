"""The `RedisSessionService` of google-adk-community. Its keys have no prefix."""

import servers
from google.adk_community.sessions.redis_session_service import RedisSessionService
from sessionproof.frameworks import google_adk

google_adk.serve(
    lambda place: RedisSessionService(uri=place.url),
    name="adk_redis",
    durability="process",
    writers="many",
    destroy=servers.drop_every_key,
)
