"""Intermittent demand: the methods of Croston, of Syntetos and Boylan (SBA), and of Teunter, Syntetos and Babai (TSB).

Each forecasts the size of a demand times its chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Mask, Records
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.methods.croston_kernels import ALPHA, RATE, smooth_rates
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted, Options
from fastes.results.psi_weights import correlate_shocks, level_psi_weights
from fastes.results.units import at_any_scale

Z_SCORES = np.linspace(-6, 6, 1201)  # The normal distribution is interpolated between these.
NORMAL_CDF = np.array([NormalDist().cdf(score) for score in Z_SCORES.tolist()])


@at_any_scale("demand_size")
def croston(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, every_step=False, correction=1)


@at_any_scale("demand_size")
def sba(panel: Panel, options: Options) -> Fitted:
    """Croston's method with a correction for its upward bias."""
    return _fit(panel, every_step=False, correction=1 - ALPHA / 2)


@at_any_scale("demand_size")
def tsb(panel: Panel, options: Options) -> Fitted:
    """The chance falls at every step without demand, so the forecast of a dead item fades."""
    return _fit(panel, every_step=True, correction=1)


def _fit(panel: Panel, every_step: bool, correction: float) -> Fitted:
    signed = panel.failures.among(~panel.floors_at_zero())
    panel.failures.add(signed, "goes below zero, but a method for intermittent demand cannot. Use the blend.")
    rates = np.empty(len(panel), RATE)
    smooth_rates(panel.values, panel.offsets, every_step, rates=rates, fitted=np.empty(0))
    rates["size"] *= correction
    rates[~panel.failures.ok] = np.nan
    return DemandRates(panel, rates, every_step, correction)


@dataclass(frozen=True)
class DemandRates(Fitted):
    """The smoothed size and chance of a demand, for each series."""

    panel: Panel
    rates: Records
    every_step: bool
    correction: float

    def predict(self, future: Future) -> Distribution:
        rates = self.rates[:, None]
        updates = np.ones(rates.shape) if self.every_step else rates["chance"]  # Croston learns at demands only.
        return Intermittent(rates["size"], rates["chance"], rates["variation"], ALPHA * updates, future.horizon)

    def one_step(self, chosen: Mask) -> Floats:
        panel, fitted = self.panel, np.empty(len(self.panel.values))
        smooth_rates(panel.values, panel.offsets, self.every_step, rates=np.empty_like(self.rates), fitted=fitted)
        return np.where(panel.failures.ok.repeat(panel.lengths), fitted * self.correction, np.nan)

    def details(self) -> dict[str, Any]:
        return {"period": 1, "demand_size": self.rates["size"].copy(), "demand_chance": self.rates["chance"].copy()}


@dataclass(frozen=True)
class Intermittent(Distribution):
    """Demand at one step: zero, or with some chance a log-normal size. The arrays have shape (series, 1)."""

    sizes: Floats
    chances: Floats
    variations: Floats  # The squared coefficient of variation of the sizes.
    alphas: Floats  # The share of an error that persists to later steps.
    horizon: int

    @property
    def mean(self) -> Floats:
        return (self.sizes * self.chances).repeat(self.horizon, axis=1)

    @property
    def deviations(self) -> Floats:
        return self._deviation.repeat(self.horizon, axis=1)

    @property
    def psi_weights(self) -> Floats:
        return level_psi_weights(self.alphas[:, 0], self.horizon)

    @property
    def suits_counts(self) -> bool:
        return True

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        return self._quantiles_at(np.array(probabilities, float)[:, None, None]).repeat(self.horizon, axis=2)

    def paths(self, shocks: Floats) -> Floats:
        """Map correlated normal paths to demands. That weakens the correlation, so it is raised beforehand."""
        scores = Z_SCORES[::10]
        weights = np.exp(-(scores**2) / 2)
        covariances = self._quantiles_at(NORMAL_CDF[::10]) @ (scores * weights) / weights.sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            alphas = np.fmin(self.alphas[:, 0] * (self._deviation[:, 0] / covariances) ** 2, 1)
        normal_paths = correlate_shocks(shocks, level_psi_weights(alphas, self.horizon))
        return self._quantiles_at(np.interp(normal_paths, Z_SCORES, NORMAL_CDF))

    @property
    def _deviation(self) -> Floats:
        return self.sizes * np.sqrt(self.chances * np.maximum(1 + self.variations - self.chances, 0))

    @np.errstate(divide="ignore", over="ignore")
    def _quantiles_at(self, probabilities: Floats) -> Floats:
        among_demands = 1 - (1 - probabilities) / self.chances
        log_variances = np.log1p(self.variations)
        logs = np.sqrt(log_variances) * np.interp(among_demands, NORMAL_CDF, Z_SCORES) - log_variances / 2
        return self.sizes * np.exp(logs) * (among_demands > 0)
