import sys
from pathlib import Path

from client import Client
from sessionproof.testing import conformance

CLAIMS = "context", "binary-state", "background", "admission", "compaction"
REQUIRED = [f"--require={it}" for it in CLAIMS]
RELAY = Path(__file__).with_name("host_relay.py")

test_reference_host_through_the_kit = conformance([sys.executable, RELAY], REQUIRED, host=True)


def host(capabilities=()):
    script = f"""
from sessionproof.host import serve_host
class Host:
    resume = cancel = transcript = print
    def __init__(self, world): self.world = world
    def send(self, session, text): self.world.model(None, [])
serve_host(Host, name="h", durability="none", capabilities={capabilities!r})
"""
    return Client(sys.executable, "-c", script)


def test_a_capability_without_its_method_is_refused_at_the_start():
    status, stderr = host(["background"]).close()
    assert status == 1
    assert '"background" needs the method schedule()' in stderr


def test_a_stores_handshake_and_an_unknown_instance_get_clear_errors():
    adapter = host()
    refusal = adapter.request("initialize", protocol=1)["error"]
    assert "use `sessionproof host`" in refusal["message"]
    assert adapter.request("send", host="h9")["error"]["data"]["kind"] == "invalid"
    adapter.close()


def test_the_process_ends_when_stdin_closes_during_a_model_call():
    adapter = host()
    adapter.request("start", host="h1", dir=".", namespace="n", now=0)
    assert adapter.request("send", host="h1", now=0, session="s", text="")["method"] == "model"
    assert adapter.close()[0] == 0
