"""The likelihood of WIDTH trial points of one model at once, and whether they are admissible.

A point is alpha, two numbers in [0, 1] that place beta and gamma in their ranges, phi, then a start state. So the
region is a box. `ranges` maps it: beta = r0 + u (r1 + r2 alpha), gamma = r3 + v (r4 + r5 alpha), in the user's
convention, whose two share flags follow. Row `i` of `points` holds coordinate `i` of every trial.
"""

import numpy as np

from fastes.base.arrays import Floats, Real
from fastes.jit.compiling import inlined, shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, spread, store
from fastes.smoothing.inner_loops import (
    ALPHAS,
    BETAS,
    GAMMAS,
    LEVELS,
    LONGEST_STRETCH,
    PHIS,
    SEASONS,
    START,
    call_stretch,
)
from fastes.smoothing.recursion import SEASON, translate
from fastes.smoothing.stability import stays_stable

STATE = 4  # Where the state starts in a point.
OBJECTIVE, GEOMETRIC = range(2)  # The vectors of `scores`.
EXACT = 1e-22  # A mean square below this is rounding error.


@shared
def standardise(raw: Floats, shift: float, y: Floats) -> tuple[float, int]:
    """Shift a series and bring it to size 1, in `y`. Returns the divisor, and the number of known values."""
    scale, known = 0.0, 0
    for value in raw:
        if value == value:
            scale, known = scale + abs(value - shift) * (1 / len(raw)), known + 1
    scale = scale or 1.0
    for t in range(len(raw)):
        y[t] = (raw[t] - shift) / scale
    return scale, known


@shared
def deviance(objective: float, known: int, scale: float) -> float:
    """-2 log likelihood, in the data's own units."""
    return known * (log(greatest(objective, EXACT * known)) + 2 * log(scale)) if objective < np.inf else np.inf


def to_parameters(alpha: Real, u: Real, v: Real, ranges: Floats) -> tuple[Real, Real]:
    return ranges[0] + u * (ranges[1] + ranges[2] * alpha), ranges[3] + v * (ranges[4] + ranges[5] * alpha)


parameters_at = inlined(to_parameters)


@inlined
def rates_at(points: Floats, ranges: Floats) -> tuple[Real, ...]:
    alpha = load(points, 0)
    beta, gamma = parameters_at(alpha, load(points, WIDTH), load(points, 2 * WIDTH), ranges)
    beta, gamma = translate(alpha, beta, gamma, ranges[6], ranges[7])
    return alpha, beta, gamma, load(points, 3 * WIDTH)


@shared
def evaluate(
    stretch: int,
    y: Floats,
    form: tuple[int, ...],
    ranges: Floats,
    points: Floats,
    block: Floats,
    residuals: Floats,
    scores: Floats,
) -> None:
    """Run every trial through the form's compiled `stretch`, and keep each known step's residual.

    The OBJECTIVE is a sum of squares whose log, times n, is -2 log likelihood. With relative errors each residual
    counts times the GEOMETRIC mean of the predictions.
    """
    period, relative, (alpha, beta, gamma, phi) = form[2], form[3], rates_at(points, ranges)
    store(block, ALPHAS, alpha)
    store(block, BETAS, beta)
    store(block, GAMMAS, gamma)
    store(block, PHIS, phi)
    for k in range(SEASON + period):
        store(block, LEVELS + k * WIDTH, load(points, (STATE + k) * WIDTH))
    squares, logs, product, known, season = spread(0.0), spread(0.0), spread(1.0), 0, START
    for first in range(0, len(y), LONGEST_STRETCH):
        values, at = y[first : first + LONGEST_STRETCH], SEASONS + period * WIDTH
        season = call_stretch(stretch, y, first, (len(values), 0, season, period), block)
        for value in values:
            if value == value:
                error = load(block, at)
                if relative:
                    fitted = value - error
                    error, product = error / fitted, product * fitted
                    if known & 15 == 15:  # One logarithm serves as many factors as cannot overflow.
                        logs, product = logs + log(abs(product)), spread(1.0)
                store(residuals, known * WIDTH, error)
                squares, known = fma(error, error, squares), known + 1
            at += WIDTH
    geometric = exp((logs + log(abs(product))) * (1 / known)) if relative else spread(1.0)
    store(scores, OBJECTIVE * WIDTH, least(squares * geometric * geometric, np.inf))
    store(scores, GEOMETRIC * WIDTH, geometric)


@shared
def is_admissible(period: int, ranges: Floats, points: Floats, lane: int) -> bool:
    alpha, phi = points[lane], points[3 * WIDTH + lane]
    beta, gamma = parameters_at(alpha, points[WIDTH + lane], points[2 * WIDTH + lane], ranges)
    beta, gamma = translate(alpha, beta, gamma, ranges[6], ranges[7])
    return stays_stable(alpha, beta, gamma, phi, period)
