"""Effects wrap any method and any backtest, and a series' numbers do not hang on its neighbours."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from demand import REGRESSORS, hold_out, long_table, relative_error, shop
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fastes
from fastes.api.method_choice import METHODS
from fastes.base import parallel

EVENTS = pd.DataFrame({"ds": pd.date_range("2023-01-20", periods=30, freq="23D"), "event": "fair"})
ALL = {"regressors": REGRESSORS, "holidays": "US", "events": EVENTS}


def planned(table, horizon=14, **options):
    history, future = hold_out(table, horizon)
    return fastes.forecast(history, horizon, future=future, **ALL | options)


def same(left, right):
    assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)


def average(y, horizon):
    return np.full(horizon, y.mean())


@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in METHODS if name != "moving_average"),
        {"method": "moving_average", "window": 7},
        {"method": average},
        {"method": ["blend", average]},
        {"method": "ses", "ar": 2},
        {"params": {"alpha": 0.1}},
    ],
    ids=str,
)
def test_every_method_is_wrapped(options):
    table = shop(2, 150, level=500).assign(out=lambda table: table.index % 31 == 5)
    result, future = planned(table, exclude="out", **options), hold_out(table, 14)[1]
    assert set(result.summary.status) == {"ok"}
    lift, truth = result.table.forecast / result.table.baseline, future["mean"] / 500
    assert np.corrcoef(lift, truth)[0, 1] > 0.8
    assert relative_error(result.table.forecast, future["mean"]) < 0.35
    assert len(result.fitted) == 2 * 136


@pytest.mark.parametrize("pool", [False, True])
def test_a_window_of_a_backtest_is_the_forecast_from_its_cutoff(pool):
    table = shop(3, 500)
    table = table[table.ds >= table.unique_id.map(dict(enumerate(table.ds[[0, 40, 400]])))]
    backtest = fastes.backtest(table, 7, ["blend", "mean"], windows=2, step=30, pool=pool, **ALL)
    for cutoff, window in backtest.groupby("cutoff"):
        for method in ("blend", "mean"):
            known = planned(table[table.ds <= cutoff + pd.Timedelta(days=7)], 7, method=method, pool=pool)
            assert window[method].tolist() == known.table.forecast.tolist()


def mixed_panel():
    """Good daily series, then others of every kind."""
    good = shop(3, 800)
    one = good[good.unique_id == 0]
    others = [
        one[-100:],
        one.assign(y=np.nan),
        one.assign(y=0.0),
        one[-15:],
        one.assign(y=one.y - one.y.mean()),
        one.assign(y=one.y.mask(one.index == 5, np.inf)),
        one.assign(y=np.where(one.index == 700, 1.0, 0), display="roof"),
        one[:170].assign(ds=pd.date_range("2021-06-07", periods=170, freq="W-MON")),
        one[:37].assign(ds=pd.date_range("2021-06-01", periods=37, freq="MS")),
        one.assign(ds=pd.date_range("2023-06-01", periods=800, freq="h")),
        one[:30].assign(ds=pd.date_range("1995", periods=30, freq="YS")),
    ]
    parts = [each.assign(unique_id=number) for number, each in enumerate(others, 3)]
    return pd.concat([good, *parts], ignore_index=True)


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
@pytest.mark.parametrize("drivers", [True, False])
def test_a_series_gets_the_same_bits_alone_and_beside_any_others(drivers):
    def run(table):
        return planned(table) if drivers else fastes.forecast(hold_out(table, 14)[0], 14)

    table = mixed_panel()
    together = run(table)
    failed = together.summary.unique_id[together.summary.status == "failed"]
    assert {4, 8} <= set(failed) <= {4, 6, 8}
    assert (together.table.forecast[together.table.unique_id == 5] == 0).all()
    for number, rows in table[~table.unique_id.isin(failed)].groupby("unique_id"):
        alone = run(rows)
        assert np.isfinite(alone.table.forecast).all()
        same(together.table[together.table.unique_id == number], alone.table)
        same(together.effects[together.effects.unique_id == number], alone.effects)


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
def test_failed_series_do_not_change_their_pool():
    table = mixed_panel()
    together, clean = planned(table, pool=True), planned(table[~table.unique_id.isin([4, 8])], pool=True)
    same(together.table[~together.table.unique_id.isin([4, 8])], clean.table)
    assert np.isfinite(together.effects[["size", "lo-95", "hi-95"]]).all(axis=None)


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize(("backend", "n_jobs"), [("sequential", 1), ("threading", 3), ("loky", 2)])
def test_tasks_and_backends_change_no_bit(monkeypatch, backend, n_jobs, pool):
    table = mixed_panel()
    whole = planned(table, pool=pool, method="mean", n_jobs=1)
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 1e4)
    monkeypatch.setattr(parallel, "SHORT_JOB", 0)
    with joblib.parallel_config(backend):
        split = planned(table, pool=pool, method="mean", n_jobs=n_jobs)
    same(split.table, whole.table)
    same(split.effects, whole.effects)


def test_a_result_survives_pickling():
    result = planned(shop(), pool=True)
    copy = pickle.loads(pickle.dumps(result))
    for name in ("table", "summary", "effects", "contributions", "fitted"):
        same(getattr(copy, name), getattr(result, name))


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([0, 0, 1, 7, 1e6, -3, np.nan]), min_size=1, max_size=12),
    st.lists(st.sampled_from([0, 1, 2.5, -1, 1e9, np.nan]), min_size=1, max_size=5),
    st.sampled_from([2, 5, 30, 420]),
    st.sampled_from(["h", "D", "W", "MS"]),
    st.booleans(),
)
def test_any_values_give_finite_numbers_or_a_failed_series(values, column, length, frequency, pool):
    dates = pd.date_range("2023-11-01", periods=length + 3, freq=frequency)
    y = np.stack([np.resize(np.array(values, float), length + 3), np.arange(length + 3) % 5])
    table = long_table(dates, y, x=np.resize(np.array(column, float), y.shape))
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", fastes.SeriesWarning)
        result = planned(table, 3, regressors="x", pool=pool, method="mean")
        is_ok = result.summary.status.ne("failed").repeat(3).to_numpy()
        assert np.isfinite(result.table.forecast[is_ok]).all()
        assert result.effects[["size", "lo-95", "hi-95"]].notna().all(axis=None)
        assert np.isfinite(result.contributions.x[is_ok]).all()


def test_a_period_that_suits_only_a_neighbour_changes_nothing():
    def readings(step, per_day):
        times = pd.date_range("2024-03-01", periods=30 * per_day, freq=step)
        mean = 50 + 20 * np.sin(2 * np.pi * np.arange(len(times)) / per_day)
        return pd.DataFrame({"unique_id": step, "ds": times, "y": np.random.default_rng(0).poisson(mean)})

    halves, hours = readings("30min", 48), readings("h", 24)
    alone, together = (fastes.forecast(each, 6, period=24).table for each in (halves, pd.concat([halves, hours])))
    assert_frame_equal(together[:6], alone)
