"""Fit the numbers of one series: the terms with a value on every row. They move together, by Newton's method."""

from fastes.base.arrays import Floats
from fastes.effects.baseline import smooth_around
from fastes.effects.workspace import TINY, Noise, Workspace
from fastes.jit.compiling import subroutine
from fastes.jit.exponentials import exp
from fastes.jit.lanes import WIDTH, broadcast, fma, greatest, lane_sum, least, load, sqrt, store

NUMBER_SPREAD = 0.5  # Of a number's effect in logs, for a change of one scale, before any evidence.
LONGEST_MOVE = 1.5  # Of one size in one step,
LARGEST_CHANGE = 5.0  # and of one row's log.


@subroutine
def dot(a: Floats, b: Floats, n: int) -> float:
    total = broadcast(0.0)
    for at in range(0, n, WIDTH):
        total = total + load(a, at) * load(b, at)
    return lane_sum(total)


@subroutine
def weighted_dot(a: Floats, b: Floats, weights: Floats, n: int) -> float:
    total = broadcast(0.0)
    for at in range(0, n, WIDTH):
        total = fma(load(a, at) * load(b, at), load(weights, at), total)
    return lane_sum(total)


@subroutine
def find_changes(space: Workspace, n: int, span: float) -> None:
    """The level would absorb a number's slow drift, so only its quicker changes tell of its effect."""
    weighted = space.level  # Spare until the next update of the baseline.
    for k in range(len(space.x)):
        x, changes = space.x[k], space.changes[k]
        for t in range(n):
            weighted[t] = x[t] * space.mean[t]
        smooth_around(weighted, space.mean, n, span, changes, space.scratch)
        for t in range(n):
            changes[t] = x[t] - changes[t]


@subroutine
def weigh_numbers(space: Workspace, n: int, noise: Noise, sizes: Floats, evidence: Floats, hessian: Floats) -> None:
    """Their information and evidence. Errors that run together tell less about a number that does so too."""
    count, errors, discounts, mean = len(hessian), space.scratch, space.discounts, space.mean
    for t in range(n + WIDTH):
        errors[t] = space.y[t] - mean[t]
    for j in range(count):
        changes = space.changes[j]
        persistence = weighted_dot(changes, changes[1:], mean, n) / (weighted_dot(changes, changes, mean, n) + TINY)
        both = least(greatest(persistence, 0.0), 1.0) * noise.correlation
        discounts[j] = sqrt((1 - both) / (1 + both) / noise.dispersion)
        evidence[j] = dot(changes, errors, n) * discounts[j] * discounts[j]
        for k in range(j + 1):
            product = weighted_dot(changes, space.changes[k], mean, n)
            hessian[j, k] = hessian[k, j] = product * discounts[j] * discounts[k]
    for j in range(count):
        for k in range(count):
            evidence[j] += hessian[j, k] * sizes[k]


@subroutine
def solve(system: Floats) -> None:
    """A positive definite system, with its right side in the last column, where the solution is left."""
    count = len(system)
    for pivot in range(count):
        inverse = 1 / system[pivot, pivot]
        for k in range(pivot, count + 1):
            system[pivot, k] *= inverse
        for row in range(count):
            factor = system[row, pivot] * (row != pivot)
            for k in range(pivot, count + 1):
                system[row, k] -= factor * system[pivot, k]


@subroutine
def move_numbers(space: Workspace, n: int, moves: Floats) -> None:
    """Take these changes of the numbers' sizes into the exposure. The level keeps their slow part out of the mean."""
    for at in range(0, n, WIDTH):
        whole = quick = broadcast(0.0)
        for k in range(len(moves)):
            whole = fma(load(space.x[k], at), moves[k], whole)
            quick = fma(load(space.changes[k], at), moves[k], quick)
        whole = least(greatest(whole, -LARGEST_CHANGE), LARGEST_CHANGE)
        quick = least(greatest(quick, -LARGEST_CHANGE), LARGEST_CHANGE)
        store(space.exposure, at, load(space.exposure, at) * exp(whole))
        store(space.mean, at, load(space.mean, at) * exp(quick))


@subroutine
def step_numbers(
    space: Workspace,
    n: int,
    centres: Floats,
    variances: Floats,
    unit: float,
    settle: bool,
    sizes: Floats,
    evidence: Floats,
    hessian: Floats,
) -> None:
    """One Newton step. To `settle`, a number with no pool is shrunk as far as it might be noise."""
    count, system, moves = len(hessian), space.system, space.moves
    for j in range(count):
        variance = (NUMBER_SPREAD * unit) ** 2
        if variances[j] == variances[j]:
            variance = variances[j]
        elif settle:
            beyond_noise = sizes[j] * sizes[j] - 1 / (hessian[j, j] + TINY)
            variance = least(variance, 2 * greatest(beyond_noise, 1e-9 * variance))
        for k in range(count):
            system[j, k] = hessian[j, k] + (j == k) / variance
        system[j, count] = evidence[j] + centres[j] / variance
    solve(system)
    for j in range(count):
        moves[j] = least(greatest(system[j, count] - sizes[j], -LONGEST_MOVE), LONGEST_MOVE)
        sizes[j] += moves[j]
    move_numbers(space, n, moves)
