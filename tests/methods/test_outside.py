"""Methods from outside: a caller's function, and statsmodels."""

import pytest
from numpy.testing import assert_array_equal
from samples import table, wavy

import fastes


def test_a_function_that_fails_on_one_series_spares_the_rest():
    def picky(y, horizon):
        if y[0] < 0:
            raise ArithmeticError("no {negatives}")
        y[:-1] = 0
        return [y[-1]] * horizon

    with pytest.warns(fastes.SeriesWarning, match="picky.*no {negatives}"):
        result = fastes.backtest(table([wavy(), -wavy()]), 3, [picky, "naive"])
    assert_array_equal(result.picky, result.naive.where(result.unique_id == 0))
    assert result.naive.notna().all()


def test_statsmodels_can_be_compared():
    result = fastes.backtest(wavy(), 4, ["statsmodels", "naive"], windows=1, period=4, level=95)
    scores = fastes.accuracy(result, overall=True).set_index("method")
    assert scores.mase["statsmodels"] < scores.mase["naive"] / 2
    assert scores[["seconds", "coverage-95"]].notna().all(axis=None)
