"""`accuracy` on tables that have been joined, added to and saved: which columns it scores, and on what scale."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes

pytestmark = pytest.mark.filterwarnings("error::fastes.SeriesWarning")
METHODS = ["naive", "mean"]


@pytest.fixture
def data():
    rows = table({name: wavy(40, seed=seed) * (1 + seed) for seed, name in enumerate("abc")}, freq="QS")
    return rows.assign(rival=rows.y + 1, aisle=rows.unique_id.map({"a": 1, "b": 1, "c": 2}))


@pytest.fixture
def rows(data):
    return fastes.backtest(data, 4, METHODS, windows=2, level=80)


def scored(*arguments, **options):
    return fastes.accuracy(*arguments, **options).method.unique().tolist()


@pytest.mark.parametrize("name", ["price", "Unit Price", "baseline", "lag", "family_code", "Unnamed: 0", "rival"])
def test_other_numbers_are_no_methods_however_near_they_are(data, rows, name):
    assert scored(rows.assign(**{name: rows.naive})) == METHODS
    assert scored(pd.DataFrame(rows).assign(**{name: rows.naive}), data) == METHODS
    forecasts = fastes.forecast(data[data.ds < "2024"], 4, method="naive", level=None).table
    assert scored(forecasts.assign(**{name: forecasts.forecast}), data) == ["forecast"]


def test_an_added_forecast_is_scored_and_a_stranger_is_named(rows):
    rows = rows.assign(both=(rows.naive + rows["mean"]) / 2, Preis=0.99)
    with pytest.warns(fastes.SeriesWarning, match=r"Left out the columns \['Preis'\].*methods="):
        assert scored(rows) == [*METHODS, "both"]
    assert scored(rows, methods=["Preis", "naive"]) == ["Preis", "naive"]
    with pytest.raises(ValueError, match="methods must list some of"):
        scored(rows, methods="ets")


def test_a_table_of_another_library_has_a_method_in_each_column():
    rows = pd.DataFrame({"ds": [1, 2], "y": [9.0, 8], "AutoETS": [9.5, 9.5], "with price": [0.1, 900], "price": 8.5})
    assert scored(rows) == scored(rows, rows) == ["AutoETS", "with price"]
    with pytest.warns(fastes.SeriesWarning, match="dept"):
        assert scored(rows.assign(dept=77, planner=[9, 9])) == ["AutoETS", "with price", "planner"]


def test_a_method_may_have_any_name(data):
    assert scored(fastes.backtest(data, 4, {"baseline": "naive", "price": "mean"})) == ["baseline", "price"]


def test_backtests_of_other_series_keep_their_scales_and_groups(data, rows):
    parts = [fastes.backtest(part, 4, METHODS, windows=2, level=80) for _, part in data.groupby("unique_id")]
    both = pd.concat([parts[2], pd.concat(parts[:2])])
    for by in None, ["aisle", "lag"]:
        assert_frame_equal(fastes.accuracy(both, by=by), fastes.accuracy(rows, by=by))
    assert_allclose(fastes.accuracy(both, overall=True).seconds[0], sum(p.attrs["seconds"]["naive"] for p in parts))


def test_backtests_without_ids_are_known_by_their_values(data, rows):
    parts = {
        name: fastes.backtest(part.set_index("ds").y, 4, METHODS, windows=2, level=80)
        for name, part in data.groupby("unique_id")
    }
    assert_frame_equal(fastes.accuracy(pd.concat(parts, names=["unique_id"])), fastes.accuracy(rows))


@pytest.mark.parametrize("join", [pd.concat, lambda parts: pd.concat(parts, axis=1), lambda parts: pd.merge(*parts)])
def test_backtests_of_other_methods_are_one(data, rows, join):
    both = join([fastes.backtest(data, 4, method, windows=2, level=80) for method in METHODS])
    for by in None, "lag":
        assert_frame_equal(fastes.accuracy(both, by=by), fastes.accuracy(rows, by=by))


def test_backtests_of_other_windows_are_one(data, rows):
    parts = [fastes.backtest(part, 4, METHODS, windows=1, level=80) for part in (data[data.ds < "2024"], data)]
    assert_frame_equal(fastes.accuracy(pd.concat(parts)), fastes.accuracy(rows))


def test_each_method_keeps_the_scale_of_its_own_backtest(data):
    parts = [fastes.backtest(data, 4, {str(size): "mean"}, windows=2, train_size=size) for size in (8, 20)]
    expected = [fastes.accuracy(part, overall=True).mase[0] for part in parts]
    assert_allclose(fastes.accuracy(pd.concat(parts), overall=True).mase, expected)


def test_two_runs_of_one_method_are_not_mixed(data):
    parts = {scale: fastes.backtest(data.assign(y=data.y * scale), 4, "naive") for scale in (1, 10)}
    with pytest.raises(ValueError, match=r"'a' has two values of 'naive'.*a column for the run in by"):
        fastes.accuracy(pd.concat(parts))
    scores = fastes.accuracy(pd.concat(parts, names=["run"]), by="run")
    assert_allclose([scores.mae[1] / 10, scores.mase[1]], [scores.mae[0], scores.mase[0]])


def test_a_merge_or_a_file_changes_nothing(data, rows, tmp_path):
    expected = fastes.accuracy(rows)
    assert_frame_equal(fastes.accuracy(rows.merge(data, on=["unique_id", "ds"])), expected)
    assert_frame_equal(fastes.accuracy(rows.join(data.groupby("unique_id").aisle.first(), on="unique_id")), expected)
    assert_frame_equal(fastes.accuracy(pickle.loads(pickle.dumps(rows))), expected)
    assert_frame_equal(fastes.accuracy(data.merge(rows), data), expected)
    rows.to_csv(tmp_path / "rows.csv")
    assert_frame_equal(fastes.accuracy(pd.read_csv(tmp_path / "rows.csv"), data), expected)


def test_forecasts_take_their_scale_from_the_results_or_the_earlier_actuals(data):
    train, test = data[data.ds < "2024"], data[data.ds >= "2024"]
    expected = fastes.accuracy(fastes.forecast(train, 4, method="naive"), test)
    results = [fastes.forecast(part, 4, method="naive") for _, part in train.groupby("unique_id")]
    tables = pd.concat(result.table for result in results)
    assert_frame_equal(fastes.accuracy(results, test), expected)
    assert_frame_equal(fastes.accuracy(tables, data), expected)
    assert "mase" not in fastes.accuracy(tables, data[data.ds >= "2023-07"])


def test_results_of_several_origins_are_a_backtest(data):
    results = [fastes.forecast(data[data.ds < end], 4, method="naive", level=None) for end in ("2023-10", "2024")]
    rows = fastes.backtest(data, 4, {"forecast": "naive"}, windows=2, step=1)
    assert_frame_equal(fastes.accuracy(results, data, by="lag"), fastes.accuracy(rows, by="lag"))


def test_rows_of_unknown_origin_have_no_scale_and_it_is_said(rows):
    with pytest.warns(fastes.SeriesWarning, match="NaN for 1 series whose history is unknown"):
        scores = fastes.accuracy(rows.replace({"unique_id": {"c": "z"}}), methods="naive")
    assert np.isnan(scores.mase).tolist() == [False, False, True]


def test_whole_numbers_are_forecasts_as_fractions_are():
    rows = pd.DataFrame({"ds": [1, 2], "y": [10.0, 12], "model": [10.5, 11.5], "planner": [20, 25]})
    assert scored(rows) == ["model", "planner"]


def test_a_lone_column_named_like_no_forecast_must_be_asked_for():
    rows = pd.DataFrame({"ds": [1, 2], "y": [10.0, 12], "price": [10.5, 11.5]})
    with pytest.raises(ValueError, match=r"methods must list the columns of forecasts.*\['price'\]"):
        scored(rows)
    assert scored(rows, methods="price") == ["price"]


def test_joined_backtests_keep_their_scales_against_revised_actuals(data, rows):
    both = pd.concat([fastes.backtest(data, 4, method, windows=2, level=80) for method in METHODS])
    revised = data.assign(y=data.y + 1)
    assert_frame_equal(fastes.accuracy(both, revised), fastes.accuracy(rows, revised))


def test_rows_that_no_joined_backtest_made_take_their_scale_from_train(data, rows):
    both = pd.concat([fastes.backtest(data, 4, method, windows=2) for method in METHODS])
    both[["y", *METHODS]] *= 1000
    with pytest.warns(fastes.SeriesWarning, match="NaN for 3 series whose history is unknown"):
        assert fastes.accuracy(both).mase.isna().all()
    assert_allclose(fastes.accuracy(both, train=data.assign(y=data.y * 1000)).mase, fastes.accuracy(rows).mase)


def test_each_run_counts_its_lags_by_the_calendar(data):
    runs = {scale: fastes.backtest(data.assign(y=data.y * scale), 4, "naive", windows=1) for scale in (1, 10)}
    both = pd.concat(runs, names=["run"])
    assert fastes.accuracy(both[both.ds == both.ds.max()], by=["run", "lag"]).lag.tolist() == [4, 4]
