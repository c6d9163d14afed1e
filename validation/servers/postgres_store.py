"""A store of one PostgreSQL table that leaves the server's settings alone.

The argument `UNLOGGED` makes the table unlogged, and with `KEEPS-ROWS` a delete only hides rows.
"""

import json
import sys

import psycopg
from psycopg.sql import SQL, Identifier
from sessionproof import Entry, Place, Write, serve

CREATE = (
    SQL("CREATE UNLOGGED TABLE IF NOT EXISTS {} (n bigserial, session text, entry text)")
    if sys.argv[1:] == ["UNLOGGED"]
    else SQL("CREATE TABLE IF NOT EXISTS {} (n bigserial, session text, entry text)")
)
DELETE = (
    SQL("UPDATE {} SET session = NULL WHERE session = %s")
    if sys.argv[1:] == ["KEEPS-ROWS"]
    else SQL("DELETE FROM {} WHERE session = %s")
)


class Store:
    def __init__(self, place: Place) -> None:
        self.link = psycopg.connect(place.url or "", autocommit=True)
        self.table = Identifier(place.namespace)
        self.link.execute(CREATE.format(self.table))

    def commit(self, session: str, writes: list[Write]) -> None:
        insert = SQL("INSERT INTO {} (session, entry) SELECT %s, unnest(%s::text[])")
        entries = [json.dumps(write) for write in writes]
        self.link.execute(insert.format(self.table), [json.dumps(session), entries])

    def entries(self, session: str) -> list[Entry]:
        select = SQL("SELECT entry FROM {} WHERE session = %s ORDER BY n").format(self.table)
        return [json.loads(row) for (row,) in self.link.execute(select, [json.dumps(session)])]

    def delete(self, session: str) -> None:
        self.link.execute(DELETE.format(self.table), [json.dumps(session)])

    def disconnect(self) -> None:
        self.link.close()

    @staticmethod
    def destroy(place: Place) -> None:
        with psycopg.connect(place.url or "") as link:
            link.execute(SQL("DROP TABLE IF EXISTS {}").format(Identifier(place.namespace)))


serve(
    Store,
    name="one-table",
    durability="power",
    capabilities=["server", "atomic-commit", "delete"],
    payloads="text",
)
