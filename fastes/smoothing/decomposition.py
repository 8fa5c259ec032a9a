"""The season and trend of one series without smoothing: classical decomposition, and a least-squares line.

Initial states, Theta, the blend and `fastes.decompose` are built from these. A phase is a position within the season,
from 0 to period - 1. Missing values are NaN, which `y != y` tests for.
"""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import jitable, subroutine
from fastes.jit.lanes import greatest


@jitable
def seasonal_minimum(period: Any) -> Any:
    """The fewest values from which a season is estimated: two cycles, as one could be trend or noise."""
    return 2 * period


@jitable
def has_two_seasons(length: Any, period: Any) -> Any:
    """Whether a series of this length has a season, and is long enough to estimate it."""
    return (period > 1) & (length >= seasonal_minimum(period))


@jitable
def usable_period(length: Any, period: Any) -> Any:
    """The period, or 1 if a series of this length is too short for it."""
    return 1 + (period - 1) * has_two_seasons(length, period)


@subroutine
def centred_average(y: Floats, period: int, out: Floats) -> None:
    """The moving average over one period, centred (2 x period if that is even). NaN where it covers a gap."""
    half, n = period // 2, len(y)
    end_weight = 0.0 if period % 2 else 0.5
    total, last_gap, until_resum = 0.0, -1, 0
    for t in range(n):
        out[t] = np.nan
        if y[t] != y[t]:
            last_gap, until_resum = t, 0
        first = t - 2 * half
        if first <= last_gap:
            continue
        if until_resum:
            total += y[t] - y[first - 1]
        else:  # A running sum would carry the rounding error of one huge value for ever.
            total, until_resum = 0.0, period
            for value in y[first : t + 1]:
                total += value
        until_resum -= 1
        out[t - half] = (total - end_weight * (y[first] + y[t])) / period


@subroutine
def seasonal_indices(y: Floats, trend: Floats, period: int, multiplicative: bool, indices: Floats) -> None:
    """The mean of y - trend (or y / trend) at each phase, centred on 0 (or 1). An empty phase is neutral."""
    mean, seen = 0.0, 0
    for phase in range(period):
        total, count = 0.0, 0
        for t in range(phase, len(y), period):
            detrended = y[t] / trend[t] if multiplicative else y[t] - trend[t]
            if detrended == detrended:
                total, count = total + detrended, count + 1
        indices[phase] = total / count if count else np.nan
        if count:
            mean, seen = mean + total / count, seen + 1
    mean /= greatest(seen, 1)
    for phase in range(period):
        if indices[phase] != indices[phase]:
            indices[phase] = 1.0 if multiplicative else 0.0
        else:
            indices[phase] = indices[phase] / mean if multiplicative else indices[phase] - mean


@subroutine
def is_phase_observed(y: Floats, phase: int, period: int) -> bool:
    """Whether `y` has any value at this phase."""
    while phase < len(y) and y[phase] != y[phase]:
        phase += period
    return phase < len(y)


@subroutine
def fill_gaps(y: Floats, period: int, filled: Floats) -> None:
    """Copy `y` to `filled`. A gap takes the last value at its phase, else the next one, else the series' mean."""
    total, count = 0.0, 0
    for t in range(len(y)):
        filled[t] = y[t] if y[t] == y[t] or t < period else filled[t - period]
        if y[t] == y[t]:
            total, count = total + y[t], count + 1
    for t in range(len(y) - 1 if count < len(y) else -1, -1, -1):
        if filled[t] != filled[t]:
            filled[t] = filled[t + period] if t + period < len(y) else total / count


@subroutine
def fit_line(y: Floats) -> tuple[float, float]:
    """The mean and the least-squares slope of the values that are known."""
    count = times = squares = total = moment = 0.0
    first = np.nan
    for t in range(len(y)):
        if y[t] == y[t]:
            first = first if count else y[t]
            count, times, squares = count + 1, times + t, squares + t * t
            total, moment = total + (y[t] - first), moment + t * (y[t] - first)
    slope = (count * moment - times * total) / (count * squares - times * times) if count > 1 else 0.0
    return first + total / count, slope
