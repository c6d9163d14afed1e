"""Runs `sessionproof agent` on published programs, and writes their table in docs/findings.md.

Exits with 1 if a verdict differs from a program's known failures, or a reproduction fails.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import table
from programs import HERE, PROGRAMS, Program

BINARY = os.environ.get("SESSIONPROOF_BIN", "sessionproof")
REPORTS = HERE / "reports"
# The status of pytest for programs with no fault to reproduce.
NO_TESTS = 5
# With the quick run, these reach every kind of trial in fewer turns than a default run.
CHOSEN = [
    "awkward-text",
    "long-output",
    "parallel-calls",
    "kill-in-reply",
    "kill-between-results",
    "ctrl-c",
    "broken-call",
    "disk-full",
    "second-process",
]
RUNS = {
    "default": [],
    "quick": ["--quick"],
    "chosen": [f"--rule=agent.{rule}" for rule in CHOSEN],
    # None of the programs promises it, so this one rule goes beyond their claim.
    "power": ["--durability", "power", "--rule", "agent.power-loss"],
}


def report_of(program: Program, run: str) -> Path:
    return REPORTS / f"{program.name}-{run}.json"


def check(program: Program, run: str, report: list[str]) -> bool:
    known = HERE / "known-failures" / f"{program.name}.txt"
    command = [BINARY, "agent", "--seed", "1", "--timeout", "120", *RUNS[run], *report]
    if known.exists():
        command += ["--known-failures", str(known)]
    # The folders of failed trials are left in TMPDIR.
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.call([*command, program.name], env=os.environ | {"TMPDIR": folder}) == 0


def reproduce(programs: list[Program]) -> bool:
    offline = ["unshare", "--map-root-user", "--net"]
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "--quiet",
        "-p",
        "no:cacheprovider",
        "--disable-plugin-autoload",
    ]
    only = " or ".join(f"[{program.name}]" for program in programs)
    status = subprocess.call([*offline, *pytest, "-k", only, HERE / "reproductions"])
    return status in (0, NO_TESTS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these; the others keep their reports")
    parser.add_argument("--quick", action="store_true", help="only a quick run of each")
    given = parser.parse_args()
    if unknown := set(given.names) - {program.name for program in PROGRAMS}:
        parser.error(f"programs.toml has no {', '.join(unknown)}")
    chosen = [it for it in PROGRAMS if it.name in given.names or not given.names]
    for program in chosen:
        os.environ["PATH"] = f"{program.install()}{os.pathsep}{os.environ['PATH']}"
    if given.quick:
        return int(False in [check(program, "quick", []) for program in chosen])

    REPORTS.mkdir(exist_ok=True)
    runs = [(program, run) for program in chosen for run in program.runs]
    results = [check(*it, ["--json", str(report_of(*it))]) for it in runs]
    if all(report_of(program, run).exists() for program in PROGRAMS for run in program.runs):
        table.rewrite(REPORTS)
    return int(not (reproduce(chosen) and all(results)))


if __name__ == "__main__":
    sys.exit(main())
