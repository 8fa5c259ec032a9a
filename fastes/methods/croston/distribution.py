"""Intermittent demand at a step: none, or with some chance one of a log-normal size."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats
from fastes.results.distribution import Distribution, correlated, level_responses

SCORES = np.linspace(-6, 6, 1201)  # Of a standard normal variable, between which its probabilities are interpolated.
BELOW = np.array([NormalDist().cdf(score) for score in SCORES.tolist()])


@dataclass(frozen=True)
class Intermittent(Distribution):
    """The arrays are columns, with a row per series."""

    sizes: Floats
    chances: Floats
    variations: Floats  # The variance of a size over its squared mean.
    alphas: Floats  # The share of an error that lasts.
    horizon: int

    @property
    def mean(self) -> Floats:
        return (self.sizes * self.chances).repeat(self.horizon, axis=1)

    @property
    def deviations(self) -> Floats:
        return self._deviation.repeat(self.horizon, axis=1)

    @property
    def responses(self) -> Floats:
        return level_responses(self.alphas[:, 0], self.horizon)

    @property
    def suits_counts(self) -> bool:
        return True

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return self._at(np.array(probabilities, float)[:, None, None]).repeat(self.horizon, axis=2)

    def paths(self, shocks: Floats) -> Floats:
        """Demands are less correlated than the normal scores behind them, so the scores keep more of each shock."""
        scores = SCORES[::10]
        weights = np.exp(-(scores**2) / 2)
        covariances = self._at(BELOW[::10]) @ (scores * weights) / weights.sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            alphas = np.fmin(self.alphas[:, 0] * (self._deviation[:, 0] / covariances) ** 2, 1)
        return self._at(np.interp(correlated(shocks, level_responses(alphas, self.horizon)), SCORES, BELOW))

    @property
    def _deviation(self) -> Floats:
        return self.sizes * np.sqrt(self.chances * np.maximum(1 + self.variations - self.chances, 0))

    @np.errstate(divide="ignore", over="ignore")
    def _at(self, probabilities: Floats) -> Floats:
        among_demands = 1 - (1 - probabilities) / self.chances
        log_variances = np.log1p(self.variations)
        logs = np.sqrt(log_variances) * np.interp(among_demands, BELOW, SCORES) - log_variances / 2
        return self.sizes * np.exp(logs) * (among_demands > 0)
