"""`Estimated`: a chosen model for each series of a panel, as a fitted method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.ets.outlook import Outlook
from fastes.methods.ets.selection import select
from fastes.methods.ets.specification import Specification
from fastes.methods.ets.transforms import Restored, Transform, as_lambdas, require_transformable, restored, transformed
from fastes.methods.ets.trials import Estimates, criteria
from fastes.methods.ets.units import in_units
from fastes.results.distribution import Distribution
from fastes.results.method import Fitted
from fastes.results.smoothed import Smoothed
from fastes.results.units import Scaled
from fastes.smoothing.model import parameter_columns
from fastes.smoothing.recursion import MUL

NO_SEASON = "It has fewer than two seasons of data, or too few values for a season's parameters, so none is used."


@dataclass(frozen=True, eq=False)
class Estimated(Fitted):
    panel: Panel
    spec: Specification
    periods: Ints
    estimates: Estimates
    lambdas: Floats | None  # Of the transform.

    @classmethod
    def on(
        cls,
        panel: Panel,
        spec: Specification,
        period: int | None,
        transform: Transform,
        n_jobs: int | None,
        horizon: int = 0,
    ) -> "Estimated":
        periods = panel.periods(period)
        lambdas = as_lambdas(transform, panel, periods)
        if lambdas is not None:
            require_transformable(panel, any(MUL in kinds for kinds in spec.asked.values()))
        outlook = Outlook(panel.values, panel.offsets, periods, lambdas, horizon)
        return cls(panel, spec, periods, select(transformed(panel, lambdas), spec, periods, outlook, n_jobs), lambdas)

    @cached_property
    def smoothed(self) -> Smoothed:
        """On the transform's scale. As in R, its variance allows for every parameter, except after simple states."""
        series = np.flatnonzero(self.panel.failures.ok)
        sizes = self.spec.sizes(self.periods)[series, self.estimates.chosen[series]]
        estimated = 0 if self.spec.initial.rule == "simple" else sizes - 1
        return Smoothed(transformed(self.panel, self.lambdas), series, self.estimates.smoothers[series], estimated)

    @cached_property
    def measured(self) -> Smoothed:
        """The same in `estimates.units`, for whatever rests on squared errors."""
        smoothed, units = self.smoothed, self.estimates.units
        if units is None:
            return smoothed
        panel = replace(smoothed.panel, values=smoothed.panel.values / units.repeat(self.panel.lengths))
        return replace(smoothed, panel=panel, initial=in_units(smoothed.initial, units[smoothed.series]))

    def predict(self, future: Future) -> Distribution:
        distribution, units = self.measured.predict(future), self.estimates.units
        distribution = distribution if units is None else Scaled(distribution, units[:, None])
        return distribution if self.lambdas is None else Restored(distribution, self.lambdas[:, None])

    def one_step(self, chosen: Mask) -> Floats:
        return self.restored(self.smoothed.one_step(chosen))

    def restored(self, values: Floats) -> Floats:
        """Values beside the panel's, back in the data's units."""
        return values if self.lambdas is None else restored(values, self.lambdas.repeat(self.panel.lengths))

    def statistics(self) -> dict[str, Floats]:
        """For the series that have a model: its squared errors, its likelihood and its criteria."""
        smoothed = self.measured
        series, sums, sse, sigma2 = smoothed.series, smoothed.sums, smoothed.sums["errors"], smoothed.sigma2
        with np.errstate(invalid="ignore"):
            deviances = sums["observed"] * np.log(np.maximum(sums["innovations"], 1e-300)) + 2 * sums["log_fitted"]
        if self.estimates.units is not None:
            units, is_relative = self.estimates.units[series], smoothed.initial.models["error"] == MUL
            deviances += 2 * sums["observed"] * np.log(units)
            with np.errstate(over="ignore"):
                sse, sigma2 = sse * units * units, np.where(is_relative, sigma2, sigma2 * units * units)
        sizes = self.spec.counted_sizes(self.periods)[series, self.estimates.chosen[series]]
        return {"sse": sse, "sigma2": sigma2, **criteria(deviances, sizes, sums["observed"])}

    def details(self) -> dict[str, Any]:
        models, seasonal = self.smoothed.models, self.spec.has_season
        untried = seasonal.any() & (self.periods > 1) & np.isnan(self.estimates.deviances[:, seasonal]).all(axis=1)
        return {
            "reason": first_reason((untried, NO_SEASON)),
            "model": self.spec.names[np.where(self.panel.failures.ok, self.estimates.chosen, -1)],
            "period": models["period"].copy(),
            **parameter_columns(models),
            **({} if self.lambdas is None else {"lambda": self.lambdas.copy()}),
        }
