"""Passes every method of the host kit on to the reference host, which has every capability."""

import asyncio
import base64
import itertools
import json
import subprocess
import threading
from concurrent.futures import Future

from client import BINARY
from sessionproof import StoreError
from sessionproof.host import serve_host

child = subprocess.Popen(
    [BINARY, "serve", "--host", "jsonl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
)
ids, waiting, worlds = itertools.count(1), {}, {}


def write(**message):
    child.stdin.write(f"{json.dumps(message)}\n".encode())


async def answer(number, method, params):
    world = worlds[params["host"]]
    try:
        if method == "model":
            write(id=number, result=await world.amodel(params["session"], params["messages"]))
        else:
            output = await world.atool(params["session"], params["call"])
            write(id=number, result={"output": output})
    except StoreError as error:
        write(id=number, error={"message": str(error)})


def read():
    for message in map(json.loads, child.stdout):
        if "method" in message:
            call = answer(message["id"], message["method"], message["params"])
            threading.Thread(target=asyncio.run, args=[call]).start()
        else:
            waiting.pop(message["id"]).set_result(message)


def request(method, **params):
    number = next(ids)
    response = waiting[number] = Future()
    write(id=number, method=method, params=params)
    if error := response.result().get("error"):
        raise StoreError(error["data"]["kind"], error["message"])
    return response.result()["result"]


def relay(method, *names, field=None):
    def call(self, *arguments):
        params = dict(zip(names, arguments, strict=True))
        return request(method, host=self.host, now=self.world.now, **params).get(field)

    return call


class Relay:
    def __init__(self, world):
        self.host, self.world = f"h{next(ids)}", world
        worlds[self.host] = world

    async def start(self):
        place = str(self.world.dir), self.world.namespace, self.world.cap
        relay("start", "dir", "namespace", "cap")(self, *place)

    stop = relay("stop")
    send = relay("send", "session", "text")
    resume = relay("resume", "session")
    cancel = relay("cancel", "session")
    transcript = relay("transcript", "session", field="messages")
    call_nested = relay("callNested", "session", "parent", "call", field="output")
    ask = relay("ask", "session", "text", field="text")
    remove_checkpoints = relay("removeCheckpoints")
    context = relay("context", "session", field="context")
    schedule = relay("schedule", "session", "call")
    alarm = relay("alarm", "session", field="at")
    fire_alarm = relay("fireAlarm", "session")
    compact = relay("compact", "session")

    def set_state(self, session, key, value):
        if isinstance(value, bytes):
            value = {"bytes": base64.b64encode(value).decode()}
        else:
            value = {"payload": json.dumps(value)}
        relay("setState", "session", "key", "value")(self, session, key, value)

    def state(self, session):
        return {
            key: base64.b64decode(it["bytes"]) if "bytes" in it else json.loads(it["payload"])
            for key, it in relay("state", "session", field="state")(self, session).items()
        }


threading.Thread(target=read, daemon=True).start()
claims = request("initialize", protocol=1, role="host")
serve_host(Relay, **{key: claims[key] for key in ("name", "durability", "capabilities")})
