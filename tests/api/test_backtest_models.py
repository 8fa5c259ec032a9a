"""`backtest` of a search's winners, of configured models, and of methods with options of their own."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy

import fastes


@pytest.fixture(scope="module")
def data():
    rows = table({"a": wavy(40), "b": wavy(40, seed=1) ** 2}, freq="QS")
    price = np.random.default_rng(0).uniform(1, 2, len(rows))
    return rows.assign(y=rows.y / price**0.3, price=price)


def assert_windows(data, rows, name, forecaster):
    """Each window must be what `forecaster` gives when it is shown only the rows up to the cutoff."""
    for cutoff, window in rows.groupby("cutoff"):
        assert_array_equal(
            window[name], forecaster(data.assign(y=data.y.where(data.ds <= cutoff)), cutoff).table.forecast
        )


def past(function):
    return lambda data, cutoff: function(data[data.ds <= cutoff])


def test_winners_run_afresh_in_each_window_and_score_as_in_the_search(data, tmp_path):
    search = fastes.grid_search(data, 4, alpha=[0.2, 0.6], beta=0.1, gamma=0.2, phi=0.9, windows=2)
    search.best.to_csv(path := tmp_path / "best.csv")
    methods = {"search": search, "best": search.best, "path": path, "text": str(path)}
    rows = fastes.backtest(data, 4, methods, windows=2)
    for name in methods:
        assert_windows(data, rows, name, past(partial(fastes.forecast, horizon=4, params=search)))
    assert_allclose(fastes.accuracy(rows, methods="best").mae, search.best.score)
    for method in search, search.best, [search.best]:
        assert list(fastes.backtest(data, 4, method))[-1] == "params"


def test_it_is_said_where_the_blend_stands_in(data):
    best = fastes.grid_search(data, 4, alpha=0.5, trend=None, seasonal=None).best
    with pytest.warns(UserWarning, match="blend stands in for 'params' in 1 of 2 series"):
        rows = fastes.backtest(data, 4, [best[:1], "blend"])
    assert_array_equal(rows.params == rows.blend, rows.unique_id == "b")


@pytest.mark.parametrize(
    "model",
    [
        fastes.ses,
        partial(fastes.ses, alpha=0.3, initial="simple"),
        partial(fastes.holt, damped=True, transform="boxcox"),
        partial(fastes.holt_winters, seasonal="mul", convention="winters", period=2),
        partial(fastes.ets, trend=None, ic="bic", transform="log"),
    ],
)
def test_a_model_is_estimated_again_from_each_window_s_past(data, model):
    rows = fastes.backtest(data, 4, {"verb": model, "fit": model(data)}, windows=2)
    for name in "verb", "fit":
        assert_windows(data, rows, name, past(lambda train: model(train).forecast(4)))


def test_a_model_is_named_by_its_settings_and_serves_forecast_too(data):
    model = partial(fastes.holt, damped=True)
    assert list(fastes.backtest(data, 4, ["holt", model, ["naive", model]]))[4:] == [
        "holt",
        "holt(damped=True)",
        "naive+holt(damped=True)",
    ]
    assert_array_equal(fastes.forecast(data, 4, method=model).table.forecast, model(data).forecast(4).table.forecast)


def test_a_method_s_own_options_replace_the_shared_ones(data):
    methods = {
        "plain": {"method": "ses", "upper": None},
        "priced": {"method": "ses", "regressors": "price"},
        "short": {"method": "moving_average", "window": 2, "ar": 1},
    }
    rows = fastes.backtest(data, 4, methods, windows=2, upper=50)
    for name, own in methods.items():
        forecaster = partial(fastes.forecast, horizon=4, **{"upper": 50} | own)
        assert_windows(data, rows, name, (lambda d, _, f=forecaster: f(d)) if name == "priced" else past(forecaster))


def test_a_series_that_fails_on_one_method_s_column_keeps_the_others(data):
    data = data.assign(family=data.unique_id.where(data.unique_id == "a"))
    with pytest.warns(fastes.SeriesWarning, match="1 of 2 series failed"):
        rows = fastes.backtest(data, 4, {"alone": "ses", "pooled": {"method": "ses", "pool": "family"}})
    assert rows.alone.notna().all()
    assert_array_equal(rows.pooled.isna(), rows.unique_id == "b")


def test_a_fit_with_drivers_needs_them_again(data):
    fit = fastes.ses(data, regressors="price")
    with pytest.raises(ValueError, match="made with regressors"):
        fastes.backtest(data, 4, fit)
    rows = fastes.backtest(data, 4, [fit, "ses"], regressors="price")
    assert_array_equal(rows.fit, rows.ses)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ([{"seasonal": "mul"}], "can set only method, params"),
        ([{"method": "ses", "params": {"alpha": 0.5}}], "either params or method"),
        ([{"method": "ses", "window": 3}], "belong to"),
        (partial(fastes.ets, regressors="price"), "takes only the keywords"),
        (partial(fastes.ses, alpha=2), "alpha"),
        ("absent.csv", "absent.csv cannot be read"),
    ],
)
def test_a_faulty_configuration_is_refused(data, method, message):
    with pytest.raises(ValueError, match=message):
        fastes.backtest(data, 4, method)
