"""What the methods of `forecast` all promise."""

import numpy as np
import pandas as pd
import pytest
from forecasts import BANDS, bands, points
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes

METHODS = ["blend", "ets", "ses", "holt", "holt_winters", "naive", "seasonal_naive", "mean", "drift", "moving_average"]
METHODS += ["theta"]
INTERMITTENT = ["croston", "sba", "tsb"]  # They take no negative series.


@pytest.mark.parametrize("method", ["blend", "seasonal_naive", "holt_winters"])
@pytest.mark.parametrize("length", range(8, 25))
def test_a_pattern_continues_in_phase(length, method):
    pattern = np.resize([10.0, 20, 30, 40], length + 9)
    assert_allclose(points(pattern[:length], 9, period=4, method=method), pattern[length:], rtol=1e-6)


@pytest.mark.parametrize("method", ["blend", "holt", "drift"])
@pytest.mark.parametrize("length", [3, 5, 12, 40, 1000])
@pytest.mark.parametrize("period", [None, 4])
def test_a_line_continues(length, period, method):
    if method == "blend":  # It takes three values on a line for chance, and carries a trend four lengths on.
        length = max(length, 4)
    horizon = min(30, 4 * length) if method == "blend" else 30
    line = 3 + 2.0 * np.arange(length + horizon)
    assert_allclose(points(line[:length], horizon, period=period, method=method), line[length:], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [[7.0] * 30, [0] * 30, [-2.5] * 9, [7], [7, 7], [0]])
def test_flat_and_tiny_series_repeat_their_value(y, method):
    found = bands(y, period=4, method=method)
    assert np.isfinite(found).all()
    assert_allclose(found[:, 2], y[-1], atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_only_a_history_with_negatives_gives_negatives(method):
    falling = np.linspace(50, 0.5, 24) + np.resize([0.4, -0.3, 0.1], 24)
    assert bands(falling, period=4, method=method).min() >= 0
    assert bands(falling - 30, period=4, method=method).min() < 0


@pytest.mark.parametrize("method", ["blend", "ets"])
def test_units_and_types_do_not_matter(method):
    y = wavy(48).round()
    expected, unrounded = (bands(y, period=4, method=method, lower=lower) for lower in (None, -np.inf))
    for scale in 1e-9, 1e12:
        assert_allclose(bands(y * scale, period=4, method=method), unrounded * scale, rtol=1e-5)
    for kind in "int32", "float32", "Int64", "Float64":
        assert_array_equal(bands(pd.Series(y).astype(kind), period=4, method=method), expected)


@pytest.mark.parametrize("method", ["blend", "ets", "seasonal_naive"])
def test_the_phase_holds_over_missing_values(method):
    y = np.resize([10.0, 20, 30, 40], 31)
    y[[0, 1, 9, 14, 15, 29, 30]] = np.nan
    result = fastes.forecast(y, 4, period=4, method=method)
    assert list(result.table.ds) == [31, 32, 33, 34]
    assert_allclose(result.table.forecast, [40, 10, 20, 30], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS + INTERMITTENT)
def test_a_hopeless_series_has_nan_and_a_reason(method):
    data = table({"a": wavy(), "b": [1, np.inf, 3], "c": [np.nan] * 4})
    before = data.copy()
    with pytest.warns(fastes.SeriesWarning, match="2 of 3"):
        result = fastes.forecast(data, 8, period=4, method=method)
    assert list(result.summary.status) == ["ok", "failed", "failed"]
    assert_array_equal(result.table[BANDS][:8], bands(wavy(), period=4, method=method))
    assert result.table[BANDS][8:].isna().all(axis=None)
    alone = fastes.forecast(wavy(), 8, period=4, method=method).fitted.fitted
    assert_array_equal(result.fitted.fitted[:60], alone)
    assert np.isfinite(alone[30:]).all()
    assert_frame_equal(data, before)


@pytest.mark.parametrize("method", METHODS + INTERMITTENT)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_extreme_scale_changes_only_the_unit(method, scale):
    y = wavy()
    usual, scaled = (fastes.forecast(table([y * k, y]), 6, period=4, method=method) for k in (1, scale))
    sized = r"^(forecast|fitted|drift|demand_size)"
    for part in lambda r: r.table, lambda r: r.total(), lambda r: r.fitted, lambda r: r.summary:
        expected, found = (part(result).set_index("unique_id").filter(regex=sized) for result in (usual, scaled))
        assert_allclose(found.loc[[0]] / scale, expected.loc[[0]], rtol=1e-4)
        assert_frame_equal(found.loc[[1]], expected.loc[[1]], check_exact=True)
    assert list(scaled.summary.status) == list(usual.summary.status)
