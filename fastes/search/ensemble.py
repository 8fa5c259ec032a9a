"""Forecast from several sets of a search.

`Ensemble` runs the sets over their whole series, and finds those that are unstable or that run away, which is to leave
the scale of the data. `TopSetsMean` and `ContendersMean` are the two ways to average them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.data.scale import WIDEST, Scale
from fastes.results.averaging import Average, equal_weights
from fastes.results.distribution import Clipped, Distribution, Normal, normal_quantiles
from fastes.results.method import Fitted
from fastes.results.postprocessing import INTERVAL_95
from fastes.results.psi_weights import level_psi_weights
from fastes.results.smoothed import Smoothed, model_columns
from fastes.search.plan import Plan
from fastes.search.ranking import MOST_CONTENDERS, ScoredSets, score_models
from fastes.search.sweep import Sweep
from fastes.smoothing.model import (
    CONVENTIONS,
    Models,
    absent_models,
    are_stable,
    drop_component,
    is_present,
    with_periods,
)

STEPS_AT_ONCE = 1 << 18  # Of forecasts and seasonal states, which then stay in the processor's cache.

SIMPLIFIED = "Its best sets are unstable or run away, so they are used without their trend or season."


@dataclass(frozen=True)
class Ensemble:
    """Several sets for each series of a panel."""

    panel: Panel
    plan: Plan
    models: Models  # By series and place.

    @classmethod
    def of(cls, panel: Panel, plan: Plan, sets: ScoredSets) -> "Ensemble":
        """A set runs without its season on a series that this does not suit, as may happen in a pool."""
        models = with_periods(sets.models, plan.periods[:, None])
        if np.count_nonzero(unusable := ~(panel.failures.ok[:, None] & np.isfinite(sets.scores))):
            models[unusable] = absent_models(1)
        if np.count_nonzero(unsuited := ~plan.suits[np.arange(len(panel))[:, None], models["season"]]):
            models = drop_component("season", models, unsuited)
        return cls(panel, plan, models)

    @property
    def present(self) -> Mask:
        return is_present(self.models)

    def without(self, part: str, chosen: Mask) -> "Ensemble":
        """The same with the "trend" or the "season" taken out of the chosen sets."""
        return replace(self, models=drop_component(part, self.models, chosen))

    def columns(self, places: Ints | int, convention: int) -> dict[str, Any]:
        """The columns that describe one set of each series, with all that it takes to run it again."""
        settings = {"convention": CONVENTIONS[convention], "initial": str(self.plan.initial)}
        columns = model_columns(self.models[np.arange(len(self.panel)), places])
        return columns | {name: np.full(len(self.panel), text, object) for name, text in settings.items()}

    def run(self, series: Ints, places: Ints | int) -> Smoothed:
        """Smooth each of these series with its set in the given place."""
        panel, models = self.panel, self.models.take(series * self.models.shape[1] + places)
        initial = self.plan.initial.smoothers(models, panel.values, panel.offsets[series], panel.offsets[series + 1])
        return Smoothed(panel, series, initial)

    def project(self, chosen: Mask, horizon: int) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        """Forecast the chosen sets in batches. Yields their series, places, forecasts and variances."""
        series, places = chosen.nonzero()
        at_once = max(STEPS_AT_ONCE // (horizon + int(self.plan.periods.max())), 1)
        # Batches end only between runs of MOST_CONTENDERS places, so that no series' contenders are parted.
        batches = (series * chosen.shape[1] + places // MOST_CONTENDERS * MOST_CONTENDERS) // at_once
        first = 0
        while first < len(series):
            last = int(batches.searchsorted(batches[first], "right"))
            run = self.run(series[first:last], places[first:last])
            yield run.series, places[first:last], *run.final.project(horizon, run.sigma2)
            first = last

    def run_away(self, chosen: Mask, horizon: int) -> Mask:
        """Which of the chosen sets have a forecast or a 95% bound that leaves the scale of their series."""
        scale, away = Scale.of(self.panel.values, self.panel.offsets), np.zeros(chosen.shape, bool)
        for series, places, points, variances in self.project(chosen, horizon):
            away[series, places] = scale[series].is_left_by(points, normal_quantiles(points, variances, INTERVAL_95))
        return away

    def usable(self, chosen: Mask, horizon: int) -> Mask:
        """Which of the chosen sets are stable, and do not run away."""
        stable = chosen.copy()
        stable[chosen] = are_stable(self.models[chosen])
        return stable & ~self.run_away(stable, horizon)


@dataclass(frozen=True)
class TopSetsMean(Average):
    """The plain mean of each series' `used` sets, and of their own quantiles."""

    ensemble: Ensemble
    used: Mask
    fallbacks: np.ndarray
    convention: int

    @property
    def parts(self) -> Sequence[Fitted]:
        return [self.ensemble.run(np.flatnonzero(used), place) for place, used in enumerate(self.used.T)]

    @property
    def weights(self) -> Floats:
        return equal_weights(self.used.T)

    def details(self) -> dict[str, Any]:
        lead = self.ensemble.columns(self.used.argmax(axis=1), self.convention)
        return {"reason": self.fallbacks, **lead, "sets": self.used.sum(axis=1)}


@dataclass(frozen=True)
class ContendersMean(TopSetsMean):
    """The mean of the contenders, with quantiles that allow for the backtest's errors and the sets' disagreement."""

    backtest_mse: Floats  # Each series' mean squared error in the backtest, averaged over its sets.

    @classmethod
    def of(
        cls, ensemble: Ensemble, sweep: Sweep, horizon: int, fallbacks: np.ndarray, convention: int
    ) -> "ContendersMean":
        """Use the sets that are stable and do not run away. If a series has none, drop their trend, then their season.

        `sweep` must score each series by itself, not in a pool.
        """
        used = ensemble.usable(ensemble.present, horizon)
        simplified = ensemble.present & ~used.any(axis=1, keepdims=True)
        ensemble = ensemble.without("trend", simplified)
        used |= ensemble.usable(simplified, horizon)
        lacking = ensemble.present & ~used.any(axis=1, keepdims=True)
        ensemble, used = ensemble.without("season", lacking), used | lacking

        models = np.where(used, ensemble.models, absent_models(1))
        mse = _mean_of_used(score_models(models, sweep.on(sweep.plan.squared()))[..., 0], used)
        fallbacks = np.where(simplified.any(axis=1), np.array(SIMPLIFIED, object), fallbacks)
        return cls(ensemble.panel.lengths, ensemble, used, fallbacks, convention, mse)

    def predict(self, future: Future) -> Distribution:
        """The sets' own variance is averaged with one of the same shape that matches the backtest.

        An estimate from w windows is itself uncertain, which adds a share of 1 / w.
        """
        panel, plan, horizon = self.ensemble.panel, self.ensemble.plan, future.horizon
        means, variances, disagreement = self._moments(max(horizon, plan.windows.horizon))
        expected = variances[:, : plan.windows.horizon].mean(axis=1, keepdims=True)
        shape = np.divide(variances, expected, out=np.ones_like(variances), where=expected > 0)
        windows = np.maximum(plan.scored_windows, 1)[:, None]
        variances = (variances + self.backtest_mse[:, None] * shape) / 2 * (1 + 1 / windows) + disagreement
        alphas = _mean_of_used(self.ensemble.models["alpha"], self.used)
        normal = Normal(means[:, :horizon], variances[:, :horizon], level_psi_weights(alphas, horizon))
        return Clipped(normal, *Scale.of(panel.values, panel.offsets).limits(horizon, WIDEST))

    def _moments(self, horizon: int) -> Floats:
        """By series and step: the mean of the sets' forecasts, the mean of their variances, and their disagreement."""
        moments = np.full((3, len(self.used), horizon), np.nan)
        for series, _, points, variances in self.ensemble.project(self.used, horizon):
            rows, starts, counts = np.unique(series, return_index=True, return_counts=True)
            means = np.add.reduceat(points, starts) / counts[:, None]
            squares = (points - means.repeat(counts, axis=0)) ** 2
            moments[0, rows] = means
            moments[1:, rows] = np.add.reduceat([variances, squares], starts, axis=1) / counts[:, None]
        return moments


def _mean_of_used(values: Floats, used: Mask) -> Floats:
    """Each series' mean over its used sets; 0 if it has none."""
    return np.where(used, values, 0).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
