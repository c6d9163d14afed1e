"""Runs one reproduction, which needs no sessionproof: `python reproduce.py lg-8550`.

A reproduction gives what came and what was due. Exits with 1 if they differ, and with 2 if it
could not run. It works in the current folder, and on the scratch servers at POSTGRES_URL,
REDIS_URL and MONGODB_URL. Each imports for itself, since the releases share few names.
"""

import asyncio
import importlib
import inspect
import sys
import traceback

name = sys.argv[1]
try:
    module = importlib.import_module(f"on_{name.partition('-')[0]}")
    outcome = getattr(module, name.replace("-", "_"))()
    got, due = asyncio.run(outcome) if inspect.iscoroutine(outcome) else outcome
except Exception:
    traceback.print_exc()
    sys.exit(2)
print(f"expected {due!r}, got {got!r}")
sys.exit(int(got != due))
