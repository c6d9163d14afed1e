"""Sessions of the OpenAI Agents SDK. The factory takes a place and a session's id."""

from .._types import Entry
from ._binding import SessionBinding
from ._framework import Framework
from ._messages.openai_agents import KINDS
from ._scenarios.openai_agents import SCENARIOS, in_memory

__all__ = ["serve"]


class _Session(SessionBinding):
    framework = Framework(
        "openai-agents",
        "0.28.0",
        "Session",
        {"get_items": ["limit"], "add_items": [], "pop_item": [], "clear_session": []},
        base="agents.memory.session",
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
    capabilities = ("delete", "pop", "recent")

    async def commit(self, session: str, writes: list[Entry]) -> None:
        if writes:
            items = self.transcript.messages(session, writes)
            await self.call((await self.store_of(session)).add_items, items)

    async def read(self, session: str, last: int | None) -> list[Entry]:
        get = (await self.store_of(session)).get_items
        if last is None:
            return self.transcript.entries("get_items()", await self.call(get))
        call = "get_items(limit={})"
        return await self.transcript.tail(call, last, lambda limit: self.call(get, limit=limit))

    async def pop(self, session: str) -> Entry | None:
        store = await self.store_of(session)
        return await self.transcript.pop("pop_item()", lambda: self.call(store.pop_item))

    async def delete(self, session: str) -> None:
        await self.call((await self.store_of(session)).clear_session)


serve = _Session.serve
