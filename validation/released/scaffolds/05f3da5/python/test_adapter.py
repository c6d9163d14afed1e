"""A pytest test for each rule."""

import sys
from pathlib import Path

from sessionproof.testing import conformance

test_store = conformance([sys.executable, Path(__file__).with_name("adapter.py")])
