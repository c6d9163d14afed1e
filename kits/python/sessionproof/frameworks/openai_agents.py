"""Sessions of the OpenAI Agents SDK. The factory takes a place and a session's id."""

from typing import Any

from .._types import Entry
from ._binding import SessionBinding, fields_of
from ._framework import Framework

__all__ = ["serve"]


def _item(entry: Entry) -> dict[str, Any]:
    role = "assistant" if entry["parent"] else "user"
    data = fields_of(entry)
    return {"type": "message", "role": role, "content": entry["id"], "provider_data": data}


class _Session(SessionBinding):
    framework = Framework(
        "openai-agents",
        "0.28.0",
        "Session",
        ["get_items", "add_items", "pop_item", "clear_session"],
    )
    capabilities = ("delete", "pop", "recent")

    async def commit(self, session: str, writes: list[Entry]) -> None:
        if writes:
            await self.call((await self.store(session)).add_items, [*map(_item, writes)])

    async def entries(self, session: str) -> list[Entry]:
        items = await self.call((await self.store(session)).get_items)
        return [item["provider_data"] for item in items]

    async def recent(self, session: str, last: int) -> list[Entry]:
        items = await self.call((await self.store(session)).get_items, limit=last)
        return [item["provider_data"] for item in items]

    async def pop(self, session: str) -> Entry | None:
        item = await self.call((await self.store(session)).pop_item)
        return None if item is None else item["provider_data"]

    async def delete(self, session: str) -> None:
        await self.call((await self.store(session)).clear_session)


serve = _Session.serve
