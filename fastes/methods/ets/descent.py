"""Descend from one point to a minimum of the likelihood. Lanes carry the finite differences, then the line search."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record
from fastes.jit.compiling import shared
from fastes.jit.lanes import WIDTH, aligned, fma, greatest, least, load, spread, store
from fastes.methods.ets.likelihood import EXACT, GEOMETRIC_MEANS, OBJECTIVES, STATE, evaluate, is_admissible
from fastes.methods.ets.newton import normal_equations, solve_step
from fastes.smoothing.block import block_size
from fastes.smoothing.inner_loops import LONGEST_LOOP
from fastes.smoothing.model import Model
from fastes.smoothing.recursion import SEASON

NUDGE = 1e-7  # Of a finite difference, on data of size 1: near the root of the rounding error.
MOST_STEPS = 200
PACE = 15  # Steps. Gains shrink as a descent goes on, so one that would need more to catch up never does.
# The multiples of a step that are tried. 0 gives the present point's own residuals.
LENGTHS = np.array([0, 1, 0.5, 2, 0.2, 0.75, 1.4, 0.03, 4, 0.35, 0.1, 3, 8, 0.01, 16, 0.001])


class Problem(NamedTuple):
    inner_loop: int  # The address of the form's.
    y: Floats  # Scaled to size 1.
    known: int
    model: Model
    region: Record
    free: Ints  # The coordinates to move: states first.
    states: int
    anchor: int  # The seasonal state that moves against the others, so that their sum holds.
    admissible: bool  # Whether to keep to the admissible region.


class Workspace(NamedTuple):
    """Scratch, sized by `make_workspace`."""

    points: Floats
    block: Floats
    scores: Floats
    jacobian: Floats
    base: Floats
    normal: Floats
    gradient: Floats
    move: Floats


def make_workspace(length: int, period: int, unknowns: int) -> Workspace:
    blocks = -(-unknowns // WIDTH)
    return Workspace(
        aligned(STATE + SEASON + period),
        aligned(block_size(period, LONGEST_LOOP)),
        aligned(2),
        aligned(blocks * length).reshape(blocks, -1),
        np.empty(length),
        aligned(blocks * blocks * WIDTH).reshape(blocks * WIDTH, -1),
        aligned(blocks),
        np.zeros(blocks * WIDTH),
    )


@shared
def fill(points: Floats, point: Floats) -> None:
    for i in range(len(point)):
        store(points, i * WIDTH, spread(point[i]))


@shared
def score_trials(problem: Problem, space: Workspace, count: int) -> int:
    """Evaluate the trials in `space.points`, and return the best admissible one of the first `count`."""
    model, region, best, objectives = problem.model, problem.region, 0, space.scores[OBJECTIVES:]
    evaluate(problem.inner_loop, problem.y, model, region, space.points, space.block, space.jacobian[0], space.scores)
    while True:
        for lane in range(count):
            best = lane if objectives[lane] < objectives[best] else best
        if not (problem.admissible and objectives[best] < np.inf) or is_admissible(model, region, space.points, best):
            return best
        objectives[best] = np.inf


@shared
def differentiate(problem: Problem, space: Workspace, point: Floats) -> None:
    """The Jacobian of the residuals."""
    points, last, base = space.points, problem.anchor, space.base[: problem.known]
    for block in range((len(problem.free) + WIDTH - 1) // WIDTH):
        free, columns = problem.free[block * WIDTH : (block + 1) * WIDTH], space.jacobian[block]
        fill(points, point)
        for lane in range(len(free)):
            points[free[lane] * WIDTH + lane] += NUDGE
            points[last * WIDTH + lane] -= NUDGE * (free[lane] >= STATE + SEASON)
        evaluate(
            problem.inner_loop, problem.y, problem.model, problem.region, points, space.block, columns, space.scores
        )
        geometric = load(space.scores, GEOMETRIC_MEANS)
        for t in range(len(base)):
            store(columns, t * WIDTH, (load(columns, t * WIDTH) * geometric - base[t]) * (1 / NUDGE))


@shared
def search_line(problem: Problem, space: Workspace, point: Floats, count: int) -> tuple[float, float]:
    """Go to the best of the first `count` multiples of `space.move`. Returns its objective and that multiple."""
    points, free, last, best, objective = space.points, problem.free, problem.anchor, 0.0, np.inf
    lower, upper = problem.region["lower"], problem.region["upper"]
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            points[lane] = LENGTHS[min(first + lane, count - 1)]
        lengths = load(points, 0)
        fill(points, point)
        for i in range(len(free) if count > 1 else 0):
            k = free[i]
            trial = fma(lengths, space.move[i], point[k])
            store(points, k * WIDTH, least(greatest(trial, lower[k]), upper[k]) if k < STATE else trial)
            if k >= STATE + SEASON:
                store(points, last * WIDTH, fma(lengths, -space.move[i], load(points, last * WIDTH)))
        lane = score_trials(problem, space, min(WIDTH, count - first))
        if space.scores[OBJECTIVES + lane] < objective:
            best, objective = LENGTHS[first + lane], space.scores[OBJECTIVES + lane]
            residuals, geometric = space.jacobian[0, lane:], space.scores[GEOMETRIC_MEANS + lane]
            for t in range(problem.known):
                space.base[t] = residuals[t * WIDTH] * geometric
    for i in range(len(free) if best else 0):
        k = free[i]
        point[k] = fma(best, space.move[i], point[k])
        if k < STATE:
            point[k] = least(greatest(point[k], lower[k]), upper[k])
        if k >= STATE + SEASON:
            point[last] = fma(best, -space.move[i], point[last])
    return objective, best


@shared
def descend(problem: Problem, space: Workspace, point: Floats, tolerance: float, rival: float) -> float:
    """Move `point` until a step gains less than `tolerance` in -2 log likelihood. Returns the objective.

    It gives up sooner if, at its present pace, it would stay far behind the objective of a `rival`.
    """
    objective, damping, free = search_line(problem, space, point, 1)[0], 1e-3, problem.free
    for _ in range(MOST_STEPS if len(free) and objective < np.inf else 0):
        if objective < EXACT * problem.known:
            break
        differentiate(problem, space, point)
        normal_equations(space.jacobian, space.base[: problem.known], len(free), space.normal, space.gradient)
        promise = solve_step(
            space.normal, space.gradient, problem.states, free, point, problem.region, damping, space.move
        )
        before = objective
        objective, length = search_line(problem, space, point, len(LENGTHS))
        enough = greatest(tolerance / problem.known * objective, (objective - rival) / PACE)
        if before - objective < enough and (length >= 0.1 or promise < enough or damping > 1e3):
            break
        damping = damping / 5 if length >= 0.75 else damping if length >= 0.2 else 10 * damping + 0.1
    return greatest(objective, EXACT * problem.known)
