"""One axis of dates for a whole panel: series that share a calendar and a region share a run of it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Ints, offsets_of, segment_ids
from fastes.data.calendars.calendar import Calendar
from fastes.data.calendars.clocks import LAST_WEEKDAY, PATTERN
from fastes.data.calendars.patterns import Pattern, month_starts, months_of
from fastes.data.calendars.times import Times, as_times

DAY = 86_400  # Seconds.
FAR_APART = 1000  # Steps between two series, beyond which they get separate runs.
SLOTS = 366
LEAP_DAY = 59  # Its slot.


class Run(NamedTuple):
    """A run of dates, described without reference to the panel that has it."""

    clock: int
    anchor: int  # 0 if it has a pattern.
    step: int
    first: int
    length: int
    pattern: tuple[Any, ...]  # Its key; empty for none.
    region: str  # Its code; empty for none.


@dataclass(frozen=True)
class Timelines:
    calendar: Calendar  # By run, from its first row.
    offsets: Ints  # Of the runs.
    regions: Ints  # Of each run.
    of_series: Ints  # Each series' run,
    firsts: Ints  # and the row of its first step.

    @classmethod
    def of(cls, calendar: Calendar, counts: Ints, regions: Ints) -> "Timelines":
        """For `counts` steps of each series."""
        rules = calendar.rules
        keys = np.stack([rules["first"] % rules["step"], rules["step"], rules["anchor"], rules["clock"], regions])
        starts = rules["first"] // rules["step"]
        order = np.lexsort((starts, *keys))
        is_first = np.append(True, np.diff(keys[:, order]).any(axis=0))
        reached = _running_maximum((starts + counts)[order], is_first.cumsum())
        is_first[1:] |= starts[order][1:] > reached[:-1] + FAR_APART
        heads, of_series = np.flatnonzero(is_first), np.empty_like(order)
        of_series[order] = is_first.cumsum() - 1
        leaders = order[heads]
        offsets = offsets_of(np.maximum(np.maximum.reduceat((starts + counts)[order], heads) - starts[leaders], 1))
        firsts = offsets[of_series] + starts - starts[leaders][of_series]
        return cls(calendar[leaders], offsets, regions[leaders], of_series, firsts)

    @classmethod
    def distinct_runs(cls, calendar: Calendar, counts: Ints, regions: Ints, codes: list[str]) -> frozenset[Run]:
        own, runs = cls.of(calendar, counts, regions), []
        for rule, length, region in zip(own.calendar.rules, np.diff(own.offsets).tolist(), own.regions, strict=True):
            clock, anchor, step, first = rule[["clock", "anchor", "step", "first"]].item()
            anchor, pattern = (0, calendar.patterns[anchor].key) if clock == PATTERN else (anchor, ())
            runs.append(Run(clock, anchor, step, first, length, pattern, str(codes[region]) if region >= 0 else ""))
        return frozenset(runs)

    @classmethod
    def among(
        cls, runs: Collection[Run], calendar: Calendar, counts: Ints, regions: Ints, codes: list[str]
    ) -> "Timelines":
        """On the `runs` of a whole table, which cover these series. Equal patterns share a run too."""
        runs, keys = sorted(runs), sorted({run.pattern for run in runs} - {()})
        numbers, own = {key: number for number, key in enumerate(keys)}, calendar.rules.copy()
        patterned = own["clock"] == PATTERN
        renumbered = np.array([numbers.get(pattern.key, 0) for pattern in calendar.patterns], np.int64)
        own["anchor"][patterned] = renumbered[own["anchor"][patterned]]
        others = np.zeros(len(runs), own.dtype)
        others[["clock", "anchor", "step", "first"]] = [
            (run.clock, numbers.get(run.pattern, run.anchor), run.step, run.first) for run in runs
        ]
        rules = np.concatenate([own, others], dtype=own.dtype)
        both = cls.of(
            replace(calendar, rules=rules, patterns=tuple(map(Pattern.from_key, keys))),
            np.append(counts, [run.length for run in runs]),
            np.append(regions, [codes.index(run.region) if run.region else -1 for run in runs]),
        )
        return replace(both, of_series=both.of_series[: len(counts)], firsts=both.firsts[: len(counts)])

    def __len__(self) -> int:
        return len(self.regions)

    @cached_property
    def runs(self) -> Ints:
        """By row."""
        return segment_ids(np.diff(self.offsets))

    @cached_property
    def steps(self) -> Ints:
        """By run, the usual seconds from a row to the next."""
        return self.calendar.seconds()

    @cached_property
    def starts(self) -> Ints:
        """When each row's period starts: in seconds on the local clock, or in whole-number time itself."""
        counts = np.diff(self.offsets)
        starts = self.seconds(as_times(self.calendar.dates(np.zeros_like(counts), counts), None))
        rules = self.calendar.rules
        if (monthly := (rules["clock"] <= LAST_WEEKDAY)[self.runs]).any():
            months, step = months_of(starts[monthly] // DAY), rules["step"][self.runs[monthly]]
            starts[monthly] = month_starts(months // step * step) * DAY
        return starts

    def seconds(self, times: Times) -> Ints:
        times = self.calendar.as_dates(times)
        return times.wall.copy() if times.type.unit is None else times.wall // (times.type.day // DAY)

    def rows_during(self, runs: Ints, begins: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """For each span of time, the first row of its run whose period overlaps it, and the row after the last."""
        starts, steps, first_rows = self.starts, self.steps, self.offsets[:-1]
        lowest, highest = starts[first_rows], starts[self.offsets[1:] - 1] + self._lengths[self.offsets[1:] - 1]
        bases = offsets_of(highest - lowest + 2 * steps)[:-1] - lowest  # They put the runs in one rising order.
        keys = np.maximum.accumulate(starts + bases[self.runs])
        begins, ends = (np.clip(each, lowest[runs], highest[runs]) + bases[runs] for each in (begins, ends))
        firsts = np.searchsorted(keys + self._lengths, begins, "right")
        return firsts, np.maximum(np.searchsorted(keys, ends), firsts)

    def slots(self) -> Ints:
        """Each row's place in the year: its date, with a place for the leap day; its week; or its month or period."""
        steps, periods, rules = self.steps[self.runs], self.calendar.periods()[self.runs], self.calendar.rules
        days = (self.starts // DAY + 3 * (steps == 7 * DAY)).astype("M8[D]")  # A week goes by its middle.
        years = days.astype("M8[Y]")
        of_year = (days - years).astype(np.int64)
        lacks_leap_day = (years + 1).astype("M8[D]") - years < np.timedelta64(SLOTS, "D")
        positions = (rules["first"] // rules["step"] - self.offsets[:-1])[self.runs] + np.arange(len(days))
        by_date = of_year + (lacks_leap_day & (of_year >= LEAP_DAY))
        by_period = np.where(steps == 7 * DAY, of_year // 7, positions % periods.clip(1, SLOTS))
        return np.where(steps <= DAY, by_date, by_period)

    @cached_property
    def _lengths(self) -> Ints:
        """Of each row's period. A month or the like lasts until the next, and a weekday is just one day."""
        steps, starts = self.steps[self.runs], self.starts
        until_next = np.diff(starts, append=0)
        until_next[self.offsets[1:] - 1] = self.steps
        if (monthly := (self.calendar.rules["clock"] <= LAST_WEEKDAY)[self.runs]).any():
            following = months_of(starts[monthly] // DAY) + self.calendar.rules["step"][self.runs[monthly]]
            until_next[monthly] = month_starts(following) * DAY - starts[monthly]
        return np.where(steps > DAY, until_next, steps)


def _running_maximum(values: Ints, groups: Ints) -> Ints:
    """It starts afresh in each of the groups, which are numbered in rising order."""
    distinct, ranks = np.unique(values, return_inverse=True)
    bases = groups * len(distinct)
    return distinct[np.maximum.accumulate(ranks + bases) - bases]
