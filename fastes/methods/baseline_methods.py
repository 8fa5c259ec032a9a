"""The baseline methods: naive, seasonal naive, mean, drift and moving average.

Each forecasts a constant plus a weighted sum of earlier values, so one `LagModel` serves them all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastes.base.arguments import Weights
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.checks import MAX_CELLS, as_numbers, whole_number
from fastes.base.errors import invalid
from fastes.data.covariates import Future
from fastes.data.failures import first_reason
from fastes.data.panel import Panel
from fastes.methods.baseline_kernels import find_means_and_slopes, forecast_from_lags
from fastes.results.distribution import Distribution, Normal
from fastes.results.method import Fitted, Options, required_periods
from fastes.results.units import at_any_scale

DEFAULT_WINDOW = 3  # Of a moving average, for a series with no season.


@dataclass(frozen=True)
class LagModel:
    """y[t] = constant + sum of weight * y[t - lag], for some of a panel's series."""

    series: Ints  # Those that it applies to.
    lags: Ints  # Rising.
    weights: Floats  # One row, or a row for each series of the panel.


@dataclass(frozen=True)
class LagModels:
    """The lag models that cover a panel between them."""

    panel: Panel
    models: list[LagModel]
    constants: Floats  # By series.

    @classmethod
    def on(cls, panel: Panel, models: list[LagModel], constants: Floats | float = 0.0) -> "LagModels":
        return cls(panel, models, constants + np.zeros(len(panel)))

    def project(self, horizon: int) -> Floats:
        """The forecasts, their variances and the psi weights, each of shape (series, step)."""
        return self._run(horizon, np.empty(0))

    def one_step(self) -> Floats:
        fitted = np.full(len(self.panel.values), np.nan)
        self._run(1, fitted)
        return fitted

    def _run(self, horizon: int, fitted: Floats) -> Floats:
        panel, found = self.panel, np.full((3, len(self.panel), horizon), np.nan)
        outputs = {"points": found[0], "variances": found[1], "psi_weights": found[2], "fitted": fitted}
        work = np.empty(panel.lengths.max() + horizon)
        for model in self.models:
            inputs = panel.values, panel.offsets, model.series, model.lags, model.weights, self.constants
            forecast_from_lags(*inputs, **outputs, work=work)
        return found


@dataclass(frozen=True)
class Baseline(Fitted):
    models: LagModels
    columns: dict[str, Any] = field(default_factory=dict)  # Of the summary.
    # An estimated constant multiplies the variance h steps ahead by inflation + growth * h.
    inflation: Floats = field(default_factory=lambda: np.ones(1))
    growth: Floats = field(default_factory=lambda: np.zeros(1))

    def predict(self, future: Future) -> Distribution:
        points, variances, psi_weights = self.models.project(future.horizon)
        variances *= self.inflation[:, None] + self.growth[:, None] * np.arange(1, future.horizon + 1)
        return Normal(points, variances, psi_weights)

    def one_step(self, chosen: Mask) -> Floats:
        return self.models.one_step()

    def details(self) -> dict[str, Any]:
        return {"period": 1, **self.columns}


@at_any_scale()
def naive(panel: Panel, options: Options) -> Fitted:
    return Baseline(LagModels.on(panel, [_repeat_lag(panel.failures.ok, 1)]))


@at_any_scale()
def seasonal_naive(panel: Panel, options: Options) -> Fitted:
    periods = required_periods(panel, options)
    short = panel.lengths < periods
    lags = np.where(short, 1, periods) * panel.failures.ok
    models = [_repeat_lag(lags == lag, lag) for lag in np.unique(lags[lags > 0])]
    reasons = first_reason((short, "It is shorter than one season, so the last value is repeated."))
    return Baseline(LagModels.on(panel, models), {"period": lags, "reason": reasons})


@at_any_scale()
def mean(panel: Panel, options: Options) -> Fitted:
    counts, means, _ = summarise_series(panel)
    model = LagModel(np.flatnonzero(panel.failures.ok), np.empty(0, np.int64), np.empty((1, 0)))
    return Baseline(LagModels.on(panel, [model], means), inflation=(counts + 1) / np.maximum(counts - 1, 1))


@at_any_scale()
def drift(panel: Panel, options: Options) -> Fitted:
    counts, _, drifts = summarise_series(panel)
    changes = np.maximum(counts - 1, 1)
    growth = 1 / np.maximum(changes - 1, 1)
    models = LagModels.on(panel, [_repeat_lag(panel.failures.ok, 1)], drifts)
    return Baseline(models, inflation=changes * growth, growth=growth)


@at_any_scale()
def moving_average(panel: Panel, options: Options, window: int | None = None, weights: Weights | None = None) -> Fitted:
    """Each forecast is fed back as a value for the next step's average. The default window is one season."""
    ok, periods = panel.failures.ok, panel.periods(options.period)
    if weights is None:
        windows = np.where(periods > 1, periods, DEFAULT_WINDOW)
        windows = windows if window is None else np.full(len(panel), whole_number("window", window))
        short, sizes = panel.lengths < windows, np.minimum(windows, panel.lengths) * ok
        models = [
            LagModel(np.flatnonzero(sizes == size), np.arange(1, size + 1), np.full((1, size), 1 / size))
            for size in np.unique(sizes[sizes > 0])
        ]
        reasons = first_reason((short, "It is shorter than the window, so all its values are averaged."))
    else:
        lags, shares = parse_lag_weights(weights, center=False)
        lags = lags if isinstance(weights, Mapping) else lags + 1
        if window is not None or lags[0] < 1:
            raise ValueError("Give either window, or weights at lags of 1 or more, such as {1: 0.7, 12: 0.3}.")
        short = panel.lengths < lags[-1]
        models = [LagModel(np.flatnonzero(ok & ~short), lags, shares[None]), _repeat_lag(ok & short, 1)]
        reasons = first_reason((short, "It is shorter than the longest lag, so the last value is repeated."))
    return Baseline(LagModels.on(panel, models), {"reason": reasons})


def _repeat_lag(chosen: Mask, lag: int) -> LagModel:
    """The model y[t] = y[t - lag]."""
    return LagModel(np.flatnonzero(chosen), np.array([lag]), np.ones((1, 1)))


def summarise_series(panel: Panel) -> Floats:
    """Each series' number of values, its mean, and its slope from end to end."""
    found = np.empty((3, len(panel)))
    find_means_and_slopes(panel.values, panel.offsets, counts=found[0], means=found[1], drifts=found[2])
    return found


def parse_lag_weights(weights: Weights, center: bool) -> tuple[Ints, Floats]:
    """Parse `weights=` into the sorted lags that have any weight, and their shares of the total."""
    if isinstance(weights, Mapping):
        if center:
            raise ValueError("Weights given by lag say where they lie. Leave out center.")
        lags = np.array([whole_number("A lag", lag, -MAX_CELLS) for lag in weights], np.int64)
        shares = as_numbers("weights", list(weights.values()))
    else:
        shares = as_numbers("weights", weights)
        if center and len(shares) % 2 == 0:
            raise ValueError(f"{len(shares)} weights have no centre. Give an odd number, or use {{lag: weight}}.")
        lags = np.arange(len(shares))[::-1] - (len(shares) // 2 if center else 0)
    if not np.isfinite(shares).all() or abs(shares.sum()) <= 1e-12 * np.abs(shares).sum():
        raise invalid("weights", f"must be finite and must not add up to zero; got {weights!r}.")
    order = np.argsort(lags)
    order = order[shares[order] != 0]
    return lags[order], shares[order] / shares.sum()
