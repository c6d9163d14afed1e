"""Runs the whole suite on each planted defect, and counts the causes that its report gives.

SESSIONPROOF_BIN names the binary. Each line gives a defect and the ids of its causes.
"""

import argparse
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BINARY = os.environ.get("SESSIONPROOF_BIN", "sessionproof")
# Some sound bases never compact, and so fail this convention whatever is planted in them.
SKIPPED = ["age.deleted-leave-nothing"]


def defects() -> list[str]:
    lines = subprocess.check_output([BINARY, "selftest", "--list"], text=True).splitlines()
    return [line.split(":")[0] for line in lines if line.startswith("broken/")]


def causes(defect: str, reports: Path) -> list[str]:
    report = reports / f"{defect.removeprefix('broken/')}.json"
    skips = [f"--skip={rule}" for rule in SKIPPED]
    command = [BINARY, "run", "--seed=1", "--timeout=10", "--json", str(report), *skips, defect]
    # The folders of failed crash states are left in TMPDIR.
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, env=os.environ | {"TMPDIR": folder}, capture_output=True)
    backends = json.loads(report.read_bytes())["backends"] if report.exists() else []
    ids = [cause["id"] for backend in backends for cause in backend["causes"]]
    print(defect, *ids, flush=True)
    return ids


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="a folder for the JSON reports")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only each Nth defect")
    parser.add_argument("--first", type=int, default=0, metavar="K", help="from the Kth on")
    given = parser.parse_args()
    given.reports.mkdir(exist_ok=True)
    chosen = defects()[given.first :: given.every]
    with ThreadPoolExecutor(2) as pool:
        counts = [len(ids) for ids in pool.map(lambda it: causes(it, given.reports), chosen)]
    found = [count for count in counts if count]
    print(f"{found.count(1)} of {len(found)} defects gave one cause")
    print(f"{counts.count(0)} need a host, a server, an upgrade or a thorough run to fail")


if __name__ == "__main__":
    main()
