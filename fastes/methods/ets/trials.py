"""The best point so far of each candidate model on each series, and the estimates that come of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.methods.ets.descent import Workspace, make_workspace
from fastes.methods.ets.estimation import CHASE, ENTRY, POLISH, Settings, estimate, moves_season
from fastes.methods.ets.levels import TABLE, estimate_level
from fastes.methods.ets.likelihood import ALPHA, BETA, GAMMA, PHI, STATE, to_parameters
from fastes.methods.ets.residuals import inner_loop_for
from fastes.methods.ets.specification import Specification
from fastes.methods.ets.starts import STARTS
from fastes.methods.ets.units import units_for
from fastes.smoothing.model import Models, with_periods
from fastes.smoothing.recursion import MUL, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers

PATIENCE = 15  # Steps. See `Settings`.


@dataclass(frozen=True)
class Estimates:
    """A row for each series."""

    chosen: Ints  # The candidate's number; -1 for none.
    smoothers: Smoothers  # That model, with its initial state.
    deviances: Floats  # Of every candidate: -2 log likelihood, or NaN if it was not tried.
    finished: Mask  # The candidates that were estimated in full. The others were left behind on the way.
    runaways: Mask  # The candidates that were passed over because they run away.
    counts: Ints  # The values that they were estimated on.

    @classmethod
    def joined(cls, parts: list["Estimates"]) -> "Estimates":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part._columns() for part in parts), strict=True)
        chosen, models, states, *rest = (np.concatenate(column, dtype=column[0].dtype) for column in columns)
        return cls(chosen, Smoothers(models, states), *rest)

    @cached_property
    def units(self) -> Floats | None:
        """What to divide each series by before its errors are squared, if any needs it."""
        return units_for(self.deviances[np.arange(len(self.chosen)), self.chosen], self.counts)

    def _columns(self) -> tuple[np.ndarray, ...]:
        models, states = self.smoothers.models, self.smoothers.states
        return self.chosen, models, states, self.deviances, self.finished, self.runaways, self.counts


def criteria(deviance: Any, k: Any, n: Any) -> dict[str, Floats]:
    """For k parameters and n values. AICc is infinite where there are too few values."""
    aic, spare = deviance + 2 * k, n - k - 1
    aicc = aic + np.where(spare > 0, 2 * k * (k + 1) / np.maximum(spare, 1), np.inf)
    return {"loglik": -deviance / 2, "aic": aic, "aicc": aicc, "bic": deviance + k * np.log(np.maximum(n, 1))}


class Trials:
    """Masks and scores are by series and candidate. See `likelihood` for a point."""

    def __init__(
        self, values: Floats, offsets: Ints, counts: Ints, periods: Ints, tried: Mask, spec: Specification
    ) -> None:
        self.values, self.offsets, self.counts, self.periods, self.spec = values, offsets, counts, periods, spec
        self.size, self.length = STATE + SEASON + int(periods.max()), max(int(np.diff(offsets).max()), 1)
        self.tried, self.points = tried, np.zeros((*tried.shape, self.size))
        self.entries = np.zeros(tried.shape, ENTRY)
        self.entries["deviance"], self.entries["heat"] = np.inf, -1
        if len(spec.models) > 1:
            penalties = criteria(0.0, spec.counted_sizes(periods), counts[:, None])[spec.criterion or "aic"]
            self.entries["penalty"] = np.minimum(penalties, np.finfo(float).max / 2)
        self.finished, self.runaways = np.zeros((2, *tried.shape), bool)
        self.work = np.empty(3 * self.length + STARTS * (self.size + 1))

    def descend(
        self, chosen: Mask, stage: int, tolerance: float, margin: float = np.inf, patience: int = PATIENCE
    ) -> None:
        """Take these candidates through one stage, the plainest first. See `Settings`."""
        spec, has_formula = self.spec, self.spec.is_level_only
        settings = Settings(spec.initial.rule == "optimal", spec.is_ets, stage, tolerance, margin, patience)
        if stage == POLISH:  # It ends no higher than it starts, and must not be its own rival.
            self.entries["deviance"][chosen] = np.inf
        for estimator, part in (self._estimate_levels, chosen & has_formula), (self._estimate, chosen & ~has_formula):
            series, numbers = np.nonzero(part)
            if len(series):
                models = with_periods(spec.models.take(numbers), self.periods[series])
                estimator(series, numbers, models, self._given(stage, series, numbers, models), settings)

    def chasers(self) -> Mask:
        """The candidates that can start from their leader's point, since they have its kind of season."""
        leaders, seasons = self.scores().argmin(axis=1, keepdims=True), self.spec.models["season"]
        return (seasons == seasons[leaders]) & (np.arange(len(seasons)) != leaders)

    def scores(self) -> Floats:
        """The criterion; inf for a candidate that is out of the running."""
        return np.where(self.runaways, np.inf, self.entries["deviance"] + self.entries["penalty"])

    def best(self) -> Estimates:
        """Each series' best candidate so far. Of equals, the plainest."""
        scores = self.scores()
        lowest = scores.min(axis=1)
        chosen = (scores <= lowest[:, None] + 1e-6).argmax(axis=1)
        points, models = self.points[np.arange(len(chosen)), chosen], self.spec.models.take(chosen)
        models["alpha"], models["phi"] = points[:, ALPHA], points[:, PHI]
        models["beta"], models["gamma"] = to_parameters(
            self.spec.regions.take(chosen), points[:, ALPHA], points[:, BETA], points[:, GAMMA]
        )
        models = with_periods(models, self.periods)
        smoothers = Smoothers(models, points[self._in_state(models["period"])])
        chosen = np.where(lowest < np.inf, chosen, -1)
        deviances = np.where(self.tried, self.entries["deviance"], np.nan)
        return Estimates(chosen, smoothers, deviances, self.finished, self.runaways, self.counts)

    def _given(self, stage: int, series: Ints, numbers: Ints, models: Models) -> Floats:
        if stage == CHASE:
            return self._leaders_points(series, numbers, models)
        return self.points[series, numbers] if stage == POLISH else self._initial_points(series, models)

    def _leaders_points(self, series: Ints, numbers: Ints, models: Models) -> Floats:
        """As near as each model can come to the best point of its series. A trend of another kind starts flat."""
        leaders, regions = self.scores().argmin(axis=1)[series], self.spec.regions[numbers]
        points = self.points[series, leaders]
        points[:, :STATE] = points[:, :STATE].clip(regions["lower"], regions["upper"])
        if self.spec.initial.rule == "optimal":
            differs = models["trend"] != self.spec.models["trend"][leaders]
            points[differs, STATE + TREND] = models["trend"][differs] == MUL
        else:
            points[:, STATE:] = self._initial_points(series, models)[:, STATE:]
        return points

    def _initial_points(self, series: Ints, models: Models) -> Floats:
        points = np.zeros((len(series), self.size))
        initial = self.spec.initial.smoothers(models, self.values, self.offsets[series], self.offsets[series + 1])
        points[self._in_state(models["period"])] = initial.states
        return points

    def _estimate(self, series: Ints, numbers: Ints, models: Models, given: Floats, settings: Settings) -> None:
        inner_loops = np.zeros(len(self.spec.models), np.int64)
        for number in set(numbers.tolist()):
            inner_loops[number] = inner_loop_for(self.spec.models[number])
        inputs = self.values, self.offsets, series, numbers, models, inner_loops, self.spec.regions, settings
        scratch = {"work": self.work, "free": np.empty(self.size + 1, np.int64), "space": self._workspace}
        estimate(*inputs, given=given, entries=self.entries, points=self.points, **scratch)

    def _estimate_levels(self, series: Ints, numbers: Ints, _: Models, given: Floats, settings: Settings) -> None:
        inputs = self.values, self.offsets, series, self.spec.regions[numbers[:1]], settings
        deviances = np.empty(len(series))
        estimate_level(*inputs, points=given, deviances=deviances, work=self.work, table=np.zeros(TABLE))
        self.points[series, numbers], self.entries["deviance"][series, numbers] = given, deviances

    @cached_property
    def _workspace(self) -> Workspace:
        moving = self.periods[moves_season(np.diff(self.offsets), self.periods, True)].max(initial=1)
        return make_workspace(int(self.periods.max()), STATE + SEASON + int(moving))

    def _in_state(self, periods: Ints) -> Mask:
        """Which coordinates of each point are its state."""
        coordinates = np.arange(self.size)
        return (coordinates >= STATE) & (coordinates < STATE + SEASON + periods[:, None])
