"""The OpenAI Agents SDK's `SQLAlchemySession`: on the run's PostgreSQL, or else on SQLite."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import servers
from agents.extensions.memory.sqlalchemy_session import SQLAlchemySession
from sessionproof import Place
from sessionproof.frameworks import openai_agents


@asynccontextmanager
async def session(place: Place, key: str) -> AsyncIterator[SQLAlchemySession]:
    url = f"sqlite+aiosqlite:///{place.dir}/db"
    if place.url:
        url = "postgresql+psycopg:" + servers.postgres_url(place).partition(":")[2]
    made = SQLAlchemySession.from_url(key, url=url, create_tables=True)
    yield made
    await made._engine.dispose()


destroy = servers.drop_schema if "postgres" in sys.argv else None
openai_agents.serve(
    session, name="oa_sqlalchemy", durability="process", writers="many", destroy=destroy
)
