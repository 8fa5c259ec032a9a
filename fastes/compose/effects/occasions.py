"""The sparse terms: holidays and events with the periods around them, categories, and the days of the month."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, owners, ranges
from fastes.compose.effects.holidays import moving_names, named_days
from fastes.compose.effects.layout import FAMILY
from fastes.compose.effects.timelines import DAY, Timelines
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.data.patterns import month_starts, months_of
from fastes.data.times import as_times

# In the order of fitting. Any holiday comes before each by name, so that a rare one borrows from the rest.
CATEGORIES, EVENTS, ANY_HOLIDAY, HOLIDAYS, NEAR_HOLIDAYS, NEAR_EVENTS, MONTH_DAYS = range(7)
FAMILIES = np.array([(0.3, 0), (0.3, 0), (0.3, 0), (0.2, 0), (0.1, 0), (0.1, 0), (0.02, 1)], FAMILY)
DAYS_AROUND, PERIODS_AROUND = (0, 1, -1, 2, -2, 3, -3), (0, -1, 1)  # The nearest first. Before is negative.
MONTH = 27 * DAY  # Periods at least so long have no terms around a holiday.
HOURS_ALIKE = 3  # A holiday changes the shape of the day, in parts of this length.


class Term(NamedTuple):
    family: int
    name: str
    by_date: bool  # Whether its rows are those of the timelines, or of the series.
    column: Any = None  # Of a category.
    offset: int = 0  # Of a period near a holiday or an event.
    is_public: bool = False  # Whether the terms of any holiday apply too.


class Entries(NamedTuple):
    """Where some terms apply: a row, and the term's place in `terms`, for each entry."""

    terms: Sequence[Term]
    places: Ints
    rows: Ints


def near(name: str, offset: int) -> str:
    return f"{name} {offset:+d}" if offset else name


def any_holiday(offset: int, is_weekend: bool = False, hour: int = 0) -> str:
    return near("any holiday", offset) + " at a weekend" * is_weekend + f" from {hour}:00" * bool(hour)


def month_days(timelines: Timelines) -> Entries:
    """The last day is the 31st in every month."""
    rows = np.flatnonzero((timelines.steps <= DAY)[timelines.runs])
    days = timelines.starts[rows] // DAY
    months = months_of(days)
    places = np.where(days + 1 == month_starts(months + 1), 30, days - month_starts(months))
    return Entries([Term(MONTH_DAYS, f"day {day + 1:02}", True) for day in range(31)], places, rows)


def categories(name: object, labels: pd.Index, codes: Floats, usual: Floats) -> Entries:
    """`usual` is the code that has no effect, beside each row's."""
    rows = np.flatnonzero((codes != usual) & (codes == codes))
    return Entries(
        [Term(CATEGORIES, f"{name}={label}", False, name) for label in labels], codes[rows].astype(np.int64), rows
    )


def holidays(timelines: Timelines, regions: Sequence[str]) -> Iterator[Entries]:
    """A day belongs to the nearest holiday only, and a longer period to one at each distance."""
    runs, days, names, is_public = _named_days(timelines, regions)
    codes, labels = pd.factorize(names, sort=True)
    which, offsets, rows = _around(timelines, runs, days * DAY, (days + 1) * DAY, DAYS_AROUND)
    is_daily = timelines.steps[runs[which]] <= DAY
    order = np.lexsort((codes[which], ~is_public[which], -offsets, np.abs(offsets)))
    _, firsts = np.unique((rows * len(DAYS_AROUND) + offsets * ~is_daily)[order], return_index=True)
    kept = order[firsts]
    which, offsets, rows, is_daily = which[kept], offsets[kept], rows[kept], is_daily[kept]
    own = _by_name(labels, codes[which], offsets, rows, (HOLIDAYS, NEAR_HOLIDAYS), True)
    public = set(names[is_public])
    yield own._replace(
        terms=[term._replace(is_public=term.name.removesuffix(f" {term.offset:+d}") in public) for term in own.terms]
    )

    general = is_public[which] & is_daily & (np.abs(offsets) <= 1)
    starts, rows = timelines.starts[rows[general]], rows[general]
    hours = starts % DAY // (3600 * HOURS_ALIKE) * HOURS_ALIKE * (timelines.steps[timelines.runs[rows]] < DAY)
    keys, places = np.unique(
        (hours * 2 + ((starts // DAY + 3) % 7 >= 5)) * 3 + offsets[general] + 1, return_inverse=True
    )
    terms = [Term(ANY_HOLIDAY, any_holiday(key % 3 - 1, bool(key // 3 % 2), key // 6), True) for key in keys.tolist()]
    yield Entries(terms, places, rows)


def events(table: pd.DataFrame, panel: Panel, timelines: Timelines, offsets: Ints) -> Iterator[Entries]:
    """An event lasts its whole day, unless it has a time. `offsets` are those of the series' rows."""
    time = panel.names.time if panel.names.time in table else "ds"
    if time not in table:
        raise ValueError(f"events has no column {panel.names.time!r}; it has {list(table.columns[:12])}.")
    if not len(table):
        return
    times, (codes, labels) = as_times(table[time], time), pd.factorize(table["event"].astype("string"), sort=True)
    if (codes < 0).any() or (times.unknown is not None and times.unknown.any()):
        raise ValueError("events has a row with no date or no name. Fill it in, or drop it.")
    if times.type.zone is not None and panel.calendar.type.zone is not None:
        times = times.as_type(panel.calendar.type)
    if (times.type.unit is None) != (panel.calendar.type.unit is None):
        raise ValueError("events and the data have different kinds of time. Give both dates, or both whole numbers.")
    begins = timelines.seconds(times)
    ends = begins + np.where((begins % DAY == 0) & panel.calendar.has_dates, DAY, 1)

    listed, series, is_common = _owners(table.drop(columns=[time, "event"]), panel)
    common, runs = np.tile(np.flatnonzero(is_common), len(timelines)), owners(np.full(len(timelines), is_common.sum()))
    which, near_by, rows = _around(timelines, runs, begins[common], ends[common], PERIODS_AROUND)
    yield _nearest(labels, codes[common[which]], near_by, rows, True)

    which, near_by, rows = _around(timelines, timelines.of_series[series], begins[listed], ends[listed], PERIODS_AROUND)
    steps = rows - timelines.firsts[series[which]]
    inside = (steps >= 0) & (steps < np.diff(offsets)[series[which]])
    yield _nearest(
        labels, codes[listed[which]][inside], near_by[inside], (offsets[series[which]] + steps)[inside], False
    )


def _owners(keys: pd.DataFrame, panel: Panel) -> tuple[Ints, Ints, Mask]:
    """Pairs of an event's row and a series that it names; and the rows that are for all. An empty cell names any."""
    known = pd.concat([each for each in (panel.ids, panel.groups) if each is not None] or [pd.DataFrame()], axis=1)
    known = known.loc[:, ~known.columns.duplicated()]
    keys = keys[[name for name in keys if name in known]]
    filled, pairs = keys.notna().to_numpy(), [(np.empty(0, np.int64), np.empty(0, np.int64))]
    for pattern in np.unique(filled[filled.any(axis=1)], axis=0):
        rows, names = np.flatnonzero((filled == pattern).all(axis=1)), list(keys.columns[pattern])
        distinct = known[names].drop_duplicates()
        of_series, of_rows = match_ids(known[names], distinct), match_ids(keys.iloc[rows][names], distinct)
        order, rows, of_rows = np.argsort(of_series, kind="stable"), rows[of_rows >= 0], of_rows[of_rows >= 0]
        counts = np.bincount(of_series)[of_rows]
        pairs.append((rows.repeat(counts), order[ranges(np.searchsorted(of_series[order], of_rows), counts)]))
    listed, series = map(np.concatenate, zip(*pairs, strict=True))
    return listed, series, ~filled.any(axis=1)


def _named_days(timelines: Timelines, regions: Sequence[str]) -> tuple[Ints, Ints, np.ndarray, Mask]:
    """For each named day of each run: the run, the day, its name, and whether it is a public holiday."""
    bounds = timelines.starts[[timelines.offsets[:-1], timelines.offsets[1:] - 1]] + np.array(
        [[-MONTH], [MONTH]], np.int64
    )
    first_years, last_years = (months_of(bounds // DAY) // 12 + 1970).clip(1583, 4099).tolist()
    found = []
    for run in np.flatnonzero(timelines.regions >= 0).tolist():
        region = regions[timelines.regions[run]]
        days = [day for year in range(first_years[run], last_years[run] + 1) for day in named_days(region, year)]
        found += [(run, *day) for day in days if timelines.steps[run] < MONTH or day.name in moving_names(region)]
    runs, days_found, names, is_public = zip(*found, strict=True) if found else ((),) * 4
    return np.array(runs, np.int64), np.array(days_found, np.int64), np.array(names, object), np.array(is_public, bool)


def _around(timelines: Timelines, runs: Ints, begins: Ints, ends: Ints, days: Sequence[int]) -> tuple[Ints, Ints, Ints]:
    """Rows during and around some spans of time: each one's span, its distance in days or periods, and the row."""
    steps, has_dates = timelines.steps[runs], timelines.calendar.has_dates
    is_daily, whole_day = (steps <= DAY) & has_dates, (ends - begins == DAY) | (steps >= DAY) | (not has_dates)
    wanted = [(each == 0) | whole_day & (is_daily | (each in PERIODS_AROUND) & (steps < MONTH)) for each in days]
    places, which = np.nonzero(wanted)
    offsets = np.array(days)[places]
    shifts = offsets * np.where(is_daily, DAY, steps)[which]
    firsts, lasts = timelines.rows_during(runs[which], begins[which] + shifts, ends[which] + shifts)
    return which.repeat(lasts - firsts), offsets.repeat(lasts - firsts), ranges(firsts, lasts - firsts)


def _nearest(labels: pd.Index, codes: Ints, offsets: Ints, rows: Ints, by_date: bool) -> Entries:
    """An event of several days has its days before and after only at its ends."""
    order = np.lexsort((-offsets, np.abs(offsets)))
    kept = order[np.unique((rows * len(labels) + codes)[order], return_index=True)[1]]
    return _by_name(labels, codes[kept], offsets[kept], rows[kept], (EVENTS, NEAR_EVENTS), by_date)


def _by_name(
    labels: pd.Index, codes: Ints, offsets: Ints, rows: Ints, families: tuple[int, int], by_date: bool
) -> Entries:
    reach, width = max(DAYS_AROUND), len(DAYS_AROUND)
    keys, places = np.unique(codes * width + offsets + reach, return_inverse=True)
    names = [(labels[key // width], key % width - reach) for key in keys.tolist()]
    return Entries(
        [Term(families[bool(offset)], near(name, offset), by_date, offset=offset) for name, offset in names],
        places,
        rows,
    )
