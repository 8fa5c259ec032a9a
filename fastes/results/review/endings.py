"""Whether a last value falls short of what was due, judged by how well the same rule foretold the values before it."""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import subroutine
from fastes.results.review.exposures import apply_year

RECENT = 6  # The level is the mean of so many values, without their highest and lowest.
TESTED = 48  # Values whose errors tell the noise.
LEVELS = TESTED + RECENT  # The size of the workspace for levels.
FEWEST = 4  # Errors that it takes.
ALIKE = 0.8  # The share of the last error that makes an earlier one a precedent.
DEVIATIONS = 3.1  # Of shortfall, and more where there are few errors to tell them.


@subroutine
def foretell(y: Floats, exposures: Floats, first: int, levels: Floats) -> tuple[float, float, float]:
    """The last value that was due; the error that would be too large; and the error just before. NaN if unknown.

    An error is `sqrt(actual / due) - 1`, which is about as wide below as above for counts and for skewed sales.
    """
    count = 0
    for t in range(len(y) - 1, max(first, 0) - 1, -1):  # Newest first.
        if exposures[t] > 0 and count < LEVELS:
            levels[count], count = max(y[t], 0.0) / exposures[t], count + 1
    if not exposures[len(y) - 1] > 0 or count < 4:
        return np.nan, np.nan, np.nan
    due, latest, before, sizes, alike = np.nan, np.nan, np.nan, 0.0, 0
    for k in range(count - 3):
        total, lowest, highest, used = 0.0, np.inf, 0.0, min(RECENT, count - k - 1)
        for level in levels[k + 1 : k + 1 + used]:
            total, lowest, highest = total + level, min(level, lowest), max(level, highest)
        level = (total - lowest - highest) / (used - 2)
        error = min(np.sqrt(levels[k] / level) - 1, 1.0) if level > 0 else 1.0
        if k == 0:
            due, latest = level * exposures[len(y) - 1], error
        else:
            sizes, before = sizes + abs(error), error if k == 1 else before
            alike += error < ALIKE * latest < 0
    errors = count - 4
    if errors < FEWEST:
        return due, np.nan, before
    if alike >= max(3, errors / 12):  # It often falls as low, as on closed days that no date tells of.
        return due, np.inf, before
    return due, (DEVIATIONS + 12 / errors) * np.sqrt(np.pi / 2) * sizes / errors, before


@subroutine
def judge_ending(
    y: Floats, year: int, filled: float, exposures: Floats, seasonal: Floats, levels: Floats
) -> tuple[float, bool]:
    """The last value that was due, and whether it fell suddenly to under the share `filled` of that.

    It goes by the recent level or by last year's pattern, whichever has done better. Another view must agree.
    """
    n = len(y)
    first = n - 2 * LEVELS
    due, limit, before = foretell(y, exposures, first, levels)
    second = np.nan
    if 0 < year < n:
        apply_year(y, exposures, year, first, seasonal)
        second, own_limit, own_before = foretell(y, seasonal, first, levels)
        if np.isnan(second):  # Too little of last year is known for a pattern, or it sold nothing then.
            second = y[n - 1 - year]
        elif own_limit < limit:
            due, second, limit, before = second, due, own_limit, own_before
            apply_year(y, exposures, 2 * year, first, seasonal)
            earlier = foretell(y, seasonal, first, levels)[0]
            second = second if np.isnan(earlier) else earlier
    error = np.sqrt(max(y[n - 1], 0.0) / due) - 1
    is_sudden = before > error / 2 and not y[n - 1] >= filled**0.75 * second
    return due, is_sudden and error < -limit and y[n - 1] < filled * due
