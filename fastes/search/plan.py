"""The plan of a search: for each series, its windows, the weight of each in its score, and the forms that suit it."""

from dataclasses import dataclass, replace

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, offsets_of
from fastes.data.panel import Panel
from fastes.data.runs import gather
from fastes.data.windows import Windows
from fastes.smoothing.initial import Initial
from fastes.smoothing.losses import ABSOLUTE, RELATIVE, SQUARED, SYMMETRIC, survey_windows
from fastes.smoothing.model import check_suits
from fastes.smoothing.recursion import MUL, NONE

LOSSES = {"mae": ABSOLUTE, "mse": SQUARED, "rmse": SQUARED, "mape": RELATIVE, "smape": SYMMETRIC, "mase": ABSOLUTE}
UNITS = {"mae": 1, "mse": 2, "rmse": 1}  # The power of the data's unit that a score carries.


@dataclass(frozen=True)
class Plan:
    """A score is the sum over windows of weight times total loss (its root, for RMSE). Arrays have a row per series."""

    values: Floats
    offsets: Ints
    periods: Ints
    origins: Ints
    weights: Floats  # 0 for a window that is not scored.
    counts: Floats  # The values that each window scores.
    suits: Mask  # By kind of season.
    windows: Windows
    metric: str
    initial: Initial
    convention: int

    def take(self, series: Ints) -> "Plan":
        lengths = self.offsets[series + 1] - self.offsets[series]
        values, offsets = gather(self.values, self.offsets[series], lengths), offsets_of(lengths)
        rows = self.periods[series], self.origins[series], self.weights[series], self.counts[series], self.suits[series]
        return Plan(values, offsets, *rows, self.windows, self.metric, self.initial, self.convention)

    def work(self, series: Ints) -> Ints:
        """The steps that one set takes on each of these series."""
        used, windows = np.count_nonzero(self.weights[series], axis=1), self.windows
        return used * (windows.horizon + windows.train_size) + self.origins[series, -1] * (windows.train_size == 0)


@dataclass(frozen=True)
class Yardsticks:
    naive: Floats  # Each series' score for repeating the last training value.
    pooled: Plan  # The plan with scores in units of each series' own scale; all weights are 0 if it has none.


def make_plan(
    panel: Panel,
    windows: Windows,
    periods: Ints,
    kinds: tuple[tuple[int, ...], tuple[int, ...]],
    season_asked: bool,
    metric: str,
    initial: Initial,
    convention: int,
) -> tuple[Plan, Yardsticks]:
    """Series that cannot be scored fail. A season that was not asked for is tried wherever a window has room for it."""
    (trends, seasons), failures = kinds, panel.failures
    check_suits(panel, trends, seasons, periods, season_asked)
    plain, seasonal = (1, np.ones_like(periods)) if initial.given else (2 if any(trends) else 1, 2 * periods)
    least = seasonal if season_asked and any(seasons) else np.full(len(panel), plain)
    if len(short := failures.among(least > (windows.train_size or np.inf))):
        failures.add(short, "needs a train_size of at least {least} for this model.", least=least[short])
    windows.require(panel, least, ", or seasonal=None" * (season_asked and any(seasons)))
    room = windows.train_size or panel.lengths - windows.horizon
    has_season = (periods > 1) & (seasonal <= room) & any(seasons)
    origins = windows.origins(panel, np.where(has_season, seasonal, plain))

    first_training = windows.train_size or origins.min(axis=1, where=origins > 0, initial=len(panel.values))
    lags = np.where((periods > 0) & (periods < first_training), periods, 1)
    (counts, naive, scales), zeros = np.empty((3, *origins.shape)), np.full(len(panel), -1)
    scoring = windows.horizon, windows.train_size, LOSSES[metric]
    survey_windows(
        panel.values, panel.offsets, origins, lags, *scoring, counts=counts, naive=naive, scales=scales, zeros=zeros
    )
    scored = counts > 0
    unscaled = (scored & (scales == 0)).any(axis=1)
    _check_metric(panel, metric, scored, zeros, unscaled)

    scored &= failures.ok[:, None]
    sizes, naive = (np.sqrt(counts), np.sqrt(naive)) if metric == "rmse" else (counts, naive)
    divisors = sizes * scored.sum(axis=1, keepdims=True) * (scales if metric == "mase" else 1)
    weights = np.divide(1, divisors, out=np.zeros_like(counts), where=scored)
    suits = np.ones((len(panel), MUL + 1), bool) & failures.ok[:, None]
    suits[:, NONE + 1 :] &= has_season[:, None]
    if MUL in seasons:
        suits[:, MUL] &= panel.first_not_positive() == panel.lengths
    plan = Plan(
        panel.values, panel.offsets, periods, origins, weights, counts, suits, windows, metric, initial, convention
    )
    if power := UNITS.get(metric, 0):
        pooled = np.divide(weights, scales**power, out=np.zeros_like(counts), where=scored & ~unscaled[:, None])
    naive = np.where(failures.ok, (np.where(scored, naive, 0) * weights).sum(axis=1), np.nan)
    return plan, Yardsticks(naive, replace(plan, weights=pooled) if power else plan)


def _check_metric(panel: Panel, metric: str, scored: Mask, zeros: Ints, unscaled: Mask) -> None:
    failures = panel.failures
    message = "has no value to score in any test window. Use more windows, or drop the missing values at its end."
    failures.add(failures.among(~scored.any(axis=1)), message)
    if metric == "mape" and len(series := failures.among(zeros >= 0)):
        message = 'is 0 at {date}, where MAPE would divide by zero. Use metric="mae" or "smape".'
        failures.add(series, message, date=panel.date_text(series, zeros[series]))
    if metric == "mase":
        message = 'is constant, or repeats exactly, in a training window, so MASE has no scale. Use metric="mae".'
        failures.add(failures.among(unscaled), message)
