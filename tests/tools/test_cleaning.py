import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import fastes

STEPS = np.arange(72)
PEAKED = 100 + 0.7 * STEPS + np.tile([0, 3, -2, 5, 1, 0, 4, -6, 2, 0, 30, 90], 6)
NOISE = np.random.default_rng(0).normal(size=72)


def without(y, places):
    y = np.asarray(y, float).copy()
    y[places] = np.nan
    return y


@given(st.integers(1, 71), st.integers(1, 12), st.sampled_from([1e-9, 1, 1e12]))
def test_a_gap_in_a_line_with_a_season_is_filled_exactly(first, length, scale):
    result = fastes.fill_missing(without(PEAKED * scale, slice(first, first + length)), period=12)
    assert_allclose(result.y, PEAKED * scale, rtol=1e-12)


@given(st.integers(1, 71), st.integers(1, 12))
def test_a_season_that_grows_with_the_level_is_filled_exactly(first, length):
    y = np.tile(PEAKED[:12], 6) * 1.05**STEPS
    assert_allclose(fastes.fill_missing(without(y, slice(first, first + length)), period=12).y, y, rtol=1e-12)


@given(st.lists(st.integers(1, 70), max_size=60))
def test_with_no_season_a_gap_is_a_straight_line(places):
    y = without(NOISE, places)
    result = fastes.fill_missing(y).y
    assert_allclose(result, pd.Series(y).interpolate(), atol=1e-12)
    assert_array_equal(result[~np.isnan(y)], y[~np.isnan(y)])


def test_absent_rows_are_filled_and_the_period_comes_from_the_dates():
    series = pd.Series(PEAKED, pd.date_range("2010-01-01", periods=72, freq="MS"))
    result = fastes.fill_missing(series.drop(series.index[20:40]))
    assert result.ds.tolist() == list(series.index)
    assert_allclose(result.y, PEAKED)


def test_filled_values_stay_in_scale():
    assert fastes.fill_missing([9, 6, 3, 1, np.nan, np.nan]).y.tolist() == [9, 6, 3, 1, 0, 0]
    assert fastes.fill_missing([1, 2, 3, *[np.nan] * 50]).y.max() == 4
    assert fastes.fill_missing([5, np.nan]).y.tolist() == [5, 5]


@pytest.mark.parametrize(("name", "period"), [("AirPassengers", 12), ("USAccDeaths", 12), ("UKgas", 4)])
def test_filling_real_data_beats_a_straight_line(name, period):
    y = reference.series(name)
    gapped = pd.Series(without(y, np.random.default_rng(0).integers(1, len(y), 25)))
    error = (fastes.fill_missing(gapped, period=period).y - y).abs().sum(skipna=False)
    assert error < 0.7 * (gapped.interpolate() - y).abs().sum()


@pytest.mark.parametrize(
    ("y", "period"),
    [
        (PEAKED, 12),
        (PEAKED + NOISE, 12),
        ((PEAKED + NOISE)[:24], 12),
        ((PEAKED + NOISE) * 1.05**STEPS, 12),
        (without(PEAKED + NOISE, [5, 22, 23, 40]), 12),
        (PEAKED + NOISE + 2 * STEPS * (STEPS % 12 == 11), 12),
        (3 + 0.1 * STEPS, 1),
        (STEPS**2 - 9, 1),
        (1.2**STEPS, 1),
        (NOISE + 50 * (STEPS > 30), 1),
        (np.zeros(30), 7),
        (np.random.default_rng(0).poisson(0.3, 200), 7),
        (np.sin(np.arange(720) * np.pi / 12).round(3).clip(0) * np.random.default_rng(0).uniform(0.8, 1, 720), 24),
        ([1], 1),
        ([1, 50, 2], 1),
    ],
)
def test_seasons_trends_shifts_and_sparse_sales_are_not_outliers(y, period):
    assert fastes.find_outliers(y, period=period).empty


@given(st.integers(0, 71), st.sampled_from([-40, 40]), st.sampled_from([0, 1]), st.sampled_from([1e-9, 1, 1e12]))
def test_a_spike_smaller_than_the_seasonal_peak_is_found_anywhere(place, size, noise, scale):
    clean = (PEAKED + noise * NOISE) * scale
    y = clean + size * scale * (place == STEPS)
    found = fastes.find_outliers(y, period=12)
    assert (found.ds.tolist(), found.y.tolist()) == ([place], [y[place]])
    assert abs(found.replacement[0] - clean[place]) < (1e-9 + 6 * noise) * scale
    assert_array_equal(fastes.replace_outliers(y, period=12).y, np.where(place == STEPS, found.replacement[0], y))


def test_a_short_run_and_a_wild_first_value_are_found():
    assert fastes.find_outliers(NOISE + 30 * np.isin(STEPS, [20, 21, 22])).ds.tolist() == [20, 21, 22]
    assert fastes.replace_outliers([9000, 41, 42, 40, 43, 41, 42, 44, 41, 43, 42, 41]).y.between(39, 44).all()


def test_a_panel_is_cleaned_series_by_series():
    dates = pd.date_range("2010-01-01", periods=72, freq="MS", name="month")
    wide = pd.DataFrame({"a": PEAKED + NOISE, "bad": np.inf, "c": without(PEAKED, [3])}, dates)
    wide.iloc[0, 2] = wide.iloc[71, 0] = 900
    before = wide.copy()
    with pytest.warns(fastes.SeriesWarning, match="1 of 3"):
        found, replaced = fastes.find_outliers(wide), fastes.replace_outliers(wide)
    assert found.iloc[:, :3].to_numpy().tolist() == [["a", dates[71], 900], ["c", dates[0], 900]]
    assert_allclose(replaced.query("unique_id == 'c'").y, without(PEAKED, [3]))
    assert_frame_equal(wide, before)


@pytest.mark.parametrize("threshold", [0, -1, np.nan, "3"])
def test_a_bad_threshold_is_refused(threshold):
    with pytest.raises(ValueError, match="threshold"):
        fastes.find_outliers(NOISE, threshold=threshold)
