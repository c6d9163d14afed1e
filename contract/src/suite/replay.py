"""Sends the requests in steps.jsonl to a store's adapter, and shows whether the fault is there.

    python3 replay.py [ADAPTER COMMAND...]

It exits with 1 if the last answer is the wrong one that was recorded, and with 0 if it is another.
It works in a temporary folder, which starts as a copy of crash/ if there is one.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# These differ from run to run.
VARYING = {"conn", "timestamp", "path", "next"}


class Adapter:
    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self.ask("initialize", {"protocol": 1})

    def ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin
        assert self.process.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line:
            print(f"The adapter ended without an answer to {method}.", file=sys.stderr)
            sys.exit(2)
        response = json.loads(line)
        if error := response.get("error"):
            kind = (error.get("data") or {}).get("kind", "io")
            return {"error": kind, "message": error.get("message")}
        return {"result": response.get("result") or {}}

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def matches(recorded: Any, actual: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(actual, dict):
        return all(matches(recorded[key], actual.get(key)) for key in recorded.keys() - VARYING)
    if isinstance(recorded, list) and isinstance(actual, list):
        return len(recorded) == len(actual) and all(map(matches, recorded, actual))
    return bool(recorded == actual)


def replay(command: list[str], steps: list[dict[str, Any]], scratch: Path) -> dict[str, Any]:
    adapters: dict[int, Adapter] = {}
    links: dict[int, tuple[Adapter, str]] = {}
    folders: dict[str, Path] = {}
    answer: dict[str, Any] = {}
    try:
        for step in steps:
            if step["step"] == "kill":
                while adapters:
                    adapters.popitem()[1].kill()
                answer = {}
            elif step["step"] == "connect":
                if step["process"] not in adapters:
                    adapters[step["process"]] = Adapter(command)
                adapter = adapters[step["process"]]
                folder = folders.setdefault(step["params"]["dir"], scratch / str(len(folders)))
                if len(folders) == 1 and not folder.exists() and (HERE / "crash").is_dir():
                    shutil.copytree(HERE / "crash", folder, symlinks=True)
                folder.mkdir(exist_ok=True)
                answer = adapter.ask("connect", {**step["params"], "dir": str(folder)})
                links[step["link"]] = (adapter, answer.get("result", {}).get("conn"))
            else:
                adapter, conn = links[step["link"]]
                answer = adapter.ask(step["method"], {**step["params"], "conn": conn})
            print(json.dumps(step["step"])[1:-1][:60].ljust(40), json.dumps(answer)[:400])
    finally:
        for adapter in adapters.values():
            adapter.kill()
    return answer


def main() -> int:
    head, *steps = map(json.loads, (HERE / "steps.jsonl").read_bytes().splitlines())
    if head["putBack"] and not sys.argv[1:]:
        advice = f"Give this script the adapter's command: {shlex.join(head['command'])}"
        print(f"{advice}\nIn place of ***, put back: {', '.join(head['putBack'])}", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as scratch:
        answer = replay(sys.argv[1:] or head["command"], steps, Path(scratch))
    if matches(steps[-1]["answer"], answer):
        print("The fault shows: the last answer is the wrong one that report.txt describes.")
        return 1
    print("The fault does not show: the last answer is not the one that was recorded.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
