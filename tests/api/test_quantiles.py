"""`quantiles=` in every verb that forecasts, and the measures of quantiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import table, wavy

import fastes
from fastes.api.method_choice import METHODS

DATA = table([wavy(48), wavy(36, seed=1, noise=6)], freq="QS")
SETS = {"trend": "add", "seasonal": "add", "alpha": [0.2, 0.3], "beta": 0.1, "gamma": 0.1, "phi": 1}


def forecast(**settings):
    return lambda **spread: fastes.forecast(DATA, 6, **settings, **spread).table


def backtest(**spread):
    return fastes.backtest(DATA, 6, {"forecast": "blend"}, windows=2, **spread)


VERBS = {
    "forecast": forecast(),
    "backtest": backtest,
    "fit": lambda **spread: fastes.holt(DATA).forecast(6, **spread).table,
    "search": lambda **spread: fastes.grid_search(DATA, 6, **SETS).forecast(**spread).table,
}
WAYS = {
    **VERBS,
    **{name: forecast(method=name) for name in METHODS if name != "blend"},
    "mean of methods": forecast(method=["blend", "drift"]),
    "ar": forecast(method="ses", ar=2),
    "params": forecast(params={"alpha": 0.3}),
    "simulated fit": lambda **spread: fastes.holt(DATA, "mul").forecast(6, **spread).table,
    "transformed fit": lambda **spread: fastes.ses(DATA, transform="log").forecast(6, **spread).table,
    "first sets": lambda **spread: fastes.grid_search(DATA, 6, **SETS).forecast(top=2, **spread).table,
}


@pytest.mark.parametrize("way", WAYS)
def test_quantiles_rise_and_are_the_bounds_of_the_intervals(way):
    found = WAYS[way](level=None, quantiles=[0.001, 0.025, 0.1, 0.49, 0.5, 0.51, 0.9, 0.975, 0.999])
    intervals = WAYS[way](level=(80, 95))
    assert (np.diff(found.filter(like="-q-"), axis=1) > 0).all()
    assert_allclose(found.forecast, intervals.forecast, rtol=1e-12)
    for percent, bound in {"2.5": "lo-95", "10": "lo-80", "90": "hi-80", "97.5": "hi-95"}.items():
        assert_allclose(found[f"forecast-q-{percent}"], intervals[f"forecast-{bound}"], rtol=1e-9)


@pytest.mark.parametrize("verb", VERBS)
def test_columns_follow_the_intervals_in_the_order_given_and_once_each(verb):
    columns = VERBS[verb](level=80, quantiles=[0.9, 0.07, 0.9]).filter(like="forecast").columns
    assert list(columns) == ["forecast", "forecast-lo-80", "forecast-hi-80", "forecast-q-90", "forecast-q-7"]


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("quantiles", [0, 1, -0.1, [10, 90], [0.5, np.nan], np.inf, "median"])
def test_what_is_no_probability_is_refused(verb, quantiles):
    with pytest.raises(ValueError, match="quantiles"):
        VERBS[verb](quantiles=quantiles)


def test_the_median_of_the_blend_lies_below_its_forecast_of_lumpy_demand():
    y = np.where(np.random.default_rng(0).random(200) < 0.15, 100.5, 10.5)
    found = fastes.forecast(y, 4, quantiles=0.5).table
    assert (found["forecast-q-50"] < 0.8 * found.forecast).all()


def test_only_a_history_with_negatives_has_negative_quantiles():
    y = np.tile([0.0, 5, 1, 0, 7], 6)
    lowest = fastes.forecast(table([y, y - 0.1]), 1, method="naive", quantiles=0.01).table["forecast-q-1"]
    assert lowest[0] == 0 > lowest[1]


def test_a_function_has_no_quantiles():
    result = fastes.forecast(DATA, 2, method=lambda y, horizon: y[-1], quantiles=0.9)
    assert result.table["forecast-q-90"].isna().all()
    assert (result.summary.status == "ok").all()


def test_the_measures_of_a_table_worked_by_hand():
    predicted = pd.DataFrame({"ds": [3, 4], "m": [10.0, 10], "m-q-10": [8.0, 7], "m-q-90": [12.0, 13]})
    scores = fastes.accuracy(predicted, [14, 6], train=[1.0, 3, 9])
    pinball = [0.1 * (14 - 8), 0.9 * (7 - 6), 0.9 * (14 - 12), 0.1 * (13 - 6)]
    assert scores.method.tolist() == ["m"]
    assert scores.quantile_loss.item() == pytest.approx(2 * np.mean(pinball))
    assert scores.sql.item() == pytest.approx(2 * np.mean(pinball) / np.mean([3 - 1, 9 - 3]))
    assert "sql" not in fastes.accuracy(predicted, [14, 6])


def test_in_a_backtest_the_loss_of_the_median_is_the_absolute_error():
    scores = fastes.accuracy(fastes.backtest(DATA, 4, ["ses", "naive"], quantiles=0.5))
    assert scores.method.tolist() == ["ses", "naive"] * 2
    assert_allclose(scores[["quantile_loss", "sql"]], scores[["mae", "mase"]])
