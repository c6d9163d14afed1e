"""Runs the suite from pytest, with a test for each rule."""

import functools
import json
import os
import shutil
import subprocess
import sysconfig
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
    untraced: str | None


def _find_binary() -> str:
    """The wheel's own comes before one on PATH, so an environment need not be activated."""
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    installed = shutil.which("sessionproof", path=folders)
    return os.environ.get("SESSIONPROOF_BIN") or installed or "sessionproof"


def _rule_ids(binary: str, command: _Arguments, host: bool) -> list[str]:
    """An adapter that does not start has no scenarios, and then the run says what is wrong."""
    listing = [binary, "rules", "--json"]
    try:
        asked = None if host else subprocess.run([*listing, "--", *command], capture_output=True)
        rules = json.loads((asked and asked.stdout) or subprocess.check_output(listing))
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
        store = json.loads(file.read_bytes())["backends"][0] if file.exists() else {}
    results = {result["rule"]: result for result in store.get("results", [])}
    any_ran = any(result["outcome"] != "skip" for result in results.values())
    untraced = store.get("untraced") if run.returncode == 2 and any_ran else None
    output = f"sessionproof ended with {run.returncode}:\n{run.stdout}{run.stderr}"
    return _Run(
        run.returncode, output, results if untraced or run.returncode != 2 else {}, untraced
    )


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
    if run.untraced:
        pytest.skip(f"not measured: {run.untraced}")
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
    binary = _find_binary()
    rules = _rule_ids(binary, command, host)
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
