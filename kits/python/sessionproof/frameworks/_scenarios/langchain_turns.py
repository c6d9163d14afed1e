"""The turns of LangChain's scenarios. Importing this loads the framework."""

import json
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langsmith import tracing_context

from ..._payloads import Row
from .._messages.samples import PNG_URL, SIGNATURE, THOUGHT, encoded
from .common import USERS, put_in, unique
from .scenario import SESSION, NotApplicable, Turn

_FIELDS = (
    *("type", "content", "name", "additional_kwargs", "response_metadata", "usage_metadata"),
    *("tool_calls", "tool_call_id", "artifact", "status"),
)


class _Scripted(BaseChatModel):
    reply: Any
    sent: Any = None

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[Any], *_: object, **__: object) -> Any:
        self.sent = _comparable(messages)
        return ChatResult(generations=[ChatGeneration(message=self.reply)])

    def _stream(self, messages: list[Any], *_: object, **__: object) -> Iterator[Any]:
        self.sent = _comparable(messages)
        for word in self.reply.content.partition(" "):
            yield ChatGenerationChunk(message=AIMessageChunk(word, id=self.reply.id))


def _comparable(messages: Sequence[Any]) -> list[Row]:
    """The fields that are set, as JSON. The user's messages have no id, and may be given one."""

    def fields(message: Any) -> Row:
        names = _FIELDS if message.type == "human" else (*_FIELDS, "id")
        return {name: it for name in names if (it := getattr(message, name, None))}

    return [json.loads(json.dumps(fields(it), default=repr)) for it in messages]


async def _invoke(
    turn: Turn, given: Any, reply: Any, name: str = SESSION, method: str = "invoke"
) -> None:
    """`given` is a list of messages, or else a text for a prompt template."""
    history, model = await turn.binding.history(name), _Scripted(reply=reply, cache=False)
    chain, keys, new = model, {}, given
    if isinstance(given, str):
        parts = [("placeholder", "{history}"), ("human", "{text}")]
        chain = ChatPromptTemplate.from_messages(parts) | model
        keys = {"input_messages_key": "text", "history_messages_key": "history"}
        given, new = {"text": given}, [HumanMessage(given)]
    with warnings.catch_warnings(record=True):  # It is deprecated, as histories are.
        chain = RunnableWithMessageHistory(chain, lambda _: history, **keys)
    due, config = [*put_in(turn, name, _comparable(new))], {"configurable": {"session_id": name}}

    def now() -> Any:
        with tracing_context(enabled=False):
            answer = getattr(chain, method)(given, config)
            return [*answer] if method == "stream" else [answer]

    async def later() -> Any:
        with tracing_context(enabled=False):
            answer = getattr(chain, f"a{method}")(given, config)
            return [it async for it in answer] if method == "stream" else [await answer]

    first, *rest = await turn.binding.call(later if turn.binding.asynchronous else now)
    put_in(turn, name, _comparable([sum(rest, first)]))
    turn.saw(f"prompt (in {name!r})", model.sent, due)


def _answer(turn: Turn, text: str, name: str = SESSION) -> Any:
    tag = unique(turn, f"run-{name}-{len(put_in(turn, name))}")
    return AIMessage(f"You said {text}.", id=tag)


async def look(turn: Turn, name: str = SESSION) -> None:
    history, binding = await turn.binding.history(name), turn.binding
    read = history.aget_messages if binding.asynchronous else lambda: history.messages
    turn.saw(f"messages (of {name!r})", _comparable(await binding.call(read)), put_in(turn, name))


async def order(turn: Turn) -> None:
    image = {"type": "image_url", "image_url": {"url": PNG_URL}}
    question = HumanMessage([{"type": "text", "text": "Pay order 7 ✓"}, image], name="ann")
    reply = AIMessage(
        [{"type": "thinking", "thinking": THOUGHT, "signature": encoded(SIGNATURE)}],
        id=unique(turn, "run-calls"),
        tool_calls=[{"id": it, "name": it, "args": {"order": 7}} for it in ("find", "pay")],
        usage_metadata={"input_tokens": 12, "output_tokens": 5, "total_tokens": 17},
    )
    await _invoke(turn, [question], reply)


async def pay(turn: Turn) -> None:
    results = [
        ToolMessage("found", tool_call_id="find", artifact={"rows": [7]}, id=unique(turn, "found")),
        ToolMessage("declined", tool_call_id="pay", status="error", id=unique(turn, "declined")),
    ]
    await _invoke(turn, results, _answer(turn, "pay"))


async def prompt(turn: Turn, text: str) -> None:
    await _invoke(turn, text, _answer(turn, text))


async def stream(turn: Turn, text: str) -> None:
    await _invoke(turn, [HumanMessage(text)], _answer(turn, text), method="stream")


async def say(turn: Turn, text: str, name: str = SESSION) -> None:
    await _invoke(turn, [HumanMessage(text)], _answer(turn, text, name), name)


async def greet_each_user(turn: Turn, greeting: str) -> None:
    for user in USERS:
        await say(turn, f"{greeting} from {user}", user)


async def look_at_each_user(turn: Turn) -> None:
    for user in (*USERS, "ann"):
        await look(turn, user)


async def say_in_two_sessions(turn: Turn) -> None:
    for name in (SESSION, f"{SESSION}2"):
        await say(turn, "a long story", name)


async def look_at_two_sessions(turn: Turn) -> None:
    for name in (SESSION, f"{SESSION}2"):
        await look(turn, name)


async def _add(turn: Turn, message: Any, name: str = SESSION) -> None:
    history, binding = await turn.binding.history(name), turn.binding
    add = history.aadd_messages if binding.asynchronous else history.add_messages
    await binding.call(add, [message])
    put_in(turn, name, _comparable([message]))


async def summarise(turn: Turn) -> None:
    await turn.binding.delete(SESSION)
    put_in(turn, SESSION).clear()
    await _add(turn, SystemMessage("They told a story.", id=unique(turn, "summary")))


async def fill_unevenly(turn: Turn) -> None:
    if not turn.binding.has_a_window:
        raise NotApplicable("needs a history with a `history_size`")
    for count, user in enumerate(USERS, 1):
        for number in range(count):
            await say(turn, f"message {number} of {user}", user)


async def look_through_windows(turn: Turn, size: int) -> None:
    for user in USERS:
        (await turn.binding.history(user)).history_size = size
        # Some histories cut as they write, and some as they read.
        await _add(turn, HumanMessage(f"goodbye from {user}"), user)
        del put_in(turn, user)[:-size]
        await look(turn, user)
