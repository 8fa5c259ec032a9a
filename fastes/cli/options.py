"""The options that several commands share, and the types that parse lists and ranges as they are typed.

An option is named as the API's keyword is, and reaches the API as it stands; if it is left out, the API's default
holds. So a new option of a forecast is one more line in `forecast_settings`.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import click

Decorator = Callable[[Any], Any]

LONGEST_RANGE = 1_000_001  # From 0 to 1 in millionths.
METHOD_NAMES = (
    *("blend", "ets", "ses", "holt", "holt_winters", "theta", "croston", "sba", "tsb"),
    *("naive", "seasonal_naive", "mean", "drift", "moving_average", "statsmodels"),
)


class CommaList(click.ParamType):
    """Items between commas, each of which `parse` turns into some values. The word `alone` cannot be one of several."""

    name = "list"

    def __init__(self, parse: Callable[[str], list[Any]], example: str, alone: str | None = None) -> None:
        self.parse, self.example, self.alone = parse, example, alone

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        try:
            items = [each for item in value.split(",") for each in self.parse(item.strip())]
        except (ValueError, ArithmeticError):
            self.fail(f"{value!r} is not like {self.example}.", param, ctx)
        if self.alone in items and len(items) > 1:
            self.fail(f"{self.alone} cannot be part of a list. Give it alone, or list the others.", param, ctx)
        return items


def _parse_range(text: str) -> list[float]:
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


def _parse_level(text: str) -> list[float]:
    return [] if text.lower() == "none" else [float(text.removesuffix("%"))]


def word_list(*choices: str, alone: str | None = None) -> CommaList:
    def parse_word(text: str) -> list[str]:
        return [choices[choices.index(text.lower().replace("-", "_"))]]

    return CommaList(parse_word, f"{', '.join(choices)}, or several of them between commas", alone)


def parse_count_or_all(text: str) -> int | str:
    if text.lower() != "all" and not text.isdecimal():
        raise ValueError(f"{text!r} is neither a whole number nor all.")
    return int(text) if text.isdecimal() else "all"


def parse_span(text: str) -> dict[str, Any]:
    """The keywords of `Forecast.total` that --total stands for."""
    if text.isdecimal():
        return {"steps": int(text)}
    if (word := text.lower()) not in ("all", "week", "month", "quarter", "year"):
        raise ValueError(f"{text!r} is not all, a whole number, week, month, quarter or year.")
    return {} if word == "all" else {"every": word}


def split_names(given: tuple[str, ...]) -> list[str]:
    """The names in an option that is repeated, or has commas, or both."""
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def parse_sum_columns(text: str) -> list[str]:
    """The columns to sum within. The grand total has none."""
    if not (names := split_names((text,))):
        raise ValueError("Name a column, several between commas, or total.")
    return [] if [name.lower() for name in names] == ["total"] else names


def unwrap_single(_context: click.Context, _option: click.Parameter, words: list[str] | None) -> Any:
    """The API takes words such as "auto" and "blend" only by themselves, not as a list of one."""
    return words[0] if words and len(words) == 1 else words


AXIS = CommaList(_parse_range, "0.3, 0.1,0.5,0.9 or 0.1:0.9:0.1 (first:last:step)")
LEVELS = CommaList(_parse_level, "80,95 or none")
QUANTILES = CommaList(lambda text: [float(text)], "0.1,0.5,0.9")
PERIODS = CommaList(lambda text: [int(text)], "12 or 24,168")
WEIGHTS = CommaList(lambda text: [float(text)], "1,2,3")
METHODS = word_list(*METHOD_NAMES)
FORMS = word_list("auto", "none", "add", "mul", alone="auto")


class ReadingOption(click.Option):
    """An option that says how to read the file. `--help` lists these apart."""


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(*choices: str) -> click.Choice:
    return click.Choice(choices, case_sensitive=False)


def count(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, type=int, metavar="N", help=help, **settings)


def path(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, type=click.Path(readable=False), metavar="FILE", help=help, **settings)


def _read(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=ReadingOption, help=help, **settings)


def _columns(*names: str, help: str) -> Decorator:
    return _read(*names, metavar="COLUMN", multiple=True, help=help)


def basics(output: str) -> Decorator:
    return together(
        click.argument("file", type=click.Path(readable=False)),
        count("--horizon", required=True, help="How many periods ahead to forecast."),
        path("-o", "--output", help=f"Save {output} as .csv, .tsv, .xlsx, .parquet or a FOLDER/."),
        path("--plot", help="Save a picture as .png, .svg, .pdf or .jpg."),
    )


windows = together(
    count("--windows", help="How many past forecasts to test. Default: up to 5."),
    count("--step", help="Periods between them. Default: the horizon."),
    count("--train-size", help="Train on only the last N periods before each. Default: all."),
)

drivers = together(
    click.option(
        "--regressors",
        metavar="COLUMNS",
        multiple=True,
        callback=lambda _context, _option, given: split_names(given) or None,
        help="Columns that are known ahead, such as Price,Promo.",
    ),
    click.option("--holidays", metavar="CODE", help="A country or region, such as US or DE-BY, or a column of them."),
    path("--events", help="Past and coming dates, named in a column Event. An id or group column limits them."),
    click.option("--exclude", metavar="COLUMN", help="Marks the rows to learn nothing from, such as a closure."),
)

# `forecast` and `backtest` both take these, for a file and for a folder.
forecast_settings = together(
    click.option("--period", type=PERIODS, help="The season's length, such as 12, or 24,168. Default: from the dates."),
    click.option("--no-calendar", "calendar", flag_value=False, default=None, help="Learn no year or days of a month."),
    count("--window", help="The periods in a moving_average. Default: a season, or else 3."),
    click.option("--weights", type=WEIGHTS, help="The weights of a moving_average, oldest first."),
    count("--ar", help="Correct the forecast by an AR(N) model of its errors."),
    click.option("--lower", type=float, metavar="X", help="The least a forecast can be. Default: 0 for demand."),
    click.option("--upper", type=float, metavar="X", help="The most a forecast can be."),
    click.option(
        "--hierarchy",
        type=parse_sum_columns,
        metavar="COLUMNS",
        multiple=True,
        help="Make the series agree with their sums by Family, by Family,Store, or in total. Repeat it for each level.",
    ),
    click.option("--pool", is_flag=True, default=None, help="Let all series share their year and their effects."),
    click.option("--pool-by", metavar="COLUMN", help="The same within each group of series."),
    drivers,
    click.option(
        "--censored", metavar="COLUMN", help="Marks the rows that sold out, so demand was at least the value."
    ),
    path("--lifecycle", help="Items with a Start or an End of sale, or with the item that they are Like, and a Scale."),
)

future = path(
    "--future",
    help="The regressors' coming values, for all series if it has no id. Default: the last rows, which have no value.",
)

jobs = together(
    count("--jobs", "n_jobs", help="How many cores to use. Default: all."),
    click.option("--scheduler", metavar="ADDRESS", help="For a folder: the Dask cluster to run on. Default: none."),
)

reading = together(
    _columns("--id", "id_col", help="Names the series. Repeat it for several columns; none for one series."),
    _columns("--time", "time_col", help="Holds the dates. Repeat it for year, month, day."),
    _columns("--target", "target_col", help="Holds the values. Repeat it for a series each."),
    _columns("--period-cols", help="The columns that are a period each, such as W1:W52."),
    _read("--sheet", metavar="NAME", help="The workbook's sheet."),
    _read("--encoding", metavar="NAME", help="Such as cp1252 or utf-16. Default: utf-8."),
    _read("--date-order", type=choice("dmy", "mdy", "ymd"), help="Settles dates such as 01/02/2024."),
    _read("--decimal", type=choice(".", ","), help="Settles numbers such as 1.234."),
    _read("--gaps", type=choice("zero", "missing"), help="What a date with no row, or a pivot's empty cell, means."),
    _read(
        "--aggregate",
        "freq",
        metavar="FREQ",
        help="First add rows up by hour, day, week, month, quarter, year, or a code such as W-SAT. "
        "Not with --regressors, --exclude or --censored.",
    ),
    _read("--count", is_flag=True, default=None, help="With --aggregate: count the lines of a log with no quantity."),
    _read("--zone", metavar="NAME", help="Convert times in UTC, or with offsets, to a zone such as Europe/Berlin."),
    _read("--how", type=choice("sum", "mean"), help="How --aggregate combines rows. Default: sum."),
    _read("--partial", type=choice("drop", "keep"), help="For a first or last period covered in part. Default: drop."),
)
