"""How a command talks on standard error, and how it ends: messages in place of tracebacks, and the exit status."""

import atexit
import gc
import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

import fastes

SOME_FAILED = 3
INTERRUPTED = 128 + signal.SIGINT
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape control characters, so that a file's text cannot steer the terminal."""
    return CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


def say(message: str) -> None:
    with suppress(OSError):  # Nobody is left to tell.
        click.echo(printable(message), err=True)


@contextmanager
def plain_warnings() -> Iterator[set[type[Warning]]]:
    """Print each warning as it comes, without its source line, and collect their categories.

    Only the innermost block collects a warning, so one that is raised in a nested block leaves the exit status alone.
    """
    categories = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        categories.add(category)
        say(str(message))

    with warnings.catch_warnings():
        for category in fastes.SeriesWarning, fastes.ReadWarning:
            warnings.simplefilter("always", category)
        warnings.showwarning = show  # type: ignore[assignment]
        yield categories


@contextmanager
def on_interrupt(handler: Any) -> Iterator[None]:
    """Set what Ctrl-C does, unless the shell has shielded this process from it."""
    before = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, before if before is signal.SIG_IGN else handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def unwind_on_signal() -> Iterator[None]:
    """On Ctrl-C or SIGTERM, let the block clean up. Then die of that signal, without waiting for running threads."""

    def stop(number: int, _: Any) -> None:
        raise KeyboardInterrupt(number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        with on_interrupt(stop):
            yield
    except KeyboardInterrupt as interrupt:
        signal.signal(signal.SIGTERM, before)
        for number in interrupt.args:
            signal.raise_signal(number)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def guarded() -> Iterator[None]:
    """Run a command. Ctrl-C ends the process outright, because compiled code and the compiler would not hear it."""
    atexit.register(gc.freeze)  # A last collection of pandas' and numba's objects would take a sixth of a second.
    try:
        with on_interrupt(signal.SIG_DFL), plain_warnings() as categories:
            yield
    except ValueError as error:
        raise click.ClickException(printable(str(error))) from error
    except MemoryError as error:
        raise click.ClickException("There is not enough memory. Use fewer series or a shorter --horizon.") from error
    except KeyboardInterrupt:
        raise click.exceptions.Exit(INTERRUPTED) from None
    if fastes.SeriesWarning in categories:
        raise click.exceptions.Exit(SOME_FAILED)
