"""The blend's candidates, and one pass of a block of them over a seasonally adjusted series, on lanes.

All are additive smoothers. A fixed drift is a trend that does not learn (beta = 0).
"""

import numpy as np

from fastes.arrays import Floats, Real
from fastes.kernels.compiling import shared
from fastes.kernels.lanes import WIDTH, fma, greatest, least, load, spread, store
from fastes.kernels.recursion import ADD, advance, miss, next_phase, step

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

# What a pass leaves for each block, as vectors. The seasonal states follow, from SEASONS on.
LEVELS, TRENDS, GAMMAS, SQUARES, RECENT, BACKTEST, SEASONS = range(7)
BACKCAST = 32  # Points that set the first level, so that a small alpha is not punished for its start.
ORIGINS = 16  # Of the backtest, spread over the last eight horizons and two seasons. Later ones count for more.


@shared
def run_block(
    adjusted: Floats,
    units: Floats,
    grid: Floats,
    first: int,
    line: tuple[float, float],
    season: tuple[int, float],
    horizon: int,
    out: Floats,
    fitted: Floats,
) -> None:
    """Run the candidates from `first` on. `season` is the period and gamma of the season's further change.

    `line` is the least-squares slope, which is best for a small alpha, and the end-to-end one, which is best for 1.
    SQUARES is the mean squared one-step error, and RECENT the same with old errors fading. BACKTEST is the mean
    absolute error of forecasts from late origins; `units` turns it into the data's own units.
    """
    n, period = len(adjusted), season[0]
    alpha, phi = load(grid[ALPHA], first), load(grid[PHI], first)
    rates = alpha, load(grid[BETA], first), (1.0 - 0.7 * alpha) * season[1], phi
    trend: Real = load(grid[DRIFT], first) * fma(alpha, line[1] - line[0], line[0])
    level = total = squares = recent = backtest = spread(0.0)
    weight, fading = spread(1.0), 1.0 - least(alpha, 0.7)
    for t in range(least(n, BACKCAST)):
        if adjusted[t] == adjusted[t]:
            level = fma(weight, fma(trend, -1.0 - t, adjusted[t]), level)
            total, weight = total + weight, weight * fading
    level /= total
    states = out[SEASONS * WIDTH :]
    for phase in range(period):
        store(states, phase * WIDTH, spread(0.0))

    earliest = greatest(greatest(2, n // 3), n - 8 * horizon - 2 * period)
    stride = greatest(1, (n - earliest) // ORIGINS)
    memory, known, remembered, tested = 1 - 1 / greatest(12.0, 2.0 * horizon), 0, 0.0, 1e-300
    done, phase, origin = 0, 0, n - 1 - (n - 1 - earliest) // stride * stride
    while done < n:
        for value in adjusted[done:origin]:
            seasonal = load(states, phase * WIDTH)
            level, trend, seasonal, prediction, error = step(ADD, ADD, value, level, trend, seasonal, rates)
            store(states, phase * WIDTH, seasonal)
            if len(fitted):
                store(fitted, done * WIDTH, prediction)
            if value == value:
                error *= error
                squares, recent = squares + error, fma(recent, memory, error)
                known, remembered = known + 1, remembered * memory + 1
            done, phase = done + 1, next_phase(phase, period)
        base, slope, ahead, lateness = level, trend, phase, origin - earliest + 1
        actuals, scales = adjusted[origin : origin + horizon], units[origin:]
        for h in range(len(actuals)):
            base, slope = advance(ADD, base, slope, phi)
            if actuals[h] == actuals[h]:
                error = miss(ADD, actuals[h], base, load(states, ahead * WIDTH))
                backtest, tested = fma(abs(error), scales[h] * lateness, backtest), tested + lateness
            ahead = next_phase(ahead, period)
        origin += stride
    store(out, LEVELS * WIDTH, level)
    store(out, TRENDS * WIDTH, trend)
    store(out, GAMMAS * WIDTH, rates[2])
    store(out, SQUARES * WIDTH, squares * (1 / known))
    store(out, RECENT * WIDTH, recent * (1 / remembered))
    store(out, BACKTEST * WIDTH, backtest * (1 / tested))
