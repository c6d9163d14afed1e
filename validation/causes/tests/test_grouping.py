"""One mistake is one cause however it shows, and a second mistake does not take its place."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

STORE = Path(__file__).parents[1] / "store.py"


def causes(defects, rules, folder):
    report = folder / "report.json"
    command = [os.environ["SESSIONPROOF_BIN"], "run", "--seed=1", "--quick", "--json", report]
    command += [*(f"--rule={it}" for it in rules.split()), "--", sys.executable, STORE, defects]
    kit = STORE.parents[2] / "kits" / "python"
    environment = {**os.environ, "TMPDIR": str(folder), "PYTHONPATH": str(kit)}
    subprocess.run(command, env=environment, capture_output=True, check=False)
    found = json.loads(report.read_bytes())["backends"][0]["causes"]
    return {it["id"]: {*it["rules"]} for it in found}


@pytest.mark.parametrize(
    ("defect", "rules", "cause"),
    [
        (
            "delete-cascades",
            "log.places-every-write fork.outlives-source",
            "entries-not-found-with-delete-fork",
        ),
        (
            "falsy-value-deletes",
            "ids.keys payload.values values.falsy",
            "values-missing-with-unusual-payload",
        ),
        ("ids-fold-case", "ids.distinct ids.independent", "create-differs-with-unusual-id"),
        ("commit-creates", "lifecycle.no-silent-create generated.everything", "commit-unexpected"),
        (
            "reconnect-clears-metadata",
            "metadata.fields concurrency.annotate",
            "metadata-missing-with-annotate-reconnect",
        ),
        ("record-per-write", "crash.batch fault.multi-write", "not-atomic"),
    ],
)
def test_a_mistake_that_shows_in_several_ways_is_one_cause(defect, rules, cause, tmp_path):
    assert causes(defect, rules, tmp_path) == {cause: {*rules.split()}}


def test_shrinking_does_not_trade_a_fault_for_another(tmp_path):
    found = causes("commit-creates,reconnect-clears-metadata", "fault.reads", tmp_path)
    assert [*found] == ["metadata-missing-with-annotate-reconnect"]
