"""A command's words for the API's options and verbs, and text that is safe to print."""

import re

import click

VERBS = {"fastes.aggregate": "--aggregate (day, week, month, ...)"}
READER = {"flags": "--exclude", "groups": "--hierarchy, --by, --pool-by or --holidays"}  # The keywords of `read`.
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def words_of(command: click.Command) -> dict[str, str]:
    """Each option's longest flag, under its keyword and its other flags: backtest's `method` is --methods."""
    words = dict(VERBS)
    for each in command.params:
        if isinstance(each, click.Option):
            names = [str(each.name), *(flag.lstrip("-") for flag in each.opts)]
            words |= dict.fromkeys(names, max(each.opts, key=len))
    return words | READER


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
