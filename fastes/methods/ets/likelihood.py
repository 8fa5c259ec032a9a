"""The likelihood of WIDTH trial points of one model at once, and whether they are admissible.

A point is ALPHA, two numbers in [0, 1] that place BETA and GAMMA in their ranges, PHI, then an initial STATE. So the
region to search is a box. Vector `i` of `points` holds coordinate `i` of every trial.
"""

import numpy as np

from fastes.base.arrays import Floats, Real, Record
from fastes.jit.compiling import everywhere, shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, spread, store
from fastes.smoothing.block import ALPHAS, BETAS, GAMMAS, LEVELS, PHIS, seasons_end
from fastes.smoothing.inner_loops import LONGEST_LOOP, START, call_inner_loop
from fastes.smoothing.model import Model, to_state_space
from fastes.smoothing.recursion import MUL, SEASON
from fastes.smoothing.stability import is_stable

ALPHA, BETA, GAMMA, PHI, STATE = range(5)
# The range of beta runs from its floor, for its width plus its slope times alpha; that of gamma likewise.
REGION = np.dtype(
    [
        ("lower", "f8", STATE),  # The box.
        ("upper", "f8", STATE),
        *((f"{name}_{part}", "f8") for name in ("beta", "gamma") for part in ("floor", "width", "slope")),
    ]
)
OBJECTIVES, GEOMETRIC_MEANS = 0, WIDTH  # The vectors of `scores`.
EXACT = 1e-22  # A mean square below this is rounding error.
FACTORS = 16  # Predictions that share one logarithm. Their product cannot overflow.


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


@everywhere
def to_parameters(region: Record, alpha: Real, beta_place: Real, gamma_place: Real) -> tuple[Real, Real]:
    """beta and gamma, in the model's own convention."""
    beta = region["beta_floor"] + beta_place * (region["beta_width"] + region["beta_slope"] * alpha)
    return beta, region["gamma_floor"] + gamma_place * (region["gamma_width"] + region["gamma_slope"] * alpha)


@shared
def evaluate(
    inner_loop: int,
    y: Floats,
    model: Model,
    region: Record,
    points: Floats,
    block: Floats,
    residuals: Floats,
    scores: Floats,
) -> None:
    """Run every trial through the form's inner loop, and keep each known step's residual.

    An objective is a sum of squares whose log, times n, is -2 log likelihood. With relative errors each residual
    counts times the geometric mean of the predictions.
    """
    period, is_relative, alpha = model["period"], model["error"] == MUL, load(points, ALPHA * WIDTH)
    beta, gamma = to_parameters(region, alpha, load(points, BETA * WIDTH), load(points, GAMMA * WIDTH))
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    store(block, ALPHAS, alpha)
    store(block, BETAS, beta)
    store(block, GAMMAS, gamma)
    store(block, PHIS, load(points, PHI * WIDTH))
    for k in range(SEASON + period):
        store(block, LEVELS + k * WIDTH, load(points, (STATE + k) * WIDTH))
    squares, logs, product, known, season = spread(0.0), spread(0.0), spread(1.0), 0, START
    for first in range(0, len(y), LONGEST_LOOP):
        values, at = y[first : first + LONGEST_LOOP], seasons_end(period)
        season = call_inner_loop(inner_loop, y, first, len(values), 0, season, period, block)
        for value in values:
            if value == value:
                error = load(block, at)
                if is_relative:
                    fitted = value - error
                    error, product = error / fitted, product * fitted
                    if known % FACTORS == FACTORS - 1:
                        logs, product = logs + log(abs(product)), spread(1.0)
                store(residuals, known * WIDTH, error)
                squares, known = fma(error, error, squares), known + 1
            at += WIDTH
    geometric = exp((logs + log(abs(product))) * (1 / known)) if is_relative else spread(1.0)
    store(scores, OBJECTIVES, least(squares * geometric * geometric, np.inf))
    store(scores, GEOMETRIC_MEANS, geometric)


@shared
def is_admissible(model: Model, region: Record, points: Floats, lane: int) -> bool:
    alpha, phi = points[ALPHA * WIDTH + lane], points[PHI * WIDTH + lane]
    beta, gamma = to_parameters(region, alpha, points[BETA * WIDTH + lane], points[GAMMA * WIDTH + lane])
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    return is_stable(alpha, beta, gamma, phi, model["period"])
