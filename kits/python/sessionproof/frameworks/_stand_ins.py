"""Reads what the bindings of the release b6c97d3 stored, which frozen data may still hold.

They sent a stand-in for each message, and only its entry is judged. Each reader takes a message,
and gives that entry, or `None` for a message of any other form.
"""

from typing import Any

from .._payloads import Row

SUBGRAPH = "agent:5b1c0a7e-93d4-5c2f-8e61-7f0d2a4b9c38|tools"


def _at(value: Any, *path: str | int) -> Any:
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list | tuple) and value else None
        else:
            value = value.get(step) if isinstance(value, dict) else getattr(value, step, None)
    return value


def _whole(entry: object) -> Row | None:
    is_entry = isinstance(entry, dict) and {*entry} == {"id", "parent", "type", "payload"}
    return entry if isinstance(entry, dict) and is_entry else None


def _call(call_id: object, name: object, arguments: object) -> Row | None:
    return _whole({"id": call_id, "type": name, **arguments} if isinstance(arguments, dict) else {})


def openai_agents(item: object) -> Row | None:
    return _whole(_at(item, "provider_data"))


def llamaindex(message: object) -> Row | None:
    return _whole(_at(message, "additional_kwargs", "tool_call"))


def langchain(message: object) -> Row | None:
    return _call(*(_at(message, "tool_calls", 0, it) for it in ("id", "name", "args")))


def strands(record: object) -> Row | None:
    use = _at(record, "message", "content", 0, "toolUse")
    return _call(*(_at(use, it) for it in ("toolUseId", "name", "input")))


def strands_message(entry: Any) -> Row:
    arguments = {"parent": entry["parent"], "payload": entry["payload"]}
    use = {"toolUseId": entry["id"], "name": entry["type"], "input": arguments}
    return {"role": "assistant", "content": [{"toolUse": use}]}


def google_adk(event: object) -> Row | None:
    answer = _at(event, "content", "parts", 0, "function_response")
    return _call(_at(event, "id"), _at(answer, "name"), _at(answer, "response"))


def is_adk_state_change(event: Any) -> bool:
    return event.author == "agent" and not event.content and bool(event.actions.state_delta)


def claude_agent_sdk(line: object) -> Row | None:
    result = _at(line, "toolUseResult")
    return result if _at(result, "kind") in ("set-value", "delete-value") else _whole(result)


def langgraph(messages: object) -> Row | None:
    """The record that stood in for the value of the channel `messages`."""
    first = _at(messages, 0)
    return first if isinstance(first, dict) and _whole(first.get("entry")) else None
