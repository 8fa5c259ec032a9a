"""The same jobs done without fastes."""

import warnings

import holidays
import numpy as np
import pandas as pd
import pytest
from numba import njit
from statsmodels.tsa.holtwinters import ExponentialSmoothing


@njit(nogil=True, error_model="numpy", fastmath={"contract"}, cache=True)
def scalar_sweep(y, level0, trend0, season0, multiplicative, grid, origins, horizon, train_size):
    """Damped Holt-Winters MAE for each row of the grid, one set at a time. One pass serves all expanding windows."""
    period, scores, season = len(season0), np.empty(len(grid)), np.empty(len(season0))
    for row in range(len(grid)):
        alpha, beta, gamma, phi = grid[row, 0], grid[row, 0] * grid[row, 1], grid[row, 2], grid[row, 3]
        level, trend, total, done, phase = level0, trend0, 0.0, 0, 0
        for origin in origins:
            if train_size or not done:
                level, trend, done, phase = level0, trend0, origin - train_size if train_size else 0, 0
                for k in range(period):
                    season[k] = season0[k]
            for value in y[done:origin]:
                base = level + phi * trend
                if multiplicative:
                    relative = value / (base * season[phase]) - 1
                    error = relative * base
                    season[phase] += gamma * relative * season[phase]
                else:
                    error = value - season[phase] - base
                    season[phase] += gamma * error
                level, trend = base + alpha * error, phi * trend + beta * error
                phase = phase + 1 if phase + 1 < period else 0
            done, path, slope, ahead = origin, level, trend, phase
            for value in y[origin : origin + horizon]:
                slope *= phi
                path += slope
                total += abs(value - (path * season[ahead] if multiplicative else path + season[ahead]))
                ahead = ahead + 1 if ahead + 1 < period else 0
        scores[row] = total / (len(origins) * horizon)
    return scores


def statsmodels_backtest(y, trend, seasonal, initial, rates, origins, horizon, train_size=0):
    """One set's MAE, with known start values and no estimation."""
    errors = []
    for origin in origins:
        model = ExponentialSmoothing(
            y[origin - train_size if train_size else 0 : origin], trend=trend, damped_trend=rates[3] < 1,
            seasonal=seasonal, seasonal_periods=len(initial["season"]), initialization_method="known",
            initial_level=initial["level"], initial_trend=initial["trend"], initial_seasonal=initial["season"],
        )  # fmt: skip
        errors.append(np.abs(model.fit(*rates, optimized=False).forecast(horizon) - y[origin : origin + horizon]))
    return np.mean(errors)


def statsmodels_fit(y, seasonal, period):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ExponentialSmoothing(y, trend="add", seasonal=seasonal, seasonal_periods=period).fit()


def chronos():
    """The pipeline of Chronos-2, on one core. Its weights are downloaded on first use."""
    library = pytest.importorskip("chronos")
    import torch

    torch.set_num_threads(1)
    return library.Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos_inputs(history, plan, spec, context):
    """For each series: its last `context` points and its regressors, with a flag for the steps that hold a holiday."""

    def covariates(rows):
        columns = {name: rows[name].to_numpy() for name in spec["regressors"]}
        columns = {name: x.astype(str if x.dtype == object else float) for name, x in columns.items()}
        if spec["holidays"]:
            country, _, region = spec["holidays"].partition("-")
            days = pd.to_datetime(list(holidays.country_holidays(country, region or None, set(rows.ds.dt.year))))
            begins = rows.ds.dt.normalize()
            ends = rows.ds + pd.tseries.frequencies.to_offset(spec["step"])
            columns["holiday"] = 1.0 * (days.sort_values().searchsorted(begins) < days.sort_values().searchsorted(ends))
        return columns

    plans = plan.groupby("unique_id")
    return [
        {
            "target": rows.y.to_numpy(float, copy=True),
            "past_covariates": covariates(rows),
            "future_covariates": covariates(plans.get_group(name)),
        }
        for name, rows in history.groupby("unique_id").tail(context).groupby("unique_id")
    ]


def statsforecast(model, period, freq=1):
    """A StatsForecast of one model, by name, on one core."""
    library = pytest.importorskip("statsforecast")
    from statsforecast import models

    options = {} if model.startswith("Simple") or model == "Holt" else {"season_length": period}
    return library.StatsForecast([getattr(models, model)(**options)], freq, fallback_model=models.Naive())


def augurs_mstl(y, period, horizon):
    model = pytest.importorskip("augurs").MSTL.ets([period])
    model.fit(y)
    return model.predict(horizon, 0.95).point()


def smooth_es(y, period, horizon):
    model = pytest.importorskip("smooth").ES(lags=[period]).fit(y)
    return np.asarray(model.predict(horizon, interval="approximate").mean)
