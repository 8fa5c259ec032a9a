"""Under NUMBA_BOUNDSCHECK=1, an index past the end fails in every kind of compiled function."""

import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from numba import types
from fastes.jit import compiling

def third(values):
    return values[2]

def through(part):
    return compiling.kernel(lambda values: part(values))

TABLE = np.zeros(2)

def look_up(at):
    return TABLE[at]

values = np.zeros(3)[:2]
parts = compiling.subroutine(third), compiling.inlined(third)
for kernel in compiling.kernel(third), *map(through, parts):
    try:
        kernel(values)
    except IndexError:
        print("raised")

sys.unraisablehook = lambda report: print("reported", report.exc_type.__name__)
compiling.compile_cfunc(look_up, types.float64(types.intp), "").ctypes(2)
"""


def test_kernels_and_their_helpers_raise_and_cfuncs_report():
    """A cfunc cannot raise. Pytest's settings turn its report into a failure."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert printed.splitlines() == ["raised"] * 3 + ["reported IndexError"]
