"""Where descents start. The likelihood often has a minimum with a parameter at zero and another inside.

So each basin gets a start of its own: a way to find the initial state, and a small grid of parameters.
"""

import numpy as np

from fastes.base.arrays import Floats
from fastes.data.runs import copy
from fastes.jit.compiling import everywhere, merged
from fastes.jit.lanes import WIDEST, WIDTH, fma, least, load, store
from fastes.methods.ets.descent import Problem, Workspace, fill, score_trials
from fastes.methods.ets.likelihood import STATE
from fastes.smoothing.initial_states import heuristic_states
from fastes.smoothing.model import Model
from fastes.smoothing.recursion import NONE

# Only the level is updated; the trend too; the season too; nothing. RESUMED is a given point, as it is.
DRIFTING, TRENDING, CHANGING, FROZEN, RESUMED = range(5)
STARTS = RESUMED + 1
_ALPHAS = 0.03, 0.1, 0.2, 0.33, 0.48, 0.64, 0.8, 0.97
_OTHERS = ((0, 0, 1), (0, 0, 0.5)), ((0.15, 0, 0.7), (0.7, 0, 0.3)), ((0, 0.4, 0.9), (0.25, 0.4, 0.6))
# By start, parameter and trial: where in its range the parameter lies. Trials repeat, to fill the widest lanes.
GRID = np.array([[(a, *rest) for a in _ALPHAS for rest in pair] * 2 for pair in _OTHERS] + [[(0, 0, 0, 0.9)] * 32])
GRID, TRIALS = GRID.transpose(0, 2, 1).copy(), 16
assert GRID.shape == (FROZEN + 1, STATE, WIDEST)


@everywhere
def has_start(model: Model, start: int) -> bool:
    return not ((start == CHANGING and model["season"] == NONE) or (start == TRENDING and model["trend"] == NONE))


@merged
def place(problem: Problem, space: Workspace, start: int, given: Floats, point: Floats, work: Floats) -> float:
    """Put `point` at a start, and return the objective there.

    The `given` state, from the head of the series, serves a changing season, and any start if it is not estimated.
    """
    model, objective, lower, upper = problem.model, np.inf, problem.region["lower"], problem.region["upper"]
    copy(given, point)
    if problem.states and start != CHANGING and start != RESUMED:
        is_whole, state = start == FROZEN, point[STATE:]
        heuristic_states(problem.y, model["trend"], model["season"], model["period"], is_whole, state, work)
    trials = TRIALS if start < FROZEN else 1
    for at in range(0, trials, WIDTH):
        fill(space.points, point)
        for k in range(STATE if start != RESUMED else 0):
            store(space.points, k * WIDTH, fma(load(GRID[start, k], at), upper[k] - lower[k], lower[k]))
        lane = score_trials(problem, space, least(trials - at, WIDTH))
        if space.objectives[lane] <= objective:
            objective = space.objectives[lane]
            for k in range(STATE):
                point[k] = space.points[k * WIDTH + lane]
    return objective
