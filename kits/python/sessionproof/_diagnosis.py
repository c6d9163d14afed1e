"""What the harness needs to explain a failure: the store's own lines, stacks and versions."""

import contextlib
import functools
import os
import platform
import sys
import sysconfig
import threading
import traceback
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

# The recorder reads what is written to this descriptor, which is not open.
_NOTES = 2_000_000_000
_KIT = f"{Path(__file__).resolve().parent}{os.sep}"
_STANDARD_LIBRARY = f"{Path(sysconfig.get_path('stdlib')).resolve()}{os.sep}"
# Their methods touch no file.
_IN_MEMORY = (str, bytes, dict, set, deque)
_told = threading.local()


@functools.cache
def _shown(file: str) -> str | None:
    """The name to show for a source file, unless it belongs to Python or to this kit."""
    path = str(Path(file).resolve())
    if file.startswith("<") or path.startswith(_KIT):
        return None
    for packages in ("site-packages", "dist-packages"):
        if f"{os.sep}{packages}{os.sep}" in path:
            return path.rpartition(f"{os.sep}{packages}{os.sep}")[2]
    if path.startswith(_STANDARD_LIBRARY):
        return None
    return path.removeprefix(f"{Path.cwd()}{os.sep}")


def _own_line(innermost_first: Iterable[tuple[FrameType, int]]) -> str | None:
    lines = ((_shown(frame.f_code.co_filename), line) for frame, line in innermost_first)
    return next((f"{file}:{line}" for file, line in lines if file), None)


def _before_native_call(frame: FrameType, event: str, function: object) -> None:
    if event == "c_call" and not isinstance(getattr(function, "__self__", None), _IN_MEMORY):
        # Not `_own_line`: this runs millions of times, and a line's number is slow to find.
        while frame.f_back and not _shown(frame.f_code.co_filename):
            frame = frame.f_back
        file = _shown(frame.f_code.co_filename)
        line = f"{file}:{frame.f_lineno}" if file else ""
        if line != getattr(_told, "line", None):
            _told.line = line
            with contextlib.suppress(OSError):
                os.write(_NOTES, f"thread {line}".encode(errors="replace"))


def is_diagnosing() -> bool:
    """Whether the harness started this process to explain a failure."""
    return "SESSIONPROOF_DIAGNOSE" in os.environ


def tell_source_lines() -> None:
    """From now on, tell the recorder which line each thread is at. This is slow."""
    threading.setprofile(_before_native_call)
    sys.setprofile(_before_native_call)


def versions() -> dict[str, str]:
    """Those of Python, and of each installed package that has been imported."""
    from importlib import metadata  # Slow to import, and seldom needed.

    providers = metadata.packages_distributions().items()
    used = {name for module, names in providers if module in sys.modules for name in names}
    packages = {name: metadata.version(name) for name in used if name}
    return {platform.python_implementation(): platform.python_version(), **packages}


def describe(error: BaseException) -> dict[str, str | None]:
    """The stack of an exception and of its causes, and the store's line that it came from."""
    described = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = described
    while link is not None:
        link.stack[:] = [it for it in link.stack if not it.filename.startswith(_KIT)]
        link = link.__cause__ or link.__context__
    root, seen = error, {id(error)}
    while root.__cause__ is not None and id(root.__cause__) not in seen:
        root = root.__cause__
        seen.add(id(root))
    lines = (_own_line(reversed(list(traceback.walk_tb(it.__traceback__)))) for it in (root, error))
    return {"stack": "".join(described.format()), "location": next(filter(None, lines), None)}
