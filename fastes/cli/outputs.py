"""Where results go: files that are checked before the work starts, a table on a terminal, CSV down a pipe."""

import errno
import io
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import pandas as pd

from fastes.base.display import pluralise
from fastes.base.errors import import_extra
from fastes.cli.process import on_interrupt, printable, say, unwind_on_signal
from fastes.files.atomic import atomic_file
from fastes.files.writing import check_format, write
from fastes.report.briefing import Briefing
from fastes.report.formats import writer_for

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
ROWS_SHOWN = 60  # Over a year of weeks.


@dataclass(frozen=True)
class Outputs:
    """The options that say what to make of a result. None is one that was left out, or that the command lacks."""

    output: str | None = None
    summary: str | None = None
    effects: str | None = None
    exceptions: str | None = None
    best: str | None = None
    plot: str | None = None
    report: str | None = None
    layout: str | None = None
    previous: str | None = None
    title: str | None = None
    unit: str | None = None
    total: dict[str, Any] | None = None
    by: tuple[list[str], ...] | None = None

    @property
    def tables(self) -> dict[str, str]:
        """The path of each table to save, by the name of its option."""
        paths = {
            "output": None if self.layout == "planner" else self.output,
            "summary": self.summary,
            "effects": self.effects,
            "exceptions": self.exceptions,
            "best": self.best,
        }
        return {name: path for name, path in paths.items() if path is not None}

    @property
    def reports(self) -> list[str]:
        paths = self.output if self.layout == "planner" else None, self.report
        return [path for path in paths if path is not None]

    @property
    def shows_table(self) -> bool:
        """Whether the main table is left to standard output, and no other table has taken that."""
        return self.output is None and "-" not in self.tables.values()


def check(reads: list[str | None], tables: list[str | None], picture: str | None, report: str | None = None) -> None:
    """Refuse now what could not be saved later, or would destroy a file that this command needs."""
    if reads.count("-") > 1 or tables.count("-") > 1:
        raise click.UsageError("Only one input and one output can be -.")
    taken = {_identity(path): "is read by this command" for path in reads if path is not None}
    files = [path for path in tables if path not in (None, "-")]
    for path in (path for path in (*files, picture, report) if path is not None):
        if (identity := _identity(path)) in taken:
            raise ValueError(f"{path} {taken[identity]}, and would be overwritten. Choose another name.")
        taken[identity] = "is named for two outputs"
        if path in files:
            check_format(path)
        elif path == report:
            writer_for(path)
        elif not path.lower().endswith(PICTURES):
            raise ValueError(f"The name {path} does not tell a picture's format. End it with {', '.join(PICTURES)}.")
        real = _real(path)
        if os.path.isdir(real) or not os.path.isdir(real.parent) or not os.access(real.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written. Name a file in a folder that exists and that you may change.")
        if os.path.exists(real) and not os.access(real, os.W_OK):
            raise ValueError(f"{path} is read-only. Choose another name.")
    if picture is not None:
        import_extra("matplotlib", "plot", "A picture")


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _identity(path: str) -> object:
    """Equal for all the names of one file: links, other spellings, and standard input that comes from it."""
    with suppress(OSError):
        status = os.stat(sys.stdin.fileno() if path == "-" else _real(path))
        if status.st_ino:  # Some drives on Windows give every file 0.
            return status.st_dev, status.st_ino
    return _real(path)


@contextmanager
def _writing() -> Iterator[None]:
    """On Ctrl-C or SIGTERM, live long enough to remove the draft."""
    with unwind_on_signal(), on_interrupt(signal.default_int_handler):
        yield


def save(table: pd.DataFrame, path: str | None, types: Mapping[str, Any] | None = None) -> None:
    """`types` are those that some columns get in a Parquet file."""
    if path == "-":
        _pipe(table)
    elif path is not None:
        if types and check_format(path) == ".parquet":
            from fastes.partitioned.stored_types import with_stored_types

            table = with_stored_types(table, types)
        with _writing():
            write(table, path)
        say(f"Wrote {pluralise(len(table), 'row')} to {path}.")


def save_picture(figure: Any, path: str) -> None:
    with _writing(), atomic_file(path) as draft:
        figure.savefig(draft)
    say(f"Wrote a picture to {path}.")


def save_report(briefing: Briefing, path: str) -> None:
    with _writing():
        writer_for(path)(briefing, path)
    say(f"Wrote a report to {path}.")


def is_terminal() -> bool:
    return sys.stdout.isatty()


def show(table: pd.DataFrame) -> None:
    """A table to read on a terminal; elsewhere all of it, as CSV."""
    if not is_terminal():
        _pipe(table)
        return
    shown = table.head(ROWS_SHOWN)
    text = shown.to_string(index=False, na_rep="", float_format=_rounded, line_width=shutil.get_terminal_size().columns)
    click.echo(printable(text))
    if len(shown) < len(table):
        say(f"... and {pluralise(len(table) - len(shown), 'more row')}. -o FILE saves them all.")


def _rounded(number: float) -> str:
    return f"{number:.4g}" if abs(number) < 1 or abs(number) > 1e15 else f"{number:,.2f}"


def _pipe(table: pd.DataFrame) -> None:
    with _standard_output():
        write(table, sys.stdout)


@contextmanager
def _standard_output() -> Iterator[None]:
    """UTF-8 whatever the locale, so that it can be read back. A reader such as `head` may leave early."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        is_closed = isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
        if not is_closed:
            raise ValueError(f"The output cannot be written: {error.strerror}.") from error
