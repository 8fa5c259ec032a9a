"""Run every candidate on every view of a series, and put what they show in a scale-free form for the network."""

from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints, Real, Record
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import (
    WIDTH,
    aligned_zeros,
    broadcast,
    broadcast_single,
    fma,
    greatest,
    lane_sum,
    least,
    load,
    sqrt,
    store,
)
from fastes.methods.blend import candidates
from fastes.methods.blend.candidates import (
    ABSOLUTE,
    GROUP_SIZE,
    IS_LONG_RUN,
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
from fastes.methods.blend.views import LOGS, RATIO, VIEWS, Views, centre_view, find_views, make_views
from fastes.results.anomalies import LONGEST_RUN
from fastes.smoothing.decomposition import usable_period
from fastes.smoothing.inner_loops import LEVELS, PHIS, SEASONS, TRENDS, block_size, next_season, seasons_end
from fastes.smoothing.recursion import ADD_AHEAD, advance

COUNT = VIEWS * candidates.COUNT  # Candidates, numbered by view.
# A candidate's features: its MEASURES; how far its forecast lies from the consensus, with a sign and without; and
# how much that changes from the first step to the mean of all.
DEPARTURE, DISTANCE, TILT = range(MEASURES, FEATURES := MEASURES + 3)
SUMMARISED = np.array([ABSOLUTE, TEST_SQUARED, DEPARTURE])  # The features whose mean in each group is context.
CONTEXT = FACTS + COUNT // GROUP_SIZE * len(SUMMARISED) + 2 * GROUP_SIZE
SHORTEST_TEST, LONGEST_TEST = 6, 48  # Steps of the backtest.
ERROR_STRETCH = 40.0  # Of small differences between errors, which in noisy series are all that there is to go by.
TREND_REACH = 4  # Lengths of the history, beyond which a trend is not carried on.
FEW = 8  # Fewer values than this may agree by chance, so their errors get a floor.
MOST_ERROR_FLOOR = 30.0  # Times the best candidate's errors, since an exact fit is no chance.
FEWEST = 3  # Values that it takes to judge a candidate. With fewer, all of them repeat the last one.
HOPELESS = 5.0  # A candidate whose errors are over this many times the best one's quickly loses all weight.


class Evidence(NamedTuple):
    """Of one series, in units of its mean size. What the network reads is in single precision."""

    paths: Floats  # By step and candidate.
    features: Floats  # By feature and candidate.
    mask: Floats  # By candidate, in logs: it falls from 0 as its view fades out, or as it gets hopeless.
    context: Floats
    shifts: Floats  # By step: how far the level moves if an odd ending lasts.
    views: Views
    blocks: Floats
    best: Floats  # By measure.
    work: Floats


def make_evidence(length: int, period: int, horizon: int) -> Evidence:
    vectors, horizon = COUNT // WIDTH, max(horizon, LONGEST_TEST)
    blocks = aligned_zeros(vectors * block_size(period, LONGEST_TEST + length), np.float32).reshape(vectors, -1)
    return Evidence(
        paths=aligned_zeros(horizon * vectors).reshape(horizon, COUNT),
        features=aligned_zeros(FEATURES * vectors, np.float32).reshape(FEATURES, COUNT),
        mask=aligned_zeros(vectors, np.float32),
        context=np.zeros(CONTEXT, np.float32),
        shifts=np.zeros(horizon),
        views=make_views(length, horizon),
        blocks=blocks,
        best=np.zeros(MEASURES),
        work=aligned_zeros(vectors),
    )


@inlined
def squash(x: Real) -> Real:
    """Like x near zero, and like its root far out."""
    return x / sqrt(1.0 + abs(x))


@inlined
def out_of_view(value: Real, kind: int, pattern: float, offset: float) -> Real:
    if kind == LOGS:
        return exp(value + pattern) - offset
    return value * pattern if kind == RATIO else value + pattern


@inlined
def project(
    evidence: Evidence, kind: int, n: int, steps: int, reach: float, history: Record, block: Floats, column: int
) -> None:
    """The forecasts of one block, within the scale of the history."""
    views, row = evidence.views, evidence.views.rows[kind]
    gain, span = broadcast(load(block, TRENDS)), history["highest"] - history["lowest"]
    level, trend, at = load(block, LEVELS) - gain + row["centre"], gain, SEASONS + n % row["period"] * WIDTH
    if kind != LOGS:
        level = fma(
            load(IS_LONG_RUN, column % candidates.COUNT) * history["older_share"], history["older_mean"] - level, level
        )
    for h in range(steps):
        growth = greatest(gain, 0.0) if kind == LOGS else broadcast(0.0)  # In logs too, it goes on in a straight line.
        path = out_of_view(level + (gain - growth) + load(block, at), kind, views.patterns[kind, n + h], row["offset"])
        margin = span * (1 + 2 * h / n)
        lowest = 0.0 if history["floored"] else history["lowest"] - margin
        path = least(greatest(fma(path, growth, path), lowest), history["highest"] + margin)
        path = path if history["known"] >= FEWEST else broadcast(history["last"])
        store(evidence.paths[h], column, path)
        if h < reach:
            gain, trend = advance(ADD_AHEAD, gain, trend, load(block, PHIS))
        at = next_season(at, seasons_end(row["period"]))


@subroutine
def test_length(n: int, period: int) -> int:
    """The steps over which candidates are tested and compared. The horizon has no say, so it changes no forecast."""
    return least(greatest(greatest(least(2 * period, 12), n // 18), SHORTEST_TEST), LONGEST_TEST)


@inlined
def run_candidates(evidence: Evidence, n: int, tested: int, steps: int, size: float, history: Record) -> None:
    """Fill in the paths, and the measures in the data's units. Those of a view that is fading out are raised."""
    views, features, reach = evidence.views, evidence.features, float(TREND_REACH * n)
    if history["floored"]:  # What is left of a trend when sales have ended is no sign of a return.
        reach = least(LONGEST_TEST + reach * size, reach)
    for column in range(0, COUNT, WIDTH):
        kind, block = column // candidates.COUNT, evidence.blocks[column // WIDTH]
        row = views.rows[kind]
        if row["suitability"]:
            slopes, weights = (row["fitted_slope"], row["end_to_end_slope"]), views.weights[RATIO * (kind == RATIO)]
            values = views.centred[:n]
            centre_view(views.values[kind, :n], row, values)
            view = View(values, weights, views.units[kind], kind == LOGS, row["period"], slopes, row["change"])
            run_block(view, column % candidates.COUNT, tested, block, features, column)
            project(evidence, kind, n, steps, reach, history, block, column)
            for measure in range(TEST_BIAS):
                error = load(features[measure], column)
                error = sqrt(error) if measure in (SQUARED, TEST_SQUARED) else error
                store(features[measure], column, error * (1.2 - 0.2 * row["suitability"]))
        else:
            for h in range(steps):
                store(evidence.paths[h], column, broadcast(0.0))
            for measure in range(MEASURES):
                store(features[measure], column, broadcast(np.inf if measure != TEST_BIAS else 0.0))


@subroutine
def least_lane(values: Real, work: Floats) -> float:
    store(work, 0, values)
    lowest = np.inf
    for lane in range(0, WIDTH, 4):
        lowest = least(least(least(work[lane], work[lane + 1]), least(work[lane + 2], work[lane + 3])), lowest)
    return lowest


@inlined
def find_best(evidence: Evidence, error_floor: float, known: int) -> None:
    """The least of each measure, after which the mask is set."""
    features, mask = evidence.features, evidence.mask
    for measure in range(TEST_BIAS):
        lowest = broadcast_single(np.inf)
        for column in range(0, COUNT, WIDTH):
            store(features[measure], column, least(load(features[measure], column), 1e30))
            lowest = least(load(features[measure], column), lowest)
        evidence.best[measure] = least_lane(lowest, evidence.work)
    lowest = broadcast_single(np.inf)
    for at in range(0, COUNT, WIDTH):
        store(mask, at, load(features[ABSOLUTE], at) + load(features[RECENT], at) + load(features[TEST_ABSOLUTE], at))
        lowest = least(load(mask, at), lowest)
    best = least_lane(lowest, evidence.work)
    scale = 1 / (best + (least(error_floor, MOST_ERROR_FLOOR * best + 1e-12) if known > FEWEST else error_floor))
    for at in range(0, COUNT, WIDTH):
        hope = HOPELESS - load(mask, at) * scale
        suitability = evidence.views.rows[at // candidates.COUNT]["suitability"]
        store(mask, at, greatest(least(hope, 0.0) + 2 * log(suitability), -1e3))  # The log of 0 is NaN.


@inlined
def compare_candidates(evidence: Evidence, tested: int, unit: float) -> float:
    """Turn the measures into features. Returns the consensus: a mean of the forecasts with the least errors."""
    features, paths, total, weights = evidence.features, evidence.paths[:tested], 0.0, 1e-300
    for column in range(0, COUNT, WIDTH):
        for measure in range(TEST_BIAS):
            ratio = (load(features[measure], column) + 0.02 * unit) * (1 / (evidence.best[measure] + 0.02 * unit))
            store(features[measure], column, log(fma(least(log(ratio), 3.0), ERROR_STRETCH, 1.0)) * 0.5)
        bias = greatest(least(load(features[TEST_BIAS], column) * (1 / unit), 10.0), -10.0)
        store(features[TEST_BIAS], column, squash(bias))
        mean = broadcast(0.0)
        for h in range(len(paths)):
            mean += load(paths[h], column)
        store(evidence.work, column, mean * (1 / len(paths)))
        cost = load(features[SQUARED], column) + load(features[RECENT], column) + load(features[TEST_SQUARED], column)
        weight = exp(greatest(fma(cost, -1.5, load(evidence.mask, column)), -60.0))
        total, weights = total + lane_sum(weight * mean), weights + lane_sum(weight)
    consensus = total / weights / len(paths)
    for column in range(0, COUNT, WIDTH):
        mean, usable = load(evidence.work, column), exp(greatest(load(evidence.mask, column), -30.0))
        departure = greatest(least((mean - consensus) * (1 / unit), 30.0), -30.0) * usable
        tilt = greatest(least((mean - load(paths[0], column)) * (1 / unit), 30.0), -30.0) * usable
        store(features[DEPARTURE], column, squash(departure))
        store(features[DISTANCE], column, abs(squash(departure)))
        store(features[TILT], column, squash(tilt))
    return consensus


@inlined
def summarise_groups(evidence: Evidence) -> None:
    place = FACTS
    for feature in SUMMARISED:
        for first in range(0, COUNT, GROUP_SIZE):
            total = 0.0
            for k in range(first, first + GROUP_SIZE):
                total += evidence.features[feature, k]
            evidence.context[place] = total / GROUP_SIZE * evidence.views.rows[first // candidates.COUNT]["suitability"]
            place += 1
    for k in range(GROUP_SIZE):  # The plain levels, from the slowest to the quickest, show how the level wanders.
        evidence.context[place + 2 * k] = evidence.features[SQUARED, k]
        evidence.context[place + 2 * k + 1] = evidence.features[TEST_SQUARED, k]


@inlined
def carry_shift(evidence: Evidence, weights: Floats, shift: float, steps: int) -> None:
    """The new level of an odd ending has the old one's season. `weights` are those of the history's rows."""
    n, indices, suitability = len(weights), evidence.views.patterns[RATIO], evidence.views.rows[RATIO]["suitability"]
    total = count = 1e-9
    for t in range(greatest(n - LONGEST_RUN, 0), n if suitability else 0):
        total, count = total + (1 - weights[t]) * indices[t], count + (1 - weights[t])
    for h in range(steps):
        evidence.shifts[h] = shift * (indices[n + h] + 0.1) / (total / count + 0.1) if suitability else shift


@subroutine
def gather_evidence(
    scaled: Floats, weights: Floats, history: Record, periods: Ints, horizon: int, evidence: Evidence
) -> tuple[float, float, int]:
    """Returns the unit, which is about the best candidates' error; the series' present size; and the `test_length`."""
    y, views, best = scaled[history["begin"] : history["end"]], evidence.views, evidence.best
    tested = test_length(len(y), usable_period(len(y), periods[0]))
    steps = greatest(horizon, tested)
    weights = weights[history["begin"] : history["end"]]
    size, zeros = find_views(y, weights, periods, steps, views)
    carry_shift(evidence, weights, history["shift"], steps)
    run_candidates(evidence, len(y), tested, steps, size, history)
    error_floor = size * greatest(FEW - history["known"], 0) / 40 + 1e-12
    find_best(evidence, error_floor, history["known"])
    unit = (best[SQUARED] + best[RECENT] + best[TEST_SQUARED]) / 3 + error_floor + abs(history["shift"]) / 30
    consensus = compare_candidates(evidence, tested, unit)
    state_facts(history, views, best, (unit, size, zeros, consensus), tested, evidence.context)
    summarise_groups(evidence)
    return unit, size, tested
