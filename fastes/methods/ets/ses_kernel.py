"""The kernel that estimates simple exponential smoothing, ETS(A,N,N), which needs no descent.

Its errors are linear in the initial level, so the best level for any alpha follows from three sums. That leaves only
alpha, which is narrowed down on ever finer grids.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.lanes import WIDTH, broadcast, fma, greatest, least, load, store
from fastes.methods.ets.likelihood import ALPHA, BETA, GAMMA, PHI, STATE, deviance, standardise
from fastes.methods.ets.multistart import Settings
from fastes.smoothing.recursion import LEVEL, NONE, update

ALPHA_GRID = 16  # The size of each grid.
ZOOMS = 9  # Each narrows the grid 7.5 times, and near a minimum the likelihood fixes alpha to about eight digits.
MIN_WEIGHT = 1e-30  # The initial level's weight is kept above this, or it would become subnormal and slow.
ALPHAS, LEVELS, SQUARES, COARSE = range(4)  # The rows of `table`. COARSE keeps the first grid's SQUARES.
SES_TABLE = 4, max(ALPHA_GRID, WIDTH)
assert SES_TABLE[1] % WIDTH == 0


@kernel
def estimate_ses(
    values: Floats,
    offsets: Ints,
    series: Ints,
    regions: Records,  # Just one.
    settings: Settings,
    points: Floats,
    deviances: Floats,
    work: Floats,
    table: Floats,
) -> None:
    """Find each series' best point and its deviance. `points` comes in with heuristic or fixed initial states.

    Every local minimum of the first grid is refined, since the lowest there may not be the deepest.
    """
    region, optimal, tolerance = regions[0], settings.optimal, settings.tolerance
    for fit in range(len(series)):
        raw, point, lowest = values[offsets[series[fit]] : offsets[series[fit] + 1]], points[fit], np.inf
        y, shift = work[: len(raw)], raw[0]
        scale, known = standardise(raw, shift, y)
        start = (point[STATE + LEVEL] - shift) / scale
        score_alphas(y, region, (0.0, 1.0), start, optimal, table)
        for k in range(ALPHA_GRID):
            table[COARSE, k] = table[SQUARES, k]
        for k in range(ALPHA_GRID):
            before, after = greatest(k - 1, 0), least(k + 1, ALPHA_GRID - 1)
            if (k and table[COARSE, before] <= table[COARSE, k]) or table[COARSE, after] < table[COARSE, k]:
                continue  # It is no local minimum.
            low, high = 0.0, 1.0
            for _ in range(ZOOMS):
                width = high - low
                low, high = low + width * before / (ALPHA_GRID - 1), low + width * after / (ALPHA_GRID - 1)
                best = score_alphas(y, region, (low, high), start, optimal, table)
                before, after, squares = greatest(best - 1, 0), least(best + 1, ALPHA_GRID - 1), table[SQUARES, best]
                if squares < lowest:
                    lowest, point[ALPHA] = squares, table[ALPHAS, best]
                    point[STATE + LEVEL] = table[LEVELS, best] * scale + shift
                if greatest(table[SQUARES, before], table[SQUARES, after]) - squares <= tolerance / known * squares:
                    break
        point[BETA], point[GAMMA], point[PHI] = 0.0, 0.0, 1.0
        deviances[fit] = deviance(lowest, known, scale)


@subroutine
def score_alphas(
    y: Floats, region: Record, span: tuple[float, float], start: float, optimal: bool, table: Floats
) -> int:
    """Fill `table` for a grid of alphas, and return the best column.

    The grid covers a `span` of [0, 1], which is squared to crowd the alphas towards their lower bound.
    """
    lower, upper = region["lower"][ALPHA], region["upper"][ALPHA]
    for k in range(ALPHA_GRID):
        fraction = span[0] + (span[1] - span[0]) * k / (ALPHA_GRID - 1)
        table[ALPHAS, k] = least(lower + (upper - lower) * fraction * fraction, upper)
    for at in range(0, ALPHA_GRID, WIDTH):
        level, weight = broadcast(start), broadcast(1.0)  # The initial level's weight in the current level.
        squares = products = weights = zero = broadcast(0.0)
        parameters = load(table[ALPHAS], at), zero, zero, zero
        for value in y:
            if value == value:
                level, _, _, error = update(NONE, NONE, value, level, zero, zero, parameters)
                squares, products = fma(error, error, squares), fma(error, weight, products)
                weights = fma(weight, weight, weights)
                weight = greatest(update(NONE, NONE, 0.0, weight, zero, zero, parameters)[0], MIN_WEIGHT)
        move = products / weights if optimal else zero
        store(table[LEVELS], at, start + move)
        store(table[SQUARES], at, squares - move * products)
    best = 0
    for k in range(ALPHA_GRID):
        best = k if table[SQUARES, k] < table[SQUARES, best] else best
    return best
