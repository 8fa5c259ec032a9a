"""The inner loops of sweeps and fits: a `block` of models takes in a run of values, then forecasts.

They are compiled for each form and loss, apart from the kernels, which call them by address. That leaves every
register to the states, and makes a further form quick to compile. The blend has one form, and inlines their parts.
"""

from functools import cache
from typing import Any

from fastes.base.arrays import Floats, Real
from fastes.jit.addresses import DOUBLES, WHOLE, call_routine, skip
from fastes.jit.compiling import inlined, merged, routine
from fastes.jit.lanes import REGISTERS, WIDTH, fma, forget_loads, load, spread, store
from fastes.smoothing.block import (
    ALPHAS,
    BETAS,
    GAMMAS,
    LEVEL_GAINS,
    LEVELS,
    LOSS,
    PHIS,
    SEASONS,
    TREND_GAINS,
    TRENDS,
    next_season,
    seasons_end,
)
from fastes.smoothing.losses import add_loss
from fastes.smoothing.model import Model, recursion_season
from fastes.smoothing.recursion import ADD, AHEAD, MUL, NONE, advance, innovation, update

START = -1  # In place of `at`, the place of the next seasonal state: the block holds an initial state.
ERRORS = -1  # In place of a loss: keep each one-step error in the block's tail, and forecast nothing.
LONGEST_LOOP = 256  # Steps. Their errors fit in the fastest cache, and after them a dying trend is cleared.
FLUSH = 1e-200  # Adding and taking this away clears a trend that has died out, before it turns subnormal and slow.


@inlined
def begin(trend_kind: int, horizon: int, end: int, block: Any) -> None:
    """Turn an initial state and its parameters into those that the loops use."""
    alpha, beta, phi, reach = load(block, ALPHAS), load(block, BETAS), load(block, PHIS), spread(0.0)
    if trend_kind == AHEAD:
        alpha, beta = fma(phi, beta, alpha), phi * beta
        level, trend = advance(AHEAD, load(block, LEVELS), load(block, TRENDS), phi)
        store(block, LEVELS, level)
        store(block, TRENDS, trend)
        for h in range(horizon):
            store(block, end + h * WIDTH, reach)
            reach = fma(phi, reach, phi)
    store(block, LEVEL_GAINS, alpha)
    store(block, TREND_GAINS, beta)


@merged
def load_parameters(block: Any) -> tuple[Real, Real, Real, Real]:
    return load(block, LEVEL_GAINS), load(block, TREND_GAINS), load(block, GAMMAS), load(block, PHIS)


@inlined
def update_from(form: tuple[int, int, int], y: Any, count: int, at: int, end: int, errors: int, block: Any) -> int:
    """Take in `count` values, and return where the next seasonal state lies. The last one lies before `end`.

    For ERRORS, each one-step error is kept, from `errors` on; a gap's is that of a value of zero.
    Gaps leave the loop, and parameters are loaded at each step unless there is room to hold them, since either would
    push states out of the registers.
    """
    trend_kind, season_kind, loss = form
    level, trend, t = load(block, LEVELS), load(block, TRENDS), 0
    parameters, has_room = load_parameters(block), REGISTERS >= 32 and trend_kind != MUL
    while t < count:
        while t < count and y[t] == y[t]:
            if not has_room:
                parameters = load_parameters(block)
            level, trend, seasonal, error = update(
                trend_kind, season_kind, y[t], level, trend, load(block, at), parameters
            )
            if season_kind != NONE:
                store(block, at, seasonal)
            if loss == ERRORS:
                store(block, errors + t * WIDTH, error)
            t, at = t + 1, next_season(at, end)
        if t < count:
            before, (level, trend) = level, advance(trend_kind, level, trend, load(block, PHIS))
            if loss == ERRORS:
                error = innovation(season_kind, 0.0, before if trend_kind == AHEAD else level, load(block, at))
                store(block, errors + t * WIDTH, error)
            t, at = t + 1, next_season(at, end)
    store(block, LEVELS, level)
    store(block, TRENDS, (trend + FLUSH) - FLUSH if trend_kind == AHEAD else trend)
    return at


@inlined
def base_ahead(level: Real, h: int, end: int, block: Any) -> Real:
    """An AHEAD trend's forecast, h steps after the next: one step with phi + ... + phi^h for phi."""
    if REGISTERS < 32:  # There is no room to hold the trend.
        forget_loads()
    return advance(ADD, level, load(block, TRENDS), load(block, end + h * WIDTH))[0]


@inlined
def inner_loop(form: tuple[int, int, int], y: Any, count: int, horizon: int, at: int, period: int, block: Any) -> int:
    """Take in `count` values, and put the total loss on the next `horizon` in LOSS. Returns the next `at`."""
    (trend_kind, season_kind, loss), end = form, seasons_end(period)
    if at == START:
        begin(trend_kind, horizon, end, block)
        at = SEASONS
    ahead = at = update_from(form, y, count, at, end, end, block)
    level = base = load(block, LEVELS)
    total, trend = spread(0.0), load(block, TRENDS)
    for h in range(0 if loss == ERRORS else horizon):
        if trend_kind == AHEAD:
            base = base_ahead(level, h, end, block)
        else:
            base, trend = advance(trend_kind, base, trend, load(block, PHIS))
        actual = y[count + h]
        if actual == actual:
            total = add_loss(loss, total, innovation(season_kind, actual, base, load(block, ahead)), actual)
        ahead = next_season(ahead, end)
    store(block, LOSS, total)
    return at


def inner_loop_for(model: Model, loss: int) -> int:
    """The address of the inner loop of this form of model."""
    return _compiled(int(model["trend"]), int(recursion_season(model)), loss).address


@cache
def _compiled(trend: int, season: int, loss: int) -> Any:
    trend = AHEAD if trend == ADD else trend

    def run(y: Any, first: int, count: int, horizon: int, at: int, period: int, block: Any) -> int:
        return inner_loop((trend, season, loss), skip(y, first), count, horizon, at, period, block)

    return routine(run, WHOLE(DOUBLES, WHOLE, WHOLE, WHOLE, WHOLE, WHOLE, DOUBLES), f"_{trend}{season}{loss}")


@merged
def call_inner_loop(
    address: int, y: Floats, first: int, count: int, horizon: int, at: int, period: int, block: Floats
) -> int:
    """`inner_loop` on the values from `first` on."""
    return call_routine(address, (y, first, count, horizon, at, period, block))
