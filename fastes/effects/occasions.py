"""The kinds of sparse term, and the rows on which they apply. `holidays` and `events` build on this."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, ranges
from fastes.data.calendars.patterns import month_starts, months_of
from fastes.effects.families import CATEGORIES, MONTH_DAYS
from fastes.effects.layout import NO_COLUMN
from fastes.effects.timelines import DAY, Timelines

DAYS_AROUND, PERIODS_AROUND = (0, 1, -1, 2, -2, 3, -3), (0, -1, 1)  # The nearest first. Before is negative.
MONTH = 27 * DAY  # Periods at least so long have no terms around a holiday.


class Term(NamedTuple):
    """Terms are fitted in the order in which they sort."""

    family: int
    column: int  # A category's, as a place among the regressors.
    name: str
    by_date: bool  # Whether its rows are those of the timelines, or of the series.
    offset: int = 0  # Of a period near a holiday or an event.

    @property
    def occasion(self) -> str:
        """The name without the offset."""
        return self.name.removesuffix(near("", self.offset))


class Entries(NamedTuple):
    """Where some terms apply: a row, and the term's place in `terms`, for each entry."""

    terms: Sequence[Term]
    places: Ints
    rows: Ints


class Nearby(NamedTuple):
    """Rows during and around some spans of time."""

    spans: Ints  # The span that each row is near,
    offsets: Ints  # and its distance in days or periods.
    rows: Ints

    def take(self, places: np.ndarray) -> "Nearby":
        return Nearby(self.spans[places], self.offsets[places], self.rows[places])

    def first_of_each(self, keys: Ints, order: Ints) -> "Nearby":
        """Of the rows with equal keys, the one that comes first in this order."""
        return self.take(order[np.unique(keys[order], return_index=True)[1]])


def near(name: str, offset: int) -> str:
    return f"{name} {offset:+d}" if offset else name


def month_days(timelines: Timelines) -> Entries:
    """The last day is the 31st in every month."""
    rows = np.flatnonzero((timelines.steps <= DAY)[timelines.runs])
    days = timelines.starts[rows] // DAY
    months = months_of(days)
    places = np.where(days + 1 == month_starts(months + 1), 30, days - month_starts(months))
    return Entries([Term(MONTH_DAYS, NO_COLUMN, f"day {day + 1:02}", True) for day in range(31)], places, rows)


def categories(name: Hashable, column: int, labels: pd.Index, codes: Floats, usual: Floats) -> Entries:
    """`usual` is the code that has no effect, beside each row's."""
    rows = np.flatnonzero((codes != usual) & ~np.isnan(codes))
    terms = [Term(CATEGORIES, column, f"{name}={label}", False) for label in labels]
    return Entries(terms, codes[rows].astype(np.int64), rows)


def around(timelines: Timelines, runs: Ints, begins: Ints, ends: Ints, distances: Sequence[int]) -> Nearby:
    """The rows at these distances from each span, on its run. A span within a day has only its own hours."""
    steps, has_dates = timelines.steps[runs], timelines.calendar.has_dates
    is_daily = (steps <= DAY) & has_dates
    has_neighbours = (ends - begins == DAY) | (steps >= DAY) | (not has_dates)
    wanted = [
        (distance == 0) | has_neighbours & (is_daily | (distance in PERIODS_AROUND) & (steps < MONTH))
        for distance in distances
    ]
    places, spans = np.nonzero(wanted)
    offsets = np.array(distances)[places]
    shifts = offsets * np.where(is_daily, DAY, steps)[spans]
    firsts, lasts = timelines.rows_during(runs[spans], begins[spans] + shifts, ends[spans] + shifts)
    counts = lasts - firsts
    return Nearby(spans.repeat(counts), offsets.repeat(counts), ranges(firsts, counts))


def by_name(labels: pd.Index, codes: Ints, nearby: Nearby, family: int, near_family: int, by_date: bool) -> Entries:
    """A term for each name and distance. `codes` has each span's place among the labels."""
    reach, width = max(DAYS_AROUND), len(DAYS_AROUND)
    keys, places = np.unique(codes[nearby.spans] * width + nearby.offsets + reach, return_inverse=True)
    terms = []
    for key in keys.tolist():
        name, offset = labels[key // width], key % width - reach
        terms.append(Term(near_family if offset else family, NO_COLUMN, near(name, offset), by_date, offset))
    return Entries(terms, places, nearby.rows)
