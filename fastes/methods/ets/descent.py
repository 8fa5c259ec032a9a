"""Descend from one point to a minimum of the likelihood. Lanes carry the finite differences, then the line search."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.jit.compiling import shared
from fastes.jit.lanes import WIDTH, aligned, fma, greatest, least, load, spread, store
from fastes.methods.ets.likelihood import EXACT, GEOMETRIC, OBJECTIVE, STATE, evaluate, is_admissible
from fastes.methods.ets.newton import normal_equations, solve_step
from fastes.smoothing.inner_loops import LONGEST_STRETCH, block_size
from fastes.smoothing.recursion import NONE, SEASON

NUDGE = 1e-7  # Of a finite difference, on data of size 1: near the root of the rounding error.
MOST_STEPS = 200
PACE = 15  # Steps. Gains shrink as a descent goes on, so one that would need more to catch up never does.
# The multiples of a step that are tried. 0 gives the present point's own residuals.
LENGTHS = np.array([0, 1, 0.5, 2, 0.2, 0.75, 1.4, 0.03, 4, 0.35, 0.1, 3, 8, 0.01, 16, 0.001])


class Problem(NamedTuple):
    stretch: int  # The address of the form's inner loop.
    y: Floats  # Scaled to size 1.
    known: int
    form: tuple[int, int, int, int]
    ranges: Floats
    box: Floats  # The lower and the upper bounds of the four parameters.
    free: Ints  # The coordinates to move: states first.
    states: int
    anchor: int  # The seasonal state that moves against the others, so that their sum holds.
    admissible: bool  # Whether to keep to the admissible region.


class Bench(NamedTuple):
    """Scratch, sized by `make_bench`."""

    points: Floats
    block: Floats
    scores: Floats
    jacobian: Floats
    base: Floats
    normal: Floats
    gradient: Floats
    move: Floats


def make_bench(length: int, period: int, unknowns: int) -> Bench:
    blocks = -(-unknowns // WIDTH)
    return Bench(
        aligned(STATE + SEASON + period),
        aligned(block_size(period, LONGEST_STRETCH)),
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
def score_trials(problem: Problem, bench: Bench, count: int) -> int:
    """Evaluate the trials in `bench.points`, and return the best admissible one of the first `count`."""
    form, best = problem.form, 0
    evaluate(
        problem.stretch, problem.y, form, problem.ranges, bench.points, bench.block, bench.jacobian[0], bench.scores
    )
    objectives = bench.scores[OBJECTIVE * WIDTH :]
    while True:
        for lane in range(count):
            best = lane if objectives[lane] < objectives[best] else best
        can_be_unstable = problem.admissible and form[0] != NONE and form[1] != NONE and objectives[best] < np.inf
        if not can_be_unstable or is_admissible(form[2], problem.ranges, bench.points, best):
            return best
        objectives[best] = np.inf


@shared
def differentiate(problem: Problem, bench: Bench, point: Floats) -> None:
    """The Jacobian of the residuals."""
    points, last, base = bench.points, problem.anchor, bench.base[: problem.known]
    for block in range((len(problem.free) + WIDTH - 1) // WIDTH):
        free, columns = problem.free[block * WIDTH : (block + 1) * WIDTH], bench.jacobian[block]
        fill(points, point)
        for lane in range(len(free)):
            points[free[lane] * WIDTH + lane] += NUDGE
            points[last * WIDTH + lane] -= NUDGE * (free[lane] >= STATE + SEASON)
        evaluate(problem.stretch, problem.y, problem.form, problem.ranges, points, bench.block, columns, bench.scores)
        geometric = load(bench.scores, GEOMETRIC * WIDTH)
        for t in range(len(base)):
            store(columns, t * WIDTH, (load(columns, t * WIDTH) * geometric - base[t]) * (1 / NUDGE))


@shared
def search_line(problem: Problem, bench: Bench, point: Floats, count: int) -> tuple[float, float]:
    """Go to the best of the first `count` multiples of `bench.move`. Returns its objective and that multiple."""
    points, free, last, best, objective = bench.points, problem.free, problem.anchor, 0.0, np.inf
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            points[lane] = LENGTHS[min(first + lane, count - 1)]
        lengths = load(points, 0)
        fill(points, point)
        for i in range(len(free) if count > 1 else 0):
            k = free[i]
            trial = fma(lengths, bench.move[i], point[k])
            store(
                points, k * WIDTH, least(greatest(trial, problem.box[0, k]), problem.box[1, k]) if k < STATE else trial
            )
            if k >= STATE + SEASON:
                store(points, last * WIDTH, fma(lengths, -bench.move[i], load(points, last * WIDTH)))
        lane = score_trials(problem, bench, min(WIDTH, count - first))
        if bench.scores[OBJECTIVE * WIDTH + lane] < objective:
            best, objective = LENGTHS[first + lane], bench.scores[OBJECTIVE * WIDTH + lane]
            residuals, geometric = bench.jacobian[0, lane:], bench.scores[GEOMETRIC * WIDTH + lane]
            for t in range(problem.known):
                bench.base[t] = residuals[t * WIDTH] * geometric
    for i in range(len(free) if best else 0):
        k = free[i]
        point[k] = fma(best, bench.move[i], point[k])
        if k < STATE:
            point[k] = least(greatest(point[k], problem.box[0, k]), problem.box[1, k])
        if k >= STATE + SEASON:
            point[last] = fma(best, -bench.move[i], point[last])
    return objective, best


@shared
def descend(problem: Problem, bench: Bench, point: Floats, tolerance: float, rival: float) -> float:
    """Move `point` until a step gains less than `tolerance` in -2 log likelihood. Returns the objective.

    It gives up sooner if, at its present pace, it would stay far behind the objective of a `rival`.
    """
    objective, damping, free = search_line(problem, bench, point, 1)[0], 1e-3, problem.free
    for _ in range(MOST_STEPS if len(free) and objective < np.inf else 0):
        if objective < EXACT * problem.known:
            break
        differentiate(problem, bench, point)
        normal_equations(bench.jacobian, bench.base[: problem.known], len(free), bench.normal, bench.gradient)
        promise = solve_step(
            bench.normal, bench.gradient, problem.states, free, point, problem.box, damping, bench.move
        )
        before = objective
        objective, length = search_line(problem, bench, point, len(LENGTHS))
        enough = greatest(tolerance / problem.known * objective, (objective - rival) / PACE)
        if before - objective < enough and (length >= 0.1 or promise < enough or damping > 1e3):
            break
        damping = damping / 5 if length >= 0.75 else damping if length >= 0.2 else 10 * damping + 0.1
    return greatest(objective, EXACT * problem.known)
