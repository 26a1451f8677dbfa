"""Serves a Python subject to the oracle, which starts this as `worker.py FILE NAME`.

With a further argument, `policy`, it serves an eviction policy to the reference.
"""

import sys
from pathlib import Path

# In a wheel the package is importable already. Elsewhere it lies beside this script.
sys.path[0] = str(Path(__file__).with_name("python"))

try:
    from scissorhands import _loader, _policy_loader
except ImportError as error:
    sys.exit(
        f"{sys.executable}: {error}. A Python subject needs Python 3.10 and NumPy; "
        "install them, or name another Python in SCISSORHANDS_PYTHON"
    )

main = _policy_loader.main if sys.argv[3:] == ["policy"] else _loader.main
main(Path(sys.argv[1]), sys.argv[2])
