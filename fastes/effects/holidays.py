"""The columns of holidays: each by name, the days and weeks around it, and what all days off have in common."""

import re
import warnings
from collections.abc import Hashable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dateutil.easter import EASTER_ORTHODOX, easter

from fastes.base.arrays import Ints, Mask
from fastes.base.errors import invalid, option
from fastes.data.calendars.patterns import months_of
from fastes.data.panel import Panel
from fastes.effects.columns import Column, Entries, Family
from fastes.effects.dates import weekdays_of
from fastes.effects.timelines import DAY, Timeline

EPOCH = date(1970, 1, 1).toordinal()
EASTER_YEARS = 1583, 4099  # Those for which it can be computed.
REMARK = re.compile(r" *\((?!from |[Aa]fternoon).*")  # Such as "(estimated)". A half day on an eve keeps its own name.
NOT_KEPT = "school", "armed_forces", "workday"  # Categories of the package that say little of what people buy.
NEAR = -3, -2, -1, 1, 2, 3  # Days with a column each.
AROUND = -30, -14, -7, 7  # A column covers all the days from the holiday to each of these.

# For each day that one holiday touches: its distance, and its place among the holiday's columns.
SPELLS = [[0], *([lag] for lag in NEAR), *(np.sign(reach) * np.arange(1, abs(reach) + 1) for reach in AROUND)]
LAGS, SPELL_OF_LAG = np.concatenate(SPELLS), np.arange(len(SPELLS)).repeat(list(map(len, SPELLS)))
# Which of them a public holiday and any other has, in data by the day, the week and the month.
SPELLS_OF_MAJOR = np.array([[True, *[scale == 0] * len(NEAR), *[True] * len(AROUND)] for scale in range(3)])
SPELLS_OF_MINOR = np.array(
    [[True, *(scale == 0 and abs(lag) == 1 for lag in NEAR), *[False] * len(AROUND)] for scale in range(3)]
)
SAMPLE_YEARS = range(2015, 2026)  # Enough to see which holidays move.


class Year(NamedTuple):
    """Days are counted from 1970."""

    named: list[tuple[str, int, bool]]  # On their real dates, with whether they are public holidays or Easter.
    days_off: list[int]  # With those given in lieu.
    is_known: bool


def is_region(code: Any) -> bool:
    try:
        _blank_calendar(code)
    except (NotImplementedError, AttributeError, TypeError, ValueError):
        return False
    return True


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
    return places, list(map(str, codes))


def holiday_entries(timeline: Timeline) -> Iterator[Entries]:
    """By day. A day between two dates of one holiday belongs to the nearer."""
    days = timeline.days
    if named := sorted({each for year in _years_of(timeline) for each in year.named}):
        names, dates, is_major = map(np.array, zip(*named, strict=True))
        labels, codes = np.unique(names, return_inverse=True)
        gaps = np.where(np.diff(codes) == 0, np.diff(dates), np.inf)
        before, after = np.append(np.inf, gaps)[:, None], np.append(gaps, np.inf)[:, None]
        times = dates[:, None] + LAGS - days[0]
        holds = (before >= -2 * LAGS) & (after > 2 * LAGS) & (times >= 0) & (times < len(days))
        holds &= np.where(is_major[:, None], SPELLS_OF_MAJOR[timeline.scale], SPELLS_OF_MINOR[timeline.scale])[
            :, SPELL_OF_LAG
        ]
        is_taken = np.isin(times, times[is_major, : 1 + len(NEAR)], kind="table")  # By a public holiday's own columns.
        holds &= is_major[:, None] | (LAGS == 0) | ~is_taken
        if timeline.scale == 2:  # To monthly data, a holiday that keeps near one date is just the season.
            holds &= np.isin(names, _moving_names(timeline.kind.region))[:, None]
        columns = [column for label in labels.tolist() for column in _columns_of(label)]
        places = (codes[:, None] * len(SPELLS) + SPELL_OF_LAG)[holds]
        is_used = np.bincount(places, minlength=len(columns)) > 0
        yield Entries.of_ones(list(compress(columns, is_used)), is_used.cumsum()[places] - 1, times[holds])
    if timeline.scale < 2:
        yield _days_off_entries(timeline)


def _days_off_entries(timeline: Timeline) -> Entries:
    """A rare holiday borrows from the rest. Of Saturday and Sunday, one may be the busiest day and one the quietest."""
    eve, off, morrow = are_days_off(timeline, timeline.days + np.array([[1], [0], [-1]]))
    weekdays, kinds = np.maximum(weekdays_of(timeline.days) - 4, 0), {}
    for number, weekday in enumerate(["weekday", "Saturday", "Sunday"][: 3 if timeline.scale == 0 else 1]):
        for offset, holds in (0, off), (-1, eve & ~off), (1, morrow & ~off):
            family = Family.NEAR_ANY_HOLIDAY if number or offset else Family.ANY_HOLIDAY
            kinds[Column(family, weekday, 1.0, offset)] = holds & (weekdays == number)
    return Entries.of_ones(list(kinds), *np.nonzero([*kinds.values()]))


def hours_off_entries(timeline: Timeline) -> Entries:
    """By row, for data finer than days. A day off changes the shape of the day, hour by hour."""
    starts = timeline.spans[0]
    rows = np.flatnonzero(are_days_off(timeline, starts // DAY) & (weekdays_of(starts // DAY) < 5))
    columns = [Column(Family.ANY_HOLIDAY, f"from {hour:02}:00") for hour in range(24)]
    return Entries.of_ones(columns, starts[rows] % DAY // 3600, rows)


def are_days_off(timeline: Timeline, days: Ints) -> Mask:
    return np.isin(days, np.array([day for year in _years_of(timeline) for day in year.days_off], np.int64))


def unknown_years(timeline: Timeline) -> list[int]:
    """Those of the timeline for which the package has no holidays, or only some."""
    first, last = _year_range(timeline, 0)
    return [year for year in range(first, last + 1) if not _year(timeline.kind.region, year).is_known]


def _year_range(timeline: Timeline, margin: int) -> list[int]:
    return (
        (months_of(timeline.days[[0, -1]] + np.array([-margin, margin], np.int64)) // 12 + 1970)
        .clip(*EASTER_YEARS)
        .tolist()
    )


def _years_of(timeline: Timeline) -> list[Year]:
    first, last = _year_range(timeline, int(abs(LAGS).max()))
    return [_year(timeline.kind.region, year) for year in range(first, last + 1)]


@lru_cache(maxsize=4096)
def _columns_of(name: str) -> list[Column]:
    near = [Column(Family.NEAR_HOLIDAY, name, 1.0, lag) for lag in NEAR]
    around = [Column(Family.AROUND_HOLIDAY, name, abs(reach), reach) for reach in AROUND]
    return [Column(Family.HOLIDAY, name, 1.0), *near, *around]


@lru_cache(maxsize=4096)
def _year(region: str, year: int) -> Year:
    """The package's holidays, with Easter and the shopping days of late November."""
    blank = _blank_calendar(region)
    categories = [each for each in blank.supported_categories if each not in NOT_KEPT]
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        days_off = _calendar(blank.country, blank.subdiv, years=year)
        kept = _calendar(blank.country, blank.subdiv, years=year, categories=categories, observed=False)
    named = {(REMARK.sub("", name), day): name in days_off.get_list(day) for day in kept for name in kept.get_list(day)}

    orthodox = easter(year, EASTER_ORTHODOX)
    feasts = [day for name, day in named if "Easter" in name or "Good Friday" in name]
    sundays = {each for each in (easter(year), orthodox) if any(abs((day - each).days) <= 2 for day in feasts)}
    for sunday in sorted(sundays) or [easter(year)]:
        own = [name for name, day in named if day == sunday and "Easter" in name]
        named[own[0] if own else "Easter Sunday", sunday] = True
    black_friday = date(year, 11, 23) + timedelta((4 - date(year, 11, 23).weekday()) % 7)
    named |= {("Black Friday", black_friday): False, ("Cyber Monday", black_friday + timedelta(3)): False}

    is_known = len(kept) > 0 and not any(issubclass(each.category, UserWarning) for each in complaints)
    listed = [(name, day.toordinal() - EPOCH, is_major) for (name, day), is_major in named.items()]
    return Year(listed, [day.toordinal() - EPOCH for day in days_off], is_known)


@lru_cache(maxsize=512)
def _moving_names(region: str) -> list[str]:
    """Those whose first day moves by more than a week from year to year."""
    firsts: dict[str, dict[int, int]] = {}
    for year in SAMPLE_YEARS:
        for name, day, _ in sorted(_year(region, year).named):
            firsts.setdefault(name, {}).setdefault(year, day + EPOCH - date(year, 1, 1).toordinal())
    return [name for name, days in firsts.items() if np.ptp([*days.values()]) > 8]


@lru_cache(maxsize=512)
def _blank_calendar(region: str) -> Any:
    """A subdivision may be given by its code or its name, in any case."""
    country, _, part = region.partition("-")
    whole = _calendar(country.upper(), None)
    spellings = {name.casefold(): name for name in (*whole.subdivisions_aliases, *whole.subdivisions)}
    return _calendar(whole.country, spellings.get(part.casefold(), part)) if part else whole


def _calendar(country: str, subdivision: str | None, **options: Any) -> Any:
    import holidays

    return holidays.country_holidays(country, subdivision, language="en_US", **options)
