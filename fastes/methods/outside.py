"""Methods that run Python once per series: a user's own function, and statsmodels for comparison."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from fastes.base import parallel
from fastes.base.arrays import Floats, Ints
from fastes.base.extras import extra
from fastes.data.panel import Panel
from fastes.results.forecast import Outcome, blank_bands
from fastes.results.method import Request

WORK_PER_SERIES = 4e7  # In lane-steps: ten milliseconds, as a guess.
Forecaster = Callable[[Floats, int], Any]  # From a series and its period to its bands, or just the first of them.


def from_function(function: Callable[[Floats, int], Any], name: str, panel: Panel, request: Request) -> Outcome:
    """`function(y, horizon)` gets a copy of one series' values, and returns its forecasts."""
    return replace(_each_series(partial(_call, function, request.horizon), name, panel, request), has_bounds=False)


def statsmodels(panel: Panel, request: Request) -> Outcome:
    """Its ETSModel with a damped additive trend, and an additive season where there are two of them."""
    extra("statsmodels.tsa.exponential_smoothing.ets", "statsmodels", 'The method "statsmodels"')
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _each_series(partial(_statsmodels, request.horizon, request.levels), "statsmodels", panel, request)


def _call(function: Callable[[Floats, int], Any], horizon: int, y: Floats, _: int) -> Floats:
    points = np.asarray(function(y, horizon), float)
    if points.size not in (1, horizon):
        raise ValueError(f"it returned {points.size} values for a horizon of {horizon}")
    return points.reshape(1, -1)


def _statsmodels(horizon: int, levels: list[float], y: Floats, period: int) -> Floats:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    if np.isnan(y).any():
        raise ValueError("it takes no missing values; see fastes.fill_missing")
    season = {"seasonal": "add", "seasonal_periods": period} if 1 < period <= len(y) // 2 else {}
    fit = ETSModel(pd.Series(y), trend="add", damped_trend=True, **season).fit(disp=False)
    future = fit.get_prediction(len(y), len(y) + horizon - 1)
    return np.vstack([future.predicted_mean, *(np.transpose(future.pred_int(1 - level / 100)) for level in levels)])


def _each_series(forecaster: Forecaster, name: str, panel: Panel, request: Request) -> Outcome:
    periods, work = panel.periods(request.period), WORK_PER_SERIES * panel.failures.ok
    runs, bands, errors = parallel.runs(work), blank_bands(len(panel), request.horizon, request.levels), {}
    tasks = (partial(_attempt, forecaster, *panel.slice(a, b), periods[a:b]) for a, b in runs)
    # Python code gains nothing from threads, and may not be safe in them, so only a configured backend shares it out.
    results = parallel.perform(tasks, len(runs), work.sum(), request.n_jobs, threads=False)
    for series, result in enumerate(each for run in results for each in run):
        if isinstance(result, str):
            errors[series] = result
        else:
            bands[: len(result), series] = result
    failed = np.array(list(errors), np.int64)
    panel.failures.add(failed, "failed in {name}: {error}", name=[name] * len(failed), error=errors.values())
    return Outcome(bands, lambda: {"method": name, "period": periods}, lambda _: np.full(len(panel.values), np.nan))


def _attempt(forecaster: Forecaster, values: Floats, offsets: Ints, periods: Ints) -> list[Floats | str]:
    results: list[Floats | str] = []
    for (begin, end), period in zip(pairwise(offsets), periods.tolist(), strict=True):
        try:
            results.append(forecaster(values[begin:end].copy(), period) if end > begin else "it has no values")
        except Exception as error:
            results.append(f"{type(error).__name__}: {error}")
    return results
