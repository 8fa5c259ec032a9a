"""Every verb through every interface, small and large, beside its fastest peer.

A peer gets the data in the form that suits it best: a Series, or a long pandas table, which it must sort if the rows
are shuffled. Peers that work series by series are timed on a sample, or on the head of a long series, and scaled up.
"""

import re
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inputs import sample, seasonal
from peers import statsforecast, statsmodels_fit
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import acf
from timing import best_time, shown, times

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
HORIZON, PEER_POINTS = 6, 5000


@cache
def prepared(case):
    """What fastes gets, what its peer gets, and the period."""
    size, form = case.split(", ")
    if "points" in size:
        length = int(size.split()[0].replace("1M", "1000000"))
        period, freq = (168, "h") if length > 1000 else (12, "MS")
        series = pd.Series(seasonal(length, period), pd.date_range("1990", periods=length, freq=freq))
        return series.to_numpy() if form == "array" else series, series, period
    count, random = int(size.split()[0].replace("k", "000")), np.random.default_rng(0)
    table = fastes.datasets.skus(count, 96)
    table = table.astype({"unique_id": str}) if form == "string ids" else table
    table = table.assign(ds=np.tile(pd.date_range("2015", periods=96, freq="MS"), count), y=table.y + 1.0)
    if form == "messy":  # Ragged, shuffled, and with missing values.
        table = table[np.tile(np.arange(96), count) >= random.integers(0, 40, count).repeat(96)].sample(
            frac=1, random_state=0
        )
        table = table.assign(y=table.y.mask(random.random(len(table)) < 0.01)).reset_index(drop=True)
    forms = {
        "wide": lambda: table.pivot(index="ds", columns="unique_id", values="y"),
        "Polars": lambda: pl.from_pandas(table),
    }
    return forms.get(form, lambda: table)(), table, 12


def grouped(data, messy):
    """A Series as it is; else the sorted table's values, by series."""
    if isinstance(data, pd.Series):
        return data
    return (data.sort_values(["unique_id", "ds"]) if messy else data).groupby("unique_id", sort=False, observed=True).y


def long(data):
    return data.rename_axis("ds").reset_index(name="y").assign(unique_id=0) if isinstance(data, pd.Series) else data


def each_series(function):
    return lambda data, period: [function(y.to_numpy(), period) for _, y in data.groupby("unique_id", observed=True).y]


def theta(data, period):
    return statsforecast("DynamicOptimizedTheta", period, "MS" if period == 12 else "h")


def interpolate(y):
    return y.interpolate() if isinstance(y, pd.Series) else y.ffill()


def resample(data):
    if isinstance(data, pd.Series):
        return data.resample("QS").sum()
    return data.groupby(["unique_id", pd.Grouper(key="ds", freq="QS")], observed=True).y.sum()


def split(y):
    if isinstance(y, pd.Series):
        return y[:-HORIZON].copy(), y[-HORIZON:].copy()
    late = y.cumcount(ascending=False) < HORIZON
    return y.obj[~late], y.obj[late]


def outliers(y, period):
    remainder = seasonal_decompose(y, period=period).resid
    return np.abs(remainder) > 5 * np.nanmedian(np.abs(remainder))


# Our call; the peer's name; its call on all the data, or on a sample.
TABLE_VERBS = {
    "moving_average": (
        lambda data, period: fastes.moving_average(data, period),
        lambda y, period: y.rolling(period).mean(),
    ),
    "difference": (fastes.difference, lambda y, period: y.diff(period)),
    "difference and back": (
        lambda data, _: fastes.undifference(fastes.difference(data), data),
        lambda y, _: (y.diff(), y.cumsum()),
    ),
    "split": (lambda data, _: fastes.split(data, HORIZON), lambda y, _: split(y)),
    "fill_missing": (lambda data, period: fastes.fill_missing(data, period=period), lambda y, _: interpolate(y)),
    "aggregate": (lambda data, _: fastes.aggregate(data, "QS"), None),
}
SERIES_VERBS = {
    "forecast": (
        lambda data, period: fastes.forecast(data, HORIZON, period=period, n_jobs=1).table,
        "Theta",
        lambda data, period: theta(data, period).forecast(df=data, h=HORIZON, level=[80, 95]),
    ),
    "backtest": (
        lambda data, period: fastes.accuracy(
            fastes.backtest(data, HORIZON, "blend", windows=2, period=period, n_jobs=1)
        ),
        "Theta",
        lambda data, period: theta(data, period).cross_validation(HORIZON, data, 2, HORIZON),
    ),
    "grid_search": (
        lambda data, period: fastes.grid_search(
            data, HORIZON, period=period, alpha=[0.1, 0.3, 0.6], n_jobs=1
        ).forecast(),
        "statsmodels fit",
        each_series(lambda y, period: statsmodels_fit(y, "add", period)),
    ),
    "holt_winters": (
        lambda data, period: fastes.holt_winters(data, seasonal="mul", period=period, n_jobs=1).summary,
        "statsmodels",
        each_series(lambda y, period: statsmodels_fit(y, "mul", period)),
    ),
    "ets": (
        lambda data, period: fastes.ets(data, period=period, n_jobs=1).forecast(HORIZON).table,
        "AutoETS",
        lambda data, period: statsforecast("AutoETS", period, "MS" if period == 12 else "h").forecast(
            df=data, h=HORIZON, level=[80, 95]
        ),
    ),
    "decompose": (
        lambda data, period: fastes.decompose(data, period=period),
        "statsmodels",
        each_series(lambda y, period: seasonal_decompose(y, period=period)),
    ),
    "find_outliers": (
        lambda data, period: fastes.find_outliers(data, period=period),
        "statsmodels",
        each_series(outliers),
    ),
    "replace_outliers": (
        lambda data, period: fastes.replace_outliers(data, period=period),
        "statsmodels",
        each_series(lambda y, period: pd.Series(y).mask(outliers(y, period)).interpolate()),
    ),
    "acf": (
        lambda data, period: fastes.acf(data, period),
        "statsmodels",
        each_series(lambda y, period: acf(y, nlags=period)),
    ),
    "ljung_box": (
        lambda data, period: fastes.ljung_box(data, period),
        "statsmodels",
        each_series(lambda y, period: acorr_ljungbox(y, [period])),
    ),
}
SLOW = {"forecast", "backtest", "grid_search", "holt_winters", "ets"}
CASES = [
    "48 points, array", "48 points, Series", "1M points, array", "1M points, Series", "1k series, long",
    "1k series, wide", "1k series, Polars", "1k series, messy", "10k series, long", "100k series, long",
    "100k series, string ids",
    "100k series, wide", "100k series, Polars", "100k series, messy",
]  # fmt: skip


@cache
def peer_time(case, verb):
    _, data, period = prepared(case)
    if verb in TABLE_VERBS:
        peer = TABLE_VERBS[verb][1]
        return "pandas", best_time(lambda: peer(grouped(data, "messy" in case), period) if peer else resample(data))
    (_, name, peer), (some, factor) = SERIES_VERBS[verb], sample(long(data), 10 if verb in SLOW else 200)
    if verb in SLOW and len(some) > PEER_POINTS:
        some, factor = some.head(PEER_POINTS), len(some) / PEER_POINTS
    some = some.sort_values(["unique_id", "ds"]).ffill().bfill()  # These peers take no missing values.
    return name, best_time(lambda: peer(some, period)) * factor


@pytest.mark.parametrize("verb", [*TABLE_VERBS, *SERIES_VERBS])
@pytest.mark.parametrize("case", CASES)
def test_interface(case, verb, ours, row):
    if (verb == "aggregate" and "array" in case) or (verb in SLOW - {"forecast"} and "100k" in case):
        pytest.skip("An array has no dates to aggregate, and 100,000 fits or searches would take minutes each time.")
    (data, _, period), call = prepared(case), (TABLE_VERBS | SERIES_VERBS)[verb][0]
    name, slow = peer_time(re.sub("wide|Polars", "long", case).replace("array", "Series"), verb)
    seconds = ours(lambda: call(data, period))
    row(
        f"Every verb: time, and ratio to its peer, on {case.split(', ')[0]}",
        verb=f"{verb} / {name}",
        **{case.split(", ")[1]: f"{shown(seconds)}, {times(slow / seconds)}"},
    )
