"""How each series is to be fitted: its profile, its smoothing, its memory, and whether its effects are sums."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of
from fastes.data.panel import Panel
from fastes.data.runs import end_to_end
from fastes.effects.layout import SERIES
from fastes.effects.regressors import survey
from fastes.effects.timelines import DAY, Timelines
from fastes.smoothing.decomposition import usable_period

YEARS_KEPT, FEWEST_KEPT, MOST_KEPT = 5.2, 1000, 30_000  # What effects are learned from: years, within so many steps.
SPAN_OF_HOURS, SPAN_OF_DAYS, SPAN_OF_PERIODS = 14, 21, 10  # Of the level: in days, in days, and in steps.
LONGEST_PROFILE = 24  # For steps over a day. A year of weeks is slow enough for the level to follow.
SIGNED = 0.1  # A series whose negative values are more than this share of its size in all lies around zero.
SHIFT = 1000.0  # Standard deviations by which such a series is raised. Its effects are then sums, to a thousandth.


def describe_series(
    panel: Panel, timelines: Timelines, period: int | None, with_calendar: Mask, has_terms: bool
) -> Records:
    """A `SERIES` for each. One with neither a calendar nor terms to learn has no memory, and is left as it is."""
    steps = timelines.steps[timelines.of_series]
    is_daily = (steps <= DAY) & panel.calendar.has_dates  # Or finer.
    per_day = np.where(is_daily & (steps < DAY), panel.calendar.periods(), 1)
    year = panel.calendar.steps_per_year() // per_day  # In days, weeks or periods.

    series = np.zeros(len(panel), SERIES)
    series["begin"] = series["row"] = panel.offsets[:-1]
    series["end"], series["date"] = panel.offsets[1:], timelines.firsts
    series["year"], series["month_days"] = year * with_calendar, is_daily & with_calendar
    series["period"] = _profile_periods(panel, period, steps, is_daily)
    series["span"] = np.select([per_day > 1, is_daily], [SPAN_OF_HOURS * per_day, SPAN_OF_DAYS], SPAN_OF_PERIODS)
    learns = panel.failures.ok & (with_calendar | has_terms)
    series["memory"] = np.clip(YEARS_KEPT * year * per_day, FEWEST_KEPT, MOST_KEPT) * learns
    series["shift"] = _shifts(panel)
    series["unit"] = np.where(series["shift"] != 0, 2 / SHIFT, 1)
    return series


def _profile_periods(panel: Panel, period: int | None, steps: Ints, is_daily: Mask) -> Ints:
    """The longest season that has come three times. With fewer turns, a profile would leave the terms too little."""
    own, weekly = panel.periods(period), np.where(steps < DAY, panel.calendar.long_periods(), 0)
    two_thirds = 2 * panel.lengths // 3  # Which must hold two turns.
    longest = np.maximum(usable_period(two_thirds, own), usable_period(two_thirds, weekly))
    return np.where(is_daily | (own <= LONGEST_PROFILE), longest, 1)


def _shifts(panel: Panel) -> Floats:
    shifts = np.zeros(len(panel))
    if len(negative := np.flatnonzero(~panel.never_negative())):
        lengths = panel.lengths[negative]
        values, offsets = end_to_end(panel.values, panel.offsets[negative], lengths), offsets_of(lengths)
        seen, sizes = survey(values, values, offsets), survey(values, np.abs(values), offsets)["mean"]
        is_signed = (sizes - seen["mean"] > 2 * SIGNED * sizes) & (seen["variance"] > 0)
        shifts[negative] = np.where(is_signed, SHIFT * np.sqrt(seen["variance"]) - seen["mean"], 0)
    return shifts
