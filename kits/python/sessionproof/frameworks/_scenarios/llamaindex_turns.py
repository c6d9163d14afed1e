"""The turns of LlamaIndex's scenarios. Importing this loads the framework."""

import warnings
from collections.abc import Sequence
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.callbacks import CallbackManager
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage, ChatResponse, ImageBlock, LLMMetadata, TextBlock
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import FunctionTool, ToolSelection

from ..._payloads import Row
from .._answers import NOTHING
from .._messages.samples import PNG
from .common import USERS, put_in, unique
from .scenario import SESSION, NotApplicable, Turn, effect

# In words. The second holds two questions and an answer.
_ROOMY, _TIGHT = 100_000, 6


class _Scripted(FunctionCallingLLM):
    replies: Any
    sent: Any = None

    @property
    def metadata(self) -> Any:
        return LLMMetadata(is_chat_model=True, is_function_calling_model=True)

    def chat(self, messages: Sequence[Any], **_: object) -> Any:
        self.sent = _comparable(messages)
        return ChatResponse(message=self.replies.pop(0))

    async def achat(self, messages: Sequence[Any], **_: object) -> Any:
        return self.chat(messages)

    def _prepare_chat_with_tools(self, *_: object, chat_history: Any = None, **__: object) -> Row:
        return {"messages": chat_history}

    def get_tool_calls_from_response(self, response: Any, *_: object, **__: object) -> list[Any]:
        calls = response.message.additional_kwargs.get("tool_calls", [])
        return [ToolSelection(**it) for it in calls]

    def _unscripted(self, *_: object, **__: object) -> None:
        raise NotImplementedError

    complete = acomplete = stream_complete = astream_complete = _unscripted
    stream_chat = astream_chat = _unscripted


def _comparable(messages: Sequence[Any]) -> list[Row]:
    """A result does not tell which of its run's calls it is for: the tools end in any order."""
    dumped = [it.model_dump(mode="json", exclude_none=True) for it in messages]
    for extra in (it["additional_kwargs"] for it in dumped):
        if "tool_call_id" in extra:
            extra["tool_call_id"] = str(extra["tool_call_id"]).partition("/")[0]
    return dumped


def _answer(text: str, **extra: object) -> Any:
    return ChatMessage(role="assistant", content=text, additional_kwargs=extra)


def _memory(turn: Turn, name: str = SESSION, limit: int = _ROOMY) -> Any:
    """The kind of memory that takes this kind of store."""
    options = {"token_limit": limit, "tokenizer_fn": str.split}
    if turn.binding.is_db:
        from llama_index.core.memory import Memory

        options |= {"chat_history_token_ratio": 1, "token_flush_size": 2}
        return Memory(sql_store=turn.store, session_id=name, **options)
    from llama_index.core.memory import ChatMemoryBuffer

    with warnings.catch_warnings(record=True):  # It is deprecated, as its stores are.
        return ChatMemoryBuffer(chat_store=turn.store, chat_store_key=name, **options)


async def _call(turn: Turn, owner: object, method: str, *arguments: object) -> Any:
    prefix = "a" if turn.binding.is_db or turn.binding.asynchronous else ""
    return await turn.binding.call(getattr(owner, prefix + method), *arguments)


async def look(turn: Turn, name: str = SESSION) -> None:
    messages = await _call(turn, _memory(turn, name), "get_all")
    turn.saw(f"get_all(of {name!r})", _comparable(messages), put_in(turn, name))


def _tool(name: str) -> Any:
    async def work(order: int) -> str:
        effect(f"{name} order {order}")
        return "done"

    return FunctionTool.from_defaults(async_fn=work, name=name, description=name)


async def order(turn: Turn, number: int) -> None:
    image = ImageBlock(image=PNG, image_mimetype="image/png")
    question = ChatMessage(role="user", blocks=[TextBlock(text=f"Pay order {number} ✓"), image])
    run = unique(turn, f"call{number}")
    calls = [
        {"tool_id": f"{run}/{it}", "tool_name": it, "tool_kwargs": {"order": number}}
        for it in ("find", "pay")
    ]
    replies = [_answer("I will.", tool_calls=calls), _answer("Paid.")]
    model = _Scripted(replies=[*replies])
    result = ChatMessage(role="tool", content="done", additional_kwargs={"tool_call_id": run})
    due = put_in(turn, SESSION, _comparable([question, replies[0], result, result]))
    agent = FunctionAgent(llm=model, tools=[_tool("find"), _tool("pay")], streaming=False)
    await agent.run(user_msg=question, memory=_memory(turn))
    turn.saw("prompt", model.sent, due)
    put_in(turn, SESSION, _comparable(replies[1:]))


async def say(
    turn: Turn, text: str, name: str = SESSION, limit: int = _ROOMY, history: Any = None
) -> None:
    reply = _answer(f"You said {text}")
    model = _Scripted(replies=[reply])
    engine = SimpleChatEngine(model, _memory(turn, name, limit), [], CallbackManager())
    await _call(turn, engine, "chat", text, history)
    due = put_in(turn, name, _comparable([ChatMessage(role="user", content=text)]))
    turn.saw(f"prompt (in {name!r})", model.sent, due if limit == _ROOMY else NOTHING)
    put_in(turn, name, _comparable([reply]))


async def greet_each_user(turn: Turn, greeting: str) -> None:
    for user in USERS:
        await say(turn, f"{greeting} from {user}", user)


async def look_at_each_user(turn: Turn) -> None:
    for user in (*USERS, "ann"):
        await look(turn, user)


async def say_after_a_summary(turn: Turn) -> None:
    summary = [ChatMessage(role="user", content="Sum it up"), _answer("They told a story.")]
    put_in(turn, SESSION)[:] = _comparable(summary)
    await say(turn, "go on", history=summary)


async def put(turn: Turn, count: int) -> None:
    messages = [ChatMessage(role="user", content=f"note {it}") for it in range(count)]
    await _call(turn, _memory(turn), "put_messages", messages)
    put_in(turn, SESSION, _comparable(messages))


async def say_in_a_buffer(turn: Turn, *texts: str) -> None:
    if turn.binding.is_db:
        raise NotApplicable("needs a BaseChatStore")
    for text in texts:
        await say(turn, text, limit=_TIGHT)


async def say_and_archive(turn: Turn, *texts: str) -> None:
    if not turn.binding.is_db:
        raise NotApplicable("needs an AsyncDBChatStore")
    for text in texts:
        await say(turn, text, limit=_TIGHT)


async def look_at_the_archive(turn: Turn) -> None:
    for status in turn.binding.api.MessageStatus:
        messages = await _memory(turn).aget_all(status)
        turn.saw(f"get_all({status.name})", _comparable(messages))
    await look(turn)


async def say_in_two_sessions(turn: Turn) -> None:
    for name in (SESSION, f"{SESSION}2"):
        await say(turn, "a long story", name)


async def reset(turn: Turn) -> None:
    await _call(turn, _memory(turn), "reset")
    put_in(turn, SESSION).clear()


async def look_at_two_sessions(turn: Turn) -> None:
    for name in (SESSION, f"{SESSION}2"):
        await look(turn, name)
