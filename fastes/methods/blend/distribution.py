"""The blend's distribution: logistic, since real errors have longer tails than normal ones, and wider on one side."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats
from fastes.results.distribution import Distribution, correlated, level_responses

LOGIT_95 = np.log(0.975 / 0.025)
SCORES = np.linspace(0, 8, 801)  # Of a standard normal variable, between which its logit is interpolated.


@dataclass(frozen=True)
class TwoSidedLogistic(Distribution):
    points: Floats
    below: Floats  # The distance to each bound of the 95% interval.
    above: Floats
    alphas: Floats  # By series: the share of an error that lasts.

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return np.hypot(self.below, self.above) * (np.pi / np.sqrt(6) / LOGIT_95)

    @property
    def responses(self) -> Floats:
        return level_responses(self.alphas, self.points.shape[1])

    @property
    def suits_counts(self) -> bool:
        return True

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = np.empty((len(probabilities), *self.points.shape))
        for values, probability in zip(quantiles, probabilities, strict=True):
            reach = np.log(probability / (1 - probability)) / LOGIT_95
            np.multiply(reach, self.above if reach > 0 else self.below, out=values)
            values += self.points
        return quantiles

    def paths(self, shocks: Floats) -> Floats:
        scores = correlated(shocks, self.responses)
        tails = np.array([NormalDist().cdf(-score) for score in SCORES.tolist()])
        reaches = np.interp(np.abs(scores), SCORES, np.log((1 - tails) / tails) / LOGIT_95)
        return self.points + reaches * np.where(scores > 0, self.above, -self.below)
