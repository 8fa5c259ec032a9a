"""The default method on awkward values: short, spiky, sparse and seasonal series."""

import numpy as np
import pandas as pd
import pytest
from forecasts import bands, points
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy
from scipy.special import ndtri

import fastes


def test_short_series_fall_back_and_say_why():
    result = fastes.forecast(table([wavy(30, 12), wavy(23, 12), [3, 5]], freq="MS"), 3)
    assert list(result.summary.status) == ["ok", "fallback", "fallback"]
    assert list(result.summary.period) == [12, 12, 1]
    assert "two seasons" in result.summary.reason[1]


@pytest.mark.parametrize("y", [[3, 5], [40, 20], [10, np.nan, 100]], ids=str)
def test_of_two_values_the_last_is_repeated(y):
    result = fastes.forecast(y, 3)
    assert (result.summary.status[0], result.summary.method[0]) == ("fallback", "naive")
    assert_allclose(result.table.forecast, y[-1])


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
    assert_array_equal(points(y[:-168], 168, period=[168, 24]), result.table.forecast)


def test_intervals_cover_noisy_seasonal_series():
    series = np.array([wavy(72, 12, seed) for seed in range(300)])
    result = fastes.forecast(table(series[:, :60]), 12, period=12, level=[50, 80, 95])
    scores = fastes.accuracy(result, table(series), overall=True)
    assert 0.5 < scores["coverage-50"][0] + 0.05 < scores["coverage-80"][0] < scores["coverage-95"][0]
    assert 0.93 < scores["coverage-95"][0] < 0.995
    assert scores["coverage-80"][0] < 0.92
    assert scores["coverage-50"][0] < 0.65


@pytest.mark.parametrize("dust", [1e-3, 1e-6, 1e-15])
def test_dust_counts_as_zero(dust):
    y = np.array([5, 0, 6, 7, 0, 5, 6, 0, 5, 7, 6, 0, 6, 5, 0, 7, 6, 5, 0, 6.0])
    assert_allclose(points(y + dust), points(y), rtol=0.01)


def test_dust_does_not_lower_the_rate_of_intermittent_demand():
    demand = np.random.default_rng(0).poisson(0.3, (50, 100)) * 5.0
    assert_allclose(points(table(demand + 1e-6)), points(table(demand)), rtol=0.25)


@pytest.mark.parametrize("y", [[9000, 41, 42, 40, 43], [41, 42, 40, 43, 9000], [0, 0, 9000, 41, 42]])
def test_a_gross_spike_among_few_points(y):
    assert_allclose(points(y, 3), 42, rtol=0.1)


def test_a_smooth_year_is_found_in_few_years_of_noisy_weeks():
    series = np.array([wavy(133, 52, seed, noise=6) for seed in range(50)])
    errors = points(table(series[:, :120]), 13, period=52).reshape(50, 13) - wavy(133, 52, noise=0)[120:]
    assert np.abs(errors).mean() < 4


def test_between_and_beyond_the_knots_quantiles_are_straight_lines_in_the_normal_score():
    for probabilities in [1e-6, 0.001, 0.01, 0.025], [0.5, 0.55, 0.6, 0.7], [0.99, 0.995, 0.9999, 0.999999]:
        found = fastes.forecast(wavy(), 4, period=4, quantiles=probabilities).table.filter(like="-q-").to_numpy()
        slopes = np.diff(found) / np.diff(ndtri(probabilities))
        assert_allclose(slopes / slopes[:, :1], 1)


@pytest.mark.parametrize("wanders", [False, True])
def test_intervals_of_totals_are_about_as_wide_as_their_errors(wanders):
    noise = np.random.default_rng(0).normal(size=(300, 72))
    series = 100 + (noise.cumsum(axis=1) if wanders else noise)
    totals, actual = fastes.forecast(table(series[:, :60]), 12, level=80).total(), series[:, 60:].sum(axis=1)
    covered = np.mean((totals["forecast-lo-80"] < actual) & (actual < totals["forecast-hi-80"]))
    assert 0.65 < covered < 0.98  # It allows for a level that moves, as real ones do.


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
    assert list(summary.points[["line", "short", "long"]]) == [120, 7, 365]
