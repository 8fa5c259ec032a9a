"""Paths of a distribution that is not normal, and the totals that are read from them.

Each step is its quantile at a normal score. The scores are correlated as the values of a local level model are: noise
with a variance of 1, around a level that is uncertain at the start and then wanders. A series' `wander` is the variance
of that level at the start, and what each step adds to it.

Totals come from a fixed set of paths, the scenarios. Each is added up step by step, so where no step can be negative,
no quantile of a total falls as steps are added.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats, Ints, Real, ranges
from fastes.base.checks import check_size
from fastes.jit.compiling import jitable, kernel
from fastes.jit.lanes import WIDTH, aligned_zeros, broadcast, fma, greatest, least, load, store
from fastes.results.psi_weights import level_psi_weights

# The probabilities at which quantiles are tabulated. Between them, they are straight lines in the normal score.
KNOTS = (3e-5, 0.025, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.96, 0.99, 1 - 3e-5)
SCENARIOS = 1024
SPANS_AT_ONCE = 256  # Their totals then stay in the cache.
EARLY_STEPS = 8  # Whose mean gain stands for all in the psi weights.


def normal_scores(probabilities: Sequence[float] | Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(probability) for probability in probabilities])


SCORES, RANKED_SCORES = normal_scores(KNOTS), normal_scores((np.arange(SCENARIOS) + 0.5) / SCENARIOS)


@jitable
def _gain(unknown: Real) -> Real:
    """Kalman's: the share of a step's surprise that goes into the level, which is also the variance that it leaves."""
    return unknown / (1 + unknown)


def _unknowns(wander: Floats, horizon: int) -> Floats:
    """By series and step, the variance of the level given the steps before."""
    unknowns = np.empty((len(wander), horizon))
    for h in range(horizon):
        unknowns[:, h] = _gain(unknowns[:, h - 1]) + wander[:, 1] if h else wander[:, 0]
    return unknowns


def wandering_scores(shocks: Floats, wander: Floats) -> Floats:
    """Turn independent standard normal shocks into standard normal scores that are correlated over the steps."""
    unknowns = _unknowns(wander, shocks.shape[-1])
    surprises = shocks * np.sqrt(1 + unknowns)
    lasting = surprises * _gain(unknowns)
    variances = 1 + wander[:, :1] + wander[:, 1:] * np.arange(shocks.shape[-1])
    return (surprises + lasting.cumsum(axis=-1) - lasting) / np.sqrt(variances)


def wandering_psi_weights(wander: Floats, horizon: int) -> Floats:
    """Those of the simple exponential smoothing that comes nearest."""
    return level_psi_weights(_gain(_unknowns(wander, EARLY_STEPS)).mean(axis=1), horizon)


def nearest_wander(psi: Floats) -> Floats:
    """The reverse: that of the simple exponential smoothing which keeps the mean of these early weights."""
    early = psi[:, 1:EARLY_STEPS]
    gains = (early.sum(axis=1) / max(early.shape[1], 1)).clip(0, 0.999)
    return np.column_stack([gains, gains**2]) / (1 - gains[:, None])


@lru_cache(2)
def scenario_shocks(horizon: int) -> Floats:
    """By step and scenario. Their running sums are exactly normal, which takes most of the chance out of a total."""
    check_size("The scenarios", 2 * horizon * SCENARIOS, "Forecast fewer steps, or pass level=None.")
    random, sums = np.random.default_rng(0), np.zeros((horizon + 1, SCENARIOS))
    for h in range(1, horizon + 1):
        sums[h, np.argsort(sums[h - 1] + random.permutation(RANKED_SCORES), kind="stable")] = RANKED_SCORES * h**0.5
    return np.diff(sums, axis=0)


def scenario_quantiles(
    knots: Floats,
    wander: Floats,
    rounding: Floats,
    terms: tuple[Ints, Ints, Ints, Floats],
    probabilities: Sequence[float],
) -> Floats:
    """By probability and total. `knots` are by knot, series and step, and `terms` are as `_add_up` takes them."""
    (series, firsts, offsets, weights), shocks = terms, scenario_shocks(knots.shape[-1])
    places = np.interp(normal_scores(probabilities), RANKED_SCORES, np.arange(SCENARIOS))
    below = places.astype(np.int64).clip(max=SCENARIOS - 2)
    quantiles = np.empty((len(probabilities), len(series)))
    space = {"levels": aligned_zeros(SCENARIOS // WIDTH), "slopes": np.empty(len(KNOTS))}
    room, shares = np.empty((min(len(series), SPANS_AT_ONCE), SCENARIOS)), places - below
    for a in range(0, len(series), SPANS_AT_ONCE):
        totals, b = room[: len(series) - a], a + SPANS_AT_ONCE
        spans = series[a:b], firsts[a:b], offsets[a : b + 1]
        _add_up(knots, wander, rounding, shocks, *spans, weights, totals=totals, **space)
        totals.sort(axis=1)
        quantiles[:, a:b] = (totals[:, below] + shares * (totals[:, below + 1] - totals[:, below])).T
    return quantiles


def step_scenarios(knots: Floats, wander: Floats, rounding: Floats, series: Ints, counts: Ints, steps: Floats) -> None:
    """Fill the first rows of `steps` with the scenarios of the first `counts` steps of each of these series."""
    spans = series.repeat(counts), ranges(0, counts), np.arange(counts.sum() + 1), np.ones(counts.sum())
    space = {"levels": aligned_zeros(SCENARIOS // WIDTH), "slopes": np.empty(len(KNOTS))}
    _add_up(knots, wander, rounding, scenario_shocks(knots.shape[-1]), *spans, totals=steps, **space)


@kernel
def _add_up(
    knots: Floats,
    wander: Floats,
    rounding: Floats,  # By series: what to add and take away again, to round to whole numbers; or 0.
    shocks: Floats,
    series: Ints,
    firsts: Ints,
    offsets: Ints,  # Total `i` takes the steps from `firsts[i]` on, times `weights[offsets[i] : offsets[i + 1]]`.
    weights: Floats,
    totals: Floats,  # By total and scenario.
    levels: Floats,
    slopes: Floats,
) -> None:
    """The scenarios go side by side on lanes. A series' totals share its levels, if they come in the order of time."""
    h, unknown = 0, 0.0
    for i in range(len(series)):
        row, total = series[i], totals[i]
        is_fresh = i == 0 or row != series[i - 1] or h > firsts[i]
        if is_fresh:
            h, unknown = 0, wander[row, 0]
        for at in range(0, SCENARIOS, WIDTH):
            store(total, at, broadcast(0.0))
            store(levels, at, broadcast(0.0) if is_fresh else load(levels, at))
        while h < firsts[i] + offsets[i + 1] - offsets[i]:
            weight = weights[offsets[i] + h - firsts[i]] if h >= firsts[i] else 0.0
            size, gain = np.sqrt(1 + unknown), _gain(unknown)
            scale = 1 / np.sqrt(1 + wander[row, 0] + wander[row, 1] * h)
            for k in range(1, len(SCORES)):
                slopes[k] = (knots[k, row, h] - knots[k - 1, row, h]) / (SCORES[k] - SCORES[k - 1])
            for at in range(0, SCENARIOS, WIDTH):
                level, surprise = load(levels, at), load(shocks[h], at) * size
                store(levels, at, fma(surprise, gain, level))
                score, value = (level + surprise) * scale, broadcast(knots[0, row, h])
                for k in range(1, len(SCORES) if weight else 0):
                    passed = least(greatest(score - SCORES[k - 1], 0.0), SCORES[k] - SCORES[k - 1])
                    value = fma(passed, slopes[k], value)
                store(total, at, fma((value + rounding[row]) - rounding[row], weight, load(total, at)))
            h, unknown = h + 1, gain + wander[row, 1]
