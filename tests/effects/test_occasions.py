"""Holidays and events fall on the right rows, whatever the step of the data."""

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter
from demand import coverage, hold_out, jitter, long_table, relative_error, rows_of, size_of
from pandas.testing import assert_frame_equal

import fastes

YEARS = range(2008, 2026)
THANKSGIVING = pd.to_datetime(holidays.US(years=YEARS).get_named("Thanksgiving"))
EASTER = pd.to_datetime([easter(year) for year in YEARS])


def ahead(dates, mean, horizon, count=1, method="mean", **options):
    y = jitter(np.broadcast_to(mean, (count, len(dates))))
    return fastes.forecast(hold_out(long_table(dates, y), horizon)[0], horizon, method=method, **options)


@pytest.mark.parametrize("method", ["mean", "blend"])
@pytest.mark.parametrize("zone", [None, "America/Los_Angeles", "Pacific/Auckland"])
@pytest.mark.parametrize(("frequency", "horizon"), [("h", 240), ("D", 10), ("B", 8)])
def test_a_holiday_fills_its_local_day(frequency, horizon, zone, method):
    dates = pd.date_range("2021-06-01", "2024-12-03 23:00", freq=frequency, tz=zone)
    mean = np.where(dates.tz_localize(None).normalize().isin(THANKSGIVING), 40.0, 100)
    result = ahead(dates, mean, horizon, method=method, holidays="US")
    assert (result.table.forecast / mean[-horizon:]).between(0.8, 1.25).all()
    assert size_of(result, "Thanksgiving Day") == pytest.approx(0.4, abs=0.07)


def test_the_week_of_easter_moves():
    dates = pd.date_range("2017-01-02", "2024-04-29", freq="W-MON")
    mean = np.where(dates.isin(EASTER - pd.Timedelta(days=6)), 180.0, 100)
    assert (ahead(dates, mean, 10, holidays="US").table.forecast / mean[-10:]).between(0.88, 1.12).all()


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_the_month_of_easter_moves(frequency):
    dates = pd.date_range("2008-01-01", "2024-06-30", freq=frequency)
    mean = np.where(dates.to_period("M").isin(EASTER.to_period("M")), 140.0, 100)
    result = ahead(dates, mean, 6, holidays="US")
    assert (result.table.forecast / mean[-6:]).between(0.9, 1.1).all()
    assert "Christmas Day" not in set(result.effects.effect)


def test_holidays_are_recovered_and_only_the_days_near_them_that_matter_are_listed():
    dates = pd.date_range("2020-01-01", "2024-06-30")
    mean = 100 * 0.5 ** dates.isin(THANKSGIVING) * 1.4 ** dates.isin(THANKSGIVING - pd.Timedelta(days=1))
    result = ahead(dates, mean, 7, 200, holidays="US")
    for effect, truth in {"Thanksgiving Day": 0.5, "Thanksgiving Day -1": 1.4, "Labor Day": 1}.items():
        assert len(rows_of(result, effect)) == 200
        assert size_of(result, effect) == pytest.approx(truth, rel=0.04), effect
        assert coverage(result, effect, truth) >= 0.9, effect
    assert result.effects.effect.str.contains(r" [+-]\d$").sum() < 1.5 * 200


def test_a_holidays_size_is_what_its_own_hours_and_weekdays_get():
    hours = pd.date_range("2022-01-01", "2024-06-30 23:00", freq="h")
    is_holiday = hours.normalize().isin(pd.to_datetime([*holidays.US(years=YEARS)]))
    result = ahead(hours, np.where(is_holiday & (hours.hour >= 12), 25.0, 100), 24, holidays="US")
    assert size_of(result, "Labor Day") == pytest.approx(0.5, rel=0.1)

    days = pd.date_range("2020-01-01", "2024-06-30")
    is_holiday = days.isin(pd.to_datetime([*holidays.PL(years=YEARS)]))
    result = ahead(days, np.where(is_holiday & (days.day_of_week < 5), 40.0, 100), 7, holidays="PL")
    assert size_of(result, "Easter Sunday") == pytest.approx(1, rel=0.1)
    assert size_of(result, "Easter Monday") == pytest.approx(0.4, rel=0.1)


def test_each_series_gets_the_holidays_of_its_own_code():
    dates = pd.date_range("2021-01-01", "2025-01-10")
    codes = np.array([["DE-BY"], ["de-be"], ["Atlantis"]])
    mean = 100 - 70 * ((dates.month == 1) & (dates.day == 6) & (codes == "DE-BY"))
    history = hold_out(long_table(dates, jitter(mean), region=codes), 7)[0]
    with pytest.warns(fastes.SeriesWarning, match="Atlantis"):
        result = fastes.forecast(history, 7, holidays="region", method="mean")
    assert rows_of(result, "Epiphany").unique_id.tolist() == [0]
    assert relative_error(result.table.forecast[:14], mean[:2, -7:].ravel()) < 0.04
    alone = fastes.forecast(history[history.unique_id == 0], 7, holidays="DE-BY", method="mean")
    assert_frame_equal(result.table[:7], alone.table, check_exact=True)


def test_holidays_need_dates():
    with pytest.raises(ValueError, match="dates"):
        fastes.forecast(np.arange(30), 3, holidays="US")


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2023", periods=200),
        pd.date_range("2023", periods=200, tz="Asia/Tokyo"),
        pd.date_range("2020", periods=200, freq="W"),
        pd.date_range("2000", periods=200, freq="MS"),
        pd.period_range("2000", periods=200, freq="M"),
        pd.RangeIndex(200),
        pd.RangeIndex(-300, 700, 5),
    ],
    ids=["days", "zoned", "weeks", "months", "periods", "steps", "fives"],
)
def test_an_event_is_recovered_for_all_series(times):
    steps = [20, 47, 85, 111, 150, 173, 196]
    mean = np.where(np.isin(range(200), steps), 170.0, 100)
    history = hold_out(long_table(times, np.random.default_rng(0).poisson(mean, (300, 200))), 6)[0]
    result = fastes.forecast(history, 6, events=pd.DataFrame({"ds": times[steps], "event": "fair"}), method="mean")
    assert relative_error(result.table.forecast, np.tile(mean[-6:], 300)) < 0.025
    assert size_of(result, "fair") == pytest.approx(1.7, rel=0.02)
    assert 0.91 <= coverage(result, "fair", 1.7) <= 0.99


def test_an_event_with_a_time_takes_just_its_hour():
    hours, steps = pd.date_range("2024-03-01", periods=900, freq="h", tz="Europe/Paris"), [100, 333, 530, 790, 892]
    mean = np.where(np.isin(range(900), steps), 250.0, 100)
    result = ahead(hours, mean, 24, events=pd.DataFrame({"ds": hours[steps].tz_convert("UTC"), "event": "match"}))
    assert (result.table.forecast / mean[-24:]).between(0.9, 1.1).all()


@pytest.mark.parametrize(
    ("key", "named"),
    [({"unique_id": 1}, [1]), ({"town": "Ely"}, [0, 2]), ({"town": None}, [0, 1, 2]), ({"town": "Rye"}, [])],
)
def test_an_event_reaches_only_the_series_that_it_names(key, named):
    dates, steps = pd.date_range("2024", periods=150), [20, 60, 95, 130, 147]
    mean = 100 + 80.0 * np.outer(np.isin(range(3), named), np.isin(range(150), steps))
    history = hold_out(long_table(dates, jitter(mean), town=[["Ely"], ["Wye"], ["Ely"]]), 5)[0]
    result = fastes.forecast(
        history, 5, events=pd.DataFrame({"ds": dates[steps], "event": "fair", **key}), method="mean"
    )
    assert rows_of(result, "fair").unique_id.tolist() == named
    assert (result.table.forecast / mean[:, -5:].ravel()).between(0.9, 1.1).all()


def test_rows_for_all_and_for_some_share_one_effect_and_ids_of_another_type_must_match():
    dates, steps = pd.date_range("2024", periods=150), [20, 60, 95, 147]
    events = pd.DataFrame({"ds": dates[steps], "event": "fair", "unique_id": [0, 0, 0, None]})
    result = ahead(dates, np.where(np.isin(range(150), steps), 180.0, 100), 5, events=events)
    assert result.table.forecast[2] == pytest.approx(180, rel=0.1)
    with pytest.raises(ValueError, match="differ in 'unique_id'"):
        ahead(dates, 100.0, 5, events=events.assign(unique_id="zero"))


def test_an_event_never_seen_has_no_effect_and_a_note():
    dates = pd.date_range("2024", periods=100)
    result = ahead(dates, 100.0, 5, events=pd.DataFrame({"ds": dates[-2:-1], "event": "launch"}))
    assert result.table.forecast.tolist() == result.table.baseline.tolist()
    assert "new to it" in result.summary.notes.item()


def test_a_table_of_no_events_changes_nothing():
    dates = pd.date_range("2024", periods=100)
    result = ahead(dates, 100.0, 5, events=pd.DataFrame({"ds": [], "event": []}))
    assert result.table.forecast.tolist() == ahead(dates, 100.0, 5).table.forecast.tolist()
    assert result.effects.empty


def test_opening_on_a_closing_day_for_a_holiday_is_no_effect():
    """Christmas Day was a Sunday in 2022, and the shop opened. In 2024 it is a Wednesday."""
    dates = pd.date_range("2022-01-03", "2024-12-31")
    is_open = (dates.day_of_week < 6) | (dates == "2022-12-25")
    found = ahead(dates, 50.0 * is_open, 14, method="blend", holidays="GB").table
    assert found.forecast[found.ds.dt.day_of_week < 6].between(40, 65).all()
