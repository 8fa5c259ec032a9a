"""Build error messages that name an option as the user typed it: `gaps="zero"` in Python, `--gaps zero` in a command.

The spelling is chosen when a message is built, so build messages inside functions, never at import. Nothing rewrites
them later, which keeps any text of the user's in them intact.
"""

import importlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType

# What the running command calls each option and function; empty outside a command. It changes only the wording of
# messages. It is not a context variable, because worker threads would not see one.
_command_names: Mapping[str, str] = {}


class OptionError(ValueError):
    """A `ValueError` for an invalid option, or for a problem that an option can solve.

    Attributes
    ----------
    option : str
        Its keyword in Python.

    Examples
    --------
    >>> try:
    ...     fastes.forecast([3, 5, 4], horizon=0)
    ... except fastes.OptionError as error:
    ...     print(error.option)
    horizon
    """

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@contextmanager
def spelled_for_command(words: Mapping[str, str]) -> Iterator[None]:
    """Within this block, messages use a command's names for options and functions.

    `words` maps "gaps" to "--gaps", and "fastes.aggregate" to "--aggregate". Any other name is spelled as in Python.
    """
    global _command_names
    before, _command_names = _command_names, words
    try:
        yield
    finally:
        _command_names = before


def option(name: str, *values: object) -> str:
    """Spell an option: alone (`gaps`), with `...` for any value (`gaps=`), or with values (`gaps="zero"`)."""
    if name not in _command_names:
        shown = " or ".join(_in_python(value) for value in values if value is not ...)
        return f"{name}={shown}" if values else name
    shown = " or ".join(_in_command(value) for value in values if value is not ...)
    return f"{_command_names[name]} {shown}".strip()


def option_value(value: object) -> str:
    """Spell a value without its option: `[24, 168]` in Python, `24,168` in a command."""
    return _in_command(value) if _command_names else _in_python(value)


def function_name(name: str) -> str:
    """Spell a public function: `fastes.aggregate` in Python, `--aggregate` in a command."""
    return _command_names.get(f"fastes.{name}", f"fastes.{name}")


def choose_wording(python: str, command: str) -> str:
    """Choose between advice for Python and advice for a command, where they differ by more than spelling."""
    return command if _command_names else python


def invalid(subject: str, complaint: str, prefix: str = "") -> OptionError:
    """The error "`subject` `complaint`". The subject is an option, or starts with one, as "params: alpha" does."""
    _, name, rest = re.split(r"(\w+)", subject, maxsplit=1)
    return OptionError(f"{prefix}{option(name)}{rest} {complaint}", name)


def _in_python(value: object) -> str:
    return f'"{value}"' if isinstance(value, str) else str(value)


def _in_command(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_in_command, value))
    return "none" if value is None else str(value)


def import_extra(module: str, name: str, feature: str) -> ModuleType:
    """Import an optional library, or say which of the package's extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0].replace("_", "-")
        raise ValueError(f"{feature} needs the extra fastes[{name}]. Add it with: pip install {library}") from error
