"""A version of sessionproof: its binary as it is shipped, and the adapters on its own kits."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = HERE / ".cache"
THIRD_PARTY = HERE.parent / "third-party"


@dataclass(frozen=True)
class Build:
    name: str
    source: Path

    @property
    def profile(self) -> str:
        """That of the binary in its wheel."""
        return "dist" if "[profile.dist]" in (self.source / "Cargo.toml").read_text() else "release"

    @property
    def binary(self) -> Path:
        return self.source / "target" / self.profile / "sessionproof"

    @property
    def adapters(self) -> Path:
        return CACHE / f"adapters-{self.name}"

    def environment(self, scratch: str) -> dict[str, str]:
        return os.environ | {"PYTHONPATH": str(self.source / "kits/python"), "TMPDIR": scratch}

    def rules(self) -> set[str]:
        listed = subprocess.check_output([self.binary, "rules", "--json"])
        return {it["id"] for it in json.loads(listed)}

    def made(self) -> "Build":
        command = ["cargo", "build", "--quiet", "--locked", "-p", "sessionproof-cli"]
        command += ["--profile", self.profile, "--target-dir", "target"]
        subprocess.run(command, cwd=self.source, check=True)
        # Node looks for packages beside a script's real path, so the scripts are copies.
        shutil.rmtree(self.adapters, ignore_errors=True)
        shutil.copytree(THIRD_PARTY / "timed", self.adapters)
        shutil.copy(THIRD_PARTY / "stores/deepseek_jsonl.mjs", self.adapters)
        (packages := self.adapters / "node_modules").mkdir()
        (packages / "sessionproof").symlink_to(self.source / "kits/node")
        (packages / "@deepseek-ai").symlink_to(THIRD_PARTY / "node_modules/@deepseek-ai")
        return self


def of_this_checkout() -> Build:
    return Build("checkout", ROOT).made()


def of_release(commit: str) -> Build:
    name = subprocess.check_output(["git", "rev-parse", "--short", commit], cwd=ROOT, text=True)
    source = CACHE / name.strip()
    if not source.exists():
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        source.mkdir(parents=True)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    return Build(source.name, source.resolve()).made()
