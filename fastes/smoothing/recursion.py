"""The one recursion, for every form of model, on floats or on lanes.

Parameters are those of the state-space form (R's `ets`). With q the level carried one step on by the trend, b the
damped trend, s the seasonal state one period back and e the error of the prediction q + s:

    level = q + alpha e        trend = b + beta e        season = s + gamma e

A multiplicative season predicts q s, and divides e by s for the level and trend, and by q for the season.
A multiplicative trend divides its correction by the old level. A state is laid out as level, trend, then the
seasonal states, with the one that applies next first.

AHEAD is the additive trend with its state held one step on, as (q, b), and so with the rates alpha + phi beta and
phi beta. The prediction then need not wait for the trend, which shortens the chain from one error to the next.
"""

from fastes.base.arrays import Real
from fastes.jit.compiling import inlined
from fastes.jit.exponentials import power
from fastes.jit.lanes import fma

# Kinds of trend and season. WINTERS is a multiplicative season that is corrected against the new level.
NONE, ADD, MUL, WINTERS, AHEAD = range(5)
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
def miss(season_kind: int, y: Real, base: Real, seasonal: Real) -> Real:
    """y less the prediction. The season goes first, since it is known long before the base."""
    return (y - seasonal) - base if season_kind == ADD else y - predict(season_kind, base, seasonal)


@inlined
def learn(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, rates: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real]:
    """Learn from a known y. Returns the new level, trend and seasonal state, and the error of the prediction."""
    alpha, beta, gamma, phi = rates
    base, damped = advance(trend_kind, level, trend, phi)
    now = level if trend_kind == AHEAD else base
    error = correction = miss(season_kind, y, now, seasonal)
    if season_kind >= MUL:  # Scaling the rates, not the relative error, leaves less to wait for the division.
        correction, alpha, beta, gamma = error / (now * seasonal), alpha * now, beta * now, gamma * seasonal
    if trend_kind != NONE:
        trend = fma(beta / level if trend_kind == MUL else beta, correction, damped)
    level = fma(alpha, correction, base)
    if season_kind == WINTERS:
        seasonal = fma(rates[2], y / (level - trend if trend_kind == AHEAD else level) - seasonal, seasonal)
    elif season_kind != NONE:
        seasonal = fma(gamma, correction, seasonal)
    return level, trend, seasonal, error


@inlined
def step(
    trend_kind: int, season_kind: int, y: float, level: Real, trend: Real, seasonal: Real, rates: tuple[Real, ...]
) -> tuple[Real, Real, Real, Real, Real]:
    """The new level, trend and seasonal state, the prediction and its error. A gap teaches nothing, but time passes."""
    base, damped = advance(trend_kind, level, trend, rates[3])
    fitted = predict(season_kind, base, seasonal)
    if y != y:
        return base, damped, seasonal, fitted, y - fitted
    level, trend, seasonal, error = learn(trend_kind, season_kind, y, level, trend, seasonal, rates)
    return level, trend, seasonal, fitted, error


@inlined
def next_phase(phase: int, period: int) -> int:
    return phase + 1 if phase + 1 < period else 0


@inlined
def usable_period(period: int, length: int) -> int:
    """The period if the series holds it twice, else 1."""
    return period if 1 < period <= length // 2 else 1


def to_state_space(alpha: Real, beta: Real, gamma: Real, beta_share: Real, gamma_share: Real) -> tuple[Real, Real]:
    """beta and gamma from another convention. A flag is 1 where beta is a share of alpha, or gamma of 1 - alpha."""
    return beta * (alpha * beta_share + (1.0 - beta_share)), gamma * (1.0 - alpha * gamma_share)


translate = inlined(to_state_space)
