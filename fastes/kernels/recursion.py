"""The one recursion, for every form of model, on floats or on lanes.

Parameters are those of the state-space form (R's `ets`). With q the level carried one step on by the trend, b the
damped trend, s the seasonal state one period back and e the error of the prediction q + s:

    level = q + alpha e        trend = b + beta e        season = s + gamma e

A multiplicative season predicts q s, and divides e by s for the level and trend, and by q for the season.
A multiplicative trend divides its correction by the old level. A state is laid out as level, trend, then the
seasonal states, with the one that applies next first.
"""

from fastes.arrays import Real
from fastes.kernels.compiling import inlined
from fastes.kernels.exponentials import power
from fastes.kernels.lanes import fma

# Kinds of trend and season. WINTERS is a multiplicative season that is corrected against the new level.
NONE, ADD, MUL, WINTERS = range(4)
LEVEL, TREND, SEASON = range(3)


@inlined
def advance(trend_kind: int, level: Real, trend: Real, phi: Real) -> tuple[Real, Real]:
    """The level and trend one step on, before anything is observed."""
    if trend_kind == NONE:
        return level, trend
    if trend_kind == ADD:
        return fma(phi, trend, level), phi * trend
    growth = power(trend, phi)
    return level * growth, growth


@inlined
def predict(season_kind: int, base: Real, seasonal: Real) -> Real:
    if season_kind == NONE:
        return base
    return base + seasonal if season_kind == ADD else base * seasonal


@inlined
def miss(season_kind: int, y: Real, base: Real, seasonal: Real) -> Real:
    """y less the prediction. The season goes first, since it is known long before the base."""
    return (y - seasonal) - base if season_kind == ADD else y - predict(season_kind, base, seasonal)


@inlined
def step(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, rates: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real, Real]:
    """Predict y and learn from it. Returns the new level, trend and seasonal state, the prediction and its error."""
    alpha, beta, gamma, phi = rates
    base, trend = advance(trend_kind, level, trend, phi)
    fitted, error = predict(season_kind, base, seasonal), miss(season_kind, y, base, seasonal)
    if y != y:  # A gap teaches nothing, but time passes.
        return base, trend, seasonal, fitted, error
    correction = relative = error
    if season_kind >= MUL:
        relative = error / fitted
        correction = relative * base
    if trend_kind != NONE:
        trend = fma(beta, correction / level if trend_kind == MUL else correction, trend)
    level = fma(alpha, correction, base)
    if season_kind == ADD:
        seasonal = fma(gamma, error, seasonal)
    elif season_kind == MUL:
        seasonal = fma(gamma * seasonal, relative, seasonal)
    elif season_kind == WINTERS:
        seasonal = fma(gamma, y / level - seasonal, seasonal)
    return level, trend, seasonal, fitted, error


@inlined
def next_phase(phase: int, period: int) -> int:
    return phase + 1 if phase + 1 < period else 0


def to_state_space(alpha: Real, beta: Real, gamma: Real, beta_share: Real, gamma_share: Real) -> tuple[Real, Real]:
    """beta and gamma from another convention. A flag is 1 where beta is a share of alpha, or gamma of 1 - alpha."""
    return beta * (alpha * beta_share + (1.0 - beta_share)), gamma * (1.0 - alpha * gamma_share)


translate = inlined(to_state_space)
