"""Methods that run Python once per series: a user's own function, and statsmodels for comparison."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fastes.base import parallel
from fastes.base.arguments import Numbers
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import choose_wording, import_extra
from fastes.data.covariates import Future
from fastes.data.panel import Panel
from fastes.results.distribution import Distribution, Normal, Points
from fastes.results.method import Fitted, Options, up_to
from fastes.results.season import find_season
from fastes.smoothing.decomposition import has_two_seasons

WORK_PER_SERIES = 4e7  # In lane-steps: ten milliseconds, as a guess.
Function: TypeAlias = Callable[[Floats, int], Numbers]  # From a series and a horizon to its forecasts.
Forecaster: TypeAlias = Callable[[Floats, int], Floats]  # From a series and its period to rows of `Outside.found`.


@dataclass(frozen=True)
class Outside(Fitted):
    found: Floats  # The forecasts by series and step; then, if known, their variances and the psi weights to a shock.
    periods: Ints
    size: int  # Of the panel's values.
    means_up_to: Callable[[int], Floats] | None = None  # Fits again for another horizon. None if it has no season.

    def predict(self, future: Future) -> Distribution:
        found = up_to(future.horizon, self.found)
        return Normal(*found) if len(found) > 1 else Points(*found)

    def one_step(self, chosen: Mask) -> Floats:
        return np.full(self.size, np.nan)

    def season(self, future: Future) -> Floats:
        if self.means_up_to is None:
            return np.zeros((len(self.periods), future.horizon))
        return find_season(self.means_up_to, self.periods, future.horizon)

    def details(self) -> dict[str, Any]:
        return {"period": self.periods}


def from_function(function: Function, name: str, panel: Panel, options: Options) -> Fitted:
    """`function(y, horizon)` gets a copy of one series' values, and returns its forecasts."""
    return _each_series(partial(_call, function, options.horizon), 1, name, panel, options)


def statsmodels(panel: Panel, options: Options) -> Fitted:
    """Its ETSModel with a damped additive trend, and an additive season where there are two of them."""
    import_extra("statsmodels.tsa.exponential_smoothing.ets", "statsmodels", 'The method "statsmodels"')

    def fit(panel: Panel, horizon: int) -> Outside:
        with warnings.catch_warnings(action="ignore"):
            forecaster = partial(_statsmodels, horizon)
            return _each_series(forecaster, 3, "statsmodels", panel, replace(options, horizon=horizon))

    def seasonal_means(steps: int) -> Floats:
        return fit(panel.only(has_two_seasons(panel.lengths, panel.periods(options.period))), steps).found[0]

    return replace(fit(panel, options.horizon), means_up_to=seasonal_means)


def _call(function: Function, horizon: int, y: Floats, _: int) -> Floats:
    points = np.asarray(function(y, horizon), float)
    if points.size not in (1, horizon):
        raise ValueError(f"it returned {points.size} values for a horizon of {horizon}")
    return points.reshape(1, -1)


def _statsmodels(horizon: int, y: Floats, period: int) -> Floats:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    if np.isnan(y).any():
        raise ValueError("it takes no missing values" + choose_wording("; see fastes.fill_missing", command=""))
    season = {"seasonal": "add", "seasonal_periods": period} if has_two_seasons(len(y), period) else {}
    fit = ETSModel(pd.Series(y), trend="add", damped_trend=True, **season).fit(disp=False)
    future = fit.get_prediction(len(y), len(y) + horizon - 1)
    variances = np.asarray(future.forecast_variance)
    psi_weights = (
        np.sqrt(np.diff(variances, prepend=0).clip(0) / variances[0]) if variances[0] > 0 else np.ones(horizon)
    )
    return np.vstack([future.predicted_mean, variances, psi_weights])


def _each_series(forecaster: Forecaster, rows: int, name: str, panel: Panel, options: Options) -> Outside:
    periods, work = panel.periods(options.period), WORK_PER_SERIES * panel.failures.ok
    runs, found, errors = parallel.split_work(work), np.full((rows, len(panel), options.horizon), np.nan), {}
    tasks = (partial(_attempt, forecaster, *panel.slice(a, b), periods[a:b]) for a, b in runs)
    # Python code gains nothing from threads, and may not be safe in them, so only a configured backend shares it out.
    results = parallel.run_tasks(tasks, len(runs), work.sum(), options.n_jobs, threads=False)
    for series, result in enumerate(each for run in results for each in run):
        if isinstance(result, str):
            errors[series] = result
        else:
            found[:, series] = result
    failed = np.array(list(errors), np.int64)
    panel.failures.add(failed, "failed in {name}: {error}", name=[name] * len(failed), error=errors.values())
    return Outside(found, periods, len(panel.values))


def _attempt(forecaster: Forecaster, values: Floats, offsets: Ints, periods: Ints) -> list[Floats | str]:
    results: list[Floats | str] = []
    for (begin, end), period in zip(pairwise(offsets), periods.tolist(), strict=True):
        try:
            results.append(forecaster(values[begin:end].copy(), period) if end > begin else "it has no values")
        except Exception as error:
            results.append(f"{type(error).__name__}: {error}")
    return results
