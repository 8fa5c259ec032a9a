"""`fastes.sktime.Forecaster`. This file is in no folder named sktime, which would hide the library."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, hold_out, shop
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter
from sktime.utils.estimator_checks import check_estimator

import fastes
from fastes.sktime import Forecaster, forecaster

KEYS = ["unique_id", "ds"]


@pytest.fixture(scope="module")
def months():
    """Series "b" ends two months before the others."""
    return table({"a": wavy(48, 12), "b": wavy(46, 12, seed=1), "c": wavy(48, 12, seed=2)}, freq="MS")


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(
        forecaster, "forecast", lambda *given, **named: made.append(1) or fastes.forecast(*given, **named)
    )
    return made


@pytest.mark.filterwarnings("ignore")
def test_it_passes_sktime_s_own_checks():
    results = check_estimator(Forecaster, verbose=False)
    assert len(results) > 500
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


@pytest.mark.parametrize("options", [{}, {"method": ["ets", "theta"], "period": 6, "upper": 130}, {"pool": True}])
def test_a_panel_gets_the_numbers_of_forecast_from_one_call(months, options, calls):
    expected = fastes.forecast(months, 5, level=80, quantiles=[0.3, 0.99], **options).table.set_index(KEYS)
    model, steps = Forecaster(**options).fit(months.set_index(KEYS)), [1, 2, 3, 4, 5]
    assert_frame_equal(model.predict(steps), expected[["forecast"]].set_axis(["y"], axis=1))
    assert len(calls) == 1
    assert_array_equal(model.predict_quantiles(steps, alpha=[0.3, 0.99]), expected.filter(like="-q-"))
    assert_allclose(model.predict_interval(steps, coverage=0.8), expected.filter(like="-80"), rtol=1e-12)


def test_a_hierarchical_index_with_several_columns_is_one_call(months, calls):
    long = months.assign(state=months.unique_id.map({"a": "x", "b": "y", "c": "x"}), z=2 * months.y + 1)
    y = long.set_index(["state", *KEYS]).sort_index()[["z", "y"]]
    predicted, bounds = (model := Forecaster().fit(y, fh=[2])).predict(), model.predict_interval(coverage=0.8)
    assert len(calls) == 2
    for name in y:
        expected = fastes.forecast(y[name], 2, level=80).table[1::2].set_index(["state", *KEYS])
        assert_frame_equal(predicted[[name]], expected[["forecast"]].set_axis([name], axis=1))
        assert_allclose(bounds[name], expected.filter(like="-80"), rtol=1e-12)


def test_options_may_name_the_levels_of_the_index(months):
    long = months.assign(state=months.unique_id.map({"a": "x", "b": "y", "c": "x"}))
    options = {"hierarchy": ["state"], "pool": "state"}
    predicted = Forecaster(**options).fit(long.set_index(["state", *KEYS]).sort_index()).predict([1, 2])
    expected = fastes.forecast(long, 2, id_col=["state", "unique_id"], **options).table
    assert_array_equal(predicted.reset_index(), expected.iloc[:, :4])


def test_a_horizon_of_dates_may_lie_in_the_past_of_some_series(months):
    dates = pd.to_datetime(["2018-11-01", "2019-02-01"])
    predicted = Forecaster().fit(months.set_index(KEYS)).predict(ForecastingHorizon(dates, False, freq="MS"))
    result = fastes.forecast(months, 4)
    expected = pd.concat([result.fitted.set_index(KEYS).fitted, result.table.set_index(KEYS).forecast])
    assert list(predicted.index) == [(name, date) for name in "abc" for date in dates]
    assert_array_equal(predicted.y, expected[predicted.index])
    with pytest.raises(ValueError, match="2019-02-03, which is on no series' calendar"):
        Forecaster().fit(months.set_index(KEYS)).predict(ForecastingHorizon(dates[1:].shift(2, "D"), False, freq="D"))


def test_exogenous_columns_are_regressors_unless_an_option_names_them():
    history, plan = hold_out(shop().assign(out=lambda rows: rows.index % 40 == 3), 4)
    options = {"holidays": "US", "exclude": "out"}
    expected = fastes.forecast(history, 4, regressors=REGRESSORS, future=plan, **options).table.forecast
    past, X = history.set_index(KEYS), plan.set_index(KEYS)[REGRESSORS]
    model = Forecaster(**options).fit(past[["y"]], past[[*REGRESSORS, "out"]])
    assert_array_equal(model.predict([1, 2, 3, 4], X).y, expected)
    blanks = plan.assign(**plan[REGRESSORS][1::2].reindex(plan.index))
    with_blanks = fastes.forecast(history, 4, regressors=REGRESSORS, future=blanks, **options).table.forecast
    assert_array_equal(model.predict([2, 4], X[1::2]).y, with_blanks[1::2])
    with pytest.warns(fastes.SeriesWarning, match="Series 0 has no row of regressors"):
        assert_array_equal(model.predict([1, 2, 3, 4], X[1:]).y, expected.mask(expected.index < 4))


def test_an_update_merges_later_restated_and_new_rows(months):
    y = months.set_index(KEYS)
    old = y.query("ds < '2018' and unique_id != 'a'").copy()
    old.loc[("b", "2017-12-01"), "y"] = 0
    model = Forecaster().fit(old).update(y.query("ds >= '2017-06' or unique_id == 'a'"))
    assert_array_equal(model.predict([1, 2]).y, fastes.forecast(months, 2).table.forecast)


def test_the_method_may_be_a_fit_and_a_wrong_one_fails_at_once(months):
    fit, y = fastes.holt(months, damped=True), months.set_index(KEYS)
    assert_array_equal(Forecaster(fit).fit(y).predict([1, 2]).y, fastes.forecast(months, 2, method=fit).table.forecast)
    with pytest.raises(ValueError, match="A method is one of"):
        Forecaster("arima").fit(y)


def test_an_array_follows_on_from_the_last():
    y = wavy(30)
    expected = fastes.forecast(y, 2).table.forecast
    assert_array_equal(Forecaster().fit(y[:25]).update(y[25:]).predict([1, 2]).ravel(), expected)
    panel = np.tile(y, (3, 1, 1))
    assert_array_equal(Forecaster().fit(panel[..., :25]).update(panel[..., 25:]).predict([1, 2])[2, 0], expected)


def test_numbered_categories_stay_categories_when_the_future_lists_fewer():
    shelves = pd.Series([*np.random.default_rng(0).integers(1, 4, 60), 2, 3], name="shelf")
    past, coming = (part.astype("category").to_frame() for part in (shelves[:60], shelves[60:]))
    model = Forecaster().fit(shelves[:60].map({1: 10.0, 2: 30.0, 3: 15.0}), past)
    assert_allclose(model.predict([1, 2], coming), [30, 15], rtol=0.05)


def test_one_bad_series_changes_no_other(months):
    y = months.assign(y=months.y.mask(months.unique_id == "b")).set_index(KEYS)
    with pytest.warns(fastes.SeriesWarning, match="'b' has no values"):
        predicted = Forecaster().fit(y).predict([1, 2])
    assert predicted.loc["b"].y.isna().all()
    assert_frame_equal(predicted.drop("b"), Forecaster().fit(y.drop("b")).predict([1, 2]))


@pytest.mark.parametrize("strategy", ["refit", "update"])
def test_sktime_s_evaluation_sees_only_the_past(strategy):
    y = pd.Series(wavy(40), pd.period_range("2015Q1", periods=40, freq="Q"))
    windows = ExpandingWindowSplitter([1, 2, 3, 4], initial_window=28, step_length=4)
    errors = evaluate(Forecaster(), windows, y, strategy=strategy, scoring=MeanAbsoluteError(), error_score="raise")
    expected = [
        np.abs(fastes.forecast(y[:end], 4).table.forecast - y[end : end + 4].to_numpy()).mean() for end in (28, 32, 36)
    ]
    assert_allclose(errors.test_MeanAbsoluteError, expected)


def test_sktime_loads_only_on_use_and_its_absence_is_explained():
    script = """
import sys
import fastes
from fastes import *
assert "sktime" not in sys.modules and "sktime" not in globals()
sys.modules["sktime"] = None
fastes.sktime.Forecaster
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "fastes.sktime needs the extra fastes[sktime]. Add it with: pip install sktime" in printed


def test_lifecycles_and_sold_out_rows_are_taken(months):
    data = months.assign(out=months.y > months.y.quantile(0.8))[48 + 40 :]
    lifecycle = pd.DataFrame({"unique_id": ["a", "b"], "like": "c"})  # The frames lack the first.
    indexed, options = data.set_index(KEYS), {"lifecycle": lifecycle, "censored": "out"}
    found = Forecaster(**options).fit(indexed[["y"]], indexed[["out"]]).predict([1, 2])
    assert_allclose(found.y, fastes.forecast(data, 2, **options).table.forecast[2:])
