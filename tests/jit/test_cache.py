"""The cache of compiled code, tried on tiny kernels that are added to a copy of the package."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastes
from fastes.jit import caching
from fastes.jit.processors import FAMILIES, family_of

TINY = {
    "tiny/__init__.py": "",
    "tiny/kernels.py": """
from numba import types
from numba.extending import intrinsic
from fastes.jit.compiling import compile_cfunc, kernel, subroutine
from fastes.jit.lanes import WIDTH
from fastes.tiny import (
    parts,
)

@kernel
def scale(values, at):
    return parts.scaled(values[at])

@kernel
def width():
    return WIDTH

@intrinsic
def never_inline(_):
    return types.none(), lambda _, builder, *__: builder.function.attributes.add("noinline")

@subroutine
def gain_of(rows):
    never_inline()  # As befalls a large part: its kernels then find it by name.
    return rows[0]["gain"]

@kernel
def gain(rows):
    return gain_of(rows)

def adder(amount):
    def add(x):
        return x + amount
    return compile_cfunc(add, types.int64(types.int64), f"_{amount}")
""",
    "tiny/parts.py": """
from fastes.jit.compiling import inlined
from fastes.tiny_factor import FACTOR

@inlined
def scaled(x):
    return FACTOR * x
""",
    "tiny_factor.py": "FACTOR = 2\n",
}
SCRIPT = """
import numpy as np
from numba.core import event
from fastes.tiny.kernels import adder, gain, scale, width
{setup}
with event.install_recorder("numba:run_pass") as passes:
    print({call}, "compiled" if passes.buffer else "loaded")
"""


class Install:
    """A copy of the package with no cache, and a home folder of its own."""

    def __init__(self, folder):
        self.folder, self.package, self.home = folder, folder / "fastes", folder / "home"
        shutil.copytree(Path(fastes.__file__).parent, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        (self.package / "tiny").mkdir()
        for name, text in TINY.items():
            (self.package / name).write_text(text)

    def start(self, *arguments, **environment):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
        environment = inherited | {"HOME": str(self.home), "PYTHONDONTWRITEBYTECODE": "1"} | environment
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([sys.executable, *arguments], cwd=self.folder, env=environment, **pipes)

    def run(self, call="scale(np.arange(5), 3)", setup="", **environment):
        return printed(self.start("-c", SCRIPT.format(call=call, setup=setup), **environment))

    def entries(self):
        return sorted(self.folder.rglob("*.nbc"))


def printed(process):
    return process.communicate()[0].strip()


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_processes_that_start_together_fill_one_cache(install):
    scripts = [SCRIPT.format(call=f"scale(np.arange(5), 3), adder({n}).ctypes(10)", setup="") for n in (1, 2)]
    processes = [install.start("-c", script) for script in scripts]
    assert [printed(process) for process in processes] == ["6 11 compiled", "6 12 compiled"]
    assert install.run("scale(np.arange(5), 3), adder(1).ctypes(10), adder(2).ctypes(10)") == "6 11 12 loaded"


def test_an_edit_compiles_afresh_only_if_the_kernel_can_reach_it(install):
    assert install.run() == "6 compiled"
    (install.package / "tiny" / "unused.py").write_text("")
    (install.package / "datasets.py").write_text("")
    assert install.run() == "6 loaded"
    (install.package / "tiny_factor.py").write_text("FACTOR = 3\n")
    assert install.run() == "9 compiled"


def test_code_is_saved_under_the_sources_that_were_imported(install):
    assert install.run(setup="open('fastes/tiny_factor.py', 'w').write('FACTOR = 3')") == "6 compiled"
    assert install.run() == "9 compiled"


def test_the_sources_of_a_module_are_all_that_python_imports_for_it():
    root = Path(fastes.__file__).parent
    modules = [
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in sorted(root.rglob("*.py"))
        if "\n@kernel\n" in path.read_text("utf-8")
    ]
    script = (
        f"import sys, {', '.join(modules)}; print(*(n for n, m in sys.modules.items() if '__path__' not in dir(m)))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root.parent, text=True).split()
    packages = {module.rpartition(".")[0] for module in modules}  # Python runs them, but kernels cannot reach them.
    covered = {name for module in (*modules, *packages) for name in caching.source_digests(module)}
    assert covered >= {name for name in loaded if name.startswith("fastes.")} > set(modules)


def test_damaged_entries_are_compiled_afresh_and_heal(install):
    call = "[adder(n).ctypes(10) for n in range(5)], scale(np.arange(5), 3)"
    assert install.run(call) == "[10, 11, 12, 13, 14] 6 compiled"
    empty, cut, foreign, swapped, flipped, zeroed = install.entries()
    empty.write_bytes(b"")
    swapped.write_bytes(cut.read_bytes())
    cut.write_bytes(cut.read_bytes()[:-1])
    foreign.write_text("not an entry")
    for path, damage in (flipped, b"\xff\x55"), (zeroed, bytes(1000)):
        with path.open("r+b") as file:
            file.seek(500)
            file.write(damage)
    damaged = {path: path.read_bytes() for path in install.entries()}
    assert install.run(call) == "[10, 11, 12, 13, 14] 6 compiled"
    assert all(path.read_bytes() != before for path, before in damaged.items())
    assert install.run(call) == "[10, 11, 12, 13, 14] 6 loaded"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It names features of x86.")
def test_each_kind_of_processor_has_its_own_entries(install):
    # The kernel only returns a constant, so it runs here whatever it was compiled for.
    kinds = [{"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": each} for each in ("", "+avx")]
    assert [install.run("width()", **kind) for kind in kinds * 2] == [
        *("8 compiled", "16 compiled"),
        *("8 loaded", "16 loaded"),
    ]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It names features of x86.")
def test_a_wheel_s_entries_load_only_on_processors_of_their_family(install):
    v3, v4 = FAMILIES.values()
    assert install.run("width()", NUMBA_CPU_NAME="x86-64-v3", NUMBA_CPU_FEATURES=v3) == "16 compiled"
    (entry,) = install.entries()
    entry.parent.rename(install.package / "jit" / "compiled")
    others = [f"{v3},+sha", v3.replace("+fma", "-fma"), v4]
    found = [install.run("width()", NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=each) for each in others]
    assert found == ["16 loaded", "16 compiled", "32 compiled"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_processor_that_lacks_any_instruction_is_not_of_the_family(family):
    features = FAMILIES[family].split(",")
    assert family_of(features) == family
    for lacking in features:
        assert family_of([each for each in features if each != lacking]) != family
        assert family_of([*features, f"-{lacking[1:]}"]) != family


def test_bounds_checking_is_not_lost_to_a_warm_cache(install):
    call = "scale(np.arange(5)[:2], 3)"
    assert install.run(call) == "6 compiled"
    assert "IndexError" in install.run(call, NUMBA_BOUNDSCHECK="1")


def test_record_layouts_have_entries_of_their_own_in_any_process(install):
    first = "gain(np.array([(1, 2)], [('gain', 'f8'), ('loss', 'f8')]))"
    second = "gain(np.array([(1, 2)], [('loss', 'f8'), ('gain', 'f8')]))"
    assert [install.run(first), install.run(second)] == ["1.0 compiled", "2.0 compiled"]
    assert install.run(f"{second}, {first}") == "2.0 1.0 loaded"


def test_a_read_only_install_uses_the_cache_that_is_there(install):
    assert install.run() == "6 compiled"
    (entry,) = install.entries()
    assert entry.stat().st_mode == (install.package / "tiny_factor.py").stat().st_mode  # Others may read it too.
    # File modes do not stop root, so the process refuses its own writes.
    read_only = """
import os, sys
def refuse(name, details):
    if name == "os.mkdir" or (name == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
        raise PermissionError(13, "Read-only file system")
sys.addaudithook(refuse)
"""
    assert install.run(setup=read_only) == "6 loaded"
    assert install.run("adder(1).ctypes(10)", read_only) == "11 compiled"
    assert install.entries() == [entry]


def test_the_users_folder_stands_in_for_one_that_cannot_be_written(install):
    (install.package / "tiny" / "__pycache__").touch()  # A file in the folder's place stops even root.
    assert [install.run(), install.run()] == ["6 compiled", "6 loaded"]
    assert [path.is_relative_to(install.home) for path in install.entries()] == [True]


def test_numba_cache_dir_takes_the_place_of_the_folder_beside_the_package(install):
    assert install.run() == "6 compiled"
    chosen = install.folder / "chosen"
    assert [install.run(NUMBA_CACHE_DIR=str(chosen)) for _ in range(2)] == ["6 compiled", "6 loaded"]
    assert len(list(chosen.rglob("*.nbc"))) == 1


def test_a_full_disk_costs_only_the_cache_and_leaves_no_litter(install):
    before = {path for path in install.folder.rglob("*") if path.is_file()}
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert install.run(setup=full) == "6 compiled"
    assert (
        install.run("width() > 0, len(caching.UNSAVED)", f"{full}; from fastes.jit import caching") == "True 1 compiled"
    )
    assert {path for path in install.folder.rglob("*") if path.is_file()} == before


def test_a_search_on_a_plain_processor_with_no_writable_cache(install):
    options = "trend=None, alpha=0.5, windows=1, initial='simple'"
    call = f"fastes.grid_search([1, 2, 4, 7, 11, 16], 1, {options}).best.score[0]"
    nowhere = str(install.package / "py.typed")
    found = install.run(call, "import fastes", NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=nowhere, HOME=nowhere)
    assert (found, install.entries()) == ("8.0625 compiled", [])


def test_numba_disable_jit_gets_a_message(install):
    last_line = install.run(NUMBA_DISABLE_JIT="1").splitlines()[-1]
    assert last_line.startswith("ValueError: fastes cannot run with NUMBA_DISABLE_JIT set")
    (install.folder / "sales.csv").write_text("y\n1\n2\n3\n")
    command = install.start("-m", "fastes", "forecast", "sales.csv", "--horizon", "1", NUMBA_DISABLE_JIT="1")
    assert printed(command) == last_line.replace("ValueError", "Error")
    assert command.returncode == 1
