"""The inner loops of sweeps and fits: a block of sets learns from a stretch of a series, then forecasts.

They are compiled for each form and loss, apart from the kernels, which call them by address. That leaves every
register to the states, and makes a further form quick to compile. The blend has one form, and inlines their parts.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastes.base.arrays import Real
from fastes.jit.compiling import inlined, routine
from fastes.jit.lanes import WIDTH, fma, forget_loads, load, spread, store
from fastes.smoothing.losses import add_loss
from fastes.smoothing.recursion import ADD, AHEAD, NONE, advance, learn, miss

# Where things lie in a block's memory. The rates in use are LEVEL_RATES and TREND_RATES in place of ALPHAS and BETAS.
# From SEASONS on lie the seasonal states, then the multiple of the trend that each step of a forecast adds.
ALPHAS, BETAS, GAMMAS, PHIS, LEVEL_RATES, TREND_RATES, LOSS, LEVELS, TRENDS, SEASONS = range(0, 10 * WIDTH, WIDTH)
START = -1  # In place of `at`, the place of the next seasonal state: the block holds a start state.
ERRORS = -1  # In place of a loss: keep each one-step error after the seasonal states, and forecast nothing.
DOUBLES = types.CPointer(types.float64)
SIGNATURE = types.intp(DOUBLES, types.intp, types.intp, types.intp, types.intp, DOUBLES)
LONGEST_STRETCH = 256  # Steps. Their errors fit in the fastest cache, and after them a dying trend is cleared.
FLUSH = 1e-200  # Adding and taking this away clears a trend that has died out, before it turns subnormal and slow.


def block_size(period: int, steps: int) -> int:
    """The vectors in a block that holds this many steps of forecasts and errors after its seasonal states."""
    return SEASONS // WIDTH + period + steps


@inlined
def next_season(at: int, end: int) -> int:
    return at + WIDTH if at + WIDTH != end else SEASONS


@inlined
def begin(trend_kind: int, horizon: int, end: int, block: Any) -> None:
    """Turn a start state and its parameters into those that the stretches use."""
    alpha, beta, phi, reach = load(block, ALPHAS), load(block, BETAS), load(block, PHIS), spread(0.0)
    if trend_kind == AHEAD:
        alpha, beta = fma(phi, beta, alpha), phi * beta
        level, trend = advance(AHEAD, load(block, LEVELS), load(block, TRENDS), phi)
        store(block, LEVELS, level)
        store(block, TRENDS, trend)
        for h in range(horizon):
            store(block, end + h * WIDTH, reach)
            reach = fma(phi, reach, phi)
    store(block, LEVEL_RATES, alpha)
    store(block, TREND_RATES, beta)


@inlined
def learn_from(form: tuple[int, int, int], y: Any, count: int, at: int, end: int, errors: int, block: Any) -> int:
    """Learn from `count` values, and return where the next seasonal state lies. The last one lies before `end`.

    For ERRORS, each one-step error is kept, from `errors` on; a gap's is that of a value of zero.
    Rates are loaded at each step and gaps leave the inner loop, since either would push states out of the registers.
    """
    trend_kind, season_kind, loss = form
    level, trend, t = load(block, LEVELS), load(block, TRENDS), 0
    while t < count:
        while t < count and y[t] == y[t]:
            rates = load(block, LEVEL_RATES), load(block, TREND_RATES), load(block, GAMMAS), load(block, PHIS)
            level, trend, seasonal, error = learn(trend_kind, season_kind, y[t], level, trend, load(block, at), rates)
            if season_kind != NONE:
                store(block, at, seasonal)
            if loss == ERRORS:
                store(block, errors + t * WIDTH, error)
            t, at = t + 1, next_season(at, end)
        if t < count:
            before, (level, trend) = level, advance(trend_kind, level, trend, load(block, PHIS))
            if loss == ERRORS:
                error = miss(season_kind, 0.0, before if trend_kind == AHEAD else level, load(block, at))
                store(block, errors + t * WIDTH, error)
            t, at = t + 1, next_season(at, end)
    store(block, LEVELS, level)
    store(block, TRENDS, (trend + FLUSH) - FLUSH if trend_kind == AHEAD else trend)
    return at


@inlined
def base_ahead(level: Real, h: int, end: int, block: Any) -> Real:
    """An AHEAD trend's forecast, h steps after the next: one step with phi + ... + phi^h for phi."""
    forget_loads()
    return advance(ADD, level, load(block, TRENDS), load(block, end + h * WIDTH))[0]


@inlined
def stretch(form: tuple[int, int, int], y: Any, count: int, horizon: int, at: int, period: int, block: Any) -> int:
    """Learn from `count` values, and put the total loss on the next `horizon` in LOSS. Returns the next `at`."""
    (trend_kind, season_kind, loss), end = form, SEASONS + period * WIDTH
    if at == START:
        begin(trend_kind, horizon, end, block)
        at = SEASONS
    ahead = at = learn_from(form, y, count, at, end, end, block)
    level = base = load(block, LEVELS)
    total, trend = spread(0.0), load(block, TRENDS)
    for h in range(0 if loss == ERRORS else horizon):
        if trend_kind == AHEAD:
            base = base_ahead(level, h, end, block)
        else:
            base, trend = advance(trend_kind, base, trend, load(block, PHIS))
        actual = y[count + h]
        if actual == actual:
            total = add_loss(loss, total, miss(season_kind, actual, base, load(block, ahead)), actual)
        ahead = next_season(ahead, end)
    store(block, LOSS, total)
    return at


@cache
def compiled_stretch(trend_kind: int, season_kind: int, loss: int) -> Any:
    trend_kind = AHEAD if trend_kind == ADD else trend_kind

    def run(y: Any, count: int, horizon: int, at: int, period: int, block: Any) -> int:
        return stretch((trend_kind, season_kind, loss), y, count, horizon, at, period, block)

    return routine(run, SIGNATURE, f"_{trend_kind}{season_kind}{loss}")


@intrinsic
def call_stretch(_: Any, address: Any, y: Any, start: Any, sizes: Any, block: Any) -> Any:
    """Call a compiled stretch on `y[start:]`. `sizes` is its count, horizon, at and period."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, memory = (context.make_array(signature.args[k])(context, builder, arguments[k]).data for k in (1, 4))
        passed = [
            builder.gep(values, [arguments[2]]),
            *(builder.extract_value(arguments[3], k) for k in range(4)),
            memory,
        ]
        kind = ir.FunctionType(arguments[2].type, [each.type for each in passed])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), passed)

    return types.intp(types.intp, y, types.intp, types.UniTuple(types.intp, 4), block), lower
