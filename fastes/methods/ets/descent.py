"""Descend from one point to a minimum of the likelihood. Lanes carry the finite differences, then the line search."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record
from fastes.jit.compiling import merged, shared
from fastes.jit.lanes import WIDTH, aligned, fma, greatest, least, load, spread, store
from fastes.methods.ets.likelihood import EXACT, RUN, STATE, begin, deviance, is_admissible, objectives_of, take_run
from fastes.methods.ets.newton import add_products, add_slopes, solve_step
from fastes.methods.ets.residuals import LOGS, SEASONS, SQUARES
from fastes.smoothing.model import Model
from fastes.smoothing.recursion import SEASON

NUDGE = 1e-7  # Of a finite difference, on data of size 1: near the root of the rounding error.
MOST_STEPS = 200
# A descent that is behind, and gains less than this, is on its way to the minimum that its rival has found.
FOLLOWING = 1e-3
# The multiples of a step that are tried.
LENGTHS = np.array([0, 1, 0.5, 2, 0.2, 0.75, 1.4, 0.03, 4, 0.35, 0.1, 3, 8, 0.01, 16, 0.001])


class Problem(NamedTuple):
    inner_loop: int  # The address of the form's.
    y: Floats  # Scaled to size 1.
    scale: float  # What it was divided by.
    known: int
    stride: int  # See `take_run`.
    model: Model
    region: Record
    free: Ints  # The coordinates to move: states first.
    states: int
    anchor: int  # The seasonal state that moves against the others, so that their sum holds.
    admissible: bool  # Whether to keep to the admissible region.


class Workspace(NamedTuple):
    """Scratch, sized by `make_workspace`."""

    points: Floats
    blocks: Floats
    objectives: Floats
    jacobian: Floats  # For each block, a vector to each step of a run.
    normal: Floats
    gradient: Floats
    move: Floats


def make_workspace(period: int, unknowns: int) -> Workspace:
    blocks = unknowns // WIDTH + 1
    return Workspace(
        aligned(STATE + SEASON + period),
        aligned(blocks * (SEASONS // WIDTH + period)).reshape(blocks, -1),
        aligned(1),
        aligned(blocks * RUN).reshape(blocks, -1),
        aligned(blocks * blocks * WIDTH).reshape(blocks * WIDTH, -1),
        aligned(blocks),
        aligned(blocks),
    )


@shared
def fill(points: Floats, point: Floats) -> None:
    for i in range(len(point)):
        store(points, i * WIDTH, spread(point[i]))


@shared
def score_trials(problem: Problem, space: Workspace, count: int) -> int:
    """Evaluate the trials in `space.points`, and return the best admissible one of the first `count`."""
    model, region, best, objectives, block = problem.model, problem.region, 0, space.objectives, space.blocks[0]
    begin(model, region, space.points, block)
    for first in range(0, len(problem.y), RUN):
        take_run(problem.inner_loop, problem.y, first, model, problem.stride, block, space.jacobian[0])
    store(objectives, 0, objectives_of(block, problem.known))
    while True:
        for lane in range(count):
            best = lane if objectives[lane] < objectives[best] else best
        if not (problem.admissible and objectives[best] < np.inf) or is_admissible(model, region, space.points, best):
            return best
        objectives[best] = np.inf


@merged
def linearise(problem: Problem, space: Workspace, point: Floats) -> float:
    """Form the normal equations at a point, a run of values at a time. Returns the sum of the squared residuals.

    Each lane nudges one free coordinate, and the lane after them holds the point itself.
    """
    y, points, size, slopes = problem.y, space.points, len(problem.free), space.move
    last, own = size // WIDTH, size % WIDTH  # The point's block and lane.
    for block in range(last + 1):
        fill(points, point)
        for lane in range(WIDTH if block < last else own):
            k = problem.free[block * WIDTH + lane]
            points[k * WIDTH + lane] += NUDGE
            points[problem.anchor * WIDTH + lane] -= NUDGE * (k >= STATE + SEASON)
        begin(problem.model, problem.region, points, space.blocks[block])
        store(space.gradient, block * WIDTH, spread(0.0))
        for row in range(size):
            store(space.normal[row], block * WIDTH, spread(0.0))
    for first in range(0, len(y), RUN):
        count, residuals = least(RUN, len(y) - first), space.jacobian[last, own:]
        for block in range(last + 1):
            take_run(
                problem.inner_loop, y, first, problem.model, problem.stride, space.blocks[block], space.jacobian[block]
            )
        for block in range(last + 1):
            columns, total = space.jacobian[block], load(space.gradient, block * WIDTH)
            for at in range(0, count * WIDTH, WIDTH):
                differences = (load(columns, at) - residuals[at]) * (1 / NUDGE)
                total = fma(differences, residuals[at], total)
                store(columns, at, differences)
            store(space.gradient, block * WIDTH, total)
        add_products(space.jacobian, count, size, space.normal)
    # Relative residuals count times the predictions' geometric mean, whose log has a slope in each coordinate too.
    logs, squares = space.blocks[last, LOGS + own], space.blocks[last, SQUARES + own]
    for block in range(last + 1):
        store(slopes, block * WIDTH, (load(space.blocks[block], LOGS) - logs) * (1 / (NUDGE * problem.known)))
    add_slopes(space.normal, space.gradient, size, slopes, squares)
    return squares


@merged
def search_line(problem: Problem, space: Workspace, point: Floats) -> tuple[float, float]:
    """Go to the best of some multiples of `space.move`. Returns its objective and that multiple."""
    points, free, last, best, objective = space.points, problem.free, problem.anchor, 0.0, np.inf
    lower, upper, count = problem.region["lower"], problem.region["upper"], len(LENGTHS)
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            points[lane] = LENGTHS[min(first + lane, count - 1)]
        lengths = load(points, 0)
        fill(points, point)
        for i in range(len(free)):
            k = free[i]
            trial = fma(lengths, space.move[i], point[k])
            store(points, k * WIDTH, least(greatest(trial, lower[k]), upper[k]) if k < STATE else trial)
            if k >= STATE + SEASON:
                store(points, last * WIDTH, fma(lengths, -space.move[i], load(points, last * WIDTH)))
        lane = score_trials(problem, space, min(WIDTH, count - first))
        if space.objectives[lane] < objective:
            best, objective = LENGTHS[first + lane], space.objectives[lane]
    for i in range(len(free) if best else 0):
        k = free[i]
        point[k] = fma(best, space.move[i], point[k])
        if k < STATE:
            point[k] = least(greatest(point[k], lower[k]), upper[k])
        if k >= STATE + SEASON:
            point[last] = fma(best, -space.move[i], point[last])
    return objective, best


@shared
def descend(
    problem: Problem, space: Workspace, point: Floats, objective: float, tolerance: float, rival: float, patience: int
) -> float:
    """Move `point`, which has this objective, until a step gains less than `tolerance`. Returns the deviance.

    It gives up sooner if, at its present pace, it would need over `patience` steps to reach the deviance of a `rival`.
    Gains shrink as a descent goes on, so it would hardly ever get there.
    """
    damping, free, known = 1e-3, problem.free, problem.known
    reached = deviance(objective, known, problem.scale)
    for _ in range(MOST_STEPS if len(free) and objective < np.inf else 0):
        if objective < EXACT * known:
            break
        squares = linearise(problem, space, point)
        fall = solve_step(
            space.normal, space.gradient, problem.states, free, point, problem.region, damping, space.move
        )
        objective, length = search_line(problem, space, point)
        before, reached = reached, deviance(objective, known, problem.scale)
        catching_up = greatest((reached - rival) / patience, FOLLOWING) if reached > rival else 0.0
        enough, promise = greatest(catching_up, tolerance), known * fall / squares
        if before - reached < enough and (length >= 0.1 or promise < enough or damping > 1e3):
            break
        damping = damping / 5 if length >= 0.75 else damping if length >= 0.2 else 10 * damping + 0.1
    return reached
