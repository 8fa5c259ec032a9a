"""The calendar's columns: the year from smooth waves down to single dates, the days of the month, and the week."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.data.calendars.patterns import month_starts, months_of
from fastes.effects.columns import Column, Entries, Family
from fastes.effects.timelines import DAY, Timeline

YEAR = 365.2425
LONGEST_PROFILE = 31  # Steps. A longer season is left to the level and the year.
WAVES, SEASON_KNOTS, WEEK_KNOTS, MONTH_KNOTS = 2, 12, 52, 4


def calendar_entries(timeline: Timeline) -> Iterator[Entries]:
    """By day. A family is left out where the rows are too long to show it."""
    days, every = timeline.days, np.arange(len(timeline.days))
    months = months_of(days)
    turns = days / YEAR % 1
    angles = 2 * np.pi * turns[:, None] * np.arange(1, WAVES + 1)
    waves = [Column(Family.YEAR, f"{wave} {k}", YEAR / k) for wave in ("sin", "cos") for k in range(1, WAVES + 1)]
    values = np.hstack([np.sin(angles), np.cos(angles)]).ravel()
    yield Entries(waves, np.tile(np.arange(len(waves)), len(days)), every.repeat(len(waves)), values)
    yield _tents(Family.SEASON, SEASON_KNOTS, turns)
    yield Entries.of_ones(_numbered(Family.MONTH, 12, YEAR / 12), months % 12, every)

    of_month, is_working = days - month_starts(months), weekdays_of(days) < 5
    if timeline.scale == 2:
        working = [Column(Family.MONTH_DAY, "working days", 1.0)]
        yield Entries(working, np.zeros_like(every), every, (is_working - 5 / 7) / 2)
        return
    if timeline.scale == 1:
        yield _tents(Family.MONTH_DAY, MONTH_KNOTS, of_month / 31, YEAR / 12)
        yield Entries.of_ones(_numbered(Family.DATE, 53, 7.0), _week_numbers(timeline), every)
    else:
        yield _tents(Family.WEEK, WEEK_KNOTS, turns)
        yield _month_days(days, of_month, month_starts(months + 1) - 1 - days)
        yield Entries.of_ones(_numbered(Family.DATE, 12 * 31, 1.0), months % 12 * 31 + of_month, every)
        yield Entries.of_ones(_numbered(Family.NTH_WEEKDAY, 35, 1.0), of_month // 7 * 7 + weekdays_of(days), every)


def profile_entries(timeline: Timeline) -> Iterator[Entries]:
    """By row: the short season. Methods count steps, so they cannot follow a change of the clocks, and this does."""
    rows, period, calendar = np.arange(timeline.length), timeline.kind.period, timeline.calendar
    if timeline.step_days <= 1:
        starts = timeline.spans[0]
        weekdays = weekdays_of(starts // DAY)
        follows_clock = timeline.step < DAY and calendar.type.zone is not None and timeline.kind.has_calendar
        family = Family.LOCAL_HOUR if follows_clock else Family.PROFILE
        yield Entries.of_ones(_numbered(family, 7, 1.0), weekdays, rows)
        if timeline.step < DAY:
            slot = max(timeline.step, 900)
            count, slots = -(-DAY // slot), starts % DAY // slot
            yield Entries.of_ones(_numbered(family, count, 0.0), slots, rows)
            yield Entries.of_ones(_numbered(family, 7 * count, 0.0, "weekly "), weekdays * count + slots, rows)
        if period == calendar.periods()[0]:
            return
    is_year = timeline.kind.has_calendar and period == calendar.steps_per_year()[0]
    if 1 < period <= LONGEST_PROFILE and not is_year:
        yield Entries.of_ones(_numbered(Family.PROFILE, period, 0.0, "phase "), (timeline.first + rows) % period, rows)


def weekdays_of(days: Ints) -> Ints:
    """Monday is 0."""
    return (days + 3) % 7


def _tents(family: Family, count: int, turns: Floats, cycle: float = YEAR) -> Entries:
    """Columns that peak at evenly spaced points of a cycle of days, and fall to 0 at the points on either side."""
    before, share = np.divmod(turns * count, 1)
    places = np.concatenate([before, before + 1]).astype(np.int64) % count
    times = np.tile(np.arange(len(turns)), 2)
    return Entries(_numbered(family, count, cycle / count), places, times, np.concatenate([1 - share, share]))


def _week_numbers(timeline: Timeline) -> Ints:
    """By day, from 0. A week goes by its middle day, as in ISO 8601."""
    days = timeline.days
    middles = (days - (days - timeline.spans[0][0] // DAY) % 7 + 3 if timeline.step_days % 7 == 0 else days).astype(
        "M8[D]"
    )
    return (middles - middles.astype("M8[Y]")).astype(np.int64) // 7


def _month_days(days: Ints, since_first: Ints, until_last: Ints) -> Entries:
    """Each day by its number; then the last day, the first working day and the last working day."""
    weekdays = weekdays_of(days)
    first_working = (weekdays < 5) & (since_first <= 2 * (weekdays == 0))
    last_working = (weekdays < 5) & (until_last <= 2 * (weekdays == 4))
    kinds, times = np.nonzero([until_last == 0, first_working, last_working])
    places, times = np.append(since_first, 31 + kinds), np.append(np.arange(len(days)), times)
    return Entries.of_ones(_numbered(Family.MONTH_DAY, 34, 1.0), places, times)


@cache
def _numbered(family: Family, count: int, days: float, prefix: str = "") -> list[Column]:
    return [Column(family, f"{prefix}{number:03}", days) for number in range(count)]
