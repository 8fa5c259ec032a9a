"""The state of an ETS estimation: `BestFits` holds each candidate's best point so far, and `Estimates` the outcome."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, ranges
from fastes.data.scale import units_for
from fastes.methods.ets.candidate_models import CandidateModels
from fastes.methods.ets.gauss_newton import Workspace, make_workspace
from fastes.methods.ets.likelihood import ALPHA, BETA, GAMMA, PHI, STATE, residual_loop_for, to_parameters
from fastes.methods.ets.multistart import FROM_LEADER, POLISH, PROGRESS, STARTS, Settings, estimate, estimates_season
from fastes.methods.ets.ses_kernel import SES_TABLE, estimate_ses
from fastes.smoothing.model import Models, with_periods
from fastes.smoothing.recursion import MUL, SEASON, TREND
from fastes.smoothing.smoothers import Smoothers

PATIENCE = 15  # Iterations. See `Settings`.


@dataclass(frozen=True)
class Estimates:
    """The chosen model of each series, and the scores of all its candidates. Each array has a row per series."""

    chosen: Ints  # The candidate's number; -1 for none.
    smoothers: Smoothers  # That model, with its initial state.
    deviances: Floats  # Of every candidate: -2 log likelihood, or NaN if it was not tried.
    finished: Mask  # The candidates that were estimated in full. The others were dropped once they fell behind.
    runaways: Mask  # The candidates that were passed over because their forecasts run away.
    counts: Ints  # The number of values that they were estimated on.

    @classmethod
    def concatenate(cls, parts: list["Estimates"]) -> "Estimates":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part._columns() for part in parts), strict=True)
        chosen, models, states, *rest = (np.concatenate(column, dtype=column[0].dtype) for column in columns)
        return cls(chosen, Smoothers(models, states), *rest)

    def take(self, rows: Ints) -> "Estimates":
        return Estimates(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def units(self) -> Floats | None:
        """What to divide each series by so that its squared errors stay in range. None if no series needs it."""
        return choose_units(self.deviances[np.arange(len(self.chosen)), self.chosen], self.counts)

    def _columns(self) -> tuple[np.ndarray, ...]:
        models, states = self.smoothers.models, self.smoothers.states
        return self.chosen, models, states, self.deviances, self.finished, self.runaways, self.counts


def choose_units(deviances: Floats, counts: Ints) -> Floats | None:
    """1, or for a series with extreme errors a power of two near their size. None if no series is extreme.

    Unlike in `results.units`, the estimated states stay in the data's own units.
    """
    return units_for(deviances / (2 * np.log(2) * np.maximum(counts, 1)))


def divide_states(smoothers: Smoothers, units: Floats) -> Smoothers:
    """The same smoothers, for each one's data divided by its unit. A multiplicative state has no unit."""
    models, firsts, periods = smoothers.models, smoothers.offsets[:-1], smoothers.models["period"]
    divisors = units.repeat(SEASON + periods)
    divisors[firsts[models["trend"] == MUL] + TREND] = 1
    divisors[ranges(firsts + SEASON, periods * (models["season"] == MUL))] = 1
    return Smoothers(models, smoothers.states / divisors)


def compute_criteria(deviance: Any, k: Any, n: Any) -> dict[str, Floats]:
    """The log likelihood and information criteria for k parameters and n values. With too few, AICc is inf."""
    aic, spare = deviance + 2 * k, n - k - 1
    aicc = aic + np.where(spare > 0, 2 * k * (k + 1) / np.maximum(spare, 1), np.inf)
    return {"loglik": -deviance / 2, "aic": aic, "aicc": aicc, "bic": deviance + k * np.log(np.maximum(n, 1))}


class BestFits:
    """The best point so far of each candidate model on each series.

    Masks and scores have shape (series, candidate). See `likelihood` for the layout of a point.
    """

    def __init__(
        self, values: Floats, offsets: Ints, counts: Ints, periods: Ints, tried: Mask, candidates: CandidateModels
    ) -> None:
        self.values, self.offsets, self.counts, self.periods = values, offsets, counts, periods
        self.candidates = candidates
        self.size, self.length = STATE + SEASON + int(periods.max()), max(int(np.diff(offsets).max()), 1)
        self.tried, self.points = tried, np.zeros((*tried.shape, self.size))
        self.progress = np.zeros(tried.shape, PROGRESS)
        self.progress["deviance"], self.progress["first_start"] = np.inf, -1
        if len(candidates.models) > 1:
            penalties = compute_criteria(0.0, candidates.counted_sizes(periods), counts[:, None])
            self.progress["penalty"] = np.minimum(penalties[candidates.criterion or "aic"], np.finfo(float).max / 2)
        self.finished, self.runaways = np.zeros((2, *tried.shape), bool)
        self.work = np.empty(3 * self.length + STARTS * (self.size + 1))

    def descend(
        self, chosen: Mask, stage: int, tolerance: float, margin: float = np.inf, patience: int = PATIENCE
    ) -> None:
        """Take the chosen candidates through one stage of `multistart`, the simplest first. See `Settings`."""
        candidates, is_ses = self.candidates, self.candidates.is_level_only
        settings = Settings(candidates.initial.rule == "optimal", candidates.is_ets, stage, tolerance, margin, patience)
        if stage == POLISH:  # It cannot end higher than it starts, and must not give up against its own score.
            self.progress["deviance"][chosen] = np.inf
        for estimator, part in (self._estimate_ses, chosen & is_ses), (self._estimate, chosen & ~is_ses):
            series, numbers = np.nonzero(part)
            if len(series):
                models = with_periods(candidates.models.take(numbers), self.periods[series])
                estimator(series, numbers, models, self._starting_points(stage, series, numbers, models), settings)

    def can_follow_leader(self) -> Mask:
        """The candidates that can start from the best model's point, as they have its kind of season."""
        leaders, seasons = self.scores().argmin(axis=1, keepdims=True), self.candidates.models["season"]
        return (seasons == seasons[leaders]) & (np.arange(len(seasons)) != leaders)

    def scores(self) -> Floats:
        """The information criterion; inf for a candidate that was not tried, or whose forecast runs away."""
        return np.where(self.runaways, np.inf, self.progress["deviance"] + self.progress["penalty"])

    def best(self) -> Estimates:
        """Each series' best candidate so far. A tie goes to the simplest."""
        scores = self.scores()
        lowest = scores.min(axis=1)
        chosen = (scores <= lowest[:, None] + 1e-6).argmax(axis=1)
        points, models = self.points[np.arange(len(chosen)), chosen], self.candidates.models.take(chosen)
        models["alpha"], models["phi"] = points[:, ALPHA], points[:, PHI]
        models["beta"], models["gamma"] = to_parameters(
            self.candidates.regions.take(chosen), points[:, ALPHA], points[:, BETA], points[:, GAMMA]
        )
        models = with_periods(models, self.periods)
        smoothers = Smoothers(models, points[self._in_state(models["period"])])
        chosen = np.where(lowest < np.inf, chosen, -1)
        deviances = np.where(self.tried, self.progress["deviance"], np.nan)
        return Estimates(chosen, smoothers, deviances, self.finished, self.runaways, self.counts)

    def _starting_points(self, stage: int, series: Ints, numbers: Ints, models: Models) -> Floats:
        if stage == FROM_LEADER:
            return self._leaders_points(series, numbers, models)
        return self.points[series, numbers] if stage == POLISH else self._initial_points(series, models)

    def _leaders_points(self, series: Ints, numbers: Ints, models: Models) -> Floats:
        """The point of each series' best model, within each other model's bounds. A new trend starts flat."""
        leaders, regions = self.scores().argmin(axis=1)[series], self.candidates.regions[numbers]
        points = self.points[series, leaders]
        points[:, :STATE] = points[:, :STATE].clip(regions["lower"], regions["upper"])
        if self.candidates.initial.rule == "optimal":
            differs = models["trend"] != self.candidates.models["trend"][leaders]
            points[differs, STATE + TREND] = models["trend"][differs] == MUL
        else:
            points[:, STATE:] = self._initial_points(series, models)[:, STATE:]
        return points

    def _initial_points(self, series: Ints, models: Models) -> Floats:
        points = np.zeros((len(series), self.size))
        initial = self.candidates.initial.smoothers(models, self.values, self.offsets[series], self.offsets[series + 1])
        points[self._in_state(models["period"])] = initial.states
        return points

    def _estimate(self, series: Ints, numbers: Ints, models: Models, given: Floats, settings: Settings) -> None:
        residual_loops = np.zeros(len(self.candidates.models), np.int64)
        for number in set(numbers.tolist()):
            residual_loops[number] = residual_loop_for(self.candidates.models[number])
        inputs = self.values, self.offsets, series, numbers, models, residual_loops, self.candidates.regions, settings
        scratch = {"work": self.work, "free": np.empty(self.size + 1, np.int64), "space": self._workspace}
        estimate(*inputs, given=given, progress=self.progress, points=self.points, **scratch)

    def _estimate_ses(self, series: Ints, numbers: Ints, _: Models, given: Floats, settings: Settings) -> None:
        inputs = self.values, self.offsets, series, self.candidates.regions[numbers[:1]], settings
        deviances = np.empty(len(series))
        estimate_ses(*inputs, points=given, deviances=deviances, work=self.work, table=np.zeros(SES_TABLE))
        self.points[series, numbers], self.progress["deviance"][series, numbers] = given, deviances

    @cached_property
    def _workspace(self) -> Workspace:
        moving = self.periods[estimates_season(np.diff(self.offsets), self.periods, True)].max(initial=1)
        return make_workspace(int(self.periods.max()), STATE + SEASON + int(moving))

    def _in_state(self, periods: Ints) -> Mask:
        """Which coordinates of each point are its state."""
        coordinates = np.arange(self.size)
        return (coordinates >= STATE) & (coordinates < STATE + SEASON + periods[:, None])
