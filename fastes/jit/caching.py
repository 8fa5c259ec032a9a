"""A cache of compiled kernels on disk.

Each entry is one file. Its name is a hash of everything that decides the machine code: the source of the kernel's
module and of all that it imports, the argument types, the processor, and numba's version and settings. It starts with a
checksum.

There is no index, so processes and machines can share a folder. An entry that is missing, unreadable or damaged is
compiled again, and a failure to write one is ignored. Numba's own cache promises none of this, and it misses an edit to
a function or a constant in another file.

A wheel from `scripts/build` also carries entries for whole families of processors. They are read like any other.
"""

import hashlib
import pickle
import re
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import config
from numba.core import serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

import fastes
from fastes.jit import processors

ROOT = Path(fastes.__file__).parents[1]
SHIPPED = Path(__file__).with_name("compiled")
IMPORT = re.compile(r"(?:from|import) (fastes[\w.]*)(?: import (\([^)]*|.*))?")
# The suffix names Python's binary interface. That of numpy changes only with its major version.
VERSIONS = EXTENSION_SUFFIXES[0], numba.__version__, llvmlite.__version__, np.__version__.partition(".")[0]
# Those of numba's settings that change the machine code.
SETTINGS = "BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML", "DEBUGINFO_DEFAULT", "JIT_COVERAGE"
CHECKSUM_SIZE = hashlib.sha256().digest_size
UNSAVED: list[OSError] = []  # Why entries could not be written.


class Cache(NullCache):
    """The cache entries of one function. Numba calls the two public methods."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__
        self._sources = source_digests(self._module)  # Now, not on first use: by then the files may hold other code.
        self._beside = Path(function.__code__.co_filename).with_name("__pycache__")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._places_to_read(signature, context):
            if entry := _read(path):
                return CompileResult._rebuild(context, *pickle.loads(entry))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A function with no source file has no key, and dynamic globals are addresses that hold in this process only.
        if self._module not in self._sources or compiled.library.has_dynamic_globals:
            return
        entry = serialize.dumps(compiled._reduce())
        name = self._file_name(signature, compiled.target_context.codegen().magic_tuple())
        for folder in self._folders():
            try:
                return _write(folder / name, entry)
            except OSError as error:
                failure = error
        UNSAVED.append(failure)

    def _places_to_read(self, signature: Any, context: Any) -> Iterator[Path]:
        system, *_ = processor = context.codegen().magic_tuple()
        name = self._file_name(signature, processor)
        yield from (folder / name for folder in self._folders())
        if family := processors.FAMILY:
            yield SHIPPED / self._file_name(signature, (system, family, processors.FAMILIES[family]))

    def _folders(self) -> list[Path]:
        """In order of preference. The user's folder is a relative "~" for a user with no home."""
        first = Path(config.CACHE_DIR, "fastes") if config.CACHE_DIR else self._beside
        second = Path(user_cache_dir("fastes", appauthor=False))
        return [first.absolute(), second] if second.is_absolute() else [first.absolute()]

    def _file_name(self, signature: Any, processor: tuple[str, str, str]) -> str:
        arguments, _ = sigutils.normalize_signature(signature)
        settings = [getattr(config, name) for name in SETTINGS]
        key = digest(self._module, sorted(self._sources.items()), *arguments, processor, settings, VERSIONS)
        return f"{self._name}-{key}.nbc"


def digest(*parts: Any) -> str:
    """A hash of the text of these objects. The text of a numba type, even a record, is the same in every process."""
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:24]


@cache
def source_digests(module: str) -> dict[str, str]:
    """A digest of this module, and of each one of the package that it imports, directly or through others.

    They hold all the code and constants that its kernels can use.
    """
    digests, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and (source := _scan_module(name)):
            digests[name], imports = source
            waiting += imports
    return digests


@cache
def _scan_module(module: str) -> tuple[str, list[str]] | None:
    """A module's digest, and the full names of what it imports from the package. None for a name that is no module."""
    stem = ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():
        return None
    text, imports = path.read_text("utf-8"), []
    for origin, names in IMPORT.findall(text):
        imports.append(origin)
        if ROOT.joinpath(*origin.split(".")).is_dir():
            imports += [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
    return digest(text), imports


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, entry = stored[:CHECKSUM_SIZE], stored[CHECKSUM_SIZE:]
    return entry if checksum == _checksum(path, entry) else None


def _write(path: Path, entry: bytes) -> None:
    """Write an entry atomically. `tempfile` would make it unreadable to other users, as in a container."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(_checksum(path, entry) + entry)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum(path: Path, entry: bytes) -> bytes:
    """It covers the file's name too, so that an entry stored under the wrong name counts as damaged."""
    return hashlib.sha256(path.name.encode() + entry).digest()
