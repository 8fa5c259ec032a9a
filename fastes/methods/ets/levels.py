"""Estimate the model that has only a level, with additive errors. It needs no descent.

Its errors are linear in the start level, so the best one for each alpha follows from three sums. That leaves alpha
alone, and lanes narrow it down on ever finer grids.
"""

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, shared
from fastes.jit.lanes import WIDTH, fma, greatest, least, load, spread, store
from fastes.methods.ets.likelihood import STATE, deviance, standardise
from fastes.smoothing.recursion import LEVEL, NONE, learn

POINTS = 16  # Of each grid.
ZOOMS = 9  # Each narrows the grid 7.5 times, and near a minimum the likelihood tells alpha to about eight digits.
FADED = 1e-30  # What is left of the start level never falls below this, where it would turn subnormal and slow.
ALPHAS, STARTS, SQUARES, COARSE = range(4)  # The rows of `table`. COARSE keeps the first grid's SQUARES.
TABLE = 4, max(POINTS, WIDTH)


@shared
def score_grid(y: Floats, box: Floats, span: tuple[float, float], start: float, optimal: bool, table: Floats) -> int:
    """Try alphas over a span of [0, 1], which is squared to crowd them towards their lower bound. Returns the best."""
    for k in range(POINTS):
        place = span[0] + (span[1] - span[0]) * k / (POINTS - 1)
        table[ALPHAS, k] = least(box[0, 0] + (box[1, 0] - box[0, 0]) * place * place, box[1, 0])
    for at in range(0, POINTS, WIDTH):
        level, trace = spread(start), spread(1.0)  # The trace is the start level's weight in the level.
        squares = products = weights = zero = spread(0.0)
        rates = load(table[ALPHAS], at), zero, zero, zero
        for value in y:
            if value == value:
                level, _, _, error = learn(NONE, NONE, value, level, zero, zero, rates)
                squares, products = fma(error, error, squares), fma(error, trace, products)
                weights = fma(trace, trace, weights)
                trace = greatest(learn(NONE, NONE, 0.0, trace, zero, zero, rates)[0], FADED)
        move = products / weights if optimal else zero
        store(table[STARTS], at, start + move)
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
    box: Floats,
    optimal: bool,
    tolerance: float,
    points: Floats,
    deviances: Floats,
    work: Floats,
    table: Floats,
) -> None:
    """As `estimation.estimate`. Each dip of the first grid is followed: the lowest there may not be the deepest."""
    for job in range(len(series)):
        raw, point, lowest = values[offsets[series[job]] : offsets[series[job] + 1]], points[job], np.inf
        y, shift = work[: len(raw)], raw[0]
        scale, known = standardise(raw, shift, y)
        start = (point[STATE + LEVEL] - shift) / scale
        score_grid(y, box, (0.0, 1.0), start, optimal, table)
        for k in range(POINTS):
            table[COARSE, k] = table[SQUARES, k]
        for dip in range(POINTS):
            before, after = greatest(dip - 1, 0), least(dip + 1, POINTS - 1)
            if (dip and table[COARSE, before] <= table[COARSE, dip]) or table[COARSE, after] < table[COARSE, dip]:
                continue
            low, high = 0.0, 1.0
            for _ in range(ZOOMS):
                low, high = low + (high - low) * before / (POINTS - 1), low + (high - low) * after / (POINTS - 1)
                best = score_grid(y, box, (low, high), start, optimal, table)
                before, after, squares = greatest(best - 1, 0), least(best + 1, POINTS - 1), table[SQUARES, best]
                if squares < lowest:
                    lowest, point[0] = squares, table[ALPHAS, best]
                    point[STATE + LEVEL] = table[STARTS, best] * scale + shift
                if greatest(table[SQUARES, before], table[SQUARES, after]) - squares <= tolerance / known * squares:
                    break
        point[1], point[2], point[3] = box[0, 1], box[0, 2], box[0, 3]
        deviances[job] = deviance(lowest, known, scale)
