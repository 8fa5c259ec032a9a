"""What a method predicts: for each series and step a distribution, from which any quantile or path is read later."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastes.base.arrays import Floats, Mask
from fastes.results.psi_weights import correlate_shocks
from fastes.results.scenarios import normal_scores


class Distribution(ABC):
    """Every array ends in the axes (series, step). A series with no forecast has NaN."""

    @property
    @abstractmethod
    def mean(self) -> Floats:
        """The point forecasts."""

    @property
    @abstractmethod
    def deviations(self) -> Floats:
        """The standard deviation of each step's error. With `psi_weights`, it gives the variance of any total."""

    @property
    @abstractmethod
    def psi_weights(self) -> Floats:
        """The psi weights, which say how the errors are correlated over the steps. See `psi_weights.py`."""

    @abstractmethod
    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        """A new array, with a first axis of probabilities."""

    @abstractmethod
    def paths(self, shocks: Floats) -> Floats:
        """The futures that independent standard normal `shocks` lead to. Both have a first axis of paths."""

    @property
    def wander(self) -> Floats | None:
        """If totals are to be read from paths, how those are correlated. See `scenarios.py`."""
        return None

    @property
    def has_spread(self) -> bool:
        """Whether the size of the errors is known. If not, quantiles and paths are NaN."""
        return True

    @property
    def suits_counts(self) -> bool | Mask:
        """Whether a history of counts should get whole quantiles and paths: for all series, or for each."""
        return False


@dataclass(frozen=True)
class Points(Distribution):
    """Point forecasts that say nothing of their errors."""

    points: Floats

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return np.full(self.points.shape, np.nan)

    @property
    def psi_weights(self) -> Floats:
        return np.full(self.points.shape, np.nan)

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return np.full((len(probabilities), *self.points.shape), np.nan)

    def paths(self, shocks: Floats) -> Floats:
        return np.full(shocks.shape, np.nan)

    @property
    def has_spread(self) -> bool:
        return False


@dataclass(frozen=True)
class Normal(Distribution):
    points: Floats
    variances: Floats
    psi: Floats

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.variances)

    @property
    def psi_weights(self) -> Floats:
        return self.psi

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return normal_quantiles(self.points, self.variances, probabilities)

    def paths(self, shocks: Floats) -> Floats:
        return self.points + self.deviations * correlate_shocks(shocks, self.psi_weights)


@np.errstate(invalid="ignore", over="ignore")
def normal_quantiles(means: Floats, variances: Floats, probabilities: Sequence[float]) -> Floats:
    return means + normal_scores(probabilities)[:, None, None] * np.sqrt(variances)


@dataclass(frozen=True)
class Mapped(Distribution):
    """Another distribution passed through a non-decreasing function, which maps its quantiles and paths exactly."""

    inner: Distribution

    @abstractmethod
    def apply(self, values: Floats) -> Floats:
        """The function. It may overwrite `values`."""

    @cached_property
    def mean(self) -> Floats:
        return self.apply(self.inner.mean.copy())

    @property
    def deviations(self) -> Floats:
        """The distance that one standard deviation above the mean maps to. This is exact for a linear function."""
        return self.apply(self.inner.mean + self.inner.deviations) - self.mean

    @property
    def psi_weights(self) -> Floats:
        return self.inner.psi_weights

    @property
    def wander(self) -> Floats | None:
        return self.inner.wander

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return self.apply(self.inner.quantiles(probabilities))

    def paths(self, shocks: Floats) -> Floats:
        return self.apply(self.inner.paths(shocks))

    @property
    def has_spread(self) -> bool:
        return self.inner.has_spread

    @property
    def suits_counts(self) -> bool | Mask:
        return self.inner.suits_counts


@dataclass(frozen=True)
class Shifted(Mapped):
    shifts: Floats

    def apply(self, values: Floats) -> Floats:
        return np.add(values, self.shifts, out=values)


@dataclass(frozen=True)
class Clipped(Mapped):
    lower: Floats
    upper: Floats | None = None

    @property
    def deviations(self) -> Floats:
        """With an upper limit, the larger of the distances above and below the mean."""
        if self.upper is None:
            return super().deviations
        return np.maximum(super().deviations, self.mean - self.apply(self.inner.mean - self.inner.deviations))

    def apply(self, values: Floats) -> Floats:
        return values.clip(self.lower, self.upper, out=values)
