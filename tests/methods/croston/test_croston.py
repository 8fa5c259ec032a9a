"""Croston's method and its kin, against weighted sums."""

import numpy as np
import pytest
from forecasts import points
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import table

import fastes


def smoothed(x):
    return x[0] * 0.9 ** (len(x) - 1) + sum(0.1 * 0.9**age * value for age, value in enumerate(x[:0:-1]))


def oracle(y, method):
    y = y[~np.isnan(y)]
    if not y.any():
        return 0
    if method == "tsb":
        return smoothed(y[y > 0]) * smoothed(y > 0)
    return smoothed(y[y > 0]) / smoothed(np.diff(np.flatnonzero(y), prepend=-1)) * (0.95 if method == "sba" else 1)


@pytest.mark.parametrize("method", ["croston", "sba", "tsb"])
@settings(deadline=None, derandomize=True, max_examples=20)
@given(st.sampled_from([0, 2]), st.lists(st.sampled_from([0, 0, 0, 1, 2.5, 40, np.nan]), max_size=20))
def test_forecasts_and_fitted_values_are_the_oracles(method, first, rest):
    y = np.array([first, *rest], float)
    result = fastes.forecast(y, 2, method=method)
    assert_allclose(result.table.forecast, oracle(y, method))
    assert_allclose(result.fitted.fitted, [np.nan, *(oracle(y[:t], method) for t in range(1, len(y)))])


def test_lumpy_demand_is_nothing_or_a_lump():
    result = fastes.forecast(np.resize([0, 0, 0, 10], 40), 1, method="croston", level=None, quantiles=[0.7, 0.8])
    assert list(result.table.iloc[0, 1:]) == [2.5, 0, 10]


def test_a_return_is_no_demand_and_a_signed_series_fails():
    y = np.resize([0, 30.0, 0, 20], 40)
    returned = np.r_[-1, y[1:]]
    with pytest.warns(fastes.SeriesWarning, match="goes below zero"):
        result = fastes.forecast(table([returned, y - 10]), 1, method="tsb")
    assert_allclose(result.table.forecast, [*points(y, 1, method="tsb"), np.nan])
