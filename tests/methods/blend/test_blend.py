"""The default method on awkward values: short, spiky, sparse and seasonal series."""

import numpy as np
import pandas as pd
import pytest
from forecasts import bands, points
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy

import fastes


def test_short_series_fall_back_and_say_why():
    result = fastes.forecast(table([wavy(30, 12), wavy(23, 12), [3, 5]], freq="MS"), 3)
    assert list(result.summary.status) == ["ok", "fallback", "fallback"]
    assert list(result.summary.period) == [12, 1, 1]
    assert "two seasons" in result.summary.reason[1]
    assert_allclose(result.table.forecast[-3:], 5)


@pytest.mark.parametrize(
    "y",
    [
        [1] * 20 + [3, 30, 300],
        [10, 11] * 10 + [20, 40, 80, 160],
        [0, 1e-9, 0, 0, 3e-12, 0, 2, 0, 0, 1e-7] * 2,
        [1e-9, 1e-9, 1e-5, 1],
    ],
)
def test_nothing_explodes(y):
    found = bands(y, 12)
    assert found[:, 2].max() < 8 * max(y)
    assert found.max() < 30 * max(y)


@pytest.mark.parametrize("spike", [9000, 300, 70, 0, -5000])
@pytest.mark.parametrize("period", [None, 4])
def test_one_spike_hardly_moves_a_steady_series(spike, period):
    for place in range(12):
        y = np.array([42.0, 41, 42, 40, 43, 41, 42, 44, 41, 43, 42, 41])
        y[place] = spike
        assert_allclose(points(y, period=period), 42, rtol=0.1)


def test_a_spike_is_dropped_but_a_seasonal_peak_is_kept():
    y = np.resize([10.0] * 11 + [200], 48) + np.random.default_rng(0).normal(0, 0.5, 48)
    y[40] = 900
    result = fastes.forecast(y, 12, period=12)
    assert_allclose(result.table.forecast, [10] * 11 + [200], rtol=0.1)
    assert result.summary.outliers[0] == 1


def test_a_new_product_is_not_dragged_down_by_its_leading_zeros():
    sales = 50 + np.random.default_rng(0).normal(0, 3, 10)
    assert_array_equal(bands(np.r_[np.zeros(40), sales]), bands(sales))


def test_intermittent_demand_is_forecast_by_its_mean():
    demand = np.random.default_rng(0).poisson(0.15, (200, 150)) * 4
    assert points(table(demand), 6).mean() == pytest.approx(0.6, rel=0.1)


def test_hourly_dates_bring_the_week_too():
    hours = pd.date_range("2024-01-01", periods=24 * 35, freq="h")
    clean = pd.Series((100 + 30 * np.sin(hours.hour / 24 * 2 * np.pi)) * np.where(hours.day_of_week > 4, 0.6, 1), hours)
    y = clean + np.random.default_rng(0).normal(0, 1, len(clean))
    result = fastes.forecast(y[:-168], 168)
    assert_allclose(result.table.forecast, clean[-168:], rtol=0.08)
    assert result.summary.period[0] == 168
    assert_array_equal(points(y[:-168].to_numpy(), 168, period=[168, 24]), result.table.forecast)


def test_intervals_cover_noisy_seasonal_series():
    series = np.array([wavy(72, 12, seed) for seed in range(300)])
    result = fastes.forecast(table(series[:, :60]), 12, period=12, level=[50, 80, 95])
    scores = fastes.accuracy(result, table(series), overall=True)
    assert 0.5 < scores["coverage-50"][0] + 0.05 < scores["coverage-80"][0] < scores["coverage-95"][0]
    assert 0.93 < scores["coverage-95"][0] < 0.995
    assert scores["coverage-80"][0] < 0.92
    assert scores["coverage-50"][0] < 0.65


values = st.one_of(st.just(0.0), st.just(np.nan), st.floats(-1e6, 1e6), st.floats(1e-3, 1e3))


@given(st.lists(st.lists(values, max_size=40).map(lambda y: [1.0, *y]), min_size=1, max_size=4), st.integers(1, 7))
def test_any_series_gets_ordered_finite_bands_whatever_its_neighbours(series, period):
    together = bands(table(series), 5, period=period)
    assert np.isfinite(together).all()
    assert (np.diff(together, axis=1) >= 0).all()
    assert_array_equal(together, np.concatenate([bands(y, 5, period=period) for y in series]))


@pytest.mark.parametrize("dust", [1e-3, 1e-6, 1e-15])
def test_dust_counts_as_zero(dust):
    y = np.array([5, 0, 6, 7, 0, 5, 6, 0, 5, 7, 6, 0, 6, 5, 0, 7, 6, 5, 0, 6.0])
    assert_allclose(points(y + dust), points(y), rtol=0.01)


@pytest.mark.parametrize("y", [[9000, 41, 42, 40, 43], [41, 42, 40, 43, 9000], [0, 0, 9000, 41, 42]])
def test_a_gross_spike_among_few_points(y):
    assert_allclose(points(y, 3), 42, rtol=0.1)


def test_a_smooth_year_is_found_in_few_years_of_noisy_weeks():
    series = np.array([wavy(133, 52, seed, noise=6) for seed in range(50)])
    errors = points(table(series[:, :120]), 13, period=52).reshape(50, 13) - wavy(133, 52, noise=0)[120:]
    assert np.abs(errors).mean() < 4


def test_other_levels_scale_the_95_interval_as_the_logistic_distribution_does():
    result = fastes.forecast(wavy(), 4, period=4, level=[50, 80, 95]).table
    for side in "lo", "hi":
        reaches = result[[f"forecast-{side}-{level}" for level in (50, 80, 95)]].sub(result.forecast, axis=0)
        assert_allclose(reaches.div(reaches.iloc[:, 2], axis=0), [np.log([3, 9, 39]) / np.log(39)] * 4)


def test_the_summary_tells_the_kinds_of_series_apart():
    noise, steps = np.random.default_rng(0).normal(size=120), np.arange(120)
    series = {
        "level": noise,
        "walk": noise.cumsum() - 100,
        "line": noise + steps - 50,
        "growing season": np.resize([0.7, 1.1, 0.9, 1.3], 120) * 1.02**steps * (100 + noise),
        "short": noise[:7],
        "long": np.resize(noise, 1000),
    }
    summary = fastes.forecast(table(series), 4, period=4).summary.set_index("unique_id")
    assert summary.alpha["level"] < 0.25 < 0.7 < summary.alpha["walk"]
    assert summary.trend_weight["line"] > 0.8
    assert summary.season_weight["short"] == 0 < 0.99 < summary.season_weight["growing season"]
    assert summary.log_weight["line"] == 0 < 0.99 < summary.log_weight["growing season"]
    assert list(summary.points[["line", "short", "long"]]) == [120, 7, 300]
