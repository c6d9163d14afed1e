"""Runs a release and this checkout by turns, and prints the median ratios of their speeds.

docs/performance.md has the method.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from builds import CACHE, Build, of_release, of_this_checkout
from limit import own_work
from works import WORKS, Work


@dataclass(frozen=True)
class Measured:
    seconds: float
    processor_seconds: float
    # Of the harness and all its adapters together.
    peak_mebibytes: float
    states: int
    failed: frozenset[str]


def _memory(root: int) -> int:
    """The bytes that a process and its descendants hold. A shared page counts once."""
    try:
        lines = Path(f"/proc/{root}/smaps_rollup").read_text().splitlines()
        children = " ".join(it.read_text() for it in Path(f"/proc/{root}/task").glob("*/children"))
    except OSError:  # It has just ended.
        return 0
    own = sum(int(it.split()[1]) << 10 for it in lines if it.startswith("Pss:"))
    return own + sum(_memory(int(it)) for it in children.split())


def measure(build: Build, work: Work, options: list[str]) -> Measured:
    report = CACHE / f"{work.name}-{build.name}.json"
    report.unlink(missing_ok=True)
    command = [str(build.binary), "run", "--seed=1", f"--json={report}", *options]
    command += work.subject(build)
    before, started, peak = os.times(), time.monotonic(), 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        report.with_suffix(".log").open("w") as log,
        subprocess.Popen(command, env=build.environment(scratch), stdout=log, stderr=log) as run,
    ):
        while True:
            try:
                run.wait(1)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(run.pid))
        seconds, after = time.monotonic() - started, os.times()
    used = after.children_user + after.children_system
    used -= before.children_user + before.children_system
    backends = json.loads(report.read_text())["backends"]
    failed = {it["rule"] for each in backends for it in each["results"] if it["outcome"] == "fail"}
    states = sum(it["crashStates"] for it in backends)
    measured = Measured(seconds, used, peak / 2**20, states, frozenset(failed))
    print(
        f"  {work.name}, {build.name}: {seconds:.1f} s, {used:.0f} processor seconds, "
        f"{measured.peak_mebibytes:.0f} MiB, {states} crash states, {len(failed)} rules fail",
        flush=True,
    )
    return measured


def row(work: Work, rounds: list[tuple[Measured, Measured]], limit: float | None) -> str:
    def speed(it: Measured) -> float:
        return (it.states if work.counts_states else 1) / it.seconds

    def both(field: str, form: str) -> str:
        medians = (
            statistics.median(getattr(it, field) for it in side)
            for side in zip(*rounds, strict=True)
        )
        return " and ".join(format(it, form) for it in medians)

    ratio = statistics.median(speed(new) / speed(old) for old, new in rounds)
    old, new = rounds[0]
    changes = [f"no longer {it}" for it in sorted(old.failed - new.failed)]
    changes += [f"now {it}" for it in sorted(new.failed - old.failed)]
    cells = [work.title, f"{ratio:.2f}", f"{work.target:g}", both("seconds", ".1f")]
    cells += ["" if limit is None else f"{limit:.1f}", both("states", ",.0f")]
    cells += [both("peak_mebibytes", ",.0f"), ", ".join(changes) or "the same"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"only some of: {', '.join(WORKS)}")
    parser.add_argument("--against", default="b6c97d3", metavar="COMMIT")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-limit", action="store_true", help="do not replay the store's work")
    given = parser.parse_args()
    if unknown := set(given.names) - set(WORKS):
        parser.error(f"there is no work {', '.join(sorted(unknown))}")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    old, new = of_release(given.against), of_this_checkout()
    shared = sorted(old.rules() & new.rules())
    rows = []
    for work in [WORKS[it] for it in given.names or WORKS]:
        options = work.options(shared)
        rounds = [
            (measure(old, work, options), measure(new, work, options)) for _ in range(given.rounds)
        ]
        is_limited = not given.no_limit and (work.adapter or len(work.backends) == 1)
        rows.append(row(work, rounds, own_work(new, work, options) if is_limited else None))
        print(rows[-1], flush=True)
    print(f"\nWhere there are two figures, the first is that of {old.name}.\n")
    print("| Work | Ratio | Target | Seconds | Limit | Crash states | Peak MiB | Failing rules |")
    print("|---" * 8 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
