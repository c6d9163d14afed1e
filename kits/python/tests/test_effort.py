"""Work that a run spares itself, and that it must not."""

import json
import subprocess
import sys

import pytest
from client import BINARY
from test_causes import ON_A_ROLLBACK_JOURNAL

THROUGH_RANDOM_DRAFTS = """
import json, os, random, string
from sessionproof import serve

class Adapter:
    def __init__(self, place):
        self.dir = place.dir
    def commit(self, session, writes):
        draft = self.dir / "".join(random.choices(string.ascii_lowercase, k=12))
        draft.write_text(json.dumps(self.entries(session) + writes))
        os.replace(draft, self.dir / session)
    def entries(self, session):
        return json.loads(path.read_text()) if (path := self.dir / session).exists() else []

serve(Adapter, name="t", durability="process")
"""

DEAF_AFTER_A_FAILED_COMMIT = THROUGH_RANDOM_DRAFTS.replace(
    "serve(Adapter,",
    """
class Deaf(Adapter):
    has_failed = False
    def commit(self, session, writes):
        if not self.has_failed:
            self.has_failed = True
            super().commit(session, writes)
            self.has_failed = False

serve(Deaf,""",
)

AWAY_AMID_MANY_WRITES = THROUGH_RANDOM_DRAFTS.replace(
    "        os.replace(draft,",
    """
        log, away = self.dir / session, self.dir / "away"
        with open(self.dir / "progress", "wb", buffering=0) as progress:
            for number in range(1100):
                if number == 100 and log.exists():
                    log.rename(away)
                if number == 100 + WRITES and away.exists():
                    away.rename(log)
                progress.write(b".")
        os.replace(draft,""",
)

SYNCS_ALL_THAT_IT_WRITES = """
import json, os
from sessionproof import StoreError, serve

class Adapter:
    def __init__(self, place):
        self.dir, self.tried = place.dir, set()
    def save(self, session, entries):
        with open(self.dir / "draft", "w") as draft:
            draft.write(json.dumps(entries))
            draft.flush()
            os.fsync(draft.fileno())
        os.replace(draft.name, self.dir / session)
        folder = os.open(self.dir, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    def create(self, session):
        if (self.dir / session).exists():
            raise StoreError("already_exists", session)
        seems_done = session in self.tried and not (self.dir / "draft").exists()
        if not (TRUSTS_A_FAILED_CREATE and seems_done):
            self.tried.add(session)
            self.save(session, [])
        return {"id": session}
    def open(self, session):
        self.entries(session)
        return {"id": session}
    def commit(self, session, writes):
        is_new = session in self.tried and not (self.dir / session).exists()
        self.save(session, ([] if is_new else self.entries(session)) + writes)
    def entries(self, session):
        if not (path := self.dir / session).exists():
            raise StoreError("not_found", session)
        return json.loads(path.read_text())

serve(Adapter, name="t", durability="power", capabilities=["lifecycle"])
"""

SLOW_AT_FIRST = """
import time
from sessionproof import serve

class Adapter:
    def __init__(self, place):
        self.log = []
    def commit(self, session, writes):
        time.sleep(0 if self.log else 1.6)
        self.log += writes
    def entries(self, session):
        return self.log[:1000]

serve(Adapter, name="t", durability="none")
"""

COUNTS_ITS_STARTS = 'open(__file__ + ".starts", "a").write(".")\n'


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(source, *options, jobs=1):
        adapter, report = tmp_path / "adapter.py", tmp_path / "report.json"
        adapter.write_text(source)
        command = [BINARY, "run", "--seed=1", f"--jobs={jobs}", "--json", report, *options]
        subprocess.run([*command, "--", sys.executable, adapter], check=False)
        return json.loads(report.read_bytes())["backends"][0]

    return run


def test_a_draft_with_a_random_name_is_no_new_way_of_writing(run):
    [result] = run(THROUGH_RANDOM_DRAFTS, "--rule=fault.upkeep")["results"]
    assert result["detail"].endswith(" in 3 file calls")


def test_a_slow_adapter_gets_a_shorter_log_unless_more_is_asked_for(run, tmp_path):
    def result(*options):
        return run(SLOW_AT_FIRST, "--rule=log.many-commits", *options)["results"][0]

    assert result()["detail"].startswith("260 of 1100 commits")
    assert result("--thorough")["outcome"] == "fail"
    (tmp_path / "known").write_text("log.many-commits\n")
    assert result("--known-failures", tmp_path / "known")["outcome"] == "known-failure"


def test_more_rules_with_one_cause_start_no_more_processes(run, tmp_path):
    def starts(*rules):
        (count := tmp_path / "adapter.py.starts").write_text("")
        options = [f"--rule=power.{it}" for it in rules]
        [cause] = run(COUNTS_ITS_STARTS + ON_A_ROLLBACK_JOURNAL, "--quick", *options)["causes"]
        assert (cause["id"], len(cause["rules"])) == ("folder-not-synced", len(rules))
        return len(count.read_text())

    # Three are to replace those that the first rule has ended, or for a core that it left idle.
    assert starts("commit", "multi-write", "large", "batch", "upkeep") <= starts("commit") + 3


def test_rules_that_race_many_processes_share_them(run, tmp_path):
    source = COUNTS_ITS_STARTS + THROUGH_RANDOM_DRAFTS.replace('"t",', '"t", writers="many",')
    rules = ["--rule=concurrency.own-sessions", "--rule=concurrency.own-sessions-succeed"]
    assert {it["outcome"] for it in run(source, *rules, jobs=2)["results"]} == {"pass"}
    # Eight race, and each rule has one for its own reads.
    assert len((tmp_path / "adapter.py.starts").read_text()) <= 10


def test_a_failed_batch_is_followed_by_a_commit_however_much_it_may_have_left(run):
    [sound] = run(THROUGH_RANDOM_DRAFTS, "--rule=fault.batch")["results"]
    [broken] = run(DEAF_AFTER_A_FAILED_COMMIT, "--rule=fault.batch")["results"]
    assert (sound["outcome"], broken["outcome"]) == ("pass", "fail")


@pytest.mark.parametrize(("rule", "writes"), [("crash.large", 1), ("crash.batch", 60)])
def test_a_commit_of_over_a_thousand_calls_is_crashed_all_the_way_through(run, rule, writes):
    [result] = run(f"WRITES = {writes}" + AWAY_AMID_MANY_WRITES, f"--rule={rule}")["results"]
    assert result["outcome"] == "fail"
    assert "rename" in result["detail"]


@pytest.mark.parametrize(("trusts", "outcome"), [(False, "pass"), (True, "fail")])
def test_the_power_fails_after_a_retry_before_a_commit_can_cover_for_it(run, trusts, outcome):
    source = f"TRUSTS_A_FAILED_CREATE = {trusts}" + SYNCS_ALL_THAT_IT_WRITES
    [result] = run(source, "--rule=fault.create")["results"]
    assert result["outcome"] == outcome
