"""`python -m sessionproof adapter.py` takes stdout before the adapter's imports can print."""

import runpy
import sys
from pathlib import Path

from ._stdout import take_stdout

if len(sys.argv) < 2:
    sys.exit("usage: python -m sessionproof ADAPTER.py [ARGUMENT...]")
take_stdout()
del sys.argv[0]
sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
runpy.run_path(sys.argv[0], run_name="__main__")
