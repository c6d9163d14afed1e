import sys
from pathlib import Path

import pytest

WHOLE = "the-run-as-a-whole"


@pytest.fixture
def reports(pytester):
    """Runs the tests that `conformance` makes, and gives the report of each."""

    def run(adapter, *options):
        command = [sys.executable, str(Path(__file__).with_name(f"{adapter}.py"))]
        pytester.makepyfile(
            "from sessionproof.testing import conformance\n"
            f"test_store = conformance({command!r}, {options!r})"
        )
        found = pytester.inline_run().getreports("pytest_runtest_logreport")
        return {it.nodeid.split("[")[1][:-1]: it for it in found if it.when == "call"}

    return run


def test_a_store_with_most_capabilities_conforms_through_the_kit(reports):
    found = reports("relay")
    assert [report.longreprtext for report in found.values() if report.failed] == []
    assert found["fork.lineage"].passed
    assert found["tail.torn"].skipped
    assert "log-file" in found["tail.torn"].longreprtext


def test_a_broken_rule_fails_its_own_test_with_the_history(reports):
    found = reports("forgetful", "--rule", "log.order")
    assert [rule for rule, report in found.items() if report.failed] == ["log.order"]
    assert "commit" in found["log.order"].longreprtext


def test_a_known_failure_is_expected_to_fail(reports, tmp_path):
    known = tmp_path / "known.txt"
    known.write_text("log.order\n")
    found = reports("forgetful", "--rule", "log.order", "--known-failures", str(known))
    assert found["log.order"].wasxfail == "known failure"
    assert found[WHOLE].passed


def test_an_unmet_requirement_fails_the_run_as_a_whole(reports):
    found = reports("relay", "--rule", "fork.lineage", "--require", "power")
    assert [rule for rule, report in found.items() if report.failed] == [WHOLE]


def test_a_store_that_cannot_be_traced_is_skipped_where_it_needs_to_be(reports):
    rules = ["--rule", "lifecycle.missing-is-not-found", "--rule", "crash.connect"]
    found = reports("relay", *rules, "--durability", "process")
    assert found["lifecycle.missing-is-not-found"].passed
    for rule in ("crash.connect", WHOLE):
        assert found[rule].skipped
        assert "not measured" in found[rule].longreprtext


def test_an_adapter_that_cannot_start_fails_every_test(reports):
    found = reports("missing")
    assert all(report.failed for report in found.values())
    assert "missing.py" in found[WHOLE].longreprtext
