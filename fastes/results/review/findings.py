"""`Findings`: the rows of one flag, and the figures and dates of their sentences as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.data.calendars.times import as_text
from fastes.data.panel import Panel

NO_SERIES = -1
LEAST_COUNT = 3  # Of whole items. A difference of fewer is trivial.
DAY, MONTH = 86_400, 2_629_746  # Seconds.
UNITS = {3600: "hour", DAY: "day", 7 * DAY: "week", MONTH: "month", 3 * MONTH: "quarter", 12 * MONTH: "year"}


@dataclass(frozen=True)
class Findings:
    flag: str
    series: Ints  # NO_SERIES for a row about the whole table, or about a series that it lacks.
    impacts: Floats
    details: Sequence[str]  # Without their full stops.
    ids: pd.DataFrame | None = None  # Of series that the table lacks.

    @classmethod
    def of_table(cls, flag: str, impact: float, detail: str) -> "Findings":
        return cls(flag, np.array([NO_SERIES]), np.array([impact]), [detail])


def figure(value: float) -> str:
    """Three significant digits, and all that stand before the point."""
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0:.3g}"
    decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".") if decimals else f"{value:,.0f}"


def figures(values: Floats) -> list[str]:
    return [figure(value) for value in values.tolist()]


def movement(old: float, new: float) -> str:
    """Such as "up 40%". A percentage means nothing from next to zero, or across it, so there it has none."""
    return ("up" if new > old else "down") + (f" {abs(new / old - 1):,.0%}" if 0 <= new < 100 * old else "")


def units(panel: Panel, series: Ints) -> list[str]:
    """What to call a step of each of these series."""
    seconds = panel.calendar[series].seconds() * panel.calendar.has_dates
    return [UNITS.get(each, "period") for each in seconds.tolist()]


def dates_at(panel: Panel, series: Ints, steps: Ints) -> list[str]:
    """Each distinct date is spelled once. A time that is a plain number is called a period."""
    if not len(series):
        return []
    codes, distinct = pd.factorize(panel.calendar[series].dates(steps, np.ones_like(steps)))
    if not panel.calendar.has_dates:
        texts = [f"period {text}" for text in as_text(distinct)]
    elif (panel.calendar[series].seconds() < DAY).any():  # Without its time, midnight would read as the whole day.
        texts = [str(moment) for moment in pd.Index(distinct)]
    else:
        texts = as_text(distinct)
    return np.array(texts, object)[codes].tolist()


def spans(panel: Panel, series: Ints, firsts: Ints, lasts: Ints) -> list[str]:
    pairs = zip(dates_at(panel, series, firsts), dates_at(panel, series, lasts), strict=True)
    return [f"for {first}" if first == last else f"from {first} to {last}" for first, last in pairs]
