"""`total(by=)`: sums across series."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from samples import families, table, wavy

import fastes

ITEMS = families()


def width(rows):
    return (rows["forecast-hi-80"] - rows["forecast-lo-80"]).to_numpy()


def test_sums_are_by_group_and_span():
    result = fastes.forecast(ITEMS, 6)
    sums = result.total(every="quarter", by=["family", "store"])
    assert list(sums)[:5] == ["family", "store", "start", "end", "forecast"]
    rows = result.table.merge(ITEMS[["unique_id", "family", "store"]].drop_duplicates())
    assert_allclose(sums.forecast, rows.groupby(["family", "store", rows.ds.dt.quarter]).forecast.sum())
    assert list(result.total(by=[]))[:3] == ["start", "end", "forecast"]


def test_lead_times_may_be_by_group():
    sums = fastes.forecast(ITEMS, 6).total({"a": 1, "b": 2, "c": 6}, by="family")
    assert sums.end.dt.month.tolist() == [1, 2, 6]


@pytest.mark.parametrize("every", [None, 1])
def test_a_sum_of_one_series_is_that_series(every):
    result = fastes.forecast(ITEMS, 6)
    assert_frame_equal(result.total(every=every, by="unique_id"), result.total(every=every))


def test_copies_of_a_series_err_as_one():
    result = fastes.forecast(table(dict.fromkeys("abcd", wavy())), 4, method="naive", lower=-np.inf)
    assert_allclose(width(result.total(by=[], every=1)), 4 * width(result.table[:4]))


def test_series_that_offset_one_another_have_a_narrow_sum():
    noise = np.random.default_rng(0).normal(0, 10, 60)
    result = fastes.forecast(table({"a": 100 + noise, "b": 100 - noise}), 4)
    assert (width(result.total(by=[], every=1)) < 0.5 * width(result.table[:4])).all()


@pytest.mark.parametrize("hierarchy", [None, ["family"]])
@pytest.mark.parametrize("shared", [0, 8])
def test_the_intervals_cover_whether_or_not_series_err_together(shared, hierarchy):
    inside = []
    for seed in range(12):
        data = families(30, 84, shared, seed)
        sums = fastes.forecast(data[data.ds < "2026"], 12, hierarchy=hierarchy).total(by="family", every=1)
        actual = data[data.ds >= "2026"].groupby(["family", "ds"]).y.sum().to_numpy()
        inside.append((sums["forecast-lo-80"] <= actual) & (actual <= sums["forecast-hi-80"]))
    assert 0.72 < np.mean(inside) < 0.92


def test_sums_of_counts_have_whole_bounds_and_none_below_zero():
    data = ITEMS.assign(y=np.random.default_rng(0).poisson(0.1, len(ITEMS)))
    bounds = fastes.forecast(data, 3).total(by="family", every=1).filter(like="forecast-")
    assert (bounds % 1 == 0).all().all() and bounds.min().min() == 0


def test_a_series_counts_only_on_the_dates_that_it_is_forecast_for():
    data = ITEMS[(ITEMS.unique_id != "item_00") | (ITEMS.ds < "2023-11")]
    result = fastes.forecast(data, 6)
    with pytest.warns(fastes.SeriesWarning, match=r"'item_00' does\. Pass hierarchy=\[\]"):
        sums = result.total(by=[], every=1)
    assert_allclose(sums.forecast, result.table.groupby("ds").forecast.sum()["2024":])
    assert len(fastes.forecast(data, 6, hierarchy=[]).total(by=[], every=1)) == 6


def test_a_series_that_counts_on_no_date_is_named_too():
    result = fastes.forecast(ITEMS[(ITEMS.unique_id != "item_00") | (ITEMS.ds < "2023-11")], 1)
    with pytest.warns(fastes.SeriesWarning, match="or on none, .* as 'item_00' does"):
        result.total(by=[])


def test_failed_series_are_left_out_with_a_warning():
    data = ITEMS.assign(y=ITEMS.y.where((ITEMS.family != "c") & (ITEMS.unique_id != "item_00")))
    with pytest.warns(fastes.SeriesWarning):
        result = fastes.forecast(data, 3)
    with pytest.warns(fastes.SeriesWarning, match="leave out 5 series"):
        sums = result.total(by="family")
    assert sums.forecast[:2].sum() == pytest.approx(result.table.forecast.sum()) and sums.iloc[2, 3:].isna().all()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda data: data.sample(frac=1, random_state=0)])
def test_any_table_keeps_its_group_columns(convert):
    found, expected = (fastes.forecast(each, 3).total(by="family") for each in (convert(ITEMS), ITEMS))
    assert_frame_equal(found, expected, check_dtype=False)


def test_a_result_keeps_the_groups_that_it_was_given():
    data = ITEMS.assign(notes=[["a list"]] * len(ITEMS))
    result = fastes.forecast(data, 3)
    data.loc[:, "family"] = "z"
    assert result.total(by="family").family.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ITEMS.drop(columns="family"), r"id and group columns are \['unique_id', 'store'\]"),
        (ITEMS.assign(family=ITEMS.family.mask(ITEMS.index == 100, "z")), "changes within 'item_02'"),
        (pd.concat([ITEMS, table({"w": wavy()}, "2020-01-06", "7D").assign(family="a")]), "'w' has dates on another"),
    ],
)
def test_what_cannot_be_summed_is_explained(data, message):
    with pytest.raises(ValueError, match=message):
        fastes.forecast(data, 3).total(by="family")


@pytest.mark.parametrize("slip", [1e7, -1e7])
@pytest.mark.parametrize("row", [20, 30, 40])
def test_a_spike_that_was_left_out_does_not_set_the_width_of_a_sum(slip, row):
    data = families(shared=8)
    slipped = data.assign(y=data.y.mask(data.index == row, slip))
    clean, found = (width(fastes.forecast(each, 3).total(by=[], every=1)) for each in (data, slipped))
    assert_allclose(found, clean, rtol=0.25)


@pytest.mark.parametrize("slip", [1e4, 4e12])
@pytest.mark.parametrize("hierarchy", [None, "family"])
def test_a_slip_in_one_last_value_leaves_the_sums_as_they_were(slip, hierarchy):
    slipped = ITEMS.assign(y=[*ITEMS.y[:-1], slip])
    clean, result = (fastes.forecast(data, 6, hierarchy=hierarchy) for data in (ITEMS, slipped))
    for by in None, []:
        assert_allclose(result.total(by=by).iloc[:, -5:], clean.total(by=by).iloc[:, -5:], rtol=0.1)
