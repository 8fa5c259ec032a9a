"""Each verb's call beside its fastest peer's. A peer gets a Series or a long pandas table."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from peers import statsforecast, statsmodels_fit
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import acf

import fastes

HORIZON = 6


class Job(NamedTuple):
    data: object
    period: int
    shuffled: bool = False
    made: object = None  # What the verb's `prepare` returned.


class Verb(NamedTuple):
    ours: Callable
    peer: str
    theirs: Callable
    sample: int = 0  # The series on which to time a peer that works on one at a time; 0 for all.
    prepare: Callable = lambda job: None  # Makes a further input, outside the timing.


def grouped(job):
    """A Series as it is; else the sorted table's values, by series."""
    if isinstance(job.data, pd.Series):
        return job.data
    table = job.data.sort_values(["unique_id", "ds"]) if job.shuffled else job.data
    return table.groupby("unique_id", sort=False, observed=True).y


def cumulate(job):
    """Put the history's level where a difference is missing, and add up."""
    history, changes = grouped(job), job.made
    levels = changes.y.where(changes.y.notna(), getattr(history, "obj", history).to_numpy()[: len(changes)])
    return (
        levels.groupby(changes.unique_id, sort=False, observed=True).cumsum()
        if "unique_id" in changes
        else levels.cumsum()
    )


def split(job):
    if isinstance(y := grouped(job), pd.Series):
        return y[:-HORIZON].copy(), y[-HORIZON:].copy()
    late = y.cumcount(ascending=False) < HORIZON
    return y.obj[~late], y.obj[late]


def fill(job):
    return y.interpolate() if isinstance(y := grouped(job), pd.Series) else y.ffill()


def resample(job):
    if isinstance(job.data, pd.Series):
        return job.data.resample("QS").sum()
    return job.data.groupby(["unique_id", pd.Grouper(key="ds", freq="QS")], observed=True).y.sum()


def outliers(y, period):
    remainder = seasonal_decompose(y, period=period).resid
    return np.abs(remainder) > 5 * np.nanmedian(np.abs(remainder))


def evaluate(job):
    """The point measures that statsforecast's companion shares with `accuracy`."""
    losses, evaluation = (pytest.importorskip(f"utilsforecast.{name}") for name in ("losses", "evaluation"))
    scaled = [update_wrapper(partial(loss, seasonality=job.period), loss) for loss in (losses.mase, losses.rmsse)]
    plain = [losses.bias, losses.mse, losses.rmse, losses.mae, losses.mape, losses.smape]
    table, train = (each if "unique_id" in each else each.assign(unique_id=0) for each in (job.made, long(job.data)))
    return evaluation.evaluate(pd.DataFrame(table), plain + scaled, train_df=train)


def long(data):
    return data.rename_axis("ds").reset_index(name="y").assign(unique_id=0) if isinstance(data, pd.Series) else data


def each_series(function):
    return lambda job: [function(y.to_numpy(), job.period) for _, y in job.data.groupby("unique_id", observed=True).y]


def model(name, job):
    return statsforecast(name, job.period, "MS" if job.period == 12 else "h")


def forecasts(name, level=(80, 95)):
    return lambda job: model(name, job).forecast(df=job.data, h=HORIZON, level=level and list(level))


def seasonal(verb, *arguments, **options):
    return lambda job: verb(job.data, *arguments, period=job.period, **options)


def by_period(verb):
    return lambda job: verb(job.data, job.period)


def backtest(method):
    return seasonal(fastes.backtest, HORIZON, method, windows=2, n_jobs=1)


TOOLS = {
    "moving_average": Verb(
        by_period(fastes.moving_average), "pandas", lambda job: grouped(job).rolling(job.period).mean()
    ),
    "difference": Verb(by_period(fastes.difference), "pandas", lambda job: grouped(job).diff(job.period)),
    "undifference": Verb(
        lambda job: fastes.undifference(job.made, job.data),
        "pandas",
        cumulate,
        prepare=lambda job: fastes.difference(job.data),
    ),
    "split": Verb(lambda job: fastes.split(job.data, HORIZON), "pandas", split),
    "fill_missing": Verb(seasonal(fastes.fill_missing), "pandas", fill),
    "aggregate": Verb(lambda job: fastes.aggregate(job.data, "QS"), "pandas", resample),
    "decompose": Verb(
        seasonal(fastes.decompose),
        "statsmodels",
        each_series(lambda y, period: seasonal_decompose(y, period=period)),
        200,
    ),
    "find_outliers": Verb(seasonal(fastes.find_outliers), "statsmodels", each_series(outliers), 200),
    "replace_outliers": Verb(
        seasonal(fastes.replace_outliers),
        "statsmodels",
        each_series(lambda y, period: pd.Series(y).mask(outliers(y, period)).interpolate()),
        200,
    ),
    "acf": Verb(by_period(fastes.acf), "statsmodels", each_series(lambda y, period: acf(y, nlags=period)), 200),
    "ljung_box": Verb(
        by_period(fastes.ljung_box), "statsmodels", each_series(lambda y, period: acorr_ljungbox(y, [period])), 200
    ),
    "accuracy": Verb(lambda job: fastes.accuracy(job.made), "utilsforecast", evaluate, prepare=backtest("naive")),
    "seasonal_naive": Verb(
        seasonal(fastes.forecast, HORIZON, method="seasonal_naive"), "SeasonalNaive", forecasts("SeasonalNaive"), 1000
    ),
}
MODELS = {
    "forecast": Verb(seasonal(fastes.forecast, HORIZON, n_jobs=1), "Theta", forecasts("DynamicOptimizedTheta"), 10),
    "backtest": Verb(
        backtest("blend"),
        "Theta",
        lambda job: model("DynamicOptimizedTheta", job).cross_validation(HORIZON, job.data, 2, HORIZON),
        10,
    ),
    "grid_search": Verb(
        lambda job: seasonal(fastes.grid_search, HORIZON, alpha=[0.1, 0.3, 0.6], n_jobs=1)(job).forecast(),
        "statsmodels fit",
        each_series(lambda y, period: statsmodels_fit(y, "add", period)),
        10,
    ),
    "ses": Verb(
        lambda job: fastes.ses(job.data, n_jobs=1).forecast(HORIZON, None),
        "statsforecast",
        forecasts("SimpleExponentialSmoothingOptimized", None),
        1000,
    ),
    "holt": Verb(lambda job: fastes.holt(job.data, n_jobs=1).forecast(HORIZON), "statsforecast", forecasts("Holt"), 10),
    "holt_winters": Verb(
        lambda job: seasonal(fastes.holt_winters, seasonal="mul", n_jobs=1)(job).summary,
        "statsmodels",
        each_series(lambda y, period: statsmodels_fit(y, "mul", period)),
        10,
    ),
    "ets": Verb(lambda job: seasonal(fastes.ets, n_jobs=1)(job).forecast(HORIZON), "AutoETS", forecasts("AutoETS"), 10),
}
VERBS = TOOLS | MODELS
