"""`croston`, `sba` and `tsb`: the forecast is the size of a demand times its chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Mask, Records
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.methods.croston.distribution import Intermittent
from fastes.methods.croston.rates import ALPHA, RATE, smooth_rates
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted, Options
from fastes.results.units import at_any_scale


@at_any_scale("demand_size")
def croston(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, every_step=False, correction=1)


@at_any_scale("demand_size")
def sba(panel: Panel, options: Options) -> Fitted:
    """Croston's forecast is too high on average, by about the share that this takes off."""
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
    return Rates(panel, rates, every_step, correction)


@dataclass(frozen=True)
class Rates(Fitted):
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
