"""Runs the suite from pytest, with a test for each rule."""

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

__all__ = ["conformance"]

_WHOLE_RUN = "the-run-as-a-whole"
_ACCEPTED = ("pass", "skip", "known-failure")
_Arguments = Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class _Run:
    status: int
    output: str
    results: dict[str, dict[str, str]]


def _rule_ids(binary: str, host: bool) -> list[str]:
    try:
        rules = json.loads(subprocess.check_output([binary, "rules", "--json"]))
    except (OSError, subprocess.CalledProcessError) as cause:
        advice = "put sessionproof on PATH, or its path in SESSIONPROOF_BIN"
        raise RuntimeError(f"cannot list the rules with {binary}; {advice}") from cause
    return [rule["id"] for rule in rules if rule["id"].startswith("host.") == host]


def _run_suite(binary: str, command: _Arguments, options: _Arguments) -> _Run:
    with tempfile.TemporaryDirectory(prefix="sessionproof-report-") as folder:
        file = Path(folder, "report.json")
        run = subprocess.run(
            [binary, *options, "--json", file, "--", *command],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        ran = run.returncode != 2 and file.exists()
        results = json.loads(file.read_bytes())["backends"][0]["results"] if ran else []
    output = f"sessionproof ended with {run.returncode}:\n{run.stdout}{run.stderr}"
    return _Run(run.returncode, output, {result["rule"]: result for result in results})


def _judge_rule(run: _Run, rule: str) -> None:
    result = run.results.get(rule)
    if result is None:
        pytest.skip("not selected by the options of this run")
    if result["outcome"] not in _ACCEPTED:
        pytest.fail(f"{result['outcome']}: {rule}\n{result['detail']}", pytrace=False)
    if result["outcome"] == "skip":
        pytest.skip(result["detail"])
    if result["outcome"] == "known-failure":
        pytest.xfail("known failure")


def _judge_whole(run: _Run, rules: list[str]) -> None:
    """Fail for what no other test shows: an unmet `--require`, or a failed rule from `--spec`."""
    failed = {rule for rule, result in run.results.items() if result["outcome"] not in _ACCEPTED}
    if run.status != 0 and not (failed and failed.issubset(rules)):
        pytest.fail(run.output, pytrace=False)


def conformance(
    command: _Arguments, options: _Arguments = (), *, host: bool = False
) -> Callable[[str], None]:
    """Return a parametrized test. The first of its cases to start runs the whole suite.

        test_store = conformance([sys.executable, "adapter.py"], ["--level", "safety"])

    Args:
        command: The adapter's command line.
        options: More options for `sessionproof run`.
        host: The adapter serves a host, for `sessionproof host`.
    """
    binary = os.environ.get("SESSIONPROOF_BIN") or "sessionproof"
    rules = _rule_ids(binary, host)
    arguments = ["host" if host else "run", *options]
    run_once = functools.cache(lambda: _run_suite(binary, command, arguments))

    @pytest.mark.parametrize("rule", [*rules, _WHOLE_RUN])
    def test(rule: str) -> None:
        run = run_once()
        if not run.results:
            pytest.fail(run.output, pytrace=False)
        if rule == _WHOLE_RUN:
            _judge_whole(run, rules)
        else:
            _judge_rule(run, rule)

    return test
