"""The blend's candidates, and one pass of a block of them over a seasonally adjusted series, on lanes.

All are additive smoothers. A fixed drift is a trend that does not learn (beta = 0).
"""

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import shared
from fastes.jit.lanes import WIDTH, fma, forget_loads, greatest, least, load, spread, store
from fastes.smoothing.inner_loops import (
    ALPHAS,
    BETAS,
    ERRORS,
    GAMMAS,
    LEVEL_RATES,
    LEVELS,
    LOSS,
    PHIS,
    SEASONS,
    TREND_RATES,
    TRENDS,
    base_ahead,
    begin,
    learn_from,
    next_season,
)
from fastes.smoothing.recursion import ADD, AHEAD, miss

# The share of the history's slope to start from, beta as a share of alpha, phi, and the alphas to try with them.
FAMILIES = (
    (0.0, 0.0, 1.0, (0.02, 0.07, 0.16, 0.3, 0.5, 0.75, 1.0)),  # No trend.
    (0.5, 0.0, 1.0, (0.02, 0.07, 0.16, 0.3, 0.5, 0.75, 1.0)),  # Half the slope, as in the Theta method.
    (1.0, 0.0, 1.0, (0.05, 0.2, 0.45, 0.75, 1.0)),  # Drift.
    (1.0, 0.07, 1.0, (0.1, 0.35, 0.7, 1.0)),  # Holt's trends, damped as far as they are quick.
    (1.0, 0.2, 0.98, (0.05, 0.2, 0.45, 0.75, 1.0)),
    (1.0, 0.5, 0.85, (0.1, 0.35, 0.7, 1.0)),
)
ALPHA, BETA, PHI, DRIFT = range(4)
CANDIDATES = np.array([(a, a * beta, phi, drift) for drift, beta, phi, alphas in FAMILIES for a in alphas]).T.copy()
COUNT = CANDIDATES.shape[1]  # A multiple of every processor's WIDTH.

# A block is laid out as in `stretch`. When a pass ends, these vectors hold its results.
SQUARES, RECENT, BACKTEST = LEVEL_RATES, TREND_RATES, LOSS
BACKCAST = 32  # Points that set the first level, so that a small alpha is not punished for its start.
ORIGINS = 16  # Of the backtest, spread over the last eight horizons and two seasons. Later ones count for more.


@shared
def backcast(adjusted: Floats, block: Floats) -> None:
    """Set the start level: a mean of the first values less their trend, in which the very first count most."""
    level = total = spread(0.0)
    fading = 1.0 - least(load(block, ALPHAS), 0.7)
    for t in range(least(len(adjusted), BACKCAST) - 1, -1, -1):
        if adjusted[t] == adjusted[t]:
            forget_loads()
            level = fma(level, fading, fma(load(block, TRENDS), -1.0 - t, adjusted[t]))
            total = fma(total, fading, 1.0)
    store(block, LEVELS, level / total)


@shared
def average_squares(adjusted: Floats, errors: int, memory: float, block: Floats) -> None:
    """SQUARES is the mean squared one-step error, and RECENT the same with old errors fading."""
    squares = recent = spread(0.0)
    known = remembered = 0.0
    for t in range(len(adjusted)):
        if adjusted[t] == adjusted[t]:
            square = load(block, errors + t * WIDTH) * load(block, errors + t * WIDTH)
            squares, recent = squares + square, fma(recent, memory, square)
            known, remembered = known + 1, fma(remembered, memory, 1.0)
    store(block, SQUARES, squares * (1 / known))
    store(block, RECENT, recent * (1 / remembered))


@shared
def run_block(
    adjusted: Floats,
    units: Floats,
    grid: Floats,
    first: int,
    line: tuple[float, float],
    season: tuple[int, float],
    horizon: int,
    block: Floats,
) -> int:
    """Run the candidates from `first` on, and return where in the block their one-step errors lie.

    `season` is the period and gamma of the season's further change. `line` is the least-squares slope, which is best
    for a small alpha, and the end-to-end one, which is best for 1. BACKTEST is the mean absolute error of forecasts
    from late origins; `units` turns it into the data's own units.
    """
    n, period, alpha = len(adjusted), season[0], load(grid, ALPHA * COUNT + first)
    end = SEASONS + period * WIDTH
    store(block, ALPHAS, alpha)
    store(block, BETAS, load(grid, BETA * COUNT + first))
    store(block, GAMMAS, (1.0 - 0.7 * alpha) * season[1])
    store(block, PHIS, load(grid, PHI * COUNT + first))
    store(block, TRENDS, load(grid, DRIFT * COUNT + first) * fma(alpha, line[1] - line[0], line[0]))
    store(block, BACKTEST, spread(0.0))
    for at in range(SEASONS, end, WIDTH):
        store(block, at, spread(0.0))
    backcast(adjusted, block)
    begin(AHEAD, horizon, end, block)

    earliest, errors = greatest(greatest(2, n // 3), n - 8 * horizon - 2 * period), end + horizon * WIDTH
    stride, tested = greatest(1, (n - earliest) // ORIGINS), 1e-300
    done, at, origin = 0, SEASONS, n - 1 - (n - 1 - earliest) // stride * stride
    while done < n:
        count, kept = least(origin, n) - done, errors + done * WIDTH
        ahead = at = learn_from((AHEAD, ADD, ERRORS), adjusted[done:], count, at, end, kept, block)
        actuals, scales, lateness = adjusted[origin : origin + horizon], units[origin:], origin - earliest + 1
        level, backtest = load(block, LEVELS), load(block, BACKTEST)
        for h in range(len(actuals)):
            if actuals[h] == actuals[h]:
                error = miss(ADD, actuals[h], base_ahead(level, h, end, block), load(block, ahead))
                backtest, tested = fma(abs(error), scales[h] * lateness, backtest), tested + lateness
            ahead = next_season(ahead, end)
        store(block, BACKTEST, backtest)
        done, origin = origin, origin + stride
    store(block, BACKTEST, load(block, BACKTEST) * (1 / tested))
    average_squares(adjusted, errors, 1 - 1 / greatest(12.0, 2.0 * horizon), block)
    return errors
