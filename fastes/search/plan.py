"""The plan of a search: for each series, its windows, the weight of each in its score, and the forms that suit it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, offsets_of
from fastes.base.errors import option
from fastes.data.panel import Panel
from fastes.data.runs import gather
from fastes.data.windows import Windows
from fastes.results.metrics import naive_lags, naive_scales
from fastes.results.units import require_squares
from fastes.search.window_scoring import survey_windows
from fastes.smoothing.decomposition import has_two_seasons, seasonal_minimum
from fastes.smoothing.initial_states import Initialisation
from fastes.smoothing.inner_loops import ABSOLUTE, RELATIVE, SQUARED, SYMMETRIC
from fastes.smoothing.model import KINDS
from fastes.smoothing.model_checks import fail_unsuitable_series
from fastes.smoothing.recursion import ADD, MUL, NONE

Metric: TypeAlias = Literal["mae", "mse", "rmse", "mape", "smape", "wape", "mase"]
LOSSES = {
    "mae": ABSOLUTE,
    "mse": SQUARED,
    "rmse": SQUARED,
    "mape": RELATIVE,
    "smape": SYMMETRIC,
    "wape": ABSOLUTE,
    "mase": ABSOLUTE,
}
UNITS = {"mae": 1, "mse": 2, "rmse": 1}  # The power of the data's unit that a score carries.
NO_VOLUME = "only zeros in its test windows, where WAPE would divide by zero."


@dataclass(frozen=True)
class Plan:
    """A score is the sum over windows of weight times total loss (its root, for RMSE). Arrays have a row per series."""

    values: Floats
    offsets: Ints
    periods: Ints
    origins: Ints
    weights: Floats  # 0 for a window that is not scored.
    counts: Floats  # The values that each window scores.
    volumes: Floats  # The sum of their sizes.
    suits: Mask  # By kind of season.
    windows: Windows
    metric: str
    initial: Initialisation

    def take(self, series: Ints) -> "Plan":
        lengths = self.offsets[series + 1] - self.offsets[series]
        values, offsets = gather(self.values, self.offsets[series], lengths), offsets_of(lengths)
        by_window = self.origins[series], self.weights[series], self.counts[series], self.volumes[series]
        rows = self.periods[series], *by_window, self.suits[series]
        return Plan(values, offsets, *rows, self.windows, self.metric, self.initial)

    @cached_property
    def scored_windows(self) -> Ints:
        return (self.weights != 0).sum(axis=1)

    def work(self, series: Ints) -> Ints:
        """The steps that one set takes on each of these series."""
        steps = self.scored_windows * (self.windows.horizon + self.windows.train_size)
        return (steps if self.windows.train_size else steps + self.origins[:, -1])[series]

    def scales(self) -> Floats:
        """By series and window, the scale of MASE; 0 where there is none. A series has one lag for all its windows."""
        origins, starts, train_size = self.origins, self.offsets[:-1, None], self.windows.train_size
        lags = naive_lags(self.periods, train_size or first_origins(origins)).repeat(origins.shape[1])
        begins = starts + np.maximum(origins - train_size, 0) * bool(train_size)
        scales, _ = naive_scales(self.values, begins.ravel(), (starts + origins).ravel(), lags)
        return np.nan_to_num(scales).reshape(origins.shape)

    def pooled(self) -> "Plan":
        """With scores in units of each series' own scale. All its weights are 0 if it lacks one in some window."""
        if not (power := UNITS.get(self.metric)):
            return self
        scales, scored = self.scales(), self.weights > 0
        usable = scored & ~(scored & (scales == 0)).any(axis=1, keepdims=True)
        return replace(self, weights=np.divide(self.weights, scales**power, out=np.zeros_like(scales), where=usable))

    def squared(self) -> "Plan":
        """Scored by the mean squared error of all the same values."""
        weights = (self.weights > 0) / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        return replace(self, metric="mse", weights=weights)


def first_origins(origins: Ints) -> Ints:
    """Each series' earliest origin in use, or its last, which is 0, if there is none."""
    return origins[np.arange(len(origins)), (origins > 0).argmax(axis=1)]


def per_cent_of(volumes: Floats) -> Floats:
    """WAPE's weights. With no volume, a window is still run, but its score means nothing and must not be shown."""
    return 100 / np.where(volumes > 0, volumes, 1)


class Candidates(NamedTuple):
    """The models that a search tries, short of their parameters."""

    trends: tuple[int, ...]
    seasons: tuple[int, ...]
    season_asked: bool  # Whether a series that suits none of the seasons fails, rather than going without.
    initial: Initialisation

    def require_suitable(self, panel: Panel, periods: Ints) -> None:
        fail_unsuitable_series(panel, self.trends, self.seasons if self.season_asked else (), periods)


class Origins(NamedTuple):
    windows: Windows
    periods: Ints
    steps: Ints  # By series and window: the steps before its test block; 0 where the window does not fit.
    has_season: Mask  # The series that try one.


def place_windows(panel: Panel, windows: Windows, periods: Ints, candidates: Candidates) -> Origins:
    """Series with no room for a window fail. A season that was not asked for is tried wherever a window has room."""
    (trends, seasons, season_asked, initial), failures = candidates, panel.failures
    require_squares(panel, "a search")
    candidates.require_suitable(panel, periods)
    plain, seasonal = (1, 1) if initial.given else (2 if any(trends) else 1, seasonal_minimum(periods))
    least = np.full(len(panel), seasonal if season_asked and any(seasons) else plain)
    if windows.train_size and len(short := failures.among(least > windows.train_size)):
        failures.add(short, f"needs a {option('train_size')} of at least {{least}} for this model.", least=least[short])
    windows.require(panel, least, f", or {option('seasonal', None)}" * (season_asked and any(seasons)))
    room = windows.train_size or panel.lengths - windows.horizon
    has_season = (periods > 1 if initial.given else has_two_seasons(room, periods)) & any(seasons)
    return Origins(windows, periods, windows.origins(panel, np.where(has_season, seasonal, plain)), has_season)


def make_plan(
    panel: Panel, final: Panel, placed: Origins, candidates: Candidates, metric: str, is_pooled: bool
) -> tuple[Plan, Floats]:
    """The plan, and each series' score for repeating its last training value. Series that cannot be scored fail.

    `panel` has the values to score, and `final` those that the winners will forecast from. A form must suit both.
    In a pool, a series with no volume has no WAPE of its own, but its errors count towards the pool's.
    """
    (windows, periods, origins, has_season), failures = placed, panel.failures
    seasons, initial = candidates.seasons, candidates.initial
    if panel is not final:
        candidates.require_suitable(panel, periods)
    (counts, volumes, naive), zeros = np.empty((3, *origins.shape)), np.full(len(panel), -1)
    scoring = windows.horizon, windows.train_size, LOSSES[metric]
    survey_windows(
        panel.values, panel.offsets, origins, *scoring, counts=counts, volumes=volumes, naive=naive, zeros=zeros
    )
    weights, suits = np.zeros(counts.shape), np.zeros((len(panel), len(KINDS)), bool)
    plan = Plan(
        panel.values, panel.offsets, periods, origins, weights, counts, volumes, suits, windows, metric, initial
    )

    scored, scales = counts > 0, plan.scales() if metric == "mase" else 1
    _check_metric(panel, metric, scored, zeros, scales)
    has_score = volumes.any(axis=1) if metric == "wape" else failures.ok
    if metric == "wape" and not is_pooled:
        failures.add(failures.among(~has_score), f"has {NO_VOLUME} Use {option('metric', 'mae')}, or a pool.")
    scored &= failures.ok[:, None]
    if metric == "wape":
        weights[:] = scored * per_cent_of(volumes.sum(axis=1, keepdims=True))
    else:
        sizes, naive = (np.sqrt(counts), np.sqrt(naive)) if metric == "rmse" else (counts, naive)
        np.divide(1, sizes * scored.sum(axis=1, keepdims=True) * scales, out=weights, where=scored)
    suits[:, NONE], suits[:, ADD] = failures.ok, failures.ok & has_season
    suits[:, MUL] = MUL in seasons and suits[:, ADD] & panel.positive() & (panel is final or final.positive())
    return plan, np.where(failures.ok & has_score, (np.where(scored, naive, 0) * weights).sum(axis=1), np.nan)


def _check_metric(panel: Panel, metric: str, scored: Mask, zeros: Ints, scales: Floats | int) -> None:
    failures = panel.failures
    message = "has no value to score in any test window. Use more windows, or drop the missing values at its end."
    failures.add(failures.among(~scored.any(axis=1)), message)
    if metric == "mape" and len(series := failures.among(zeros >= 0)):
        message = f"is 0 at {{date}}, where MAPE would divide by zero. Use {option('metric', 'mae', 'wape', 'smape')}."
        failures.add(series, message, date=panel.date_text(series, zeros[series]))
    if metric == "mase":
        message = (
            "is constant, or repeats exactly, in a training window, so MASE has no scale. "
            f"Use {option('metric', 'mae')}."
        )
        failures.add(failures.among((scored & (scales == 0)).any(axis=1)), message)
