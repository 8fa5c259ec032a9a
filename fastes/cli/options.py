"""The options that several commands share. Each is named as the API's keyword is; unset, the API's default holds."""

from collections.abc import Callable
from typing import Any

import click

from fastes.cli.values import PERIODS, WEIGHTS, columns_of_sums, words

Decorator = Callable[[Any], Any]

METHOD_NAMES = (
    *("blend", "ets", "ses", "holt", "holt_winters", "theta", "croston", "sba", "tsb"),
    *("naive", "seasonal_naive", "mean", "drift", "moving_average", "statsmodels"),
)
METHODS = words(*METHOD_NAMES)


class DataOption(click.Option):
    """Says how to read the file. `--help` lists these apart."""


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(*choices: str) -> click.Choice:
    return click.Choice(choices, case_sensitive=False)


def count(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, type=int, metavar="N", help=help, **settings)


def path(*names: str, help: str) -> Decorator:
    return click.option(*names, type=click.Path(readable=False), metavar="FILE", help=help)


def _data(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=DataOption, help=help, **settings)


def _columns(*names: str, help: str) -> Decorator:
    return _data(*names, metavar="COLUMN", multiple=True, help=help)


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

method_settings = together(
    click.option("--period", type=PERIODS, help="The season's length, such as 12, or 24,168. Default: from the dates."),
    count("--window", help="The periods in a moving_average."),
    click.option("--weights", type=WEIGHTS, help="The weights of a moving_average, oldest first."),
    count("--ar", help="Correct the forecast by an AR(N) model of its errors."),
)

drivers = together(
    click.option(
        "--regressors", metavar="COLUMNS", multiple=True, help="Columns that are known ahead, such as Price,Promo."
    ),
    click.option("--holidays", metavar="CODE", help="A country or region, such as US or DE-BY, or a column of them."),
    path("--events", help="A table of dates, with their names in a column Event."),
    click.option("--exclude", metavar="COLUMN", help="Marks the rows to learn nothing from, such as stock-outs."),
)

pooling = together(
    click.option("--pool", is_flag=True, default=None, help="Let all series share their year and their effects."),
    click.option("--pool-by", metavar="COLUMN", help="The same within each group of series."),
)

hierarchy = click.option(
    "--hierarchy",
    type=columns_of_sums,
    metavar="COLUMNS",
    multiple=True,
    help="Make the series agree with their sums by Family, by Family,Store, or in total. Repeat it for each level.",
)

bounds = together(
    click.option("--lower", type=float, metavar="X", help="The least that a forecast can be."),
    click.option("--upper", type=float, metavar="X", help="The most that a forecast can be."),
)

jobs = together(
    count("--jobs", "n_jobs", help="How many cores to use. Default: all."),
    click.option("--scheduler", metavar="ADDRESS", help="For a folder: the Dask cluster to run on. Default: none."),
)

data = together(
    _columns("--id", "id_col", help="Names the series. Repeat it for several columns."),
    _columns("--time", "time_col", help="Holds the dates. Repeat it for year, month, day."),
    _columns("--target", "target_col", help="Holds the values. Repeat it for a series each."),
    _columns("--period-cols", help="The columns that are a period each, such as W1:W52."),
    _data("--sheet", metavar="NAME", help="The workbook's sheet."),
    _data("--encoding", metavar="NAME", help="Such as cp1252 or utf-16. Default: utf-8."),
    _data("--date-order", type=choice("dmy", "mdy", "ymd"), help="Settles dates such as 01/02/2024."),
    _data("--decimal", type=choice(".", ","), help="Settles numbers such as 1.234."),
    _data("--gaps", type=choice("zero", "missing"), help="What a date with no row means."),
    _data("--aggregate", "freq", metavar="FREQ", help="First add rows up by hour, day, week, month, quarter or year."),
    _data("--how", type=choice("sum", "mean"), help="How --aggregate combines rows. Default: sum."),
    _data("--partial", type=choice("drop", "keep"), help="For a first or last period covered in part. Default: drop."),
)
