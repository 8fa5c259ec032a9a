"""The command `compile`: fill the cache of compiled code, by giving every kernel a little work."""

import warnings
from collections.abc import Callable
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa

import fastes
from fastes.cli.options import METHOD_NAMES
from fastes.jit.caching import UNSAVED
from fastes.partitioned.pieces import hash_rows


def compile_all(n_jobs: int) -> None:
    """The jobs run in processes, since numba compiles one function at a time in each."""
    searches = [partial(_search, metric) for metric in ("mae", "mse", "mape", "smape")]  # One for each kind of loss.
    jobs = [_plan, _fit, _drive, *searches, _other_methods, _tools]  # The longest go first.
    for errors in joblib.Parallel(n_jobs)(joblib.delayed(_run)(job) for job in jobs):
        if errors:
            raise ValueError(f"Could not save the compiled code: {errors[0]}. Set NUMBA_CACHE_DIR to another folder.")


def _run(job: Callable[[], None]) -> list[OSError]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fastes.SeriesWarning)
        job()
    return UNSAVED


def _shop() -> pd.DataFrame:
    """Daily sales in no order, with a group, a return, and an item that starts late and has gaps."""
    sales = fastes.datasets.grocery()
    sales = sales.assign(y=sales["y"].mask(sales.index == 9, -1)).sample(frac=1, random_state=0)
    is_tea = sales["unique_id"] == "tea"
    is_absent = is_tea & ((sales["ds"].dt.day == 5) | (sales["ds"] < sales["ds"].median()))
    return sales.assign(shelf=np.where(is_tea, "top", "low"))[~is_absent]


def _plan() -> None:
    sales = _shop().dropna(subset="y")
    result = fastes.forecast(sales, 14, hierarchy=["shelf"], gaps="zero", calendar=False)
    result.exceptions()
    result.total(by=[], every="week")
    result.simulate(2)
    result.orders(pd.DataFrame({"unique_id": ["tea"], "on_hand": 1, "lead_time": 2, "service": 0.9}))
    fastes.forecast(sales.drop(sales["ds"].idxmax()), 14).total(by=[])  # One series is a day late.


def _drive() -> None:
    sales = _shop()
    sales = sales.assign(price=sales["price"].mask(np.arange(len(sales)) == 0, 1e4), month=sales["ds"].dt.month_name())
    regressors = ["price", "promotion", "month"]
    _ = fastes.forecast(sales, 14, method="naive", regressors=regressors, holidays="US", pool=True).effects


def _fit() -> None:
    y = fastes.datasets.air_passengers()
    fastes.ets(y, trend=[None, "add", "mul"]).forecast(3).total()
    fastes.holt_winters(y, trend="add", seasonal="mul", convention="winters", initial="simple").simulate(3, 2)
    fastes.ets(y, transform="boxcox")
    fastes.ses(y)


def _search(metric: str) -> None:
    y, kinds = fastes.datasets.air_passengers(), [None, "add", "mul"]
    _ = fastes.grid_search(y, 12, metric=metric, trend=kinds, seasonal=kinds).leaderboard
    _ = fastes.grid_search(y, 12, metric=metric, trend=kinds, seasonal=kinds, convention="winters").leaderboard


def _other_methods() -> None:
    y = fastes.datasets.air_passengers()
    methods = [name for name in METHOD_NAMES if name not in ("blend", "ets", "statsmodels")]
    fastes.accuracy(fastes.backtest(y, 3, methods, window=3), train=y)
    fastes.forecast(y, 3, method="naive", ar=1).total()


def _tools() -> None:
    y = fastes.datasets.air_passengers()
    for tool in fastes.acf, fastes.ljung_box, fastes.decompose, fastes.replace_outliers:
        tool(y)
    fastes.fill_missing(y.mask(y == y.iloc[5]))
    fastes.moving_average(y, 3)
    fastes.moving_average(y, weights=[1, 2, 1])
    fastes.undifference(fastes.difference(y).iloc[-3:], y.iloc[:-3])
    fastes.aggregate(y, "YS")
    hash_rows(pa.table({"id": ["a"]}), ["id"])
