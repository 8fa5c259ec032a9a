"""The likelihood of WIDTH trial points of one model at once, and whether they are admissible.

A point is ALPHA, two numbers in [0, 1] that place BETA and GAMMA in their ranges, PHI, then an initial STATE. So the
region to search is a box. Vector `i` of `points` holds coordinate `i` of every trial.
"""

import numpy as np

from fastes.base.arrays import Floats, Real, Record
from fastes.jit.addresses import call_routine
from fastes.jit.compiling import everywhere, merged, shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, greatest, least, load, spread, store
from fastes.methods.ets.residuals import ALPHAS, BETAS, GAMMAS, LEVELS, LOGS, PHIS, PRODUCT, SQUARES, TRENDS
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
EXACT = 1e-22  # A mean square below this is rounding error.
LARGEST_LOG = 350  # Of a product of predictions that are near the data: half of that at which it would overflow.
RUN = 128  # Steps that are taken in at a time, so that their residuals stay in the fastest cache.
FLUSH = 1e-200  # Adding and taking this away clears a trend that has died out, before it turns subnormal and slow.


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


@merged
def count_factors(y: Floats) -> int:
    """How many predictions of a positive, standardised series may share one logarithm."""
    lowest = highest = 1.0
    for value in y:
        lowest, highest = least(value, lowest), greatest(value, highest)
    return greatest(int(LARGEST_LOG / (1 + log(greatest(highest, 1 / lowest)))), 1)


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
def begin(model: Model, region: Record, points: Floats, block: Floats) -> None:
    """Put the trials in a block, ready for the first value."""
    alpha = load(points, ALPHA * WIDTH)
    beta, gamma = to_parameters(region, alpha, load(points, BETA * WIDTH), load(points, GAMMA * WIDTH))
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    store(block, ALPHAS, alpha)
    store(block, BETAS, beta)
    store(block, GAMMAS, gamma)
    store(block, PHIS, load(points, PHI * WIDTH))
    store(block, SQUARES, spread(0.0))
    store(block, PRODUCT, spread(1.0))
    store(block, LOGS, spread(0.0))
    for k in range(SEASON + model["period"]):
        store(block, LEVELS + k * WIDTH, load(points, (STATE + k) * WIDTH))


@shared
def take_run(
    inner_loop: int, y: Floats, first: int, model: Model, stride: int, block: Floats, residuals: Floats
) -> None:
    """Take in the RUN values from `first` on, and keep a vector of residuals for each.

    With relative errors, each `stride` of predictions shares one logarithm.
    """
    period, is_relative, count = model["period"], int(model["error"] == MUL), least(RUN, len(y) - first)
    phase = first % period
    for t in range(0, count, stride):
        arguments = y[first + t :], least(stride, count - t), phase, period, is_relative, block, residuals[t * WIDTH :]
        phase = call_routine(inner_loop, arguments)
        if is_relative:
            store(block, LOGS, load(block, LOGS) + log(abs(load(block, PRODUCT))))
            store(block, PRODUCT, spread(1.0))
    store(block, TRENDS, (load(block, TRENDS) + FLUSH) - FLUSH)


@everywhere
def objectives_of(block: Floats, known: int) -> Real:
    """Sums of squares whose logs, times n, are -2 log likelihood.

    With relative errors each residual counts times the geometric mean of the predictions.
    """
    return least(load(block, SQUARES) * exp(load(block, LOGS) * (2 / known)), np.inf)


@shared
def is_admissible(model: Model, region: Record, points: Floats, lane: int) -> bool:
    alpha, phi = points[ALPHA * WIDTH + lane], points[PHI * WIDTH + lane]
    beta, gamma = to_parameters(region, alpha, points[BETA * WIDTH + lane], points[GAMMA * WIDTH + lane])
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    return is_stable(alpha, beta, gamma, phi, model["period"])
