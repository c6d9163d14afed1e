"""Durable file operations, and the lock that lets processes share a folder."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from defects import on

_MUTEX = threading.Lock()


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
        if on("short-write-ignored"):
            return


def _sync_file(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError:
        if not on("failed-sync-retried"):
            raise
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path, *, shared: bool = False) -> Iterator[None]:
    if on("lock-per-process"):
        with _MUTEX:
            yield
        return
    with _opened(folder, os.O_RDONLY) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def sync_folder(folder: Path) -> None:
    with _opened(folder, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


def read(path: Path) -> bytes | None:
    absent = OSError if on("unreadable-is-missing") else FileNotFoundError
    try:
        return path.read_bytes()
    except absent:
        return None


def overwrite(path: Path, data: bytes, *, sync: bool = True) -> None:
    with _opened(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as descriptor:
        _write_all(descriptor, data)
        if sync:
            _sync_file(descriptor)


def replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".draft")
    overwrite(draft, data, sync=not on("draft-unsynced"))
    if on("unlink-before-rename"):
        path.unlink(missing_ok=True)
    draft.replace(path)
    if not on("rename-unsynced"):
        sync_folder(path.parent)


def append(path: Path, end: int, data: bytes) -> None:
    """Add `data` at `end`, where the last whole record stops."""
    with _opened(path, os.O_WRONLY) as descriptor:
        if os.lseek(descriptor, 0, os.SEEK_END) > end and not on("torn-tail-kept"):
            os.ftruncate(descriptor, end)
            os.lseek(descriptor, end, os.SEEK_SET)
        try:
            _write_all(descriptor, data)
            if not on("append-unsynced"):
                _sync_file(descriptor)
        except OSError:
            # After a failed sync the bytes can be read, yet may never reach the disk.
            with suppress(OSError):
                os.ftruncate(descriptor, end)
            if not on("append-error-ignored"):
                raise
