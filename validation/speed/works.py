"""What is timed."""

import sys
from dataclasses import dataclass

from builds import Build


@dataclass(frozen=True)
class Work:
    name: str
    title: str
    # The ratio to reach.
    target: float
    # A file of third-party/timed, or else built-in backends.
    adapter: str = ""
    backends: tuple[str, ...] = ()
    more: tuple[str, ...] = ()
    # Its speed is its distinct crash states a second.
    counts_states: bool = False
    # Each version runs all the rules that it has.
    is_whole: bool = False

    def options(self, shared_rules: list[str]) -> list[str]:
        if self.counts_states:
            return ["--thorough", "--rule=power.commit", "--rule=power.multi-write"]
        return [*self.more, *([] if self.is_whole else (f"--rule={it}" for it in shared_rules))]

    def command(self, build: Build) -> list[str]:
        """That of an adapter for the store."""
        if not self.adapter:
            return [str(build.binary), "serve", *self.backends]
        runtime = sys.executable if self.adapter.endswith(".py") else "node"
        return [runtime, str(build.adapters / self.adapter)]

    def subject(self, build: Build) -> list[str]:
        return ["--", *self.command(build)] if self.adapter else [*self.backends]


_ALL = [
    Work(
        "sqlite",
        "Crash states a second: SQLite, in process",
        2,
        "",
        ("sqlite",),
        counts_states=True,
    ),
    Work("python", "The same, through the Python kit", 2.5, "sqlite_python.py", counts_states=True),
    Work("node", "The same, through the Node kit", 2.5, "sqlite_node.mjs", counts_states=True),
    Work("langgraph", "The rules that both have: LangGraph", 2.5, "readme_example.py"),
    Work("strands", "The same: Strands", 2.5, "strands_by_hand.py"),
    Work("deepseek", "The same: DeepSeek", 2.5, "deepseek_jsonl.mjs", more=("--durability=power",)),
    Work("adk", "The same: ADK", 2.5, "adk_by_hand.py"),
    Work("adk-synced", "The same: ADK with a folder sync", 2.5, "adk_synced.py"),
    Work(
        "backends",
        "Every rule: three backends",
        1,
        "",
        ("memory", "jsonl", "sqlite"),
        is_whole=True,
    ),
    Work("readme", "Every rule: the README's example", 1, "readme_example.py", is_whole=True),
    Work(
        "quick",
        "The same with `--quick`",
        0.67,
        "readme_example.py",
        (),
        ("--quick",),
        is_whole=True,
    ),
]
WORKS = {it.name: it for it in _ALL}
