"""Calendars whose dates are not evenly spaced, as the open slots of a cycle that repeats; and weekly timetables.

A timetable, such as opening hours or a six-day week, repeats each week, and its closed times never have a row. Anything
tied to the months repeats in 400 years, as the Gregorian calendar does: see `accounting` and `numbering`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, offsets_of, ranges, segment_ids
from fastes.data.calendars.clocks import DAY, WALL_TICK, WEEKDAY, Rules
from fastes.data.calendars.times import SeriesDates, Times, TimeType

CYCLE_YEARS, CYCLE_DAYS = 400, 146_097
BY_CHANCE = 0.02  # The share of a timetable's closed slots that absent rows may be expected to explain.
SLOTS_PER_ROW = 100  # A series with fewer rows than this allows cannot show a timetable.
WEEKS_IN_28_YEARS = 1461  # After which the weekdays, and so the clock changes, fall on the same dates again.
MOST_SLOTS = 4_000_000


@dataclass(frozen=True, eq=False)
class Pattern:
    """Open at the ticks `(slot + k * cycle) * unit + shift`, for every whole k. Position 0 is the first slot."""

    slots: Ints  # Rising, and less than a cycle from first to last.
    cycle: int
    unit: int = 1
    shift: int = 0
    period: int = 1
    long_period: int = 0
    on_wall: bool = True  # Whether the ticks are the local clock's, or else UTC.

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for equal patterns."""
        return self.slots.tobytes(), self.cycle, self.unit, self.shift, self.period, self.long_period, self.on_wall

    def positions(self, ticks: Ints) -> Ints:
        """The last open slot at or before each tick."""
        cycles, within = np.divmod((ticks - self.shift) // self.unit - self.slots[0], self.cycle)
        return cycles * len(self.slots) + np.searchsorted(self.slots, within + self.slots[0], side="right") - 1

    def ticks(self, positions: Ints) -> Ints:
        cycles, slot = np.divmod(positions, len(self.slots))
        return (self.slots[slot] + cycles * self.cycle) * self.unit + self.shift

    def holds(self, ticks: Ints) -> Mask:
        return self.ticks(self.positions(ticks)) == ticks

    def reading(self, times: Times) -> Ints:
        return times.wall if self.on_wall else times.utc

    def holds_all(self, dates: SeriesDates) -> Mask:
        """The series whose every date is an open slot."""
        held = self.holds(self.reading(dates.times)[dates.rows()])
        return np.logical_and.reduceat(held, offsets_of(dates.counts)[:-1])

    def bounds(self, dates: SeriesDates) -> Ints:
        """The positions of the series' first dates, and of their last."""
        return self.positions(self.reading(dates.times)[[dates.starts, dates.ends - 1]])


def month_starts(months: Ints) -> Ints:
    """The first day of each month, both counted from 1970."""
    return months.astype("M8[M]").astype("M8[D]").view(np.int64)


def months_of(days: Ints) -> Ints:
    return days.astype("M8[D]").astype("M8[M]").view(np.int64)


def split_by_key(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, and the places that have it."""
    order = np.argsort(keys, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
        yield int(keys[places[0]]), places


def may_have_timetable(rules: Rules, absent: Ints, day: int) -> Mask:
    """Series of days or less that lack a row for each week they span."""
    clock, step = rules["clock"], rules["step"]
    daily = ((clock == DAY) | (clock == WEEKDAY)) & (step == 1)
    finer = (clock >= WALL_TICK) & (step < day) & (7 * day % np.maximum(step, 1) == 0)
    week = np.where(finer, 7 * day, np.where(clock == WEEKDAY, 5, 7))
    return (daily | finer) & (absent >= np.maximum((rules["last"] - rules["first"]) // week, 1))


def find_timetables(dates: SeriesDates, rules: Rules) -> Iterator[tuple[Pattern, SeriesDates]]:
    """Each timetable that some of these series show, and which they are. `rules` has one for each of them."""
    times, starts, ends = dates.times, dates.starts, dates.ends
    day, counts = times.type.day, dates.counts
    steps = np.where(rules["clock"] >= WALL_TICK, rules["step"], day)
    for step, alike in split_by_key(steps):
        alike = alike[counts[alike] * SLOTS_PER_ROW >= 7 * day // step]
        for shift, members in split_by_key(times.wall[starts[alike]] % step):
            series = alike[members]
            slots, off_grid = np.divmod(times.wall[ranges(starts[series], counts[series])] - shift, step)
            week, convincing = _open_slots(slots, counts[series], 7 * day // step)
            if step < day and day % step == 0 and not convincing.all():  # Too short to show a week, perhaps.
                hours, daily = _open_slots(slots, counts[series], day // step)
                week, convincing = np.where(convincing[:, None], week, np.tile(hours, 7)), convincing | daily
            convincing &= ~np.logical_or.reduceat(off_grid, offsets_of(counts[series])[:-1])
            series, week = series[convincing], week[convincing]
            for _, same in split_by_key(pd.factorize(np.array([row.tobytes() for row in week], object))[0]):
                pattern = _timetable(np.flatnonzero(week[same[0]]) * step + shift, day)
                first, last = times.wall[starts[series[same]]].min(), times.wall[ends[series[same]] - 1].max()
                if times.type.zone is not None and step <= day // 24:
                    pattern = _through_clock_changes(pattern, times.type, first, last)
                yield pattern, dates.take(series[same])


def _open_slots(slots: Ints, counts: Ints, cycle: int) -> tuple[Mask, Mask]:
    """For each series, the slots of a cycle that ever have a row; and whether the others are empty by design."""
    series, offsets = np.arange(len(counts)), offsets_of(counts)
    seen = np.zeros((len(counts), cycle), bool)
    seen[segment_ids(counts), slots % cycle] = True
    so_far = seen.cumsum(axis=1, dtype=np.int32)
    first, last, opened = slots[offsets[:-1]], slots[offsets[1:] - 1], so_far[:, -1]
    span, closed = last - first + 1, cycle - opened
    open_span = (last // cycle - first // cycle) * opened + so_far[series, last % cycle] + 1
    open_span -= so_far[series, first % cycle]
    absence = (np.maximum(open_span - counts, 0) + 1) / (open_span + 1)
    times_missed = (span - open_span) / np.maximum(closed, 1)
    expected_empty = cycle * absence**times_missed
    return seen, (expected_empty < BY_CHANCE * closed) & (span > 1.5 * cycle)


def _timetable(slots: Ints, day: int) -> Pattern:
    """The season is a day if all open days have the same hours, and else a week."""
    days, hours = len(np.unique(slots // day)), len(np.unique(slots % day))
    if len(slots) == days:
        return Pattern(slots, 7 * day, period=days, long_period=round(365.25 * days / 7))
    if len(slots) == days * hours and days > 1:
        return Pattern(slots, 7 * day, period=hours, long_period=len(slots))
    return Pattern(slots, 7 * day, period=len(slots))


def _through_clock_changes(pattern: Pattern, kind: TimeType, first: int, last: int) -> Pattern:
    """If it is open while the clocks change, the timetable in UTC: it lacks the lost hour, and has the other twice."""
    start, end = pattern.positions(np.array([first, last + 366 * kind.day]))
    count = WEEKS_IN_28_YEARS * len(pattern.slots)

    def local(stop: int, ambiguous: str | Mask) -> pd.DatetimeIndex:
        wall = pd.DatetimeIndex(pattern.ticks(np.arange(start, stop)).view(f"M8[{kind.unit}]"))
        return wall.tz_localize(kind.zone, ambiguous=ambiguous, nonexistent="NaT")

    if not end - start < count < MOST_SLOTS or not local(end, "NaT").hasnans:
        return pattern
    summer, winter = (local(start + count, np.full(count, is_summer)).dropna().asi8 for is_summer in (True, False))
    slots = np.sort(np.append(summer, winter[winter != summer]))
    return replace(pattern, slots=slots, cycle=WEEKS_IN_28_YEARS * pattern.cycle, on_wall=False)
