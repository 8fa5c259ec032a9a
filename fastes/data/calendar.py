"""Each series' calendar: the rule its dates follow, its seasonal period, and its dates past and future."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fastes.arrays import Ints, Mask
from fastes.data.failures import Failures
from fastes.data.rows import Rows
from fastes.data.times import Times, TimeType, as_times
from fastes.kernels import clocks
from fastes.kernels.clocks import CLOCK, DAY, FIRST, LAST, LAST_WEEKDAY, SHORTEST, STEP, TICK, WALL_TICK, WEEKDAY

FEW_ABSENT = 0.05  # Public holidays take about 4% of weekdays. More absent rows than this suggests a sales log.
ENOUGH_ROWS = 4  # Three equal steps are a series' own rhythm; fewer may be chance.


@dataclass(frozen=True)
class Calendar:
    """One rule per series (see `kernels.clocks`). Step 0 is a series' first date."""

    type: TimeType
    rules: Ints

    def __getitem__(self, series: Ints | slice) -> "Calendar":
        return replace(self, rules=self.rules[series])

    def shifted(self, steps: Ints) -> "Calendar":
        """The calendar of series that start so many steps later."""
        rules = self.rules.copy()
        rules[:, FIRST] += steps * rules[:, STEP]
        return replace(self, rules=rules)

    def dates(self, firsts: Ints, counts: Ints) -> np.ndarray:
        """For each series, `counts` dates from step `firsts`, joined."""
        if self.type.unit == "ns":
            self._check_range(firsts + counts)
        ticks = np.empty(counts.sum(), np.int64)
        clocks.find_dates(self.rules, firsts, counts, self.type.day, ticks=ticks)
        on_wall = None if self.type.zone is None else np.repeat(self.rules[:, CLOCK] != TICK, counts)
        return self.type.restore(ticks, on_wall)

    def steps(self, series: Ints, times: Times) -> Ints:
        """The step at which each time falls, in the series given for it."""
        steps = np.empty(len(series), np.int64)
        clocks.find_positions(self.rules, series, times.wall, times.utc, self.type.day, steps=steps)
        return steps

    def periods(self) -> Ints:
        """Steps to a year, or to a week for daily data, or to a day for finer data. 0 when the times do not tell."""
        clock, step, day = self.rules[:, CLOCK], self.rules[:, STEP], self.type.day
        if self.type.unit is None:
            return np.zeros_like(step)
        ticks = np.where(clock == DAY, step * day, step)
        cycle = np.where(ticks < day, day, np.where(ticks == day, 7 * day, 364 * day))
        cycle = np.where(clock <= LAST_WEEKDAY, 12, np.where(clock == WEEKDAY, 5, cycle))
        return np.where(cycle % ticks == 0, cycle // ticks, 1)

    def long_periods(self) -> Ints:
        """A second season: a year for daily data, a week for finer data. 0 where there is none."""
        clock, periods = self.rules[:, CLOCK], self.periods()
        finer = (clock >= WALL_TICK) & (self.rules[:, STEP] < self.type.day) & (periods > 1)
        daily = (clock >= DAY) & (periods == 7)
        return np.where(finer, 7 * periods, np.where(daily, 365, np.where(clock == WEEKDAY, 261, 0)))

    def _check_range(self, steps: Ints) -> None:
        days = np.array([30.44, 30.44, 30.44, 1.4, 1, 1 / self.type.day, 1 / self.type.day])[self.rules[:, CLOCK]]
        last = (self.rules[:, FIRST] + (steps - 1.0) * self.rules[:, STEP]) * days
        last += np.where(self.rules[:, CLOCK] <= LAST_WEEKDAY, clocks.MARCH_OF_YEAR_0, 0)
        if np.max(last, initial=0) * self.type.day >= 2**63:
            raise ValueError("Dates in nanoseconds end in 2262. Shorten the horizon, or convert with .dt.as_unit('s').")


def infer_calendar(rows: Rows, gaps: str | None) -> tuple[Calendar, Ints]:
    """The calendar, and the steps that each series spans. Series whose dates follow no usable rule fail."""
    times, counts = rows.times, rows.ends - rows.starts
    if times.freq is not None and counts[0] < ENOUGH_ROWS and (declared := _declared(times, counts)):
        return declared, counts
    rules = find_rules(times, rows.starts, rows.ends)
    regular = (rules[:, SHORTEST] == rules[:, STEP]) | (rules[:, STEP] == 1) & (rules[:, CLOCK] < WALL_TICK)
    regular |= times.type.unit is None
    if len(counts) > 1:
        regular[_adopt_commonest(rules, rows, regular & rows.failures.ok, gaps)] = True
    rules[:, STEP] = np.maximum(rules[:, STEP], 1)
    calendar, spans, failures = Calendar(times.type, rules), spans_of(rules), rows.failures

    if rows.repeats.any():
        again = np.append(times.utc[1:] == times.utc[:-1], False)
        again[rows.ends - 1] = False
        series, first = rows.first_flagged(again)
        advice = "Combine such rows with fastes.aggregate, or name the column that tells series apart (id_col)."
        failures.add(series, "has the date {date} twice. " + advice, date=times.text(first))
    regular &= spans <= 10_000 * counts  # So sparse a series is a list of events, and would not fit in memory.
    message = "has dates with no regular step. Put it on a calendar with fastes.aggregate."
    failures.add(failures.among(~regular), message)
    if gaps is None:
        check_absent(failures, counts, spans)
    # A stray date says nothing of a series' future, and may be out of range. Its NaN rows borrow another's dates.
    astray = ~regular | (spans > 100 * counts)
    if times.unknown is not None:
        astray[rows.first_flagged(times.unknown)[0]] = True
    astray &= ~failures.ok
    rules[astray], spans[astray] = rules[failures.ok.argmax()], spans[failures.ok.argmax()]
    return calendar, spans


def check_absent(failures: Failures, counts: Ints, spans: Ints) -> None:
    series = failures.among(counts <= (1 - FEW_ABSENT) * spans)
    message = (
        'has no row for {absent:,} of its {span:,} dates. Pass gaps="zero" if an absent row means zero, as in a '
        'sales log, or gaps="missing" if it is unknown. For dates with no regular step, use fastes.aggregate.'
    )
    failures.add(series, message, absent=(spans - counts)[series], span=spans[series])


def spans_of(rules: Ints) -> Ints:
    return (rules[:, LAST] - rules[:, FIRST]) // np.maximum(rules[:, STEP], 1) + 1


def find_rules(times: Times, starts: Ints, ends: Ints, only: int | None = None) -> Ints:
    rules, memo = np.zeros((len(starts), 6), np.int64), np.zeros(clocks.REMEMBERED * clocks.MEMO_WIDTH, np.int64)
    tried = (clocks.MONTH if times.type.unit else TICK, TICK + 1) if only is None else (only, only + 1)
    clocks.find_rules(times.wall, times.utc, times.even, starts, ends, times.type.day, tried, rules=rules, memo=memo)
    return rules


def _declared(times: Times, counts: Ints) -> Calendar | None:
    """A few dates do not show their step, but their index may state it. None if they do not follow it."""
    dates = (pd.period_range if times.type.period else pd.date_range)(
        times.type.restore(times.utc[:1].copy())[0], periods=12, freq=times.freq
    )
    dates = (dates.to_timestamp() if times.type.period else dates).as_unit(times.type.unit)
    stated = as_times(dates, None)
    if not np.array_equal(stated.utc[: counts[0]], times.utc[: counts[0]]):
        return None
    rules = find_rules(stated, np.array([0]), np.array([len(dates)]))
    return Calendar(times.type, np.repeat(rules, len(counts), axis=0))


def _adopt_commonest(rules: Ints, rows: Rows, voters: Mask, gaps: str | None) -> Ints:
    """Move short or sparse series to the table's usual step, if their dates lie on it. Returns those moved."""
    kinds, counts = rules[:, STEP] * 8 + rules[:, CLOCK], rows.ends - rows.starts
    voters = voters & (rules[:, STEP] > 0)
    if not voters.any() or (voters.all() and (kinds == kinds[0]).all()):
        return np.empty(0, np.int64)
    candidates, votes = np.unique(kinds[voters], return_inverse=True)
    winner = candidates[np.bincount(votes, counts[voters] - 1).argmax()]
    step, clock = divmod(int(winner), 8)
    filled = counts / spans_of(rules)
    # In a log, evenly spaced sales are a customer's habit. The same day of three months is no accident anywhere.
    rhythm = ((counts >= ENOUGH_ROWS) & (filled > 1 - FEW_ABSENT)) | ((counts >= 2 * ENOUGH_ROWS) & (filled > 0.5))
    monthly = (rules[:, CLOCK] <= LAST_WEEKDAY) & (clock > LAST_WEEKDAY) & (counts > 2) & (filled > 0.5)
    within_a_week = (clock == WEEKDAY) & (rules[:, CLOCK] == DAY) & (rules[:, STEP] == 1)
    own = voters & (monthly | (rhythm & ~within_a_week & (gaps != "zero")))
    series = np.flatnonzero(~own & ((kinds != winner) | ~voters))
    offers = find_rules(rows.times, rows.starts[series], rows.ends[series], only=clock)
    fits = (offers[:, CLOCK] == clock) & (offers[:, STEP] % step == 0)
    offers[:, STEP] = step
    rules[series[fits]] = offers[fits]
    return series[fits]
