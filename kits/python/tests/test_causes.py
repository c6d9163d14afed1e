import json
import subprocess
import sys

from client import BINARY

ON_A_ROLLBACK_JOURNAL = """
import json, sqlite3
from sessionproof import serve

class Adapter:
    def __init__(self, place):
        self.db = sqlite3.connect(place.dir / "db")
        self.db.execute("CREATE TABLE IF NOT EXISTS log (session, entry)")
    def commit(self, session, writes):
        rows = [(session, json.dumps(it)) for it in writes]
        self.db.executemany("INSERT INTO log VALUES (?, ?)", rows)
        self.db.commit()
    def entries(self, session):
        rows = self.db.execute("SELECT entry FROM log WHERE session = ?", [session])
        return [json.loads(entry) for entry, in rows]
    def disconnect(self):
        self.db.close()

serve(Adapter, name="t", durability="power")
"""

SWALLOWS_A_FAILED_WRITE = """
import contextlib, json, os
from sessionproof import serve

class Adapter:
    def __init__(self, place):
        self.log, self.lock = place.dir / "log", place.dir / "lock"
    def commit(self, session, writes):
        self.lock.touch()
        with contextlib.suppress(OSError), open(self.log, "ab", buffering=0) as log:
            line = f"\\n{json.dumps([session, writes])}".encode()
            while line: line = line[log.write(line):]
        with contextlib.suppress(OSError):
            os.unlink(self.lock)
    def entries(self, session):
        found = []
        for line in self.log.read_bytes().split(b"\\n") if self.log.exists() else []:
            with contextlib.suppress(ValueError):
                found += [it for it in json.loads(line)[1] if json.loads(line)[0] == session]
        return found

serve(Adapter, name="t", durability="process")
"""


def causes(folder, source, rule):
    adapter, report = folder / "adapter.py", folder / "report.json"
    adapter.write_text(source)
    options = ["--seed=1", f"--rule={rule}", "--json", report]
    subprocess.run([BINARY, "run", *options, "--", sys.executable, adapter], check=False)
    return json.loads(report.read_bytes())["backends"][0]["causes"]


def test_the_unsynced_removal_of_a_journal_is_derived(tmp_path):
    [cause] = causes(tmp_path, ON_A_ROLLBACK_JOURNAL, "power.commit")
    assert cause["id"] == "folder-not-synced"
    assert cause["location"].endswith("adapter.py:12")


def test_the_write_is_named_and_not_the_removal_of_a_lock_that_failed_with_it(tmp_path):
    found = causes(tmp_path, SWALLOWS_A_FAILED_WRITE, "fault.commit")
    lines = {it["location"].rpartition(":")[2] for it in found if it["id"] == "error-ignored"}
    assert "12" in lines
    assert lines <= {"10", "12"}
