"""The programs in programs.toml, and how each is installed from its makers' package."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
INSTALLED = HERE / ".programs"


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    version: str
    api: str
    kept_in: str
    runs: list[str]
    npm: str = ""
    pypi: str = ""
    commands: str = ".bin"

    def install(self) -> Path:
        """Installs it unless that was done before. Returns the folder that has its command."""
        folder = INSTALLED / f"{self.name}-{self.version}"
        if self.npm:
            commands = folder / "node_modules" / self.commands
            npm = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
            steps = [[*npm, "--prefix", str(folder), f"{self.npm}@{self.version}"]]
        else:
            commands = folder / "bin"
            pinned = f"{self.pypi}=={self.version}"
            steps = [
                ["uv", "venv", "--quiet", "--clear", "--python", ">=3.12", str(folder)],
                ["uv", "pip", "install", "--quiet", "--python", str(folder), pinned],
            ]
        stamp = folder / ".installed"
        if not stamp.exists():
            for step in steps:
                subprocess.run(step, check=True)
            stamp.touch()
        return commands


PROGRAMS = [
    Program(name, **fields)
    for name, fields in tomllib.loads((HERE / "programs.toml").read_text(encoding="utf-8")).items()
]
