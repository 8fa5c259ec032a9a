"""Naive, seasonal naive, mean, drift and moving-average forecasts."""

import numpy as np
import pandas as pd
import pytest
from forecasts import bands, points
from numpy.testing import assert_allclose
from reference import for_each_case, series
from samples import wavy

import fastes


def test_the_baselines_follow_the_textbook():
    y, h, z = wavy(21), np.arange(1, 9), 1.959963984540054
    changes = np.diff(y)
    expected = {
        "naive": (y[-1] + 0 * h, np.mean(changes**2) * h),
        "seasonal_naive": (np.resize(y[-4:], 8), np.mean((y[4:] - y[:-4]) ** 2) * ((h - 1) // 4 + 1)),
        "mean": (y.mean() + 0 * h, y.var(ddof=1) * (1 + 1 / 21)),
        "drift": (y[-1] + h * changes.mean(), changes.var(ddof=1) * h * (1 + h / 20)),
    }
    for method, (point, variance) in expected.items():
        assert_allclose(bands(y, period=4, method=method)[:, [2, 4]].T, [point, point + z * np.sqrt(variance)])


def test_moving_averages_feed_on_their_own_forecasts():
    assert_allclose(points([9, 2, 4], 3, method="moving_average", window=2), [3, 3.5, 3.25])
    assert_allclose(points([8, 0, 4], 2, method="moving_average", weights={1: 3, 3: 1}), [5, 3.75])
    assert_allclose(points([8, 0, 4], 1, method="moving_average", weights=[1, 3]), [3])


@for_each_case("accuracy")
def test_the_baselines_are_those_of_r(case):
    train = series(case["data"])[: case["rows"]]
    assert_allclose(points(train, 12, method=case["method"], period=case["period"]), case["forecast"], rtol=1e-11)


def test_fitted_values_follow_the_textbook():
    y = pd.Series(wavy(21))
    expected = {
        "naive": y.shift(1),
        "seasonal_naive": y.shift(4),
        "mean": 0 * y + y.mean(),
        "drift": y.shift(1) + y.diff().mean(),
    }
    for method, fitted in expected.items():
        found = fastes.forecast(y, 1, period=4, method=method).fitted
        assert_allclose(found[["fitted", "residual"]].T, [fitted, y - fitted])
    assert_allclose(fastes.forecast(y, 1, method="moving_average", window=3).fitted.fitted, y.rolling(3).mean().shift())


@pytest.mark.parametrize(("period", "window"), [(None, 3), (4, 4)])
def test_a_moving_average_covers_one_season_or_else_three_values(period, window):
    assert_allclose(points(wavy(), 1, method="moving_average", period=period), wavy()[-window:].mean())
