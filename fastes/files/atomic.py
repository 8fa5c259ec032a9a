"""Output that appears whole or not at all.

A file or folder is written as a draft under a hidden name beside its destination, and renamed once it is complete.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fastes.base.arguments import FilePath

REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, or write to another disk."),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        "Check that you may change it and its folder, and that no other program has it open.",
    ),
}


@contextmanager
def atomic_file(path: FilePath) -> Iterator[Path]:
    """Give a draft with the same suffix, which replaces `path` only if the block succeeds."""
    given = Path(path).expanduser()
    with _explain_write_errors(path, "Check the name, and that its folder exists."):
        if given.exists() and not given.is_file() and not given.is_dir():
            yield given  # A device or pipe must be written to, never replaced.
            return
        target = _resolve(path)
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # Beside its destination it gets that folder's permissions. On Windows it would keep a temporary folder's.
        draft = target.with_name(f".fastes-{secrets.token_hex(8)}{given.suffix}")
        try:
            draft.touch(0o600 if target.is_file() else 0o666, exist_ok=False)
            yield draft
            _move_into_place(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def atomic_folders(paths: Mapping[str, str]) -> Iterator[dict[str, Path]]:
    """Give a draft for each of these folders, under the same keys. All appear if the block succeeds, or else none.

    The first folder appears last, so that a program that waits for it finds the others too.
    """
    remedy = "Check the name, and that every worker can reach it."
    with _explain_write_errors(next(iter(paths.values())), remedy), ExitStack() as cleanup:
        targets = {key: _resolve(path) for key, path in paths.items()}
        drafts = {key: cleanup.enter_context(_draft_folder(target)) for key, target in targets.items()}
        yield drafts
        with ExitStack() as undo:
            for key in reversed(drafts):
                _move_into_place(drafts[key], targets[key])
                undo.callback(targets[key].rename, drafts[key])
            undo.pop_all()


def check_output_folders(paths: Iterable[str], reads: Iterable[str]) -> None:
    """Before the long work, refuse a folder that could not be saved, or whose files would mix with others."""
    taken = {_resolve(path): "which this command reads" for path in reads}
    for path in paths:
        target = _resolve(path)
        for other, role in taken.items():
            if target.is_relative_to(other):
                raise ValueError(f"{path} is, or lies in, {other}, {role}. Choose a folder outside it.")
        if os.path.lexists(target) and (not target.is_dir() or not os.access(target, os.R_OK) or any(target.iterdir())):
            raise ValueError(f"{path} exists, and is not an empty folder. Remove it, or choose another name.")
        if os.path.ismount(target) or target == Path.cwd():
            raise ValueError(f"{path} is in use as a drive or as the working folder. Name a new folder inside it.")
        if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written. Name a folder in one that exists and that you may change.")
        if any(other.is_relative_to(target) for other in taken):
            raise ValueError(f"{path} would hold another output. Put them side by side.")
        taken[target] = "which is another output"


@contextmanager
def _draft_folder(target: Path) -> Iterator[Path]:
    """An empty folder inside a hidden one, which is private if `target` has permissions of its own."""
    hidden = target.with_name(f".fastes-unfinished-{secrets.token_hex(8)}")
    try:
        hidden.mkdir(mode=0o700 if target.exists() else 0o777)
        (draft := hidden / "unfinished").mkdir()
        yield draft
    finally:
        with suppress(OSError):  # Under another name, tasks that are still running can add nothing to it.
            shutil.rmtree(hidden.rename(hidden.with_suffix(".removed")))


def _move_into_place(draft: Path, target: Path) -> None:
    """The draft replaces a file or an empty folder, and takes over its permissions."""
    if target.exists():
        shutil.copymode(target, draft)
        if draft.is_dir():
            target.rmdir()  # This fails if a file has been put there meanwhile.
    draft.replace(target)


def _resolve(path: FilePath) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def _explain_write_errors(path: FilePath, default_remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = REMEDIES.get(error.errno or 0, default_remedy)
        raise ValueError(f"{path} cannot be written: {reason}. {remedy}") from error
