"""The Redis store with one fault planted. The argument names the class."""

import sys
from contextlib import suppress

from redis import RedisError
from redis_store import Store, client, offer, rows
from sessionproof import Entry, Place, StoreError, Write


class Retries(Store):
    """The library repeats a command when its link breaks."""

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.redis = client(place, retries=1)


class NoTransaction(Store):
    def commit(self, session: str, writes: list[Write]) -> None:
        self.append(self.redis.pipeline(transaction=False), session, writes)


class RequestForEachEntry(Store):
    def commit(self, session: str, writes: list[Write]) -> None:
        for write in writes:
            super().commit(session, [write])


class SwallowsErrors(Store):
    def commit(self, session: str, writes: list[Write]) -> None:
        with suppress(RedisError):
            super().commit(session, writes)


class FailedReadIsEmpty(Store):
    def entries(self, session: str) -> list[Entry]:
        with suppress(RedisError):
            return super().entries(session)
        return []


class BrokenLinkIsRefusal(Store):
    def commit(self, session: str, writes: list[Write]) -> None:
        try:
            super().commit(session, writes)
        except RedisError as error:
            raise StoreError("conflict", "not stored") from error


class DeleteInTwoSteps(Store):
    def delete(self, session: str) -> None:
        self.redis.srem(self.ids, session)
        self.redis.delete(self.log(session))


class ReadModifyWrite(Store):
    """A commit reads the log, and writes it back longer."""

    def commit(self, session: str, writes: list[Write]) -> None:
        log = [*self.redis.lrange(self.log(session), 0, -1), *rows(writes)]
        pipeline = self.redis.pipeline()
        pipeline.sadd(self.ids, session)
        pipeline.delete(self.log(session))
        for row in log:
            pipeline.rpush(self.log(session), row)
        pipeline.execute()


class PopReadsAndTrims(Store):
    def pop(self, session: str) -> Entry | None:
        last = self.recent(session, 1)
        self.redis.ltrim(self.log(session), 0, -2)
        return last[0] if last else None


class DeleteKeepsRows(Store):
    def delete(self, session: str) -> None:
        if log := self.redis.lrange(self.log(session), 0, -1):
            self.redis.rpush(f"{self.namespace}:trash", *log)
        super().delete(session)


class LockNeverExpires(Store):
    def commit(self, session: str, writes: list[Write]) -> None:
        lock = f"{self.namespace}:lock:{session}"
        if not self.redis.set(lock, "", nx=True):
            raise StoreError("busy", "the session is locked")
        try:
            super().commit(session, writes)
        finally:
            self.redis.delete(lock)


offer({fault.__name__: fault for fault in Store.__subclasses__()}[sys.argv[1]])
