"""The package as others install it."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_built_wheel_runs_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", ROOT], check=True)
    script = "import fastes; print(fastes.__file__, fastes.grid_search(range(30), 3).best.trend[0])"
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(tmp_path / "site" / "fastes" / "__init__.py"), "add"]
    assert (tmp_path / "site" / "fastes" / "py.typed").exists()
    assert (tmp_path / "site" / "fastes" / "methods" / "blend" / "weights.npz").exists()
    assert not (tmp_path / "site" / "training").exists()
