"""The regression, for a batch of series in lanes:

    log mean = level + X coefficients,    variance = dispersion * mean * (1 - proportional + proportional * mean)

The coefficients, the level's changes and the residuals all have heavy tails, so a step, an outlier or an off-season
needs no rule. Each round reweighs the rows, takes a Newton step, and learns the variances afresh. The level is
eliminated by a tridiagonal solve, and the coefficients move by conjugate gradients. A series stops when its step no
longer matters. Values are scaled to a mean of 1, so single precision is enough.
"""

from typing import NamedTuple

from fastes.base.arrays import Floats, Ints, Real
from fastes.effects.columns import Family
from fastes.effects.products import (
    AFTER,
    FIRST_REGRESSOR,
    LOADING,
    SHAPES,
    Matrix,
    add,
    bend,
    get,
    mix_months,
    put,
    times,
    transposed_times,
)
from fastes.jit.compiling import inlined, kernel, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, broadcast_single, fma, greatest, lane_sum, least, sqrt

MISSING = -1.0  # In place of a value. The others are 0 or more, with a mean of 1.
TAILS = 2.0  # Degrees of freedom of the coefficients and the level's changes,
NOISE_TAILS = 5.0  # and of the residuals.
BELIEF = 3.0  # The number of well-measured coefficients that a family's prior standard deviation counts as.
WIDE_START = 6.0  # Times the prior variances. Under the narrow ones, a large effect would pass for outliers.
COUNT_TAILS = 10.0  # More of them for each unit of dispersion: among rare sales, a large one is no outlier.
MILD = 0.15  # A covariance of values a year apart that needs no wider start.
EVEN_SPLIT = 2.0  # The weight of the guess that half the noise is proportional to the mean.
MOST_CORRELATION = 0.8  # Of one residual with the next.
MOST_GROWTH = 9.0  # Of a regressor's variance. Or a stock-out during one spell of a price would be put down to it.
LOWEST_MEAN, LONGEST_STEP = 1e-3, 3.0
MOST_ROUNDS, FIRST_STEPS, STEPS = 20, 4, 2  # Newton's rounds, and the steps of conjugate gradients in each.
TOLERANCE = 0.015  # Of a step's mean square, in posterior variances.
DATE = Family.DATE.value
TINY, HUGE = 1e-24, 1e30


class Problem(NamedTuple):
    y: Floats
    knots: Ints  # The level is constant from each of these rows to the next.
    families: Ints  # By column. The level's changes come after the last family.
    outside_level: Floats  # By column: the share of its variation that lies within the level's steps,
    roughness: Floats  # and the mean square of the rest's changes from step to step, over its own.
    first_variances: Floats  # By column: the least that it starts with (in the calendar, if years repeat),
    ceilings: Floats  # and the most that it may reach.
    is_pattern: Floats  # By column, 1 or 0: whether the loading scales its mean,
    is_calendar: Floats  # and whether it is the calendar's.
    seen_once: Floats  # By family: the factor on its prior variances while no year has come twice,
    trust_once: Floats  # and the weight that its coefficients then have in learning their variances.
    means: Floats  # Of the priors, by column and lane, like the next.
    variances: Floats
    level_variance: float
    unit: float  # The square of a large effect in logs.
    year: int  # In rows.


class State(NamedTuple):
    """It starts as zeros."""

    coefficients: Floats  # By column, like the next ten.
    departures: Floats  # From the prior means.
    pattern: Floats
    prior_variances: Floats
    variances: Floats  # Given the heavy tails.
    information: Floats
    posterior_variances: Floats
    gradient: Floats  # In the end, that of the data alone.
    direction: Floats
    product: Floats
    loaded: Floats
    weights: Floats  # By row, like the next.
    work: Floats
    level: Floats  # By knot, like the next six.
    smooth: Floats
    links: Floats  # The precision of the change to the next knot; 0 outside a series.
    inside: Floats
    knot_weights: Floats
    inverse_pivots: Floats
    gains: Floats
    factors: Floats  # By family, on its prior variances, like the next three.
    trust: Floats
    squares: Floats
    learned: Floats
    hessian: Floats  # By pair of regressors: the information on their slopes.
    slopes: Floats  # By regressor: its average slope, bends and all.
    lasting: Floats  # By regressor: what the row after adds to that, as far as its changes last.
    centre: Floats  # The calendar's effect on a typical row.
    sparsity: Floats  # The number of rows to each sale.
    tails: Floats  # The residuals' degrees of freedom.


@inlined
def is_positive(x: Real) -> Real:
    """1 or 0."""
    return least(greatest(x, 0) * HUGE, 1)


@inlined
def towards(old: Real, new: Real, active: Real) -> Real:
    """`new` in the lanes that are active, and `old` in the others."""
    return fma(active, new, (1 - active) * old)


@kernel
def solve(matrix: Matrix, problem: Problem, state: State) -> int:
    """Returns the number of rounds."""
    active, proportional, inflation, freedom = (
        broadcast_single(1.0),
        broadcast_single(0.5),
        broadcast_single(1.0),
        broadcast_single(0.0),
    )
    dispersion = _start(matrix, problem, state)
    for turn in range(MOST_ROUNDS + 1):
        _with_loading(problem, state, state.departures, 1.0, state.coefficients)
        times(matrix, state.coefficients, state.work)
        mix_months(matrix, state.coefficients, state.work)
        noise = _weigh_rows(problem, state, turn == 0, dispersion, proportional, inflation, freedom)
        _measure_columns(matrix, problem, state, _factorise_level(problem, state))
        if turn == MOST_ROUNDS or lane_sum(active) == 0:
            break
        change = _newton_step(matrix, problem, state, STEPS if turn else FIRST_STEPS, active)
        freedom = towards(freedom, _learn_variances(problem, state, active), active)
        if turn:
            change += greatest(dispersion / noise[0] - 2, 0)  # Under too large a dispersion, every step looks short.
            dispersion, proportional = towards(dispersion, noise[0], active), towards(proportional, noise[1], active)
            inflation = towards(inflation, noise[2], active)
        if turn > 1:
            active *= is_positive(change - TOLERANCE * (1 + freedom))
    _measure_regressors(matrix, problem, state)
    _finish(matrix, problem, state)
    return turn


@inlined
def _start(matrix: Matrix, problem: Problem, state: State) -> Real:
    """Set the first variances, and return a dispersion from the changes between values."""
    y, knots = problem.y, problem.knots
    count = sales = squares = last = broadcast_single(0.0)
    for knot in range(len(knots) - 1):
        before = count
        for row in range(knots[knot], knots[knot + 1]):
            value, known = get(y, row), least(get(y, row) - MISSING, 1)
            put(state.work, row, known)
            squares += known * least(count, 1) * (value - last) * (value - last)
            count, sales, last = count + known, sales + is_positive(value), towards(last, value, known)
        put(state.inside, knot, least(count, 1))
        put(state.knot_weights, knot, count - before)
    put(state.sparsity, 0, count / greatest(sales, 1))
    later = broadcast_single(0.0)
    for knot in range(len(knots) - 2, -1, -1):
        put(state.inside, knot, get(state.inside, knot) * least(later, 1))
        put(state.links, knot, get(state.inside, knot) / problem.level_variance)
        later += get(state.knot_weights, knot)
    of_season, of_peaks, repeats = _repeated(problem, count, squares)
    transposed_times(matrix, state.work, False, state.information)  # For now, each column's known rows.
    for column, family in enumerate(problem.families):
        put(state.pattern, column, problem.is_pattern[column] * get(problem.means, column))
        seen_again = repeats
        if family == DATE:
            seen_again = least(greatest(get(state.information, column) * least(366 / problem.year, 1) - 1, 0), 1)
        prior = get(problem.variances, column) * towards(problem.seen_once[family], 1.0, seen_again)
        put(state.prior_variances, column, prior)
        first = broadcast_single(problem.first_variances[column] * problem.unit)
        if problem.is_calendar[column]:
            first = least(first, of_peaks * seen_again if family == DATE else of_season)
        put(state.variances, column, greatest(WIDE_START * prior, first * is_positive(prior)) + TINY)
    for family in range(len(state.factors) // WIDTH):
        put(state.factors, family, broadcast_single(1.0))
        put(state.trust, family, towards(problem.trust_once[family], 1.0, repeats))
    return squares / (4 * count + 1) + 1e-6 * problem.unit


@inlined
def _repeated(problem: Problem, count: Real, squared_changes: Real) -> tuple[Real, Real, Real]:
    """Rough variances of a season and of a peak, from how the values and their changes go with those a year before.

    The third result grows from 0 to 1 during the second year. Before that, a season cannot be told from a shock.
    """
    pairs = values = changes = last = last_before = broadcast_single(0.0)
    for row in range(problem.year, len(problem.y) // WIDTH):
        now, before = get(problem.y, row), get(problem.y, row - problem.year)
        known = least(now - MISSING, 1) * least(before - MISSING, 1)
        now, before = known * (now - 1), known * (before - 1)
        values, changes = fma(now, before, values), fma(now - last, before - last_before, changes)
        last, last_before, pairs = now, before, pairs + known
    of_season, by_chance = values / greatest(pairs, 2 * problem.year) - MILD, 1.5 * squared_changes / sqrt(count + 1)
    of_peaks = (changes - by_chance) * problem.year / (2 * count + 1)
    of_peaks *= greatest(1 - 2 * greatest(of_season, 0), 0)  # A season's edges are no peaks.
    overlap = least(pairs / problem.year, 1)
    return of_season, of_peaks, overlap * overlap


@subroutine
def _with_loading(
    problem: Problem, state: State, departures: Floats, share_of_means: float, coefficients: Floats
) -> None:
    loading = get(departures, LOADING)
    for column in range(len(problem.families)):
        own = fma(loading, get(state.pattern, column), get(departures, column))
        put(coefficients, column, fma(share_of_means, get(problem.means, column), own))


@inlined
def _weigh_rows(
    problem: Problem, state: State, is_first: bool, dispersion: Real, proportional: Real, inflation: Real, freedom: Real
) -> tuple[Real, Real, Real]:
    """Set the weights, and turn `work` from the effects into what they leave of the working response.

    Returns the next dispersion, proportional share and inflation. The last allows for autocorrelated residuals.
    """
    count = total = tilts = tilt_squares = tilted = squares = lagged = last = broadcast_single(0.0)
    per_dispersion, per_inflation = 1 / dispersion, 1 / inflation
    tails = fma(COUNT_TAILS, least(dispersion, get(state.sparsity, 0)), NOISE_TAILS)
    put(state.tails, 0, tails)
    for knot in range(len(problem.knots) - 1):
        level = get(state.level, knot)
        for row in range(problem.knots[knot], problem.knots[knot + 1]):
            y, known = greatest(get(problem.y, row), 0), least(get(problem.y, row) - MISSING, 1)
            effect = get(state.work, row)
            if is_first:
                mean = 0.7 * y + 0.3
                level = log(mean) - effect
            else:
                mean = greatest(exp(least(level + effect, 20)), LOWEST_MEAN)
            excess = fma(proportional, mean - 1, 1)
            per_both = 1 / (mean * excess)
            per_mean, per_excess, residual = per_both * excess, per_both * mean, greatest(y, LOWEST_MEAN) - mean
            square, middle = residual * residual * per_excess * per_dispersion, mean + residual * (1 / 3)
            trust = known  # square / middle is close to the deviance, and needs no logarithm.
            if not is_first:
                trust *= (tails + 1) * middle / fma(tails, middle, square)
            # A long step is cut. That would drag the mean of rare sales to 0, so those weigh more instead.
            damping = greatest(least(residual * per_mean * (1 / LONGEST_STEP), dispersion), 1)
            put(state.weights, row, damping * trust * mean * per_excess * per_dispersion * per_inflation)
            put(state.work, row, level + least(residual * per_mean, LONGEST_STEP))

            # A row that is expected to be zero says nothing of the noise.
            share, tilt = least(greatest(60 * (mean - 3 * LOWEST_MEAN), 0), 1), (mean - 1) * per_excess
            square, counted = share * least(trust * square * per_mean, tails + 1), share * known
            count, total, tilted = count + counted, total + square, fma(square, tilt, tilted)
            tilts, tilt_squares = fma(counted, tilt, tilts), fma(counted * tilt, tilt, tilt_squares)
            error = trust * residual * per_excess
            squares, lagged, last = fma(error, error, squares), fma(error, last, lagged), error

    mean_tilt, mean_square = tilts / (count + TINY), total / (count + TINY) + TINY
    score = tilted / mean_square - mean_tilt * count + EVEN_SPLIT * (0.5 - proportional)
    proportional = least(greatest(proportional + score / (tilt_squares - mean_tilt * tilts + EVEN_SPLIT), 0.01), 0.9)
    dispersion = dispersion * total / greatest(count - freedom - 1, count / 4 + TINY) + 1e-6 * problem.unit
    correlation = least(greatest(lagged / (squares + TINY), 0), MOST_CORRELATION)
    return dispersion, proportional, (1 + correlation) / (1 - correlation)


@inlined
def _factorise_level(problem: Problem, state: State) -> Real:
    """Factorise the level's tridiagonal system. Returns its stiffness: a link's precision over a knot's weight."""
    carried = total = count = broadcast_single(0.0)
    for knot in range(len(problem.knots) - 1):
        weight, link = broadcast_single(0.0), get(state.links, knot)
        for row in range(problem.knots[knot], problem.knots[knot + 1]):
            weight += get(state.weights, row)
        inverse = 1 / (weight + carried + link + TINY)
        put(state.inverse_pivots, knot, inverse)
        put(state.gains, knot, link * inverse)
        carried, total, count = (weight + carried) * link * inverse, total + weight, count + is_positive(weight)
    variance = problem.level_variance * get(state.factors, len(state.factors) // WIDTH - 1)
    return count / (variance * total + TINY)


@subroutine
def _remove_level(problem: Problem, state: State) -> None:
    """Fit a level to `work`, as `smooth`, and leave the weighted residuals in `work`."""
    knots, carried = problem.knots, broadcast_single(0.0)
    for knot in range(len(knots) - 1):
        for row in range(knots[knot], knots[knot + 1]):
            carried = fma(get(state.weights, row), get(state.work, row), carried)
        put(state.smooth, knot, carried * get(state.inverse_pivots, knot))
        carried *= get(state.gains, knot)
    level = broadcast_single(0.0)
    for knot in range(len(knots) - 2, -1, -1):
        level = fma(get(state.gains, knot), level, get(state.smooth, knot))
        put(state.smooth, knot, level)
        for row in range(knots[knot], knots[knot + 1]):
            put(state.work, row, get(state.weights, row) * (get(state.work, row) - level))


@inlined
def _measure_columns(matrix: Matrix, problem: Problem, state: State, stiffness: Real) -> None:
    """Each column's information, less what the level takes of it, and its posterior variance if it stood alone."""
    transposed_times(matrix, state.weights, True, state.information)
    on_loading = broadcast_single(0.0)
    for column in range(len(problem.families) - 1, -1, -1):
        rough, outside = stiffness * problem.roughness[column], problem.outside_level[column]
        information = get(state.information, column) * (outside + rough) / (1 + rough)
        on_loading = fma(get(state.pattern, column) * get(state.pattern, column), information, on_loading)
        information, variance = on_loading if column == LOADING else information, get(state.variances, column)
        put(state.information, column, information)
        put(state.posterior_variances, column, variance / fma(information, variance, 1))


@subroutine
def _project(matrix: Matrix, problem: Problem, state: State) -> None:
    """product = X' W (work - its level)"""
    _remove_level(problem, state)
    transposed_times(matrix, state.work, False, state.product)
    on_loading = broadcast_single(0.0)
    for column in range(len(problem.families)):
        on_loading = fma(get(state.pattern, column), get(state.product, column), on_loading)
    put(state.product, LOADING, on_loading)


@inlined
def _newton_step(matrix: Matrix, problem: Problem, state: State, steps: int, active: Real) -> Real:
    """Move the departures and the level. Returns the squared length of the step, in posterior standard deviations."""
    columns, knots, size, change = (
        len(problem.families),
        len(problem.knots) - 1,
        broadcast_single(0.0),
        broadcast_single(0.0),
    )
    _project(matrix, problem, state)
    for knot in range(knots):
        put(state.level, knot, towards(get(state.level, knot), get(state.smooth, knot), active))
    for column in range(columns):
        gradient = get(state.product, column) - get(state.departures, column) / get(state.variances, column)
        put(state.gradient, column, gradient)
        put(state.direction, column, gradient * get(state.posterior_variances, column))
        size = fma(gradient, get(state.direction, column), size)
    for _ in range(steps):
        _with_loading(problem, state, state.direction, 0.0, state.loaded)
        times(matrix, state.loaded, state.work)
        _project(matrix, problem, state)
        curvature = next_size = broadcast_single(0.0)
        for column in range(columns):
            add(state.product, column, get(state.direction, column) / get(state.variances, column))
            curvature = fma(get(state.direction, column), get(state.product, column), curvature)
        length = active * size / (curvature + TINY)
        for knot in range(knots):
            put(state.level, knot, get(state.level, knot) - length * get(state.smooth, knot))
        for column in range(columns):
            add(state.departures, column, length * get(state.direction, column))
            gradient = get(state.gradient, column) - length * get(state.product, column)
            put(state.gradient, column, gradient)
            next_size = fma(gradient * gradient, get(state.posterior_variances, column), next_size)
        kept, change, size = next_size / (size + TINY), fma(length, size, change), next_size
        for column in range(columns):
            descent = get(state.gradient, column) * get(state.posterior_variances, column)
            put(state.direction, column, fma(kept, get(state.direction, column), descent))
    return change


@inlined
def _learn_variances(problem: Problem, state: State, active: Real) -> Real:
    """Update the variance of each family, then of each coefficient and change. Returns the degrees of freedom used."""
    of_level, freedom = len(state.factors) // WIDTH - 1, broadcast_single(0.0)
    for family in range(of_level + 1):
        put(state.squares, family, broadcast_single(0.0))
        put(state.learned, family, broadcast_single(0.0))
    for column, family in enumerate(problem.families):
        departure = get(state.departures, column)
        add(state.squares, family, departure * departure / get(state.variances, column))
        add(state.learned, family, get(state.information, column) * get(state.posterior_variances, column))
    variance = later = broadcast_single(0.0)  # Of the level at the next knot, and that level.
    for knot in range(len(problem.knots) - 2, -1, -1):
        gain, inverse, link = get(state.gains, knot), get(state.inverse_pivots, knot), get(state.links, knot)
        step, step_variance = later - get(state.level, knot), fma((1 - gain) * (1 - gain), variance, inverse)
        variance, later = fma(gain * gain, variance, inverse), get(state.level, knot)
        put(state.smooth, knot, fma(step, step, step_variance))
        add(state.squares, of_level, least(step * step * link, 3 * (TAILS + 1)))  # One step must not loosen them all.
        add(state.learned, of_level, get(state.inside, knot) * greatest(1 - step_variance * link, 0))

    for family in range(of_level + 1):
        old, learned, trust = get(state.factors, family), get(state.learned, family), get(state.trust, family)
        new = fma(old * trust, get(state.squares, family), BELIEF) / fma(trust, learned, BELIEF)
        put(state.factors, family, towards(old, new, active))
        freedom += learned
    for column, family in enumerate(problem.families):
        prior, trust = get(state.prior_variances, column) * get(state.factors, family), get(state.trust, family)
        departure = get(state.departures, column)
        square = fma(departure, departure, get(state.posterior_variances, column))
        own = fma(trust, square, TAILS * prior) / (TAILS + trust)
        own = least(own, problem.ceilings[column] * problem.unit)
        if column < FIRST_REGRESSOR + SHAPES * (len(state.slopes) // WIDTH):
            own = least(own, MOST_GROWTH * get(problem.variances, column))
        put(state.variances, column, towards(get(state.variances, column), own * is_positive(prior) + TINY, active))
    prior = TAILS * problem.level_variance * get(state.factors, of_level)
    for knot in range(len(problem.knots) - 1):
        link = get(state.inside, knot) * (TAILS + 1) / (prior + get(state.smooth, knot))
        put(state.links, knot, towards(get(state.links, knot), link, active))
    return freedom


@inlined
def _finish(matrix: Matrix, problem: Problem, state: State) -> None:
    """A column that a series has not seen keeps its prior. The rows that sell most are the typical ones."""
    for column in range(len(problem.families)):
        put(state.gradient, column, get(state.departures, column) / get(state.variances, column))
        is_seen = is_positive(get(state.information, column))
        variance = towards(get(problem.variances, column), get(state.posterior_variances, column), is_seen)
        put(state.posterior_variances, column, variance)
        put(state.loaded, column, problem.is_calendar[column] * get(state.coefficients, column))
    times(matrix, state.loaded, state.work)
    mix_months(matrix, state.loaded, state.work)
    total = weights = broadcast_single(0.0)
    for row in range(matrix.rows):
        weight = sqrt(greatest(get(problem.y, row), 0))
        total, weights = fma(weight, get(state.work, row), total), weights + weight
    put(state.centre, 0, total / (weights + TINY))


@inlined
def _measure_regressors(matrix: Matrix, problem: Problem, state: State) -> None:
    """Regressors often move slowly or together, so their information is found exactly, given the level."""
    count = len(matrix.regressors)
    for regressor in range(count):
        column, values = FIRST_REGRESSOR + SHAPES * regressor, matrix.regressors[regressor]
        for row in range(matrix.rows):
            put(state.work, row, get(values, row + 1))
        _remove_level(problem, state)
        for other in range(regressor + 1):
            total = broadcast_single(0.0)
            for row in range(matrix.rows):
                total = fma(get(state.work, row), get(matrix.regressors[other], row + 1), total)
            put(state.hessian, regressor * count + other, total)
            put(state.hessian, other * count + regressor, total)
        bent = lasting = broadcast_single(0.0)
        for row in range(matrix.rows):
            bent = fma(get(state.work, row), bend(get(values, row + 1), state.coefficients, column), bent)
            lasting = fma(get(state.work, row), get(values, row), lasting)
        information = get(state.hessian, regressor * (count + 1)) + 1e-6
        put(state.slopes, regressor, get(state.coefficients, column) + bent / information)
        put(state.lasting, regressor, get(state.coefficients, column + AFTER) * greatest(lasting, 0) / information)
