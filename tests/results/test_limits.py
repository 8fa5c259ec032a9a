"""`lower` and `upper`, the floor at zero, and whole numbers for counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table

import fastes

COUNTS = np.random.default_rng(0).poisson(3, 60).astype(float)
FALLING = np.linspace(50, 0.5, 24)
QUANTILES = {"level": None, "quantiles": [0.01, 0.3, 0.5, 0.7, 0.99]}


def spread(rows):
    return rows.filter(like="-q-").to_numpy()


def is_whole(values):
    return bool((values % 1 == 0).all())


@pytest.mark.parametrize("method", ["blend", "naive", "tsb"])
@pytest.mark.parametrize(("lower", "upper"), [(2, 4), (1.5, 4.5), (2.2, 2.8), (5, 5)])
def test_everything_keeps_within_the_limits(method, lower, upper):
    options = {"lower": lower, "upper": upper, **QUANTILES}
    result = fastes.forecast(COUNTS, 4, method=method, **options)
    tested, total = fastes.backtest(COUNTS, 4, {"m": method}, **options), result.total()
    for values in result.table.iloc[:, 1:], result.simulate(50, 0).y, total.iloc[:, 2:] / 4, tested.iloc[:, 3:]:
        assert lower - 1e-9 <= np.min(values) <= np.max(values) <= upper + 1e-9
    for rows in result.table, total, tested:
        assert (np.diff(spread(rows)) >= 0).all()


def test_lower_replaces_the_floor():
    lowest = [fastes.forecast(FALLING, 8, method="drift", lower=lower).table.forecast.min() for lower in (None, -5)]
    assert lowest == [0, -5]
    assert fastes.forecast(FALLING, 8, method="drift", lower=-np.inf).table.forecast.min() < -15
    assert fastes.forecast(FALLING, 8, method="drift", upper=-1).table.forecast.min() < -15


def test_the_floor_holds_after_a_return():
    assert fastes.forecast(np.r_[50, -3, FALLING], 8, method="drift").table.forecast.min() == 0


@pytest.mark.parametrize("limits", [{"lower": "0"}, {"upper": np.nan}, {"lower": np.inf}, {"lower": 2, "upper": 1}])
def test_bad_limits_are_refused(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        fastes.forecast(COUNTS, 2, **limits)


@pytest.mark.parametrize("options", [{}, {"method": "sba"}, {"method": ["blend", "tsb"], "ar": 1}], ids=str)
def test_counts_get_whole_quantiles_and_paths_but_not_a_whole_mean(options):
    result = fastes.forecast(table({"counts": COUNTS, "weights": COUNTS + 0.25}), 4, **options, **QUANTILES)
    for rows in result.table, result.total():
        assert [is_whole(spread(own)) for _, own in rows.groupby("unique_id")] == [True, False]
        assert not is_whole(rows.forecast[:1])
    assert [is_whole(own.y) for _, own in result.simulate(20, 0).groupby("unique_id")] == [True, False]


def test_textbook_methods_and_signed_histories_keep_their_fractions():
    assert not is_whole(spread(fastes.forecast(COUNTS, 4, method="ses", **QUANTILES).table))
    assert not is_whole(spread(fastes.forecast(COUNTS - 3, 4, **QUANTILES).table))


def test_rounding_comes_after_the_effects():
    promoted = np.arange(64) % 4 == 0
    data = table([np.r_[COUNTS, [np.nan] * 4] + 5 * promoted]).assign(promoted=promoted)
    counted, plain = (
        fastes.forecast(data, 4, regressors="promoted", lower=lower, **QUANTILES).table for lower in (None, -1e-9)
    )
    assert_array_equal(spread(counted), spread(plain).round())
    assert_allclose(counted.forecast, plain.forecast)
