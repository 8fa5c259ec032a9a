"""Run every candidate on every view of a series, and put what they show in a scale-free form for the network."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Real, Record
from fastes.jit.compiling import inlined, single_use, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import WIDTH, aligned_zeros, broadcast, fma, greatest, lane_sum, least, load, sqrt, store
from fastes.methods.blend import candidates
from fastes.methods.blend.candidates import (
    ABSOLUTE,
    GROUP_SIZE,
    MEASURES,
    RECENT,
    SQUARED,
    TEST_ABSOLUTE,
    TEST_BIAS,
    TEST_SQUARED,
    View,
    run_block,
)
from fastes.methods.blend.facts import FACTS, state_facts
from fastes.methods.blend.views import LOGS, RATIO, VIEWS, Views, find_views, make_views
from fastes.smoothing.inner_loops import LEVELS, PHIS, SEASONS, TRENDS, block_size, next_season, seasons_end
from fastes.smoothing.recursion import ADD_AHEAD, advance

COUNT = VIEWS * candidates.COUNT  # Candidates, numbered by view.
# A candidate's features: its MEASURES; how far its forecast lies from the consensus, with a sign and without; and
# how much that changes from the first step to the mean of all.
DEPARTURE, DISTANCE, TILT = range(MEASURES, FEATURES := MEASURES + 3)
SUMMARISED = np.array([ABSOLUTE, TEST_SQUARED, DEPARTURE])  # The features whose mean in each group is context.
CONTEXT = FACTS + COUNT // GROUP_SIZE * len(SUMMARISED) + 2 * GROUP_SIZE
SHORTEST_TEST, LONGEST_TEST = 4, 48  # Steps. A backtest of one step would only repeat the one-step error.
FINE = 40.0  # Stretches small differences between errors, which in noisy series are all that there is to go by.
TREND_REACH = 4  # Lengths of the history, beyond which a trend is not carried on.
LONGEST_HORIZON = 72  # That the network is trained on. It is told of none longer.
FEW = 8  # Fewer values than this may agree by chance.
FEWEST = 3  # Values that it takes to judge a candidate. With fewer, all of them repeat the last one.
HOPELESS = 30.0  # A candidate whose errors are this many times the best one's has no weight.


class Evidence(NamedTuple):
    """Of one series, in units of its mean size."""

    paths: Floats  # By step and candidate.
    features: Floats  # By feature and candidate.
    barred: Floats  # By candidate: 0, or -inf for one that the series lacks or that is hopeless.
    context: Floats
    views: Views
    blocks: Floats
    best: Floats  # By measure.
    work: Floats


def make_evidence(length: int, period: int, horizon: int) -> Evidence:
    vectors = COUNT // WIDTH
    blocks = aligned_zeros(vectors * block_size(period, LONGEST_TEST + length)).reshape(vectors, -1)
    paths, features = (aligned_zeros(rows * vectors).reshape(rows, COUNT) for rows in (horizon, FEATURES))
    views = make_views(length, horizon)
    return Evidence(
        paths,
        features,
        aligned_zeros(vectors),
        np.zeros(CONTEXT),
        views,
        blocks,
        np.zeros(MEASURES),
        aligned_zeros(vectors),
    )


@inlined
def squash(x: Real) -> Real:
    """Like x near zero, and like its root far out."""
    return x / sqrt(1.0 + abs(x))


@inlined
def out_of_view(value: Real, kind: int, pattern: float, shift: float) -> Real:
    if kind == LOGS:
        return exp(value + pattern) - shift
    return value * pattern if kind == RATIO else value + pattern


@single_use
def project(evidence: Evidence, kind: int, n: int, history: Record, block: Floats, column: int) -> None:
    """The forecasts of one block, within the scale of the history."""
    views, row = evidence.views, evidence.views.rows[kind]
    gain, span = load(block, TRENDS), history["highest"] - history["lowest"]
    level, trend, at = load(block, LEVELS) - gain, gain, SEASONS + n % row["period"] * WIDTH
    for h in range(len(evidence.paths)):
        growth = greatest(gain, 0.0) if kind == LOGS else broadcast(0.0)  # In logs too, it goes on in a straight line.
        path = out_of_view(level + (gain - growth) + load(block, at), kind, views.patterns[kind, n + h], row["shift"])
        margin = span * (1 + 2 * h / n)
        lowest = 0.0 if history["floored"] else history["lowest"] - margin
        path = least(greatest(fma(path, growth, path), lowest), history["highest"] + margin)
        path = path if history["known"] >= FEWEST else broadcast(history["last"])
        store(evidence.paths[h], column, path * views.open[n + h])
        if h < TREND_REACH * n:
            gain, trend = advance(ADD_AHEAD, gain, trend, load(block, PHIS))
        at = next_season(at, seasons_end(row["period"]))


@inlined
def test_length(horizon: int) -> int:
    return least(greatest(horizon, SHORTEST_TEST), LONGEST_TEST)


@single_use
def run_candidates(evidence: Evidence, n: int, history: Record) -> None:
    """Fill in the paths, and the measures in the data's units."""
    views, features = evidence.views, evidence.features
    for column in range(0, COUNT, WIDTH):
        kind, block = column // candidates.COUNT, evidence.blocks[column // WIDTH]
        row = views.rows[kind]
        store(evidence.barred, column, broadcast(0.0 if row["period"] else -np.inf))
        if row["period"]:
            slopes = row["fitted_slope"], row["end_to_end_slope"]
            view = View(views.values[kind, :n], views.units[kind], kind == LOGS, row["period"], slopes, row["change"])
            run_block(view, column % candidates.COUNT, test_length(len(evidence.paths)), block, features, column)
            project(evidence, kind, n, history, block, column)
            for measure in SQUARED, TEST_SQUARED:
                store(features[measure], column, sqrt(load(features[measure], column)))
        else:
            for h in range(len(evidence.paths)):
                store(evidence.paths[h], column, broadcast(0.0))
            for measure in range(MEASURES):
                store(features[measure], column, broadcast(np.inf if measure != TEST_BIAS else 0.0))


@single_use
def find_best(evidence: Evidence, doubt: float) -> None:
    """The least of each measure, after which the hopeless candidates are barred."""
    features, best = evidence.features, evidence.best
    for measure in range(TEST_BIAS):
        lowest = broadcast(np.inf)
        for column in range(0, COUNT, WIDTH):
            store(features[measure], column, least(load(features[measure], column), 1e100))
            lowest = least(load(features[measure], column), lowest)
        store(evidence.work, 0, lowest)
        best[measure] = np.inf
        for lane in range(WIDTH):
            best[measure] = least(evidence.work[lane], best[measure])
    lowest = np.inf
    for k in range(COUNT):
        evidence.work[k] = features[ABSOLUTE, k] + features[RECENT, k] + features[TEST_ABSOLUTE, k]
        lowest = least(evidence.work[k], lowest)
    for k in range(COUNT):
        evidence.barred[k] = -np.inf if evidence.work[k] > HOPELESS * (lowest + doubt) else 0.0


@single_use
def compare_candidates(evidence: Evidence, unit: float) -> float:
    """Turn the measures into features. Returns the consensus: a mean of the forecasts with the least errors."""
    features, paths, total, weights = evidence.features, evidence.paths, 0.0, 1e-300
    for column in range(0, COUNT, WIDTH):
        for measure in range(TEST_BIAS):
            ratio = (load(features[measure], column) + 0.02 * unit) * (1 / (evidence.best[measure] + 0.02 * unit))
            store(features[measure], column, log(fma(least(log(ratio), 3.0), FINE, 1.0)) * 0.5)
        bias = greatest(least(load(features[TEST_BIAS], column) * (1 / unit), 10.0), -10.0)
        store(features[TEST_BIAS], column, squash(bias))
        mean = broadcast(0.0)
        for h in range(len(paths)):
            mean += load(paths[h], column)
        store(features[DEPARTURE], column, mean * (1 / len(paths)))
        cost = load(features[SQUARED], column) + load(features[RECENT], column) + load(features[TEST_SQUARED], column)
        weight = exp(greatest(fma(cost, -1.5, load(evidence.barred, column)), -300.0))
        total, weights = total + lane_sum(weight * mean), weights + lane_sum(weight)
    consensus = total / weights / len(paths)
    for column in range(0, COUNT, WIDTH):
        mean, usable = load(features[DEPARTURE], column), exp(load(evidence.barred, column))
        departure = greatest(least((mean - consensus) * (1 / unit), 30.0), -30.0) * usable
        tilt = greatest(least((mean - load(paths[0], column)) * (1 / unit), 30.0), -30.0) * usable
        store(features[DEPARTURE], column, squash(departure))
        store(features[DISTANCE], column, abs(squash(departure)))
        store(features[TILT], column, squash(tilt))
    return consensus


@single_use
def summarise_groups(evidence: Evidence) -> None:
    place = FACTS
    for feature in SUMMARISED:
        for first in range(0, COUNT, GROUP_SIZE):
            total = 0.0
            for k in range(first, first + GROUP_SIZE):
                total += evidence.features[feature, k]
            evidence.context[place] = (
                total / GROUP_SIZE * (evidence.views.rows[first // candidates.COUNT]["period"] > 0)
            )
            place += 1
    for k in range(GROUP_SIZE):  # The plain levels, from the slowest to the quickest, show how the level wanders.
        evidence.context[place + 2 * k] = evidence.features[SQUARED, k]
        evidence.context[place + 2 * k + 1] = evidence.features[TEST_SQUARED, k]


@subroutine
def gather_evidence(y: Floats, history: Record, periods: Ints, evidence: Evidence) -> tuple[float, float]:
    """Returns the unit, which is about the best candidates' error, and the series' present size."""
    horizon = len(evidence.paths)
    size, zeros = find_views(y, periods, horizon, evidence.views)
    run_candidates(evidence, len(y), history)
    doubt = size * greatest(FEW - history["known"], 0) / 40 + 1e-12
    find_best(evidence, doubt)
    best = evidence.best
    unit = (best[SQUARED] + best[RECENT] + best[TEST_SQUARED]) / 3 + doubt
    consensus = compare_candidates(evidence, unit)
    sizes = unit, size, zeros, consensus
    state_facts(y, history, evidence.views, best, sizes, least(horizon, LONGEST_HORIZON), evidence.context)
    summarise_groups(evidence)
    return unit, size
