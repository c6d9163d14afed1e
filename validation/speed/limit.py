"""The limit: how long a run's requests take one adapter, with no harness and on every core."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from builds import HERE, Build
from works import Work


def _processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _replay(command: list[str], environment: dict[str, str], connections: list[Path]) -> float:
    """The adapter's processor time once it has started. No call fails, and no process is traced."""
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=nowhere) as it:

        def ask(method: str, params: dict[str, object]) -> dict[str, object]:
            assert it.stdin
            assert it.stdout
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            it.stdin.write(f"{json.dumps(request)}\n".encode())
            it.stdin.flush()
            # A scenario's effects come first.
            answer = next(line for line in map(json.loads, it.stdout) if "id" in line)
            return answer.get("result") or {}

        ask("initialize", {"protocol": 1})
        started = _processor_seconds(it.pid)
        for notes in connections:
            connect, *calls = map(json.loads, (notes / "requests").read_bytes().splitlines())
            conn = ask("connect", {**connect["params"], "dir": str(notes / "place")}).get("conn")
            for call in calls:
                ask(call["method"], {**call["params"], "conn": conn})
            if not calls or calls[-1]["method"] != "disconnect":
                ask("disconnect", {"conn": conn})
            shutil.rmtree(notes)
        return _processor_seconds(it.pid) - started


def own_work(build: Build, work: Work, options: list[str]) -> float:
    """In seconds, had it every core to itself."""
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as notes,
        tempfile.TemporaryDirectory() as scratch,
    ):
        environment, adapter = build.environment(scratch), work.command(build)
        tapped = [sys.executable, "-IS", str(HERE / "tap.py"), notes, *adapter]
        command = [str(build.binary), "run", "--seed=1", "--timeout=300", *options, "--", *tapped]
        subprocess.run(command, env=environment, capture_output=True, check=False)
        connections = [it.parent for it in Path(notes).glob("*/requests")]
        return _replay(adapter, environment, connections) / len(os.sched_getaffinity(0))
