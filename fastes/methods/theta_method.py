"""The standard Theta method, as a method of `forecast` and `backtest`. `theta_kernels` estimates it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Mask, Records
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.theta_kernels import THETA, fit_theta
from fastes.results.distribution import Distribution, Normal
from fastes.results.method import Fitted, Options
from fastes.results.psi_weights import level_psi_weights
from fastes.results.units import at_any_scale
from fastes.smoothing.decomposition import has_two_seasons

NO_SEASON = "It has fewer than two seasons of data, so no season is used."


@at_any_scale("drift")
def theta(panel: Panel, options: Options) -> Fitted:
    periods = panel.periods(options.period)
    thetas = np.full(len(panel), np.array((1, False, np.nan, np.nan, np.nan, np.nan), THETA))
    indices, fitted = np.zeros(len(panel.values) + 1), np.empty(len(panel.values))  # An empty last series reads one.
    outputs = {"thetas": thetas, "indices": indices, "fitted": fitted, "work": np.empty(panel.lengths.max())}
    fit_theta(panel.values, panel.offsets, periods, **outputs)
    return Theta(panel, thetas, indices, fitted, (periods > 1) & ~has_two_seasons(panel.lengths, periods))


@dataclass(frozen=True)
class Theta(Fitted):
    panel: Panel
    thetas: Records
    indices: Floats  # See `fit_theta`.
    fitted: Floats
    too_short: Mask  # The series that have a period, but fewer than two seasons of data.

    def predict(self, future: Future) -> Distribution:
        thetas, steps = self.thetas[:, None], np.arange(future.horizon)
        phases = (self.panel.lengths[:, None] + steps) % thetas["period"]
        indices = self.indices[self.panel.offsets[:-1, None] + phases]
        factors, shifts = np.where(thetas["multiplicative"], indices, 1), np.where(thetas["multiplicative"], 0, indices)
        points = (thetas["level"] + thetas["drift"] * (steps + 1)) * factors + shifts
        variances = thetas["sigma2"] * (1 + thetas["alpha"] ** 2 * steps) * factors**2
        return Normal(points, variances, level_psi_weights(self.thetas["alpha"], future.horizon))

    def one_step(self, chosen: Mask) -> Floats:
        return self.fitted.copy()

    def details(self) -> dict[str, Any]:
        own = {name: self.thetas[name].copy() for name in ("period", "alpha", "drift")}
        return {"reason": first_reason((self.too_short, NO_SEASON)), **own}
