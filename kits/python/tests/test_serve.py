import json
import sys

import pytest
from client import Client

SOURCE = """
import asyncio, os, sqlite3, threading
from sessionproof import StoreError, serve

class Store:
    def __init__(self, place): self.log = []
    def commit(self, session, writes): self.log += writes
    def entries(self, session): return self.log
    {methods}

serve(Store, **dict(name="t", durability="none") | dict({options}))
"""


def start(*methods, options=""):
    source = SOURCE.format(methods="\n    ".join(methods), options=options)
    return Client(sys.executable, "-c", source)


def connected(*methods, options=""):
    client = start(*methods, options=options)
    assert client.request("connect", dir=".", namespace="n")["result"] == {"conn": "1"}
    return client


def call(client, method, **params):
    return client.request(method, **{"conn": "1", "session": "s", **params})


def entry(payload):
    return {"kind": "entry", "id": "e", "parent": None, "type": "message", "payload": payload}


def test_a_long_line_with_separators_that_are_not_lf_stays_one_message():
    client, text = connected(), "é\u2028\u2029\u0085😀" * 50_000
    call(client, "commit", writes=[entry(json.dumps(text, ensure_ascii=False))])
    assert json.loads(call(client, "entries")["result"]["entries"][0]["payload"]) == text


def test_a_bom_crlf_and_blank_lines_change_nothing():
    reply = start().send('\n\r\n\ufeff{"id":"a","method":"initialize"}\r\n')
    claims = {"name": "t", "durability": "none", "writers": "one", "capabilities": []}
    assert reply == {"jsonrpc": "2.0", "id": "a", "result": {"protocol": 1, **claims}}


def test_a_bad_request_gets_an_error_and_the_next_one_an_answer():
    client = connected()
    assert client.send("{oops\n")["error"]["code"] == -32700
    assert client.send("[]\n")["error"]["code"] == -32600
    assert call(client, "__init__")["error"]["code"] == -32601
    assert call(client, "list")["error"]["data"]["kind"] == "unsupported"
    assert call(client, "entries", conn="none")["error"]["data"]["kind"] == "invalid"
    assert call(client, "entries")["result"] == {"entries": []}


@pytest.mark.parametrize(("payloads", "seen"), [("values", "{'a': None}"), ("text", '{"a":null}')])
def test_a_store_gets_parsed_payloads_unless_it_asks_for_text(payloads, seen):
    show = "def commit(self, _, writes): print(writes[0]['payload'])"
    client = connected(show, options=f"payloads={payloads!r}")
    call(client, "commit", writes=[entry('{"a":null}')])
    assert client.close() == (0, f"{seen}\n")


@pytest.mark.parametrize("row", ["a line", {"id": "e"}])
def test_a_row_of_the_wrong_shape_reaches_the_harness_as_it_is(row):
    client = connected(f"def entries(self, _): return [{row!r}]")
    assert call(client, "entries")["result"] == {"entries": [row]}


def test_a_payload_too_deep_to_send_back_is_refused_before_the_store_sees_it():
    client, writes = connected(), [entry("1"), entry("[" * 100_000 + "]" * 100_000)]
    assert call(client, "commit", writes=writes)["error"]["data"]["kind"] == "invalid"
    assert call(client, "entries")["result"]["entries"] == []


@pytest.mark.parametrize("keyword", ["def", "async def"])
@pytest.mark.parametrize(
    ("raised", "kind"),
    [
        ("StoreError('busy')", "busy"),
        ("KeyError()", "not_found"),
        ("OSError('\\ud800')", "io"),
        ("StopIteration()", "io"),
    ],
)
def test_error_kinds(keyword, raised, kind):
    options = "error_kind=lambda error: 'not_found' if isinstance(error, KeyError) else None"
    client = connected(f"{keyword} entries(self, _): raise {raised}", options=options)
    error = call(client, "entries")["error"]
    assert error["data"]["kind"] == kind
    assert error["message"].encode()


def test_prints_go_to_stderr_and_a_thread_does_not_keep_the_process_alive():
    client = connected(
        "def flush(self): print('a'); os.write(1, b'b'); threading.Timer(999, id).start()"
    )
    assert call(client, "flush")["result"] == {}
    assert client.close() == (0, "a\nb")


def test_running_the_module_catches_prints_of_imports(tmp_path):
    adapter = tmp_path / "adapter.py"
    adapter.write_text("print('banner', flush=True)" + SOURCE.format(methods="", options=""))
    client = Client(sys.executable, "-m", "sessionproof", adapter)
    assert client.request("initialize")["result"]["name"] == "t"
    assert client.close() == (0, "banner\n")


def test_sync_and_async_methods_share_a_thread_and_sync_ones_may_run_a_loop():
    client = connected(
        "async def connect(self): self.db = sqlite3.connect(':memory:')",
        "def alarm(self, _): return asyncio.run(asyncio.sleep(0, self.db.total_changes))",
    )
    assert call(client, "alarm")["result"] == {"at": 0}


def commit_and_read_at_once(client):
    place = {"conn": "1", "session": "s"}
    both = client.line("commit", writes=[entry("1")], **place) + client.line("entries", **place)
    return client.send(both)["result"], client.send("")["result"]


def test_requests_on_one_connection_take_turns():
    slow = "async def commit(self, _, writes): self.log += await asyncio.to_thread(list, writes)"
    assert commit_and_read_at_once(connected(slow)) == ({}, {"entries": [entry("1")]})


@pytest.mark.parametrize("claim", ["ordered", "overlap"])
def test_requests_overlap_under_a_claim_that_allows_it(claim):
    client = connected(
        "async def connect(self): self.read = asyncio.Event()",
        "async def commit(self, *_): await self.read.wait()",
        "async def entries(self, _): self.read.set(); return []",
        options=f"capabilities=[{claim!r}]",
    )
    assert commit_and_read_at_once(client) == ({"entries": []}, {})


def test_locate_export_and_destroy_reach_the_store():
    client = connected(
        "def locate(self, session): return '/' + session",
        "async def export_entries(self, _): yield {'payload': 1}",
        "destroy = staticmethod(lambda place: print(place.namespace))",
    )
    assert call(client, "locate")["result"] == {"path": "/s"}
    assert call(client, "export")["result"] == {"entries": [{"payload": "1"}]}
    client.request("destroy", dir=".", namespace="gone")
    assert client.close() == (0, "gone\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("durability='disk'", "durability is 'disk'; use one of: none, restart"),
        ("capabilities=['forks']", "a capability is 'forks'"),
        ("capabilities=['delete']", '"delete" needs the method delete()'),
        ("capabilities=['verbatim']", 'needs payloads="text"'),
    ],
)
def test_claims_that_cannot_be_served_are_refused_at_the_start(options, message):
    status, stderr = start(options=options).close()
    assert status == 1
    assert message in stderr
