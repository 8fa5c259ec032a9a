"""Estimate one model on many series: a grid finds each basin, and a descent finds its bottom."""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import kernel, shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, fma, load, store
from fastes.methods.ets.descent import Bench, Problem, descend, fill, score_trials
from fastes.methods.ets.likelihood import OBJECTIVE, STATE, deviance, standardise
from fastes.smoothing.decomposition import is_seen
from fastes.smoothing.initial_states import heuristic_start
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND

# The likelihood often has a minimum with a parameter at zero and another inside, so each gets a start of its own.
DRIFTING, TRENDING, CHANGING, FROZEN = range(4)  # Only the level learns; the trend too; the season too; nothing.
_ALPHAS = 0.03, 0.1, 0.2, 0.33, 0.48, 0.64, 0.8, 0.97
_OTHERS = ((0, 0, 1), (0, 0, 0.5)), ((0.15, 0, 0.7), (0.7, 0, 0.3)), ((0, 0.4, 0.9), (0.25, 0.4, 0.6))
# By start, parameter and trial: where in its range the parameter lies. Trials repeat, to fill the widest lanes.
GRID = np.array([[(a, *rest) for a in _ALPHAS for rest in pair] * 2 for pair in _OTHERS] + [[(0, 0, 0, 0.9)] * 32])
GRID, TRIALS = GRID.transpose(0, 2, 1).copy(), 16
LARGEST_JACOBIAN = 2e7  # Points times period. Beyond it, or LONGEST_PERIOD, seasonal start values stay as decomposed.
LONGEST_PERIOD = 400
# Over many seasons their start values hardly sway the choice of a model or a basin. If they are costly too, in points
# times period squared, only the last descent moves them.
MANY_SEASONS, COSTLY = 50, 2e7


def moves_season(length: Any, period: Any, polish: bool) -> Any:
    early = (length < MANY_SEASONS * period) | (length * period * period < COSTLY)
    return (length * period <= LARGEST_JACOBIAN) & (period <= LONGEST_PERIOD) & (polish | early)


season_moves = shared(moves_season)


@shared
def find_basin(problem: Problem, bench: Bench, grid: Floats, point: Floats) -> None:
    """Set the point's parameters to the best of one grid, with its state as it is."""
    objective, box = np.inf, problem.box
    for at in range(0, TRIALS, WIDTH):
        fill(bench.points, point)
        for k in range(STATE):
            store(bench.points, k * WIDTH, fma(load(grid[k], at), box[1, k] - box[0, k], box[0, k]))
        lane = score_trials(problem, bench, WIDTH)
        if bench.scores[OBJECTIVE * WIDTH + lane] <= objective:
            objective = bench.scores[OBJECTIVE * WIDTH + lane]
            for k in range(STATE):
                point[k] = bench.points[k * WIDTH + lane]


@shared
def rescale(point: Floats, form: tuple[int, int, int, int], scale: float, shift: float) -> None:
    """The state for data times `scale`, plus `shift`."""
    point[STATE + LEVEL] = point[STATE + LEVEL] * scale + shift
    point[STATE + TREND] *= scale if form[0] == ADD else 1.0
    for k in range(STATE + SEASON, len(point) if form[1] == ADD else 0):
        point[k] *= scale


@kernel
def estimate(
    stretch: int,
    values: Floats,
    offsets: Ints,
    series: Ints,
    forms: Ints,
    ranges: Floats,
    box: Floats,
    grid: Floats,
    switches: tuple[bool, bool, bool],
    tolerance: float,
    points: Floats,
    deviances: Floats,
    free: Ints,
    work: Floats,
    bench: Bench,
) -> None:
    """Each series' best point, and -2 log likelihood there. `points` comes with heuristic or fixed start states.

    `switches`: whether the states are estimated, whether to keep to the admissible region, and whether `points` holds
    earlier results that only need polishing.
    """
    optimal, admissible, polish = switches
    for job in range(len(series)):
        raw = values[offsets[series[job]] : offsets[series[job] + 1]]
        form, n = (forms[job, 0], forms[job, 1], forms[job, 2], forms[job, 3]), len(raw)
        size = STATE + SEASON + form[2]
        y, best, point, first = work[:n], points[job, :size], work[n : n + size], work[n + size : n + 2 * size]
        shift = raw[0] if form[0] != MUL and form[1] < MUL and not form[3] else 0.0
        scale, known = standardise(raw, shift, y)
        rescale(best, form, 1 / scale, -shift / scale)

        count, anchor = 0, 0
        for k in range(STATE, STATE + SEASON if optimal else 0):
            free[count], count = k, count + (k != STATE + TREND or form[0] != NONE)
        for phase in range(form[2] if optimal and season_moves(n, form[2], polish) else 0):
            if is_seen(y, phase, form[2]):  # Data says nothing of the others, which would be free to run wild.
                free[count], count, anchor = anchor, count + (anchor > 0), STATE + SEASON + phase
        states = count
        for k in range(STATE):
            free[count], count = k, count + (box[0, k] < box[1, k])
        problem = Problem(
            stretch, y, known, form, ranges, box, free[:count], states, anchor, admissible and count > states
        )

        lowest = np.inf
        for k in range(size):
            first[k] = best[k]
        for which in range(1 if polish else FROZEN + 1):
            if (which == CHANGING and form[1] == NONE) or (which == TRENDING and form[0] == NONE):
                continue
            for k in range(size):
                point[k] = first[k]
            if which != CHANGING and optimal and not polish:
                heuristic_start(y, form[0], form[1], form[2], which == FROZEN, point[STATE:], work[n + 2 * size :])
            if not polish:
                find_basin(problem, bench, grid[which], point)
            objective = descend(problem, bench, point, tolerance, lowest)
            if objective < lowest:
                lowest = objective
                for k in range(size):
                    best[k] = point[k]
        rescale(best, form, scale, shift)
        deviances[job] = deviance(lowest, known, scale)


@kernel
def choose_lambdas(values: Floats, offsets: Ints, periods: Ints, lambdas: Floats, work: Floats) -> None:
    """Guerrero's (1993) Box-Cox parameter: of the hundredths from 0 to 1, the one that evens out the spread."""
    for series in range(len(periods)):
        y, period, count = values[offsets[series] : offsets[series + 1]], max(periods[series], 2), 0
        for first in range(len(y) % period, len(y), period):
            mean = squares = 0.0
            for value in y[first : first + period]:
                mean += value / period
            for value in y[first : first + period]:
                squares += (value - mean) * (value - mean)
            if squares == squares:
                work[2 * count], work[2 * count + 1], count = log(mean), np.sqrt(squares), count + 1
        lambdas[series], lowest = 1.0, np.inf
        for hundredths in range(100, -1, -1):
            total = squares = 0.0
            for k in range(count):
                ratio = work[2 * k + 1] * exp((hundredths / 100 - 1) * work[2 * k])
                total, squares = total + ratio, squares + ratio * ratio
            if squares / (total * total) < lowest * (1 - 1e-12):
                lambdas[series], lowest = hundredths / 100, squares / (total * total)
