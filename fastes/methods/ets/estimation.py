"""Estimate one model on many series: a grid finds each basin, and a descent finds its bottom."""

from typing import Any, NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record, Records
from fastes.data.runs import copy
from fastes.jit.compiling import everywhere, kernel, merged, shared
from fastes.jit.lanes import WIDEST, WIDTH, fma, load, store
from fastes.methods.ets.descent import Problem, Workspace, descend, fill, score_trials
from fastes.methods.ets.likelihood import OBJECTIVES, STATE, deviance, standardise
from fastes.smoothing.decomposition import is_seen
from fastes.smoothing.initial_states import heuristic_states
from fastes.smoothing.model import Model, Models
from fastes.smoothing.recursion import ADD, LEVEL, MUL, NONE, SEASON, TREND

# The likelihood often has a minimum with a parameter at zero and another inside, so each gets a start of its own.
DRIFTING, TRENDING, CHANGING, FROZEN = range(4)  # Only the level is updated; the trend too; the season too; nothing.
_ALPHAS = 0.03, 0.1, 0.2, 0.33, 0.48, 0.64, 0.8, 0.97
_OTHERS = ((0, 0, 1), (0, 0, 0.5)), ((0.15, 0, 0.7), (0.7, 0, 0.3)), ((0, 0.4, 0.9), (0.25, 0.4, 0.6))
# By start, parameter and trial: where in its range the parameter lies. Trials repeat, to fill the widest lanes.
GRID = np.array([[(a, *rest) for a in _ALPHAS for rest in pair] * 2 for pair in _OTHERS] + [[(0, 0, 0, 0.9)] * 32])
GRID, TRIALS = GRID.transpose(0, 2, 1).copy(), 16
assert GRID.shape == (FROZEN + 1, STATE, WIDEST)
LARGEST_JACOBIAN = 2e7  # Points times period. Beyond it, or LONGEST_PERIOD, seasonal initial states stay as decomposed.
LONGEST_PERIOD = 400
# Over many seasons their initial states hardly sway the choice of a model or a basin. If they are costly too, in points
# times period squared, only the last descent moves them.
MANY_SEASONS, COSTLY = 50, 2e7


class Settings(NamedTuple):
    optimal: bool  # Whether the initial states are estimated.
    admissible: bool  # Whether to keep to the admissible region.
    polish: bool  # Whether the points are earlier results, which only need a finer descent.
    tolerance: float


@everywhere
def moves_season(length: Any, period: Any, polish: bool) -> Any:
    early = (length < MANY_SEASONS * period) | (length * period * period < COSTLY)
    return (length * period <= LARGEST_JACOBIAN) & (period <= LONGEST_PERIOD) & (polish | early)


@shared
def find_basin(problem: Problem, space: Workspace, grid: Floats, point: Floats) -> None:
    """Set the point's parameters to the best of one grid, with its state as it is."""
    objective, lower, upper = np.inf, problem.region["lower"], problem.region["upper"]
    for at in range(0, TRIALS, WIDTH):
        fill(space.points, point)
        for k in range(STATE):
            store(space.points, k * WIDTH, fma(load(grid[k], at), upper[k] - lower[k], lower[k]))
        lane = score_trials(problem, space, WIDTH)
        if space.scores[OBJECTIVES + lane] <= objective:
            objective = space.scores[OBJECTIVES + lane]
            for k in range(STATE):
                point[k] = space.points[k * WIDTH + lane]


@shared
def rescale(point: Floats, model: Model, scale: float, shift: float) -> None:
    """The state for data times `scale`, plus `shift`."""
    point[STATE + LEVEL] = point[STATE + LEVEL] * scale + shift
    point[STATE + TREND] *= scale if model["trend"] == ADD else 1.0
    for k in range(STATE + SEASON, len(point) if model["season"] == ADD else 0):
        point[k] *= scale


@merged
def list_free(y: Floats, model: Model, region: Record, settings: Settings, free: Ints) -> tuple[int, int, int]:
    """List the coordinates to move. Returns how many are states, how many there are in all, and the anchor."""
    count, anchor, period = 0, 0, model["period"]
    for k in range(STATE, STATE + SEASON if settings.optimal else 0):
        free[count], count = k, count + (k != STATE + TREND or model["trend"] != NONE)
    for phase in range(period if settings.optimal and moves_season(len(y), period, settings.polish) else 0):
        if is_seen(y, phase, period):  # Data says nothing of the others, which would be free to run wild.
            free[count], count, anchor = anchor, count + (anchor > 0), STATE + SEASON + phase
    states = count
    for k in range(STATE):
        free[count], count = k, count + (region["lower"][k] < region["upper"][k])
    return states, count, anchor


@merged
def descend_from_each_start(
    problem: Problem, settings: Settings, space: Workspace, best: Floats, work: Floats
) -> float:
    """Move `best` to the lowest minimum found, and return the objective there."""
    model, size, lowest = problem.model, len(best), np.inf
    point, first, trend, season = work[:size], work[size : 2 * size], model["trend"], model["season"]
    copy(best, first)
    for start in range(1 if settings.polish else FROZEN + 1):
        if (start == CHANGING and season == NONE) or (start == TRENDING and trend == NONE):
            continue
        copy(first, point)
        if not settings.polish:
            if start != CHANGING and settings.optimal:
                state, scratch = point[STATE:], work[2 * size :]
                heuristic_states(problem.y, trend, season, model["period"], start == FROZEN, state, scratch)
            find_basin(problem, space, GRID[start], point)
        objective = descend(problem, space, point, settings.tolerance, lowest)
        if objective < lowest:
            lowest = objective
            copy(point, best)
    return lowest


@kernel
def estimate(
    inner_loop: int,
    values: Floats,
    offsets: Ints,
    series: Ints,
    models: Models,
    regions: Records,  # Just one.
    settings: Settings,
    points: Floats,
    deviances: Floats,
    work: Floats,
    free: Ints,
    space: Workspace,
) -> None:
    """Each series' best point, and -2 log likelihood there. `points` comes with heuristic or fixed initial states."""
    for job in range(len(series)):
        raw, model, region = values[offsets[series[job]] : offsets[series[job] + 1]], models[job], regions[0]
        y, best = work[: len(raw)], points[job, : STATE + SEASON + model["period"]]
        is_additive = model["error"] != MUL and model["trend"] != MUL and model["season"] != MUL
        shift = raw[0] if is_additive else 0.0
        scale, known = standardise(raw, shift, y)
        rescale(best, model, 1 / scale, -shift / scale)
        states, count, anchor = list_free(y, model, region, settings, free)
        admissible = settings.admissible and count > states and model["trend"] != NONE and model["season"] != NONE
        problem = Problem(inner_loop, y, known, model, region, free[:count], states, anchor, admissible)
        lowest = descend_from_each_start(problem, settings, space, best, work[len(raw) :])
        rescale(best, model, scale, shift)
        deviances[job] = deviance(lowest, known, scale)
