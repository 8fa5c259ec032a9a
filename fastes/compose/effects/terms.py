"""Fit the terms of one series by quasi-Poisson likelihood, around a level that is smoothed from both sides.

So zeros and counts need no logarithms, and what is fitted is a mean. Each round smooths the level, moves all the
numbers by one Newton step, then moves each sparse term in turn.
"""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import shared
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, fma, greatest, lane_sum, least, load, root, spread, store

NUMBER_SPREAD = 0.5  # Of a number's effect in logs, for a change of one scale, before any evidence.
STANDS_OUT = 9.0  # A term whose square exceeds this many variances is no ordinary member of its family.
WILD = 2.5  # Standard deviations. A robust term takes no more notice of a row than of one so far out.
PRIOR_TERMS = 2.0  # The weight of a family's spread beside the evidence of its terms.
TINY = 1e-300


class Workspace(NamedTuple):
    """A value for each row, unless noted. Rows are padded to whole vectors with rows that have no exposure."""

    y: Floats
    exposure: Floats  # 0 on rows that tell nothing, else 1 or the size of a pool, times the terms so far.
    profile: Floats  # Repeated over the rows.
    level: Floats
    mean: Floats
    scratch: Floats
    x: Floats  # By column: the numbers,
    changes: Floats  # and their departures from their own level.
    sums: Floats  # Two for each phase of the profile.
    matrix: Floats  # By column, and column and one more.
    places: Ints  # By sparse term: see `multipliers.locate`.
    spreads: Floats  # By family.


def make_workspace(length: int, period: int, columns: int, terms: int, families: int) -> Workspace:
    y, exposure, profile, level, mean, scratch = np.zeros((6, length + WIDTH))
    x, changes = np.zeros((2, columns, length + WIDTH))
    sums, matrix, places = np.zeros((2, period)), np.zeros((columns, columns + 1)), np.zeros((terms, 3), np.int64)
    return Workspace(
        y, exposure, profile, level, mean, scratch, x, changes, sums, matrix, places, np.zeros((3, families))
    )


@shared
def smooth_around(values: Floats, weights: Floats, n: int, span: float, out: Floats, scratch: Floats) -> None:
    """The neighbours' values over their weights, both fading with distance. A row has no say in its own result."""
    keep, top, bottom = 1 - 1 / span, 0.0, 0.0
    for t in range(n):
        out[t], scratch[t] = top, bottom
        top, bottom = fma(top, keep, values[t]), fma(bottom, keep, weights[t])
    top = bottom = 0.0
    for t in range(n - 1, -1, -1):
        out[t] = (out[t] + top) / (scratch[t] + bottom + TINY)
        top, bottom = fma(top, keep, values[t]), fma(bottom, keep, weights[t])


@shared
def update_baseline(space: Workspace, n: int, span: float, period: int) -> None:
    """The level, then the profile, then each row's mean."""
    y, exposure, profile, level, mean = space.y, space.exposure, space.profile, space.level, space.mean
    for t in range(n):
        mean[t] = exposure[t] * profile[t]
    smooth_around(y, mean, n, span, level, space.scratch)
    seen, expected = space.sums[0], space.sums[1]
    for phase in range(period if period > 1 else 0):
        seen[phase] = expected[phase] = TINY
    for first in range(0, n if period > 1 else 0, period):
        for phase in range(least(period, n - first)):
            seen[phase] += y[first + phase]
            expected[phase] += level[first + phase] * exposure[first + phase]
    for t in range(n if period > 1 else 0):
        profile[t] = seen[t] / expected[t] if t < period else profile[t - period]
    for t in range(n):
        mean[t] = level[t] * exposure[t] * profile[t]


@shared
def measure_noise(space: Workspace, n: int, unit: float) -> tuple[float, float]:
    """The dispersion, and the correlation of neighbouring errors."""
    total = known = spread(0.0)
    for at in range(0, n, WIDTH):
        mean = load(space.mean, at)
        total, known = total + mean, known + least(mean * 1e200, 1.0)
    count = greatest(lane_sum(known), 1.0)
    floor = 0.05 * lane_sum(total) / count + TINY  # A sale after a long silence is no infinite surprise.
    for t in range(n + WIDTH):
        space.scratch[t] = (space.y[t] - space.mean[t]) / root(space.mean[t] + floor)
    squares = products = spread(0.0)
    for at in range(0, n, WIDTH):
        errors = load(space.scratch, at)
        squares, products = fma(errors, errors, squares), fma(errors, load(space.scratch, at + 1), products)
    sum_of_squares = lane_sum(squares) + TINY
    least_noise = floor * unit * unit * 1e-5  # An exact pattern is not known without limit.
    return sum_of_squares / greatest(count - 2, 0.5) + least_noise, least(
        greatest(lane_sum(products) / sum_of_squares, 0.0), 0.98
    )


@shared
def weighted_dot(a: Floats, b: Floats, weights: Floats, n: int) -> float:
    total = spread(0.0)
    for at in range(0, n, WIDTH):
        total = fma(load(a, at) * load(b, at), load(weights, at), total)
    return lane_sum(total)


@shared
def find_changes(space: Workspace, n: int, span: float) -> None:
    """The level would absorb a number's slow drift, so only its quicker changes tell of its effect."""
    for k in range(len(space.x)):
        x, changes = space.x[k], space.changes[k]
        for t in range(n):
            space.level[t] = x[t] * space.mean[t]
        smooth_around(space.level, space.mean, n, span, changes, space.scratch)
        for t in range(n):
            changes[t] = x[t] - changes[t]


@shared
def weigh_numbers(
    space: Workspace, n: int, noise: tuple[float, float], sizes: Floats, evidence: Floats, hessian: Floats
) -> None:
    """Their information and evidence. Errors that run together tell less about a number that does so too."""
    (dispersion, correlation), count = noise, len(hessian)
    for t in range(n + WIDTH):
        space.scratch[t] = space.y[t] - space.mean[t]
        space.level[t] = 1.0
    for j in range(count):
        changes, discounts = space.changes[j], space.matrix[:, count]
        persistence = weighted_dot(changes, changes[1:], space.mean, n) / (
            weighted_dot(changes, changes, space.mean, n) + TINY
        )
        both = least(greatest(persistence, 0.0), 1.0) * correlation
        discounts[j] = root((1 - both) / (1 + both) / dispersion)
        evidence[j] = weighted_dot(changes, space.scratch, space.level, n) * discounts[j] * discounts[j]
        for k in range(j + 1):
            product = weighted_dot(changes, space.changes[k], space.mean, n)
            hessian[j, k] = hessian[k, j] = product * discounts[j] * discounts[k]
    for j in range(count):
        for k in range(count):
            evidence[j] += hessian[j, k] * sizes[k]


@shared
def solve(matrix: Floats) -> None:
    """A positive definite system, with its right side in the last column, where the solution is left."""
    count = len(matrix)
    for pivot in range(count):
        inverse = 1 / matrix[pivot, pivot]
        for k in range(pivot, count + 1):
            matrix[pivot, k] *= inverse
        for row in range(count):
            factor = matrix[row, pivot] * (row != pivot)
            for k in range(pivot, count + 1):
                matrix[row, k] -= factor * matrix[pivot, k]


@shared
def move_numbers(space: Workspace, n: int, moves: Floats) -> None:
    """Take these changes of the numbers' sizes into the exposure. The level keeps their slow part out of the mean."""
    for at in range(0, n, WIDTH):
        whole = quick = spread(0.0)
        for k in range(len(moves)):
            whole, quick = fma(load(space.x[k], at), moves[k], whole), fma(load(space.changes[k], at), moves[k], quick)
        store(space.exposure, at, load(space.exposure, at) * exp(least(greatest(whole, -5.0), 5.0)))
        store(space.mean, at, load(space.mean, at) * exp(least(greatest(quick, -5.0), 5.0)))


@shared
def step_numbers(
    space: Workspace,
    n: int,
    priors: tuple[Floats, Floats],
    unit: float,
    settle: bool,
    sizes: Floats,
    evidence: Floats,
    hessian: Floats,
) -> None:
    """One Newton step. To `settle`, a number with no pool is shrunk as far as it might be noise."""
    (centres, variances), count, matrix = priors, len(hessian), space.matrix
    for j in range(count):
        variance = (NUMBER_SPREAD * unit) ** 2
        if variances[j] == variances[j]:
            variance = variances[j]
        elif settle:
            variance = least(variance, greatest(sizes[j] * sizes[j] - 1 / (hessian[j, j] + TINY), 1e-9 * variance) * 2)
        for k in range(count):
            matrix[j, k] = hessian[j, k] + (j == k) / variance
        matrix[j, count] = evidence[j] + centres[j] / variance
    solve(matrix)
    moves = space.scratch[:count]
    for j in range(count):
        moves[j] = least(greatest(matrix[j, count] - sizes[j], -1.5), 1.5)
        sizes[j] += moves[j]
    move_numbers(space, n, moves)


@shared
def move_term(space: Workspace, rows: Ints, origin: int, move: float) -> None:
    factor = exp(move)
    for row in rows:
        space.exposure[row - origin] *= factor
        space.mean[row - origin] *= factor


@shared
def count_term(
    space: Workspace, rows: Ints, origin: int, noise: tuple[float, float], robust: bool
) -> tuple[float, float]:
    """What was seen and expected on a sparse term's rows, in units that vary as Poisson counts do."""
    (dispersion, correlation), seen, expected, runs, last = noise, 0.0, 0.0, 0, -2
    for row in rows:
        y, mean = space.y[row - origin], space.mean[row - origin]
        if robust:
            limit = WILD * root(dispersion * mean) + dispersion
            y = least(greatest(y, mean - limit), mean + limit)
        seen, expected, runs, last = seen + y, expected + mean, runs + (row != last + 1), row
    dispersion *= least(len(rows) / runs, (1 + correlation) / (1 - correlation))
    return seen / dispersion, expected / dispersion


@shared
def information_in(seen: float, expected: float) -> float:
    """About the log of their ratio, which is their difference over this. With few counts, that stays finite."""
    if least(seen, expected) < 2 or abs(seen - expected) < 1e-6 * expected:
        return (seen + expected) / 2
    return (seen - expected) / log(seen / expected)


@shared
def step_terms(
    space: Workspace,
    terms: Records,
    rows: Ints,
    families: Records,
    noise: tuple[float, float],
    priors: tuple[Floats, Floats],
    unit: float,
    sizes: Floats,
    evidence: Floats,
    information: Floats,
) -> None:
    """Move each sparse term to its posterior mean, then learn from them all how large each family's terms are."""
    (centres, variances), spreads, excess, weight = priors, space.spreads[0], space.spreads[1], space.spreads[2]
    for family in range(len(families)):
        prior = (families[family]["spread"] * unit) ** 2
        excess[family], weight[family] = PRIOR_TERMS / prior, PRIOR_TERMS / (prior * prior)
    for k in range(len(terms)):
        first, last, origin = space.places[k, 0], space.places[k, 1], space.places[k, 2]
        if first == last:
            continue
        family, own = terms[k]["family"], rows[first:last]
        seen, expected = count_term(space, own, origin, noise, families[family]["of_month"])
        if not expected > 1e-100:
            continue
        expected *= exp(centres[k] - sizes[k])
        information[k] = information_in(seen, expected)
        evidence[k] = centres[k] * information[k] + seen - expected
        variance = variances[k] if variances[k] == variances[k] else spreads[family]
        surprise = 4 * (root(seen) - root(expected)) ** 2  # On this scale, Poisson noise has a variance of 1.
        if surprise > STANDS_OUT * (1 + variance * expected):
            variance = surprise / expected
        else:
            say = 1 / ((families[family]["spread"] * unit) ** 2 + 1 / expected) ** 2
            excess[family] += say * (least(surprise, (seen - expected) ** 2 / expected) - 1) / expected
            weight[family] += say
        size = centres[k] + log((seen + 1 / variance) / (expected + 1 / variance))  # The mean under a gamma prior.
        move_term(space, own, origin, size - sizes[k])
        sizes[k] = size
    for family in range(len(families)):
        spreads[family] = greatest(excess[family] / weight[family], 1e-6 * unit * unit)
