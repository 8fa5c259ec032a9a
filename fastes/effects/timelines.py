"""Timelines: the rows that series with one calendar have in common, and so share their columns of dates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Ints, Mask
from fastes.data.calendars.calendar import DAY_SECONDS as DAY
from fastes.data.calendars.calendar import Calendar
from fastes.data.calendars.clocks import LAST_WEEKDAY, PATTERN
from fastes.data.calendars.patterns import month_starts, months_of
from fastes.data.calendars.times import Times, as_times

FAR_APART = 1000  # Steps between two series, beyond which one timeline for both would be wasteful.
UNDATED_YEAR = 52  # Steps.
YEARS_KEPT, FEWEST_KEPT, MOST_KEPT = 4.2, 280, 18_000  # What is learned from: years, within these numbers of rows.


class Kind(NamedTuple):
    """What the series of a timeline must have in common, said without reference to the panel that holds them."""

    rule: tuple[Any, ...]
    region: str  # The code of their holidays; empty for none.
    period: int
    has_calendar: bool
    is_additive: bool


@dataclass(frozen=True, eq=False)
class Timeline:
    kind: Kind
    calendar: Calendar  # One rule, whose step 0 is row 0.
    length: int

    @property
    def first(self) -> int:
        return int(positions_of(self.calendar)[0])

    def covering(self, other: "Timeline") -> "Timeline":
        earlier = self if self.first <= other.first else other
        return replace(earlier, length=max(each.first + each.length for each in (self, other)) - earlier.first)

    @cached_property
    def step(self) -> int:
        """In seconds, or in whole-number time itself."""
        return int(self.calendar.seconds()[0])

    @property
    def step_days(self) -> float:
        """Without dates, a step is taken for a week."""
        return self.step / DAY if self.calendar.has_dates else 7.0

    @property
    def scale(self) -> int:
        """Which of the priors apply: those for days, for weeks or for months."""
        return (self.step_days > 3) + (self.step_days > 20)

    @cached_property
    def year(self) -> int:
        """In rows."""
        return int(self.calendar.steps_per_year()[0]) or UNDATED_YEAR

    @property
    def memory(self) -> int:
        return int(np.clip(YEARS_KEPT * self.year, FEWEST_KEPT, MOST_KEPT)) if self.calendar.has_dates else MOST_KEPT

    @cached_property
    def spans(self) -> tuple[Ints, Ints]:
        """When each row's period starts and ends, on the local clock. A weekday is one day, even before a weekend."""
        rule = self.calendar.rules[0]
        times = self.seconds(as_times(self.calendar.dates(np.zeros(1, np.int64), np.array([self.length + 1])), None))
        if rule["clock"] <= LAST_WEEKDAY:
            times = month_starts(months_of(times // DAY) // rule["step"] * rule["step"]) * DAY
        return times[:-1], times[1:] if self.step > DAY else times[:-1] + self.step

    @cached_property
    def days(self) -> Ints:
        """Every day from the first row's to the last one's, counted from 1970."""
        starts, ends = self.spans
        return np.arange(starts.min() // DAY, (ends.max() - 1) // DAY + 1)

    @property
    def knot_days(self) -> float:
        """How long the level holds still: for a day in hourly data, for a week in daily data, and else for a step."""
        return 1.0 if self.step_days < 1 else 7.0 if self.step_days == 1 else self.step_days

    @cached_property
    def knots(self) -> Ints:
        """The rows at which the level may change."""
        if self.step_days > 1:
            return np.arange(self.length)
        return np.flatnonzero(np.diff((self.spans[0] // DAY + 3) // self.knot_days)) + 1

    def seconds(self, times: Times) -> Ints:
        times = self.calendar.as_dates(times)
        return times.wall.copy() if times.type.unit is None else times.wall // (times.type.day // DAY)

    def rows_during(self, begins: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """For each span of time, the first row whose period overlaps it, and the number of such rows."""
        starts, stops = (np.maximum.accumulate(each) for each in self.spans)  # The clocks may go back.
        firsts = np.searchsorted(stops, begins, "right")
        return firsts, np.maximum(np.searchsorted(starts, ends) - firsts, 0)


def positions_of(calendar: Calendar) -> Ints:
    """Of each series' first step, counted alike for all series with its rule."""
    return calendar.rules["first"] // np.maximum(calendar.rules["step"], 1)


def find_timelines(
    calendar: Calendar, counts: Ints, traits: tuple[Ints, Ints, Mask, Mask], codes: list[str], keep_whole: bool
) -> list[tuple[Timeline, Ints]]:
    """Timelines for `counts` steps of each series, and the series on each.

    `traits` are the other fields of `Kind`, with the region as a place among `codes`, or -1. Series far apart in time
    get separate timelines, unless these are to be kept whole.
    """
    rules, positions, series = calendar.rules, positions_of(calendar), np.flatnonzero(counts > 0)
    phases = rules["first"] - positions * rules["step"]
    keys = np.stack([rules["clock"], rules["anchor"], rules["step"], phases, *traits])[:, series]
    order = np.lexsort(keys)
    found: dict[Kind, list[Ints]] = {}
    for places in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1) if len(order) else ():
        clock, anchor, step, phase, region, period, has_calendar, is_additive = keys[:, places[0]].tolist()
        rule = clock, calendar.patterns[anchor].key if clock == PATTERN else anchor, step, phase
        kind = Kind(rule, [*codes, ""][region], period, bool(has_calendar), bool(is_additive))
        found.setdefault(kind, []).append(series[places])

    timelines = []
    for kind, parts in found.items():
        members = np.concatenate(parts)
        members = members[np.argsort(positions[members], kind="stable")]
        reached = np.maximum.accumulate((positions + counts)[members])
        is_apart = (positions[members[1:]] > reached[:-1] + FAR_APART) & (not keep_whole)
        for near in np.split(members, np.flatnonzero(is_apart) + 1):
            length = int((positions + counts)[near].max() - positions[near[0]])
            timelines.append((Timeline(kind, calendar[near[:1]], length), np.sort(near)))
    return timelines
