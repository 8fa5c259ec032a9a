"""The inner loops of sweeps and fits: a block of sets learns from a stretch of a series, then forecasts.

They are compiled for each form and loss, apart from the kernels, which call them by address. That leaves
every register to the states, and makes a further form quick to compile.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fastes.kernels.compiling import inlined, routine
from fastes.kernels.lanes import WIDTH, load, spread, store
from fastes.kernels.losses import add_loss
from fastes.kernels.recursion import ADD, NONE, advance, miss, next_phase, step

# Where things lie in a block's memory. From SEASONS on lie the seasonal states, then phi + ... + phi^h for each h.
ALPHAS, BETAS, GAMMAS, PHIS, LOSS, LEVELS, TRENDS, SEASONS = range(0, 8 * WIDTH, WIDTH)
ERRORS = -1  # In place of a loss: keep each one-step error after the seasonal states, and forecast nothing.
DOUBLES = types.CPointer(types.float64)
SIGNATURE = types.intp(DOUBLES, types.intp, types.intp, types.intp, types.intp, DOUBLES)
FLUSH = 1e-200  # Adding and taking this away clears a trend that has died out, before it turns subnormal and slow.


@inlined
def stretch(form: tuple[int, int, int], y: Any, count: int, horizon: int, phase: int, period: int, block: Any) -> int:
    """Learn from `count` values, put the total loss on the next `horizon` in LOSS, and return the new phase.

    Rates are loaded at each step and gaps leave the inner loop, since either would push states out of the registers.
    """
    trend_kind, season_kind, loss = form
    level, trend, t = load(block, LEVELS), load(block, TRENDS), 0
    while t < count:
        value = y[t]
        while value == value:
            rates = load(block, ALPHAS), load(block, BETAS), load(block, GAMMAS), load(block, PHIS)
            at = SEASONS + phase * WIDTH
            level, trend, seasonal, _, error = step(
                trend_kind, season_kind, value, level, trend, load(block, at), rates
            )
            if season_kind != NONE:
                store(block, at, seasonal)
            if loss == ERRORS:
                store(block, SEASONS + (period + t) * WIDTH, error)
            t, phase = t + 1, next_phase(phase, period)
            if t == count:
                break
            value = y[t]
        if t < count:
            level, trend = advance(trend_kind, level, trend, load(block, PHIS))
            t, phase = t + 1, next_phase(phase, period)
    store(block, LEVELS, level)
    store(block, TRENDS, (trend + FLUSH) - FLUSH if trend_kind == ADD else trend)

    total, base, ahead = spread(0.0), level, phase
    for h in range(0 if loss == ERRORS else horizon):
        if trend_kind == ADD:  # One step with phi + ... + phi^h for phi: nothing is carried from step to step.
            base = advance(ADD, level, trend, load(block, SEASONS + (period + h) * WIDTH))[0]
        else:
            base, trend = advance(trend_kind, base, trend, load(block, PHIS))
        actual = y[count + h]
        if actual == actual:
            total = add_loss(loss, total, miss(season_kind, actual, base, load(block, SEASONS + ahead * WIDTH)), actual)
        ahead = next_phase(ahead, period)
    store(block, LOSS, total)
    return phase


@cache
def compiled_stretch(trend_kind: int, season_kind: int, loss: int) -> Any:
    def run(y: Any, count: int, horizon: int, phase: int, period: int, block: Any) -> int:
        return stretch((trend_kind, season_kind, loss), y, count, horizon, phase, period, block)

    return routine(run, SIGNATURE, f"_{trend_kind}{season_kind}{loss}")


@intrinsic
def call_stretch(_: Any, address: Any, y: Any, start: Any, sizes: Any, block: Any) -> Any:
    """Call a compiled stretch on `y[start:]`. `sizes` is its count, horizon, phase and period."""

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
