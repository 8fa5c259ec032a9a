"""The baseline's split into level and season, in `Forecast.contributions`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import fastes
from fastes import datasets
from fastes.results.season import find_season

SEASON = 30 * np.sin(np.arange(84) * np.pi / 6 + 1)
LEVEL = 200 + 0.5 * np.arange(84)
MONTHS = pd.Series((LEVEL + SEASON + np.random.default_rng(0).normal(size=84))[:72])
MONTHS.index = pd.date_range("2018-01-01", periods=72, freq="MS")
FORECASTS = {
    "blend": lambda horizon: fastes.forecast(MONTHS, horizon),
    "averaged": lambda horizon: fastes.forecast(MONTHS, horizon, method=["blend", "theta"], ar=1),
    "a fit": lambda horizon: fastes.holt_winters(MONTHS).forecast(horizon),
    "a search": lambda horizon: fastes.grid_search(MONTHS, 6).forecast(horizon),
    **{
        name: lambda horizon, name=name: fastes.forecast(MONTHS, horizon, method=name)
        for name in ("ets", "theta", "seasonal_naive", "statsmodels")
    },
}


@given(st.lists(st.floats(-100, 100), min_size=2, max_size=13), st.floats(-5, 5), st.integers(1, 30))
def test_a_pattern_on_a_line_comes_back_exactly(pattern, slope, horizon):
    pattern = np.array(pattern) - np.mean(pattern)
    found = find_season(
        lambda steps: (slope * np.arange(steps) + np.resize(pattern, steps))[None], len(pattern), horizon
    )
    assert_allclose(found[0], np.resize(pattern, horizon), atol=1e-9)


@pytest.mark.parametrize("forecast", FORECASTS.values(), ids=FORECASTS)
def test_a_seasonal_method_finds_the_season_whatever_the_horizon(forecast):
    short, long = forecast(2), forecast(12)
    assert_allclose(long.contributions.season, SEASON[72:], atol=7)
    assert_allclose(long.contributions.level + long.contributions.season, long.table.forecast)
    assert_allclose(short.contributions.season, long.contributions.season[:2], rtol=1e-6)


@pytest.mark.parametrize("method", ["naive", "drift", "ses", "croston", lambda y, horizon: y[-horizon:]])
def test_other_methods_have_only_a_level(method):
    result = fastes.forecast(MONTHS, 4, method=method)
    assert (result.contributions.season == 0).all() and result.contributions.level.equals(result.table.forecast)


def test_the_week_and_the_year_are_season_and_a_promotion_is_not():
    result = fastes.forecast(datasets.grocery(), 28, regressors=["price", "promotion"], holidays="US")
    parts = result.contributions
    assert list(parts)[2:] == ["level", "season", "price", "promotion", "holidays"]
    assert_allclose(parts.level + parts.season, result.table.baseline)
    coffee = parts[parts.unique_id == "coffee"]
    winter = 1 + 0.3 * np.cos(2 * np.pi * coffee.ds.dt.day_of_year / 365.25)
    assert np.ptp(coffee.level) < 0.03 * coffee.level.mean()
    truth = winter * np.take(datasets.WEEKDAYS, coffee.ds.dt.day_of_week)
    assert_allclose(1 + coffee.season / coffee.level, truth, rtol=0.1)


def test_limits_failures_and_extreme_sizes():
    table = pd.concat({"tiny": MONTHS * 1e-200, "plain": MONTHS, "empty": MONTHS * np.nan}, names=["unique_id", "ds"])
    with pytest.warns(fastes.SeriesWarning):
        result = fastes.forecast(table.rename("y").reset_index(), 6, method="seasonal_naive", upper=240)
    parts = result.contributions.set_index("unique_id")
    assert_allclose(parts.level + parts.season, result.table.forecast)
    assert parts.season["empty"].isna().all() and parts.level["plain"].max() <= 240
    assert_allclose(parts.level["tiny"] * 1e200, parts.level["plain"])


def test_a_regressor_may_be_called_season():
    table = datasets.grocery().rename(columns={"promotion": "season"})
    result = fastes.forecast(table, 7, method="naive", regressors=["season"])
    assert list(result.contributions)[2:] == ["baseline-level", "baseline-season", "season"]
