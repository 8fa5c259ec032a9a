"""`backtest` and `accuracy`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import example, reference, table, wavy

import fastes


@pytest.mark.parametrize("train_size", [None, 20])
def test_each_window_is_a_forecast_from_its_own_past(train_size):
    data = table({"a": wavy(50), "b": wavy(27, seed=1)}, freq="QS")
    methods = ["blend", "ets", ["naive", "mean"]]
    result = fastes.backtest(data, 4, methods, windows=3, step=3, train_size=train_size, level=80)
    assert list(result)[:5] == ["unique_id", "ds", "cutoff", "y", "blend"]
    assert list(result.groupby("unique_id").cutoff.nunique()) == [3, 2 if train_size else 3]
    assert list(result.attrs["seconds"]) == ["blend", "ets", "naive+mean"]
    for (name, cutoff), rows in result.groupby(["unique_id", "cutoff"]):
        own = data[data.unique_id == name]
        assert_array_equal(rows[["ds", "y"]], own[own.ds > cutoff][["ds", "y"]].head(4))
        for method, column in zip(methods, result.attrs["seconds"], strict=True):
            direct = fastes.forecast(own[own.ds <= cutoff].tail(train_size or 99), 4, method=method).table
            assert_array_equal(rows[[column, f"{column}-hi-80"]], direct[["forecast", "forecast-hi-80"]])


def test_a_function_that_fails_on_one_series_spares_the_rest():
    def picky(y, horizon):
        if y[0] < 0:
            raise ArithmeticError("no {negatives}")
        y[:-1] = 0
        return [y[-1]] * horizon

    with pytest.warns(fastes.SeriesWarning, match="picky.*no {negatives}"):
        result = fastes.backtest(table([wavy(), -wavy()]), 3, [picky, "naive"])
    assert_array_equal(result.picky, result.naive.where(result.unique_id == 0))
    assert result.naive.notna().all()


def test_statsmodels_can_be_compared():
    result = fastes.backtest(wavy(), 4, ["statsmodels", "naive"], windows=1, period=4, level=95)
    scores = fastes.accuracy(result, overall=True).set_index("method")
    assert scores.mase["statsmodels"] < scores.mase["naive"] / 2
    assert scores[["seconds", "coverage-95"]].notna().all(axis=None)


@pytest.mark.parametrize("train_size", [None, 20])
def test_a_backtest_scores_as_the_search_does(train_size):
    data, windows = table([wavy(), wavy(40, seed=1)]), {"windows": 3, "step": 2, "period": 4, "train_size": train_size}
    result = fastes.backtest(data, 5, ["naive"], **windows)
    scores = fastes.accuracy(result)
    for metric in "mae", "mse", "rmse", "mape", "smape", "mase":
        assert_allclose(scores[metric], fastes.grid_search(data, 5, alpha=1, metric=metric, **windows).best.naive_score)
    assert_allclose(fastes.accuracy(result, overall=True).mase, scores.mase.mean())
    if not train_size:
        assert_frame_equal(fastes.accuracy(result.sample(frac=1, random_state=0), train=data, period=4), scores)


def test_measures_equal_r(shared):
    for case in reference(shared, "r_fixed")["accuracy"]:
        train, test = np.split(
            example(shared, case["data"])[: case["train_rows"] + case["test_rows"]], [case["train_rows"]]
        )
        scores = fastes.accuracy(case["forecast"], test, train, period=case["period"])
        assert_allclose(scores[list(case["measures"])].iloc[0], list(case["measures"].values()), rtol=1e-9)


def test_interval_and_scaled_measures_by_hand():
    forecast = pd.DataFrame({"ds": [3, 4], "m": [10.0, 10], "m-lo-80": [8.0, 8], "m-hi-80": [12.0, 12]})
    scores = fastes.accuracy(forecast, pd.Series([15, 11, 99], [4, 3, 9]), train=[1, 2, 5]).iloc[0]
    assert_allclose(
        scores[["coverage-80", "msis-80", "mase", "rmsse"]].astype(float), [0.5, (4 + 15) / 2, 1.5, (13 / 5) ** 0.5]
    )


def test_undefined_measures_are_nan_and_explained():
    result = fastes.forecast(table([np.ones(9), wavy(9)]), 2)
    with pytest.warns(fastes.SeriesWarning, match="MAPE are NaN for 1 series.*MASE.* NaN for 1 series"):
        scores = fastes.accuracy(result, table([np.ones(11), np.r_[wavy(10), 0]]))
    assert scores[["mape", "mase"]].isna().to_numpy().tolist() == [[False, True], [True, False]]


def test_absent_actuals_of_a_sales_log_are_zero():
    log = table({"a": np.full(12, 2.0), "b": np.r_[np.full(10, 2.0), 0, 0]}, freq="D").query("y > 0")
    result = fastes.forecast(log[log.ds < "2015-01-11"], 2, gaps="zero")
    with pytest.warns(fastes.SeriesWarning):
        assert list(fastes.accuracy(result, log[log.ds >= "2015-01-11"]).mae) == [0, 2]


def test_unrelated_actuals_are_refused():
    with pytest.raises(ValueError, match="share no id and date"):
        fastes.accuracy(fastes.forecast(wavy(), 2), pd.Series([1, 2]))


def test_a_filtered_backtest_keeps_its_scale():
    result = fastes.backtest(table([wavy(), wavy(seed=1)]), 4, "naive")
    assert fastes.accuracy(result.query("unique_id == 1")).mase[0] == fastes.accuracy(result).mase[1]


def test_plain_actuals_follow_the_table_s_own_order():
    forecast = pd.DataFrame({"unique_id": ["b", "a"], "ds": 1, "f": [1.0, 100]})
    assert list(fastes.accuracy(forecast, [1, 100]).mae) == [0, 0]


def test_methods_are_compared_on_the_same_rows():
    rows = pd.DataFrame({"unique_id": [0, 1], "ds": 1, "y": 1.0, "shy": [2, np.nan], "bold": [2.0, 900]})
    assert list(fastes.accuracy(rows, overall=True).mae) == [1, 1]
