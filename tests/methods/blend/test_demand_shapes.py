"""Made-up demand whose right forecast is known. The limits leave room for the network to be trained again."""

import numpy as np
import pytest
from demand import WEEKDAYS, jitter, relative_error
from forecasts import bands, points
from numpy.testing import assert_allclose, assert_array_equal
from samples import table

import fastes


def by_series(series, horizon, **options):
    return points(table(list(series)), horizon, **options).reshape(len(series), horizon)


@pytest.mark.parametrize("rate", [0.04, 0.1])
def test_slow_movers_get_a_steady_rate_whatever_sold_last_week(rate):
    sales = np.random.default_rng(3).poisson(rate, (150, 350))
    ratios, sold_lately = by_series(sales, 21, period=7).mean(axis=1) / rate, sales[:, -7:].any(axis=1)
    assert ratios.mean() == pytest.approx(1, abs=0.15)
    assert np.mean((ratios > 0.5) & (ratios < 2)) > 0.8
    assert ratios[sold_lately].mean() < 1.5 * ratios[~sold_lately].mean()


@pytest.mark.parametrize(("chance", "lift"), [(0.1, 5), (0.25, 3)])
def test_the_volume_of_promoted_items_includes_their_promotions(chance, lift):
    random = np.random.default_rng(4)
    sales = random.poisson(40 * np.where(random.random((150, 100)) < chance, lift, 1))
    assert by_series(sales, 6).mean() == pytest.approx(40 * (1 + chance * (lift - 1)), rel=0.12)


@pytest.mark.parametrize("factor", [0.1, 10])
@pytest.mark.parametrize("since", [8, 20, 40])
def test_a_tenfold_step_gives_the_new_level_and_no_slope(since, factor):
    levels = np.r_[np.full(66 - since, 700.0), np.full(since, 700 * factor)]
    ratios = by_series(jitter(np.tile(levels, (20, 1))), 12, period=12) / levels[-1]
    assert_allclose(np.median(ratios, axis=0), 1, atol=0.2)
    assert 0.5 < ratios.min() <= ratios.max() < 2


def test_the_week_survives_a_tenfold_fall():
    mean = np.resize(WEEKDAYS, 154) * np.where(np.arange(154) < 112, 900, 90)
    assert relative_error(points(jitter(mean[:140], 0.03), 14, period=7), mean[140:]) < 0.1


def test_three_noisy_weeks_give_about_their_level():
    sales = np.random.default_rng(5).poisson(20, (200, 3))
    ratios = by_series(sales, 13)[:, -1] / sales.mean(axis=1)
    assert np.median(ratios) == pytest.approx(1, abs=0.15)
    assert np.mean((ratios > 0.5) & (ratios < 1.8)) > 0.9


def test_three_weeks_that_happen_to_lie_on_a_line_are_no_trend():
    assert points([8, 10, 12], 12).max() < 22


def test_a_large_first_order_starts_no_decline():
    found = points([450, 70, 85, 75], 10)
    assert 45 < found.min() <= found.max() < 220


@pytest.mark.parametrize("odd", [[0.2], [0.15, 0.3], [0, 0], [3, 2.5]], ids=["day off", "holiday", "stock-out", "rush"])
def test_odd_last_days_leave_the_usual_level_and_week(odd):
    mean = np.resize(200 * WEEKDAYS, 717)
    sales = jitter(np.tile(mean[:703], (10, 1)))
    sales[:, -len(odd) :] *= odd
    assert relative_error(by_series(sales, 14, period=7), mean[703:]) < 0.2


@pytest.mark.parametrize(("alive", "dead", "period"), [(36, 20, 12), (200, 120, 7), (40, 40, 1)])
def test_an_item_long_dead_stays_next_to_zero(alive, dead, period):
    found = bands(np.r_[np.random.default_rng(6).poisson(60, alive), np.zeros(dead)], 12, period=period)
    assert found[:, 2].max() < 4
    assert found.max() < 20


def test_a_day_that_never_sold_stays_at_zero():
    found = bands(np.random.default_rng(7).poisson(np.resize([30, 30, 35, 35, 50, 60, 0], 84)), 14, period=7)
    assert_array_equal(found[6::7], 0)
    assert np.delete(found[:, 2], [6, 13]).min() > 20


@pytest.mark.parametrize("value", [0, 7, 0.35, -12.5, 3e12])
@pytest.mark.parametrize("length", [1, 2, 5, 50])
def test_a_constant_goes_on(value, length):
    assert_allclose(points([value] * length, period=4), value, rtol=1e-9)


@pytest.mark.parametrize("value", [0, 7, 0.35])
def test_a_long_constant_has_narrow_intervals(value):
    assert_allclose(bands([value] * 50), value, rtol=0.02)


@pytest.mark.parametrize(("start", "slope"), [(5, 3), (400, -2.5), (-20, -1)])
@pytest.mark.parametrize(("length", "period"), [(12, 1), (60, 1), (60, 12)])
def test_an_exact_line_goes_on(start, slope, length, period):
    line = start + slope * np.arange(length + 8.0)
    assert_allclose(points(line[:length], period=period), line[length:], atol=0.05 * abs(slope))


@pytest.mark.parametrize("pattern", [[3, 9], [12, 30, 18, 45], [-4, 0, 6, 1, -2], [0, 0, 8, 0, 0, 0, 20]])
@pytest.mark.parametrize("seasons", [3, 12])
def test_an_exact_pattern_goes_on(pattern, seasons):
    y = np.resize(pattern, seasons * len(pattern) + 11)
    assert_allclose(points(y[:-10], 10, period=len(pattern)), y[-10:], atol=0.01 * np.ptp(pattern))


@pytest.mark.parametrize("y", [[40], [40, 46], [40, 46, 37], [40, np.nan, 46, 37], [46, 37, 44, 40, 43]], ids=str)
def test_a_very_short_series_gets_about_its_level_and_wide_intervals(y):
    found = bands(y, 6)
    assert_allclose(found[:, 2], 42, rtol=0.3)
    assert (found[:, 0] < 38).all()
    assert (found[:, -1] > 44).all()


def test_a_last_value_that_jumps_lies_within_the_interval():
    assert fastes.forecast([24.5] * 30 + [31.5], 1).table["forecast-hi-95"][0] > 31


@pytest.mark.parametrize("factor", [0, 10, 100])
@pytest.mark.parametrize("since", [0, 2])
def test_two_wild_values_near_the_end_leave_the_level(factor, since):
    sales = np.random.default_rng(6).poisson(100, (10, 150))
    sales[:, 148 - since : 150 - since] *= factor
    assert_allclose(by_series(sales, 8), 100, rtol=0.15)


def test_a_trend_from_three_values_does_not_go_on_for_ever():
    assert points([93.5, 98.3, 116.6], 500).max() < 300


@pytest.mark.parametrize(("growth", "swing"), [(2, 0), (0, 0.6)], ids=["trend", "season"])
def test_a_last_month_one_fifth_complete_is_left_out(growth, swing):
    t = np.arange(60)
    mean = 100 * (1 + growth * t / 48) * (1 + swing * np.sin(2 * np.pi * t / 12))
    sales = jitter(np.tile(mean[:48], (20, 1)))
    sales[:, -1] /= 5
    totals, sales[:, -1] = by_series(sales, 12, period=12).sum(axis=1), np.nan
    assert_allclose(totals, by_series(sales, 12, period=12).sum(axis=1), rtol=0.12)
    assert totals.mean() == pytest.approx(mean[48:].sum(), rel=0.08)


def test_an_item_dead_for_a_year_stays_next_to_zero_however_far_ahead():
    found = bands(np.r_[np.random.default_rng(6).poisson(5, 90), np.zeros(60)], 500)
    assert found[:, 2].max() < 0.05
    assert_array_equal(found[:, [0, 1, 3, 4]], 0)


def test_an_item_that_fell_silent_is_never_bound_to_sell_far_more_than_it_did():
    sales = np.r_[np.random.default_rng(6).poisson(8, 42), np.zeros(6)]
    assert bands(sales, 500, period=12).max() <= 1.75 * sales.max()


def test_a_slow_movers_lull_is_no_death():
    sales = np.zeros(460)
    sales[[0, 31, 98, 140, 151, 222, 270, 333, 351, 405]] = 3
    assert points(sales, 12).mean() > 0.02


def test_a_tenfold_rise_gives_daily_sales_no_slope():
    mean = np.resize(WEEKDAYS, 364) * np.where(np.arange(364) < 264, 100, 1000)
    weeks = by_series(jitter(np.tile(mean, (20, 1)), 0.1), 364, period=7)[:, -7:].sum(axis=1)
    assert np.median(weeks) == pytest.approx(mean[-7:].sum(), rel=0.12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_spikes_are_found_alike_at_any_scale(scale):
    y = np.array([41, 42, 40, 43, 9000, 41, 42, 44, 41, 43, 42, 41])
    assert fastes.forecast(y * scale, 2).summary.outliers.tolist() == [1]
    assert_allclose(points(y * scale), points(y) * scale, rtol=1e-9)


def test_a_slow_mover_that_now_sells_every_day_leaves_its_long_run_rate():
    sales = np.zeros(260)
    sales[[0, 50, 110, 170]], sales[-11:] = [30, 35, 28, 33], [2, 4, 4, 6, 5, 4, 3, 3, 5, 4, 6]
    assert points(sales, 7, period=7).mean() > 1.5


@pytest.mark.parametrize(("cycle", "period"), [(14, 7), (10, 7), (3, 1), (5, 12)])
def test_orders_keep_their_cycle_and_their_volume_whatever_the_origin(cycle, period):
    mean = 80.0 * (np.arange(25 * cycle) % cycle == 1)
    sales = np.random.default_rng(8).poisson(mean)
    for origin in range(20 * cycle, 21 * cycle):
        result = fastes.forecast(sales[:origin], 2 * cycle, period=period)
        assert result.summary.period[0] == cycle
        assert relative_error(result.table.forecast, mean[origin : origin + 2 * cycle]) < 0.15


def test_a_cycle_fades_as_more_orders_fall_outside_it():
    sales, strays = 50.0 * (np.arange(200) % 5 == 0), np.random.default_rng(0).permutation(np.arange(2, 170, 5))
    series = [np.where(np.isin(np.arange(200), strays[:count]), 50, sales) for count in range(34)]
    found = by_series(series, 5)
    on_cycle = found[:, 0] / found.sum(axis=1)
    assert on_cycle[0] > 0.9
    assert on_cycle[-1] < 0.3
    assert np.abs(np.diff(on_cycle)).max() < 0.2


@pytest.mark.parametrize("noise", [0.002, 0.01])
def test_a_clean_daily_wave_keeps_its_swing_while_its_level_drifts(noise):
    random, hours = np.random.default_rng(11), np.arange(888)
    levels = 20 + np.sin(hours / random.uniform(60, 200, (20, 1)))
    mean = levels * (1 + 0.3 * np.sin(2 * np.pi * (hours / 24 + random.random((20, 1)))))
    assert_allclose(by_series(jitter(mean[:, :840], noise), 48, period=[24, 168]), mean[:, 840:], rtol=0.08)


def test_a_slow_mover_learns_from_before_its_last_year():
    sales = np.random.default_rng(9).poisson(0.03, (200, 1100))
    whole, last_year = (by_series(each, 28, period=7).mean(axis=1) for each in (sales, sales[:, -365:]))
    assert np.abs(whole - 0.03).mean() < np.abs(last_year - 0.03).mean()


def test_noise_around_zero_is_covered():
    values = np.random.default_rng(10).normal(0, 3, (300, 110))
    found, actual = fastes.forecast(table(list(values[:, :100])), 10).table, values[:, 100:].ravel()
    assert 0.75 < np.mean((found["forecast-lo-80"] < actual) & (actual < found["forecast-hi-80"])) < 0.87


@pytest.mark.parametrize("since", [1, 2, 3, 5])
def test_a_shop_that_reopens_at_a_higher_level_is_forecast_near_it(since):
    levels = np.concatenate([np.full(140, 40), np.zeros(30), np.full(since, 120)])
    sales = np.random.default_rng(5).poisson(levels * np.resize(WEEKDAYS, len(levels)), (20, len(levels)))
    assert (by_series(sales, 14, period=7).max(axis=1) < 1.7 * sales.max(axis=1)).all()


def test_steady_demand_with_long_gaps_keeps_its_level():
    weeks = np.arange(260)
    is_known = (weeks == 0) | (weeks % 52 >= 27) & (weeks % 52 < 39)
    sales = np.where(is_known, np.random.default_rng(93).normal(40, 4, (20, 260)), np.nan)
    assert_allclose(by_series(sales, 52, period=52), 40, rtol=0.3)


def test_a_series_far_from_zero_keeps_its_detail():
    detail = np.resize([0, 10, 30, 20], 80) + np.random.default_rng(7).normal(0, 1, 80)
    assert_allclose(points(1e7 + detail, 4, period=4) - 1e7, [0, 10, 30, 20], atol=0.4)


@pytest.mark.parametrize("returned", [1e-9, 1, 20])
def test_an_old_return_leaves_a_growing_season(returned):
    months = np.arange(84)
    mean = (100 + 2 * months) * (1 + 0.5 * np.sin(2 * np.pi * months / 12))
    sales = np.tile(jitter(mean[:72], 0.03), (2, 1))
    sales[:, 9] = 0, -returned
    with_zero, with_return = by_series(sales, 12, period=12)
    assert_allclose(with_return, with_zero, rtol=0.02)
    assert relative_error(with_return, mean[72:]) < 0.1
