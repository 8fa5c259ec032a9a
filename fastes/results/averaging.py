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


def weighted_mean(parts: Iterable[Floats], weights: Iterable[Floats]) -> Floats:
    """A part with no weight is left out, whatever it holds. Weights add up to 1, or to 0 for a result of NaN."""
    total, counted = np.zeros(()), np.zeros((), bool)
    for part, weight in zip(parts, weights, strict=True):
        total, counted = total + weight * np.where(weight > 0, part, 0), counted | (weight > 0)
    return np.where(counted, total, np.nan)


def equal_weights(used: Mask) -> Floats:
    """By part and series."""
    return used / np.maximum(used.sum(axis=0), 1)


@dataclass(frozen=True)
class Mean(Distribution):
    """The parts' paths share their shocks, so that the mean path has the mean of their quantiles."""

    parts: Sequence[Distribution]
    weights: Floats  # By part and series.

    @cached_property
    def mean(self) -> Floats:
        return self._mean_of(part.mean for part in self.parts)

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return self._mean_of(part.quantiles(probabilities) for part in self.parts)

    def paths(self, shocks: Floats) -> Floats:
        return self._mean_of(part.paths(shocks) for part in self.parts)

    @property
    def has_spread(self) -> bool:
        return all(part.has_spread for part in self.parts)

    def _mean_of(self, values: Iterable[Floats]) -> Floats:
        return weighted_mean(values, self.weights[..., None])


@dataclass(frozen=True)
class Average(Fitted):
    """A subclass says what the parts are."""

    lengths: Ints  # Of the series.

    @property
    @abstractmethod
    def parts(self) -> Sequence[Fitted]: ...

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """By part and series."""

    def predict(self, future: Future) -> Distribution:
        return Mean([part.predict(future) for part in self.parts], self.weights)

    def one_step(self, chosen: Mask) -> Floats:
        predictions = (part.one_step(chosen) for part in self.parts)
        return weighted_mean(predictions, (weight.repeat(self.lengths) for weight in self.weights))
