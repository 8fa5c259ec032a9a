"""`fastes compile` reaches every kernel, and says so if it cannot keep them."""

import re
import subprocess
import sys
from pathlib import Path

from commands import run

import fastes
from fastes.cli import warming

SCRIPT = """
from fastes.cli.warming import compile_all
from fastes.jit.caching import Cache

def load_overload(self, *arguments, load=Cache.load_overload):
    print(self._name)
    return load(self, *arguments)

Cache.load_overload = load_overload
compile_all(1)
"""


def test_every_kernel_is_reached():
    sources = "".join(path.read_text() for path in Path(fastes.__file__).parent.rglob("*.py"))
    kernels = set(re.findall(r"^@kernel\ndef (\w+)", sources, re.MULTILINE))
    reached = set(subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split())
    assert len(kernels) > 50 and kernels - reached == set()


def test_a_cache_that_cannot_be_written_is_an_error(monkeypatch):
    monkeypatch.setattr(warming, "_run", lambda job: [OSError("No space left on device")])
    assert "No space left on device. Set NUMBA_CACHE_DIR" in run("compile --jobs 1", 1).stderr
