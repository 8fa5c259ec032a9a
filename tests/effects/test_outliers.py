"""A few wild values leave a regressor's effect as it was, and the notes say what was done."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastes
from fastes.effects.outliers import without_outliers
from fastes.effects.regressors import survey

DAYS = 400


def forecast_with(column="price", changes=None):
    rng, rows = np.random.default_rng(0), DAYS + 7
    price, flag, heat = rng.choice([8, 9, 10.0], rows), 1.0 * (rng.random(rows) < 0.15), rng.normal(0, 5, rows)
    y = rng.poisson(100 * (price / 10) ** -2 * 1.5**flag * 1.02**heat).astype(float)
    y[DAYS:] = np.nan
    table = pd.DataFrame(
        {"ds": pd.date_range("2021", periods=rows), "y": y, "price": price, "flag": flag, "heat": heat}
    )
    for row, value in (changes or {}).items():
        table.loc[row, column] = value
    return fastes.forecast(table, 7, regressors=["price", "flag", "heat"], method="mean")


def outliers_of(column):
    y, offsets = np.ones(len(column)), np.array([0, len(column)])
    return np.isnan(without_outliers(y, column, offsets, survey(y, column, offsets))[0])


@pytest.mark.parametrize(
    ("column", "changes"),
    [
        *(("price", {20: value}) for value in (9999, 99, 0, -1, 0.01, 1e300)),
        ("price", {0: 9999, 50: 0, 90: 999, DAYS - 1: 0}),
        ("heat", {20: -999, 30: 9999}),
        ("flag", {20: 99}),
    ],
)
def test_outliers_leave_the_effects_alone(column, changes):
    clean, result = forecast_with(), forecast_with(column, changes)
    assert list(result.effects.kind) == list(clean.effects.kind)
    assert_allclose(result.effects["size"], clean.effects["size"], rtol=0.03)
    assert_allclose(result.table.forecast, clean.table.forecast, rtol=0.02)
    note = f"{column!r} has a few past values far from all its others, which count as missing."
    assert list(result.summary.notes) == [note]


@pytest.mark.parametrize(
    "column",
    [[0] * 397 + [30] * 3, [24] * 398 + [0] * 2, [9.9, 10] * 199 + [5], [0] * 396 + [0.1, 5, 6], range(400)],
)
def test_rare_values_that_may_be_real_are_kept(column):
    assert not outliers_of(np.array(column, float)).any()


@settings(deadline=None, derandomize=True, max_examples=100)
@given(st.integers(10, 300), st.lists(st.floats(-1e6, 1e6), max_size=8))
def test_huge_outliers_are_those_above_the_last_gap_in_the_sorted_sizes(count, extras):
    column = np.r_[np.resize([-2.0, 1, -1, 2], count), extras]
    sizes = np.sort(np.abs(column[column != 0]))[::-1]
    gaps = [sizes[k] for k in range(max(int(0.02 * len(sizes)), 1)) if sizes[k] > 5 * sizes[k + 1]]
    assert_array_equal(outliers_of(column), np.abs(column) >= min(gaps, default=np.inf))


@pytest.mark.parametrize(("value", "note"), [(np.inf, "is missing"), (0, "is 0 or less"), (-3, "is 0 or less")])
def test_a_coming_price_that_is_no_price_keeps_the_last_one(value, note):
    result = forecast_with(changes={DAYS: value})
    assert_array_equal(result.table.forecast, forecast_with(changes={DAYS: np.nan}).table.forecast)
    (text,) = result.summary.notes
    assert note in text
    assert "outside" not in text
