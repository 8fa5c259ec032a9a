"""What holds for any series, whatever the network has learned."""

import numpy as np
import pytest
from blend_runs import run
from forecasts import points
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import table, wavy

import fastes
from fastes.base import parallel
from fastes.results.scenarios import SCORES

LEVELS = [20, 50, 80, 95, 99.5]
QUANTILES = [*(f"forecast-lo-{level}" for level in LEVELS[::-1]), *(f"forecast-hi-{level}" for level in LEVELS)]


def series_of(*values, first=1.0):
    return st.lists(st.one_of(st.just(0.0), st.just(np.nan), *values), max_size=40).map(lambda y: np.r_[first, y])


any_series = series_of(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3))
non_negative = series_of(st.floats(0, 1e6), st.floats(1e-3, 10))
counts = series_of(st.integers(0, 4), st.integers(0, 500))
periods, horizons = st.integers(1, 7), st.integers(1, 15)


def numbers(y, horizon, **options):
    """By step: the mean, then the rising quantiles."""
    return fastes.forecast(y, horizon, level=LEVELS, **options).table[["forecast", *QUANTILES]].to_numpy()


@given(any_series, horizons, periods)
def test_forecasts_are_finite_and_quantiles_never_cross(y, horizon, period):
    found = numbers(y, horizon, period=period)
    assert np.isfinite(found).all()
    assert (np.diff(found[:, 1:]) >= 0).all()


@given(counts, horizons, periods)
def test_quantiles_of_counts_are_whole_and_never_cross(y, horizon, period):
    quantiles = numbers(y, horizon, period=period)[:, 1:]
    assert_array_equal(quantiles % 1, 0)
    assert (np.diff(quantiles) >= 0).all()


@given(st.one_of(non_negative, counts), horizons, periods)
def test_what_was_never_negative_is_not_forecast_to_be(y, horizon, period):
    assert (numbers(y, horizon, period=period) >= 0).all()


@given(any_series, horizons, periods)
def test_the_mean_lies_within_the_range_of_the_candidates(y, horizon, period):
    """Unless the ending is odd, or a phase may be closed."""
    found = run(y, period, horizon)
    assume(not found.history["shift"] and found.evidence.views.open[: found.history["known"]].min() == 1)
    paths, slack = found.paths[:, found.evidence.mask > -1e3], 1e-9 * found.history["size"]
    assert (paths.min(axis=1) - slack <= found.means[0]).all()
    assert (found.means[0] <= paths.max(axis=1) + slack).all()


@given(any_series, horizons, periods)
def test_the_forecast_is_the_mean_of_its_distribution(y, horizon, period):
    found = run(y, period, horizon)
    scores = np.linspace(-4, 4, 4001)
    for mean, knots in zip(found.means[0], found.quantiles[0].T, strict=True):
        integral = np.average(np.interp(scores, SCORES, knots), weights=np.exp(-(scores**2) / 2))
        assert integral == pytest.approx(mean, abs=1e-4 * np.ptp(knots) + 1e-9 * found.history["size"])


@given(any_series, horizons, periods)
def test_a_longer_horizon_changes_no_step(y, horizon, period):
    assert_array_equal(numbers(y, 4 * horizon, period=period)[:horizon], numbers(y, horizon, period=period))


@pytest.mark.parametrize("last", [1, 2, 4])
@pytest.mark.parametrize(("length", "period"), [(30, 1), (60, 12), (200, 7)])
def test_a_small_change_in_the_last_values_is_a_small_change_in_the_forecast(length, period, last):
    factors = np.where(np.arange(length) < length - last, 1, np.linspace(0, 3, 61)[:, None])
    series = np.array([wavy(length, period, seed, noise=10) for seed in range(10)])[:, None] * factors
    totals = points(table(series.reshape(-1, length)), 12, period=period).reshape(10, 61, 12).sum(axis=2)
    leaps = np.abs(np.diff(totals)).max(axis=1) / totals[:, 20]
    assert np.median(leaps) < 0.15
    assert leaps.max() < 0.25


@given(st.integers(0, 999), st.integers(3, 60), periods, st.sampled_from([0, 90, 110]), st.floats(-9, 9))
def test_a_change_of_unit_scales_the_whole_distribution(seed, length, period, offset, exponent):
    """The data has noise, since rounding would break an exact tie either way."""
    y, scale = wavy(length, period, seed) - offset, 10**exponent
    assert_allclose(numbers(y * scale, 6, period=period) / scale, numbers(y, 6, period=period), rtol=1e-6, atol=1e-6)


@given(st.lists(any_series, min_size=2, max_size=4), periods)
def test_any_series_gets_the_same_bits_whatever_its_neighbours(series, period):
    alone = [numbers(y, 5, period=period) for y in series]
    assert_array_equal(numbers(table(series), 5, period=period), np.concatenate(alone))


@pytest.mark.filterwarnings("ignore::fastes.SeriesWarning")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_series_gets_the_same_bits_in_a_large_panel_with_bad_neighbours(n_jobs, monkeypatch):
    monkeypatch.setattr(parallel, "SMALLEST_TASK", 3e5)  # So that this panel is cut up, and goes to the workers.
    monkeypatch.setattr(parallel, "SHORT_JOB", 0)
    good = [wavy(400, 7), wavy(9), wavy(50, 7) - 110, np.random.default_rng(0).poisson(0.3, 90), [5.0], wavy(14, 7)]
    series = [*good[:2], [np.nan] * 20, *good[2:4], [1, np.inf, 3], *good[4:]] * 3
    together = fastes.forecast(table(series), 8, period=7, n_jobs=n_jobs)
    assert (together.summary.status == "failed").sum() == 6
    for place, y in zip([0, 1, 3, 4, 6, 7], good, strict=True):
        alone = fastes.forecast(table([y]), 8, period=7)
        for name in place, place + 8, place + 16:
            for part in "table", "fitted", "summary":
                found, expected = (getattr(each, part) for each in (together, alone))
                columns = expected.select_dtypes(float).columns
                assert_array_equal(found.loc[found.unique_id == name, columns].astype(float), expected[columns])
