"""The best point so far of each candidate model on each series, and the estimates that come of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.methods.ets.descent import Workspace, make_workspace
from fastes.methods.ets.estimation import Settings, estimate, moves_season
from fastes.methods.ets.levels import TABLE, estimate_level
from fastes.methods.ets.likelihood import ALPHA, BETA, GAMMA, PHI, STATE, to_parameters
from fastes.methods.ets.specification import Specification
from fastes.smoothing.inner_loops import ERRORS, inner_loop_for
from fastes.smoothing.model import Model, no_models, with_periods
from fastes.smoothing.recursion import ADD, NONE, SEASON
from fastes.smoothing.smoothers import Smoothers


@dataclass(frozen=True)
class Estimates:
    """A row for each series."""

    chosen: Ints  # The candidate's number; -1 for none.
    smoothers: Smoothers  # That model, with its initial state.
    deviances: Floats  # Of every candidate: -2 log likelihood, or NaN if it was not tried.
    runaways: Mask  # The candidates that were passed over because they run away.
    counts: Ints  # The values that they were estimated on.

    @classmethod
    def joined(cls, parts: list["Estimates"]) -> "Estimates":
        if len(parts) == 1:
            return parts[0]
        columns = zip(
            *((p.chosen, p.smoothers.models, p.smoothers.states, p.deviances, p.runaways, p.counts) for p in parts),
            strict=True,
        )
        chosen, models, states, *rest = (np.concatenate(column, dtype=column[0].dtype) for column in columns)
        return cls(chosen, Smoothers(models, states), *rest)

    def padded(self, count: int) -> "Estimates":
        """With further series, which have no model."""
        shape = extra, _ = count - len(self.chosen), self.deviances.shape[1]
        nothing = Smoothers(no_models(extra), np.zeros(extra * (SEASON + 1)))
        rest = np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(extra, np.int64)
        return Estimates.joined([self, Estimates(np.full(extra, -1), nothing, *rest)])


def criteria(deviance: Any, k: Any, n: Any) -> dict[str, Floats]:
    """For k parameters and n values. AICc is infinite where there are too few values."""
    aic, spare = deviance + 2 * k, n - k - 1
    aicc = aic + np.where(spare > 0, 2 * k * (k + 1) / np.maximum(spare, 1), np.inf)
    return {"loglik": -deviance / 2, "aic": aic, "aicc": aicc, "bic": deviance + k * np.log(np.maximum(n, 1))}


def is_level_only(models: Model) -> Mask:
    return (models["error"] == ADD) & (models["trend"] == NONE) & (models["season"] == NONE)


class Trials:
    """Masks and scores are by series and candidate. See `likelihood` for a point."""

    def __init__(self, values: Floats, offsets: Ints, counts: Ints, periods: Ints, spec: Specification) -> None:
        self.values, self.offsets, self.counts, self.periods, self.spec = values, offsets, counts, periods, spec
        self.size, self.length = STATE + SEASON + int(periods.max()), max(int(np.diff(offsets).max()), 1)
        self.points = np.zeros((len(spec.models), len(periods), self.size))
        self.deviances = np.full((len(periods), len(spec.models)), np.nan)
        self.polished, self.runaways = np.zeros((2, *self.deviances.shape), bool)
        self.work = np.empty(3 * self.length + 2 * self.size)

    def start(self, chosen: Mask, tolerance: float) -> None:
        """Descend from fresh starting points."""
        for number in np.flatnonzero(chosen.any(axis=0)).tolist():
            self._descend(number, np.flatnonzero(chosen[:, number]), False, tolerance)

    def polish(self, chosen: Mask, tolerance: float) -> None:
        """Descend further from the best points, once."""
        chosen = chosen & ~self.polished
        self.polished |= chosen
        for number in np.flatnonzero(chosen.any(axis=0)).tolist():
            self._descend(number, np.flatnonzero(chosen[:, number]), True, tolerance)

    def scores(self) -> Floats:
        """The criterion; inf for a candidate that is out of the running."""
        scores = criteria(self.deviances, self.spec.counted_sizes(self.periods), self.counts[:, None])
        finite = np.minimum(scores[self.spec.criterion or "aic"], np.finfo(float).max / 2)
        return np.where(np.isfinite(self.deviances) & ~self.runaways, finite, np.inf)

    def best(self) -> Estimates:
        """Each series' best candidate so far. Of equals, the plainest."""
        scores = self.scores() if len(self.spec.models) > 1 else np.fmin(self.deviances, np.inf)
        lowest = scores.min(axis=1)
        chosen = (scores <= lowest[:, None] + 1e-6).argmax(axis=1)
        points, models = self.points[chosen, np.arange(len(chosen))], self.spec.models.take(chosen)
        models["alpha"], models["phi"] = points[:, ALPHA], points[:, PHI]
        models["beta"], models["gamma"] = to_parameters(
            self.spec.regions.take(chosen), points[:, ALPHA], points[:, BETA], points[:, GAMMA]
        )
        models = with_periods(models, self.periods)
        smoothers = Smoothers(models, points[self._in_state(models["period"])])
        return Estimates(np.where(lowest < np.inf, chosen, -1), smoothers, self.deviances, self.runaways, self.counts)

    def _descend(self, number: int, series: Ints, polish: bool, tolerance: float) -> None:
        spec, form, region = self.spec, self.spec.models[number], self.spec.regions[number : number + 1]
        models, points = with_periods(np.full(len(series), form), self.periods[series]), self.points[number, series]
        if not polish:
            initial = spec.initial.smoothers(models, self.values, self.offsets[series], self.offsets[series + 1])
            points[self._in_state(models["period"])] = initial.states
        settings = Settings(spec.initial.rule == "optimal", spec.is_ets, polish, tolerance)
        data, deviances = (self.values, self.offsets, series), np.empty(len(series))
        outputs = {"points": points, "deviances": deviances, "work": self.work}
        if is_level_only(form):
            estimate_level(*data, region, settings, **outputs, table=np.zeros(TABLE))
        else:
            problem, free = (models, region, settings), np.empty(self.size + 1, np.int64)
            estimate(inner_loop_for(form, ERRORS), *data, *problem, **outputs, free=free, space=self._workspace)
        self.points[number, series], self.deviances[series, number] = points, deviances

    @cached_property
    def _workspace(self) -> Workspace:
        moving = self.periods[moves_season(np.diff(self.offsets), self.periods, True)].max(initial=1)
        return make_workspace(self.length, int(self.periods.max()), STATE + SEASON + int(moving))

    def _in_state(self, periods: Ints) -> Mask:
        """Which coordinates of each point are its state."""
        return (np.arange(self.size) >= STATE) & (np.arange(self.size) < STATE + SEASON + periods[:, None])
