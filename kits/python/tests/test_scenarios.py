"""The rules of specs/scenarios.md. Each binding's own scenarios are tested on its framework."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from client import BINARY
from sessionproof.testing import conformance

ADAPTER = [sys.executable, str(Path(__file__).with_name("journal.py"))]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(scenario, flaw, *own, options=()):
        report = tmp_path / "report.json"
        command = [BINARY, "run", "--seed=1", f"--filter=scenario.{scenario}", "--json", report]
        command += [*options, "--", *ADAPTER, flaw, *own]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if not report.exists():
            return ended.stderr
        store = json.loads(report.read_bytes())["backends"][0]
        prefix = f"scenario.{scenario}"
        results = {it["rule"].removeprefix(prefix).lstrip("."): it for it in store["results"]}
        failed = {name: it["evidence"]["id"] for name, it in results.items() if it.get("evidence")}
        return failed, results, store

    return run


def test_a_store_is_not_blamed_for_what_the_framework_repeats_on_any_store(run):
    _, results, store = run("order", "none")
    assert {name: it["outcome"] for name, it in results.items()} == dict.fromkeys(
        ["", "restart", "crash", "power"], "pass"
    )
    assert store["crashStates"] > 10


def test_what_fails_straight_through_has_one_cause_under_every_rule(run):
    failed, results, store = run("order", "shouts")
    assert len(failed) == 4
    assert len(store["causes"]) == 1
    assert "result[3]: expected 'shipped', got 'SHIPPED'" in results[""]["detail"]


@pytest.mark.parametrize(
    ("flaw", "rule", "cause", "level"),
    [
        ("forgets", "restart", "turn-wrong-result-with-new-process-order", "restart"),
        ("in-place", "crash", "written-in-place", "process"),
        ("never-syncs", "power", "renamed-before-sync", "power"),
    ],
)
def test_each_rule_finds_what_those_before_it_do_not(run, flaw, rule, cause, level):
    failed, _, store = run("order", flaw)
    assert next(iter(failed)) == rule
    assert failed[rule] == cause
    assert store["durability"]["failed"] == level


def test_an_effect_that_only_this_store_repeats_is_its_fault(run):
    failed, results, _ = run("shop", "buffers", "shop")
    assert "restart" not in failed
    assert "and it came 2 times" in results["crash"]["detail"]
    assert "no crash at that point does this" in results["crash"]["detail"]


def test_an_application_learns_what_a_kill_repeats_and_the_store_keeps_its_level(run):
    failed, results, store = run("shop", "none", "shop")
    assert set(failed) == {"effects-once", "approvals-once"}
    assert results["same-outcome"]["outcome"] == "pass"
    assert "the effect `paid` once, and it came 2 times" in results["effects-once"]["detail"]
    assert "the approval `approved` once" in results["approvals-once"]["detail"]
    assert all("the store is not at fault" in results[it]["detail"] for it in failed)
    assert store["durability"].get("failed") is None


def test_an_application_learns_that_a_kill_changes_its_outcome(run):
    failed, results, _ = run("resends", "none", "resends")
    assert set(failed) == {"same-outcome"}
    assert "expected 1 items, got 2 items" in results["same-outcome"]["detail"]
    assert results["effects-once"]["detail"] == "needs a turn with an effect"


def test_a_scenario_that_differs_from_itself_accuses_no_one(run):
    failed, results, _ = run("random", "none", "random")
    assert not failed
    assert "result is not the same in two runs" in results[""]["detail"]


def test_a_scenario_that_fails_on_any_store_is_not_measured_and_the_users_own_ends_the_run(run):
    _, results, _ = run("later", "none")
    assert {it["skipReason"] for it in results.values()} == {"unexercised"}
    assert "KeyError" in results[""]["detail"]
    assert "in-memory store: KeyError" in run("mistaken", "none", "mistaken")


@pytest.mark.parametrize(
    ("names", "words"), [(["Bad Name"], "lower-case"), (["shop", "shop"], "declared twice")]
)
def test_a_wrong_declaration_is_named(run, names, words):
    assert words in run("order", "none", *names)


def test_a_known_failure_names_a_scenarios_rule(run, tmp_path):
    (file := tmp_path / "known").write_text("scenario.resends.same-outcome\n")
    _, results, _ = run("resends.same", "none", "resends", options=["--known-failures", file])
    assert [it["outcome"] for it in results.values()] == ["known-failure"]


def test_each_rule_of_a_scenario_is_a_test_of_its_own():
    rules = conformance([*ADAPTER, "none", "shop"]).pytestmark[0].args[1]
    assert {"log.order", "scenario.order.crash", "scenario.shop.effects-once"} <= set(rules)
    assert "scenario.order.effects-once" not in rules
