"""Run WIDTH models of one form side by side on one series, and score their forecasts: a search's inner loop.

The models live in a block, a flat array with one vector of WIDTH lanes for each parameter and each state:

    | ALPHAS | BETAS | GAMMAS | PHIS | LEVEL_GAINS | TREND_GAINS | LOSS | LEVELS | TRENDS | SEASONS ... | tail ... |
     `---- state-space parameters --' `-- alpha and beta, as ---'        `------------- state ---------'
                                          the loop uses them                           one vector per phase

Each name is the index of its vector's first lane. The tail starts at `seasons_end(period)`, and has one vector per
forecast step: the multiple of the trend that the forecast adds by then.

The loop is compiled on its own for each form and loss, and kernels call it by address. That leaves every register to
the states, and makes a further form quick to compile. The blend has only one form, and inlines the pieces.
"""

from functools import cache
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Real
from fastes.jit.compiling import (
    FLOAT_POINTER,
    INT,
    call_cfunc,
    compile_cfunc,
    inlined,
    jitable,
    offset_pointer,
)
from fastes.jit.lanes import REGISTERS, WIDTH, broadcast, fma, greatest, load, memory_barrier, store
from fastes.smoothing.model import Model, recursion_season
from fastes.smoothing.recursion import (
    ADD,
    ADD_AHEAD,
    FLUSH,
    LEVEL,
    MUL,
    NONE,
    SEASON,
    TREND,
    advance,
    one_step_error,
    update,
)

ALPHAS, BETAS, GAMMAS, PHIS, LEVEL_GAINS, TREND_GAINS, LOSS, LEVELS, TRENDS, SEASONS = range(0, 10 * WIDTH, WIDTH)

# A state is copied into a block in one piece, from LEVELS on.
assert tuple(LEVELS + slot * WIDTH for slot in (LEVEL, TREND, SEASON)) == (LEVELS, TRENDS, SEASONS)

ABSOLUTE, SQUARED, RELATIVE, SYMMETRIC = range(4)  # The losses behind MAE, MSE, MAPE and sMAPE.
TINY = float(np.finfo(float).tiny)

START = -1  # Passed as `at` when the block holds an initial state.
LONGEST_LOOP = 256  # The most values for one call, since a decayed trend is flushed to zero only at the end of one.


def block_size(period: int, steps: int) -> int:
    """The number of vectors in a block that forecasts this many steps."""
    return seasons_end(period) // WIDTH + steps


@jitable
def seasons_end(period: int) -> int:
    """The index just past a block's seasonal states."""
    return SEASONS + period * WIDTH


@inlined
def next_season(at: int, end: int) -> int:
    """The index of the seasonal state after the one at `at`, wrapping round at `end`."""
    return at + WIDTH if at + WIDTH != end else SEASONS


def inner_loop_for(model: Model, loss: int) -> int:
    """The address of the inner loop for this model's form and this loss. It is compiled on first use."""
    return _compile_inner_loop(int(model["trend"]), int(recursion_season(model)), loss).address


@cache
def _compile_inner_loop(trend: int, season: int, loss: int) -> Any:
    trend = ADD_AHEAD if trend == ADD else trend

    def run(y: Any, first: int, count: int, horizon: int, at: int, period: int, block: Any) -> int:
        return inner_loop((trend, season, loss), offset_pointer(y, first), count, horizon, at, period, block)

    return compile_cfunc(run, INT(FLOAT_POINTER, INT, INT, INT, INT, INT, FLOAT_POINTER), f"_{trend}{season}{loss}")


@inlined
def call_inner_loop(
    address: int, y: Floats, first: int, count: int, horizon: int, at: int, period: int, block: Floats
) -> int:
    """Call the `inner_loop` at this address on the values from `first` on."""
    return call_cfunc(address, (y, first, count, horizon, at, period, block))


@inlined
def inner_loop(form: tuple[int, int, int], y: Any, count: int, horizon: int, at: int, period: int, block: Any) -> int:
    """Smooth the first `count` values, forecast the next `horizon`, and put the total loss on those in LOSS.

    `form` is the kind of trend, the kind of season and the loss. `at` is the index in the block of the seasonal state
    that applies next, or START. Returns the `at` for the following call.
    """
    (trend_kind, season_kind, loss), end = form, seasons_end(period)
    if at == START:
        prepare_block(trend_kind, horizon, end, block)
        at = SEASONS
    ahead = at = smooth_values(trend_kind, season_kind, y, count, at, end, block)
    level = base = load(block, LEVELS)
    total, trend = broadcast(0.0), load(block, TRENDS)
    for h in range(horizon):
        if trend_kind == ADD_AHEAD:
            base = project_level(level, h, end, block)
        else:
            base, trend = advance(trend_kind, base, trend, load(block, PHIS))
        actual = y[count + h]
        if actual == actual:
            total = add_loss(loss, total, one_step_error(season_kind, actual, base, load(block, ahead)), actual)
        ahead = next_season(ahead, end)
    store(block, LOSS, total)
    return at


@inlined
def prepare_block(trend_kind: int, horizon: int, end: int, block: Any) -> None:
    """Convert a block's initial states and parameters to those that the loop uses, and fill its tail."""
    alpha, beta, phi = load(block, ALPHAS), load(block, BETAS), load(block, PHIS)
    multiple = 0.0 * phi
    if trend_kind == ADD_AHEAD:
        alpha, beta = fma(phi, beta, alpha), phi * beta
        level, trend = advance(ADD_AHEAD, load(block, LEVELS), load(block, TRENDS), phi)
        store(block, LEVELS, level)
        store(block, TRENDS, trend)
        for h in range(horizon):
            store(block, end + h * WIDTH, multiple)
            multiple = fma(phi, multiple, phi)
    store(block, LEVEL_GAINS, alpha)
    store(block, TREND_GAINS, beta)


@inlined
def smooth_values(trend_kind: int, season_kind: int, y: Any, count: int, at: int, end: int, block: Any) -> int:
    """Update the states with `count` values. Returns the index of the seasonal state that applies next.

    Gaps are handled outside the innermost loop, and parameters are reloaded at each step unless there are enough
    registers to hold them. Either would otherwise push the states out of the registers.
    """
    level, trend, t = load(block, LEVELS), load(block, TRENDS), 0
    parameters, has_registers = load_parameters(block), REGISTERS >= 32 and trend_kind != MUL
    while t < count:
        while t < count and y[t] == y[t]:
            if not has_registers:
                parameters = load_parameters(block)
            level, trend, seasonal, _ = update(trend_kind, season_kind, y[t], level, trend, load(block, at), parameters)
            if season_kind != NONE:
                store(block, at, seasonal)
            t, at = t + 1, next_season(at, end)
        if t < count:
            level, trend = advance(trend_kind, level, trend, load(block, PHIS))
            t, at = t + 1, next_season(at, end)
    store(block, LEVELS, level)
    store(block, TRENDS, (trend + FLUSH) - FLUSH if trend_kind == ADD_AHEAD else trend)
    return at


@inlined
def load_parameters(block: Any) -> tuple[Real, Real, Real, Real]:
    return load(block, LEVEL_GAINS), load(block, TREND_GAINS), load(block, GAMMAS), load(block, PHIS)


@inlined
def project_level(level: Real, h: int, end: int, block: Any) -> Real:
    """For an ADD_AHEAD trend, the level h steps after the next: level + (phi + ... + phi^h) * trend."""
    if REGISTERS < 32:  # There are too few registers to hold the trend.
        memory_barrier()
    return advance(ADD, level, load(block, TRENDS), load(block, end + h * WIDTH))[0]


@inlined
def add_loss(loss: int, total: Real, error: Real, actual: float) -> Real:
    """`total` plus the loss of one error."""
    if loss == ABSOLUTE:
        return total + abs(error)
    if loss == SQUARED:
        return fma(error, error, total)
    if loss == RELATIVE:
        return fma(abs(error), 100 / abs(actual), total)
    return fma(abs(error) / greatest(TINY, abs(actual - error) + abs(actual)), 200, total)  # 0 / 0 counts as 0.
