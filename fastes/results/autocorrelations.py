"""Autocorrelations of each series of a panel, and the Ljung-Box test of them. Missing values are left out in pairs."""

import math

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, subroutine


@subroutine
def lagged_products(x: Floats, sums: Floats) -> None:
    """sums[k] = the sum of x[t] * x[t + k + 1]. The lags are the inner loop, which can then use vector registers."""
    sums[:] = 0.0
    for t in range(len(x) - 1):
        now, later = x[t], x[t + 1 :]
        for k in range(min(len(sums), len(later))):
            sums[k] += now * later[k]


@subroutine
def centre(y: Floats, x: Floats) -> tuple[int, float]:
    """x = y less its mean, and 0 where y is missing. Returns the count of values and their sum of squares."""
    count, total, squares = 0, 0.0, 0.0
    for value in y:
        if not np.isnan(value):
            count, total = count + 1, total + (value - y[0])  # So a constant series gives exactly zero.
    mean = total / count
    for t in range(len(y)):
        x[t] = 0.0 if np.isnan(y[t]) else y[t] - y[0] - mean
        squares += x[t] * x[t]
    return count, squares


@kernel
def autocorrelations(
    values: Floats, offsets: Ints, lag_offsets: Ints, acf: Floats, pairs: Floats, observed: Ints, scratch: Floats
) -> None:
    """`acf[lag_offsets[i]:lag_offsets[i + 1]]` is for lags 1, 2, ... of series i.

    `pairs` counts the products behind each. `acf` is NaN at a lag that has no pair, and throughout for a constant
    series.
    """
    for series in range(len(offsets) - 1):
        y = values[offsets[series] : offsets[series + 1]]
        first, last = lag_offsets[series], lag_offsets[series + 1]
        x, out, counts = scratch[: len(y)], acf[first:last], pairs[first:]
        observed[series], squares = centre(y, x)
        lagged_products(x, out)
        if observed[series] < len(y):
            for t in range(len(y)):
                x[t] = 0.0 if np.isnan(y[t]) else 1.0
            lagged_products(x, counts[: len(out)])
        for k in range(len(out)):
            if observed[series] == len(y):
                counts[k] = len(y) - k - 1
            out[k] = out[k] / squares if counts[k] else np.nan


@kernel
def chi_squared_tails(statistics: Floats, degrees: Ints, tails: Floats) -> None:
    """P(X > statistic). With whole degrees of freedom it is a finite sum."""
    for row in range(len(statistics)):
        half, odd = max(statistics[row] / 2, 1e-300), degrees[row] % 2
        tail = math.erfc(math.sqrt(half)) if odd else 0.0
        for k in range(degrees[row] // 2):
            power = k + odd / 2
            tail += math.exp(power * math.log(half) - half - math.lgamma(power + 1))
        tails[row] = min(tail, 1.0)
