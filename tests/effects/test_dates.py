"""With no option at all, a dated series gets its calendar."""

import holidays
import numpy as np
import pandas as pd
import pytest
from demand import WEEKDAYS, jitter, relative_error

import fastes

seeds = pytest.mark.parametrize("seed", range(1, 6))


def last_of(dates, mean, horizon, seed, share=0.05, **options):
    history = pd.Series(jitter(mean, share, seed), dates)[:-horizon]
    return fastes.forecast(history, horizon, **options).table.set_index("ds").forecast


def on(dates, month, day):
    return (dates.month == month) & (dates.day == day)


@seeds
def test_a_peak_stays_on_its_date_after_a_leap_day(seed):
    dates = pd.date_range("2016-03-01", "2020-11-30")
    forecast = last_of(dates, 70 * WEEKDAYS[dates.day_of_week] * (1 + 2 * on(dates, 11, 11)), 30, seed)
    assert forecast.idxmax() == pd.Timestamp("2020-11-11")
    assert forecast.max() > 2.3 * forecast["2020-11-04"]


@seeds
def test_a_peak_stays_in_its_week_after_a_year_of_53(seed):
    dates = pd.date_range("2015-01-05", "2022-01-31", freq="W-MON")
    mean = np.where(dates.isocalendar().week == 47, 200.0, 80)
    assert last_of(dates, mean, 20, seed).idxmax().week == 47


@seeds
def test_a_peak_that_both_years_had_is_kept(seed):
    dates = pd.date_range("2021-02-01", "2023-10-31")
    assert last_of(dates, np.where(on(dates, 10, 31), 200.0, 50), 7, seed, 0.03).iloc[-1] > 140


@seeds
def test_days_of_the_month_return(seed):
    dates = pd.date_range("2022-05-01", "2024-03-31")
    mean = 100 * WEEKDAYS[dates.day_of_week] * (1 + 1.2 * (dates.is_month_end | (dates.day == 15)))
    assert relative_error(last_of(dates, mean, 75, seed), mean[-75:]) < 0.06


@seeds
@pytest.mark.parametrize(("frequency", "length", "horizon"), [("MS", 23, 12), ("W-MON", 96, 26)])
def test_a_plain_season_is_used_before_its_second_year_ends(frequency, length, horizon, seed):
    dates = pd.date_range("2021-03-01", periods=length + horizon, freq=frequency)
    mean = 100 + 65 * np.sin(2 * np.pi * dates.day_of_year.to_numpy() / 365)
    assert relative_error(last_of(dates, mean, horizon, seed), mean[-horizon:]) < 0.2


@seeds
def test_a_shock_of_one_year_does_not_return(seed):
    dates = pd.date_range("2018-01-01", "2021-05-31")
    rush = (dates >= "2020-05-08") & (dates <= "2020-05-31")
    mean = 100 * WEEKDAYS[dates.day_of_week] * (1 + 1.3 * rush) * (1 + 0.4 * (dates.month == 12))
    assert last_of(dates, mean, 80, seed)[-24:].mean() == pytest.approx(mean[-24:].mean(), rel=0.12)


def test_the_calendar_can_be_turned_off():
    dates = pd.date_range("2020-01-01", "2023-06-30")
    y = jitter(np.where(on(dates, 7, 4), 300.0, 100))
    dated, plain = (
        fastes.forecast(data, 7, period=7, calendar=False).table.forecast for data in (pd.Series(y, dates), y)
    )
    assert dated.tolist() == plain.tolist()


@pytest.mark.parametrize("off_rate", [0, 1])
@pytest.mark.parametrize(("frequency", "year"), [("D", 365), ("W", 52)])
@pytest.mark.parametrize("years", [2, 3, 5])
def test_an_item_that_sells_only_in_its_season_keeps_its_volume(years, frequency, year, off_rate):
    dates = pd.date_range("2017-01-01", periods=(years + 1) * year, freq=frequency)
    mean = np.where(dates.month.isin([7, 8, 9]), 100, off_rate)
    history = pd.Series(np.random.default_rng(0).poisson(mean), dates)[:-year]
    table = fastes.forecast(history, year, level=[80]).table
    assert table.forecast.sum() == pytest.approx(mean[-year:].sum(), rel=0.15)
    off_season = table[mean[-year:] < 100]
    assert off_season.forecast.median() == pytest.approx(history[mean[:-year] < 100].mean(), abs=0.4)
    assert off_season["forecast-hi-80"].median() < 5 * off_rate + 0.5


@seeds
@pytest.mark.parametrize(("frequency", "length", "horizon"), [("D", 1100, 100), ("W-MON", 170, 52)])
def test_a_peak_digs_no_trough_around_itself(frequency, length, horizon, seed):
    dates = pd.date_range("2019-01-01", periods=length + horizon, freq=frequency)
    mean = np.where(on(dates, 3, 14) if frequency == "D" else dates.isocalendar().week == 47, 500.0, 100)
    assert last_of(dates, mean, horizon, seed).to_numpy() == pytest.approx(mean[-horizon:], rel=0.1)


@seeds
@pytest.mark.parametrize("factor", [0.1, 0.5, 3])
def test_a_step_does_not_distort_the_season(factor, seed):
    dates, t = pd.date_range("2021-01-04", periods=222, freq="W"), np.arange(222)
    level, season = np.where(t >= 136, 100.0 * factor, 100), 1 + 0.3 * np.sin(2 * np.pi * t / 52 + 0.5)
    without_season = fastes.forecast(jitter(level, 0.05, seed)[:-52], 52).table.forecast.to_numpy()
    assert last_of(dates, level * season, 52, seed).to_numpy() / without_season == pytest.approx(season[-52:], rel=0.1)


@seeds
@pytest.mark.parametrize("length", [260, 1500])
@pytest.mark.parametrize("before", [0, 2])
@pytest.mark.parametrize("earlier_burst", [False, True])
def test_a_step_or_a_burst_makes_no_days_of_the_month(earlier_burst, before, length, seed):
    dates, t = pd.date_range("2019-01-01", periods=length), np.arange(length)
    is_open = (t >= length - 11) | earlier_burst & (abs(t - 100) < 6) | (t == 0)
    y = np.random.default_rng(seed).poisson(np.where(is_open, 60, before))
    dated, plain = (fastes.forecast(pd.Series(y, dates), 31, calendar=on).table.forecast for on in (True, False))
    ratios = dated / plain
    assert ratios.max() < 1.5 * ratios.min()


@seeds
def test_the_turn_of_the_month_returns_beside_a_shock(seed):
    dates = pd.date_range("2022-05-01", "2023-06-30")
    mean = 100 * WEEKDAYS[dates.day_of_week] * (1 + 0.5 * (dates.is_month_end | (dates.day <= 2)))
    assert relative_error(last_of(dates, mean * (1 + 2 * on(dates, 9, 12)), 45, seed), mean[-45:]) < 0.06


@seeds
def test_one_shock_near_a_holiday_does_not_return(seed):
    dates = pd.date_range("2019-01-01", "2023-07-15")
    mean = np.where(dates == "2021-07-06", 600.0, 100)
    assert last_of(dates, mean, 20, seed, holidays="US").to_numpy() == pytest.approx(100, rel=0.15)


@seeds
def test_the_peak_of_one_holiday_does_not_pass_to_the_others(seed):
    dates = pd.date_range("2022-02-01", "2022-12-31")
    mean = np.where(on(dates, 5, 1), 600.0, 100)  # The only public holiday at a weekend, until Christmas.
    assert last_of(dates, mean, 30, seed, holidays="DE").max() < 130


@seeds
def test_an_event_whose_series_has_grown_is_no_shock(seed):
    dates = pd.date_range("2020-08-01", "2023-07-15")
    mean = np.geomspace(100, 2700, len(dates)) * (1 + on(dates, 7, 7))
    forecast = last_of(dates, mean, 15, seed, events=pd.DataFrame({"ds": dates[on(dates, 7, 7)], "event": "fair"}))
    assert forecast["2023-07-07"] == pytest.approx(2 * forecast.median(), rel=0.1)


def test_rare_sales_that_share_a_date_by_chance_make_no_peak():
    dates = pd.date_range("2019-01-01", periods=1400)
    sales = pd.DataFrame(np.random.default_rng(0).poisson(0.04, (len(dates), 40)), dates)
    table = sales.rename_axis("ds").melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index()
    assert fastes.forecast(table, 365).table.forecast.max() < 0.5


@seeds
@pytest.mark.parametrize("left", [0, 4])
def test_a_gap_in_last_year_s_sales_is_no_step_in_this_year_s(left, seed):
    months, mean = pd.date_range("2014-07", periods=27, freq="MS"), np.full(27, 100.0)
    mean[:3], mean[6:9], mean[13] = 20, (0, 0, left), 0
    assert last_of(months, mean, 6, seed).between(60, 140).all()


@seeds
def test_a_quiet_sunday_before_a_holiday_says_nothing_of_a_busy_saturday(seed):
    dates = pd.date_range("2019-01-01", "2021-07-05")  # It ends with a holiday on a Sunday.
    mondays = pd.to_datetime([day for day in holidays.US(years=range(2019, 2022)) if day.weekday() == 0])
    mean = np.where((dates + pd.Timedelta(days=1)).isin(mondays), 100, np.take([50] * 5 + [100, 15], dates.day_of_week))
    assert last_of(dates, mean, 7, seed, holidays="US")["2021-07-03"] < 150
