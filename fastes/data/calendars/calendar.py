"""Each series' calendar: the rule its dates follow, its seasonal period, and its dates past and future.

`read_clocks` finds the rule that each series' own dates show. `inference` then looks at the rest of the table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Ints, Mask, offsets_of, ranges
from fastes.base.errors import function_name, option
from fastes.data.calendars import clocks
from fastes.data.calendars.clocks import DAY, LAST_WEEKDAY, PATTERN, RULE, TICK, WALL_TICK, WEEKDAY, Rules, spans_of
from fastes.data.calendars.numbering import DATES, Numbering
from fastes.data.calendars.patterns import Pattern, split_by_key
from fastes.data.calendars.times import Times, TimeType, as_times

DAY_SECONDS, MONTH_SECONDS = 86_400, 2_629_746  # The mean month of the Gregorian calendar.
STEP_NAMES = {60: "minute", 3600: "hour", DAY_SECONDS: "day", 7 * DAY_SECONDS: "week"}  # By `Calendar.seconds`.
STEP_NAMES |= {MONTH_SECONDS: "month", 3 * MONTH_SECONDS: "quarter", 12 * MONTH_SECONDS: "year"}


@dataclass(frozen=True)
class Calendar:
    """One rule per series (see `clocks`). Step 0 is a series' first date."""

    type: TimeType
    rules: Rules
    patterns: tuple[Pattern, ...] = ()  # Those of the series whose clock is PATTERN.
    numbering: Numbering | None = None  # For numbers that stand for dates. The rules are about those dates.

    @property
    def day(self) -> int:
        return (DATES if self.numbering else self.type).day

    def __getitem__(self, series: Ints | slice) -> "Calendar":
        return replace(self, rules=self.rules[series] if isinstance(series, slice) else self.rules.take(series))

    def shifted(self, steps: Ints) -> "Calendar":
        """The calendar of series that start so many steps later."""
        rules = self.rules.copy()
        is_past = steps >= rules["skip_at"]
        rules["first"] += (steps + rules["skipped"] * is_past) * rules["step"]
        rules["skipped"] *= ~is_past
        rules["skip_at"] = np.where(rules["skipped"] > 0, rules["skip_at"] - steps, 0)
        return replace(self, rules=rules)

    def skipping(self, steps: Ints, counts: Ints) -> "Calendar":
        """The calendar of series that leave out `counts` dates just before these steps."""
        rules = self.rules.copy()
        rules["skip_at"], rules["skipped"] = steps * (counts > 0), counts
        return replace(self, rules=rules)

    def dates(self, firsts: Ints, counts: Ints) -> np.ndarray:
        """For each series, `counts` dates from step `firsts`, joined."""
        if not (skipped := self.rules["skipped"]).any():
            return self._unbroken_dates(firsts, counts)
        before = np.clip(self.rules["skip_at"] - firsts, 0, counts)
        runs = np.column_stack([firsts, firsts + before + skipped]), np.column_stack([before, counts - before])
        return self[np.arange(len(skipped)).repeat(2)]._unbroken_dates(*(each.ravel() for each in runs))

    def _unbroken_dates(self, firsts: Ints, counts: Ints) -> np.ndarray:
        if self.type.unit == "ns":
            self._check_range(firsts + counts)
        ticks = np.empty(counts.sum(), np.int64)
        clocks.find_dates(self.rules, firsts, counts, self.day, ticks=ticks)
        if not self.patterns and not self.numbering and self.type.zone is None:
            return self.type.restore(ticks)
        on_wall, offsets = self.rules["clock"] != TICK, offsets_of(counts)
        for pattern, series in self._patterned(slice(None)):
            rows, on_wall[series] = ranges(offsets[series], counts[series]), pattern.on_wall
            ticks[rows] = pattern.ticks(ticks[rows])
        if self.numbering:
            return self.numbering.as_numbers(ticks)
        return self.type.restore(ticks, None if self.type.zone is None else np.repeat(on_wall, counts))

    def times_at(self, series: Ints, steps: Ints) -> Times:
        """The time of each step, in the series given for it. Steps that follow on are found together, as a run."""
        is_first = np.ones(len(steps), bool)
        is_first[1:] = (series[1:] != series[:-1]) | (steps[1:] != steps[:-1] + 1)
        firsts = np.flatnonzero(is_first)
        return as_times(self[series[firsts]].dates(steps[firsts], np.diff(firsts, append=len(steps))), None)

    def steps(self, series: Ints, times: Times) -> Ints:
        """The step at which each time falls, in the series given for it."""
        steps, times = np.empty(len(series), np.int64), self.as_dates(times)
        clocks.find_positions(self.rules, series, times.wall, times.utc, self.day, steps=steps)
        for pattern, rows in self._patterned(series):
            steps[rows] = pattern.positions(pattern.reading(times)[rows]) - self.rules["first"][series[rows]]
        if self.rules["skipped"].any():
            steps -= np.clip(steps - self.rules["skip_at"][series], 0, self.rules["skipped"][series])
        return steps

    def is_even(self) -> bool:
        """Whether the times are as they look, and evenly spaced on a clock."""
        return not self.numbering and not (self.rules["clock"] == PATTERN).any()

    def out_of_step(self, weights: Ints) -> Mask:
        """The series whose steps are not those of most of the weight. Any two days of one month are in step."""
        clock, step = self.rules["clock"], np.maximum(self.rules["step"], 1)
        kinds = np.column_stack([clock, step, self.rules["first"] % step, self.rules["anchor"] * (clock == PATTERN)])
        if (kinds == kinds[0]).all():
            return np.zeros(len(kinds), bool)
        codes = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
        return codes != np.bincount(codes, weights).argmax()

    def as_dates(self, times: Times) -> Times:
        return self.numbering.as_dates(times) if self.numbering else times

    @property
    def has_dates(self) -> bool:
        return self.type.unit is not None or self.numbering is not None

    def seconds(self) -> Ints:
        """The usual length of each series' step, at least 1. For whole-number time, the step itself."""
        clock, step = self.rules["clock"], self.rules["step"]
        if not self.has_dates:
            return step.copy()
        seconds = np.where(
            clock >= WALL_TICK,
            step // (self.day // 86_400),
            step * np.where(clock < WEEKDAY, MONTH_SECONDS, DAY_SECONDS),
        )
        for pattern, series in self._patterned(slice(None)):
            gaps = np.diff(pattern.slots, append=pattern.slots[0] + pattern.cycle)
            seconds[series] = np.sort(gaps)[(len(gaps) - 1) // 2] * pattern.unit // (self.day // 86_400)
        return np.maximum(seconds, 1)

    def periods(self) -> Ints:
        """Steps to a year, or to a week for daily data, or to a day for finer data. 0 when the times do not tell."""
        clock, step, day = self.rules["clock"], self.rules["step"], self.day
        if not self.has_dates:
            return np.zeros_like(step)
        ticks = np.where(clock == DAY, step * day, step)
        cycle = np.where(ticks < day, day, np.where(ticks == day, 7 * day, 364 * day))
        cycle = np.where(clock <= LAST_WEEKDAY, 12, np.where(clock == WEEKDAY, 5, cycle))
        periods = np.where(cycle % ticks == 0, cycle // ticks, 1)
        for pattern, series in self._patterned(slice(None)):
            periods[series] = pattern.period
        return periods

    def long_periods(self) -> Ints:
        """A second season: a year for daily data, a week for finer data. 0 where there is none."""
        clock, periods = self.rules["clock"], self.periods()
        finer = (clock >= WALL_TICK) & (self.rules["step"] < self.day) & (periods > 1)
        daily = (clock >= DAY) & (periods == 7)
        periods = np.where(finer, 7 * periods, np.where(daily, 365, np.where(clock == WEEKDAY, 261, 0)))
        for pattern, series in self._patterned(slice(None)):
            periods[series] = pattern.long_period
        return periods

    def steps_per_year(self) -> Ints:
        """Without the times that the calendar lacks, such as weekends. 0 where the dates show no year."""
        if not self.has_dates:
            return np.zeros(len(self.rules), np.int64)
        steps, periods = self.seconds(), self.periods()
        days_a_week = np.where(steps < DAY_SECONDS, np.ceil(self.long_periods() / periods), periods)
        days = np.rint(days_a_week.clip(0, 7) * 365.25 / 7).astype(np.int64)
        return np.select([steps < DAY_SECONDS, steps == DAY_SECONDS], [days * periods, days], periods * (periods > 1))

    def plain(self) -> "Calendar":
        """The same dates as timestamps, if they are periods or numbers that stand for dates."""
        return replace(self, numbering=None, type=DATES if self.numbering else replace(self.type, period=None))

    def _patterned(self, series: Ints | slice) -> Iterator[tuple[Pattern, Ints]]:
        """Each pattern in use, and the places in `series` of those that follow it."""
        if self.patterns:
            places = np.flatnonzero(self.rules["clock"][series] == PATTERN)
            for number, members in split_by_key(self.rules["anchor"][series][places]):
                yield self.patterns[number], places[members]

    def _check_range(self, steps: Ints) -> None:
        days = np.array([30.44, 30.44, 30.44, 1.4, 1, 1 / self.day, 1 / self.day, 0])[self.rules["clock"]]
        last = (self.rules["first"] + (steps - 1.0) * self.rules["step"]) * days
        last += np.where(self.rules["clock"] <= LAST_WEEKDAY, clocks.MARCH_OF_YEAR_0, 0)
        for pattern, series in self._patterned(slice(None)):
            cycles, slot = np.divmod(self.rules["first"][series] + steps[series] - 1, len(pattern.slots))
            last[series] = (pattern.slots[slot] + cycles * float(pattern.cycle)) * (pattern.unit / self.day)
        if np.max(last, initial=0) * self.day >= 2**63:
            raise ValueError("Dates in nanoseconds end in 2262. Shorten the horizon, or convert with .dt.as_unit('s').")


def out_of_step_message() -> str:
    return (
        "has dates on another calendar than most, so it cannot be added to them. "
        f"Pass {option('gaps', 'zero')} if it is only closed at times, "
        f"or put all on one with {function_name('aggregate')}."
    )


def read_clocks(times: Times, starts: Ints, ends: Ints) -> tuple[Times, Rules]:
    """Each series' rule, and the times as it reads them.

    Where the clocks skip midnight, that day starts at 01:00, which makes daily dates look like sparse hours. They are
    read again by the clock that was in force just before.
    """
    rules, counts = find_rules(times, starts, ends), ends - starts
    if times.type.zone is None:
        return times, rules
    series = np.flatnonzero((rules["clock"] >= WALL_TICK) & (spans_of(rules) > 1.5 * counts))
    if len(series):
        places, offsets = ranges(starts[series], counts[series]), offsets_of(counts[series])
        again = times.take(places).before_clock_changes()
        offers = find_rules(again, offsets[:-1], offsets[1:])
        better = (offers["clock"] >= 0) & (2 * spans_of(offers) <= spans_of(rules)[series])
        moved, wall = np.repeat(better, counts[series]), times.wall.copy()
        rules[series[better]], wall[places[moved]] = offers[better], again.wall[moved]
        times = replace(times, wall=wall)
    return times, rules


def find_rules(times: Times, starts: Ints, ends: Ints, only: int | None = None) -> Rules:
    rules, memo = np.zeros(len(starts), RULE), np.zeros(clocks.REMEMBERED, clocks.MEMO)
    tried = (clocks.MONTH if times.type.unit else TICK, TICK + 1) if only is None else (only, only + 1)
    clocks.find_rules(times.wall, times.utc, times.even, starts, ends, times.type.day, tried, rules=rules, memo=memo)
    return rules
