"""Checks the suite on real Redis and PostgreSQL servers.

Each case is one run, with the rules that it must fail. Any other failure counts against the suite.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
REDIS = ["--", sys.executable, str(HERE / "redis_store.py")]
ONE_TABLE = ["--", sys.executable, str(HERE / "postgres_store.py")]
SERVER_RULES = ["net.", "concurrency.scheduled", "crash.", "power."]
KILLED, CRASH, POWER = "crash.server-killed", "crash.commit", "power.commit"
SCHEDULED, ROWS = "concurrency.scheduled", "age.deleted-rows"


@dataclass(frozen=True)
class Case:
    name: str
    server: str
    store: list[str]
    passes: list[str] = field(default_factory=list)
    fails: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


def fault(name: str, *rules: str, timeout: int = 30) -> Case:
    store = ["--", sys.executable, str(HERE / "redis_faults.py"), name]
    return Case(f"fault/{name}", "redis", store, [], list(rules), ["--timeout", str(timeout)])


def sound(name: str, store: list[str], rules: list[str], is_soak: bool) -> Case:
    """A soak runs every rule that touches the server, and needs `power` to be measured."""
    every = [f"--filter={text}" for text in [*SERVER_RULES, "restart."]] + ["--require=power"]
    return Case(f"sound/{name}", name, store, rules, [], every if is_soak else [])


def cases(is_soak: bool) -> list[Case]:
    both = [KILLED, CRASH, POWER, "power.recovery", "net.recovers", f"{SCHEDULED}-connect", ROWS]
    return [
        sound("postgres", ["postgres"], [*both, "net.idle"], is_soak),
        sound("redis", REDIS, [*both, "net.lost-reply", "net.half-message", SCHEDULED], is_soak),
        Case("setting/durable", "postgres", ONE_TABLE, [KILLED, POWER]),
        Case("setting/fsync", "postgres -c fsync=off", ONE_TABLE, [KILLED, CRASH], [POWER]),
        Case("setting/async-commit", "postgres -c synchronous_commit=off", ONE_TABLE, [], [CRASH]),
        Case("setting/unlogged", "postgres", [*ONE_TABLE, "UNLOGGED"], [], [KILLED]),
        Case("setting/no-aof", "redis --appendonly no", REDIS, [], [KILLED, CRASH]),
        Case("setting/everysec", "redis --appendfsync everysec", REDIS, [KILLED], [POWER]),
        Case("fault/keeps-rows", "postgres", [*ONE_TABLE, "KEEPS-ROWS"], [], [ROWS]),
        fault("DeleteKeepsRows", ROWS),
        fault("Retries", "net.lost-reply"),
        fault("NoTransaction", "net.half-message"),
        fault("RequestForEachEntry", "net.lost-request"),
        fault("SwallowsErrors", "net.lost-request"),
        fault("FailedReadIsEmpty", "net.lost-reply"),
        fault("BrokenLinkIsRefusal", "net.lost-reply"),
        fault("DeleteInTwoSteps", "net.lost-request"),
        fault("ReadModifyWrite", SCHEDULED),
        fault("PopReadsAndTrims", SCHEDULED),
        fault("LockNeverExpires", "net.client-killed", timeout=5),
    ]


def is_as_due(case: Case, seed: int) -> bool:
    due = dict.fromkeys(case.passes, "pass") | dict.fromkeys(case.fails, "fail")
    # The folders of failed crash states are left in TMPDIR.
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [os.environ["SESSIONPROOF_BIN"], "run", "--seed", str(seed), *case.options]
        command += [f"--rule={rule}" for rule in due]
        command += ["--server", case.server, "--json", str(report), *case.store]
        environment = os.environ | {"TMPDIR": folder}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        is_right = ran.returncode == (1 if case.fails else 0)
        if is_right:
            results = json.loads(report.read_bytes())["backends"][0]["results"]
            outcomes = {it["rule"]: it["outcome"] for it in results}
            is_right = due.items() <= outcomes.items()
    verdict = "as due" if is_right else f"NOT AS DUE, which is {due}\n{ran.stdout}{ran.stderr}"
    print(f"{case.name}, seed {seed}: {verdict}", flush=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only cases whose name holds one of these")
    parser.add_argument("--soak", type=int, metavar="N", help="seeds 1 to N, with more rules")
    parser.add_argument("--at-once", type=int, default=2, help="runs side by side")
    given = parser.parse_args()
    names = given.names or [""]
    chosen = [it for it in cases(bool(given.soak)) if any(name in it.name for name in names)]
    if not chosen:
        parser.error("no case has such a name")
    runs = [(case, seed) for seed in range(1, (given.soak or 1) + 1) for case in chosen]
    with ThreadPoolExecutor(given.at_once) as pool:
        verdicts = list(pool.map(lambda run: is_as_due(*run), runs))
    print(f"{sum(verdicts)} of {len(verdicts)} runs were as due")
    return 0 if all(verdicts) else 1


sys.exit(main())
