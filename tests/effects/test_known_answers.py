"""Demand whose right forecast is known, of the kinds that a plainer model gets absurdly wrong."""

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import EASTER_ORTHODOX, easter
from demand import WEEKDAYS, coverage, hold_out, long_table, relative_error, size_of

import fastes

WEEKS = pd.date_range("2022-01-03", periods=160, freq="W-MON")


@pytest.fixture(params=range(3))
def random(request):
    return np.random.default_rng(request.param)


def ahead(dates, y, horizon, columns=None, **options):
    """The forecast of the last `horizon` dates, from those before."""
    history, future = hold_out(long_table(dates, 1.0 * y, **columns or {}), horizon)
    return fastes.forecast(
        history, horizon, **options, **{"regressors": [*columns], "future": future} if columns else {}
    )


def from_easter(dates, method=3):
    return np.array([(day.date() - easter(day.year, method)).days for day in dates])


def test_a_day_off_in_lieu_is_not_the_holiday(random):
    dates = pd.date_range("2023-01-01", "2027-12-31")  # The last Christmas Eve is a day off for a Saturday.
    mean = 200 * pd.Series(dates.strftime("%m%d")).map({"1223": 1.8, "1224": 2.3, "1225": 0}).fillna(1).to_numpy()
    assert relative_error(ahead(dates, random.poisson(mean), 10, holidays="US").table.forecast, mean[-10:]) < 0.1


@pytest.mark.parametrize(
    ("region", "end", "falls_on"),
    [
        ("BR", "2026-02-28", lambda dates: np.isin(from_easter(dates), (-48, -47))),
        ("CA", "2025-10-20", lambda dates: (dates.month == 10) & (dates.day_of_week == 0) & (abs(dates.day - 11) <= 3)),
        ("GR", "2024-05-15", lambda dates: from_easter(dates, EASTER_ORTHODOX) == 0),
        ("de-augsburg", "2025-06-25", lambda dates: from_easter(dates) == 60),
    ],
    ids=["Carnival", "Thanksgiving", "Orthodox Easter", "Corpus Christi"],
)
def test_holidays_are_the_days_that_people_keep(region, end, falls_on, random):
    dates = pd.date_range(end=end, periods=1730)
    forecast = ahead(dates, random.poisson(np.where(falls_on(dates), 60, 200)), 28, holidays=region).table.forecast
    assert forecast[falls_on(dates)[-28:]].max() < 85
    assert forecast[~falls_on(dates)[-28:]].min() > 170


def test_years_that_the_package_lacks_get_a_note():
    result = ahead(pd.date_range("2099-06-01", periods=600), np.ones(600), 30, holidays="DE")
    assert result.summary.notes.item() == "The holidays package lacks holidays of DE for 2101."


def test_holidays_that_never_had_a_row_get_no_demand(random):
    closed = holidays.US(years=range(2022, 2026))
    dates = pd.DatetimeIndex([day for day in pd.bdate_range("2022-01-03", "2024-12-13") if day not in closed])
    table = fastes.forecast(pd.Series(random.poisson(200, len(dates)), dates), 15, holidays="US").table
    is_closed = table.ds.isin(pd.to_datetime(["2024-12-25", "2025-01-01"]))
    assert table.forecast[is_closed].sum() < 20
    assert table.forecast[~is_closed].min() > 170


@pytest.mark.parametrize("step", ["D", "W-MON", "MS"])
def test_the_weeks_before_a_feast_move_with_it(step, random):
    dates = pd.date_range("2014-01-01", "2024-05-31", freq=step)
    days, horizon = pd.date_range(dates[0], dates[-1] + dates.freq, inclusive="left"), int((dates > "2024-02").sum())
    daily = pd.Series(np.where((from_easter(days) < 0) & (from_easter(days) >= -14), 2000, 1000))
    mean = daily.groupby(dates.searchsorted(days, "right")).mean().to_numpy()
    forecast = ahead(dates, random.poisson(mean), horizon, holidays="DE").table.forecast
    assert relative_error(forecast, mean[-horizon:]) < 0.05


def test_naming_the_week_keeps_the_year(random):
    dates = pd.date_range("2020-01-01", "2024-12-31")
    mean = 100 * WEEKDAYS[dates.day_of_week] * np.where(dates.strftime("%m%d") == "1224", 3, 1)
    assert ahead(dates, random.poisson(mean), 14, period=7).table.forecast.max() > 220


def test_exactly_two_years_of_a_short_season(random):
    dates = pd.date_range("2021-01-04", periods=156, freq="W-MON")
    mean = 100.0 * (dates.month >= 11)
    assert relative_error(ahead(dates, random.poisson(mean), 52).table.forecast, mean[-52:]) < 0.35


def test_a_december_stays_in_december(random):
    dates = pd.date_range("2021-03-01", "2025-01-20")
    mean = 300 * WEEKDAYS[dates.day_of_week] * np.where(dates.month == 12, 3, 1)
    assert ahead(dates, random.poisson(mean), 70).table.forecast.to_numpy() == pytest.approx(mean[-70:], rel=0.1)


def test_peaks_follow_the_local_clock(random):
    hours = pd.date_range(end="2025-04-01", periods=168 * 5, freq="h", tz="Europe/Berlin")
    mean = np.where(hours.hour == 8, 900, 100)
    assert relative_error(ahead(hours, random.poisson(mean), 72).table.forecast, mean[-72:]) < 0.06


def test_the_week_after_a_promotion_dips(random):
    on = np.isin(np.arange(160), np.cumsum(random.integers(4, 9, 40)))
    mean = np.select([on, np.r_[False, on[:-1]]], [1100, 300], 500)
    assert relative_error(ahead(WEEKS, random.poisson(mean), 13, {"promotion": on}).table.forecast, mean[-13:]) < 0.04


def test_an_offer_on_most_weekends_is_not_taken_for_the_weekend(random):
    dates = pd.date_range("2022-01-03", periods=700)
    on = (random.random(100) < 0.75).repeat(7) & (dates.day_of_week >= 5)
    result = ahead(dates, random.poisson(200 * WEEKDAYS[dates.day_of_week] * 3**on), 14, {"offer": on})
    assert size_of(result, "offer") == pytest.approx(3, rel=0.05)


def test_a_promotion_seen_twice_sells_what_it_sold(random):
    on = np.isin(np.arange(160), (40, 110, 159))
    result = ahead(WEEKS, np.where(on, 550, random.poisson(100, 160)), 1, {"promotion": on})
    assert result.table.forecast.item() == pytest.approx(550, rel=0.12)


def test_the_first_day_of_an_event_has_its_own_size(random):
    dates, since = pd.date_range("2022-01-01", periods=600), np.arange(600) % 59 - 4
    mean = 300 * np.select([since == 0, (since > 0) & (since < 5)], [3, 1.5], 1)
    events = pd.DataFrame({"ds": dates[mean > 300], "event": "sale"})
    assert ahead(dates, random.poisson(mean), 10, events=events).table.forecast.to_numpy() == pytest.approx(
        mean[-10:], rel=0.1
    )


def test_a_deeper_cut_sells_more_with_a_wider_interval(random):
    price = np.r_[np.where(random.random(157) < 0.15, 9, 10), 9, 8, 6.0]
    result = ahead(WEEKS, random.poisson(500 * (price / 10) ** -2), 3, {"price": price})
    forecast, high = result.table.forecast, result.table["forecast-hi-95"]
    assert forecast[0] < forecast[1] < forecast[2]
    assert high[2] > 1389
    assert high[2] / forecast[2] > 1.2 * high[0] / forecast[0]
    assert result.exceptions().detail.str.contains("far outside its past range").any()
    assert result.summary.status.tolist() == ["doubtful"]
    assert result.table.baseline.to_numpy() == pytest.approx(500, rel=0.04)


def test_a_yearly_promotion_is_doubtful_only_when_it_moves(random):
    dates = pd.date_range("2020-01-01", periods=72, freq="MS")
    y = random.poisson(np.where(dates.month == 6, 600, 200))
    kept = ahead(dates, y, 12, {"promotion": dates.month == 6})
    moved = ahead(dates, y, 12, {"promotion": dates.month == np.where(dates.year < 2025, 6, 3)})
    assert (kept.summary.status[0], moved.summary.status[0]) == ("ok", "doubtful")
    assert "cannot be told from the season" in moved.exceptions().detail.sum()
    assert moved.table["forecast-lo-95"][2] < 250 < 550 < moved.table["forecast-hi-95"][2]


def test_a_spike_that_was_seen_once_does_not_return_to_a_pool(random):
    dates = pd.date_range("2023-03-03", periods=475)
    y = random.poisson(np.where(dates == "2023-06-15", 30, 20), (60, len(dates)))
    history, _ = hold_out(long_table(dates, 1.0 * y), 28)
    totals = fastes.forecast(history, 28, pool=True).table.groupby("ds").forecast.sum()
    assert totals.to_numpy() == pytest.approx(1200, rel=0.05)


def test_a_promotion_that_always_fell_in_june_is_no_certain_nothing(random):
    dates = pd.date_range("2020-01-01", periods=72, freq="MS")
    on = np.where(dates.year < 2025, dates.month == 6, dates.month == 3)
    assert ahead(dates, random.poisson(np.where(on, 600, 200)), 12, {"promotion": on}).table["forecast-hi-95"][2] > 550


def test_a_heat_wave_does_not_outlast_the_weather_forecast(random):
    dates = pd.date_range(end="2025-07-28", periods=1123)
    degrees = 13 - 11 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365) + random.normal(0, 3, len(dates))
    y = random.poisson(200 * np.exp(0.05 * (degrees - 13)))
    degrees[-28:] = [27, 30, 32, 33] + [np.nan] * 24
    assert ahead(dates, y, 28, {"degrees": degrees}).table.forecast[-14:].mean() == pytest.approx(350, rel=0.2)


def test_launches_in_a_pool_are_no_season(random):
    starts = np.r_[np.zeros(5), np.repeat([10, 62, 114], 10)]  # Every spring, with zeros before.
    y = random.poisson(100 * (np.arange(186) >= starts[:, None]))
    table = ahead(pd.date_range("2022-01-03", periods=186, freq="W-MON"), y, 40, pool=True).table
    assert table.groupby("ds").forecast.mean().to_numpy() == pytest.approx(100, rel=0.06)


def test_a_slow_mover_has_effects_too():
    random = np.random.default_rng(0)
    on = random.random((30, 901)) < 0.15
    result = ahead(pd.date_range("2021-01-04", periods=901), random.poisson(0.1 * 3**on), 1, {"promotion": on})
    assert result.effects.query("effect == 'promotion'")["size"].median() == pytest.approx(3, rel=0.25)


@pytest.mark.parametrize("wild", [1e4, 1e6, 1e12])
def test_one_wild_value_leaves_the_effects_alone(wild, random):
    price = random.choice([7, 8, 10.0, 10.0], 160)
    y = np.where(np.arange(160) == 30, wild, random.poisson(100 * (price / 10) ** -2.5))
    assert size_of(ahead(WEEKS, y, 13, {"price": price}), "price") == pytest.approx(-2.5, rel=0.1)


@pytest.mark.parametrize("weeks_out", [4, 12])
def test_a_price_of_zero_during_a_stock_out_is_no_price(weeks_out, random):
    price, is_out = random.choice([7, 8, 10.0, 10.0], 160), np.isin(np.arange(160), 20 + 9 * np.arange(weeks_out))
    mean = 100 * (price / 10) ** -2.5 * ~is_out
    result = ahead(WEEKS, random.poisson(mean), 13, {"price": price * ~is_out})
    assert size_of(result, "price") == pytest.approx(-2.5, rel=0.15)
    assert relative_error(result.table.forecast, mean[-13:]) < 0.08


def test_a_zero_under_which_nothing_ever_sold_means_closed(random):
    price = random.choice([8, 10.0], 160) * (np.arange(160) % 11 != 4)
    result = ahead(WEEKS, random.poisson(100 * (price > 0)), 3, {"price": price})
    assert result.table.forecast.to_numpy() == pytest.approx([100, 0, 100], rel=0.1)
    assert result.summary.notes.item() == "'price' is 0 only where nothing sells, so that means closed."
    assert result.summary.status.item() == "ok"


@pytest.mark.parametrize("earlier", [10, 9.9])
def test_a_price_that_was_never_cut_is_no_certain_nothing(earlier, random):
    price = np.r_[np.full(80, earlier), np.full(79, 10), 7.0]
    result = ahead(WEEKS, random.poisson(np.full(160, 400)), 2, {"price": price})
    assert result.summary.status.item() == "doubtful"
    assert result.table["forecast-hi-95"][0] < 470 < 400 / 0.7 < result.table["forecast-hi-95"][1]


def test_sales_in_proportion_to_a_skewed_count(random):
    visits = random.lognormal(6, 1, 160)
    result = ahead(WEEKS, random.poisson(visits / 2), 13, {"visits": visits})
    assert relative_error(result.table.forecast, visits[-13:] / 2) < 0.05


def test_a_half_day_on_its_eve_does_not_hide_the_month_before_a_feast(random):
    dates = pd.date_range("2019-01-01", "2024-04-30")
    feasts = pd.to_datetime(["2019-06-04", "2020-05-24", "2021-05-13", "2022-05-02", "2023-04-21", "2024-04-10"])
    mean = np.where(dates.isin([feast - pd.Timedelta(days=k) for feast in feasts for k in range(1, 31)]), 400, 200)
    assert relative_error(ahead(dates, random.poisson(mean), 70, holidays="TR").table.forecast, mean[-70:]) < 0.05


def test_a_day_off_is_quiet_from_the_hour_that_others_open(random):
    hours = pd.date_range(end="2024-04-02", periods=24 * 450, freq="h", tz="Europe/Berlin")
    is_off = np.isin(hours.date, [*holidays.DE(years=[2023, 2024])]) | (hours.day_of_week == 6)
    mean = np.where(~is_off & (hours.hour >= 8) & (hours.hour < 18), 200, 20)
    assert ahead(hours, random.poisson(mean), 48, holidays="DE").table.forecast.max() < 50


@pytest.mark.parametrize(("level", "size", "times"), [(0.5, 1.3, 20), (3, 3, 12), (3, 0.3, 4)])
def test_intervals_of_effects_cover_in_small_counts(level, size, times):
    random = np.random.default_rng(0)
    on = np.c_[random.random((600, 159)).argsort(axis=1) < times, np.zeros(600, bool)]
    y = random.poisson(level * size**on * random.lognormal(0, random.uniform(0, 0.2, (600, 1)), on.shape))
    assert 0.90 <= coverage(ahead(WEEKS, y, 1, {"promotion": on}), "promotion", size) <= 0.98


@pytest.mark.parametrize(("size", "times"), [(1.0, 20), (1.3, 40), (3, 12), (10, 3), (0.3, 4)])
@pytest.mark.parametrize(("step", "length"), [("D", 500), ("W-MON", 160)])
def test_intervals_of_effects_cover(step, length, size, times):
    random, dates = np.random.default_rng(0), pd.date_range("2021-01-04", periods=length + 1, freq=step)
    on = np.c_[random.random((600, length)).argsort(axis=1) < times, np.zeros(600, bool)]
    y = random.poisson(100 * size**on * random.lognormal(0, random.uniform(0, 0.2, (600, 1)), on.shape))
    assert 0.90 <= coverage(ahead(dates, y, 1, {"promotion": on}), "promotion", size) <= 0.98


def test_the_calendar_option_is_checked():
    with pytest.raises(ValueError, match="calendar must be True or False"):
        fastes.forecast(np.arange(9.0), 1, calendar="US")
