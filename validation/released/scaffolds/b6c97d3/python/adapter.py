"""Translates sessionproof's requests into calls of the store. Each method may be sync or async."""

from sessionproof import Entry, Place, serve
from store import Store


class Adapter:
    def __init__(self, place: Place) -> None:
        self.store = Store(place.dir)

    def commit(self, session: str, writes: list[Entry]) -> None:
        self.store.append(session, writes)

    def entries(self, session: str) -> list[Entry]:
        return self.store.read(session)

    def delete(self, session: str) -> None:
        self.store.remove(session)


serve(
    Adapter,
    name="my-store",
    # What acknowledged data survives: "none", "restart", "process" or "power".
    durability="power",
    # Each capability switches on more rules. sessionproof/_types.py lists them.
    capabilities=["delete", "atomic-commit"],
)
