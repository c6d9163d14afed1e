"""Measure how failures are grouped into causes, on single defects and on pairs of them."""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from defects import HELD_OUT, TUNED_ON

STORE = Path(__file__).resolve().with_name("store.py")
SETS = {"held-out": HELD_OUT, "tuned-on": TUNED_ON}
SLOW_RULES = (
    "log.large",
    "log.long",
    "log.many-commits",
    "payload.large",
    "list.many",
    "age.deleted-leave-nothing",
    ".long",
    ".many",
    "thresholds",
)
# Under --quick, a filter selects every rule that it matches, at a quarter of the samples.
ALL_FAST_RULES = ["--filter", ".", *(word for rule in SLOW_RULES for word in ("--skip", rule))]
SEPARATE, MERGED, HIDDEN = "separate", "merged", "hidden"


@dataclass(frozen=True)
class Findings:
    failed: frozenset[str]
    causes: dict[str, frozenset[str]]

    def cause_ids(self) -> str:
        return ", ".join(self.causes) or "no cause"


def read_findings(path: Path) -> Findings | None:
    """None if the run left no report, or was interrupted."""
    try:
        report = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, json.JSONDecodeError):
        return None
    if report["partial"]:
        return None
    backend = report["backends"][0]
    return Findings(
        frozenset(it["rule"] for it in backend["results"] if it["outcome"] == "fail"),
        {cause["id"]: frozenset(cause["rules"]) for cause in backend["causes"]},
    )


@dataclass(frozen=True)
class Runner:
    seed: int
    reports: Path

    def run(self, defects: str, selection: list[str]) -> Findings:
        report = self.reports / f"{defects}.seed-{self.seed}.json"
        if findings := read_findings(report):
            return findings
        command = [os.environ.get("SESSIONPROOF_BIN", "sessionproof"), "run"]
        command += ["--seed", str(self.seed), "--quick", *selection, "--json", str(report)]
        command += ["--", sys.executable, str(STORE), defects]
        with tempfile.TemporaryDirectory() as private:
            environment = {**os.environ, "TMPDIR": private}
            run = subprocess.run(command, env=environment, capture_output=True, text=True)
        findings = read_findings(report)
        if findings is None or run.returncode not in (0, 1):
            report.unlink(missing_ok=True)
            raise SystemExit(f"{defects}: the run ended with {run.returncode}\n{run.stderr}")
        return findings


def judge(first: Findings, second: Findings, pair: Findings) -> str:
    only_first, only_second = first.failed - second.failed, second.failed - first.failed
    if any(rules & only_first and rules & only_second for rules in pair.causes.values()):
        return MERGED
    # One defect may have two causes, so their number does not show that both were found.
    is_each_found = all(pair.causes.keys() & it.causes.keys() for it in (first, second))
    return SEPARATE if is_each_found and len(pair.causes) >= 2 else HIDDEN


def measure_singles(runner: Runner, defects: list[str]) -> dict[str, Findings]:
    """Return the defects that failed a rule."""
    caught = {}
    for name in defects:
        findings = runner.run(name, ALL_FAST_RULES)
        print(f"{name}: {findings.cause_ids() if findings.failed else 'missed'}", flush=True)
        if findings.failed:
            caught[name] = findings
    few = sum(len(findings.causes) <= 2 for findings in caught.values())
    missed = len(defects) - len(caught)
    print(f"\nSingles with at most two causes: {few} of {len(caught)} ({missed} missed)\n")
    return caught


def measure_pairs(
    runner: Runner, defects: list[str], caught: dict[str, Findings], count: int
) -> None:
    # Shuffling all pairs first keeps the sample when --pairs grows or a defect is missed.
    pairs = list(itertools.combinations(defects, 2))
    random.Random(runner.seed).shuffle(pairs)
    sample = [pair for pair in pairs if all(name in caught for name in pair)][:count]
    ways = {MERGED: "merged", HIDDEN: "one defect was not found"}
    verdicts: Counter[str] = Counter()
    for first, second in sample:
        rules = sorted(caught[first].failed | caught[second].failed)
        selection = [word for rule in rules for word in ("--rule", rule)]
        findings = runner.run(f"{first},{second}", selection)
        verdict = judge(caught[first], caught[second], findings)
        verdicts[verdict] += 1
        if verdict != SEPARATE:
            way = ways[verdict] if findings.causes else "no rule failed"
            print(f"{first} + {second}: {way} ({findings.cause_ids()})", flush=True)
    print(
        f"\nSeparate pairs: {verdicts[SEPARATE]} of {len(sample)}"
        f" ({verdicts[MERGED]} merged, {verdicts[HIDDEN]} hidden)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--set", choices=SETS, default="held-out", help="which defects (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=1, help="for the runs and the sample of pairs")
    parser.add_argument("--pairs", type=int, default=60, metavar="N", help="how many to sample")
    parser.add_argument(
        "--reports", type=Path, metavar="DIR", help="keep reports here, and reuse those it holds"
    )
    options = parser.parse_args()
    if options.pairs < 0:
        parser.error("--pairs cannot be negative")
    defects = list(SETS[options.set])
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(options.seed, options.reports or Path(scratch))
        runner.reports.mkdir(parents=True, exist_ok=True)
        measure_pairs(runner, defects, measure_singles(runner, defects), options.pairs)


if __name__ == "__main__":
    main()
