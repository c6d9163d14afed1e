"""What all bindings share. Each meets its own framework in validation/third-party."""

import json
import subprocess
import sys

import pytest
from client import BINARY, Client

PRELUDE = """
import sys
from contextlib import asynccontextmanager, contextmanager
from sessionproof.frameworks import langgraph, openai_agents

class Session:
    def __init__(self):
        self.items = []
    async def add_items(self, items):
        self.items += items
    async def get_items(self, limit=None):
        return self.items[-(limit or 0):]
    async def pop_item(self):
        return self.items.pop() if self.items else None
    async def clear_session(self):
        self.items = []

class Closable(Session):
    def close(self):
        print("closed", file=sys.stderr)

def plain(place, session):
    return Closable()

async def awaited(place, session):
    return Closable()

@contextmanager
def managed(place, session):
    yield Session()
    print("closed", file=sys.stderr)

@asynccontextmanager
async def async_managed(place, session):
    yield Session()
    print("closed", file=sys.stderr)
"""
ENTRY = {"kind": "entry", "id": "e", "parent": None, "type": "message", "payload": "[1]"}


def command(factory, options="", binding="openai_agents", extra=""):
    serve = f"{binding}.serve({factory}, name='t', durability='none', {options})"
    return [sys.executable, "-c", "\n".join([PRELUDE, extra, serve])]


def connected(*arguments, **named):
    client = Client(*command(*arguments, **named))
    conn = client.request("connect", dir=".", namespace="n")["result"]["conn"]
    return client, lambda method, **params: client.request(method, conn=conn, session="s", **params)


@pytest.mark.parametrize("factory", ["plain", "awaited", "managed", "async_managed"])
def test_a_factory_of_each_kind_is_served_and_then_closed(factory):
    client, call = connected(factory)
    call("commit", writes=[ENTRY])
    assert [it["payload"] for it in call("entries")["result"]["entries"]] == ["[1]"]
    call("disconnect")
    assert client.close() == (0, "closed\n")


def test_giving_destroy_claims_a_server():
    client = Client(*command("plain", "destroy=lambda place: print(place.namespace)"))
    assert "server" in client.request("initialize", protocol=1)["result"]["capabilities"]
    client.request("destroy", dir=".", namespace="mine")
    assert client.close() == (0, "mine\n")


def test_an_object_of_another_kind_is_named_with_what_it_lacks():
    client, call = connected("lambda place, session: {}")
    message = call("entries")["error"]["message"]
    client.close()
    assert "a dict, which is no Session: it lacks get_items" in message
    assert "tested with openai-agents 0." in message


@pytest.mark.parametrize(
    ("factory", "complaint"),
    [
        ("lambda place, session: None", "a NoneType, which is no Session"),
        ("lambda place: Session()", "the factory must take a place and a session"),
    ],
)
def test_a_factory_of_the_wrong_kind_ends_the_run_with_2(factory, complaint):
    run = [BINARY, "run", "--quick", "--", *command(factory)]
    ended = subprocess.run(run, capture_output=True, text=True, check=False)
    assert ended.returncode == 2
    assert complaint in ended.stderr


@pytest.mark.parametrize(("unreadable", "status"), [("None", 0), ("self.items.clear()", 1)])
def test_a_second_factory_opens_the_data_with_a_wrong_key(unreadable, status):
    locked = f"""
held = {{}}
def shared(place, session, kind=Session):
    store = kind()
    store.items = held.setdefault((place.dir, session), [])
    return store
class Locked(Session):
    async def get_items(self, limit=None): return []
    async def pop_item(self): return {unreadable}
"""
    adapter = command("shared", "wrong_key=lambda *at: shared(*at, Locked)", extra=locked)
    options = ["--durability=restart", "--require=wrong-key", "--rule=damage.wrong-key"]
    ended = subprocess.run(
        [BINARY, "run", *options, "--", *adapter], capture_output=True, check=False
    )
    assert ended.returncode == status


def test_the_crash_rules_send_the_rarer_messages():
    # It is sound, but for a repeated message, with which it rewrites its file in place.
    on_disk = """
import json, os
class OnDisk(Session):
    def __init__(self, place, session):
        self.path = place.dir / session
    async def get_items(self, limit=None):
        return json.loads(self.path.read_text())[-(limit or 0):] if self.path.exists() else []
    async def add_items(self, items):
        draft = self.path if items[:1] == items[1:2] else self.path.with_suffix(".new")
        draft.write_text(json.dumps(await self.get_items() + items))
        os.replace(draft, self.path)
    async def clear_session(self):
        self.path.unlink(missing_ok=True)
"""
    adapter = command("OnDisk", extra=on_disk)
    adapter[-1] = adapter[-1].replace("durability='none'", "durability='process'")
    run = [BINARY, "run", "--seed=1", "--rule=crash.commit", "--rule=crash.mixed", "--", *adapter]
    ended = subprocess.run(run, capture_output=True, text=True, check=False)
    assert "fail crash.mixed (safety)" in ended.stdout


def test_a_method_of_another_version_is_named_with_the_version_tested():
    older = "class Older(Session):\n    async def get_items(self): return []"
    client, call = connected("lambda place, session: Older()", extra=older)
    message = call("entries", last=1)["error"]["message"]
    client.close()
    assert "does not take the framework's arguments" in message
    assert "tested with openai-agents 0." in message


def test_a_framework_is_imported_only_by_its_own_binding():
    absent = "sys.modules['langgraph'] = None"
    status, stderr = Client(*command("plain", binding="langgraph", extra=absent)).close()
    assert status == 1
    assert stderr.startswith("cannot import what the binding needs")
    assert Client(*command("plain", extra=absent)).close() == (0, "")


def test_a_release_with_another_interface_ends_the_run_with_2():
    older = """
from types import SimpleNamespace
class Older(Session):
    async def get_items(self): ...
sys.modules["agents"] = sys.modules["agents.memory.session"] = SimpleNamespace(Session=Older)
"""
    run = [BINARY, "run", "--quick", "--", *command("plain", extra=older)]
    ended = subprocess.run(run, capture_output=True, text=True, check=False)
    assert ended.returncode == 2
    assert "Session.get_items takes no limit" in ended.stderr
    assert "tested with openai-agents 0." in ended.stderr


def test_an_answer_that_is_wrong_only_once_is_no_error_that_a_fault_could_excuse():
    flaky = """
class Flaky(Session):
    roles = ["user", "system"]
    async def get_items(self, limit=None):
        return [{**self.items[0], "role": self.roles.pop()}]
"""
    client, call = connected("lambda place, session: Flaky()", extra=flaky)
    call("commit", writes=[{**ENTRY, "payload": '{"text": "hi"}'}])
    error = call("entries")["error"]
    client.close()
    assert error["data"] == {"kind": "io", "wrong": "get_items role"}
    assert "get_items()[0]['role']: expected 'user', got 'system'" in error["message"]


@pytest.mark.parametrize(
    ("method", "failed"),
    [
        ("", []),
        ("async def pop_item(self): return self.items.pop(0) if self.items else None", ["pop"]),
        ("async def get_items(self, limit=None): return self.items[:limit]", ["recent"]),
    ],
)
def test_the_suite_reaches_a_sessions_methods(method, failed, tmp_path):
    adapter = command("lambda place, session: Mine()", extra=f"class Mine(Session):\n 0\n {method}")
    report = tmp_path / "report.json"
    options = ["--seed=1", "--filter=pop.", "--filter=recent.", "--json", report]
    subprocess.run([BINARY, "run", *options, "--", *adapter], capture_output=True, check=False)
    results = json.loads(report.read_bytes())["backends"][0]["results"]
    groups = {it["rule"].split(".")[0] for it in results if it["outcome"] == "fail"}
    assert groups == set(failed)


def test_a_constructor_finds_the_event_loop_that_its_store_is_later_called_on():
    bound = """
import asyncio
class Bound(Session):
    def __init__(self):
        self.items, self.loop = [], asyncio.get_running_loop()
    async def add_items(self, items):
        await self.loop.run_in_executor(None, self.items.extend, items)
"""
    client, call = connected("lambda place, session: Bound()", extra=bound)
    call("commit", writes=[ENTRY])
    assert len(call("entries")["result"]["entries"]) == 1
    client.close()
