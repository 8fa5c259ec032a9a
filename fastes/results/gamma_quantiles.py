"""Quantiles from a mean and a variance alone: those of a gamma distribution, for totals that cannot be negative.

Large shapes take Wilson and Hilferty's cube. For the others the exact quantile is tabulated once per probability. The
table holds its log times shape / (1 + shape), which stays finite and smooth as the shape goes to zero.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.jit.compiling import kernel, subroutine
from fastes.results.distribution import normal_quantiles

SMALLEST, LARGEST, KNOTS = 1e-5, 200.0, 1024  # The shapes of the table, evenly spaced in logs.
SPACING = math.log(LARGEST / SMALLEST) / (KNOTS - 1)


def moment_quantiles(means: Floats, variances: Floats, floored: Mask, probabilities: Sequence[float]) -> Floats:
    """Quantiles by probability, row and column: gamma in the rows that have a floor at zero, else normal."""
    quantiles = normal_quantiles(means, variances, probabilities)
    if floored.any():
        moments = means[floored].ravel(), variances[floored].ravel()
        for values, probability in zip(quantiles, probabilities, strict=True):
            values[floored] = gamma_quantiles(*moments, probability).reshape(-1, means.shape[1])
    return quantiles


def gamma_quantiles(means: Floats, variances: Floats, probability: float) -> Floats:
    """One quantile of each gamma distribution. If the variance or the mean is zero, it is the mean."""
    quantiles = np.empty(len(means))
    _look_up(means, variances, NormalDist().inv_cdf(probability), _table(probability), quantiles=quantiles)
    return quantiles


@lru_cache(256)
def _table(probability: float) -> Floats:
    table = np.empty(KNOTS)
    _tabulate(float(probability), table=table)
    return table


@subroutine
def _gamma_cdf(shape: float, log_x: float) -> float:
    """The regularised incomplete gamma function, by its power series."""
    x, term, total, divisor = math.exp(log_x), 1.0, 1.0, shape
    while term > 1e-16 * total:
        divisor += 1
        term *= x / divisor
        total += term
    return total * math.exp(shape * log_x - x - math.lgamma(shape + 1))


@kernel
def _tabulate(probability: float, table: Floats) -> None:
    """Find the quantile at each knot by bisection."""
    for knot in range(KNOTS):
        shape = SMALLEST * math.exp(knot * SPACING)
        factor = shape / (1 + shape)
        low, high = math.log(probability) - 1, factor * math.log(shape + 10 * math.sqrt(shape) + 50)
        for _ in range(36):
            middle = (low + high) / 2
            if _gamma_cdf(shape, middle / factor) < probability:
                low = middle
            else:
                high = middle
        table[knot] = low


@kernel
def _look_up(means: Floats, variances: Floats, score: float, table: Floats, quantiles: Floats) -> None:
    for i in range(len(means)):
        shape = means[i] / variances[i] * means[i]
        if variances[i] != variances[i]:
            quantiles[i] = np.nan
        elif not shape > 0:
            quantiles[i] = means[i]
        elif shape >= LARGEST:
            root = 1 - 1 / (9 * shape) + score / (3 * math.sqrt(shape))
            quantiles[i] = means[i] * root * root * root
        else:
            place = math.log(shape / SMALLEST) / SPACING if shape > SMALLEST else 0.0
            knot = int(place) if place < KNOTS - 1 else KNOTS - 2
            entry = table[knot] + (place - knot) * (table[knot + 1] - table[knot])
            quantiles[i] = math.exp(entry * (1 + shape) / shape) * variances[i] / means[i]
