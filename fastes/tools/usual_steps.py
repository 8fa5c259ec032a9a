"""Fill the gaps of each series of a panel, and flag its outliers.

Both rest on the usual step: the change from one point to the next at the same point of nearby seasons. Steps carry the
trend and the season together, and follow them as they drift. Without a season the period is 1.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.jit.compiling import inlined, kernel, shared
from fastes.jit.lanes import greatest, least
from fastes.smoothing.seasons import usable_period

MEAN_OF = 4  # Steps averaged to fill a gap: two seasons on either side.
MEDIAN_OF = 7  # Values behind each median, which three wild ones cannot sway. `smallest` serves no more.
ROUNDING = 1e-9  # A departure below this share of the values is no departure.
# Surprises beyond three times their mean are left out of it. For normal noise it then settles at 1.5 deviations.
TRIM, TRIMMED_MEAN = 3.0, 1.5
# Surprises of zero that count towards that mean. With this many, a lone departure from an exact pattern is an outlier
# but a habit of them, as in intermittent demand, is not.
MOST_ZEROS = 12
LIFT = 0.1  # The share of its mean that is added to a series with zeros before taking logs.


@shared
def known_steps(y: Floats, phase: int, period: int, steps: Floats) -> int:
    """Collect the observed steps into the points `phase`, `phase + period`, ..., and count them."""
    count = 0
    for t in range(phase, len(y), period):
        steps[count] = y[t] - y[t - 1]
        count += not np.isnan(steps[count])
    return count


@inlined
def around(place: int, count: int, length: int) -> slice:
    """`count` places around one, moved inwards at the ends."""
    first = max(min(place - count // 2, length - count), 0)
    return slice(first, first + count)


@inlined
def smallest(values: Floats, first: int, count: int) -> tuple[float, float, float, float]:
    """The four smallest of `count` values, in order, which is enough for the median of up to seven."""
    a = b = c = d = np.inf
    for k in range(count):
        value = values[np.uint64(first + k)]  # Unsigned, or it is checked for counting from the end.
        d, c, b = least(d, greatest(c, value)), least(c, greatest(b, value)), least(b, greatest(a, value))
        a = least(a, value)
    return a, b, c, d


@shared
def expected_near_an_end(values: Floats, place: int, towards: float) -> float:
    """Here a median lags behind a trend, so the line from within is taken if it is closer.

    The median of an even count is the point between the middle two that is nearest to `towards`.
    """
    nearby = values[around(place, MEDIAN_OF, len(values))]
    ranked, inwards = smallest(nearby, 0, len(nearby)), 1 if 2 * place < len(values) else -1
    median = min(max(towards, ranked[(len(nearby) - 1) // 2]), ranked[len(nearby) // 2])
    if not 0 <= place + 2 * inwards < len(values):
        return median
    line = 2 * values[place + inwards] - values[place + 2 * inwards]
    return line if abs(values[place] - line) < abs(values[place] - median) else median


@inlined
def expected(values: Floats, place: int, towards: float) -> float:
    """The median around a place."""
    if MEDIAN_OF // 2 <= place < len(values) - MEDIAN_OF // 2:
        return smallest(values, place - MEDIAN_OF // 2, MEDIAN_OF)[MEDIAN_OF // 2]
    return expected_near_an_end(values, place, towards)


@inlined
def has_company(values: Floats, place: int, tolerance: float) -> bool:
    """Whether the three values before one are near it. Then so is the median, which takes longer to find."""
    if not MEDIAN_OF // 2 <= place < len(values) - MEDIAN_OF // 2:
        return False
    own, a, b, c = values[place], values[place - 1], values[place - 2], values[place - 3]
    return greatest(abs(a - own), greatest(abs(b - own), abs(c - own))) <= tolerance


@shared
def usual_path(y: Floats, period: int, robust: bool, path: Floats, steps: Floats) -> None:
    """The running sum of the usual steps: medians if `robust`, else means, and those only for the unobserved steps."""
    for phase in range(1, period + 1):
        known, place = steps[: known_steps(y, phase, period, steps)], 0
        for t in range(phase, len(y), period):
            is_known, path[t] = not np.isnan(y[t] - y[t - 1]), 0.0
            if robust and len(known):
                path[t] = expected(known, min(place, len(known) - 1), 0.0)
            elif not is_known:
                nearby = known[around(place, MEAN_OF, len(known))]
                for step in nearby:
                    path[t] += step / len(nearby)
            place += is_known
    path[0] = 0.0
    for t in range(1, len(y)):
        path[t] += path[t - 1]


@shared
def bridge(y: Floats, period: int, floor: float, path: Floats, steps: Floats) -> None:
    """Fill each gap of `y` with the usual path, tilted to meet the values at both ends."""
    usual_path(y, period, False, path, steps)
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


@shared
def repeats_in_ratio(y: Floats, period: int) -> bool:
    """Whether steps are foretold better by the ratios of half the series ago than by its differences."""
    gain, lag = 0.0, len(y) // (2 * period) * period
    for t in range(lag + 1, len(y)):
        before, after = y[t - lag - 1], y[t - lag]
        difference = abs(y[t] - y[t - 1] - after + before) - abs(y[t] - y[t - 1] * after / before)
        gain += 0.0 if np.isnan(difference) else difference
    return gain > 0


@kernel
def bridge_gaps(offsets: Ints, periods: Ints, values: Floats, logs: Floats, path: Floats, steps: Floats) -> None:
    """Fill `values` in place, in logs if the season grows with the level. A series that is never negative stays so."""
    for series in range(len(periods)):
        y, missing, negative, zero = values[offsets[series] : offsets[series + 1]], 0, 0, 0
        for t in range(len(y)):
            missing, negative, zero = missing + np.isnan(y[t]), negative + (y[t] < 0), zero + (y[t] == 0)
        if not 0 < missing < len(y):
            continue
        period = usable_period(len(y), periods[series])
        if period > 1 and negative + zero == 0 and repeats_in_ratio(y, period):
            for t in range(len(y)):
                logs[t] = np.log(y[t])
            bridge(logs[: len(y)], period, -np.inf, path, steps)
            for t in range(len(y)):
                y[t] = np.exp(logs[t]) if np.isnan(y[t]) else y[t]
        else:
            bridge(y, period, -np.inf if negative else 0.0, path, steps)


@shared
def noise(y: Floats, period: int, surprises: Floats) -> float:
    """A robust standard deviation, from how far each step is from the step one season before; inf if none tells."""
    count, zeros = 0, 0
    for t in range(period + 1, len(y)):
        surprise = abs((y[t] - y[t - 1]) - (y[t - period] - y[t - period - 1]))
        if surprise > ROUNDING * (abs(y[t]) + abs(y[t - 1])):
            surprises[count], count = surprise, count + 1
        elif not np.isnan(surprise):
            zeros = min(zeros + 1, MOST_ZEROS)
    mean, settled = np.inf, count + zeros == 0
    while not settled:
        total, kept = 0.0, zeros
        for surprise in surprises[:count]:
            is_kept = surprise <= TRIM * mean
            total, kept = total + surprise * is_kept, kept + is_kept
        mean, settled = total / kept, not total / kept < 0.99 * mean
    return mean / TRIMMED_MEAN


@shared
def clear_ordinary(y: Floats, period: int, threshold: float, flags: Mask, path: Floats, adjusted: Floats) -> int:
    """Clear the flag of each point that lies near its neighbours, once the usual path is taken out. Count the rest."""
    limit = threshold * noise(y, period, adjusted)
    usual_path(y, period, True, path, adjusted)
    count, place, left = 0, 0, 0
    for t in range(len(y)):
        if not np.isnan(y[t]):
            adjusted[count], count = y[t] - path[t], count + 1
    for t in range(len(y)):
        if flags[t]:
            value, tolerance = adjusted[place], limit + ROUNDING * (abs(y[t]) + abs(path[t]))
            flags[t] = (
                count >= MEDIAN_OF
                and not has_company(adjusted[:count], place, tolerance)
                and abs(value - expected(adjusted[:count], place, value)) > tolerance
            )
            left += flags[t]
        place += not np.isnan(y[t])
    return left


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
    """In a series with no negatives a point must stand out in logs too, since swings often grow with the level."""
    for series in range(len(periods)):
        y, out = values[offsets[series] : offsets[series + 1]], flags[offsets[series] : offsets[series + 1]]
        period, lowest, total = usable_period(len(y), periods[series]), np.inf, 0.0
        for t in range(len(y)):
            out[t] = not np.isnan(y[t])
            if out[t]:
                lowest, total = min(lowest, y[t]), total + y[t]
        if len(y) and clear_ordinary(y, period, threshold, out, path, adjusted) and lowest >= 0:
            lift = 0.0 if lowest else LIFT * total / len(y)
            for t in range(len(y)):
                logs[t] = np.log(y[t] + lift)
            clear_ordinary(logs[: len(y)], period, threshold, out, path, adjusted)
