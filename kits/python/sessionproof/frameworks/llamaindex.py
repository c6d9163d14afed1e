"""LlamaIndex's chat stores, of either interface. The factory takes a place.

`Memory` takes an `AsyncDBChatStore`, and the older memories a `BaseChatStore`.
"""

from typing import Any

from .._errors import StoreError
from .._operations import Capability
from .._payloads import Row
from .._types import Entry, Meta
from ._answers import expect
from ._binding import StoreBinding
from ._framework import Framework
from ._messages.llamaindex import IMPORTS, KINDS, NEWER
from ._scenarios.llamaindex import SCENARIOS, in_memory, in_memory_db
from ._transcript import role_of

__all__ = ["serve"]


class _ChatStore(StoreBinding):
    framework = Framework(
        "llama-index-core",
        "0.14.26",
        "BaseChatStore",
        dict.fromkeys(
            ["add_message", "get_messages", "set_messages", "delete_messages", "get_keys"], ()
        ),
        base="llama_index.core.storage.chat_store.base",
        imports=IMPORTS,
        newer={**NEWER, "llama_index.core.storage.chat_store.base_db": ["MessageStatus"]},
    )
    kinds = KINDS
    scenarios, in_memory = SCENARIOS, staticmethod(in_memory)
    # The framework's memories read a history, change it, and set it.
    capabilities = (
        *("listing", "delete", "pop", "recent", "rewind", "compact"),
        *("one-write", "single-writer-sessions"),
    )
    optional = ("pop", "recent", "one-write")

    @property
    def is_db(self) -> bool:
        return hasattr(self.store, "archive_oldest_messages")

    @classmethod
    async def rehearse(cls, request: Row) -> Row:
        """On the first kind of store that the scenario can be played on."""
        whole = await super().rehearse({**request, "kill": None})
        if "rows" in whole["turns"][-1]:
            return await super().rehearse(request) if request.get("kill") else whole
        on_db: Any = type(cls.__name__, (cls,), {"in_memory": staticmethod(in_memory_db)})
        course: Row = await super(_ChatStore, on_db).rehearse(request)
        first, second = whole["turns"][-1], course["turns"][-1]
        if "error" in first and "rows" not in second and not request.get("kill"):
            on_each = f"{first['error']}; and on an AsyncDBChatStore, {second.get('error')}"
            return {"turns": [{"error": on_each}]} if "error" in second else whole
        return course

    def lacks(self) -> list[Capability]:
        return ["pop", "one-write"] if self.is_db else ["recent"]

    async def _ask(self, method: str, *arguments: object, **named: object) -> Any:
        if self.asynchronous and not self.is_db:
            method = f"async_{method}" if method == "add_message" else f"a{method}"
        return await self.call(getattr(self.store, method), *arguments, **named)

    async def _messages(self, session: str, **page: int) -> Any:
        """Archived ones too."""
        status = {"status": None} if self.is_db else {}
        return await self._ask("get_messages", session, **status, **page)

    async def _split(self, session: str, last_kept: str) -> tuple[list[object], list[object]]:
        messages = await self._messages(session)
        for at, message in enumerate(messages):
            note = self.transcript.note(f"get_messages(key)[{at}]", message)
            if note and note.entry["id"] == last_kept:
                return messages[: at + 1], messages[at + 1 :]
        raise StoreError("not_found", f"no entry {last_kept}")

    async def commit(self, session: str, writes: list[Entry]) -> None:
        messages = self.transcript.messages(session, writes)
        if self.is_db and len(messages) > 1:
            await self._ask("add_messages", session, messages)
        else:
            for message in messages:
                await self._ask("add_message", session, message)
        if self.is_db and any(role_of(it) == "assistant" for it in writes):
            await self._archive(session)

    async def _archive(self, session: str) -> None:
        """As `Memory` does when the active messages exceed its limit."""
        status = self.api.MessageStatus

        async def both() -> list[Any]:
            kinds = (status.ARCHIVED, status.ACTIVE)
            return [await self._ask("get_messages", session, status=it) for it in kinds]

        archived, active = await both()
        call = "archive_oldest_messages(key, n=1)"
        expect(call, active[:1], await self._ask("archive_oldest_messages", session, n=1))
        now_archived, now_active = await both()
        expect(f"after {call}, get_messages(ARCHIVED)", archived + active[:1], now_archived)
        expect(f"after {call}, get_messages(ACTIVE)", active[1:], now_active)

    async def read(self, session: str, last: int | None) -> list[Entry]:
        if last is None:
            return self.transcript.entries("get_messages(key)", await self._messages(session))
        count = await self._ask("count_messages", session, status=None)

        async def page(limit: int) -> Any:
            return await self._messages(session, limit=limit, offset=max(count - limit, 0))

        return await self.transcript.tail("get_messages(key, limit={}, offset=…)", last, page)

    async def list_sessions(self) -> list[Meta]:
        return [{"id": key} for key in await self._ask("get_keys")]

    async def delete(self, session: str) -> None:
        await self._ask("delete_messages", session)

    async def pop(self, session: str) -> Entry | None:
        call = "delete_last_message"
        try:
            return await self.transcript.pop(f"{call}(key)", lambda: self._ask(call, session))
        except IndexError:  # What the framework's own store raises for an empty history.
            return None

    async def rewind(self, session: str, to: str) -> None:
        kept, removed = await self._split(session, to)
        # An `AsyncDBChatStore` deletes by a row's id, which no method tells.
        if len(removed) == 1 and not self.is_db:
            await self._ask("delete_message", session, len(kept))
        elif removed:
            await self._ask("set_messages", session, kept)

    async def compact(self, session: str, through: str, entries: list[Entry]) -> None:
        _, later = await self._split(session, through)
        summary = self.transcript.messages(session, entries)
        await self._ask("set_messages", session, [*summary, *later])


serve = _ChatStore.serve
