"""The catalogue in cases.toml, and the environments that its releases are installed in."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import Literal

import tomllib

HERE = Path(__file__).resolve().parent
KITS = HERE.parents[1] / "kits"
CACHE = (HERE / ".cache").resolve()
Result = Literal["quick", "more", "missed", "unfit"]


@dataclass(frozen=True)
class Release:
    name: str
    pins: str
    day: date | None = None

    @property
    def is_node(self) -> bool:
        return "@" in self.pins

    @property
    def folder(self) -> Path:
        return CACHE / "releases" / self.name

    @property
    def runtime(self) -> str:
        return "node" if self.is_node else str(self.folder / "bin/python")


@dataclass(frozen=True)
class Case:
    name: str
    report: str
    bug: str
    buggy: Release
    adapter: str
    fixed: Release | None = None
    options: str = ""
    more: list[str] = field(default_factory=list)
    catch: tuple[str, str] | None = None
    known: bool = False
    first: Result | None = None
    now: Result | None = None
    ci: bool = False


def read() -> dict[str, Case]:
    found = tomllib.loads((HERE / "cases.toml").read_text())
    releases = {name: Release(name, **it) for name, it in found["releases"].items()}
    return {
        name: Case(name, **it | {key: releases[it[key]] for key in ("buggy", "fixed") if key in it})
        for name, it in found["cases"].items()
    }


def install(release: Release) -> None:
    folder, pins = release.folder, release.pins.split()
    if release.is_node:
        folder.mkdir(parents=True)
        versions = dict(it.rsplit("@", 1) for it in pins)
        # The overrides keep a store from bringing another copy of what is pinned.
        package = {"dependencies": versions, "overrides": versions}
        (folder / "package.json").write_text(json.dumps(package))
        command = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run(command, cwd=folder, check=True)
    else:
        uv = ["uv", "--quiet", "--cache-dir", str(CACHE / "uv")]
        subprocess.run([*uv, "venv", str(folder)], check=True)
        until = f"--exclude-newer={release.day}T23:59:59Z"
        subprocess.run([*uv, "pip", "install", "--python", str(folder), until, *pins], check=True)


@cache
def prepare(release: Release) -> Path:
    """Installs the release unless it is there, and gives a folder of scripts that can import it."""
    stamp = release.folder / "installed"
    if not stamp.exists() or stamp.read_text() != repr(release):
        shutil.rmtree(release.folder, ignore_errors=True)
        install(release)
        stamp.write_text(repr(release))
    # Node looks for packages beside a script's real path, so these are copies, the kit too.
    scripts = release.folder / "scripts"
    for source in ("../third-party/stores", "adapters", "reproductions"):
        shutil.copytree(HERE / source, scripts, dirs_exist_ok=True)
    if release.is_node:
        kit = release.folder / "node_modules/sessionproof"
        shutil.rmtree(kit, ignore_errors=True)
        shutil.copytree(KITS / "node", kit, ignore=shutil.ignore_patterns("node_modules"))
    return scripts


def environment(scratch: str) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": str(KITS / "python"), "TMPDIR": scratch}
