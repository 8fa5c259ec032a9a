"""The likelihood of an ETS model, evaluated at WIDTH trial points at once.

A point is a vector: ALPHA, BETA, GAMMA, PHI, and then the initial states, from index STATE on. The bounds of beta and
gamma depend on alpha, so a point holds each as a fraction of its range. That makes the region to search a box. In an
array of `points`, vector i holds coordinate i of every trial.

The trials are smoothed in a block, a flat array with one vector of WIDTH lanes for each of these:

    | ALPHAS | BETAS | GAMMAS | PHIS | SQUARES | PRODUCT | LOGS | LEVELS | TRENDS | SEASONS ... |
     `---- state-space parameters --'                            `----------- state ----------'

Each name is the index of its vector's first lane. SQUARES sums the squared residuals. With relative errors, the
predictions are multiplied into PRODUCT, whose logarithm is added to LOGS before it can overflow.
"""

from functools import cache
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Real, Record
from fastes.jit.compiling import FLOAT_POINTER, INT, call_cfunc, compile_cfunc, inlined, jitable, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, broadcast, fma, greatest, least, load, store
from fastes.smoothing.model import Model, is_stable, recursion_season, to_state_space
from fastes.smoothing.recursion import FLUSH, MUL, NONE, SEASON, advance, next_phase, predict, update

ALPHA, BETA, GAMMA, PHI, STATE = range(5)
ALPHAS, BETAS, GAMMAS, PHIS, SQUARES, PRODUCT, LOGS, LEVELS, TRENDS, SEASONS = range(0, 10 * WIDTH, WIDTH)

# A model's parameter bounds. beta ranges from floor to floor + width + slope * alpha, and gamma likewise.
REGION = np.dtype(
    [
        ("lower", "f8", STATE),  # The box.
        ("upper", "f8", STATE),
        *((f"{name}_{part}", "f8") for name in ("beta", "gamma") for part in ("floor", "width", "slope")),
    ]
)
NEGLIGIBLE_MSE = 1e-22  # A mean square below this is rounding error.
LARGEST_LOG = 350  # The limit on the log of PRODUCT: half of that at which it would overflow.
CHUNK = 128  # Values that are smoothed at a time, so that their residuals stay in the fastest cache.


@subroutine
def standardise(raw: Floats, shift: float, y: Floats) -> tuple[float, int]:
    """Write `raw - shift`, scaled to about 1, to `y`. Returns the divisor, and the number of known values."""
    scale, known = 0.0, 0
    for value in raw:
        if value == value:
            scale, known = scale + abs(value - shift) * (1 / len(raw)), known + 1
    scale = scale or 1.0
    for t in range(len(raw)):
        y[t] = (raw[t] - shift) / scale
    return scale, known


@inlined
def predictions_per_log(y: Floats) -> int:
    """How many predictions of a positive, standardised series can be multiplied without overflow."""
    lowest = highest = 1.0
    for value in y:
        lowest, highest = least(value, lowest), greatest(value, highest)
    return greatest(int(LARGEST_LOG / (1 + log(greatest(highest, 1 / lowest)))), 1)


@jitable
def to_parameters(region: Record, alpha: Real, beta_fraction: Real, gamma_fraction: Real) -> tuple[Real, Real]:
    """beta and gamma, in the model's own convention, from their fractions of their ranges."""
    beta = region["beta_floor"] + beta_fraction * (region["beta_width"] + region["beta_slope"] * alpha)
    return beta, region["gamma_floor"] + gamma_fraction * (region["gamma_width"] + region["gamma_slope"] * alpha)


@subroutine
def is_admissible(model: Model, region: Record, points: Floats, lane: int) -> bool:
    """Whether the trial in this lane is a stable model."""
    alpha, phi = points[ALPHA * WIDTH + lane], points[PHI * WIDTH + lane]
    beta, gamma = to_parameters(region, alpha, points[BETA * WIDTH + lane], points[GAMMA * WIDTH + lane])
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    return is_stable(alpha, beta, gamma, phi, model["period"])


@subroutine
def load_trials(model: Model, region: Record, points: Floats, block: Floats) -> None:
    """Put the trial points in a block, ready for the first value."""
    alpha = load(points, ALPHA * WIDTH)
    beta, gamma = to_parameters(region, alpha, load(points, BETA * WIDTH), load(points, GAMMA * WIDTH))
    beta, gamma = to_state_space(model, alpha, beta, gamma)
    store(block, ALPHAS, alpha)
    store(block, BETAS, beta)
    store(block, GAMMAS, gamma)
    store(block, PHIS, load(points, PHI * WIDTH))
    store(block, SQUARES, broadcast(0.0))
    store(block, PRODUCT, broadcast(1.0))
    store(block, LOGS, broadcast(0.0))
    for k in range(SEASON + model["period"]):
        store(block, LEVELS + k * WIDTH, load(points, (STATE + k) * WIDTH))


@subroutine
def smooth_chunk(
    residual_loop: int, y: Floats, first: int, model: Model, stride: int, block: Floats, residuals: Floats
) -> None:
    """Smooth the CHUNK values from `first` on, and keep a vector of residuals for each.

    With relative errors, a logarithm is taken after every `stride` predictions.
    """
    period, is_relative, count = model["period"], int(model["error"] == MUL), least(CHUNK, len(y) - first)
    phase = first % period
    for t in range(0, count, stride):
        arguments = y[first + t :], least(stride, count - t), phase, period, is_relative, block, residuals[t * WIDTH :]
        phase = call_cfunc(residual_loop, arguments)
        if is_relative:
            store(block, LOGS, load(block, LOGS) + log(abs(load(block, PRODUCT))))
            store(block, PRODUCT, broadcast(1.0))
    store(block, TRENDS, (load(block, TRENDS) + FLUSH) - FLUSH)


def residual_loop_for(model: Model) -> int:
    """The address of the inner loop for this model's form. It is compiled on first use."""
    return _compile_residual_loop(int(model["trend"]), int(recursion_season(model))).address


@cache
def _compile_residual_loop(trend_kind: int, season_kind: int) -> Any:
    def smooth(y: Any, count: int, phase: int, period: int, is_relative: int, block: Any, residuals: Any) -> int:
        """Smooth `count` values and keep their residuals, which are zero at a gap. Returns the next phase."""
        level, trend = load(block, LEVELS), load(block, TRENDS)
        squares, product = load(block, SQUARES), load(block, PRODUCT)
        for t in range(count):
            at, phi, residual = SEASONS + phase * WIDTH, load(block, PHIS), broadcast(0.0)
            base, damped = advance(trend_kind, level, trend, phi)
            if y[t] == y[t]:
                parameters = load(block, ALPHAS), load(block, BETAS), load(block, GAMMAS), phi
                seasonal = load(block, at)
                fitted = predict(season_kind, base, seasonal)
                level, trend, seasonal, residual = update(
                    trend_kind, season_kind, y[t], level, trend, seasonal, parameters
                )
                if season_kind != NONE:
                    store(block, at, seasonal)
                if is_relative:  # With a multiplicative season, the compiler reuses the division in `update`.
                    residual, product = residual / fitted, product * fitted
                squares = fma(residual, residual, squares)
            else:
                level, trend = base, damped
            store(residuals, t * WIDTH, residual)
            phase = next_phase(phase, period)
        store(block, LEVELS, level)
        store(block, TRENDS, trend)
        store(block, SQUARES, squares)
        store(block, PRODUCT, product)
        return phase

    signature = INT(FLOAT_POINTER, INT, INT, INT, INT, FLOAT_POINTER, FLOAT_POINTER)
    return compile_cfunc(smooth, signature, f"_{trend_kind}{season_kind}")


@jitable
def read_objectives(block: Floats, known: int) -> Real:
    """Each trial's objective, once all values are smoothed: a sum of squares whose log, times n, is the deviance.

    With relative errors, each residual is scaled by the geometric mean of the predictions.
    """
    return least(load(block, SQUARES) * exp(load(block, LOGS) * (2 / known)), np.inf)


@subroutine
def deviance(objective: float, known: int, scale: float) -> float:
    """-2 log likelihood, in the data's own units, from an objective on the standardised data."""
    return known * (log(greatest(objective, NEGLIGIBLE_MSE * known)) + 2 * log(scale)) if objective < np.inf else np.inf
