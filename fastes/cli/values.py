"""Lists and ranges as they are typed after an option."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import click

LONGEST_RANGE = 1_000_001  # From 0 to 1 in millionths.


class Listed(click.ParamType):
    """Items between commas. `expand` turns each into values of the list; the word `alone` takes no company."""

    name = "list"

    def __init__(self, expand: Callable[[str], list[Any]], example: str, alone: str | None = None) -> None:
        self.expand, self.example, self.alone = expand, example, alone

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        try:
            items = [each for item in value.split(",") for each in self.expand(item.strip())]
        except (ValueError, ArithmeticError):
            self.fail(f"{value!r} is not like {self.example}.", param, ctx)
        if self.alone in items and len(items) > 1:
            self.fail(f"{self.alone} cannot be part of a list. Give it alone, or list the others.", param, ctx)
        return items


def _steps(text: str) -> list[float]:
    """A number, or FIRST:LAST:STEP with both ends. Decimal arithmetic makes the third tenth 0.3 exactly."""
    if ":" not in text:
        return [float(text)]
    first, last, step = map(Decimal, text.split(":"))
    if step <= 0 or last < first:
        raise ValueError(text)
    count = int((last - first) / step) + 1
    if count > LONGEST_RANGE:
        raise click.BadParameter(f"{text} has {count:,} values; the limit is {LONGEST_RANGE:,}. Use a longer step.")
    return [float(first + step * k) for k in range(count)]


def _level(text: str) -> list[float]:
    return [] if text.lower() == "none" else [float(text.removesuffix("%"))]


def words(*choices: str, alone: str | None = None) -> Listed:
    def word(text: str) -> list[str]:
        return [choices[choices.index(text.lower().replace("-", "_"))]]

    return Listed(word, f"{', '.join(choices)}, or several of them between commas", alone)


def count_or_all(text: str) -> int | str:
    if text.lower() != "all" and not text.isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor all.")
    return int(text) if text.isdecimal() else "all"


def span(text: str) -> dict[str, Any]:
    """The keywords of `Forecast.total`."""
    if text.isdecimal():
        return {"steps": int(text)}
    if (word := text.lower()) not in ("all", "week", "month", "quarter", "year"):
        raise ValueError(f"{text!r} is not all, a whole number, week, month, quarter or year.")
    return {} if word == "all" else {"every": word}


def listed(given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def columns_of_sums(text: str) -> list[str]:
    """The columns to sum within. The grand total has none."""
    if not (names := listed((text,))):
        raise ValueError("Name a column, several between commas, or total.")
    return [] if [name.lower() for name in names] == ["total"] else names


AXIS = Listed(_steps, "0.3, 0.1,0.5,0.9 or 0.1:0.9:0.1 (first:last:step)")
LEVELS = Listed(_level, "80,95 or none")
QUANTILES = Listed(lambda text: [float(text)], "0.1,0.5,0.9")
PERIODS = Listed(lambda text: [int(text)], "12 or 24,168")
WEIGHTS = Listed(lambda text: [float(text)], "1,2,3")
