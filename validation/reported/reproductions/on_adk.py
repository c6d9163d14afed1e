"""Google ADK's session services."""

import os
import uuid
from typing import Any

from google.adk.events import Event, EventActions

Outcome = tuple[object, object]
KEY = {"app_name": uuid.uuid4().hex, "user_id": "u", "session_id": "s"}


def database(driver: str = "sqlite") -> Any:
    from google.adk.sessions import DatabaseSessionService

    return DatabaseSessionService(f"{driver}:///db")


def sqlite() -> Any:
    from google.adk.sessions.sqlite_session_service import SqliteSessionService

    return SqliteSessionService("db")


async def adk_45() -> Outcome:
    from google.adk_community.sessions.redis_session_service import RedisSessionService

    service = RedisSessionService(uri=os.environ["REDIS_URL"])
    await service.create_session(**KEY, state={"title": "Trip"})
    listed = await service.list_sessions(app_name=KEY["app_name"], user_id="u")
    return [it.state for it in listed.sessions], [{"title": "Trip"}]


async def adk_1341() -> Outcome:
    service, theirs = database(), KEY | {"user_id": "other"}
    await service.create_session(**theirs)
    await service.append_event(await service.create_session(**KEY), Event(author="user"))
    return len((await service.get_session(**theirs)).events), 0


async def adk_2677() -> Outcome:
    service, event = database(), Event(author="remote", custom_metadata={"context": "c1"})
    await service.append_event(await service.create_session(**KEY), event)
    return (await service.get_session(**KEY)).events[0].custom_metadata, {"context": "c1"}


async def adk_6352() -> Outcome:
    await sqlite().create_session(**KEY)
    service = database("sqlite+aiosqlite")
    try:
        return (await service.get_session(**KEY)).id, "s"
    except TypeError as error:
        return str(error), "s"
    finally:
        await service.close()


async def adk_6728() -> Outcome:
    service, change = sqlite(), {"address": {"city": "Oslo"}}
    session = await service.create_session(**KEY, state={"address": {"zip": "10115"}})
    await service.append_event(session, Event(author="a", actions=EventActions(state_delta=change)))
    return (await service.get_session(**KEY)).state, change
