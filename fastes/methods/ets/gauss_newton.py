"""Minimise a model's deviance from one starting point, by damped Gauss-Newton steps within the parameter bounds.

Each iteration forms the normal equations from a finite-difference Jacobian J of the residuals r, solves them for a
step, and searches along that step. The SIMD lanes evaluate all the finite differences at once, and then all the step
lengths. See `likelihood` for the layout of a point.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Record
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.lanes import (
    TILE_COLUMNS,
    TILE_ROWS,
    WIDTH,
    add_tile,
    aligned_zeros,
    broadcast,
    fma,
    greatest,
    least,
    load,
    store,
)
from fastes.methods.ets.likelihood import (
    CHUNK,
    LOGS,
    NEGLIGIBLE_MSE,
    SEASONS,
    SQUARES,
    STATE,
    deviance,
    is_admissible,
    load_trials,
    read_objectives,
    smooth_chunk,
)
from fastes.smoothing.model import Model
from fastes.smoothing.recursion import SEASON

DIFFERENCE_STEP = 1e-7  # For standardised data: near the square root of the rounding error.
MAX_ITERATIONS = 200
# A descent that trails another, and gains less deviance than this in a step, is heading for the same minimum.
MIN_TRAILING_GAIN = 1e-3
# The multiples of a step that the line search tries.
STEP_LENGTHS = np.array([0, 1, 0.5, 2, 0.2, 0.75, 1.4, 0.03, 4, 0.35, 0.1, 3, 8, 0.01, 16, 0.001])
MAX_PASSES = 60  # Of coordinate descent over the smoothing parameters.


class Problem(NamedTuple):
    """One model on one series."""

    residual_loop: int  # The address of the inner loop for the model's form.
    y: Floats  # Standardised.
    scale: float  # What it was divided by.
    known: int  # The number of values that are not missing.
    stride: int  # See `smooth_chunk`.
    model: Model
    region: Record
    free: Ints  # The coordinates to estimate: the initial states, then the smoothing parameters.
    states: int  # How many of those are states.
    balancing_state: int  # The seasonal state that moves opposite to the others, so that their sum stays the same.
    admissible: bool  # Whether to keep to the admissible region.


class Workspace(NamedTuple):
    """Scratch arrays, sized by `make_workspace`."""

    points: Floats
    blocks: Floats
    objectives: Floats
    jacobian: Floats  # For each block, one vector per value of a chunk.
    normal: Floats  # J'J.
    gradient: Floats  # J'r.
    move: Floats  # The step.


def make_workspace(period: int, unknowns: int) -> Workspace:
    blocks = unknowns // WIDTH + 1
    return Workspace(
        aligned_zeros(STATE + SEASON + period),
        aligned_zeros(blocks * (SEASONS // WIDTH + period)).reshape(blocks, -1),
        aligned_zeros(1),
        aligned_zeros(blocks * CHUNK).reshape(blocks, -1),
        aligned_zeros(blocks * blocks * WIDTH).reshape(blocks * WIDTH, -1),
        aligned_zeros(blocks),
        aligned_zeros(blocks),
    )


@subroutine
def descend(
    problem: Problem,
    space: Workspace,
    point: Floats,
    objective: float,
    tolerance: float,
    deviance_to_beat: float,
    patience: int,
) -> float:
    """Move `point`, which has this objective, until a step gains less than `tolerance`. Returns the deviance.

    It gives up sooner if, at its present pace, it would need over `patience` steps to reach `deviance_to_beat`.
    Gains shrink as a descent goes on, so it would hardly ever get there.
    """
    damping, free, known = 1e-3, problem.free, problem.known
    reached = deviance(objective, known, problem.scale)
    for _ in range(MAX_ITERATIONS if len(free) and objective < np.inf else 0):
        if objective < NEGLIGIBLE_MSE * known:
            break
        squares = linearise(problem, space, point)
        predicted_fall = solve_step(
            space.normal, space.gradient, problem.states, free, point, problem.region, damping, space.move
        )
        objective, length = search_line(problem, space, point)
        before, reached = reached, deviance(objective, known, problem.scale)
        gain_needed = (
            greatest((reached - deviance_to_beat) / patience, MIN_TRAILING_GAIN) if reached > deviance_to_beat else 0.0
        )
        enough, predicted_gain = greatest(gain_needed, tolerance), known * predicted_fall / squares
        if before - reached < enough and (length >= 0.1 or predicted_gain < enough or damping > 1e3):
            break
        damping = damping / 5 if length >= 0.75 else damping if length >= 0.2 else 10 * damping + 0.1
    return reached


@inlined
def linearise(problem: Problem, space: Workspace, point: Floats) -> float:
    """Form the normal equations at a point, a chunk of values at a time. Returns the sum of squared residuals.

    Each lane perturbs one free coordinate, and the lane after them holds the point itself.
    """
    y, points, size, slopes = problem.y, space.points, len(problem.free), space.move
    last, base_lane = size // WIDTH, size % WIDTH  # The point's block and lane.
    for block in range(last + 1):
        broadcast_point(points, point)
        for lane in range(WIDTH if block < last else base_lane):
            k = problem.free[block * WIDTH + lane]
            points[k * WIDTH + lane] += DIFFERENCE_STEP
            points[problem.balancing_state * WIDTH + lane] -= DIFFERENCE_STEP * (k >= STATE + SEASON)
        load_trials(problem.model, problem.region, points, space.blocks[block])
        store(space.gradient, block * WIDTH, broadcast(0.0))
        for row in range(size):
            store(space.normal[row], block * WIDTH, broadcast(0.0))
    for first in range(0, len(y), CHUNK):
        count, residuals = least(CHUNK, len(y) - first), space.jacobian[last, base_lane:]
        for block in range(last + 1):
            trials, columns = space.blocks[block], space.jacobian[block]
            smooth_chunk(problem.residual_loop, y, first, problem.model, problem.stride, trials, columns)
        for block in range(last + 1):
            columns, total = space.jacobian[block], load(space.gradient, block * WIDTH)
            for at in range(0, count * WIDTH, WIDTH):
                differences = (load(columns, at) - residuals[at]) * (1 / DIFFERENCE_STEP)
                total = fma(differences, residuals[at], total)
                store(columns, at, differences)
            store(space.gradient, block * WIDTH, total)
        add_products(space.jacobian, count, size, space.normal)
    # Relative residuals are scaled by the predictions' geometric mean, whose log has a derivative of its own.
    logs, squares = space.blocks[last, LOGS + base_lane], space.blocks[last, SQUARES + base_lane]
    for block in range(last + 1):
        store(slopes, block * WIDTH, (load(space.blocks[block], LOGS) - logs) * (1 / (DIFFERENCE_STEP * problem.known)))
    add_slopes(space.normal, space.gradient, size, slopes, squares)
    return squares


@inlined
def add_products(jacobian: Floats, count: int, size: int, normal: Floats) -> None:
    """Add `count` rows of J to the upper half of J'J. `jacobian[block]` holds WIDTH of its columns."""
    for row in range(0, size, TILE_ROWS):
        for column in range(row, size, TILE_COLUMNS):
            left, right = jacobian[row // WIDTH, row % WIDTH :], jacobian[column // WIDTH, column % WIDTH :]
            add_tile(left, right, count, normal[row, column:], normal.shape[1])


@inlined
def add_slopes(normal: Floats, gradient: Floats, size: int, slopes: Floats, squares: float) -> None:
    """Turn J'J and J'r into those of J + r slopes'. `squares` is r'r."""
    for row in range(size):
        target, slope = normal[row], slopes[row]
        own = fma(slope, squares, gradient[row])
        for at in range(0, size, WIDTH):
            store(target, at, fma(load(gradient, at), slope, fma(load(slopes, at), own, load(target, at))))
    for row in range(size):
        gradient[row] += slopes[row] * squares


@subroutine
def solve_step(
    normal: Floats,
    gradient: Floats,
    states: int,
    free: Ints,
    point: Floats,
    region: Record,
    damping: float,
    move: Floats,
) -> float:
    """Put in `move` the step that minimises the quadratic model. Returns the fall in squares that it predicts.

    The first `states` of the `free` coordinates have no bounds, and are eliminated. The few others are then solved
    within their bounds, by coordinate descent.
    """
    size, predicted_fall, lower, upper = len(free), 0.0, region["lower"], region["upper"]
    for i in range(size):
        normal[i, i] = normal[i, i] * (1 + (damping if i >= states else 1e-10)) + 1e-300
    for pivot in range(states):
        source = normal[pivot]
        inverse = 1 / source[pivot] if source[pivot] > 1e-290 else 0.0
        for row in range(pivot + 1, size):
            factor, target = -source[row] * inverse, normal[row]
            gradient[row] += factor * gradient[pivot]
            for at in range(row // WIDTH * WIDTH, size, WIDTH):
                store(target, at, fma(load(source, at), factor, load(target, at)))
        predicted_fall += gradient[pivot] * gradient[pivot] * inverse
        source[pivot] = inverse

    for i in range(states, size):
        move[i] = 0.0
    for _ in range(MAX_PASSES):
        gain = 0.0
        for i in range(states, size):
            slope, k = gradient[i], free[i]
            for j in range(states, size):
                slope += normal[min(i, j), max(i, j)] * move[j]
            if normal[i, i] > 1e-290:
                best = least(greatest(move[i] - slope * (1 / normal[i, i]), lower[k] - point[k]), upper[k] - point[k])
                gain -= (best - move[i]) * (2 * slope + normal[i, i] * (best - move[i]))
                move[i] = best
        predicted_fall += gain
        if gain <= 1e-4 * predicted_fall:
            break
    for i in range(states - 1, -1, -1):
        slope = gradient[i]
        for j in range(size - 1, i, -1):  # The newest move comes last, so the sum need not wait for it.
            slope += normal[i, j] * move[j]
        move[i] = -slope * normal[i, i]
    return predicted_fall


@inlined
def search_line(problem: Problem, space: Workspace, point: Floats) -> tuple[float, float]:
    """Move `point` by the best of several multiples of `space.move`. Returns the objective and that multiple."""
    points, free, last, best, objective = space.points, problem.free, problem.balancing_state, 0.0, np.inf
    lower, upper, count = problem.region["lower"], problem.region["upper"], len(STEP_LENGTHS)
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            points[lane] = STEP_LENGTHS[min(first + lane, count - 1)]
        lengths = load(points, 0)
        broadcast_point(points, point)
        for i in range(len(free)):
            k = free[i]
            trial = fma(lengths, space.move[i], point[k])
            store(points, k * WIDTH, least(greatest(trial, lower[k]), upper[k]) if k < STATE else trial)
            if k >= STATE + SEASON:
                store(points, last * WIDTH, fma(lengths, -space.move[i], load(points, last * WIDTH)))
        lane = score_trials(problem, space, min(WIDTH, count - first))
        if space.objectives[lane] < objective:
            best, objective = STEP_LENGTHS[first + lane], space.objectives[lane]
    for i in range(len(free) if best else 0):
        k = free[i]
        point[k] = fma(best, space.move[i], point[k])
        if k < STATE:
            point[k] = least(greatest(point[k], lower[k]), upper[k])
        if k >= STATE + SEASON:
            point[last] = fma(best, -space.move[i], point[last])
    return objective, best


@subroutine
def score_trials(problem: Problem, space: Workspace, count: int) -> int:
    """Evaluate the trials in `space.points`. Returns the lane of the best admissible one among the first `count`."""
    model, region, best, objectives, block = problem.model, problem.region, 0, space.objectives, space.blocks[0]
    load_trials(model, region, space.points, block)
    for first in range(0, len(problem.y), CHUNK):
        smooth_chunk(problem.residual_loop, problem.y, first, model, problem.stride, block, space.jacobian[0])
    store(objectives, 0, read_objectives(block, problem.known))
    while True:
        for lane in range(count):
            best = lane if objectives[lane] < objectives[best] else best
        if not (problem.admissible and objectives[best] < np.inf) or is_admissible(model, region, space.points, best):
            return best
        objectives[best] = np.inf


@subroutine
def broadcast_point(points: Floats, point: Floats) -> None:
    """Copy one point into every lane of `points`."""
    for i in range(len(point)):
        store(points, i * WIDTH, broadcast(point[i]))
