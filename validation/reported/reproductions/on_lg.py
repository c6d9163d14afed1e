"""LangGraph's savers."""

import asyncio
import os
import sys
import types
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, make_dataclass
from typing import Any, TypedDict

from langgraph.checkpoint.base import empty_checkpoint

Outcome = tuple[object, object]
THREAD = {"configurable": {"thread_id": uuid.uuid4().hex, "checkpoint_ns": ""}}


@dataclass
class Order:
    count: int
    price: int = field(init=False)

    def __post_init__(self) -> None:
        self.price = self.count * 5


class State(TypedDict):
    said: Any


def sqlite() -> Any:
    from langgraph.checkpoint.sqlite import SqliteSaver

    return SqliteSaver.from_conn_string("db")


@contextmanager
def postgres() -> Iterator[Any]:
    import psycopg
    from langgraph.checkpoint.postgres import PostgresSaver

    url, schema = os.environ["POSTGRES_URL"], f"s{uuid.uuid4().hex}"
    with psycopg.connect(url) as link:
        link.execute(f"CREATE SCHEMA {schema}")
    with PostgresSaver.from_conn_string(f"{url}?options=-csearch_path%3D{schema}") as saver:
        saver.setup()
        yield saver


def put(saver: Any, parent: Any, values: dict[str, Any], **fields: Any) -> Any:
    versions = dict.fromkeys(values, "1")
    point = {**empty_checkpoint(), "channel_values": values, "channel_versions": versions}
    metadata = fields.pop("metadata", {})
    return saver.put(parent, point | fields, metadata, versions)


def graph(saver: Any, answer: object) -> Any:
    from langgraph.graph import StateGraph

    made = StateGraph(State)
    made.add_node("answer", lambda _: {"said": answer})
    made.set_entry_point("answer")
    return made.compile(checkpointer=saver)


def through_a_graph(saver: Any, answer: object, refusal: type[Exception]) -> Outcome:
    app = graph(saver, answer)
    try:
        app.invoke({"said": "hello"}, {"configurable": {"thread_id": "t"}})
    except refusal as error:
        return str(error), answer
    return app.get_state({"configurable": {"thread_id": "t"}}).values["said"], answer


def lg_1436() -> Outcome:
    with sqlite() as saver:
        at = put(saver, THREAD, {})
        saver.put_writes(at, [("total", 1)], "task")
        saver.put_writes(at, [("total", 2)], "task")
        return saver.get_tuple(at).pending_writes, [("task", "total", 1)]


def lg_1866() -> Outcome:
    from pydantic import SecretStr

    with sqlite() as saver:
        try:
            at = put(saver, THREAD, {"key": SecretStr("hush")})
        except TypeError as error:
            return str(error), "hush"
        return saver.get_tuple(at).checkpoint["channel_values"]["key"].get_secret_value(), "hush"


def lg_1878() -> Outcome:
    import psycopg

    with postgres() as saver:
        return through_a_graph(saver, "a\0b", psycopg.DataError)


def lg_5769() -> Outcome:
    from langchain_core.messages import AIMessage

    with postgres() as saver:
        return through_a_graph(saver, AIMessage("hello"), TypeError)


def lg_6970() -> Outcome:
    """A value whose class is gone may be refused, or come back as plain data."""
    module = sys.modules["shop"] = types.ModuleType("shop")
    module.Cart = make_dataclass("Cart", ["items"])
    module.Cart.__module__ = "shop"
    with sqlite() as saver:
        at = put(saver, THREAD, {"cart": module.Cart(["tea"])})
        del sys.modules["shop"]
        with suppress(Exception):
            if saver.get_tuple(at).checkpoint["channel_values"]["cart"] is None:
                return None, "an error or the data"
    return True, True


def lg_7206() -> Outcome:
    with sqlite() as saver:
        before = put(saver, THREAD, {"step": 1})
        saver.delete_thread(THREAD["configurable"]["thread_id"])
        with suppress(Exception):
            put(saver, before, {"step": 2})
        return len([*saver.list(THREAD)]), 0


def history(saver: Any, target: Any) -> list[object]:
    found = saver.get_delta_channel_history(config=target, channels=["log"])
    return [value for *_, value in found["log"]["writes"]]


def lg_8447() -> Outcome:
    with postgres() as saver:
        root = put(saver, THREAD, {})
        saver.put_writes(root, [("log", "early")], "task")
        newest = target = put(saver, root, {})
        for _ in range(1030):
            newest = put(saver, newest, {})
        return history(saver, target), ["early"]


def lg_8550() -> Outcome:
    with sqlite() as saver:
        parent = put(saver, THREAD, {}, id="b")
        saver.put_writes(parent, [("log", "early")], "task")
        return history(saver, put(saver, parent, {}, id="a")), ["early"]


async def lg_8558() -> Outcome:
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    async with AsyncSqliteSaver.from_conn_string("db") as saver:
        at = await saver.aput(THREAD, empty_checkpoint(), {}, {})
        listing = saver.alist(THREAD)
        await anext(listing)
        write = asyncio.ensure_future(saver.aput(at, empty_checkpoint(), {}, {}))
        done, _ = await asyncio.wait([write], timeout=5)
        await listing.aclose()
        await write
        return "written" if done else "blocked", "written"


def lg_8942() -> Outcome:
    from langchain_core.messages import AIMessage

    with sqlite() as saver:
        try:
            put(saver, THREAD, {}, metadata={"writes": {"model": [AIMessage("hello")]}})
        except TypeError as error:
            return str(error), 1
        return len([*saver.list(THREAD)]), 1


def lg_9021() -> Outcome:
    with sqlite() as saver:
        at = put(saver, THREAD, {"order": Order(2)})
        return saver.get_tuple(at).checkpoint["channel_values"]["order"], Order(2)
