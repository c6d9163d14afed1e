"""A sound store on Redis: a list for each session, and a set of their ids."""

import json

from redis import Redis
from redis.backoff import NoBackoff
from redis.client import Pipeline
from redis.retry import Retry
from sessionproof import Entry, Meta, Place, Write, serve

# Short enough for `net.stall` to outlast.
TIMEOUT_SECONDS = 3


def client(place: Place, retries: int = 0) -> Redis:
    """Unless it is told not to, the library repeats a command whose reply was lost."""
    return Redis.from_url(
        place.url or f"redis://{place.host}:{place.port}",
        retry=Retry(NoBackoff(), retries),
        socket_timeout=TIMEOUT_SECONDS,
    )


def rows(writes: list[Write]) -> list[str]:
    return [json.dumps(write) for write in writes]


class Store:
    def __init__(self, place: Place) -> None:
        self.redis = client(place)
        self.ids = f"{place.namespace}:ids"
        self.namespace = place.namespace

    def log(self, session: str) -> str:
        return f"{self.namespace}:log:{session}"

    def commit(self, session: str, writes: list[Write]) -> None:
        self.append(self.redis.pipeline(transaction=True), session, writes)

    def append(self, pipeline: Pipeline, session: str, writes: list[Write]) -> None:
        pipeline.sadd(self.ids, session)
        for row in rows(writes):
            pipeline.rpush(self.log(session), row)
        pipeline.execute()

    def entries(self, session: str) -> list[Entry]:
        return self.recent(session, 0)

    def recent(self, session: str, last: int) -> list[Entry]:
        return [json.loads(row) for row in self.redis.lrange(self.log(session), -last, -1)]

    def pop(self, session: str) -> Entry | None:
        row = self.redis.rpop(self.log(session))
        return json.loads(row) if isinstance(row, bytes) else None

    def list_sessions(self) -> list[Meta]:
        ids = self.redis.smembers(self.ids)
        return [{"id": it.decode() if isinstance(it, bytes) else it} for it in ids]

    def delete(self, session: str) -> None:
        pipeline = self.redis.pipeline()
        pipeline.delete(self.log(session))
        pipeline.srem(self.ids, session)
        pipeline.execute()

    def disconnect(self) -> None:
        self.redis.close()

    @staticmethod
    def destroy(place: Place) -> None:
        with client(place) as redis:
            if keys := redis.keys(f"{place.namespace}:*"):
                redis.delete(*keys)


def offer(store: type[Store]) -> None:
    serve(
        store,
        name="redis",
        durability="power",
        writers="many",
        capabilities=["server", "atomic-commit", "listing", "delete", "pop", "recent"],
        payloads="text",
    )


if __name__ == "__main__":
    offer(Store)
