"""Calendars that are not evenly spaced, whole numbers that spell dates, and mistyped years."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import fastes
from fastes.data.failures import SeriesWarning
from fastes.data.panel import as_panel

DAYS = pd.date_range("2020-01-01", periods=400)
NINE_TO_FIVE = range(9, 17)


def long(**series):
    tables = [pd.DataFrame({"unique_id": name, "ds": ds, "y": 100.0}) for name, ds in series.items()]
    return pd.concat(tables, ignore_index=True)


def following(data, count, **options):
    panel = as_panel(data, **options)
    panel.failures.report()
    return list(panel.dated({}, panel.lengths, np.full(len(panel), count)).ds)


def opening(week, freq="h", zone=None, weeks=12, start="2024-02-05"):
    """`week` gives the open hours of each weekday, from Monday."""
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(weeks=weeks), freq=freq, tz=zone, inclusive="left")
    return times[[time.day_of_week < len(week) and time.hour in week[time.day_of_week] for time in times]]


def fiscal(weeks, at_end=False, **rule):
    """The periods of years that pandas' own 52/53-week rule ends."""
    ends = pd.date_range("2009-06-01", periods=20, freq=pd.offsets.FY5253(**rule))
    starts = pd.DatetimeIndex([end + pd.Timedelta(weeks=n) for end in ends for n in np.cumsum([0, *weeks * 4])[:12]])
    return starts if at_end else starts + pd.Timedelta(days=1)


def in_weeks(weeks):
    return pd.Timestamp("2019-01-06") + pd.to_timedelta(7 * np.cumsum([0, *weeks]), "D")


def spelt(form, freq, count=90):
    return pd.date_range("2019-03-04", periods=count, freq=freq).strftime(form).astype(int)


def numbered(scale, parts, years=8):
    return pd.Index([year * scale + part for year in range(2017, 2017 + years) for part in range(1, parts + 1)])


def local_days(zone, freq="D"):
    days = pd.date_range("2016-01-01", "2019-12-31", freq=freq)
    return days.tz_localize(zone, nonexistent="shift_forward", ambiguous=np.ones(len(days), bool))


CALENDARS = {
    "office hours": (opening([NINE_TO_FIVE] * 5), 8, 40),
    "every day": (opening([NINE_TO_FIVE] * 7), 8, 56),
    "short Saturdays": (opening([NINE_TO_FIVE] * 5 + [range(10, 14)]), 44, 0),
    "lunch break": (opening([[9, 10, 11, 14, 15]] * 6, "30min"), 10, 60),
    "twice a day": (opening([[8, 17]] * 7), 2, 14),
    "hours in a zone": (opening([NINE_TO_FIVE] * 5, "30min", "Europe/Berlin", 52), 16, 80),
    "nights in a zone": (opening([[0, 1, 2, 3, 22, 23]] * 7, "h", "Europe/Berlin", 80), 6, 42),
    "six days": (opening([[0]] * 6, weeks=30), 6, 313),
    "Sunday to Thursday": (opening([[0]] * 4 + [[], [], [0]], zone="Asia/Jerusalem", weeks=52), 5, 261),
    "three days": (opening([[6], [], [6], [], [6]], weeks=30), 3, 157),
    "4-4-5": (in_weeks([4, 4, 5] * 30), 12, 0),
    "5-4-4": (in_weeks([5, 4, 4] * 30), 12, 0),
    "one 53rd week": (in_weeks([4, 4, 5] * 11 + [4, 4, 6] + [4, 4, 5] * 12), 12, 0),
    "retail years": (fiscal([4, 5, 4], weekday=5, startingMonth=1, variation="nearest"), 12, 0),
    "period ends": (fiscal([4, 4, 5], True, weekday=5, startingMonth=9, variation="last"), 12, 0),
    "1st and 15th": (pd.date_range("2021", periods=120, freq="SMS"), 24, 0),
    "1st and 16th": (pd.date_range("2021", periods=120, freq="SMS-16"), 24, 0),
    "15th and last": (pd.date_range("2021", periods=120, freq="SME").as_unit("ns"), 24, 0),
    "202412": (numbered(100, 12), 12, 0),
    "202412 by quarter": (spelt("%Y%m", "QE"), 4, 0),
    "20244": (numbered(10, 4, 20), 4, 0),
    "202404": (numbered(100, 4, 20), 4, 0),
    "202413": (numbered(100, 13), 13, 0),
    "ISO weeks": (spelt("%G%V", "W", 500), 52, 0),
    "52 weeks": (numbered(100, 52, 12), 52, 0),
    "20241231": (spelt("%Y%m%d", "D", 500), 7, 365),
    "20241231 by month": (spelt("%Y%m%d", "ME"), 12, 0),
    "20241231 on weekdays": (spelt("%Y%m%d", "B"), 5, 261),
    "no midnight": (local_days("America/Santiago"), 7, 365),
    "two midnights": (local_days("America/Havana"), 7, 365),
    "Sundays with no midnight": (local_days("America/Sao_Paulo", "W"), 52, 0),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_the_calendar_continues(name):
    dates, period, long_period = CALENDARS[name]
    for first, known in (0, 2 * len(dates) // 3), (5, len(dates) - 7):
        data = pd.Series(1.0, dates[first:known])
        panel = as_panel(data)
        assert following(data, len(dates) - known) == list(dates[known:])
        assert list(panel.dated({}).ds) == list(data.index)
        assert (panel.calendar.periods(), panel.calendar.long_periods()) == (period, long_period)


@pytest.mark.parametrize("name", ["short Saturdays", "hours in a zone", "six days", "retail years", "202412"])
def test_every_verb_keeps_to_the_calendar(name):
    dates, period, _ = CALENDARS[name]
    data = pd.DataFrame({"ds": dates, "y": 50.0 + 10 * (np.arange(len(dates)) % period)})
    train, test = fastes.split(data, 6, gaps="missing")
    result = fastes.forecast(train, 6)
    assert list(result.table.ds) == list(test.ds) == list(dates[-6:])
    assert_allclose(result.table.forecast, test.y, rtol=0.02)
    assert fastes.accuracy(result.table, test).mae[0] < 2

    backtest = fastes.backtest(data, 3, windows=2)
    assert list(backtest.ds) == list(dates[-6:])
    assert list(backtest.cutoff.unique()) == [dates[-7], dates[-4]]
    search = fastes.grid_search(train, 3, alpha=[0.2, 0.5])
    assert list(search.forecast().table.ds) == list(dates[-6:-3])
    assert fastes.ets(train[:-2]).update(train[-2:]).forecast(1).table.ds[0] == dates[-6]
    assert_allclose(fastes.undifference(fastes.difference(data)[-6:], train).y, test.y)
    assert list(fastes.fill_missing(data.drop([20, 33])).ds) == list(dates)


@given(st.sets(st.integers(0, 167), min_size=2, max_size=150), st.integers(0, 167))
def test_any_weekly_timetable_continues(slots, start):
    hours = [hour for hour in range(start, start + 168 * 9) if hour % 168 in slots]
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, "h")
    assert following(pd.Series(1.0, times[: -len(slots)]), len(slots)) == list(times[-len(slots) :])


@pytest.mark.parametrize("name", ["short Saturdays", "six days", "4-4-5", "1st and 15th", "ISO weeks"])
def test_the_seasonal_plot_has_a_point_for_each_part(name):
    dates, period, _ = CALENDARS[name]
    figure = fastes.plot_seasonal(pd.Series(np.arange(len(dates)) % period, dates))
    assert_array_equal(figure.axes[0].collections[0].get_segments()[0][:, 1], np.arange(period))
    pyplot.close(figure)


def test_holidays_in_opening_hours_are_missing():
    hours = opening([NINE_TO_FIVE] * 5)
    holiday = hours.normalize().isin(pd.to_datetime(["2024-03-29", "2024-04-01"]))
    assert_array_equal(np.isnan(as_panel(pd.Series(1.0, hours[~holiday])).values), holiday)


@pytest.mark.parametrize("gaps", [None, "missing"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(("freq", "whole"), [("B", 8), ("W", 40)])
def test_closed_hours_make_no_period_partial(freq, whole, zone, gaps):
    hours = pd.Series(1.0, opening([NINE_TO_FIVE] * 5, zone=zone))
    assert list(fastes.aggregate(hours, freq, gaps=gaps).y) == [whole] * (480 // whole)
    assert list(fastes.aggregate(hours[1:-1], freq, gaps=gaps).y) == [whole] * (480 // whole - 2)


def test_a_few_days_show_their_hours():
    hours = opening([NINE_TO_FIVE] * 7)
    assert following(pd.Series(1.0, hours[:32]), 8) == list(hours[32:40])


def test_closed_times_are_zeros_in_a_log():
    days = CALENDARS["six days"][0]
    assert_array_equal(as_panel(pd.Series(1.0, days), gaps="zero").values[:8], [1, 1, 1, 1, 1, 1, 0, 1])


@pytest.mark.parametrize("share", [0.1, 0.5, 0.96])
def test_rows_absent_by_chance_close_nothing(share):
    hours, random = pd.date_range("2024", periods=420, freq="h"), np.random.default_rng(0)
    table = long(**{f"s{k}": hours[random.random(420) < share] for k in range(50)})
    assert (as_panel(table, gaps="missing").calendar.periods() == 24).all()


@pytest.mark.parametrize("name", ["office hours", "six days", "4-4-5", "1st and 15th"])
def test_short_and_sparse_series_take_the_table_s_pattern(name):
    dates = CALENDARS[name][0][:89]
    table = long(a=dates[:80], b=dates[79:80], c=dates[78:80], d=dates[[2, 3, 30, 41, 79]], e=dates[50:80])
    assert following(table, 9, gaps="missing") == list(dates[80:]) * 5


def test_each_series_keeps_its_own_pattern():
    names = ["office hours", "short Saturdays", "six days", "4-4-5", "1st and 15th"]
    dates = {f"s{k}": CALENDARS[name][0] for k, name in enumerate(names)} | {"z": pd.date_range("2024", periods=50)}
    table = long(**{name: each[:-9] for name, each in dates.items()})
    assert following(table, 9) == [date for each in dates.values() for date in each[-9:]]


@pytest.mark.parametrize("name", ["4-4-5", "retail years", "15th and last", "202412"])
def test_an_absent_period_is_a_zero_in_a_log(name):
    dates = CALENDARS[name][0]
    values = as_panel(pd.Series(1.0, dates.delete([7, 8])), gaps="zero").values
    assert_array_equal(values, ~np.isin(np.arange(len(dates)), [7, 8]))


@pytest.mark.parametrize(
    "times",
    [range(1990, 2024), range(200000, 200053), range(199990, 200300), range(200001, 201001, 50), range(20001, 20005)],
)
def test_plain_numbers_keep_their_step(times):
    assert following(pd.Series(1.0, list(times)), 70) == [times[-1] + times.step * k for k in range(1, 71)]


@pytest.mark.parametrize(
    ("times", "then"),
    [
        (range(202401, 202413), 202501),
        (range(202401, 202453), 202501),
        (range(202040, 202054), 202101),
        ([20241230, 20241231], 20250101),
    ],
)
def test_one_year_of_numbers_turns_into_the_next(times, then):
    assert following(pd.Series(1.0, list(times)), 1) == [then]


def test_part_of_a_year_of_weeks_turns_into_the_next():
    assert following(pd.Series(1.0, list(range(202401, 202431))), 23)[-2:] == [202452, 202501]


def test_a_number_that_is_no_month_fails_its_series():
    months = numbered(100, 12, 3)
    with pytest.warns(SeriesWarning, match="'b' has the time 201913"):
        assert following(long(a=months, b=[*months, 201913]), 1)[0] == 202001


def test_numbers_that_spell_dates_aggregate_as_dates():
    months = pd.Series(1.0, numbered(100, 12, 2))
    assert fastes.aggregate(months, 6).to_numpy().tolist() == [[201701, 6], [201707, 6], [201801, 6], [201807, 6]]
    assert list(fastes.aggregate(months, "YS").ds) == [pd.Timestamp("2017"), pd.Timestamp("2018")]


@pytest.mark.parametrize("offset", [" +0100", " +01:00", "+01:00"])
def test_text_keeps_its_one_offset(offset):
    months = pd.date_range("2023", periods=24, freq="MS").strftime("%Y-%m-%d 00:00:00" + offset)
    assert str(following(pd.Series(1.0, months), 1)[0]) == "2025-01-01 00:00:00+01:00"


@pytest.mark.parametrize("known", [40, 200])
def test_days_as_text_match_whatever_their_offsets(known):
    data = pd.DataFrame({"ds": local_days("America/Santiago")[100:].astype(str), "y": 5.0})
    fit = fastes.ets(data[:known]).update(data[known:250])
    assert str(fit.forecast(1).table.ds[0])[:10] == data.ds[250][:10]


def mistyped(date, dates=DAYS):
    return dates.as_unit("s").delete(9).insert(9, pd.Timestamp(date))


@pytest.mark.parametrize("gaps", [None, "zero", "missing"])
@pytest.mark.parametrize("date", ["2032-02-20", "2022-02-20", "2002-01-10", "1020-01-10", "9020-01-10"])
@pytest.mark.parametrize("rows", [slice(None), slice(9, 10), slice(None, None, 3)])
def test_a_mistyped_year_fails_its_series_alone(date, gaps, rows):
    table = long(a=DAYS.as_unit("s"), b=mistyped(date)[rows])
    with pytest.warns(SeriesWarning, match=f"'b' has the date {date}"):
        panel = as_panel(table, gaps=gaps)
        panel.failures.report()
    assert list(panel.lengths) == [400, 0]
    with pytest.raises(ValueError, match=date):
        fastes.forecast(pd.Series(1.0, mistyped(date)), 1, gaps=gaps)


@pytest.mark.parametrize(
    ("times", "wrong"),
    [
        (pd.date_range("2020", periods=36, freq="MS"), [pd.Timestamp("2031-05-01")]),
        (pd.date_range("2000", periods=20, freq="YS"), [pd.Timestamp("2109")]),
        (pd.date_range("2020", periods=90, freq="h"), [pd.Timestamp("2023-01-02 05:00")]),
        (DAYS, pd.to_datetime(["2032-01-05", "2032-01-06"])),
        (numbered(100, 12), [204205]),
        (range(1990, 2020), [2109]),
    ],
)
def test_a_mistyped_year_on_any_calendar(times, wrong):
    table = long(a=times, b=[*times, *wrong], c=[*times, wrong[0]])
    with pytest.warns(SeriesWarning, match="2 of 3(.|\n)*years from all the others"):
        assert following(table, 1, gaps="zero")[0] == following(long(a=times), 1)[0]


@pytest.mark.parametrize(("date", "unit"), [("9999-12-31", "s"), ("2262-04-11", "ns"), ("1678-01-01", "ns")])
def test_a_slip_to_the_end_of_time_stops_no_aggregate(date, unit):
    table = long(a=DAYS.as_unit(unit), b=mistyped(date).as_unit(unit))
    with pytest.warns(SeriesWarning, match=date):
        assert len(fastes.aggregate(table.assign(ds=table.ds.dt.tz_localize("UTC")), "W")) == 56


def test_a_slow_seller_s_slip_does_not_move_the_table_s_end():
    table = long(a=DAYS, b=[*DAYS[[3, 140, 300]], pd.Timestamp("2023-02-02")])
    assert list(as_panel(table, gaps="zero").lengths) == [400, 0]


@pytest.mark.parametrize("days", [40, 200, 350])
def test_a_date_typed_one_year_late_does_not_move_the_table_s_end(days):
    date = DAYS[-1] + pd.Timedelta(days=days)
    panel = as_panel(long(a=DAYS, b=mistyped(date).as_unit(DAYS.unit)), gaps="zero")
    assert list(panel.lengths) == [400, 0]
    assert str(date.date()) in panel.failures.reasons()[1]


def test_a_coarser_series_may_end_after_the_others():
    assert as_panel(long(a=DAYS, b=pd.date_range("2019", "2021-04-01", freq="QS"))).failures.ok.all()


def test_plain_numbers_have_no_mistyped_years():
    table = long(a=range(0, 100_000, 1000), b=[200_000, 201_000])
    assert following(table, 1) == [100_000, 202_000]


def test_a_longer_neighbour_hides_no_mistyped_year():
    panel = as_panel(long(a=pd.date_range("2000", "2021", unit="s"), b=mistyped("2002-01-10")), gaps="zero")
    assert "2002-01-10" in panel.failures.reasons()[1]


@pytest.mark.parametrize("gaps", [None, "zero", "missing"])
def test_a_mistyped_year_in_aggregate_and_update(gaps):
    table = long(a=DAYS, b=mistyped("2032-02-20").as_unit(DAYS.unit))
    with pytest.warns(SeriesWarning, match="'b' has the date 2032-02-20"):
        weeks = fastes.aggregate(table, "W", gaps=gaps)
    pd.testing.assert_frame_equal(weeks, fastes.aggregate(long(a=DAYS), "W", gaps=gaps))
    fit = fastes.ets(long(a=DAYS[:-1], b=DAYS[:-1]), gaps=gaps)
    with pytest.warns(SeriesWarning, match="'b' has the date 2032-02-20"):
        fit = fit.update(long(a=DAYS[-1:], b=[pd.Timestamp("2032-02-20")]))
    assert list(fit.panel.lengths) == [400, 399]


@pytest.mark.parametrize("gaps", ["zero", "missing"])
@pytest.mark.parametrize("neighbours", [{}, {"z": DAYS}, {"z": pd.date_range("2012", "2025")}])
@pytest.mark.parametrize(
    "dates",
    [
        pd.to_datetime(["2014-03-05", "2017-06-20", "2020-11-02"]),
        pd.to_datetime(["2017-06-20", "2020-11-02"]),
        pd.date_range("2013", periods=60).append(DAYS),
        DAYS.append(pd.date_range("2024", periods=5)),
        pd.date_range("2000", periods=26, freq="YS"),
    ],
)
def test_slow_movers_and_long_breaks_are_no_slips(dates, neighbours, gaps):
    assert as_panel(long(a=dates, **neighbours), gaps=gaps).failures.ok.all()


@pytest.mark.parametrize("count", [6, 7, 9, 12, 30])
@pytest.mark.parametrize("rule", ["WOM-3FRI", "WOM-2MON", "WOM-1FRI", "WOM-4THU"])
def test_a_weekday_of_each_month_is_not_taken_for_accounting_periods(rule, count):
    for start in pd.date_range("2023-01-01", periods=12, freq="MS"):
        with pytest.raises(ValueError, match="no regular step"):
            fastes.forecast(pd.Series(1.0, pd.date_range(start, periods=count, freq=rule)), 3, method="naive")
