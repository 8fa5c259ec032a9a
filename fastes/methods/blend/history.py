"""The part of a series that the blend learns from: recent, after the product's launch, and without lone spikes."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.jit.compiling import inlined, kernel, single_use, subroutine
from fastes.jit.lanes import greatest, least, sqrt
from fastes.results.review.endings import LEVELS, judge_ending
from fastes.smoothing.decomposition import usable_period

SPIKE = 10.0  # Times the usual change, or eleven standard deviations of normal noise.
SPIKE_NEARBY = 4.0  # Times the changes just around it, so that fast growth is no spike.
STEADY, STEADY_SPIKE = 0.2, 4.0  # A series that varies by less than this share of its mean needs fewer deviations.
FEWEST = 5  # Other values that it takes to tell what is usual.
MOST_SPIKES = 3  # More than that are part of the series.
ODD_RATIO, ODD_CHANGES = 2.0, 4.0  # An odd value is off by this factor, and by this many usual changes.
STEPS_PER_SLUMP = 36, 120  # Of history, for a slump of two steps to be shrugged off, and for each step more.
FILLED = 0.4  # A last value under this share of what was due may be of a period that is not over.
DUST, FEWEST_FALLS = 2e-3, 3  # Values under this share of the mean are zeros, if the series keeps falling to them.

HISTORY = np.dtype(
    [
        ("begin", "i8"),  # Its run of the values.
        ("end", "i8"),
        ("known", "i8"),
        ("spikes", "i8"),  # The values dropped.
        ("size", "f8"),  # The mean absolute value, which is the unit of the next five.
        ("lowest", "f8"),
        ("highest", "f8"),
        ("ceiling", "f8"),  # Of the quantiles.
        ("last", "f8"),
        ("dropped_last", "f8"),  # The very last value, if it is one of the spikes; else NaN.
        ("floored", "i8"),  # Whether its forecasts stop at zero. The caller sets it.
    ]
)


@single_use
def find_start(y: Floats, memory: int) -> int:
    """Skip what lies over `memory` values back, and leading zeros beyond the longest later run of zeros."""
    start, known = len(y), 0
    while start > 0 and known < memory:
        start -= 1
        known += y[start] == y[start]
    launch, sales, run, longest = start, 0, 0, 0
    for t in range(start, len(y)):
        if abs(y[t]) > 0:
            launch, sales, run = launch if sales else t, sales + 1, 0
        elif sales and y[t] == 0:
            run += 1
            longest = greatest(longest, run)
    start = greatest(start, launch - longest) if sales > 1 else start  # One sale is no launch.
    while y[start] != y[start]:
        start += 1
    return start


@subroutine
def usual_change(y: Floats, lag: int) -> float:
    """The mean size of the changes over `lag` steps. Standing still, as intermittent demand does, is not counted."""
    total, count = 0.0, 0
    for t in range(lag, len(y)):
        change = abs(y[t] - y[t - lag])
        total, count = total + greatest(change, 0.0), count + (change > 0)
    return total / count if count else 0.0


@inlined
def value_at(y: Floats, t: int, otherwise: float) -> float:
    return y[t] if 0 <= t < len(y) and y[t] == y[t] else otherwise


@inlined
def protrusion(y: Floats, t: int, lag: int) -> float:
    """How far a value lies outside the range of two others: `lag` steps to either side, or else both on one side."""
    before, after = value_at(y, t - lag, np.nan), value_at(y, t + lag, np.nan)
    if before != before:
        before = value_at(y, t + 2 * lag, value_at(y, t - 2 * lag, after))
    if after != after:
        after = value_at(y, t - 2 * lag, before)
    return greatest(y[t] - greatest(after, before), least(after, before) - y[t])


@single_use
def is_spike(y: Floats, period: int, place: int, value: float, excess: float) -> bool:
    """Whether a value that protrudes by `excess` is out of keeping with the rest, `y`."""
    count = total = squares = 0.0
    for other in y:
        if other == other:
            away = (other - value) / excess  # In the data's units, its square could overflow or vanish.
            count, total, squares = count + 1, total + away, squares + away * away
    distance, deviation = excess * (total / count), excess * sqrt(greatest(squares / count - (total / count) ** 2, 0.0))
    if count < FEWEST:  # So few say little about what is usual, and only a gross departure counts.
        return count > 1 and excess > SPIKE * greatest(SPIKE * deviation, abs(value + distance)) > 0
    if deviation < STEADY * abs(value + distance) and STEADY_SPIKE * deviation < abs(distance) < 2 * excess:
        return True
    usual, seasonal = usual_change(y, 1), usual_change(y, period)
    if usual == 0:  # All the rest is zero: this is a sale.
        return False
    if seasonal < usual:
        return excess > SPIKE * seasonal
    return excess > greatest(SPIKE * usual, SPIKE_NEARBY * usual_change(y[greatest(place - 3, 0) : place + 4], 1))


@single_use
def drop_spikes(y: Floats, period: int) -> int:
    """Turn into NaN each value that lies far outside its neighbours, unless much of that recurs one season away."""
    for dropped in range(MOST_SPIKES):
        spike, excess = 0, 0.0
        for t in range(len(y)):
            beside = protrusion(y, t, 1)
            if beside > excess:
                across = least(protrusion(y, t, period), beside)
                if across > max(excess, beside / 2):
                    spike, excess = t, across
        value, y[spike] = y[spike], np.nan
        if excess <= 1e-9 * abs(value) or not is_spike(y, period, spike, value, excess):
            y[spike] = value
            return dropped
    return MOST_SPIKES


@subroutine
def oddity(y: Floats, t: int, lag: int, margin: float) -> int:
    """-1 or 1 if a value lies far below or above both of its like, one and two lags back. Otherwise 0."""
    first, second = value_at(y, t - lag, 0.0), value_at(y, t - 2 * lag, 0.0)
    low, high = least(first, second), greatest(first, second)
    if 0 <= y[t] < least(low / ODD_RATIO, low - margin):
        return -1
    return 1 if low > 0 and y[t] > greatest(high * ODD_RATIO, high + margin) else 0


@single_use
def drop_odd_run(y: Floats, period: int) -> int:
    """Turn into NaN a few odd values at or near the end of a long history: a holiday, a stock-out or a rush."""
    n = len(y)
    if n < greatest(STEPS_PER_SLUMP[0], 3 * period):
        return 0
    longest = 2 + least(n // STEPS_PER_SLUMP[1], 3)
    lag = period * (longest // period + 1)  # Whole seasons, which reach back beyond the run.
    margin, end = ODD_CHANGES * usual_change(y[: n - 2 * longest], lag), n
    while end > n - longest and not oddity(y, end - 1, lag, margin):
        end -= 1
    kind, start = oddity(y, end - 1, lag, margin), end
    while kind and end - start <= longest and oddity(y, start - 1, lag, margin) == kind:
        start -= 1
    if not 2 <= end - start <= (longest if kind < 0 or end < n else 2):  # A longer rise that still lasts is a step.
        return 0
    for t in range(start, end):
        y[t] = np.nan
    return end - start


@single_use
def drop_part_filled(y: Floats, period: int, work: Floats) -> int:
    """Turn into NaN a last value that the review would call part-filled, if it is far short. A zero may last."""
    n = len(y)
    if not 0 < y[n - 1] < 2 * FILLED * greatest(value_at(y, n - 2, 0.0), value_at(y, n - 1 - period, 0.0)):
        return 0
    exposures, seasonal, levels = work[:n], work[n : 2 * n], work[2 * n :]
    for t in range(n):
        exposures[t] = y[t] == y[t]
    _, is_short = judge_ending(y, period * (period > 1), FILLED, exposures, seasonal, levels)
    if is_short:
        y[n - 1] = np.nan
    return 1 if is_short else 0


def make_work(length: int) -> Floats:
    return np.empty(2 * length + LEVELS)


@single_use
def sweep_dust(y: Floats) -> None:
    """A zero that was stored as next to nothing would, in logs, outweigh all the rest."""
    falls = 0
    for t in range(1, len(y)):
        falls += (0 < abs(y[t]) < DUST) & (y[t - 1] > 0.1)
    for t in range(len(y) if falls >= FEWEST_FALLS else 0):
        y[t] = 0.0 if abs(y[t]) < DUST else y[t]


@single_use
def normalise(y: Floats, history: Record) -> None:
    """Divide by the mean size, and note the extremes."""
    size, known = 0.0, 0
    for value in y:
        if value == value:
            size, known = size + abs(value) / len(y), known + 1
    size, lowest, highest, last = size * (len(y) / known) if size else 1.0, np.inf, -np.inf, 0.0
    for t in range(len(y)):
        y[t] /= size
    sweep_dust(y)
    for t in range(len(y)):
        lowest, highest, last = least(y[t], lowest), greatest(y[t], highest), y[t] if y[t] == y[t] else last
    history["known"], history["size"], history["ceiling"] = known, size, np.inf
    history["lowest"], history["highest"], history["last"] = lowest, highest, last


@kernel
def take_histories(
    values: Floats, offsets: Ints, periods: Ints, memories: Ints, scaled: Floats, histories: Records, work: Floats
) -> None:
    """Copy each series' history into `scaled`, at its own place, in units of its mean size."""
    for series in range(len(periods)):
        begin, end, history = offsets[series], offsets[series + 1], histories[series]
        if begin == end:
            continue
        begin += find_start(values[begin:end], memories[series])
        y = scaled[begin:end]
        copy(values[begin:end], y)
        history["begin"], history["end"] = begin, end
        period = usable_period(len(y), periods[series])
        history["spikes"] = drop_odd_run(y, period)
        history["spikes"] += drop_spikes(y, period)
        if history["floored"]:
            history["spikes"] += drop_part_filled(y, period, work)
        normalise(y, history)
        history["dropped_last"] = values[end - 1] / history["size"] if y[-1] != y[-1] else np.nan
