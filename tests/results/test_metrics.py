"""The measures of accuracy, by hand and against R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import for_each_case, series
from samples import table, wavy

import fastes


def test_interval_and_scaled_measures_by_hand():
    forecast = pd.DataFrame({"ds": [3, 4], "m": [10.0, 10], "m-lo-80": [8.0, 8], "m-hi-80": [12.0, 12]})
    scores = fastes.accuracy(forecast, pd.Series([15, 11, 99], [4, 3, 9]), train=[1, 2, 5]).iloc[0]
    assert_allclose(
        scores[["coverage-80", "msis-80", "mase", "rmsse"]].astype(float), [0.5, (4 + 15) / 2, 1.5, (13 / 5) ** 0.5]
    )


def test_undefined_measures_are_nan_and_explained():
    result = fastes.forecast(table([np.ones(9), wavy(9)]), 2)
    with pytest.warns(fastes.SeriesWarning, match="MAPE are NaN for 1 series.*MASE.* NaN for 1 series"):
        scores = fastes.accuracy(result, table([np.ones(11), np.r_[wavy(10), 0]]))
    assert scores[["mape", "mase"]].isna().to_numpy().tolist() == [[False, True], [True, False]]


@for_each_case("accuracy")
def test_measures_are_those_of_r(case):
    train, test = np.split(series(case["data"]), [case["rows"]])
    result = fastes.forecast(train, len(test), method=case["method"], period=case["period"])
    for scores in fastes.accuracy(case["forecast"], test, train, period=case["period"]), fastes.accuracy(result, test):
        assert_allclose(scores[list(case["measures"])].iloc[0], list(case["measures"].values()), rtol=1e-9)
