"""Turn the API's messages, which name Python arguments, into ones that name the running command's options."""

import re

import click

PHRASES = {
    "fastes.aggregate": "--aggregate (day, week, month, ...)",
    "; see fastes.fill_missing": "",
    "a table like search.best": "a table from fastes search",
    "a saved search.best": "one from fastes search",
    ", as search.best does": "",
    ", or the path of one": "",
    "set that value to NaN": "empty that cell",
    "Use pool=False": "Search without pooling",
    "params or method": "--params or --method",
    "either grid, or alpha, beta, gamma and phi": "either --grid, or --alpha, --beta, --gamma and --phi",
    "window and weights": "--window and --weights",
    ' Name them in a dict: {"mine": function}.': "",
    "fewer windows or a shorter horizon": "fewer --windows or a shorter --horizon",
    "a pandas frequency such as": "hour, day, week, month, quarter, year, or a code such as",
    "smaller top": "smaller --top",
    "(80, 95)": "80,95",
    "[24, 168]": "24,168",
    "seasonal=None": "a --method with no season",  # Reached only by commands that lack --seasonal.
}
# A quoted id, cell or column name is the user's own text, and stays as it is.
QUOTED = r"(?<!\w)'[^'\n]*'(?!\w)"
VALUE = r'"[^"]*"|None|\d+'
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def reworded(message: str) -> str:
    command = click.get_current_context().command
    flags = {each.name: max(each.opts, key=len) for each in command.params if isinstance(each, click.Option)}
    flags.setdefault("method", "--methods")
    names = "|".join(map(str, flags))
    pattern = (
        rf"{QUOTED}"
        rf"|(?<![\w/.-])(?P<keyword>{names})=(?P<value>(?:{VALUE})(?: or (?:{VALUE}))?)?"
        rf"|(?:^(?=(?:{names})(?: must| is| takes| has|:))|\b(?=\w+_\w|freq\b))(?<![/.-])(?P<bare>{names})\b(?![.\w]\w)"
        rf"|(?P<phrase>{'|'.join(map(re.escape, PHRASES))})"
        r"|(?P<aside> \(--[a-z-]+\))"
    )

    def replacement(found: re.Match[str]) -> str:
        if name := found["keyword"] or found["bare"]:
            value = (found["value"] or "").replace('"', "").replace("None", "none")
            return f"{flags[name]} {value}".strip()
        return "" if found["aside"] else PHRASES.get(found["phrase"], found[0])

    return re.sub(pattern, replacement, message)


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
