"""Moving averages, differences and decompositions, against plain sums, pandas, statsmodels and R."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from reference import for_each_case, series
from statsmodels.tsa.seasonal import STL, seasonal_decompose

import fastes

ragged = st.lists(st.integers(30, 60), min_size=1, max_size=4)


def monthly(lengths, missing=0.0):
    """Series of unequal lengths, which expose one leaking into the next."""
    random, tables = np.random.default_rng(sum(lengths)), []
    for number, length in enumerate(lengths):
        y = 50 + random.normal(size=length).cumsum() + 5 * np.sin(np.arange(length) * np.pi / 6)
        y[1:][random.random(length - 1) < missing] = np.nan
        dates = pd.date_range(f"{2000 + number}-03-01", periods=length, freq="MS")
        tables.append(pd.DataFrame({"unique_id": f"s{number}", "ds": dates, "y": y}))
    return pd.concat(tables, ignore_index=True)


def shifted_sum(table, weights):
    return sum(weight * table.groupby("unique_id").y.shift(lag) for lag, weight in weights.items())


@for_each_case("ma")
def test_moving_averages_are_those_of_r(case):
    if case["centre"]:
        result = fastes.moving_average(series(case["data"]), case["order"], center=True)
    else:
        result = fastes.moving_average(series(case["data"]), weights=dict.fromkeys([1, 0, -1, -2], 1))
    assert_allclose(result.y, np.array(case["values"], float), rtol=1e-12)


@given(ragged, st.integers(1, 29), st.booleans())
def test_a_window_mean_is_a_sum_of_shifts(lengths, window, center):
    table = monthly(lengths, missing=0.03)
    half = window // 2
    weights = dict.fromkeys(range(-half, half + 1) if center else range(window), 1 / window)
    if center and window % 2 == 0:
        weights[-half] = weights[half] = 0.5 / window
    expected = table.assign(y=shifted_sum(table, weights))
    assert_frame_equal(fastes.moving_average(table, window, center=center), expected, rtol=1e-12)


@given(ragged, st.dictionaries(st.integers(-14, 14), st.integers(1, 9), min_size=1))
def test_weights_apply_at_their_lags(lengths, weights):
    table = monthly(lengths, missing=0.03)
    expected = shifted_sum(table, weights) / sum(weights.values())
    assert_allclose(fastes.moving_average(table, weights=weights).y, expected, rtol=1e-12)


def test_a_list_of_weights_is_oldest_first():
    y = np.random.default_rng(0).normal(size=5000)
    assert_allclose(fastes.moving_average(y, weights=[1, 0, 3]).y[2:], (y[:-2] + 3 * y[2:]) / 4)
    assert_allclose(fastes.moving_average(y, weights=[1, 0, 3], center=True).y[1:-1], (y[:-2] + 3 * y[2:]) / 4)


def test_a_huge_value_leaves_no_trace_once_passed():
    assert_array_equal(fastes.moving_average([1, 1e30, *[1] * 20], 4).y[5:], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either window"),
        ({"window": 2, "weights": [1, 1]}, "not both"),
        ({"window": 0}, "whole number"),
        ({"window": 10**9}, "has 4 points"),
        ({"window": 4, "center": True}, "spans 5"),
        ({"weights": {-(10**9): 1}}, "has 4 points"),
        ({"weights": [1, -1]}, "add up to zero"),
        ({"weights": []}, "add up to zero"),
        ({"weights": [1, np.nan]}, "finite"),
        ({"weights": [1, 1], "center": True}, "no centre"),
        ({"weights": {0.5: 1}}, "A lag"),
    ],
)
def test_bad_averages_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fastes.moving_average([1, 2, 3, 4], **arguments)


@pytest.mark.parametrize(
    "tool",
    [
        lambda table: fastes.moving_average(table, 12, center=True),
        lambda table: fastes.difference(table, 12),
        fastes.decompose,
        lambda table: fastes.decompose(table, "mul", method="stl"),
    ],
)
def test_bad_series_do_not_change_the_others(tool):
    table = monthly([40, 5, 30, 36])
    table.loc[50, "y"] = np.inf
    with pytest.warns(fastes.SeriesWarning, match="2 of 4"):
        result = tool(table)
    good = "unique_id in ['s0', 's3']"
    assert_frame_equal(result.query(good).reset_index(drop=True), tool(table.query(good)))
    assert result.query("unique_id == 's1'").iloc[:, -1].isna().tolist() == [True] * 5


@given(ragged, st.lists(st.integers(1, 7), min_size=1, max_size=2), st.integers(1, 2))
def test_differences_are_those_of_pandas_and_can_be_undone(lengths, lags, order):
    table = monthly(lengths, missing=0.03)
    expected = table.copy()
    for lag in lags * order:
        expected["y"] = expected.groupby("unique_id").y.diff(lag)
    result = fastes.difference(table, lags, order)
    known = expected.y.notna()  # Where terms cancel, pandas loses a row to a gap that the result does not depend on.
    assert_frame_equal(result[known], expected[known], atol=1e-10)
    assert_frame_equal(fastes.undifference(result, table, lags, order), table, atol=1e-6)


@pytest.mark.parametrize("horizon", [1, 2, 15])
@pytest.mark.parametrize("lag", [1, 12, [1, 12]])
def test_true_future_differences_give_the_true_future(horizon, lag):
    table = monthly([40, 50, 33])
    train, test = fastes.split(table, horizon)
    future = fastes.difference(table, lag).loc[test.index].rename(columns={"y": "forecast"})
    future = future.assign(**{"forecast-lo-80": 0.0, "ds": future.ds.dt.as_unit("s")}).sample(frac=1, random_state=0)
    expected = test.rename(columns={"y": "forecast"}).reset_index(drop=True)
    assert_frame_equal(fastes.undifference(future, train, lag), expected, rtol=1e-12)


def test_a_forecast_of_differences_becomes_a_forecast_of_levels():
    history = pd.Series(np.arange(30.0) ** 2, pd.date_range("2020-01-31", periods=30, freq="ME"))
    result = fastes.grid_search(fastes.difference(history, order=2), 2, trend=None, seasonal=None).forecast()
    assert_allclose(fastes.undifference(result, history, order=2).forecast, [900, 961])


def test_a_list_of_differences_follows_on_from_the_history():
    history = pd.Series([1.0, 3, 6], pd.date_range("2024-03-29", periods=3, tz="Europe/Paris"))
    result = fastes.undifference([4, 5], history)
    assert result.y.tolist() == [10, 15]
    assert result.ds.tolist() == list(pd.date_range("2024-04-01", periods=2, tz="Europe/Paris"))
    assert fastes.undifference([2, 2], [0, 1], order=2).y.tolist() == [4, 9]


def test_differences_of_periods_and_wide_tables_can_be_undone():
    wide = pd.DataFrame({"a": [1.0, 4, 9, 16], "b": [2.0, 3, 5, 8]}, pd.period_range("2020Q1", periods=4, freq="Q"))
    result = fastes.undifference(fastes.difference(wide), wide)
    assert result.y.tolist() == [1, 4, 9, 16, 2, 3, 5, 8]
    assert result.ds.tolist() == list(wide.index) * 2


@pytest.mark.parametrize(
    ("differences", "history", "message"),
    [
        ([1, 1], [1, 2, np.nan], "no level at 3"),
        (pd.Series([1, 1], [5, 6]), [1, 2, 3], "no level at 5"),
        (pd.Series([1, 1], [3, 5]), [1, 2, 3], "leave the history's calendar at 5"),
        (pd.Series([1], pd.to_datetime(["2024-01-01"])), [1, 2, 3], "different kinds of time"),
        ([1, 1], monthly([30]), "has ids"),
        (monthly([30]).assign(unique_id="x"), monthly([30]), "'x' is not in the history"),
        (monthly([30]), monthly([30]).assign(y=np.inf), "unusable history"),
    ],
)
def test_differences_that_do_not_join_the_history_are_refused(differences, history, message):
    with pytest.raises(ValueError, match=message):
        fastes.undifference(differences, history)


@pytest.mark.parametrize("arguments", [{"lag": 0}, {"lag": []}, {"order": 0}, {"order": 10**9}, {"lag": 4}])
def test_bad_differences_are_refused(arguments):
    with pytest.raises(ValueError, match=r"lag|order"):
        fastes.difference([1, 2, 3, 4], **arguments)


@for_each_case("decompose")
def test_classical_decompositions_are_those_of_r(case):
    y = series(case["data"])
    dates = pd.date_range("1970-01-01", periods=len(y), freq={12: "MS", 4: "QS"}[len(case["indices"])])
    result = fastes.decompose(pd.Series(y, dates), case["type"][:3])
    assert_allclose(result.season, np.resize(case["indices"], len(y)), rtol=1e-10)
    for part in ("trend", "remainder"):
        assert_allclose(result[part], np.array(case[part], float), rtol=1e-10)


@given(ragged, st.integers(2, 15), st.sampled_from(["add", "mul"]))
def test_classical_decompositions_are_those_of_statsmodels(lengths, period, seasonal):
    table = monthly(lengths).rename(columns={"y": "sales"})
    result = fastes.decompose(table, seasonal, period=period, target_col="sales")
    assert list(result) == ["unique_id", "ds", "sales", "trend", "season", "remainder", "adjusted"]
    for _, one in result.groupby("unique_id"):
        peer = seasonal_decompose(one.sales.to_numpy(), seasonal, period=period)
        adjusted = one.sales - peer.seasonal if seasonal == "add" else one.sales / peer.seasonal
        assert_allclose(one.iloc[:, 3:].T, [peer.trend, peer.seasonal, peer.resid, adjusted], atol=1e-10)


@pytest.mark.parametrize("robust", [False, True])
def test_stl_is_that_of_statsmodels(robust):
    table = monthly([60])
    peer, logs = (STL(y, period=12, robust=robust).fit() for y in (table.y, np.log(table.y)))
    assert_allclose(fastes.decompose(table, method="stl", robust=robust).remainder, peer.resid, atol=1e-10)
    assert_allclose(fastes.decompose(table, "mul", method="stl", robust=robust).season, np.exp(logs.seasonal))


@pytest.mark.parametrize("method", ["classical", "stl"])
def test_a_gap_keeps_the_season_in_phase(method):
    season = np.tile([-3.0, 1, -2, 4], 8)
    y = 10 + np.arange(32) + season
    y[13] = np.nan
    result = fastes.decompose(y, method=method, period=4)
    assert_allclose(result.season, season, atol=1e-8)
    assert result.adjusted.isna().tolist() == np.isnan(y).tolist()


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ([1, 2, 3, 4], {}, "Give a period"),
        ([1, 2, 3, 4], {"period": 3}, "6 points"),
        ([1, 2, 0, 4], {"period": 2, "seasonal": "mul"}, "0.0 at 2"),
        ([1, 2, np.nan] * 6, {"period": 4}, "too many gaps"),
        ([1, 2, 3, 4], {"period": 2, "robust": True}, "stl"),
    ],
)
def test_bad_decompositions_are_refused(y, arguments, message):
    with pytest.raises(ValueError, match=message):
        fastes.decompose(y, **arguments)


def test_a_target_named_like_a_part_is_not_overwritten():
    with pytest.raises(ValueError, match="'trend' of its own"):
        fastes.decompose(monthly([30]).rename(columns={"y": "trend"}), target_col="trend")


def test_stl_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels.tsa.seasonal", None)
    with pytest.raises(ValueError, match=r"fastes\[statsmodels\]"):
        fastes.decompose(monthly([30]), method="stl")
