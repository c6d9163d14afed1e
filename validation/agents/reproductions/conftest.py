"""Runs a program by its preset, without the harness.

The model is the model server's example `parrot`, whose path is in PARROT. It says back the
conversation that it was sent, so a turn's output shows what the program remembered.
"""

import fcntl
import os
import socket
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import tomllib

PRESETS = Path(__file__).parents[3] / "harness-bin" / "presets"
LOGS = {
    "codex": ".codex/sessions/**/*.jsonl",
    "gemini": ".gemini/tmp/*/chats/*.jsonl",
    "kimi": ".kimi-code/sessions/**/wire.jsonl",
    "pi": ".pi/agent/sessions/*/*.jsonl",
    "qwen": ".qwen/projects/*/chats/*.jsonl",
}
STRACE = ["strace", "--follow-forks", "--seccomp-bpf"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


class Program:
    def __init__(self, name: str, folder: Path, model: str) -> None:
        self.home, self.work, self.model = folder / "home", folder / "work", model
        self.preset = tomllib.loads((PRESETS / f"{name}.toml").read_text(encoding="utf-8"))
        self.spawned: list[subprocess.Popen[str]] = []
        self.errors = ""
        for made in (self.home, self.work, folder / "tmp"):
            made.mkdir()
        for file, text in self.preset.get("files", {}).items():
            (self.home / file).parent.mkdir(parents=True, exist_ok=True)
            (self.home / file).write_text(self.filled(text), encoding="utf-8")
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.environ["PATH"],
        }
        self.env |= {key: self.filled(text) for key, text in self.preset.get("env", {}).items()}

    def filled(self, text: str) -> str:
        return text.replace("{model}", self.model).replace("{home}", str(self.home))

    def spawn(self, command: str, prompt: str, *wrapper: str) -> subprocess.Popen[str]:
        """In a process namespace, so that killing the result kills the program and its tools."""
        words = [self.filled(word).replace("{prompt}", prompt) for word in self.preset[command]]
        process = subprocess.Popen(
            ["unshare", "--pid", "--mount-proc", "--kill-child", *wrapper, *words],
            cwd=self.work,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.spawned.append(process)
        return process

    def start(self, prompt: str, *wrapper: str) -> str:
        return self.acknowledged(self.spawn("start", prompt, *wrapper))

    def resume(self, prompt: str, *wrapper: str) -> str:
        return self.acknowledged(self.spawn("resume", prompt, *wrapper))

    def acknowledged(self, process: subprocess.Popen[str]) -> str:
        """Waits for an exit with 0, and returns the output. The rest is left in `errors`."""
        output, self.errors = process.communicate(timeout=300)
        assert process.returncode == 0, self.errors
        return output

    def hold_in_tool(self, prompt: str, *wrapper: str) -> subprocess.Popen[str]:
        """Returns once a turn has run `tool.sh`, which then waits for `release`."""
        for fifo in ("entered", "release"):
            os.mkfifo(self.work / fifo)
        (self.work / "tool.sh").write_text(": >entered; cat release\n")
        process = self.spawn("resume", prompt, *wrapper)
        subprocess.run(["cat", self.work / "entered"], check=True, timeout=300)
        return process

    def release(self) -> None:
        (self.work / "release").write_text("tool output\n")

    def kill(self, process: subprocess.Popen[str]) -> None:
        process.kill()
        process.communicate()

    @property
    def log(self) -> Path:
        [only] = self.home.glob(LOGS[self.preset["name"]])
        return only

    def zero(self, offset: int) -> None:
        with self.log.open("r+b") as log:
            log.seek(offset)
            log.write(bytes(9))

    def with_writes(self, fault: str) -> list[str]:
        """A wrapper under which each write to the session's log meets one of strace's faults."""
        calls = "write,writev,pwrite64"
        return [
            *STRACE,
            "-o/dev/null",
            f"-P{self.log}",
            f"--trace={calls}",
            f"--inject={calls}:{fault}",
        ]


@pytest.fixture(scope="session")
def model() -> Iterator[str]:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("run this under `unshare --map-root-user --net`, so that no program gets out")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    pipe = subprocess.PIPE
    with subprocess.Popen(os.environ["PARROT"], stdin=pipe, stdout=pipe, text=True) as parrot:
        assert parrot.stdout
        yield parrot.stdout.readline().strip()


@pytest.fixture
def program(name: str, model: str, tmp_path: Path) -> Iterator[Program]:
    made = Program(name, tmp_path, model)
    yield made
    for process in made.spawned:
        process.kill()
