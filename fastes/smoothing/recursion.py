"""The one recursion, for every form of model, on floats or on lanes.

Parameters are those of the state-space form (R's `ets`). With q the level carried one step on by the trend, b the
damped trend, s the seasonal state one period back and e the error of the prediction q + s:

    level = q + alpha e        trend = b + beta e        season = s + gamma e

A multiplicative season predicts q s, and divides e by s for the level and trend, and by q for the season.
A multiplicative trend divides its correction by the old level. A state is laid out as level, trend, then the
seasonal states, with the one that applies next first.

AHEAD is the additive trend with its state held one step on, as (q, b), and so with the gains alpha + phi beta and
phi beta. The prediction then need not wait for the trend, which shortens the chain from one error to the next.
"""

from fastes.base.arrays import Real
from fastes.jit.compiling import inlined
from fastes.jit.exponentials import power
from fastes.jit.lanes import fma

# Kinds of trend and season. WINTERS_MUL is a multiplicative season that is corrected against the new level.
NONE, ADD, MUL, WINTERS_MUL, AHEAD = range(5)
LEVEL, TREND, SEASON = range(3)


@inlined
def advance(trend_kind: int, level: Real, trend: Real, phi: Real) -> tuple[Real, Real]:
    """The level and trend one step on, before anything is observed."""
    if trend_kind == NONE:
        return level, trend
    if trend_kind == ADD:
        return fma(phi, trend, level), phi * trend
    if trend_kind == AHEAD:  # Off the critical chain, a plain sum spares the busier multipliers.
        return level + phi * trend, phi * trend
    growth = power(trend, phi)
    return level * growth, growth


@inlined
def predict(season_kind: int, base: Real, seasonal: Real) -> Real:
    if season_kind == NONE:
        return base
    return base + seasonal if season_kind == ADD else base * seasonal


@inlined
def innovation(season_kind: int, y: Real, base: Real, seasonal: Real) -> Real:
    """y less the prediction. The season goes first, since it is known long before the base."""
    return (y - seasonal) - base if season_kind == ADD else y - predict(season_kind, base, seasonal)


@inlined
def update(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, parameters: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real]:
    """Take in a known y. Returns the new level, trend and seasonal state, and the error of the prediction."""
    alpha, beta, gamma, phi = parameters
    (base, damped), winters_gamma = advance(trend_kind, level, trend, phi), gamma
    now = level if trend_kind == AHEAD else base
    error = correction = innovation(season_kind, y, now, seasonal)
    if season_kind >= MUL:  # Scaling the parameters, not the relative error, leaves less to wait for the division.
        correction, alpha, beta, gamma = error / (now * seasonal), alpha * now, beta * now, gamma * seasonal
    if trend_kind != NONE:
        trend = fma(beta / level if trend_kind == MUL else beta, correction, damped)
    level = fma(alpha, correction, base)
    if season_kind == WINTERS_MUL:
        seasonal = fma(winters_gamma, y / (level - trend if trend_kind == AHEAD else level) - seasonal, seasonal)
    elif season_kind != NONE:
        seasonal = fma(gamma, correction, seasonal)
    return level, trend, seasonal, error


@inlined
def step(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, parameters: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real, Real]:
    """The new level, trend and seasonal state, the prediction and its error. A gap teaches nothing, but time passes."""
    _, _, _, phi = parameters
    base, damped = advance(trend_kind, level, trend, phi)
    fitted = predict(season_kind, base, seasonal)
    if y != y:
        return base, damped, seasonal, fitted, y - fitted
    level, trend, seasonal, error = update(trend_kind, season_kind, y, level, trend, seasonal, parameters)
    return level, trend, seasonal, fitted, error


@inlined
def next_phase(phase: int, period: int) -> int:
    return phase + 1 if phase + 1 < period else 0
