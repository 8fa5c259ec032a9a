"""Folders that appear whole or not at all, and never in place of anything."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastes.files.writing import REMEDIES


def check_destinations(paths: Iterable[str], reads: Iterable[str]) -> None:
    """Refuse now a folder that could not be saved later, or whose files would mix with others."""
    taken = {_real(path): "which this command reads" for path in reads}
    for path in paths:
        real = _real(path)
        for other, role in taken.items():
            if real.is_relative_to(other):
                raise ValueError(f"{path} is, or lies in, {other}, {role}. Choose a folder outside it.")
        if os.path.lexists(real) and (not real.is_dir() or not os.access(real, os.R_OK) or any(real.iterdir())):
            raise ValueError(f"{path} exists, and is not an empty folder. Remove it, or choose another name.")
        if os.path.ismount(real) or real == Path.cwd():
            raise ValueError(f"{path} is in use as a drive or as the working folder. Name a new folder inside it.")
        if not real.parent.is_dir() or not os.access(real.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written. Name a folder in one that exists and that you may change.")
        if any(other.is_relative_to(real) for other in taken):
            raise ValueError(f"{path} would hold another output. Put them side by side.")
        taken[real] = "which is another output"


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def drafts_for(paths: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """Hidden folders beside these, which take their names if the block succeeds. The first does so last."""
    homes = {name: _real(path).with_name(f".fastes-unfinished-{secrets.token_hex(8)}") for name, path in paths.items()}
    drafts = {name: home / "unfinished" for name, home in homes.items()}
    try:
        for name, draft in drafts.items():
            homes[name].mkdir(mode=0o700 if _real(paths[name]).exists() else 0o777)
            draft.mkdir()
        yield drafts
        with ExitStack() as undo:
            for name in reversed(drafts):
                if (real := _real(paths[name])).is_dir():
                    shutil.copymode(real, drafts[name])
                    real.rmdir()  # Which fails if it has got a file since.
                undo.callback(drafts[name].rename(real).rename, drafts[name])
            undo.pop_all()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = REMEDIES.get(error.errno or 0, "Check the name, and that every worker can reach it.")
        raise ValueError(f"{next(iter(paths.values()))} cannot be written: {reason}. {remedy}") from error
    finally:
        for home in homes.values():
            with suppress(OSError):  # Under another name, tasks that are still running can add nothing to it.
                shutil.rmtree(home.rename(home.with_suffix(".removed")))
