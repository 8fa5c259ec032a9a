"""`backtest`."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy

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
