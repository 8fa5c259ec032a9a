"""Kernels that sum or average each series over windows: moving windows, weighted lags and calendar periods.

The result for a moving window is NaN where the window leaves the series or covers a missing value.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.calendars.clocks import DAY, Rules, locate
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.lanes import fma
from fastes.smoothing.decomposition import centred_average, is_phase_observed, seasonal_indices

BLOCK = 2048  # Results worked on at a time: few enough to stay in the fastest cache from one weight to the next.


@subroutine
def window_sums(y: Floats, window: int, sums: Floats) -> None:
    """sums[t] = y[t] + ... + y[t + window - 1], for each window that fits.

    Cut into blocks of `window`, each window is the tail of one block and the head of the next. Unlike a running sum
    this never subtracts, so a huge value or a NaN leaves no trace once the window has passed it.
    """
    count = len(y) - window + 1
    for start in range(0, count, window):
        block, following, out = y[start:], y[start + window :], sums[start:]
        width, tail, head = min(window, count - start), 0.0, 0.0
        for k in range(width, window):
            tail += block[k]
        for k in range(width - 1, -1, -1):
            tail += block[k]
            out[k] = tail
        for k in range(width - 1):
            head += following[k]
            out[k + 1] += head


@kernel
def window_means(values: Floats, offsets: Ints, window: int, centred: bool, means: Floats) -> None:
    """A centred window of even length is the mean of the two that straddle the point: the 2 x m average."""
    paired = centred and window % 2 == 0
    for series in range(len(offsets) - 1):
        y, out = values[offsets[series] : offsets[series + 1]], means[offsets[series] : offsets[series + 1]]
        first, count = window // 2 if centred else window - 1, max(len(y) - window + 1 - paired, 0)
        sums = out[first:]
        if count:
            window_sums(y, window, sums)
        for t in range(count):
            sums[t] = (sums[t] + sums[t + 1]) / (2 * window) if paired else sums[t] / window
        out[:first], sums[count:] = np.nan, np.nan


@kernel
def trend_and_season(
    values: Floats, offsets: Ints, periods: Ints, multiplicative: bool, trend: Floats, season: Floats, too_sparse: Mask
) -> None:
    """The classical decomposition. A series whose period is 0 gets NaN; any other must be at least that long.

    A series also gets NaN, and is marked `too_sparse`, if its gaps leave some point of the season with no trend.
    """
    for series in range(len(periods)):
        start, end, period = offsets[series], offsets[series + 1], periods[series]
        y, smooth, repeated = values[start:end], trend[start:end], season[start:end]
        if period:
            centred_average(y, period, smooth)
        for phase in range(period):
            too_sparse[series] |= not is_phase_observed(smooth, phase, period)
        if period == 0 or too_sparse[series]:
            smooth[:], repeated[:] = np.nan, np.nan
            continue
        seasonal_indices(y, smooth, period, multiplicative, repeated)
        for t in range(period, len(y)):
            repeated[t] = repeated[t - period]


@kernel
def weighted_sums(values: Floats, offsets: Ints, lags: Ints, weights: Floats, sums: Floats) -> None:
    """sums[t] = the sum of weights[k] * y[t - lags[k]]. The lags are sorted, and a negative one looks ahead."""
    for series in range(len(offsets) - 1):
        y, out = values[offsets[series] : offsets[series + 1]], sums[offsets[series] : offsets[series + 1]]
        first, end = max(lags[-1], 0), max(len(y) + min(lags[0], 0), 0)
        out[:first], out[end:] = np.nan, np.nan
        for start in range(first, end, BLOCK):
            block = out[start : min(start + BLOCK, end)]
            for k in range(len(lags)):
                lagged, weight = y[start - lags[k] :], weights[k]
                for t in range(len(block)):
                    block[t] = weight * lagged[t] + (block[t] if k else 0.0)


@inlined
def level_at(y: Floats, step: int) -> float:
    return y[step] if 0 <= step < len(y) else np.nan


@kernel
def integrate(
    history: Floats,
    starts: Ints,
    ends: Ints,
    differences: Floats,
    offsets: Ints,
    firsts: Ints,
    lags: Ints,
    weights: Floats,
    levels: Floats,
    first_unknown: Ints,
) -> None:
    """Undo `weighted_sums`, whose first lag is 0 with weight 1. Differences begin at step `firsts` of their history.

    The history supplies the levels before that step, and the level wherever a difference is missing. `first_unknown`
    gets the position of each series' first difference that has no level to build on, or else its length.
    """
    adjacent = int(lags[1] == 1)
    carry = -weights[1] * adjacent  # The level before stays in a register: a trip to memory would double the time.
    for series in range(len(starts)):
        past, first = history[starts[series] : ends[series]], firsts[series]
        given, out = differences[offsets[series] : offsets[series + 1]], levels[offsets[series] :]
        last, first_unknown[series] = level_at(past, first - 1), len(given)
        for t in range(len(given)):
            level = given[t]
            for k in range(1 + adjacent, len(lags)):
                level -= weights[k] * (out[t - lags[k]] if t >= lags[k] else level_at(past, first + t - lags[k]))
            last = fma(carry, last, level) if adjacent else level
            if np.isnan(last):
                if np.isnan(given[t]):
                    last = level_at(past, first + t)
                else:
                    first_unknown[series] = min(first_unknown[series], t)
            out[t] = last


@kernel
def add_to_periods(
    values: Floats,
    wall: Ints,
    utc: Ints,
    starts: Ints,
    ends: Ints,
    rules: Rules,
    day: int,
    offsets: Ints,
    skip_missing: bool,
    sums: Floats,
    counts: Ints,
) -> None:
    """Add up the rows of each series by period, where the periods are the steps of its rule (`data.clocks`).

    Series i has the periods `offsets[i]:offsets[i + 1]` of `sums` and `counts`. Rows outside them are left out.
    """
    for series in range(len(starts)):
        clock, first, step = rules[series]["clock"], rules[series]["first"], rules[series]["step"]
        totals, row_counts, period = sums[offsets[series] : offsets[series + 1]], counts[offsets[series] :], 0
        position = midnight = 0
        for row in range(starts[series], ends[series]):
            if row == starts[series] or clock > DAY or not midnight <= wall[row] < midnight + day:
                position, midnight = locate(clock, wall[row], utc[row], day)[0] - first, wall[row] // day * day
            if not 0 <= position - period * step < step:
                period = position // step
            if 0 <= period < len(totals) and not (skip_missing and np.isnan(values[row])):
                totals[period] += values[row]
                row_counts[period] += 1
