"""Find weekly timetables: opening hours and working weeks, whose closed times never have a row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, offsets_of, owners, ranges
from fastes.data.clocks import DAY, WALL_TICK, WEEKDAY, Rules
from fastes.data.patterns import Pattern, groups
from fastes.data.times import Times, TimeType

BY_CHANCE = 0.02  # The share of a timetable's closed slots that absent rows may be expected to explain.
SLOTS_PER_ROW = 100  # A series with fewer rows than this allows cannot show a timetable.
WEEKS_IN_28_YEARS = 1461  # After which the weekdays, and so the clock changes, fall on the same dates again.
MOST_SLOTS = 4_000_000


def may_have_timetable(rules: Rules, absent: Ints, day: int) -> Mask:
    """Series of days or less that lack a row for each week they span."""
    clock, step = rules["clock"], rules["step"]
    daily = ((clock == DAY) | (clock == WEEKDAY)) & (step == 1)
    finer = (clock >= WALL_TICK) & (step < day) & (7 * day % np.maximum(step, 1) == 0)
    week = np.where(finer, 7 * day, np.where(clock == WEEKDAY, 5, 7))
    return (daily | finer) & (absent >= np.maximum((rules["last"] - rules["first"]) // week, 1))


def find_timetables(times: Times, starts: Ints, ends: Ints, rules: Rules) -> Iterator[tuple[Pattern, Ints]]:
    """Each timetable that some of these series show, and which they are."""
    day, counts = times.type.day, ends - starts
    steps = np.where(rules["clock"] >= WALL_TICK, rules["step"], day)
    for step, alike in groups(steps):
        alike = alike[counts[alike] * SLOTS_PER_ROW >= 7 * day // step]
        for shift, members in groups(times.wall[starts[alike]] % step):
            series = alike[members]
            slots, off_grid = np.divmod(times.wall[ranges(starts[series], counts[series])] - shift, step)
            week, convincing = _open_slots(slots, counts[series], 7 * day // step)
            if step < day and day % step == 0 and not convincing.all():  # Too short to show a week, perhaps.
                hours, daily = _open_slots(slots, counts[series], day // step)
                week, convincing = np.where(convincing[:, None], week, np.tile(hours, 7)), convincing | daily
            convincing &= ~np.logical_or.reduceat(off_grid, offsets_of(counts[series])[:-1])
            series, week = series[convincing], week[convincing]
            for _, same in groups(pd.factorize(np.array([row.tobytes() for row in week], object))[0]):
                pattern = _timetable(np.flatnonzero(week[same[0]]) * step + shift, day)
                first, last = times.wall[starts[series[same]]].min(), times.wall[ends[series[same]] - 1].max()
                if times.type.zone is not None and step <= day // 24:
                    pattern = _through_clock_changes(pattern, times.type, first, last)
                yield pattern, series[same]


def _open_slots(slots: Ints, counts: Ints, cycle: int) -> tuple[Mask, Mask]:
    """For each series, the slots of a cycle that ever have a row; and whether the others are empty by design."""
    series, offsets = np.arange(len(counts)), offsets_of(counts)
    seen = np.zeros((len(counts), cycle), bool)
    seen[owners(counts), slots % cycle] = True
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
