"""The blend's distribution: quantiles at a few knots, joined by straight lines on the scale of the logit."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats
from fastes.methods.blend.network import KNOTS
from fastes.results.distribution import Distribution
from fastes.results.psi_weights import correlate_shocks, level_psi_weights

SCORES = np.linspace(0, 8, 801)  # Of a standard normal variable, between which its logit is interpolated.


def _logits(probabilities: Sequence[float] | Floats) -> Floats:
    return np.log(probabilities) - np.log1p(np.negative(probabilities))


def _segments(logits: Floats) -> tuple[np.ndarray, Floats]:
    """The knot before each logit, and how far it lies towards the next. The tails go on like the outer segments."""
    knots = _logits(KNOTS)
    before = (np.searchsorted(knots, logits + 1e-12) - 1).clip(0, len(KNOTS) - 2)
    return before, (logits - knots[before]) / np.diff(knots)[before]


def knot_weights(probabilities: Sequence[float]) -> Floats:
    """By probability and knot."""
    (before, shares), identity = _segments(_logits(probabilities)), np.eye(len(KNOTS))
    return identity[before] * (1 - shares[:, None]) + identity[before + 1] * shares[:, None]


@dataclass(frozen=True)
class Knotted(Distribution):
    points: Floats
    knots: Floats  # By series, knot and step.
    spreads: Floats  # Standard deviations.
    persistence: Floats  # By series: the share of an error that lasts.

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return self.spreads

    @property
    def psi_weights(self) -> Floats:
        return level_psi_weights(self.persistence, self.points.shape[1])

    @property
    def suits_counts(self) -> bool:
        return True

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = np.empty((len(probabilities), *self.points.shape))
        for values, before, share in zip(quantiles, *_segments(_logits(probabilities)), strict=True):
            np.subtract(self.knots[:, before + 1], self.knots[:, before], out=values)
            values *= share
            values += self.knots[:, before]
        return quantiles

    def paths(self, shocks: Floats) -> Floats:
        scores = correlate_shocks(shocks, self.psi_weights)
        tails = np.array([NormalDist().cdf(-score) for score in SCORES.tolist()])
        before, shares = _segments(np.sign(scores) * np.interp(np.abs(scores), SCORES, -_logits(tails)))
        series, steps = np.arange(len(self.points))[:, None], np.arange(self.points.shape[1])
        low, high = self.knots[series, before, steps], self.knots[series, before + 1, steps]
        return low + shares * (high - low)
