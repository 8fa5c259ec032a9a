"""Run a search's sets over their whole series, and see which are unstable or run away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.scale import Scale
from fastes.results.distribution import normal_quantiles
from fastes.results.readout import INTERVAL_95
from fastes.results.smoothed import Smoothed, model_columns
from fastes.search.contenders import MOST_CONTENDERS
from fastes.search.leaders import Leaders
from fastes.search.plan import Plan
from fastes.smoothing.model import CONVENTIONS, Models, is_present, no_models, with_periods, without
from fastes.smoothing.stability import are_stable

STEPS_AT_ONCE = 1 << 18  # Of forecasts and seasonal states, which then stay in the processor's cache.


@dataclass(frozen=True)
class Members:
    panel: Panel
    plan: Plan
    models: Models  # By series and place.

    @classmethod
    def of(cls, panel: Panel, plan: Plan, sets: Leaders) -> "Members":
        """A set runs without its season on a series that this does not suit, as may happen in a pool."""
        models = with_periods(sets.models, plan.periods[:, None])
        if np.count_nonzero(unusable := ~(panel.failures.ok[:, None] & np.isfinite(sets.scores))):
            models[unusable] = no_models(1)
        if np.count_nonzero(unsuited := ~plan.suits[np.arange(len(panel))[:, None], models["season"]]):
            models = without("season", models, unsuited)
        return cls(panel, plan, models)

    @property
    def present(self) -> Mask:
        return is_present(self.models)

    def without(self, part: str, chosen: Mask) -> "Members":
        return replace(self, models=without(part, self.models, chosen))

    def columns(self, places: Ints | int, convention: int) -> dict[str, Any]:
        """One set of each series, with all that it takes to run it again."""
        settings = {"convention": CONVENTIONS[convention], "initial": str(self.plan.initial)}
        columns = model_columns(self.models[np.arange(len(self.panel)), places])
        return columns | {name: np.full(len(self.panel), text, object) for name, text in settings.items()}

    def run(self, series: Ints, places: Ints | int) -> Smoothed:
        panel, models = self.panel, self.models.take(series * self.models.shape[1] + places)
        initial = self.plan.initial.smoothers(models, panel.values, panel.offsets[series], panel.offsets[series + 1])
        return Smoothed(panel, series, initial)

    def project(self, chosen: Mask, horizon: int) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        """The chosen sets in batches: their series, places, forecasts and variances. Contenders stay together."""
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

    def sound(self, chosen: Mask, horizon: int) -> Mask:
        """Which of the chosen sets are stable, and do not run away."""
        stable = chosen.copy()
        stable[chosen] = are_stable(self.models[chosen])
        return stable & ~self.run_away(stable, horizon)
