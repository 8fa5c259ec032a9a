"""How errors, warnings and reasons name an option: `gaps="zero"` in Python, and `--gaps zero` under a command.

A message is spelled as it is made, so make it inside a function. Nothing rewrites it later, nor the user's text in it.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# The running command's words for options and verbs. Not a context variable, which worker threads would not see.
_command: Mapping[str, str] = {}


class OptionError(ValueError):
    """A fault in an option, or one that an option settles. `option` is its keyword in Python."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@contextmanager
def spelled_for_command(words: Mapping[str, str]) -> Iterator[None]:
    """`words` maps "gaps" to "--gaps", and "fastes.aggregate" to "--aggregate". What it lacks stays as in Python."""
    global _command
    before, _command = _command, words
    try:
        yield
    finally:
        _command = before


def option(name: str, *values: object) -> str:
    """An option alone (`gaps`), with `...` for any value (`gaps=`), or with values (`gaps="zero" or "missing"`)."""
    if name not in _command:
        shown = " or ".join(_in_python(value) for value in values if value is not ...)
        return f"{name}={shown}" if values else name
    shown = " or ".join(_in_command(value) for value in values if value is not ...)
    return f"{_command[name]} {shown}".strip()


def literal(value: object) -> str:
    """A value without its option: `[24, 168]` or `24,168`."""
    return _in_command(value) if _command else _in_python(value)


def verb(name: str) -> str:
    return _command.get(f"fastes.{name}", f"fastes.{name}")


def worded(python: str, command: str) -> str:
    """For advice that differs by more than spelling."""
    return command if _command else python


def invalid(subject: str, complaint: str, lead: str = "") -> OptionError:
    """The error "`subject` `complaint`". The subject is an option, or starts with one, as "params: alpha" does."""
    _, name, rest = re.split(r"(\w+)", subject, maxsplit=1)
    return OptionError(f"{lead}{option(name)}{rest} {complaint}", name)


def _in_python(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value)


def _in_command(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_in_command, value))
    return "none" if value is None else str(value)
