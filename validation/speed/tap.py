"""`tap.py FOLDER COMMAND...` is that command's adapter, and notes each connection's requests.

A connection gets a folder in FOLDER, with its requests, and its place as it was when it connected.
"""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO


def pass_answers(answers: IO[bytes], connecting: dict[int, Path], open_: dict[str, Path]) -> None:
    for line in answers:
        if connecting and (answer := json.loads(line)).get("id") in connecting:
            open_[answer.get("result", {}).get("conn")] = connecting.pop(answer["id"])
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()


def main(folder: str, *command: str) -> None:
    connecting: dict[int, Path] = {}
    open_: dict[str, Path] = {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as adapter:
        assert adapter.stdin
        assert adapter.stdout
        threading.Thread(target=pass_answers, args=(adapter.stdout, connecting, open_)).start()
        for line in sys.stdin.buffer:
            request = json.loads(line)
            if request["method"] == "connect":
                notes = connecting[request["id"]] = Path(tempfile.mkdtemp(dir=folder))
                # Another connection may be changing the place.
                with contextlib.suppress(OSError):
                    shutil.copytree(request["params"]["dir"], notes / "place", symlinks=True)
            elif request["params"].get("conn") in open_:
                notes = open_[request["params"]["conn"]]
            else:
                notes = Path(folder)
            with (notes / "requests").open("ab") as requests:
                requests.write(line)
            adapter.stdin.write(line)
            adapter.stdin.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
