"""The sessions of the OpenAI Agents SDK."""

import asyncio
import os
import sqlite3
import uuid
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from agents import SQLiteSession

Outcome = tuple[object, object]


def said(texts: str) -> list[Any]:
    return [{"role": "user", "content": it} for it in texts]


async def read(session: Any, limit: int | None = None) -> str:
    return "".join(it["content"] for it in await session.get_items(limit))


def sql(statement: str) -> list[Any]:
    with closing(sqlite3.connect("db")) as link, link:
        return link.execute(statement).fetchall()


def advanced(**options: str) -> Any:
    from agents.extensions.memory import AdvancedSQLiteSession

    return AdvancedSQLiteSession(session_id="s", db_path="db", create_tables=True, **options)


def encrypted(key: str) -> Any:
    from agents.extensions.memory import EncryptedSession

    return EncryptedSession("s", SQLiteSession("s", "db"), key)


def sqlalchemy(url: str) -> Any:
    from agents.extensions.memory.sqlalchemy_session import SQLAlchemySession

    return SQLAlchemySession.from_url(uuid.uuid4().hex, url=url, create_tables=True)


async def oa_1900() -> Outcome:
    session = sqlalchemy("postgresql+asyncpg:" + os.environ["POSTGRES_URL"].partition(":")[2])
    await session.add_items(said("abcdefgh"))
    # With statistics, PostgreSQL sorts a small table and does not walk its index.
    async with session._engine.begin() as link:
        await link.exec_driver_sql("ANALYZE")
    got = await read(session, 3)
    await session._engine.dispose()
    return got, "fgh"


async def oa_2694() -> Outcome:
    session = advanced(sessions_table="chats", messages_table="lines")
    try:
        await session.add_items(said("ab"))
        return await read(session), "ab"
    except sqlite3.OperationalError as error:
        return str(error), "ab"


async def oa_2854() -> Outcome:
    """Another connection holds the lock for a little longer than the driver waits."""
    from sqlalchemy.exc import OperationalError

    session = sqlalchemy("sqlite+aiosqlite:///db")
    await session.add_items(said("a"))
    with closing(sqlite3.connect("db")) as other:
        other.execute("BEGIN IMMEDIATE")
        asyncio.get_running_loop().call_later(6, other.rollback)
        try:
            await session.add_items(said("b"))
            return await read(session), "ab"
        except OperationalError as error:
            return str(error.orig), "ab"
        finally:
            await session._engine.dispose()


async def oa_3346() -> Outcome:
    session = advanced()
    await session.add_items(said("ab"))
    await session.create_branch_from_turn(2, "side")
    await session.add_items(said("xy"))
    await session.delete_branch("side", force=True)
    return len(sql("SELECT * FROM agent_messages")), 2


async def oa_3348() -> Outcome:
    session = advanced()
    sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON message_structure "
        "BEGIN SELECT RAISE(ABORT, 'refused'); END"
    )
    with suppress(Exception):
        await session.add_items(said("a"))
        return f"success, and the items {await read(session)!r}", "an error"
    return True, True


async def oa_3755() -> Outcome:
    session = advanced()
    await session.add_items(said("abc"))
    await session.clear_session()
    return len(sql("SELECT * FROM message_structure")), 0


async def oa_4031() -> Outcome:
    session = advanced()
    await session.add_items(said("abcd"))
    sql("UPDATE agent_messages SET message_data = '{' WHERE message_data LIKE '%\"d\"%'")
    return await read(session, 2), "bc"


async def oa_4729() -> Outcome:
    await SQLiteSession("s", "db").add_items(said("abc"))
    return await read(advanced()), "abc"


async def oa_4936() -> Outcome:
    session = encrypted("key")
    await session.add_items(said("ab"))
    sql(
        "UPDATE agent_messages SET message_data = json_set(message_data, '$.payload', 0) WHERE id=1"
    )
    try:
        return await read(session), "b"
    except AttributeError as error:
        return str(error), "b"


async def oa_5005() -> Outcome:
    await encrypted("right").add_items(said("abc"))
    with suppress(Exception):
        await encrypted("wrong").pop_item()
    return (await read(encrypted("right")))[:2], "ab"


async def oa_5012() -> Outcome:
    session = SQLiteSession("s", "db")
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    try:
        return await read(session), ""
    except sqlite3.OperationalError as error:
        return str(error), ""


async def oa_5081() -> Outcome:
    session = advanced()
    await session.add_items(said("ab"))
    await session.create_branch_from_turn(1, "side")
    try:
        await session.delete_branch("side", force=True)
    except ValueError:
        await session.add_items(said("x"))
    return await read(advanced()), "ab"
