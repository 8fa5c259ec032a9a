"""Estimate the model that has only a level, with additive errors. It needs no descent.

Its errors are linear in the initial level, so the best one for each alpha follows from three sums. That leaves alpha
alone, and lanes narrow it down on ever finer grids.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.jit.compiling import kernel, shared
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, spread, store
from fastes.methods.ets.estimation import Settings
from fastes.methods.ets.likelihood import ALPHA, BETA, GAMMA, PHI, STATE, deviance, standardise
from fastes.smoothing.recursion import LEVEL, NONE, update

POINTS = 16  # Of each grid.
ZOOMS = 9  # Each narrows the grid 7.5 times, and near a minimum the likelihood tells alpha to about eight digits.
FADED = 1e-30  # What is left of the initial level never falls below this, where it would turn subnormal and slow.
ALPHAS, LEVELS, SQUARES, COARSE = range(4)  # The rows of `table`. COARSE keeps the first grid's SQUARES.
TABLE = 4, max(POINTS, WIDTH)
assert TABLE[1] % WIDTH == 0


@shared
def score_grid(y: Floats, region: Record, span: tuple[float, float], start: float, optimal: bool, table: Floats) -> int:
    """Try alphas over a span of [0, 1], which is squared to crowd them towards their lower bound. Returns the best."""
    lower, upper = region["lower"][ALPHA], region["upper"][ALPHA]
    for k in range(POINTS):
        place = span[0] + (span[1] - span[0]) * k / (POINTS - 1)
        table[ALPHAS, k] = least(lower + (upper - lower) * place * place, upper)
    for at in range(0, POINTS, WIDTH):
        level, trace = spread(start), spread(1.0)  # The trace is the initial level's weight in the level.
        squares = products = weights = zero = spread(0.0)
        parameters = load(table[ALPHAS], at), zero, zero, zero
        for value in y:
            if value == value:
                level, _, _, error = update(NONE, NONE, value, level, zero, zero, parameters)
                squares, products = fma(error, error, squares), fma(error, trace, products)
                weights = fma(trace, trace, weights)
                trace = greatest(update(NONE, NONE, 0.0, trace, zero, zero, parameters)[0], FADED)
        move = products / weights if optimal else zero
        store(table[LEVELS], at, start + move)
        store(table[SQUARES], at, squares - move * products)
    best = 0
    for k in range(POINTS):
        best = k if table[SQUARES, k] < table[SQUARES, best] else best
    return best


@kernel
def estimate_level(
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
    """Each series' best point, and the deviance there. `points` comes with heuristic or fixed initial states.

    Each dip of the first grid is followed: the lowest there may not be the deepest.
    """
    region, optimal, tolerance = regions[0], settings.optimal, settings.tolerance
    for job in range(len(series)):
        raw, point, lowest = values[offsets[series[job]] : offsets[series[job] + 1]], points[job], np.inf
        y, shift = work[: len(raw)], raw[0]
        scale, known = standardise(raw, shift, y)
        start = (point[STATE + LEVEL] - shift) / scale
        score_grid(y, region, (0.0, 1.0), start, optimal, table)
        for k in range(POINTS):
            table[COARSE, k] = table[SQUARES, k]
        for dip in range(POINTS):
            before, after = greatest(dip - 1, 0), least(dip + 1, POINTS - 1)
            if (dip and table[COARSE, before] <= table[COARSE, dip]) or table[COARSE, after] < table[COARSE, dip]:
                continue
            low, high = 0.0, 1.0
            for _ in range(ZOOMS):
                low, high = low + (high - low) * before / (POINTS - 1), low + (high - low) * after / (POINTS - 1)
                best = score_grid(y, region, (low, high), start, optimal, table)
                before, after, squares = greatest(best - 1, 0), least(best + 1, POINTS - 1), table[SQUARES, best]
                if squares < lowest:
                    lowest, point[ALPHA] = squares, table[ALPHAS, best]
                    point[STATE + LEVEL] = table[LEVELS, best] * scale + shift
                if greatest(table[SQUARES, before], table[SQUARES, after]) - squares <= tolerance / known * squares:
                    break
        point[BETA], point[GAMMA], point[PHI] = 0.0, 0.0, 1.0
        deviances[job] = deviance(lowest, known, scale)
