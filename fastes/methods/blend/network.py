"""The small network that weighs the candidates, and shapes the distribution around their weighted mean.

    context -> trunk -> for each candidate: four scores, from its features and a learned description of it
                     -> the chance that an odd ending lasts, and how the errors are correlated
                     -> for each step: the quantiles, from the trunk and from what the weighted candidates say there

The scores give four sets of weights: for the mean and for the median, at the first step and far ahead. Layers lie
on lanes, and each sum runs in one fixed order, so a series gets the same bits whatever its neighbours.
`training/` fits the weights, and has the same network in PyTorch.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Real, Record
from fastes.jit.compiling import inlined, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import (
    MAX_WIDTH,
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
from fastes.methods.blend.candidates import ABSOLUTE, ALPHA, TEST_ABSOLUTE, TEST_BIAS
from fastes.methods.blend.candidates import COUNT as PER_VIEW
from fastes.methods.blend.evidence import CONTEXT, COUNT, FEATURES, Evidence, least_lane, squash
from fastes.methods.blend.knots import MIDDLE, match_mean, mix_in_shift, place_knots
from fastes.results.scenarios import KNOTS

TRUNK, SCORER, HEAD = 64, 16, 32  # The widths of the hidden layers: for a series, a candidate and a step.
MEAN_NEAR, MEAN_FAR, MEDIAN_NEAR, MEDIAN_FAR = range(SCORES := 4)
# What the trunk hands on: a bias for the candidates' layer, a gain from each feature to each score, the log odds that
# an odd ending lasts, near and far, the logs of the level's two variances, and the head's bias.
SCORER_BIAS, GAINS, ENDING_ODDS, WANDER, HEAD_BIAS = 0, SCORER, 60, 62, 64
TRUNK_OUTPUTS = HEAD_BIAS + HEAD
STEP_FEATURES = 12
LAST_STEP = 72  # That the network is trained on. Later ones are shaped like it.
OUTPUTS = len(KNOTS) + 1  # Of the head: the median's place, the logs of the gaps between knots, and the tail's share.
FAR = 1.3  # Lengths of the backtest, from which the far weights hold alone.
LEAST_MULTIPLIER = 0.15  # Training scores no step with a smaller one.
LARGEST_OUTPUT = 6.0  # In logs, of the unit.
LEAST_CHANCE = 0.065  # That an odd ending lasts.
# A path keeps to one reading of an odd ending. So this share of the shift's square is variance of the level, in units
# of the noise and of so many steps of wandering.
ONE_READING, READING_STEPS = 0.35, 4
assert CONTEXT % 2 == STEP_FEATURES % 2 == 0
assert GAINS + SCORES * FEATURES <= ENDING_ODDS
assert TRUNK % MAX_WIDTH == TRUNK_OUTPUTS % MAX_WIDTH == HEAD % MAX_WIDTH == 0


class Weights(NamedTuple):
    """A layer has a row for each input, and a last row for its bias."""

    first: Floats
    second: Floats
    trunk: Floats
    scorer: Floats  # By hidden unit and feature.
    descriptions: Floats  # By hidden unit, or after those by score, and candidate.
    scores: Floats  # By hidden unit and score.
    step: Floats  # Its bias comes from the trunk.
    head: Floats
    outputs: Floats


class Layers(NamedTuple):
    """The values of the layers for one series."""

    first: Floats
    second: Floats
    trunk: Floats
    scores: Floats  # By score and candidate.
    weights: Floats  # Likewise, but as doubles, so that they add up to 1.
    outer: Floats  # By step, like the rest: the head's inputs, and then its outputs.
    step: Floats
    head: Floats
    medians: Floats


@cache
def shipped_weights() -> Weights:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return as_weights({name: arrays[name] for name in Weights._fields})


def as_weights(arrays: dict[str, Floats]) -> Weights:
    weights = {
        name: aligned_zeros(-(-each.size // WIDTH), np.float32)[: each.size].reshape(each.shape)
        for name, each in arrays.items()
    }
    for name, each in weights.items():
        each[:] = arrays[name]
    return Weights(**weights)


def make_layers(horizon: int) -> Layers:
    first, second, trunk = (aligned_zeros(size // WIDTH, np.float32) for size in (TRUNK, TRUNK, TRUNK_OUTPUTS))
    scores = aligned_zeros(SCORES * COUNT // WIDTH, np.float32).reshape(SCORES, COUNT)
    weights = aligned_zeros(SCORES * COUNT // WIDTH).reshape(SCORES, COUNT)
    outer, step, head = aligned_zeros(3 * horizon * HEAD // WIDTH, np.float32).reshape(3, horizon, HEAD)
    return Layers(first, second, trunk, scores, weights, outer, step, head, np.empty(horizon))


@subroutine
def dense(inputs: Floats, layer: Floats, bias: Floats, floor: float, outputs: Floats) -> None:
    """A `floor` of 0 makes it a rectified layer. The inputs go in pairs, as one sum would wait for its last term."""
    width = layer.shape[1]
    for at in range(0, width, WIDTH):
        even, odd = load(bias, at), broadcast_single(0.0)
        for k in range(0, len(inputs), 2):
            even = fma(load(layer, k * width + at), inputs[k], even)
            odd = fma(load(layer, (k + 1) * width + at), inputs[k + 1], odd)
        store(outputs, at, greatest(even + odd, floor))


@inlined
def score_candidates(evidence: Evidence, weights: Weights, layers: Layers) -> None:
    features, trunk, scores = evidence.features, layers.trunk, layers.scores
    for column in range(0, COUNT, WIDTH):
        mask, is_used = load(evidence.mask, column), evidence.views.rows[column // PER_VIEW]["suitability"] > 0
        for score in range(SCORES):
            total = load(weights.descriptions[SCORER + score], column) + mask
            for k in range(FEATURES if is_used else 0):
                total = fma(load(features[k], column), trunk[GAINS + score * FEATURES + k], total)
            store(scores[score], column, total)
        for unit in range(SCORER if is_used else 0):
            hidden = load(weights.descriptions[unit], column) + trunk[SCORER_BIAS + unit]
            for k in range(FEATURES):
                hidden = fma(load(features[k], column), weights.scorer[unit, k], hidden)
            hidden = greatest(hidden, 0.0)
            for score in range(SCORES):
                store(scores[score], column, fma(hidden, weights.scores[unit, score], load(scores[score], column)))


@inlined
def softmax(scores: Floats, weights: Floats, work: Floats) -> None:
    highests, total = load(scores, 0), 0.0
    for at in range(WIDTH, COUNT, WIDTH):
        highests = greatest(load(scores, at), highests)
    highest = -least_lane(0.0 - highests, work)
    for at in range(0, COUNT, WIDTH):
        # exp stops short of zero, and what it leaves would be slow to multiply.
        store(weights, at, greatest(exp(load(scores, at) - highest) - 1e-30, 0.0))
        total += lane_sum(load(weights, at))
    for at in range(0, COUNT, WIDTH):
        store(weights, at, load(weights, at) * (1 / total))


@subroutine
def weighted(weights: Floats, values: Floats) -> float:
    """Over the candidates. `values` may be those of one view, which then serve all."""
    total = broadcast(0.0)
    for at in range(0, COUNT, WIDTH):
        total = fma(load(weights, at), load(values, at % len(values)), total)
    return lane_sum(total)


@subroutine
def weigh_candidates(evidence: Evidence, weights: Weights, layers: Layers) -> None:
    dense(evidence.context, weights.first, weights.first[-1], 0.0, layers.first)
    dense(layers.first, weights.second, weights.second[-1], 0.0, layers.second)
    dense(layers.second, weights.trunk, weights.trunk[-1], -np.inf, layers.trunk)
    score_candidates(evidence, weights, layers)
    for score in range(SCORES):
        softmax(layers.scores[score], layers.weights[score], evidence.work)


@inlined
def between(near: Real, far: Real, lateness: float) -> Real:
    return fma(far - near, lateness, near)


@inlined
def mix_step(paths: Floats, weights: Floats, lateness: float, anchor: float) -> tuple[float, float, float]:
    """The weighted mean and median of one step, and the candidates' spread."""
    mean = median = squares = broadcast(0.0)
    for at in range(0, COUNT, WIDTH):
        path = load(paths, at) - anchor
        weight = between(load(weights[MEAN_NEAR], at), load(weights[MEAN_FAR], at), lateness)
        mean, squares = fma(weight, path, mean), fma(weight * path, path, squares)
        weight = between(load(weights[MEDIAN_NEAR], at), load(weights[MEDIAN_FAR], at), lateness)
        median = fma(weight, path, median)
    centre = lane_sum(mean)
    return anchor + centre, anchor + lane_sum(median), sqrt(greatest(lane_sum(squares) - centre * centre, 0.0))


@subroutine
def logistic(x: float) -> float:
    return 1 / (1 + exp(-x))


@subroutine
def lateness_of(h: int, tested: int) -> float:
    """From 0 at the first step, to 1 where the far weights hold alone."""
    return least(sqrt(h / (FAR * tested)), 1.0)


@inlined
def describe_steps(
    evidence: Evidence, layers: Layers, sizes: tuple[float, float, int], multipliers: Floats, means: Floats
) -> None:
    """Fill in each step's weighted mean and median, and the head's inputs."""
    (unit, size, tested), features = sizes, evidence.features
    near, far, anchor = layers.weights[MEDIAN_NEAR], layers.weights[MEAN_FAR], 0
    for k in range(COUNT):
        anchor = k if near[k] > near[anchor] else anchor
    error, test_error = weighted(near, features[ABSOLUTE]), weighted(far, features[TEST_ABSOLUTE])
    bias, alpha = weighted(far, features[TEST_BIAS]), weighted(far, ALPHA)
    for h in range(len(means)):
        inputs, lateness = layers.outer[h], lateness_of(h, tested)
        mean, median, disagreement = mix_step(evidence.paths[h], layers.weights, lateness, evidence.paths[h, anchor])
        means[h], layers.medians[h] = mean, median
        effect = log(greatest(multipliers[h], LEAST_MULTIPLIER)) if len(multipliers) else 0.0
        inputs[0] = log(least(h + 1.0, LAST_STEP)) - 1.5
        inputs[1] = lateness
        inputs[2] = log(disagreement / unit + 0.05) / 2
        inputs[3] = squash(least(greatest((mean - median) / unit, -30.0), 30.0))
        inputs[4] = least(log(abs(median) / unit + 0.1), 5.0) / 2  # How far off zero is.
        inputs[5] = log((abs(mean) + 0.2 * unit) / (size + 0.2 * unit))  # A peak errs more than a trough.
        inputs[6] = 2 * effect
        inputs[7] = 2 * abs(effect)
        inputs[8], inputs[9], inputs[10], inputs[11] = error, test_error, bias, 2 * alpha


@inlined
def run_head(weights: Weights, layers: Layers) -> None:
    """A layer at a time, so that the processor can work on several steps at once."""
    for h in range(len(layers.outer)):
        dense(layers.outer[h, :STEP_FEATURES], weights.step, layers.trunk[HEAD_BIAS:], 0.0, layers.step[h])
    for h in range(len(layers.outer)):
        dense(layers.step[h], weights.head, weights.head[-1], 0.0, layers.head[h])
    for h in range(len(layers.outer)):
        dense(layers.head[h], weights.outputs, weights.outputs[-1], -LARGEST_OUTPUT, layers.outer[h])


@subroutine
def predict_steps(
    evidence: Evidence,
    weights: Weights,
    layers: Layers,
    history: Record,
    sizes: tuple[float, float, int],
    multipliers: Floats,
    means: Floats,
    knots: Floats,
) -> tuple[float, float]:
    """Fill in each step's mean and its row of `knots`. Returns the variances of the level: at the start, and per step.

    `sizes` are from `gather_evidence`. `multipliers` are those of the effects that will be put back, or empty.
    """
    (unit, _, tested), trunk = sizes, layers.trunk
    describe_steps(evidence, layers, sizes, multipliers, means)
    run_head(weights, layers)
    lasts_near = between(LEAST_CHANCE, 1 - 1e-3, logistic(trunk[ENDING_ODDS]))
    lasts_far = between(LEAST_CHANCE, 1 - 1e-3, logistic(trunk[ENDING_ODDS + 1]))
    for h in range(len(means)):
        outputs = layers.outer[h]
        middle = layers.medians[h] + unit * outputs[MIDDLE]
        for at in range(0, OUTPUTS, WIDTH):
            store(outputs, at, exp(least(load(outputs, at), LARGEST_OUTPUT)))
        place_knots(middle, unit, outputs, knots[h])
        if history["shift"]:
            shift = greatest(evidence.shifts[h], -means[h]) if history["floored"] else evidence.shifts[h]
            chance = between(lasts_near, lasts_far, lateness_of(h, tested))
            mix_in_shift(shift, chance, knots[h])
            means[h] += chance * shift
    for h in range(len(means)):
        odds = layers.outer[h, OUTPUTS - 1]
        match_mean(means[h], odds / (1 + odds), history["floored"], knots[h])
    level, step = exp(least(trunk[WANDER], LARGEST_OUTPUT)), exp(least(trunk[WANDER + 1], LARGEST_OUTPUT))
    return level + ONE_READING * (history["shift"] / unit) ** 2 * (1 + READING_STEPS * step), step
