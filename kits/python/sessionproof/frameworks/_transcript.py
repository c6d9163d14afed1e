"""Entries as a framework's messages, and back.

Each message holds a note: its entry, and whatever else it takes to build the message again. So any
process can compare a message whole, with no memory of having written it.
"""

import hashlib
import json
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from .._payloads import Row
from .._types import Entry
from ._answers import WrongAnswer, expect, fields, is_same, shown

_START = '{"entry": '
_REPEATS = 2
_LONG_PAYLOAD = 50_000
# More than the 64 KiB of a TEXT column in MySQL.
_LONG_OUTPUT = "A line of a long output.\n" * 4_000


def role_of(entry: Mapping[str, Any]) -> object:
    """The role of a payload that is itself a chat message.

    Few rules send one. What a store may lack and still work is tied to these, so that it fails
    those rules, and the rest are measured.
    """
    payload = entry.get("payload")
    return payload.get("role") if isinstance(payload, dict) else None


def _text_of(entry: Mapping[str, Any]) -> str | None:
    payload = entry.get("payload")
    is_text = isinstance(payload, dict) and [*payload] == ["text"]
    return (
        entry["payload"]["text"] if is_text and isinstance(entry["payload"]["text"], str) else None
    )


@dataclass(frozen=True)
class Note:
    # `entry`, `salt`, `turn` and the binding's stamps. `lacks` is what the writer's release lacked.
    data: Row

    @classmethod
    def of(cls, session: str, entry: Mapping[str, Any], **stamps: object) -> "Note":
        text = (_text_of(entry) or "")[:100]
        salt = hashlib.sha256(json.dumps([session, entry.get("id"), text]).encode()).hexdigest()
        # Texts that count up then take the kinds of message in turn, so two short logs have all.
        turn = sum(map(ord, text)) + 4 * sum(map(ord, session))
        return cls({"entry": entry, "salt": salt[:32], "turn": turn, **stamps})

    @property
    def entry(self) -> Any:
        return self.data["entry"]

    @property
    def is_stand_in(self) -> bool:
        return "salt" not in self.data

    @property
    def json(self) -> str:
        return json.dumps(self.data, ensure_ascii=False)

    @property
    def text(self) -> str:
        return f"About {self.json}"

    @property
    def uuid(self) -> str:
        return str(uuid.UUID(self.data["salt"], version=4))

    @property
    def output(self) -> str:
        """What a tool printed, which is long if the payload is."""
        return _LONG_OUTPUT if len(_text_of(self.entry) or "") > _LONG_PAYLOAD else "Done.\n"

    @property
    def is_elaborate(self) -> bool:
        """Whether the message also gets the fields that few messages have."""
        return role_of(self.entry) == "assistant"

    @property
    def fits_in_text(self) -> bool:
        """Anything awkward has to reach the store as a value, and not escaped in a string."""
        text = _text_of(self.entry)
        if text is None or len(text) > _LONG_PAYLOAD:
            return False
        return (spelt := self.json).isprintable() and "\\" not in spelt

    def id(self, prefix: str) -> str:
        return f"{prefix}{self.data['salt']}"

    def has(self, feature: str) -> bool:
        return not self.is_stand_in and feature not in self.data.get("lacks", ())

    def pick(self, count: int) -> int:
        """A conversation starts with the first kind of message."""
        return 1 + int(self.data["turn"]) % (count - 1) if self.entry.get("parent") else 0


def find_note(value: object) -> Note | None:
    if isinstance(value, str):
        if (start := value.find(_START)) < 0:
            return None
        try:
            value = json.JSONDecoder().raw_decode(value, start)[0]
        except ValueError:
            return None
    parts = fields(value)
    if parts is not None and isinstance(parts.get("entry"), dict) and "salt" in parts:
        return Note(dict(parts))
    inner = value if isinstance(value, list | tuple) else (parts or {}).values()
    return next(filter(None, map(find_note, filter(None, inner))), None)


Kind = Callable[[SimpleNamespace, Note], Any]


@dataclass(frozen=True)
class Kinds:
    """A framework's messages."""

    # These hold the note as text. The first is a user's plain message.
    plain: Sequence[Kind]
    # This one holds the note's data as a value.
    structured: Kind
    # The entry of a message that an earlier binding stored.
    stand_in: Callable[[Any], Row | None]
    # A message that a user sends twice, if the framework can store two that are equal.
    repeat: Callable[[SimpleNamespace], Any] | None = None
    # Whether a message is one that the binding stores for another purpose than an entry.
    is_aside: Callable[[Any], bool] = lambda _: False
    # Takes what was due and what came, and undoes in the latter what a store may change.
    forgive: Callable[[Any, Any], Any] = lambda _, got: got

    def build(self, api: SimpleNamespace, note: Note) -> Any:
        kind = self.plain[note.pick(len(self.plain))] if note.fits_in_text else self.structured
        return kind(api, note)


class Transcript:
    def __init__(self, kinds: Kinds, api: SimpleNamespace) -> None:
        self._kinds, self._api = kinds, api
        lacks = [name for name, found in vars(api).items() if found is None]
        self._stamps = {"lacks": lacks} if lacks else {}

    def message(self, session: str, entry: Mapping[str, Any], **stamps: object) -> Any:
        own = {name: it for name, it in entry.items() if name != "kind"}
        return self._kinds.build(self._api, Note.of(session, own, **stamps, **self._stamps))

    def messages(self, session: str, entries: Iterable[Entry], **stamps: object) -> list[Any]:
        made = []
        for entry in entries:
            if self._kinds.repeat and role_of(entry) == "user":
                made += [self._kinds.repeat(self._api) for _ in range(_REPEATS)]
            made.append(self.message(session, entry, **stamps))
        return made

    def note(self, call: str, message: Any) -> Note | None:
        """The note of a message that is all it was written as. A repeat or aside has none."""
        if self._kinds.is_aside(message):
            return None
        note = find_note(message)
        if note is None and (entry := self._kinds.stand_in(message)):
            return Note({"entry": entry})
        if note is None and self._kinds.repeat:
            repeat = self._kinds.repeat(self._api)
            if is_same(repeat, self._kinds.forgive(repeat, message)):
                return None
        try:
            due = note and self._kinds.build(self._api, note)
        except (KeyError, TypeError, ValueError):  # The note itself was changed.
            due = None
        if due is None:
            raise WrongAnswer(f"{call}: expected a message as it was stored, got {shown(message)}")
        expect(call, due, self._kinds.forgive(due, message))
        return note

    def entries(self, call: str, messages: Iterable[Any], *, is_tail: bool = False) -> list[Entry]:
        entries: list[Entry] = []
        repeats = 0
        for at, message in enumerate(messages):
            if (note := self.note(f"{call}[{at}]", message)) is None:
                repeats += 1
                continue
            is_repeated = (
                self._kinds.repeat and role_of(note.entry) == "user" and not note.is_stand_in
            )
            # A write that failed may have left more of them.
            if is_repeated and repeats < _REPEATS and (entries or not is_tail):
                problem = f"expected the {_REPEATS} equal messages that were stored before [{at}]"
                raise WrongAnswer(f"{call}: {problem}, got {repeats}")
            entries.append(note.entry)
            repeats = 0
        return entries

    async def tail(
        self, call: str, last: int, read: Callable[[int], Awaitable[Any]]
    ) -> list[Entry]:
        """The last entries. Not every message is one, so it may take more than `last` of them."""
        asked = last
        while True:
            messages = await read(asked)
            entries = self.entries(call.format(asked), messages, is_tail=True)
            if len(entries) >= last or len(messages) != asked:
                return entries
            asked += last - len(entries)

    async def pop(self, call: str, remove: Callable[[], Awaitable[Any]]) -> Entry | None:
        while (message := await remove()) is not None:
            if note := self.note(call, message):
                entry: Entry = note.entry
                return entry
        return None
