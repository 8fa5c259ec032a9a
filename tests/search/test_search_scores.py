"""The sweep's scores, against the oracle, statsmodels and R."""

import itertools

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import KINDS
from numpy.testing import assert_allclose
from reference import for_each_case, series
from samples import wavy
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import fastes

FORMS = list(itertools.product(["none", "add", "mul"], repeat=2))
AXES = {"alpha": [0, 0.3, 1], "beta": [0, 0.2], "gamma": [0, 0.25], "phi": [0.9, 1]}
MODEL = ["trend", "seasonal", "alpha", "beta", "gamma", "phi"]
WINDOWS = {"horizon": 5, "windows": 3, "step": 2, "period": 4}


def start(trend, seasonal):
    season = {"none": None, "add": [9, 5, -10, -4], "mul": [1.1, 1.05, 0.9, 0.95]}[seasonal]
    return {"level": 99, "trend": {"none": None, "add": 0.4, "mul": 1.004}[trend], "season": season}


def assert_matches_oracle(y, search, **settings):
    expected = [oracle.backtest(y, model, **settings) for model in search.leaderboard[MODEL].to_numpy()]
    assert_allclose(search.leaderboard.score, np.mean(expected, axis=1), rtol=1e-9)
    assert_allclose(search.window_scores.score, np.ravel(expected), rtol=1e-9)
    assert search.leaderboard.score.is_monotonic_increasing


@pytest.mark.parametrize("convention", ["statsmodels", "winters", "ets"])
@pytest.mark.parametrize(("trend", "seasonal"), FORMS)
def test_every_form_and_convention_with_missing_values(trend, seasonal, convention):
    y = wavy()
    y[[7, 20, 21, 53, 59]] = np.nan
    settings = {**WINDOWS, "initial": start(trend, seasonal), "convention": convention}
    search = fastes.grid_search(y, trend=trend, seasonal=seasonal, top=None, **AXES, **settings)
    assert_matches_oracle(y, search, **settings)


@pytest.mark.parametrize("train_size", [None, 13])
@pytest.mark.parametrize("initial", ["heuristic", "simple"])
@pytest.mark.parametrize("metric", ["mae", "mse", "rmse", "mape", "smape", "mase"])
def test_every_metric_start_and_kind_of_window(metric, initial, train_size):
    y, kinds, settings = wavy(), [None, "add", "mul"], {**WINDOWS, "metric": metric, "train_size": train_size}
    search = fastes.grid_search(y, trend=kinds, seasonal=kinds, initial=initial, top=None, **AXES, **settings)
    assert len(search.leaderboard) == 3 * (1 + 2 * 4) * (1 + 2 * 2)
    assert_matches_oracle(y, search, initial=getattr(oracle, initial), **settings)
    naive = oracle.backtest(y, ("none", "none", 1, 0, 0, 1), **settings)
    assert_allclose(search.best.naive_score, np.mean(naive))


@given(st.integers(2, 9), st.integers(1, 12), st.integers(1, 4), st.integers(1, 7), st.integers(0, 20))
def test_any_layout_of_windows(period, horizon, windows, step, spare):
    y = wavy(2 * period + horizon + (windows - 1) * step + spare, period, seed=spare)
    settings = {"horizon": horizon, "windows": windows, "step": step, "period": period}
    assert_matches_oracle(y, fastes.grid_search(y, top=3, **AXES, **settings), **settings)


@pytest.mark.parametrize(("trend", "seasonal"), FORMS)
def test_scores_equal_statsmodels(trend, seasonal):
    """Three steps, short of the period at which statsmodels' seasonal forecast is wrong."""
    y, initial, phi = wavy(), start(trend, seasonal), 0.9 if trend == "add" else 1
    search = fastes.grid_search(
        y, 3, trend=trend, seasonal=seasonal, alpha=0.4, beta=0.2, gamma=0.3, phi=phi, windows=2, initial=initial
    )
    errors = []
    for origin in 54, 57:
        model = ExponentialSmoothing(
            y[:origin], trend=None if trend == "none" else trend, seasonal=None if seasonal == "none" else seasonal,
            damped_trend=phi < 1, seasonal_periods=4, initialization_method="known", initial_level=initial["level"],
            initial_trend=initial["trend"], initial_seasonal=initial["season"],
        )  # fmt: skip
        fit = model.fit(0.4, 0.2, 0.3, phi, optimized=False)
        errors.append(np.abs(fit.forecast(3) - y[origin : origin + 3]))
    assert_allclose(search.best.score, np.mean(errors), rtol=1e-9)


@for_each_case("grid")
def test_a_grid_is_ranked_as_in_r(case):
    y, axes = series(case["data"])[case["skipped"] : case["rows"]], ["alpha", "beta", "gamma"]
    search = fastes.grid_search(
        y, 4, trend="add", seasonal="add", **dict.fromkeys(axes, case["axis"]), phi=1, windows=4, metric="mape",
        top=None, initial=case["initial"], convention="winters",
    )  # fmt: skip
    assert search.leaderboard[axes].to_numpy().tolist() == case["ranked"]
    assert_allclose(search.leaderboard.score, np.mean(case["mape"], axis=1), rtol=1e-8)
    assert_allclose(search.window_scores.score, np.ravel(case["mape"]), rtol=1e-8)
    assert search.best[axes].iloc[0].tolist() == case["ranked"][0]
    assert_allclose(search.forecast(top=1).table.forecast, case["forecast"], rtol=1e-9)


@for_each_case("holt_winters")
def test_a_single_set_has_the_errors_and_the_forecast_of_r(case):
    y = series(case["data"])[case["skipped"] :]
    search = fastes.grid_search(
        y, 1, trend=KINDS[case["trend"]], seasonal=KINDS[case["season"]], phi=1, windows=3, convention="winters",
        **{name: case[name] for name in ("alpha", "beta", "gamma", "initial")},
    )  # fmt: skip
    assert_allclose(search.window_scores.score, np.abs(y[-3:] - case["fitted_last"]), rtol=1e-6)
    result = search.forecast(len(case["forecast"]), top=1)
    assert_allclose(result.table.forecast, case["forecast"], rtol=1e-9)
    assert_allclose(np.sum(result.fitted.residual**2), case["sse"], rtol=1e-9)


@pytest.mark.parametrize("train_size", [None, 9])
def test_nothing_leaks_from_a_test_block(train_size):
    """Far above every forecast, a further rise of the actuals must raise every MAE by just that much."""
    y, settings = wavy(13), {"period": 4, "windows": 1, "top": None, "train_size": train_size, **AXES}
    low, high = (fastes.grid_search(np.r_[y[:9], y[9:] + rise], 4, **settings).leaderboard for rise in (1e3, 3e3))
    assert_allclose(high.score, low.score + 2e3)
