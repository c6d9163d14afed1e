import itertools
import json
import os
import subprocess
from subprocess import PIPE

BINARY = os.environ.get("SESSIONPROOF_BIN") or "sessionproof"


class Client:
    """An adapter's process."""

    def __init__(self, *command):
        self.process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        self.ids = itertools.count(1)

    def line(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        return json.dumps(request, ensure_ascii=False) + "\n"

    def send(self, text):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        return self.send(self.line(method, **params))

    def close(self):
        """The exit status and stderr."""
        _, stderr = self.process.communicate()
        return self.process.returncode, stderr.decode()
