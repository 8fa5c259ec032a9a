"""The weighted mean of several forecasts: of their means, of each quantile, of their paths and one-step predictions."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted
from fastes.results.psi_weights import normalise_psi_weights, unit_deviations


def weighted_mean(parts: Iterable[Floats], weights: Iterable[Floats]) -> Floats:
    """A part with no weight is left out, even if it is NaN. The weights add up to 1, or to 0 for a result of NaN."""
    total, counted = np.zeros(()), np.zeros((), bool)
    for part, weight in zip(parts, weights, strict=True):
        total, counted = total + weight * np.where(weight > 0, part, 0), counted | (weight > 0)
    return np.where(counted, total, np.nan)


def equal_weights(used: Mask) -> Floats:
    """Weights by part and series, shared equally among the parts that each series uses."""
    return used / np.maximum(used.sum(axis=0), 1)


@dataclass(frozen=True)
class MeanDistribution(Distribution):
    """The weighted mean of distributions. Their paths share their shocks, so paths and quantiles agree."""

    parts: Sequence[Distribution]
    weights: Floats  # By part and series.

    @cached_property
    def mean(self) -> Floats:
        return self._mean_of(part.mean for part in self.parts)

    @property
    def deviations(self) -> Floats:
        return self._mean_of(part.deviations for part in self.parts)

    @property
    def psi_weights(self) -> Floats:
        """The parts' psi weights, each in proportion to the size of its shocks."""
        return normalise_psi_weights(self._mean_of(map(_scaled_psi_weights, self.parts)))

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return self._mean_of(part.quantiles(probabilities) for part in self.parts)

    def paths(self, shocks: Floats) -> Floats:
        return self._mean_of(part.paths(shocks) for part in self.parts)

    @property
    def has_spread(self) -> bool:
        return all(part.has_spread for part in self.parts)

    @property
    def suits_counts(self) -> Mask:
        pairs = zip(self.parts, self.weights, strict=True)
        return np.logical_and.reduce([part.suits_counts | (weight == 0) for part, weight in pairs])

    def _mean_of(self, values: Iterable[Floats]) -> Floats:
        return weighted_mean(values, self.weights[..., None])


def _scaled_psi_weights(part: Distribution) -> Floats:
    psi = part.psi_weights
    return psi * (part.deviations / unit_deviations(psi)).mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Average(Fitted):
    """A fitted method that is the weighted mean of others. A subclass says which, and with what weights."""

    lengths: Ints  # Of the series.

    @property
    @abstractmethod
    def parts(self) -> Sequence[Fitted]: ...

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """By part and series."""

    def predict(self, future: Future) -> Distribution:
        return MeanDistribution([part.predict(future) for part in self.parts], self.weights)

    def season(self, future: Future) -> Floats:
        return weighted_mean((part.season(future) for part in self.parts), self.weights[..., None])

    def one_step(self, chosen: Mask) -> Floats:
        predictions = (part.one_step(chosen) for part in self.parts)
        return weighted_mean(predictions, (weight.repeat(self.lengths) for weight in self.weights))
