"""`Histories`: a panel as the review sees it, with where each series ends and which cycles it is judged by."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.data.calendars.times import as_times
from fastes.data.panel import Panel
from fastes.data.runs import trim_missing
from fastes.results.method import Explained
from fastes.results.review.findings import DAY
from fastes.results.review.scanning import CYCLES, signs_of

FILLED = 0.6  # Of what was due.
COUNT_SHORTFALL = 1.75  # In square roots, where a Poisson count has a deviation of a half.
FEWEST_RECENT, UNDATED_RECENT = 6, 12
LONG_DEAD, UNDATED_LONG_DEAD = 36, 365  # Steps. With dates, it takes a year too.


@dataclass(frozen=True)
class Histories:
    panel: Panel
    values: Floats  # Beside the panel's. NaN where there is nothing to judge.
    multipliers: Floats  # Empty if there are no effects.
    lengths: Ints  # Up to the last known value.
    behind: Ints  # The steps from there to the table's last known value.
    cycles: Records

    @classmethod
    def of(cls, panel: Panel, explained: Explained | None, period: int | None) -> "Histories":
        values, multipliers = explained or (panel.values, np.empty(0))
        ends = panel.offsets[1:] - (0 if panel.since_end is None else panel.since_end)  # Those zeros are no data.
        trim_missing(panel.values, starts=panel.offsets[:-1].copy(), ends=ends)
        lengths = ends - panel.offsets[:-1]
        behind, cycles = _steps_behind(panel, lengths), _cycles(panel, period)
        steps, on_time = panel.calendar.seconds(), (behind == 0) & panel.failures.ok
        cycles["is_current"] = on_time & (steps == commonest(steps[on_time]))
        return cls(panel, values, multipliers, lengths, behind, cycles)

    @property
    def begins(self) -> Ints:
        return self.panel.offsets[:-1]

    @property
    def ends(self) -> Ints:
        return self.begins + self.lengths

    def signs(self, closed: Mask) -> Records:
        """With steps that count from each series' start."""
        signs = signs_of(self.values, self.multipliers, self.begins, self.ends, self.cycles, closed)
        for name, found in ("zeros_begin", "zeros_end"), ("zeros_end", "zeros_end"), ("step", "step"):
            signs[name] += signs["launch"] * (signs[found] > 0)
        short = np.flatnonzero(signs["is_short"] & self.panel.whole_numbers())
        lasts = np.maximum(self.values[self.ends[short] - 1], 0)
        signs["is_short"][short] = np.sqrt(signs["due"][short]) - np.sqrt(lasts) > COUNT_SHORTFALL
        return signs


def commonest(numbers: Ints) -> int:
    distinct, counts = np.unique(numbers, return_counts=True)
    return int(distinct[counts.argmax()]) if len(numbers) else 0


def steps_at(panel: Panel, steps: Ints, latest: bool) -> Ints:
    """Where the latest, or the earliest, of these steps of the series falls in each of them."""
    found, series = np.zeros_like(steps), np.flatnonzero(panel.failures.ok)
    times = as_times(panel.calendar[series].dates(steps[series], np.ones_like(series)), panel.names.time)
    extreme = times.utc.argmax() if latest else times.utc.argmin()
    found[series] = panel.calendar.steps(series, times.take(np.full(len(series), extreme)))
    return found


def _steps_behind(panel: Panel, lengths: Ints) -> Ints:
    behind = np.maximum(steps_at(panel, lengths - 1, latest=True) - (lengths - 1), 0) * panel.failures.ok
    counted_apart = not panel.calendar.has_dates and np.unique(behind).size > 2 and np.median(behind) > 0
    return behind * (not counted_apart)  # Plain numbers that end all over the place count each series' own rows.


def _cycles(panel: Panel, period: int | None) -> Records:
    calendar, cycles = panel.calendar, np.zeros(len(panel), CYCLES)
    short, long = calendar.periods(), calendar.long_periods()
    if calendar.has_dates:
        seconds = calendar.seconds()
        has_week, is_finer = (seconds <= DAY) & (short > 1), seconds < DAY
        cycles["week"] = np.where(
            is_finer & (long > 0) & (panel.lengths > 3 * long), long, np.where(has_week, short, 1)
        )
        year = np.where(has_week, np.where(is_finer, 52 * long, long), short * (short > 1))
        cycles["year"] = year if period is None else np.where(has_week | (period == 1), year, period)
        cycles["recent"] = np.maximum(np.where(is_finer & has_week, 4 * long, year // 4), FEWEST_RECENT)
        cycles["long_dead"] = np.maximum(np.where(year > 0, year, 365 * DAY // seconds), LONG_DEAD)
    else:
        cycles["long_dead"] = UNDATED_LONG_DEAD
        cycles["week"], cycles["year"], cycles["recent"] = 1, period if period and period > 1 else 0, UNDATED_RECENT
    cycles["filled"], cycles["is_floored"] = FILLED, panel.floors_at_zero()
    return cycles
