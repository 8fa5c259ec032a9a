"""What a method predicts: for each series and step a distribution, from which any quantile or path is read later."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from fastes.base.arrays import Floats, Mask


class Distribution(ABC):
    """Every array ends in the axes (series, step). A series with no forecast has NaN."""

    @property
    @abstractmethod
    def mean(self) -> Floats:
        """The point forecasts."""

    @property
    @abstractmethod
    def deviations(self) -> Floats:
        """The standard deviation of each step's error. With `responses`, it gives the variance of any total."""

    @property
    @abstractmethod
    def responses(self) -> Floats:
        """How the errors run together over the steps. See `correlated`."""

    @abstractmethod
    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        """A new array, with a first axis of probabilities."""

    @abstractmethod
    def paths(self, shocks: Floats) -> Floats:
        """The futures that independent standard normal `shocks` lead to. Both have a first axis of paths."""

    @property
    def has_spread(self) -> bool:
        """If not, quantiles and paths are NaN."""
        return True

    @property
    def suits_counts(self) -> bool | Mask:
        """Whether a history of counts should get whole quantiles and paths: for all series, or for each."""
        return False


@dataclass(frozen=True)
class Points(Distribution):
    """Forecasts that say nothing of their errors."""

    points: Floats

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return np.full(self.points.shape, np.nan)

    @property
    def responses(self) -> Floats:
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
    shock_responses: Floats

    @property
    def mean(self) -> Floats:
        return self.points

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.variances)

    @property
    def responses(self) -> Floats:
        return self.shock_responses

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return normal_quantiles(self.points, self.variances, probabilities)

    def paths(self, shocks: Floats) -> Floats:
        return self.points + self.deviations * correlated(shocks, self.responses)


@np.errstate(invalid="ignore", over="ignore")
def normal_quantiles(means: Floats, variances: Floats, probabilities: Sequence[float]) -> Floats:
    scores = np.array([NormalDist().inv_cdf(probability) for probability in probabilities])
    return means + scores[:, None, None] * np.sqrt(variances)


def correlated(shocks: Floats, responses: Floats) -> Floats:
    """Standard normal errors that run together over the steps, as those of a linear model do.

    `responses[series, k]` is the part of a shock that is still felt k steps later.
    """
    return convolved(shocks, responses) / growth(responses)


def convolved(shocks: Floats, responses: Floats) -> Floats:
    """What all the shocks so far add up to at each step."""
    horizon = shocks.shape[-1]
    spectrum = np.fft.rfft(shocks, 2 * horizon) * np.fft.rfft(responses, 2 * horizon)
    return np.fft.irfft(spectrum, 2 * horizon)[..., :horizon]


def growth(responses: Floats) -> Floats:
    """The deviation at each step, for shocks with a deviation of 1."""
    return np.sqrt(np.cumsum(responses**2, axis=-1))


def level_responses(alphas: Floats, horizon: int) -> Floats:
    """Those of simple smoothing: the level keeps a share alpha of each shock."""
    return np.where(np.arange(horizon) == 0, 1.0, alphas[:, None])


@dataclass(frozen=True)
class Mapped(Distribution):
    """Another distribution through a function that never falls, which maps its quantiles and paths exactly."""

    inner: Distribution

    @abstractmethod
    def apply(self, values: Floats) -> Floats:
        """The function. It may overwrite `values`."""

    @cached_property
    def mean(self) -> Floats:
        return self.apply(self.inner.mean.copy())

    @property
    def deviations(self) -> Floats:
        """How far one deviation up leads. That is exact for a function that is a line."""
        return self.apply(self.inner.mean + self.inner.deviations) - self.mean

    @property
    def responses(self) -> Floats:
        return self.inner.responses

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
        """Under a ceiling, the way down may be the longer one."""
        if self.upper is None:
            return super().deviations
        return np.maximum(super().deviations, self.mean - self.apply(self.inner.mean - self.inner.deviations))

    def apply(self, values: Floats) -> Floats:
        return values.clip(self.lower, self.upper, out=values)
