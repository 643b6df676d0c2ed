"""The applications of examples/, as Gridloom and each peer run them.

Each module but `cases` and `formulas` has a function for every application that it can run. That
takes a `Size`, sets up the inputs, and returns a `Run`.
"""

import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
sys.path += [str(EXAMPLES / name) for name in ("cavity", "inference", "nas_cg", "two_stream")]
