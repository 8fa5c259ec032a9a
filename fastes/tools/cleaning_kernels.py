"""Kernels that fill the gaps of each series of a panel, and flag its outliers.

Both use the typical first difference, y[t] - y[t - 1], at the same point of nearby seasons. Those differences carry the
trend and the season together, and follow them as they change. Their running sum is the series' typical path. Without a
season the period is 1.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.lanes import greatest, least
from fastes.smoothing.decomposition import usable_period

MEAN_WINDOW = 4  # Differences averaged to fill a gap: two seasons on either side.
MEDIAN_WINDOW = 7  # Three outliers cannot move a median of seven. `four_smallest` allows no more.
ROUNDING = 1e-9  # A deviation below this share of the values is rounding error.
# Residuals beyond three times their mean size are left out of it. For normal noise it then settles at 1.5 deviations.
TRIM, TRIMMED_MEAN = 3.0, 1.5
# The most residuals of zero that count towards that mean. With this many, one deviation from an exact pattern is an
# outlier, but frequent ones, as in intermittent demand, are not.
MOST_ZEROS = 12
LOG_SHIFT = 0.1  # The share of its mean that is added to a series with zeros before taking logs.


@kernel
def interpolate_gaps(
    offsets: Ints, periods: Ints, values: Floats, logs: Floats, path: Floats, differences: Floats
) -> None:
    """Fill `values` in place, in logs if the season grows with the level. A series that is never negative stays so."""
    for series in range(len(periods)):
        y, missing, negative, zero = values[offsets[series] : offsets[series + 1]], 0, 0, 0
        for t in range(len(y)):
            missing, negative, zero = missing + np.isnan(y[t]), negative + (y[t] < 0), zero + (y[t] == 0)
        if not 0 < missing < len(y):
            continue
        period = usable_period(len(y), periods[series])
        if period > 1 and negative + zero == 0 and is_season_multiplicative(y, period):
            for t in range(len(y)):
                logs[t] = np.log(y[t])
            interpolate(logs[: len(y)], period, -np.inf, path, differences)
            for t in range(len(y)):
                y[t] = np.exp(logs[t]) if np.isnan(y[t]) else y[t]
        else:
            interpolate(y, period, -np.inf if negative else 0.0, path, differences)


@subroutine
def is_season_multiplicative(y: Floats, period: int) -> bool:
    """Whether the ratios of half the series ago predict its changes better than the differences do."""
    gain, lag = 0.0, len(y) // (2 * period) * period
    for t in range(lag + 1, len(y)):
        before, after = y[t - lag - 1], y[t - lag]
        difference = abs(y[t] - y[t - 1] - after + before) - abs(y[t] - y[t - 1] * after / before)
        gain += 0.0 if np.isnan(difference) else difference
    return gain > 0


@subroutine
def interpolate(y: Floats, period: int, floor: float, path: Floats, differences: Floats) -> None:
    """Fill each gap of `y` with the typical path, tilted to meet the values at both ends."""
    build_typical_path(y, period, False, path, differences)
    last = -1
    for t in range(len(y)):
        if not np.isnan(y[t]):
            for k in range(last + 1, t):
                after = y[t] - path[t]
                before = y[last] - path[last] if last >= 0 else after
                y[k] = max(path[k] + before + (after - before) * (k - last) / (t - last), floor)
            last = t
    for k in range(last + 1, len(y)):  # With no value ahead to steer by, a trend is followed for one season only.
        y[k] = max(y[last] + path[k] - path[last], floor) if k - last <= period else y[k - period]


@kernel
def flag_outliers(
    values: Floats,
    offsets: Ints,
    periods: Ints,
    threshold: float,
    flags: Mask,
    logs: Floats,
    path: Floats,
    adjusted: Floats,
) -> None:
    """Flag each value that stands out from its neighbours.

    In a series with no negatives it must stand out in logs too, since variation often grows with the level.
    """
    for series in range(len(periods)):
        y, out = values[offsets[series] : offsets[series + 1]], flags[offsets[series] : offsets[series + 1]]
        period, lowest, total = usable_period(len(y), periods[series]), np.inf, 0.0
        for t in range(len(y)):
            out[t] = not np.isnan(y[t])
            if out[t]:
                lowest, total = min(lowest, y[t]), total + y[t]
        if len(y) and unflag_inliers(y, period, threshold, out, path, adjusted) and lowest >= 0:
            shift = 0.0 if lowest else LOG_SHIFT * total / len(y)
            for t in range(len(y)):
                logs[t] = np.log(y[t] + shift)
            unflag_inliers(logs[: len(y)], period, threshold, out, path, adjusted)


@subroutine
def unflag_inliers(y: Floats, period: int, threshold: float, flags: Mask, path: Floats, adjusted: Floats) -> int:
    """Clear the flag of each value that is near its neighbours, net of the typical path. Count the rest."""
    limit = threshold * estimate_noise(y, period, adjusted)
    build_typical_path(y, period, True, path, adjusted)
    count, position, left = 0, 0, 0
    for t in range(len(y)):
        if not np.isnan(y[t]):
            adjusted[count], count = y[t] - path[t], count + 1
    for t in range(len(y)):
        if flags[t]:
            value, tolerance = adjusted[position], limit + ROUNDING * (abs(y[t]) + abs(path[t]))
            flags[t] = (
                count >= MEDIAN_WINDOW
                and not is_near_previous(adjusted[:count], position, tolerance)
                and abs(value - local_median(adjusted[:count], position, value)) > tolerance
            )
            left += flags[t]
        position += not np.isnan(y[t])
    return left


@subroutine
def estimate_noise(y: Floats, period: int, residuals: Floats) -> float:
    """A robust standard deviation, from each first difference less that of a season before; inf if none is known."""
    count, zeros = 0, 0
    for t in range(period + 1, len(y)):
        residual = abs((y[t] - y[t - 1]) - (y[t - period] - y[t - period - 1]))
        if residual > ROUNDING * (abs(y[t]) + abs(y[t - 1])):
            residuals[count], count = residual, count + 1
        elif not np.isnan(residual):
            zeros = min(zeros + 1, MOST_ZEROS)
    mean, settled = np.inf, count + zeros == 0
    while not settled:
        total, kept = 0.0, zeros
        for residual in residuals[:count]:
            is_kept = residual <= TRIM * mean
            total, kept = total + residual * is_kept, kept + is_kept
        mean, settled = total / kept, not total / kept < 0.99 * mean
    return mean / TRIMMED_MEAN


@subroutine
def build_typical_path(y: Floats, period: int, robust: bool, path: Floats, differences: Floats) -> None:
    """The running sum of the typical differences: medians if `robust`, else means, and only across gaps."""
    for phase in range(1, period + 1):
        known, position = differences[: collect_differences(y, phase, period, differences)], 0
        for t in range(phase, len(y), period):
            is_known, path[t] = not np.isnan(y[t] - y[t - 1]), 0.0
            if robust and len(known):
                path[t] = local_median(known, min(position, len(known) - 1), 0.0)
            elif not is_known:
                nearby = known[window_around(position, MEAN_WINDOW, len(known))]
                for difference in nearby:
                    path[t] += difference / len(nearby)
            position += is_known
    path[0] = 0.0
    for t in range(1, len(y)):
        path[t] += path[t - 1]


@subroutine
def collect_differences(y: Floats, phase: int, period: int, differences: Floats) -> int:
    """Collect the known first differences at `phase`, `phase + period`, ..., and count them."""
    count = 0
    for t in range(phase, len(y), period):
        differences[count] = y[t] - y[t - 1]
        count += not np.isnan(differences[count])
    return count


@inlined
def is_near_previous(values: Floats, position: int, tolerance: float) -> bool:
    """Whether a value is near the three before it. Then it is near the median, which takes longer to find."""
    if not MEDIAN_WINDOW // 2 <= position < len(values) - MEDIAN_WINDOW // 2:
        return False
    own, a, b, c = values[position], values[position - 1], values[position - 2], values[position - 3]
    return greatest(abs(a - own), greatest(abs(b - own), abs(c - own))) <= tolerance


@inlined
def local_median(values: Floats, position: int, towards: float) -> float:
    """The median of the values around a position."""
    if MEDIAN_WINDOW // 2 <= position < len(values) - MEDIAN_WINDOW // 2:
        return four_smallest(values, position - MEDIAN_WINDOW // 2, MEDIAN_WINDOW)[MEDIAN_WINDOW // 2]
    return local_median_at_edge(values, position, towards)


@subroutine
def local_median_at_edge(values: Floats, position: int, towards: float) -> float:
    """Near an end a median lags behind a trend, so a line from the two inner values is used if closer.

    The median of an even count is the point between the middle two that is nearest to `towards`.
    """
    nearby = values[window_around(position, MEDIAN_WINDOW, len(values))]
    ranked, inwards = four_smallest(nearby, 0, len(nearby)), 1 if 2 * position < len(values) else -1
    median = min(max(towards, ranked[(len(nearby) - 1) // 2]), ranked[len(nearby) // 2])
    if not 0 <= position + 2 * inwards < len(values):
        return median
    line = 2 * values[position + inwards] - values[position + 2 * inwards]
    return line if abs(values[position] - line) < abs(values[position] - median) else median


@inlined
def four_smallest(values: Floats, first: int, count: int) -> tuple[float, float, float, float]:
    """The four smallest of `count` values, in order, which is enough for the median of up to seven."""
    a = b = c = d = np.inf
    for k in range(count):
        value = values[np.uint64(first + k)]  # Unsigned, or it is checked for counting from the end.
        d, c, b = least(d, greatest(c, value)), least(c, greatest(b, value)), least(b, greatest(a, value))
        a = least(a, value)
    return a, b, c, d


@inlined
def window_around(position: int, count: int, length: int) -> slice:
    """`count` positions around one, moved inwards at the ends."""
    first = max(min(position - count // 2, length - count), 0)
    return slice(first, first + count)
