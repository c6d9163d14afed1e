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


def test_the_unsynced_removal_of_a_journal_is_derived(tmp_path):
    adapter, report = tmp_path / "adapter.py", tmp_path / "report.json"
    adapter.write_text(ON_A_ROLLBACK_JOURNAL)
    options = ["--seed=1", "--rule=power.commit", "--json", report]
    subprocess.run([BINARY, "run", *options, "--", sys.executable, adapter], check=False)
    [cause] = json.loads(report.read_bytes())["backends"][0]["causes"]
    assert cause["id"] == "folder-not-synced"
    assert cause["location"].endswith("adapter.py:12")
