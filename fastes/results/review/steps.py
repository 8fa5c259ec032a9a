"""A recent step: two levels that fit the last values far better than one level, a line, or last year's season."""

import numpy as np

from fastes.base.arrays import Floats, Record
from fastes.jit.compiling import inlined, subroutine
from fastes.results.review.exposures import apply_year, level_of, mean_exposure

RATIO = 1.4  # Of the higher level to the lower.
DEVIATIONS = 4.8  # Standard errors between the levels.
OVER_A_LINE = 2.0  # Variances by which two levels must fit better than a line.
FEWEST_BEFORE = 6
MOST_CORRELATION = 0.8
PARTS = 6


@subroutine
def best_split(y: Floats, exposures: Floats, first: int) -> tuple[int, float]:
    """Where two levels fit best by weighted least squares, and how much less they leave unexplained than a line."""
    level, weight, centre = level_of(y, exposures, first, len(y)), 0.0, 0.0
    for t in range(first, len(y)):
        weight, centre = weight + exposures[t], centre + exposures[t] * t
    centre /= weight
    split, gain, excess, passed, products, squares = 0, 0.0, 0.0, 0.0, 0.0, 0.0
    for t in range(first, len(y)):
        if exposures[t] > 0:
            own = excess * excess * weight / (passed * (weight - passed))
            if own > gain:
                split, gain = t, own
            error = y[t] - level * exposures[t]
            excess, passed = excess + error, passed + exposures[t]
            products, squares = products + error * (t - centre), squares + exposures[t] * (t - centre) ** 2
    return split, gain - products * products / squares


@subroutine
def scatter(y: Floats, exposures: Floats, first: int, last: int, level: float) -> tuple[float, int]:
    """The variance about a level for a unit of exposure, raised for errors that run together; and the count."""
    squares, products, before, count = 0.0, 0.0, 0.0, 0
    for t in range(first, last):
        if exposures[t] > 0:
            error = (y[t] - level * exposures[t]) / np.sqrt(exposures[t])
            squares, products, before, count = squares + error * error, products + error * before, error, count + 1
    correlation = products / squares - 0.5 / np.sqrt(count) if products > 0 else 0.0  # Less some of what chance gives.
    correlation = min(max(correlation, 0.0), MOST_CORRELATION)
    return squares / max(count - 1, 1) * (1 + correlation) / (1 - correlation), count


@subroutine
def is_held(y: Floats, exposures: Floats, first: int, last: int, own: float, other: float) -> bool:
    """Whether most parts of a stretch lie nearer to its `own` level, which one burst of sales may have raised."""
    nearer = 0
    for part in range(PARTS):
        level = level_of(
            y, exposures, first + (last - first) * part // PARTS, first + (last - first) * (part + 1) // PARTS
        )
        nearer += not abs(level - other) < abs(level - own)
    return 2 * nearer > PARTS


@subroutine
def clear_step(y: Floats, exposures: Floats, first: int, cycles: Record) -> int:
    """The first value at the new level, or 0."""
    n = len(y)
    split, lead = best_split(y, exposures, first)
    if split < max(n - cycles["recent"], 1):
        return 0
    old, new = level_of(y, exposures, first, split), level_of(y, exposures, split, n)
    (variance, before), (later, after) = scatter(y, exposures, first, split, old), scatter(y, exposures, split, n, new)
    fewest = max(3 if new > old else 2, min(cycles["week"], 48))
    if before < FEWEST_BEFORE or n - split < fewest or after < min(fewest, 3):
        return 0
    if abs(new - old) <= (RATIO - 1) * min(abs(new), abs(old)) or lead <= OVER_A_LINE * variance:
        return 0
    latest = level_of(y, exposures, n - max((n - split) // 3, 1), n)
    if abs(latest - old) < abs(latest - new):  # It has gone back.
        return 0
    if not is_held(y, exposures, first, split, old, new):
        return 0
    later = max(later, variance * (max(new / old, 1.0) if old > 0 else 1.0))  # Counts vary more as they grow.
    weight_before, weight_after = (
        before * mean_exposure(exposures, first, split),
        after * mean_exposure(exposures, split, n),
    )
    error = np.sqrt(variance / weight_before + later / weight_after)
    return split if abs(new - old) > DEVIATIONS * (1 + 1 / before) * error else 0


@subroutine
def share_left(y: Floats, exposures: Floats, first: int, split: int, lag: int, old: float, new: float) -> float:
    """The share of a step that the same dates `lag` steps before do not account for. NaN if they are unknown."""
    was, became = level_of(y, exposures, first - lag, split - lag), level_of(y, exposures, split - lag, len(y) - lag)
    if np.isnan(was):
        was = old
    if min(old, new, was, became) > 0:
        return 1 - np.log(became / was) / np.log(new / old)
    return 1 - (became - was) / (new - old)


@inlined
def find_step(y: Floats, cycles: Record, exposures: Floats, seasonal: Floats, signs: Record) -> None:
    """In the values themselves, or else in their ratios to last year's, where a strong season hides it."""
    n, year = len(y), cycles["year"]
    first, used = max(n - cycles["recent"] - max(cycles["recent"], 12), 0), exposures
    split = clear_step(y, exposures, first, cycles)
    if split and year:
        old, new = level_of(y, exposures, first, split), level_of(y, exposures, split, n)
        split = 0 if share_left(y, exposures, first, split, year, old, new) < 0.6 else split
    if not split and 0 < year < n and cycles["week"] == 1 and cycles["is_floored"]:
        apply_year(y, exposures, year, first, seasonal)
        split, used = clear_step(y, seasonal, first, cycles), seasonal
        # Last year's step shows in the ratios again, mirrored. So the year before must agree, or else the values.
        ratio = level_of(y, seasonal, split, n) / level_of(y, seasonal, first, split) if split else 1.0
        plain = level_of(y, exposures, split, n) / level_of(y, exposures, first, split)
        earlier = level_of(y, exposures, split - 2 * year, n - 2 * year)
        earlier /= level_of(y, exposures, first - 2 * year, split - 2 * year)
        if not np.log(plain / earlier if earlier > 0 else plain) / np.log(ratio) > 0.5:
            split = 0
    if split:
        exposure = mean_exposure(used, split, n)
        old, new = level_of(y, used, first, split) * exposure, level_of(y, used, split, n) * exposure
        if new > 0 or not cycles["is_floored"]:  # Zeros are judged as zeros.
            signs["step"], signs["old"], signs["new"] = split, old, new
