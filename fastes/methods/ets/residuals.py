"""The inner loop of a fit: a block of WIDTH trials takes in a run of values, and keeps their residuals.

    | ALPHAS | BETAS | GAMMAS | PHIS | SQUARES | PRODUCT | LOGS | LEVELS | TRENDS | SEASONS ... |
     `---- state-space parameters --'                            `----------- state ----------'

Each name is the place of its vector's first lane. SQUARES sums the squared residuals. With relative errors the
predictions gather in PRODUCT, until their logarithm is added to LOGS.
"""

from functools import cache
from typing import Any

from fastes.jit.addresses import DOUBLES, WHOLE
from fastes.jit.compiling import routine
from fastes.jit.lanes import WIDTH, fma, load, spread, store
from fastes.smoothing.model import Model, recursion_season
from fastes.smoothing.recursion import NONE, advance, next_phase, predict, update

ALPHAS, BETAS, GAMMAS, PHIS, SQUARES, PRODUCT, LOGS, LEVELS, TRENDS, SEASONS = range(0, 10 * WIDTH, WIDTH)


def inner_loop_for(model: Model) -> int:
    """The address of the inner loop of this form of model."""
    return _compiled(int(model["trend"]), int(recursion_season(model))).address


@cache
def _compiled(trend_kind: int, season_kind: int) -> Any:
    def take_in(y: Any, count: int, phase: int, period: int, is_relative: int, block: Any, residuals: Any) -> int:
        """Returns the next phase. A gap's residual is zero."""
        level, trend = load(block, LEVELS), load(block, TRENDS)
        squares, product = load(block, SQUARES), load(block, PRODUCT)
        for t in range(count):
            at, phi, residual = SEASONS + phase * WIDTH, load(block, PHIS), spread(0.0)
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
                if is_relative:  # A multiplicative season has made this division already, and it is not made twice.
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

    signature = WHOLE(DOUBLES, WHOLE, WHOLE, WHOLE, WHOLE, DOUBLES, DOUBLES)
    return routine(take_in, signature, f"_{trend_kind}{season_kind}")
