"""A small store to start from: a file for each session, replaced whole by every append."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self, session: str) -> list[Any]:
        try:
            return list(json.loads(self._path(session).read_bytes()))
        except FileNotFoundError:
            return []

    def append(self, session: str, items: list[Any]) -> None:
        path = self._path(session)
        draft = path.with_suffix(".tmp")
        draft.write_text(json.dumps(self.read(session) + items))
        sync(draft)
        draft.replace(path)
        sync(self.folder)

    def remove(self, session: str) -> None:
        self._path(session).unlink(missing_ok=True)
        sync(self.folder)

    def _path(self, session: str) -> Path:
        # An id may be any text, so it cannot be the file's name.
        return self.folder / f"{hashlib.sha256(session.encode()).hexdigest()}.json"
