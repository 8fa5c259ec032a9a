"""Forecasts from a saved table of parameters."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"convention": "winters", "initial": "simple"},
        {"seasonal": "mul", "initial": {"level": 99, "season": [1.1, 1, 0.9, 1]}},
    ],
)
def test_saved_parameters_give_the_search_s_forecast(tmp_path, options):
    data = table({name: wavy(seed=k) for k, name in enumerate(["007", "7", "NA"])})
    search = fastes.grid_search(data, 4, period=4, **options)
    search.best.to_csv(tmp_path / "best.csv")
    for params in search.best, tmp_path / "best.csv", str(tmp_path / "best.csv"):
        assert_frame_equal(
            fastes.forecast(data, 4, params=params).table, search.forecast(top=1).table, check_exact=True
        )


def test_series_without_a_usable_set_get_the_blend():
    best = fastes.grid_search(table([wavy(), wavy(seed=1)]), 4, period=4, seasonal="mul").best
    today = table([wavy(), np.r_[wavy(seed=1), 0], wavy(seed=2)])
    result, plain = fastes.forecast(today, 4, period=4, params=best), fastes.forecast(today, 4, period=4)
    assert list(result.summary.method) == ["params", "blend", "blend"]
    assert list(result.summary.status) == ["ok", "fallback", "fallback"]
    assert "no set" in result.summary.reason[2]
    assert_frame_equal(result.table[4:], plain.table[4:])
    assert_frame_equal(result.fitted[60:], plain.fitted[60:])


@pytest.mark.parametrize("slip", [{"season": "mul"}, {"periods": 4}, {"Beta": 0.1}])
def test_a_mistyped_parameter_is_refused(slip):
    with pytest.raises(ValueError, match="would ignore"):
        fastes.forecast(wavy(), 2, period=4, params={"alpha": 0.3, "gamma": 0.2, **slip})


def test_fitted_values_come_from_the_set_or_from_the_blend():
    data = table([wavy(), wavy(30, seed=1)])
    result = fastes.forecast(data, 2, params=pd.DataFrame({"unique_id": [0], "alpha": [1.0]}))
    np.testing.assert_allclose(result.fitted.fitted[1:60], data.y[:59])
    np.testing.assert_array_equal(result.fitted.fitted[60:], fastes.forecast(data[60:], 2).fitted.fitted)
    with pytest.raises(ValueError, match="rows of the summary"):
        result.fitted_of([2])
