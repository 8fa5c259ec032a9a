"""One axis of dates for a whole panel: series that share a calendar and a region share a run of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastes.base.arrays import Ints, offsets_of, owners
from fastes.data import whole
from fastes.data.calendar import Calendar
from fastes.data.clocks import LAST_WEEKDAY, PATTERN
from fastes.data.patterns import Pattern, month_starts, months_of
from fastes.data.times import Times, as_times

DAY = 86_400  # Seconds.
FAR_APART = 1000  # Steps between two series, beyond which they get separate runs.
SLOTS = 366
LEAP_DAY = 59  # Its slot.
PLACING = "clock", "anchor", "step", "first"  # The fields of a rule that give its dates.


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
    def for_pools(cls, calendar: Calendar, counts: Ints, regions: Ints) -> "Timelines":
        """Series on equal patterns share a run too, and every part of a table has the same runs."""
        calendar = _with_distinct_patterns(calendar)
        own = cls.of(calendar, counts, regions)
        if not whole.splits_pools():
            return own
        runs = zip(
            own.calendar.rules[list(PLACING)].tolist(), np.diff(own.offsets).tolist(), own.regions.tolist(), strict=True
        )
        placings, lengths, their_regions = zip(*whole.union("runs", runs), strict=True)
        rules = np.zeros(len(placings), calendar.rules.dtype)
        rules[list(PLACING)] = list(placings)
        calendar = replace(calendar, rules=np.concatenate([calendar.rules, rules], dtype=rules.dtype))
        both = cls.of(calendar, np.append(counts, lengths), np.append(regions, their_regions))
        return replace(both, of_series=both.of_series[: len(counts)], firsts=both.firsts[: len(counts)])

    def __len__(self) -> int:
        return len(self.regions)

    @cached_property
    def runs(self) -> Ints:
        """By row."""
        return owners(np.diff(self.offsets))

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


def _with_distinct_patterns(calendar: Calendar) -> Calendar:
    own = [pattern.key for pattern in calendar.patterns]
    keys = whole.union("patterns", own) if whole.splits_pools() else sorted(set(own))
    if not keys:
        return calendar
    rules, numbers = calendar.rules.copy(), {key: number for number, key in enumerate(keys)}
    patterned = rules["clock"] == PATTERN
    rules["anchor"][patterned] = np.array([numbers[key] for key in own], np.int64)[rules["anchor"][patterned]]
    return replace(calendar, rules=rules, patterns=tuple(map(Pattern.from_key, keys)))


def _running_maximum(values: Ints, groups: Ints) -> Ints:
    """It starts afresh in each of the groups, which are numbered in rising order."""
    distinct, ranks = np.unique(values, return_inverse=True)
    bases = groups * len(distinct)
    return distinct[np.maximum.accumulate(ranks + bases) - bases]
