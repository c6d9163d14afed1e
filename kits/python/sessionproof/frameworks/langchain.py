"""LangChain's chat message histories. The factory takes a place and a session's id."""

from typing import Any

from .._types import Entry
from ._binding import SessionBinding, disagreement
from ._framework import Framework

__all__ = ["serve"]


def _entry(message: Any) -> Entry:
    if not getattr(message, "tool_calls", None):
        return disagreement("a message has lost its tool call")
    call = message.tool_calls[0]
    parent, payload = call["args"]["parent"], call["args"]["payload"]
    return {"id": call["id"], "parent": parent, "type": call["name"], "payload": payload}


class _History(SessionBinding):
    framework = Framework(
        "langchain-core",
        "1.9.6",
        "BaseChatMessageHistory",
        ["add_messages", "aget_messages", "clear"],
        {"langchain_core.messages": ["AIMessage"]},
    )
    capabilities = ("delete",)

    def _message(self, entry: Entry) -> object:
        arguments = {"parent": entry["parent"], "payload": entry["payload"]}
        call = {"id": entry["id"], "name": entry["type"], "args": arguments}
        return self.api.AIMessage("Calling a tool.", id=entry["id"], tool_calls=[call])

    async def commit(self, session: str, writes: list[Entry]) -> None:
        history = await self.store(session)
        add = history.aadd_messages if self.asynchronous else history.add_messages
        if writes:
            await self.call(add, [*map(self._message, writes)])

    async def entries(self, session: str) -> list[Entry]:
        history = await self.store(session)
        read = history.aget_messages if self.asynchronous else lambda: history.messages
        return [*map(_entry, await self.call(read))]

    async def delete(self, session: str) -> None:
        history = await self.store(session)
        await self.call(history.aclear if self.asynchronous else history.clear)


serve = _History.serve
