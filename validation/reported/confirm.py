"""Shows each bug on its release, and its absence from the fixed one, without sessionproof."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cases import HERE, Case, Release, prepare

COMMANDS = {
    "redis": "redis-server --dir {dir} --bind 127.0.0.1 --port {port}",
    "mongodb": "mongod --dbpath {dir} --bind_ip 127.0.0.1 --port {port} --nounixsocket",
}


@contextmanager
def postgres() -> Iterator[str]:
    script = HERE.parents[1] / ".ci/postgres"
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"CLUSTER_RECORD": f"{folder}/cluster"}
        url = subprocess.check_output([script, "start"], env=variables, text=True)
        try:
            yield url.strip()
        finally:
            subprocess.run([script, "stop"], env=variables, check=True)


@contextmanager
def server(kind: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = [it.format(dir=folder, port=port) for it in COMMANDS[kind].split()]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                while not is_listening(port):
                    if process.poll() is not None:
                        raise SystemExit(f"{command[0]} exited with {process.returncode}")
                    time.sleep(0.1)
                yield f"{kind}://127.0.0.1:{port}"
            finally:
                process.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def reproduce(case: Case, release: Release, due: int, urls: dict[str, str]) -> bool:
    script = prepare(release) / ("reproduce.mjs" if release.is_node else "reproduce.py")
    with tempfile.TemporaryDirectory() as folder:
        command = [release.runtime, str(script), case.name]
        ran = subprocess.run(
            command, cwd=folder, env=os.environ | urls, capture_output=True, text=True, timeout=300
        )
    # A script that cannot even start exits with 1 as well.
    is_due = ran.returncode == due and "expected " in ran.stdout
    print(f"{case.name} on {release.name}: {ran.stdout.strip()}", flush=True)
    if not is_due:
        print(f"UNEXPECTED: exit status {ran.returncode}\n{ran.stderr[-1000:]}")
    return is_due


def confirm(cases: list[Case]) -> bool:
    with ExitStack() as stack:
        urls = {
            f"{kind.upper()}_URL": stack.enter_context(
                server(kind) if kind in COMMANDS else postgres()
            )
            for kind in ("postgres", *COMMANDS)
            if any(f"--server {kind}" in it.options for it in cases)
        }
        outcomes = [
            reproduce(case, release, due, urls)
            for case in cases
            for release, due in ((case.buggy, 1), (case.fixed, 0))
            if release
        ]
    return all(outcomes)
