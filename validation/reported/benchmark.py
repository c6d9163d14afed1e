"""Runs the suite on releases with publicly reported bugs, and prints which it catches.

Exits with 1 if a result differs from the catalogue's. docs/reported-bugs.md has the method.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from cases import CACHE, Case, Release, Result, environment, prepare, read
from confirm import confirm

BINARY = os.environ.get("SESSIONPROOF_BIN", "sessionproof")
OPTIONS = ["--seed", "1", "--timeout", "300", "--jobs", "1"]
# These start an adapter many times, so only the cases that name them have them run.
COSTLY_GROUPS = ["crash.", "power.", "fault.", "net.", "concurrency."]
QUICK = ["--quick", *(f"--skip={it}" for it in COSTLY_GROUPS)]


@dataclass
class Suite:
    """Makes each distinct run once, since several cases share a release and a store."""

    reuses_reports: bool
    made: set[Path] = field(default_factory=set)

    def run(self, case: Case, release: Release, selection: list[str]) -> dict[str, str] | None:
        """Gives each judged rule's failure, empty for a pass. None if the binding does not fit."""
        scripts = prepare(release)
        adapter, *arguments = case.adapter.split()
        options = shlex.split(case.options.format(runtime=release.runtime, scripts=scripts))
        command = [*OPTIONS, *options, *selection, "--", release.runtime, str(scripts / adapter)]
        digest = hashlib.sha256(repr([command, arguments]).encode()).hexdigest()[:8]
        log = CACHE / "reports" / f"{release.name}-{Path(adapter).stem}-{digest}.log"
        report = log.with_suffix(".json")
        if log not in self.made and not (self.reuses_reports and log.exists()):
            log.parent.mkdir(exist_ok=True)
            report.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory() as scratch:
                # PostgreSQL's own user must reach its folder.
                Path(scratch).chmod(0o755)
                ran = subprocess.run(
                    [BINARY, "run", "--json", str(report), *command, *arguments],
                    env=environment(scratch),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
            log.write_bytes(ran.stdout)
            self.made.add(log)
        print(f"  {case.name}: {log}", file=sys.stderr, flush=True)
        if not report.exists():
            return None
        return {
            it["rule"]: it["detail"] if it["outcome"] == "fail" else ""
            for it in json.loads(report.read_text())["backends"][0]["results"]
            if it["outcome"] != "skip"
        }

    def catches(self, case: Case, selection: list[str]) -> bool | None:
        judged = self.run(case, case.buggy, selection)
        if judged is None:
            return None
        if not case.catch:
            return False
        rule, pattern = case.catch
        if not re.search(pattern, judged.get(rule, "")):
            return False
        if not case.fixed:
            return True
        sampling = [it for it in selection if it == "--quick"]
        mended = self.run(case, case.fixed, [*sampling, "--rule", rule]) or {}
        return rule in mended and not re.search(pattern, mended[rule])

    def measure(self, case: Case) -> Result:
        is_caught = self.catches(case, QUICK)
        if is_caught is None:
            return "unfit"
        if is_caught:
            return "quick"
        more = [f"--filter={it}" for it in case.more]
        return "more" if more and self.catches(case, more) else "missed"


def figure(title: str, results: list[Result | None]) -> str:
    count = Counter(results)
    return (
        f"{title}: {count['quick'] + count['more']} caught of {len(results) - count['unfit']} "
        f"that a binding fits, {count['quick']} by --quick; {count['unfit']} more do not fit"
    )


def show(results: list[tuple[Case, Result | None]]) -> None:
    print("| Report | Bug | First try | Now | Rule |\n|---|---|---|---|---|")
    for case, result in results:
        rule = f"`{case.catch[0]}`" if case.catch and result in ("quick", "more") else ""
        first = "known" if case.known else case.first
        print(f"| {case.report} | {case.bug} | {first} | {result} | {rule} |")
    print()
    print(figure("Unseen cases, first try", [it.first for it, _ in results if not it.known]))
    print(figure("Unseen cases, now", [result for it, result in results if not it.known]))
    print(figure("Known cases, now", [result for it, result in results if it.known]))
    print(figure("All cases, now", [result for _, result in results]))


def main() -> int:
    cases = read()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these cases")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--confirm", action="store_true", help="run the reproductions instead")
    mode.add_argument("--ci", action="store_true", help="a few cases, each by its own rule alone")
    mode.add_argument("--reuse", action="store_true", help="repeat no run that has a report")
    mode.add_argument("--recorded", action="store_true", help="print the catalogue's results")
    given = parser.parse_args()
    if unknown := set(given.names) - set(cases):
        parser.error(f"cases.toml has no {', '.join(sorted(unknown))}")
    chosen = [cases[it] for it in given.names] or [
        it for it in cases.values() if it.ci or not given.ci
    ]
    suite = Suite(given.reuse)
    if given.confirm:
        return int(not confirm(chosen))
    if given.ci:
        changed = [
            it for it in chosen if not (it.catch and suite.catches(it, ["--rule", it.catch[0]]))
        ]
    else:
        results = [(it, it.now if given.recorded else suite.measure(it)) for it in chosen]
        show(results)
        changed = [it for it, result in results if result != it.now]
    for case in changed:
        print(f"UNEXPECTED: the catalogue has {case.now} for {case.name}")
    return int(bool(changed))


if __name__ == "__main__":
    sys.exit(main())
