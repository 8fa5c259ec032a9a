"""The blend's candidates, and one pass of a block of them over a seasonally adjusted series, on lanes.

All are additive smoothers. A fixed drift is a trend that is never updated (beta = 0).
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats
from fastes.jit.compiling import merged, shared
from fastes.jit.lanes import WIDEST, WIDTH, fma, forget_loads, greatest, least, load, spread, store
from fastes.smoothing.block import ALPHAS, BETAS, GAMMAS, LEVELS, LOSS, PHIS, SEASONS, TRENDS, next_season, seasons_end
from fastes.smoothing.inner_loops import ERRORS, base_ahead, begin, update_from
from fastes.smoothing.recursion import ADD, AHEAD, innovation

# The share of the history's slope to start from, beta as a share of alpha, phi, and the alphas to try with them.
FAMILIES = (
    (0.0, 0.0, 1.0, (0.02, 0.07, 0.16, 0.3, 0.5, 0.75, 1.0)),  # No trend.
    (0.5, 0.0, 1.0, (0.02, 0.07, 0.16, 0.3, 0.5, 0.75, 1.0)),  # Half the slope, as in the Theta method.
    (1.0, 0.0, 1.0, (0.05, 0.2, 0.45, 0.75, 1.0)),  # Drift.
    (1.0, 0.07, 1.0, (0.1, 0.35, 0.7, 1.0)),  # Holt's trends, damped as far as they are quick.
    (1.0, 0.2, 0.98, (0.05, 0.2, 0.45, 0.75, 1.0)),
    (1.0, 0.5, 0.85, (0.1, 0.35, 0.7, 1.0)),
)
# An array for each parameter, by candidate.
ALPHA, BETA, PHI, DRIFT = np.array(
    [(a, a * b, phi, drift) for drift, b, phi, alphas in FAMILIES for a in alphas]
).T.copy()
COUNT = len(ALPHA)
assert COUNT % WIDEST == 0

BACKCAST = 32  # Points that set the first level, so that a small alpha is not punished for its start.
ORIGINS = 16  # Of the backtest, spread over the last eight horizons and two seasons. Later ones count for more.


class Slopes(NamedTuple):
    fitted: float  # By least squares, which is best for a small alpha.
    end_to_end: float  # Best for an alpha of 1.


@merged
def set_up(block: Floats, first: int, slopes: Slopes, period: int, gamma: float) -> None:
    """The candidates from `first` on, with no season yet: `gamma` is for what is left of one."""
    alpha = load(ALPHA, first)
    store(block, ALPHAS, alpha)
    store(block, BETAS, load(BETA, first))
    store(block, GAMMAS, (1.0 - 0.7 * alpha) * gamma)
    store(block, PHIS, load(PHI, first))
    store(block, TRENDS, load(DRIFT, first) * fma(alpha, slopes.end_to_end - slopes.fitted, slopes.fitted))
    store(block, LOSS, spread(0.0))
    for at in range(SEASONS, seasons_end(period), WIDTH):
        store(block, at, spread(0.0))


@shared
def backcast(adjusted: Floats, block: Floats) -> None:
    """Set the initial level: a mean of the first values less their trend, in which the very first count most."""
    level = total = spread(0.0)
    fading = 1.0 - least(load(block, ALPHAS), 0.7)
    for t in range(least(len(adjusted), BACKCAST) - 1, -1, -1):
        if adjusted[t] == adjusted[t]:
            forget_loads()
            level = fma(level, fading, fma(load(block, TRENDS), -1.0 - t, adjusted[t]))
            total = fma(total, fading, 1.0)
    store(block, LEVELS, level / total)


@shared
def run_block(
    adjusted: Floats, units: Floats, first: int, slopes: Slopes, period: int, gamma: float, horizon: int, block: Floats
) -> int:
    """Run the candidates from `first` on, and return where in the block their one-step errors lie.

    LOSS gets the mean absolute error of forecasts from late origins; `units` turns it into the data's own units.
    """
    n, end = len(adjusted), seasons_end(period)
    set_up(block, first, slopes, period, gamma)
    backcast(adjusted, block)
    begin(AHEAD, horizon, end, block)

    earliest, errors = greatest(greatest(2, n // 3), n - 8 * horizon - 2 * period), end + horizon * WIDTH
    stride, tested = greatest(1, (n - earliest) // ORIGINS), 1e-300
    done, at, origin = 0, SEASONS, n - 1 - (n - 1 - earliest) // stride * stride
    while done < n:
        count, kept = least(origin, n) - done, errors + done * WIDTH
        ahead = at = update_from((AHEAD, ADD, ERRORS), adjusted[done:], count, at, end, kept, block)
        actuals, scales, lateness = adjusted[origin : origin + horizon], units[origin:], origin - earliest + 1
        level, loss = load(block, LEVELS), load(block, LOSS)
        for h in range(len(actuals)):
            if actuals[h] == actuals[h]:
                error = innovation(ADD, actuals[h], base_ahead(level, h, end, block), load(block, ahead))
                loss, tested = fma(abs(error), scales[h] * lateness, loss), tested + lateness
            ahead = next_season(ahead, end)
        store(block, LOSS, loss)
        done, origin = origin, origin + stride
    store(block, LOSS, load(block, LOSS) * (1 / tested))
    return errors


@shared
def mean_squares(adjusted: Floats, errors: Floats, memory: float, first: int, plain: Floats, recent: Floats) -> None:
    """Each candidate's mean squared one-step error: `plain`, and `recent`, in which old errors fade."""
    squares = fading = spread(0.0)
    known = remembered = 0.0
    for t in range(len(adjusted)):
        if adjusted[t] == adjusted[t]:
            square = load(errors, t * WIDTH) * load(errors, t * WIDTH)
            squares, fading = squares + square, fma(fading, memory, square)
            known, remembered = known + 1, fma(remembered, memory, 1.0)
    store(plain, first, squares * (1 / known))
    store(recent, first, fading * (1 / remembered))
