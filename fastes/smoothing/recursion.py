"""One step of exponential smoothing, for every kind of trend and season.

The parameters are those of the state-space form, as in R's `ets`. With additive parts, a step is:

    base   = level + phi * trend        `advance`
    fitted = base + seasonal            `predict`, with the seasonal state of one period back
    error  = y - fitted                 `one_step_error`

    level    = base + alpha * error     `update`
    trend    = phi * trend + beta * error
    seasonal = seasonal + gamma * error

A multiplicative season predicts base * seasonal, and divides the error by the seasonal state for the level and trend,
and by the base for the season. A multiplicative trend has base = level * trend ** phi, and divides its correction by
the old level.

Each function works on floats, for one model, and on SIMD lanes, for many at once (see `jit.lanes`).
"""

from fastes.base.arrays import Real
from fastes.jit.compiling import inlined
from fastes.jit.exponentials import power
from fastes.jit.lanes import fma

# The kinds of trend and season. Two are variants that users never see:
# WINTERS_MUL is a multiplicative season that is updated against the new level, as in Winters' own method.
# ADD_AHEAD is a faster form of ADD for a trend. It stores the level and trend already advanced by one step, and uses
# alpha + phi * beta and phi * beta for alpha and beta, so that a prediction need not wait for the trend's update.
NONE, ADD, MUL, WINTERS_MUL, ADD_AHEAD = range(5)

# Positions in a state vector. The seasonal states follow from SEASON on, starting with the one that applies next.
LEVEL, TREND, SEASON = range(3)

# Adding and subtracting this rounds a decayed trend to zero, before it becomes subnormal and slows the processor.
FLUSH = 1e-200


@inlined
def advance(trend_kind: int, level: Real, trend: Real, phi: Real) -> tuple[Real, Real]:
    """The level and trend one step on, before anything is observed."""
    if trend_kind == NONE:
        return level, trend
    if trend_kind == ADD:
        return fma(phi, trend, level), phi * trend
    if trend_kind == ADD_AHEAD:  # Nothing waits for this sum, so it is kept off the busier fma units.
        return level + phi * trend, phi * trend
    growth = power(trend, phi)
    return level * growth, growth


@inlined
def predict(season_kind: int, base: Real, seasonal: Real) -> Real:
    """The prediction: the advanced level, `base`, with the season applied."""
    if season_kind == NONE:
        return base
    return base + seasonal if season_kind == ADD else base * seasonal


@inlined
def one_step_error(season_kind: int, y: Real, base: Real, seasonal: Real) -> Real:
    """y minus the prediction. An additive season is subtracted first, as it is known long before the base."""
    return (y - seasonal) - base if season_kind == ADD else y - predict(season_kind, base, seasonal)


@inlined
def update(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, parameters: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real]:
    """Observe y, which is not missing. Returns the new level, trend and seasonal state, and the one-step error."""
    alpha, beta, gamma, phi = parameters
    (base, damped), winters_gamma = advance(trend_kind, level, trend, phi), gamma
    current = level if trend_kind == ADD_AHEAD else base
    error = correction = one_step_error(season_kind, y, current, seasonal)
    if season_kind >= MUL:  # Scaling the parameters, not the relative error, leaves less waiting on the division.
        correction = error / (current * seasonal)
        alpha, beta, gamma = alpha * current, beta * current, gamma * seasonal
    if trend_kind != NONE:
        trend = fma(beta / level if trend_kind == MUL else beta, correction, damped)
    level = fma(alpha, correction, base)
    if season_kind == WINTERS_MUL:
        seasonal = fma(winters_gamma, y / (level - trend if trend_kind == ADD_AHEAD else level) - seasonal, seasonal)
    elif season_kind != NONE:
        seasonal = fma(gamma, correction, seasonal)
    return level, trend, seasonal, error


@inlined
def step(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, parameters: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real, Real]:
    """`update` for a y that may be missing. Returns the three new states, the prediction, and its error.

    A missing value teaches nothing, but time passes, so the level and trend still advance.
    """
    _, _, _, phi = parameters
    base, damped = advance(trend_kind, level, trend, phi)
    fitted = predict(season_kind, base, seasonal)
    if y != y:  # NaN.
        return base, damped, seasonal, fitted, y - fitted
    level, trend, seasonal, error = update(trend_kind, season_kind, y, level, trend, seasonal, parameters)
    return level, trend, seasonal, fitted, error


@inlined
def next_phase(phase: int, period: int) -> int:
    """The phase is the position within the season, from 0 to period - 1."""
    return phase + 1 if phase + 1 < period else 0
