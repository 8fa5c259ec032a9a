"""The small network that weighs the candidates, and shapes the distribution around their weighted mean.

    context -> trunk -> for each candidate: four scores, from its features and a learned description of it
                     -> for each step: the quantiles, from the trunk and from what the weighted candidates say there

The scores give four sets of weights: for the mean and for the median, at the first step and at the last. Layers lie
on lanes, and each sum runs in one fixed order, so a series gets the same bits whatever its neighbours.
`training/` fits the weights, and has the same network in PyTorch.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Real
from fastes.jit.compiling import inlined, single_use, subroutine
from fastes.jit.exponentials import exp, log
from fastes.jit.lanes import (
    MAX_WIDTH,
    WIDTH,
    aligned_zeros,
    broadcast,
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
from fastes.methods.blend.evidence import COUNT, FEATURES, Evidence, squash

TRUNK, JUDGE, HEAD = 64, 16, 32  # The widths of the hidden layers: for a series, a candidate and a step.
MEAN_NEAR, MEAN_FAR, MEDIAN_NEAR, MEDIAN_FAR = range(SCORES := 4)
# What the trunk hands on: a bias for the candidates' layer, a gain from each feature to each score, the head's bias.
JUDGE_BIAS, GAINS, HEAD_BIAS = 0, JUDGE, 64
HANDED = HEAD_BIAS + HEAD
STEP_FEATURES = 12
KNOTS = (0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975)  # The probabilities of the quantiles that it gives.
MIDDLE = KNOTS.index(0.5)
KNOT_SHARES = np.array([0.07, 0.11, 0.21, 0.22, 0.21, 0.11, 0.07])  # With these, the knots give a variance.
DEVIATION, PERSISTENCE = len(KNOTS), len(KNOTS) + 1  # The head's outputs after those for the knots.
LEAST_MULTIPLIER = 0.15  # Training scores no step with a smaller one.
LARGEST_OUTPUT = 6.0  # In logs, of the unit.
assert GAINS + SCORES * FEATURES <= HEAD_BIAS
assert TRUNK % MAX_WIDTH == HANDED % MAX_WIDTH == HEAD % MAX_WIDTH == 0


class Weights(NamedTuple):
    """A layer has a row for each input, and a last row for its bias."""

    first: Floats
    second: Floats
    handed: Floats
    judge: Floats  # By hidden unit and feature.
    descriptions: Floats  # By hidden unit, or after those by score, and candidate.
    scores: Floats  # By hidden unit and score.
    step: Floats  # Its bias comes from the trunk.
    head: Floats
    outputs: Floats


class Layers(NamedTuple):
    """The values of the layers for one series."""

    first: Floats
    second: Floats
    handed: Floats
    weights: Floats  # By score and candidate.
    inputs: Floats
    step: Floats
    head: Floats
    outputs: Floats


@cache
def shipped_weights() -> Weights:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return as_weights({name: arrays[name] for name in Weights._fields})


def as_weights(arrays: dict[str, Floats]) -> Weights:
    weights = {
        name: aligned_zeros(-(-each.size // WIDTH))[: each.size].reshape(each.shape) for name, each in arrays.items()
    }
    for name, each in weights.items():
        each[:] = arrays[name]
    return Weights(**weights)


def make_layers() -> Layers:
    first, second, handed, inputs, step, head, outputs = (
        aligned_zeros(size // WIDTH) for size in (TRUNK, TRUNK, HANDED, *[HEAD] * 4)
    )
    return Layers(
        first,
        second,
        handed,
        aligned_zeros(SCORES * COUNT // WIDTH).reshape(SCORES, COUNT),
        inputs,
        step,
        head,
        outputs,
    )


@subroutine
def dense(inputs: Floats, layer: Floats, bias: Floats, floor: float, outputs: Floats) -> None:
    """A `floor` of 0 makes it a rectified layer. Zero inputs, which those leave many of, cost the same."""
    for at in range(0, layer.shape[1], WIDTH):
        total = load(bias, at)
        for k in range(len(inputs)):
            total = fma(load(layer, k * layer.shape[1] + at), inputs[k], total)
        store(outputs, at, greatest(total, floor))


@single_use
def score_candidates(evidence: Evidence, weights: Weights, layers: Layers) -> None:
    features, handed, scores = evidence.features, layers.handed, layers.weights
    for column in range(0, COUNT, WIDTH):
        barred, is_used = load(evidence.barred, column), evidence.views.rows[column // PER_VIEW]["period"] > 0
        for score in range(SCORES):
            total = load(weights.descriptions[JUDGE + score], column) + barred
            for k in range(FEATURES if is_used else 0):
                total = fma(load(features[k], column), handed[GAINS + score * FEATURES + k], total)
            store(scores[score], column, total)
        for unit in range(JUDGE if is_used else 0):
            hidden = load(weights.descriptions[unit], column) + handed[JUDGE_BIAS + unit]
            for k in range(FEATURES):
                hidden = fma(load(features[k], column), weights.judge[unit, k], hidden)
            hidden = greatest(hidden, 0.0)
            for score in range(SCORES):
                store(scores[score], column, fma(hidden, weights.scores[unit, score], load(scores[score], column)))


@single_use
def softmax(scores: Floats) -> None:
    highest, total = -np.inf, 0.0
    for score in scores:
        highest = greatest(score, highest)
    for at in range(0, COUNT, WIDTH):
        # exp stops short of zero, and what it leaves would be slow to multiply.
        store(scores, at, greatest(exp(load(scores, at) - highest) - 1e-30, 0.0))
        total += lane_sum(load(scores, at))
    for at in range(0, COUNT, WIDTH):
        store(scores, at, load(scores, at) * (1 / total))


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
    dense(layers.second, weights.handed, weights.handed[-1], -np.inf, layers.handed)
    score_candidates(evidence, weights, layers)
    for scores in layers.weights:
        softmax(scores)


@inlined
def between(near: Real, far: Real, lateness: float) -> Real:
    return fma(far - near, lateness, near)


@single_use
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
def predict_steps(
    evidence: Evidence,
    weights: Weights,
    layers: Layers,
    unit: float,
    size: float,
    multipliers: Floats,
    means: Floats,
    shapes: Floats,
) -> None:
    """Each step's mean, and its row of `shapes`: the knots' quantiles, then the DEVIATION and the PERSISTENCE.

    `multipliers` are those of the effects that will be put back, or empty.
    """
    inputs, outputs, features, horizon = layers.inputs, layers.outputs, evidence.features, len(means)
    near, far, anchor = layers.weights[MEDIAN_NEAR], layers.weights[MEAN_FAR], 0
    for k in range(COUNT):
        anchor = k if near[k] > near[anchor] else anchor
    inputs[8] = weighted(near, features[ABSOLUTE])
    inputs[9] = weighted(far, features[TEST_ABSOLUTE])
    inputs[10] = weighted(far, features[TEST_BIAS])
    inputs[11] = 2 * weighted(far, ALPHA)
    for h in range(horizon):
        lateness = sqrt(h / greatest(horizon - 1.0, 1.0))
        mean, median, disagreement = mix_step(evidence.paths[h], layers.weights, lateness, evidence.paths[h, anchor])
        effect = log(greatest(multipliers[h], LEAST_MULTIPLIER)) if len(multipliers) else 0.0
        inputs[0] = log(h + 1.0) - 1.5
        inputs[1] = lateness
        inputs[2] = log(disagreement / unit + 0.05) / 2
        inputs[3] = squash(least(greatest((mean - median) / unit, -30.0), 30.0))
        inputs[4] = least(log(abs(median) / unit + 0.1), 5.0) / 2  # How far off zero is.
        inputs[5] = log((abs(mean) + 0.2 * unit) / (size + 0.2 * unit))  # A peak errs more than a trough.
        inputs[6] = 2 * effect
        inputs[7] = 2 * abs(effect)
        dense(inputs[:STEP_FEATURES], weights.step, layers.handed[HEAD_BIAS:], 0.0, layers.step)
        dense(layers.step, weights.head, weights.head[-1], 0.0, layers.head)
        dense(layers.head, weights.outputs, weights.outputs[-1], -LARGEST_OUTPUT, outputs)

        shape, middle = shapes[h], median + unit * outputs[MIDDLE]
        for at in range(0, PERSISTENCE + 1, WIDTH):
            store(outputs, at, exp(least(load(outputs, at), LARGEST_OUTPUT)))
        means[h], shape[MIDDLE], odds = mean, middle, outputs[PERSISTENCE]
        shape[DEVIATION], shape[PERSISTENCE] = unit * outputs[DEVIATION], odds / (1 + odds)
        for k in range(1, MIDDLE + 1):
            shape[MIDDLE - k] = shape[MIDDLE - k + 1] - unit * outputs[MIDDLE - k]
            shape[MIDDLE + k] = shape[MIDDLE + k - 1] + unit * outputs[MIDDLE + k]
