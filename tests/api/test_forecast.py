"""The default method on awkward values, and the other methods of `forecast`."""

import pickle

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from samples import table, wavy

import fastes
from fastes.jit.lanes import WIDTH, aligned
from fastes.methods.blend import candidates
from fastes.smoothing.inner_loops import block_size

BANDS = ["forecast-lo-95", "forecast-lo-80", "forecast", "forecast-hi-80", "forecast-hi-95"]
METHODS = ["blend", "ets", "ses", "holt", "holt_winters", "naive", "seasonal_naive", "mean", "drift", "moving_average"]


def points(y, horizon=8, **options):
    return fastes.forecast(y, horizon, **options).table.forecast.to_numpy()


def bands(y, horizon=8, **options):
    return fastes.forecast(y, horizon, **options).table[BANDS].to_numpy()


def test_candidates_match_the_oracle():
    y, block = wavy(20) - 100, aligned(block_size(4, 4 + 20))
    y[9] = np.nan
    run = njit(lambda *arguments: candidates.run_block(*arguments))
    kept = run(y, np.ones(20), candidates.CANDIDATES, candidates.COUNT - WIDTH, (0.4, 0.6), (4, 0.3), 4, block)
    for lane, (alpha, beta, phi, drift) in enumerate(candidates.CANDIDATES.T[-WIDTH:]):
        trend, known = drift * (0.4 + 0.2 * alpha), ~np.isnan(y)
        level = np.average((y - trend * np.arange(1, 21))[known], weights=(1 - min(alpha, 0.7)) ** np.arange(19))
        start = {"level": level, "trend": trend, "season": [0] * 4}
        model = "add", "add", alpha, beta, 0.3 * (1 - 0.7 * alpha), phi, start
        expected = oracle.smooth(y, *model, convention="ets")
        errors = {t: np.abs(y[t : t + 4] - oracle.smooth(y[:t], *model, 4, "ets")[t:20]) for t in range(6, 20)}
        late = sum((t - 5) * np.nansum(e) for t, e in errors.items())
        late /= sum((t - 5) * np.sum(e == e) for t, e in errors.items())
        assert_allclose(np.nan_to_num(y) - block[kept + lane :: WIDTH], expected)
        assert_allclose(block[candidates.SQUARES + lane], np.nanmean((y - expected) ** 2))
        assert_allclose(block[candidates.BACKTEST + lane], late)


@pytest.mark.parametrize("method", ["blend", "seasonal_naive", "holt_winters"])
@pytest.mark.parametrize("length", range(8, 25))
def test_a_pattern_continues_in_phase(length, method):
    pattern = np.resize([10.0, 20, 30, 40], length + 9)
    assert_allclose(points(pattern[:length], 9, period=4, method=method), pattern[length:], rtol=1e-6)


@pytest.mark.parametrize("method", ["blend", "holt", "drift"])
@pytest.mark.parametrize("length", [3, 5, 12, 40, 1000])
@pytest.mark.parametrize("period", [None, 4])
def test_a_line_continues(length, period, method):
    line = 3 + 2.0 * np.arange(length + 30)
    assert_allclose(points(line[:length], 30, period=period, method=method), line[length:], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [[7.0] * 30, [0] * 30, [-2.5] * 9, [7], [7, 7], [0]])
def test_flat_and_tiny_series_repeat_their_value(y, method):
    found = bands(y, period=4, method=method)
    assert np.isfinite(found).all()
    assert_allclose(found[:, 2], y[-1], atol=1e-9)


def test_short_series_fall_back_and_say_why():
    result = fastes.forecast(table([wavy(30, 12), wavy(23, 12), [3, 5]], freq="MS"), 3)
    assert list(result.summary.status) == ["ok", "fallback", "fallback"]
    assert list(result.summary.period) == [12, 1, 1]
    assert "two seasons" in result.summary.reason[1]
    assert_allclose(result.table.forecast[-3:], 5)


@pytest.mark.parametrize("method", METHODS)
def test_only_a_history_with_negatives_gives_negatives(method):
    falling = np.linspace(50, 0.5, 24) + np.resize([0.4, -0.3, 0.1], 24)
    assert bands(falling, period=4, method=method).min() >= 0
    assert bands(falling - 30, period=4, method=method).min() < 0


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


@pytest.mark.parametrize("method", ["blend", "ets"])
def test_units_and_types_do_not_matter(method):
    y = wavy(48).round()
    expected = bands(y, period=4, method=method)
    for scale in 1e-9, 1e12:
        assert_allclose(bands(y * scale, period=4, method=method), expected * scale, rtol=1e-5)
    for kind in "int32", "float32", "Int64", "Float64":
        assert_array_equal(bands(pd.Series(y).astype(kind), period=4, method=method), expected)


@pytest.mark.parametrize("method", ["blend", "ets", "seasonal_naive"])
def test_the_phase_holds_over_missing_values(method):
    y = np.resize([10.0, 20, 30, 40], 31)
    y[[0, 1, 9, 14, 15, 29, 30]] = np.nan
    result = fastes.forecast(y, 4, period=4, method=method)
    assert list(result.table.ds) == [31, 32, 33, 34]
    assert_allclose(result.table.forecast, [40, 10, 20, 30], rtol=1e-6)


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
    assert scores["coverage-95"][0] > 0.93


values = st.one_of(st.just(0.0), st.just(np.nan), st.floats(-1e6, 1e6), st.floats(1e-3, 1e3))


@given(st.lists(st.lists(values, max_size=40).map(lambda y: [1.0, *y]), min_size=1, max_size=4), st.integers(1, 7))
def test_any_series_gets_ordered_finite_bands_whatever_its_neighbours(series, period):
    together = bands(table(series), 5, period=period)
    assert np.isfinite(together).all()
    assert (np.diff(together, axis=1) >= 0).all()
    assert_array_equal(together, np.concatenate([bands(y, 5, period=period) for y in series]))


@pytest.mark.parametrize("method", METHODS)
def test_a_hopeless_series_has_nan_and_a_reason(method):
    data = table({"a": wavy(), "b": [1, np.inf, 3], "c": [np.nan] * 4})
    before = data.copy()
    with pytest.warns(fastes.SeriesWarning, match="2 of 3"):
        result = fastes.forecast(data, 8, period=4, method=method)
    assert list(result.summary.status) == ["ok", "failed", "failed"]
    assert_array_equal(result.table[BANDS][:8], bands(wavy(), period=4, method=method))
    assert result.table[BANDS][8:].isna().all(axis=None)
    assert result.fitted.residual.abs().mean() < 15
    assert_frame_equal(data, before)


def test_the_baselines_follow_the_textbook():
    y, h, z = wavy(21), np.arange(1, 9), 1.959963984540054
    changes = np.diff(y)
    expected = {
        "naive": (y[-1] + 0 * h, np.mean(changes**2) * h),
        "seasonal_naive": (np.resize(y[-4:], 8), np.mean((y[4:] - y[:-4]) ** 2) * ((h - 1) // 4 + 1)),
        "mean": (y.mean() + 0 * h, y.var(ddof=1) * (1 + 1 / 21)),
        "drift": (y[-1] + h * changes.mean(), changes.var(ddof=1) * h * (1 + h / 20)),
    }
    for method, (point, variance) in expected.items():
        assert_allclose(bands(y, period=4, method=method)[:, [2, 4]].T, [point, point + z * np.sqrt(variance)])
    assert_allclose(bands(y, method=["naive", "drift"]), (bands(y, method="naive") + bands(y, method="drift")) / 2)


def test_moving_averages_feed_on_their_own_forecasts():
    assert_allclose(points([9, 2, 4], 3, method="moving_average", window=2), [3, 3.5, 3.25])
    assert_allclose(points([8, 0, 4], 2, method="moving_average", weights={1: 3, 3: 1}), [5, 3.75])
    assert_allclose(points([8, 0, 4], 1, method="moving_average", weights=[1, 3]), [3])


def test_an_ar_model_of_the_errors_corrects_the_forecast():
    y = 50 + np.convolve(np.random.default_rng(0).normal(size=220), 0.8 ** np.arange(21), "valid")
    errors = list(y - y.mean())
    c0, c1, c2 = np.correlate(errors, errors, "full")[199:202]
    weights = np.linalg.solve([[c0, c1], [c1, c0]], [c1, c2])
    for _ in range(4):
        errors.append(weights @ errors[:-3:-1])
    assert_allclose(points(y, 4, method="mean", ar=2), y.mean() + np.array(errors[-4:]))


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "from 1 to 100,000"),
        ({"horizon": 10**9}, "from 1 to 100,000"),
        ({"level": 0.95}, "per cent"),
        ({"method": "arima"}, "one of blend"),
        ({"method": "seasonal_naive"}, "Pass period="),
        ({"period": [7, 0]}, "period must be"),
        ({"window": 3}, "moving_average"),
        ({"params": {"alpha": 2}}, "between 0 and 1"),
        ({"params": {"alpha": 0.2, "gamma": 0.1}}, "no period"),
        ({"gaps": "drop"}, "'zero', 'missing'"),
    ],
)
def test_bad_requests_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fastes.forecast(wavy(), **{"horizon": 4, **options})


@pytest.mark.parametrize("dust", [1e-3, 1e-6, 1e-15])
def test_dust_counts_as_zero(dust):
    y = np.array([5, 0, 6, 7, 0, 5, 6, 0, 5, 7, 6, 0, 6, 5, 0, 7, 6, 5, 0, 6.0])
    assert_allclose(points(y + dust), points(y), rtol=0.01)


@pytest.mark.parametrize("y", [[9000, 41, 42, 40, 43], [41, 42, 40, 43, 9000], [0, 0, 9000, 41, 42]])
def test_a_gross_spike_among_few_points(y):
    assert_allclose(points(y, 3), 42, rtol=0.1)


def test_a_result_survives_pickling():
    result = fastes.forecast(wavy(), 3, method=["blend", "naive"])
    copy = pickle.loads(pickle.dumps(result))
    for name in "table", "summary", "fitted":
        assert_frame_equal(getattr(copy, name), getattr(result, name))


def test_a_smooth_year_is_found_in_few_years_of_noisy_weeks():
    series = np.array([wavy(133, 52, seed, noise=6) for seed in range(50)])
    errors = points(table(series[:, :120]), 13, period=52).reshape(50, 13) - wavy(133, 52, noise=0)[120:]
    assert np.abs(errors).mean() < 4


def test_a_correction_that_cannot_be_made_is_reported():
    summary = fastes.forecast(wavy(), 2, method=lambda y, _: y[-1], ar=2).summary
    assert summary.status[0] == "fallback" and "not corrected" in summary.reason[0]
    assert fastes.forecast(wavy(), 2, method="naive", ar=2).summary.status[0] == "ok"
