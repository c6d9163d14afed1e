"""LlamaIndex's chat stores. The factory takes a place."""

from typing import Any

from .._errors import StoreError
from .._types import Entry, Meta
from ._binding import StoreBinding, disagreement, fields_of
from ._framework import Framework

__all__ = ["serve"]


def _entry(message: Any) -> Entry:
    entry: Entry | None = getattr(message, "additional_kwargs", {}).get("tool_call")
    return entry or disagreement(f"a {type(message).__name__} without its additional_kwargs")


class _ChatStore(StoreBinding):
    framework = Framework(
        "llama-index-core",
        "0.14.26",
        "BaseChatStore",
        ["add_message", "get_messages", "set_messages", "delete_messages", "get_keys"],
        {"llama_index.core.base.llms.types": ["ChatMessage"]},
    )
    # The framework's memories read a history, change it, and set it.
    capabilities = (
        *("listing", "delete", "pop", "rewind", "compact"),
        *("one-write", "single-writer-sessions"),
    )

    async def _ask(self, method: str, *arguments: object) -> Any:
        if self.asynchronous:
            method = f"async_{method}" if method == "add_message" else f"a{method}"
        return await self.call(getattr(self.store, method), *arguments)

    def _message(self, entry: Entry) -> object:
        extra = {"tool_call": fields_of(entry)}
        return self.api.ChatMessage("Calling a tool.", role="assistant", additional_kwargs=extra)

    async def _split(self, session: str, last_kept: str) -> tuple[list[object], list[object]]:
        messages = await self._ask("get_messages", session)
        ids = [_entry(message)["id"] for message in messages]
        if last_kept not in ids:
            raise StoreError("not_found", f"no entry {last_kept}")
        end = ids.index(last_kept) + 1
        return messages[:end], messages[end:]

    async def commit(self, session: str, writes: list[Entry]) -> None:
        for entry in writes:
            await self._ask("add_message", session, self._message(entry))

    async def entries(self, session: str) -> list[Entry]:
        return [*map(_entry, await self._ask("get_messages", session))]

    async def list_sessions(self) -> list[Meta]:
        return [{"id": key} for key in await self._ask("get_keys")]

    async def delete(self, session: str) -> None:
        await self._ask("delete_messages", session)

    async def pop(self, session: str) -> Entry | None:
        try:
            message = await self._ask("delete_last_message", session)
        except IndexError:  # What the framework's own store raises for an empty history.
            return None
        return None if message is None else _entry(message)

    async def rewind(self, session: str, to: str) -> None:
        kept, removed = await self._split(session, to)
        if len(removed) == 1:
            await self._ask("delete_message", session, len(kept))
        elif removed:
            await self._ask("set_messages", session, kept)

    async def compact(self, session: str, through: str, entries: list[Entry]) -> None:
        _, later = await self._split(session, through)
        await self._ask("set_messages", session, [*map(self._message, entries), *later])


serve = _ChatStore.serve
