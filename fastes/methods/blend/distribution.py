"""The blend's distribution: each step has its knots, and the steps' normal scores share a level that wanders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastes.base.arrays import Floats
from fastes.methods.blend.knots import PRODUCTS, segments
from fastes.results.distribution import Distribution
from fastes.results.scenarios import normal_scores, wandering_psi_weights, wandering_scores


@dataclass(frozen=True)
class Knotted(Distribution):
    points: Floats
    knots: Floats  # By series, knot and step. Their mean is `points`.
    variances: Floats  # The `wander`.

    @property
    def mean(self) -> Floats:
        return self.points

    @cached_property
    def deviations(self) -> Floats:
        spans = self.knots[:, -1] - self.knots[:, 0]  # In these units, no square overflows.
        units, squares = np.where(spans > 0, spans, 1), np.zeros_like(spans)
        before = np.zeros_like(spans)
        for k in range(len(PRODUCTS)):  # Only neighbouring knots share a segment.
            error = (self.knots[:, k] - self.points) / units
            squares += error * (PRODUCTS[k, k] * error + 2 * PRODUCTS[k, k - 1] * before)
            before = error
        return np.sqrt(squares) * spans

    @property
    def wander(self) -> Floats:
        return self.variances

    @property
    def psi_weights(self) -> Floats:
        return wandering_psi_weights(self.variances, self.points.shape[1])

    @property
    def suits_counts(self) -> bool:
        return True

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = np.empty((len(probabilities), *self.points.shape))
        for values, before, share in zip(quantiles, *segments(normal_scores(probabilities)), strict=True):
            np.subtract(self.knots[:, before + 1], self.knots[:, before], out=values)
            values *= share
            values += self.knots[:, before]
        return quantiles

    def paths(self, shocks: Floats) -> Floats:
        before, shares = segments(wandering_scores(shocks, self.variances))
        series, steps = np.arange(len(self.points))[:, None], np.arange(self.points.shape[1])
        low, high = self.knots[series, before, steps], self.knots[series, before + 1, steps]
        return low + shares * (high - low)
