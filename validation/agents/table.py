"""The table of agent programs in docs/findings.md, from the survey's reports."""

import json
import re
import sys
from pathlib import Path

from programs import HERE, PROGRAMS, Program

FINDINGS = HERE.parent.parent / "docs" / "findings.md"
TABLE = re.compile(r"(?<=<!-- agents -->\n).*(?=<!-- end of agents -->)", re.DOTALL)
# The rules of each column, by a part of their ids.
COLUMNS = {
    "Plain turns": ("turn-reply", "turn-tool", "awkward-text", "long-output", "parallel-calls"),
    "A kill": ("kill-", "ctrl-c", "-durable", "recovery-", "calls-answered"),
    "A failing model": ("broken-", "retried-"),
    "Disk errors": ("fails-closed", "disk-full", "failed-write"),
    "Damage": ("-tail", "damaged-"),
    "A second process": ("second-process",),
    "Power loss": ("power-loss",),
}


def outcomes(program: Program, reports: Path) -> dict[str, str]:
    """Each rule that was measured, and its outcome."""
    return {
        result["rule"]: result["outcome"]
        for file in sorted(reports.glob(f"{program.name}-*.json"))
        for result in json.loads(file.read_bytes())["backends"][0]["results"]
        if result["outcome"] != "skip"
    }


def cell(found: list[str]) -> str:
    held = found.count("pass")
    if not found:
        return ""
    return f"{held}/{held}" if held == len(found) else f"**{held}/{len(found)}**"


def row(program: Program, reports: Path) -> list[str]:
    measured = outcomes(program, reports).items()
    cells = [
        cell([outcome for rule, outcome in measured if any(part in rule for part in parts)])
        for parts in COLUMNS.values()
    ]
    title = f"{program.title}{'' if 'default' in program.runs else ' ‡'}"
    package = f"`{program.npm or program.pypi}` {program.version}"
    return [title, package, program.api, program.kept_in, *cells]


def rewrite(reports: Path) -> None:
    head = ["Program", "Package", "API", "Kept in", *COLUMNS]
    rows = [head, ["---"] * len(head), *(row(program, reports) for program in PROGRAMS)]
    before = FINDINGS.read_text(encoding="utf-8")
    after, found = TABLE.subn(lambda _: "".join(f"| {' | '.join(it)} |\n" for it in rows), before)
    if not found:
        sys.exit(f"{FINDINGS} has lost the comments around its table of agent programs.")
    FINDINGS.write_text(after, encoding="utf-8")
