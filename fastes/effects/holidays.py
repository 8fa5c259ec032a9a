"""The terms of holidays: each by name, the periods around it, and what all public holidays share."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask
from fastes.base.errors import invalid, option
from fastes.data.calendars.patterns import months_of
from fastes.data.panel import Panel
from fastes.effects import families, occasions
from fastes.effects.layout import NO_COLUMN
from fastes.effects.occasions import DAYS_AROUND, MONTH, Entries, Nearby, Term
from fastes.effects.regions import is_region, moving_names, named_days
from fastes.effects.timelines import DAY, Timelines

HOURS_ALIKE = 3  # A holiday changes the shape of the day, in parts of this length.
WEEKDAYS = "", " on a Saturday", " on a Sunday"  # One may be the busiest day, and the other the quietest.
EASTER_YEARS = 1583, 4099  # Those for which it can be computed.


def regions_of(panel: Panel, holidays: Hashable) -> tuple[Ints, list[str]]:
    """Each series' place among the codes, or -1; and the codes. A series with an unknown code fails."""
    if holidays is None:
        return np.full(len(panel), -1), []
    if not panel.calendar.has_dates:
        advice = f"Convert them, or use {option('events', ...)}."
        raise invalid("holidays", f"need dates, but the times are whole numbers. {advice}")
    if panel.groups is None or holidays not in panel.groups:
        return np.zeros(len(panel), np.int64), [str(holidays)]
    places, codes = pd.factorize(panel.groups[holidays])
    places = np.where(np.array([*map(is_region, codes), False])[places], places, -1)
    unknown = panel.failures.among(places < 0)
    message = 'has the holidays {code!r}, which is no code of the holidays package. Use one such as "US" or "DE-BY".'
    panel.failures.add(unknown, message, code=panel.groups[holidays].take(unknown))
    return places, list(codes)


def holiday_entries(timelines: Timelines, regions: Sequence[str]) -> Iterator[Entries]:
    """A day belongs to the nearest holiday only, and a longer period to one at each distance."""
    runs, days, names, is_public = _named_days(timelines, regions)
    codes, labels = pd.factorize(names, sort=True)
    is_daily = timelines.steps[runs] <= DAY
    nearby = occasions.around(timelines, runs, days * DAY, (days + 1) * DAY, DAYS_AROUND)
    spans, offsets, rows = nearby
    nearest_first = np.lexsort((codes[spans], ~is_public[spans], -offsets, np.abs(offsets)))
    nearby = nearby.first_of_each(rows * len(DAYS_AROUND) + offsets * ~is_daily[spans], nearest_first)
    yield occasions.by_name(labels, codes, nearby, families.HOLIDAYS, families.NEAR_HOLIDAYS, True)
    yield _any_holiday(timelines, nearby.take((is_public & is_daily)[nearby.spans] & (np.abs(nearby.offsets) <= 1)))


def _any_holiday(timelines: Timelines, nearby: Nearby) -> Entries:
    """A term for the day before, the day and the day after; on each of WEEKDAYS; in each part of the day."""
    starts, is_hourly = timelines.starts[nearby.rows], timelines.steps[timelines.runs[nearby.rows]] < DAY
    hours = starts % DAY // (3600 * HOURS_ALIKE) * HOURS_ALIKE * is_hourly
    weekdays, shape = np.maximum((starts // DAY + 3) % 7 - 4, 0), (24, len(WEEKDAYS), 3)  # 1970 began on a Thursday.
    keys, places = np.unique(np.ravel_multi_index((hours, weekdays, nearby.offsets + 1), shape), return_inverse=True)
    names = [
        occasions.near("any holiday", day - 1) + WEEKDAYS[weekday] + f" from {hour}:00" * bool(hour)
        for hour, weekday, day in zip(*np.unravel_index(keys, shape), strict=True)
    ]
    return Entries([Term(families.ANY_HOLIDAY, NO_COLUMN, name, True) for name in names], places, nearby.rows)


def _named_days(timelines: Timelines, regions: Sequence[str]) -> tuple[Ints, Ints, np.ndarray, Mask]:
    """For each named day of each run: the run, the day, its name, and whether it is a public holiday."""
    first_years = _years(timelines.starts[timelines.offsets[:-1]] - MONTH)
    last_years = _years(timelines.starts[timelines.offsets[1:] - 1] + MONTH)
    found = []
    for run in np.flatnonzero(timelines.regions >= 0).tolist():
        region = regions[timelines.regions[run]]
        days = [day for year in range(first_years[run], last_years[run] + 1) for day in named_days(region, year)]
        found += [(run, *day) for day in days if timelines.steps[run] < MONTH or day.name in moving_names(region)]
    runs, numbers, names, is_public = zip(*found, strict=True) if found else ((),) * 4
    return np.array(runs, np.int64), np.array(numbers, np.int64), np.array(names, object), np.array(is_public, bool)


def _years(seconds: Ints) -> list[int]:
    return (months_of(seconds // DAY) // 12 + 1970).clip(*EASTER_YEARS).tolist()
