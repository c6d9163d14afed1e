"""The turns of the OpenAI Agents scenarios. Importing this loads the framework."""

import copy
import json
from collections.abc import AsyncIterator, Sequence
from types import SimpleNamespace
from typing import Any

import agents
from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool
from openai.types import responses

from ..._payloads import Row
from .._messages.samples import PNG_URL, SIGNATURE, THOUGHT, encoded
from .common import USERS, put_in, unique
from .scenario import SESSION, NotApplicable, Turn, approval, effect

# The items that come from a model, and have its ids.
_OUTPUTS = {
    "message": responses.ResponseOutputMessage,
    "reasoning": responses.ResponseReasoningItem,
    "function_call": responses.ResponseFunctionToolCall,
}


class _Scripted(Model):
    def __init__(self, *replies: list[Row]) -> None:
        self._replies = [*replies]
        self.sent: list[Row] = []

    def _reply(self, arguments: Sequence[Any], named: Row) -> list[Any]:
        self.sent = copy.deepcopy(named["input"] if "input" in named else arguments[1])
        return [_OUTPUTS[it["type"]](**it) for it in self._replies.pop(0)]

    async def get_response(self, *arguments: Any, **named: Any) -> Any:
        return ModelResponse(self._reply(arguments, named), Usage(), None)

    async def stream_response(self, *arguments: Any, **named: Any) -> AsyncIterator[Any]:
        output = self._reply(arguments, named)
        response = responses.Response.model_construct(id=None, output=output)
        yield responses.ResponseCompletedEvent.model_construct(
            type="response.completed", response=response, sequence_number=0
        )


def _answer(tag: str, text: str) -> Row:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"id": f"msg_{tag}", "type": "message", "role": "assistant", "status": "completed"}
    return {**item, "content": content}


def _call(tag: str, tool: str, **arguments: object) -> Row:
    ids = {"id": f"fc_{tool}_{tag}", "call_id": f"call_{tool}_{tag}"}
    return {**ids, "type": "function_call", "name": tool, "arguments": json.dumps(arguments)}


def _question(content: object) -> list[Row]:
    return [{"role": "user", "content": content}]


def _tool(name: str, **options: object) -> Any:
    async def work(order: int) -> str:
        effect(done := f"{name} order {order}")
        return done

    return function_tool(work, name_override=name, **options)


def _comparable(items: Sequence[Row]) -> list[Row]:
    """A session may give an id to an item that has none."""

    def has_own_id(item: Row) -> bool:
        return item.get("type") in _OUTPUTS and item.get("role") != "user"

    return [{k: v for k, v in it.items() if k != "id" or has_own_id(it)} for it in items]


async def _run(
    turn: Turn, agent: Any, given: Any, name: str = SESSION, streams: bool = False, **config: Any
) -> Any:
    options = {
        "session": await turn.store_of(name),
        "run_config": RunConfig(tracing_disabled=True, **config),
    }
    if streams:
        result = Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, given, **options)
    turn.saw(f"prompt (in {name!r})", _comparable(agent.model.sent))
    return result


async def _ask(turn: Turn, agent: Any, content: object, name: str = SESSION, **how: Any) -> None:
    result = await _run(turn, agent, _question(content), name, **how)
    put_in(turn, name, [*_question(content), *(it.to_input_item() for it in result.new_items)])


async def look(turn: Turn, name: str = SESSION) -> None:
    items = await (await turn.store_of(name)).get_items()
    turn.saw(f"get_items(of {name!r})", _comparable(items), put_in(turn, name))


async def order(turn: Turn, number: int) -> None:
    tag, summary = unique(turn, number), [{"type": "summary_text", "text": THOUGHT}]
    thought = {"id": f"rs_{tag}", "type": "reasoning", "summary": summary}
    calls = [_call(tag, it, order=number) for it in ("find", "pay")]
    model = _Scripted(
        [{**thought, "encrypted_content": encoded(SIGNATURE)}, *calls], [_answer(tag, "Paid.")]
    )
    content = [
        {"type": "input_text", "text": f"Pay order {number} ✓"},
        {"type": "input_image", "image_url": PNG_URL, "detail": "low"},
    ]
    agent = Agent("shop", model=model, tools=[_tool("find"), _tool("pay")])
    await _ask(turn, agent, content, streams=number > 1)


def _cashier(*replies: list[Row]) -> Any:
    tools = [_tool("find"), _tool("refund", needs_approval=True)]
    return Agent("shop", model=_Scripted(*replies), tools=tools)


async def ask_for_refunds(turn: Turn) -> None:
    agent = _cashier([_call(unique(turn, 1), it, order=1) for it in ("find", "refund")])
    result = await _run(turn, agent, _question("Refund both orders"))
    turn.carry["state"] = result.to_state().to_json()


async def decide(turn: Turn, approves: bool) -> None:
    tag = unique(turn, 2)
    agent = _cashier([_call(tag, "refund", order=2) if approves else _answer(tag, "Only one.")])
    state = await agents.RunState.from_json(agent, turn.carry["state"])
    for waiting in state.get_interruptions():
        approval(f"refund {waiting.raw_item.arguments}")
        (state.approve if approves else state.reject)(waiting)
    result = await _run(turn, agent, state)
    if approves:
        turn.carry["state"] = result.to_state().to_json()
    else:
        put_in(turn, SESSION, result.to_input_list())


async def hand_off_each_user(turn: Turn) -> None:
    for user in USERS:
        tag = unique(turn, user)
        model = _Scripted([_call(tag, "transfer_to_billing")], [_answer(tag, f"Hello, {user}.")])
        triage = Agent("triage", model=model, handoffs=[Agent("billing", model=model)])
        await _ask(turn, triage, f"I am {user}", user)


async def _say(turn: Turn, text: str, name: str = SESSION, **how: Any) -> None:
    tag = unique(turn, f"{name}_{len(put_in(turn, name))}_{len(text)}")
    agent = Agent("billing", model=_Scripted([_answer(tag, f"You said {text}.")]))
    await _ask(turn, agent, text, name, **how)


async def thank_each_user(turn: Turn) -> None:
    for user in USERS:
        await _say(turn, "thanks", user)


async def look_at_each_user(turn: Turn) -> None:
    for user in (*USERS, "ann"):
        await look(turn, user)


async def say(turn: Turn, *texts: str) -> None:
    for text in texts:
        await _say(turn, text)


async def say_within(turn: Turn, limit: int) -> None:
    from agents import SessionSettings

    await _say(turn, "and now", session_settings=SessionSettings(limit=limit))


async def take_back(turn: Turn) -> None:
    popped = [await turn.store.pop_item() for _ in range(2)]
    due = [put_in(turn, SESSION).pop() for _ in popped]
    turn.saw("pop_item(twice)", _comparable([it for it in popped if it]), due)


async def compact(turn: Turn) -> None:
    from agents import OpenAIResponsesCompactionSession

    summary = [*_question("two"), {"type": "compaction", "encrypted_content": encoded(SIGNATURE)}]

    async def summarise(**_: object) -> object:
        return SimpleNamespace(output=copy.deepcopy(summary))

    client = SimpleNamespace(responses=SimpleNamespace(compact=summarise))
    session = OpenAIResponsesCompactionSession(SESSION, turn.store, client=client)
    await session.run_compaction({"force": True, "compaction_mode": "input"})
    put_in(turn, SESSION)[:] = summary


async def start_a_tree(turn: Turn) -> None:
    if not hasattr(turn.store, "create_branch_from_turn"):
        raise NotApplicable("needs a session that has branches")
    await say(turn, "one", "two")


async def branch_off(turn: Turn) -> None:
    await turn.store.create_branch_from_turn(2, "side")
    main = put_in(turn, SESSION)
    turn.carry["put in"][SESSION] = main[:2]
    await _say(turn, "two, in other words")
    await look(turn)
    turn.carry["put in"] = {SESSION: main, "side": put_in(turn, SESSION)}
    await turn.store.switch_to_branch("main")


async def look_at_both_branches(turn: Turn) -> None:
    for branch, name in (("side", "side"), ("main", SESSION)):
        await turn.store.switch_to_branch(branch)
        items = await turn.store.get_items()
        turn.saw(f"get_items(on {branch!r})", _comparable(items), put_in(turn, name))


async def delete_the_branch(turn: Turn) -> None:
    await turn.store.delete_branch("side")
    await look(turn)
    if isinstance(turn.store, agents.SQLiteSession):
        # The base class reads every message of the session, whatever its branch.
        stored = _comparable(await agents.SQLiteSession.get_items(turn.store))
        turn.saw("stored_messages(after delete_branch)", stored, put_in(turn, SESSION))


async def delete_the_current_branch(turn: Turn) -> None:
    await turn.store.create_branch_from_turn(1, "empty")
    try:
        await turn.store.delete_branch("empty", force=True)
    except ValueError:
        turn.saw("get_items(after a refused delete_branch)", await turn.store.get_items(), [])
    else:
        await look(turn)
