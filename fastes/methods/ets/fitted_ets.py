"""The methods "ets", "ses", "holt" and "holt_winters", and `FittedETS`, the estimated models that they return.

`update_models` carries those models over to a panel with later data.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.ets.best_fits import Estimates, compute_criteria, divide_states
from fastes.methods.ets.box_cox import Transform, as_lambdas, box_cox, inverse_box_cox
from fastes.methods.ets.candidate_models import CandidateModels, list_candidates
from fastes.methods.ets.selection import RunawayCheck, select_models
from fastes.results.distribution import Distribution, Mapped
from fastes.results.method import Fitted, Options, required_periods
from fastes.results.smoothed import Smoothed
from fastes.results.units import Scaled
from fastes.smoothing.decomposition import has_two_seasons
from fastes.smoothing.initial_states import INITIAL_RULES
from fastes.smoothing.model import is_multiplicative, parameter_columns
from fastes.smoothing.model_checks import gap_advice
from fastes.smoothing.recursion import MUL, SEASON
from fastes.smoothing.smoothers import Smoothers

NO_SEASON = "It has fewer than two seasons of data, or too few values for a season's parameters, so none is used."
ALL_ESTIMATED = None, None, None, None  # None of alpha, beta, gamma and phi is fixed.


def ets(panel: Panel, options: Options) -> Fitted:
    kinds = {"error": "auto", "trend": "auto", "seasonal": "auto"}
    return _fit(panel, list_candidates(kinds, "auto", ALL_ESTIMATED, "optimal", "ets", is_ets=True), options)


def ses(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, _classic_model(None, None), options)


def holt(panel: Panel, options: Options) -> Fitted:
    return _fit(panel, _classic_model("add", None), options)


def holt_winters(panel: Panel, options: Options) -> Fitted:
    """Additive Holt-Winters, or Holt's method for a series that is too short for a season."""
    required_periods(panel, options)
    seasonal, plain = _classic_model("add", "add"), _classic_model("add", None)
    # With no criterion to choose by, each series takes the first model that its data allows.
    candidates = replace(seasonal, models=np.concatenate([seasonal.models, plain.models]), asked={}, criterion=None)
    return _fit(panel, candidates, options)


def _classic_model(trend: str | None, seasonal: str | None) -> CandidateModels:
    """One model with additive errors, so fitted by least squares, in statsmodels' convention."""
    kinds = {"error": "add", "trend": trend, "seasonal": seasonal}
    return list_candidates(kinds, False, ALL_ESTIMATED, "optimal", "statsmodels")


def _fit(panel: Panel, candidates: CandidateModels, options: Options) -> Fitted:
    return FittedETS.on(panel, candidates, options.period, None, options.n_jobs, options.horizon)


@dataclass(frozen=True, eq=False)
class FittedETS(Fitted):
    """The chosen and estimated model of each series of a panel."""

    panel: Panel
    spec: CandidateModels
    periods: Ints
    estimates: Estimates
    lambdas: Floats | None  # Of the Box-Cox transform, if there is one.

    @classmethod
    def on(
        cls,
        panel: Panel,
        candidates: CandidateModels,
        period: int | None,
        transform: Transform,
        n_jobs: int | None,
        horizon: int = 0,
    ) -> "FittedETS":
        """Fit the candidates to a panel. `horizon` is that of the forecast to come, if it is known."""
        periods = panel.periods(period)
        lambdas = as_lambdas(transform, panel.values, panel.offsets, periods)
        if lambdas is not None:
            _require_transformable(panel, any(MUL in kinds for kinds in candidates.asked.values()))
        check = RunawayCheck(panel.values, panel.offsets, periods, lambdas, horizon)
        estimates = select_models(_transform_panel(panel, lambdas), candidates, periods, check, n_jobs)
        return cls(panel, candidates, periods, estimates, lambdas)

    @cached_property
    def smoothed(self) -> Smoothed:
        """The models run over the transformed data.

        As in R, the variance's degrees of freedom allow for every parameter, except with simple initial states.
        """
        series = np.flatnonzero(self.panel.failures.ok)
        sizes = self.spec.sizes(self.periods)[series, self.estimates.chosen[series]]
        estimated = 0 if self.spec.initial.rule == "simple" else sizes - 1
        return Smoothed(_transform_panel(self.panel, self.lambdas), series, self.estimates.smoothers[series], estimated)

    @cached_property
    def rescaled(self) -> Smoothed:
        """`smoothed` in `estimates.units`, for whatever needs squared errors."""
        smoothed, units = self.smoothed, self.estimates.units
        if units is None:
            return smoothed
        panel = replace(smoothed.panel, values=smoothed.panel.values / units.repeat(self.panel.lengths))
        return replace(smoothed, panel=panel, initial=divide_states(smoothed.initial, units[smoothed.series]))

    def predict(self, future: Future) -> Distribution:
        distribution, units = self.rescaled.predict(future), self.estimates.units
        distribution = distribution if units is None else Scaled(distribution, units[:, None])
        return distribution if self.lambdas is None else BackTransformed(distribution, self.lambdas[:, None])

    def one_step(self, chosen: Mask) -> Floats:
        return self.restored(self.smoothed.one_step(chosen))

    def restored(self, values: Floats) -> Floats:
        """Undo the transform on an array with one value for each of the panel's."""
        return values if self.lambdas is None else inverse_box_cox(values, self.lambdas.repeat(self.panel.lengths))

    def statistics(self) -> dict[str, Floats]:
        """For the series that have a model: its squared errors, its likelihood and its criteria."""
        smoothed = self.rescaled
        series, sums, sse, sigma2 = smoothed.series, smoothed.sums, smoothed.sums["errors"], smoothed.sigma2
        with np.errstate(invalid="ignore"):
            deviances = sums["observed"] * np.log(np.maximum(sums["innovations"], 1e-300)) + 2 * sums["log_fitted"]
        if self.estimates.units is not None:
            units, is_relative = self.estimates.units[series], smoothed.initial.models["error"] == MUL
            deviances += 2 * sums["observed"] * np.log(units)
            with np.errstate(over="ignore"):
                sse, sigma2 = sse * units * units, np.where(is_relative, sigma2, sigma2 * units * units)
        sizes = self.spec.counted_sizes(self.periods)[series, self.estimates.chosen[series]]
        return {"sse": sse, "sigma2": sigma2, **compute_criteria(deviances, sizes, sums["observed"])}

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


def find_outgrown(fitted: FittedETS, old: Panel, new: Panel, sources: Ints) -> Mask:
    """The series that were too short for some candidate and no longer are, so should be fitted again.

    New series `i` is the old series `sources[i]`.
    """
    candidates, periods = fitted.spec, fitted.periods[sources]

    def has_room(lengths: Ints, counts: Ints) -> Mask:
        suits_season = has_two_seasons(lengths, periods)[:, None] | ~candidates.has_season
        return candidates.has_room(counts, periods) & suits_season

    before = has_room(old.lengths[sources], old.counts()[sources])
    return (has_room(new.lengths, new.counts()) & ~before).any(axis=1) & new.failures.ok


def update_models(
    old: FittedETS, panel: Panel, sources: Ints, period: int | None, transform: Transform, n_jobs: int | None
) -> FittedETS:
    """Give series `i` the model of the old series `sources[i]`. Where that is -1, fit it as the old ones were."""
    if not is_multiplicative(old.spec.models).all():  # A chosen multiplicative model gives way if a zero arrives.
        sources = np.where(is_multiplicative(old.estimates.smoothers.models)[sources] & ~panel.positive(), -1, sources)
    kept, parts = sources >= 0, [old]
    if not kept.all():
        refitted = panel.only(~kept)
        refitted.failures.ok &= ~kept
        parts.append(FittedETS.on(refitted, old.spec, period, transform, n_jobs))
        panel.failures.absorb(refitted.failures)
    rows = np.where(kept, sources, len(old.panel) + np.arange(len(panel)))
    estimates = Estimates.concatenate([part.estimates for part in parts]).take(rows)
    periods = np.concatenate([part.periods for part in parts])[rows]
    lambdas = None if old.lambdas is None else np.concatenate([np.asarray(part.lambdas) for part in parts])[rows]

    if lambdas is not None:
        _require_transformable(panel, is_multiplicative(estimates.smoothers.models))
    panel.require_positive("its model", "Fit it again.", is_multiplicative(estimates.smoothers.models))
    fitted = FittedETS(panel, old.spec, periods, estimates, lambdas)
    return _refresh_initial_states(fitted, old.panel, sources) if old.spec.initial.rule in INITIAL_RULES else fitted


def _refresh_initial_states(fitted: FittedETS, old: Panel, sources: Ints) -> FittedETS:
    """Recompute initial states that came from a rule, for the series in which an old value changed."""
    panel, smoothers = fitted.panel, fitted.estimates.smoothers
    counts = old.lengths[sources] * ((sources >= 0) & panel.failures.ok)
    before, now = old.values[ranges(old.offsets[sources], counts)], panel.values[ranges(panel.offsets[:-1], counts)]
    changes = np.flatnonzero((before != now) & ~(np.isnan(before) & np.isnan(now)))
    if not len(series := np.unique(np.searchsorted(counts.cumsum(), changes, "right"))):
        return fitted
    values, models = _transform_panel(panel, fitted.lambdas).values, smoothers.models[series]
    fresh = fitted.spec.initial.smoothers(models, values, panel.offsets[series], panel.offsets[series + 1])
    states = smoothers.states.copy()
    states[ranges(smoothers.offsets[series], SEASON + models["period"])] = fresh.states
    return replace(fitted, estimates=replace(fitted.estimates, smoothers=Smoothers(smoothers.models, states)))


def _require_transformable(panel: Panel, multiplicative: Mask | bool) -> None:
    """Fail the series that are not positive, or not above 1 if their model is multiplicative.

    Every Box-Cox transform takes 1 to 0, and a multiplicative model needs positive values on its own scale.
    """
    panel.require_positive("a log or Box-Cox transform", f"Leave it out, {gap_advice()}.")
    panel.require_positive(
        "a multiplicative model of transformed data", "Use an additive one.", multiplicative, above=1
    )


def _transform_panel(panel: Panel, lambdas: Floats | None) -> Panel:
    return panel if lambdas is None else replace(panel, values=box_cox(panel.values, lambdas.repeat(panel.lengths)))


@dataclass(frozen=True)
class BackTransformed(Mapped):
    """A distribution on the Box-Cox scale, mapped back to the data's. Its point forecast is a median."""

    lambdas: Floats

    def apply(self, values: Floats) -> Floats:
        return inverse_box_cox(values, self.lambdas)
