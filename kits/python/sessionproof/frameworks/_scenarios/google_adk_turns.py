"""The turns of ADK's scenarios. Importing this loads the framework.

No runner is closed, as none is in a server between two requests.
"""

import asyncio
import json
import re
import time
import warnings
from collections.abc import AsyncIterator, Sequence
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.events import Event, EventActions
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.tools import FunctionTool
from google.genai.types import Content

from ..._payloads import Row
from .._messages.samples import PNG, SIGNATURE, THOUGHT
from .common import USERS, put_in, unique
from .scenario import SESSION, Turn, approval, effect

_APP = "shop"
_ANN, _OTHER_USER = USERS[:2]
_CONFIRMATION = "adk_request_confirmation"
# In seconds. A service may round a time to a millisecond, so what must be earlier is so by this.
_GAP = 0.004
_SCOPES = {"cart": {"pens": 2, "ink": 1}, "user:tier": "silver", "app:sale": {"pens": 10}}

warnings.filterwarnings("ignore", re.escape("[EXPERIMENTAL]"))


class _Scripted(BaseLlm):
    """Gives the replies, and then plain answers."""

    model: str = "scripted"
    replies: Any = ()
    sent: Any = None

    async def generate_content_async(
        self, request: Any, stream: bool = False
    ) -> AsyncIterator[Any]:
        self.sent = [_as_json(it) for it in request.contents]
        parts = self.replies.pop(0) if self.replies else [{"text": "Done."}]
        usage = {"prompt_token_count": 12, "candidates_token_count": 5}
        yield LlmResponse(content=Content(role="model", parts=parts), usage_metadata=usage)


def _as_json(model: Any) -> Any:
    return model and model.model_dump(mode="json", exclude_none=True)


def _set(state: Row) -> Row:
    """ADK has no way to remove a key but to set it to None."""
    return {key: it for key, it in state.items() if it is not None}


def _comparable(events: Sequence[Any]) -> list[Row]:
    def fields(event: Any) -> Row:
        delta = {k: v for k, v in event.actions.state_delta.items() if not k.startswith("temp:")}
        return {"author": event.author, "content": _as_json(event.content), "state_delta": delta}

    return [fields(it) for it in events if it.content and not _confirmations(it)]


def _confirmations(event: Any) -> list[Any]:
    """The runner appends such a request before an older event, and a service may sort by time."""
    return [it for it in event.get_function_calls() if it.name == _CONFIRMATION]


def _call(turn: Turn, tool: str, tag: object, **arguments: object) -> Row:
    return {"function_call": {"id": unique(turn, f"{tool}{tag}"), "name": tool, "args": arguments}}


async def _get(turn: Turn, name: str = SESSION, user: str = _ANN, **window: Any) -> Any:
    config = GetSessionConfig(**window) if window else None
    return await turn.store.get_session(app_name=_APP, user_id=user, session_id=name, config=config)


async def _open(turn: Turn, name: str = SESSION, user: str = _ANN, **first: Row) -> Any:
    return await _get(turn, name, user) or await turn.store.create_session(
        app_name=_APP, user_id=user, session_id=name, **first
    )


def _runner(turn: Turn, agent: Any) -> Any:
    return Runner(app_name=_APP, agent=agent, session_service=turn.store)


async def _run(
    turn: Turn, runner: Any, parts: list[Row], name: str = SESSION, user: str = _ANN
) -> list[Any]:
    await _open(turn, name, user)
    message = Content(role="user", parts=parts)
    asked = _comparable([Event(author="user", content=message)])
    run = runner.run_async(user_id=user, session_id=name, new_message=message)
    events = [it async for it in run]
    put_in(turn, f"{user}/{name}", asked + _comparable(events))
    if model := getattr(runner.agent, "model", None):
        turn.saw(f"prompt (in {name!r})", model.sent)
    return events


async def look(turn: Turn, name: str = SESSION) -> None:
    session, call = await _get(turn, name), f"get_session({name!r})"
    events = session and _comparable(session.events)
    turn.saw(f"{call}.events", events, put_in(turn, f"{_ANN}/{name}"))
    asked = session and [it.args for event in session.events for it in _confirmations(event)]
    turn.saw(f"{call}.events, the requests for confirmation", asked)
    turn.saw(f"{call}.state", session and _set(session.state))


async def say(turn: Turn, text: str, name: str = SESSION, user: str = _ANN) -> None:
    agent = LlmAgent(name="clerk", model=_Scripted())
    await _run(turn, _runner(turn, agent), [{"text": text}], name, user)


async def find(order: int) -> Row:
    effect(f"find order {order}")
    return {"order": order, "total": 2.5}


async def pay(order: int) -> Row:
    effect(f"pay order {order}")
    return {"paid": True}


async def refund(order: int) -> Row:
    effect(f"refund order {order}")
    return {"refunded": True}


async def order(turn: Turn, number: int) -> None:
    first, second = (_call(turn, it, number, order=number) for it in ("find", "pay"))
    calls = [{"text": THOUGHT, "thought": True}, {**first, "thought_signature": SIGNATURE}, second]
    model = _Scripted(replies=[calls])
    billing = LlmAgent(name="billing", model=model, tools=[find, pay], output_key="answer")
    # Only the stored events tell the runner that the second question is for the sub-agent.
    transfer = [_call(turn, "transfer_to_agent", number, agent_name="billing")]
    triage = LlmAgent(name="triage", model=_Scripted(replies=[transfer]), sub_agents=[billing])
    image = {"inline_data": {"mime_type": "image/png", "data": PNG}}
    await _run(turn, _runner(turn, triage), [{"text": f"Pay order {number} ✓"}, image])
    turn.saw("prompt (of the sub-agent)", model.sent)


async def _run_the_cashier(turn: Turn, parts: list[Row], next_order: int | None) -> None:
    import google.adk.tools.tool_confirmation  # noqa: F401, since a release without it is to skip.

    replies = [[_call(turn, "refund", next_order, order=next_order)]] if next_order else []
    tools = [FunctionTool(refund, require_confirmation=True)]
    agent = LlmAgent(name="cashier", model=_Scripted(replies=replies), tools=tools)
    for event in await _run(turn, _runner(turn, agent), parts):
        for call in _confirmations(event):
            turn.carry["asked"] = call.id


async def ask_for_refunds(turn: Turn) -> None:
    await _run_the_cashier(turn, [{"text": "Refund both orders"}], 1)


async def decide(turn: Turn, number: int) -> None:
    asked, events = turn.carry["asked"], (await _get(turn)).events
    if all(it.id != asked for event in events for it in event.get_function_responses()):
        approval(f"refund order {number}?")
    answer = {"id": asked, "name": _CONFIRMATION, "response": {"confirmed": number == 1}}
    await _run_the_cashier(turn, [{"function_response": answer}], 2 if number == 1 else None)


async def _change(turn: Turn, delta: Row, name: str = SESSION) -> list[Any]:
    """A tool changes the state."""

    async def note(tool_context: Any) -> Row:
        tool_context.state.update(json.loads(json.dumps(delta)))
        return {"noted": True}

    call = _call(turn, "note", len(put_in(turn, f"{_ANN}/{name}")))
    agent = LlmAgent(name="clerk", model=_Scripted(replies=[[call]]), tools=[note])
    return await _run(turn, _runner(turn, agent), [{"text": f"Note {sorted(delta)}"}], name)


async def fill_the_scopes(turn: Turn) -> None:
    await _change(turn, {**_SCOPES, "temp:token": "secret"})
    await _open(turn, user=_OTHER_USER, state={"user:tier": "none", "app:motto": "Write."})


async def change_the_scopes(turn: Turn) -> None:
    await _change(turn, {"user:tier": "gold", "app:sale": {"ink": 5}}, "second")


async def replace_the_cart(turn: Turn) -> None:
    await _change(turn, {"cart": {"pens": 3}})


async def look_at_the_scopes(turn: Turn) -> None:
    app = {"app:sale": {"ink": 5}, "app:motto": "Write."}
    for user, name, due in (
        (_ANN, SESSION, {**app, "user:tier": "gold", "cart": {"pens": 3}}),
        (_ANN, "second", {**app, "user:tier": "gold"}),
        (_OTHER_USER, SESSION, {**app, "user:tier": "none"}),
    ):
        session = await _get(turn, name, user)
        turn.saw(f"get_session({user!r}, {name!r}).state", session and session.state, due)


async def paint_twice(turn: Turn) -> None:
    await _change(turn, {"colour": "red"})
    events = await _change(turn, {"colour": "blue", "finish": "matt"})
    turn.carry["invocation"] = events[0].invocation_id


async def rewind(turn: Turn) -> None:
    runner = _runner(turn, LlmAgent(name="clerk", model=_Scripted()))
    await runner.rewind_async(
        user_id=_ANN, session_id=SESSION, rewind_before_invocation_id=turn.carry["invocation"]
    )
    turn.saw("get_session().state", _set((await _get(turn)).state), {"colour": "red"})


async def say_and_compact(turn: Turn, *texts: str) -> None:
    from google.adk.apps.app import App, EventsCompactionConfig
    from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
    from google.adk.events.event_actions import EventCompaction

    class Summariser(BaseEventsSummarizer):
        async def maybe_summarize_events(self, *, events: list[Any]) -> Any:
            said = [it.content.parts[0].text for it in events if it.content]
            compaction = EventCompaction(
                start_timestamp=events[0].timestamp - _GAP / 2,
                end_timestamp=events[-1].timestamp + _GAP / 2,
                compacted_content=Content(role="model", parts=[{"text": f"In short: {said}"}]),
            )
            await asyncio.sleep(2 * _GAP)
            actions = EventActions(compaction=compaction)
            return Event(author="user", invocation_id=Event.new_id(), actions=actions)

    config = EventsCompactionConfig(summarizer=Summariser(), compaction_interval=2, overlap_size=0)
    agent = LlmAgent(name="clerk", model=_Scripted())
    app = App(name=_APP, root_agent=agent, events_compaction_config=config)
    for text in texts:
        await _run(turn, Runner(app=app, session_service=turn.store), [{"text": text}])


async def count_at_once(turn: Turn) -> None:
    class Counter(BaseAgent):
        async def _run_async_impl(self, context: Any) -> AsyncIterator[Any]:
            await asyncio.sleep(_GAP)
            now = time.time()
            turn.carry["before"] = now - _GAP / 2
            # A coarse clock does this. The ids are in neither order.
            for text, name in enumerate("bdac"):
                yield Event(
                    id=unique(turn, name),
                    timestamp=now,
                    author=self.name,
                    invocation_id=context.invocation_id,
                    content=Content(role="model", parts=[{"text": str(text)}]),
                )

    await _run(turn, _runner(turn, Counter(name="counter")), [{"text": "Count"}])


async def look_through_ties(turn: Turn) -> None:
    await look(turn)
    for words, window, count in (
        ("num_recent_events=3", {"num_recent_events": 3}, 3),
        ("after_timestamp=just before the tie", {"after_timestamp": turn.carry["before"]}, 4),
    ):
        events, due = (await _get(turn, **window)).events, put_in(turn, f"{_ANN}/{SESSION}")
        turn.saw(f"get_session({words}).events", _comparable(events), due[-count:])


async def _say_later(turn: Turn, text: str, name: str, user: str = _ANN) -> None:
    await asyncio.sleep(_GAP)
    await say(turn, text, name, user)


async def open_sessions(turn: Turn) -> None:
    await _open(turn, "b", state={"cart": "old"})
    for name in "abc":
        await _say_later(turn, "hello", name)
    await _open(turn, "d", _OTHER_USER)


async def use_and_delete(turn: Turn) -> None:
    await _say_later(turn, "goodbye", "a")
    if await _get(turn, "b"):
        await turn.store.delete_session(app_name=_APP, user_id=_ANN, session_id="b")
    put_in(turn, f"{_ANN}/b").clear()


async def reuse(turn: Turn) -> None:
    await _say_later(turn, "anew", "b")


async def look_at_the_list(turn: Turn) -> None:
    await look(turn, "b")
    listed = await turn.store.list_sessions(app_name=_APP, user_id=_ANN)
    turn.saw("list_sessions().ids", [it.id for it in listed.sessions], ["c", "a", "b"])
