"""LangChain's chat message histories. The factory takes a place and a session's id."""

from typing import Any

from .._types import Entry
from ._binding import SessionBinding, overrides
from ._framework import Framework
from ._messages.langchain import IMPORTS, KINDS
from ._scenarios.langchain import SCENARIOS, in_memory

__all__ = ["serve"]


class _History(SessionBinding):
    framework = Framework(
        "langchain-core",
        "1.9.6",
        "BaseChatMessageHistory",
        {"add_messages": [], "aget_messages": [], "clear": []},
        base="langchain_core.chat_history",
        imports={**IMPORTS, "langchain_core.chat_history": ["BaseChatMessageHistory"]},
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
    capabilities = ("delete",)
    has_a_window = False

    def unwrap(self, made: Any) -> Any:
        """The rules read whole logs, so a window is lifted. The scenario `window` tests it."""
        if (size := getattr(made, "history_size", None)) is not None:
            self._open.callback(setattr, made, "history_size", size)
            made.history_size, self.has_a_window = None, True
        return made

    async def history(self, session: str) -> Any:
        history, base = await self.store_of(session), self.api.BaseChatMessageHistory
        if self.asynchronous is None:
            has_sync = overrides(history, base, "add_message", "add_messages")
            # `SQLChatMessageHistory` has both kinds, of which only those of its engine work.
            self.asynchronous = getattr(history, "async_mode", not has_sync)
        return history

    async def commit(self, session: str, writes: list[Entry]) -> None:
        history = await self.history(session)
        add = history.aadd_messages if self.asynchronous else history.add_messages
        if writes:
            await self.call(add, self.transcript.messages(session, writes))

    async def read(self, session: str, last: int | None) -> list[Entry]:
        history = await self.history(session)
        if self.asynchronous:
            return self.transcript.entries(
                "aget_messages()", await self.call(history.aget_messages)
            )
        return self.transcript.entries("messages", await self.call(lambda: history.messages))

    async def delete(self, session: str) -> None:
        history = await self.history(session)
        await self.call(history.aclear if self.asynchronous else history.clear)


serve = _History.serve
