"""One smoother per series, as a fitted method and as a distribution. Fits, searches and saved sets all use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.results.distribution import Distribution, normal_quantiles
from fastes.results.method import Fitted
from fastes.results.psi_weights import smoother_psi_weights
from fastes.smoothing.model import Models, absent_models, parameter_columns
from fastes.smoothing.model_checks import kind_columns
from fastes.smoothing.smoothers import TRACE, Smoothers, has_exact_variance

SIMULATED_PATHS = 5000  # Puts a 95% bound within about 2% of its distance from the forecast.
SIMULATED_AT_ONCE = 4_000_000
ONE_DEVIATION = NormalDist().cdf(-1), NormalDist().cdf(1)


@dataclass(frozen=True)
class Smoothed(Fitted):
    """Smoothers with their initial states, which are run over the panel when first needed."""

    panel: Panel
    series: Ints  # Those that have a smoother, in rising order.
    initial: Smoothers
    estimated: Ints | int = 0  # The number of each one's estimated parameters, for the variance of its errors.

    def predict(self, future: Future) -> Distribution:
        return Projection(self.final, self.sigma2, self.series, (len(self.panel), future.horizon))

    def one_step(self, chosen: Mask) -> Floats:
        return self.trace()["fitted"].copy()

    def details(self) -> dict[str, Any]:
        return model_columns(self.models)

    @property
    def models(self) -> Models:
        """A model for each series of the panel; an empty one where it has no smoother."""
        models = absent_models(len(self.panel))
        models[self.series] = self.initial.models
        return models

    @property
    def final(self) -> Smoothers:
        return self._run[0]

    @property
    def sums(self) -> Records:
        return self._run[1]

    @cached_property
    def sigma2(self) -> Floats:
        return innovation_variances(self.sums, self.estimated)

    def trace(self) -> Records:
        """The prediction and the states at every step, aligned with the panel's values."""
        trace = np.full(len(self.panel.values), np.nan, TRACE)
        self.initial.run(*self._data, trace)
        return trace

    @cached_property
    def _run(self) -> tuple[Smoothers, Records]:
        return self.initial.run(*self._data)

    @property
    def _data(self) -> tuple[Floats, Ints, Ints]:
        return self.panel.values, self.panel.offsets[self.series], self.panel.offsets[self.series + 1]


def innovation_variances(sums: Records, estimated: Ints | int = 0) -> Floats:
    return sums["innovations"] / np.maximum(sums["observed"] - estimated, 1)


def model_columns(models: Models) -> dict[str, Any]:
    return {**kind_columns(models), "period": models["period"].copy(), **parameter_columns(models)}


@dataclass(frozen=True)
class Projection(Distribution):
    """The forecast of smoothers. Quantiles are normal where the variance has a formula, and simulated elsewhere."""

    final: Smoothers
    sigma2: Floats
    series: Ints
    shape: tuple[int, int]  # The panel's series, and the horizon.

    @cached_property
    def mean(self) -> Floats:
        return self._by_series(self._moments[0])

    @cached_property
    def deviations(self) -> Floats:
        deviations = np.sqrt(self._moments[1])
        if len(rows := np.flatnonzero(~has_exact_variance(self.final.models))):
            low, high = self._simulated_quantiles(rows, ONE_DEVIATION)
            deviations[rows] = (high - low) / 2
        return self._by_series(deviations)

    @property
    def psi_weights(self) -> Floats:
        psi = np.empty((len(self.series), self.shape[1]))
        smoother_psi_weights(self.final.models, psi=psi)
        return self._by_series(psi)

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        quantiles = normal_quantiles(*self._moments, probabilities)
        if len(probabilities) and len(rows := np.flatnonzero(~has_exact_variance(self.final.models))):
            quantiles[:, rows] = self._simulated_quantiles(rows, probabilities)
        return self._by_series(quantiles)

    def paths(self, shocks: Floats) -> Floats:
        innovations = np.sqrt(self.sigma2)[:, None, None] * shocks.swapaxes(0, 1)[self.series]
        return self._by_series(self.final.simulate(np.ascontiguousarray(innovations)).swapaxes(0, 1))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return self.final.project(self.shape[1], self.sigma2)

    def _by_series(self, by_row: Floats) -> Floats:
        """From a row for each smoother to a row for each series of the panel, with NaN for those that have none."""
        if len(self.series) == self.shape[0]:
            return by_row
        values = np.full((*by_row.shape[:-2], *self.shape), np.nan)
        values[..., self.series, :] = by_row
        return values

    def _simulated_quantiles(self, rows: Ints, probabilities: Sequence[float]) -> Floats:
        """Every row gets the same draws, so that its quantiles do not depend on its neighbours."""
        horizon = self.shape[1]
        count = min(SIMULATED_PATHS, 10 * SIMULATED_AT_ONCE // horizon)
        draws = np.random.default_rng(0).standard_normal((horizon, count // 2)).T
        draws = np.ascontiguousarray(np.concatenate([draws, -draws]))
        quantiles, at_once = np.empty((len(probabilities), len(rows), horizon)), max(1, SIMULATED_AT_ONCE // draws.size)
        for first in range(0, len(rows), at_once):
            batch = rows[first : first + at_once]
            futures = self.final[batch].simulate(np.sqrt(self.sigma2[batch, None, None]) * draws)
            found = np.quantile(np.nan_to_num(futures, copy=False), probabilities, axis=1)
            quantiles[:, first : first + at_once] = found
        return quantiles
