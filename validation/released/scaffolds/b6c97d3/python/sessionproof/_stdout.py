"""Keeps stdout for the protocol."""

import functools
import os
import sys
from typing import BinaryIO


@functools.cache
def take_stdout() -> BinaryIO:
    """Return the real stdout, and send prints to stderr: those of C code and children too."""
    real = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Only now, so that earlier prints still in the buffer go to stderr as well.
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return real
