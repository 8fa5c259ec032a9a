import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastes
from fastes.data.failures import SeriesWarning
from fastes.data.panel import as_panel


def future(panel, count):
    return panel.dated({}, panel.lengths, np.full(len(panel), count))


def long(**series):
    return pd.concat(
        [pd.DataFrame({"unique_id": name, "ds": ds, "y": np.arange(len(ds)) + 1.0}) for name, ds in series.items()],
        ignore_index=True,
    )


def checked(data, **options):
    panel = as_panel(data, **options)
    panel.failures.report()
    return panel


@pytest.mark.parametrize(
    ("freq", "period"),
    [("MS", 12), ("ME", 12), ("BMS", 12), ("BME", 12), ("QS", 4), ("QE", 4), ("YS", 1), ("YE", 1), ("W-WED", 52),
     ("2W", 26), ("D", 7), ("B", 5), ("h", 24), ("15min", 96), ("6h", 4), (pd.DateOffset(months=1), 12)],
)  # fmt: skip
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("start", ["2023-03-15", "1969-10-22"])
def test_future_dates_follow_the_rule(freq, period, zone, start):
    dates = pd.date_range(start, periods=130 if period == 1 else 400, freq=freq, tz=zone)
    for known in (30, len(dates) - 20):
        panel = checked(pd.DataFrame({"ds": dates[:known], "y": 1.0}))
        assert list(future(panel, len(dates) - known).ds) == list(dates[known:])
        assert panel.periods(None) == period
        assert not panel.absent.any()


@pytest.mark.parametrize("length", [1, 2, 30])
@pytest.mark.parametrize("freq", ["M", "Q", "Y", "W", "D", "h"])
def test_periods_stay_periods(freq, length):
    index = pd.period_range("2020-01-01", periods=length + 3, freq=freq)
    assert list(future(checked(pd.Series(1.0, index[:length])), 3).ds) == list(index[length:])


def test_the_thirtieth_survives_february():
    dates = pd.to_datetime(["2023-12-30", "2024-01-30", "2024-02-29"])
    assert future(checked(pd.Series(1.0, dates)), 1).ds[0] == pd.Timestamp("2024-03-30")


def test_local_six_hourly_dates_cross_a_clock_change():
    dates = pd.date_range("2024-03-28", periods=30, freq="6h").tz_localize("Europe/Berlin")
    assert list(future(checked(pd.Series(1.0, dates[:25])), 5).ds) == list(dates[25:])


def test_holidays_are_missing_weekdays():
    dates = pd.bdate_range("2024-01-01", periods=65)
    panel = checked(pd.Series(1.0, dates[:60].delete([7, 30])))
    assert_array_equal(np.flatnonzero(np.isnan(panel.values)), [7, 30])
    assert list(future(panel, 5).ds) == list(dates[60:])


def test_integer_time_keeps_its_step():
    assert list(future(checked(pd.Series([1, 2, 3], [1990, 1995, 2000])), 2).ds) == [2005, 2010]
    assert list(future(checked([1, 2, 3]), 2).ds) == [3, 4]


def test_a_sales_log_needs_a_choice():
    days = pd.date_range("2024-01-01", periods=20)
    log = long(a=days[[0, 1, 2, 5, 6, 12, 19]], b=days[[3, 10]], c=days[[14]])
    with pytest.raises(ValueError, match=r'gaps="zero".*gaps="missing"'):
        checked(log[log.unique_id == "a"])
    zero, missing = checked(log, gaps="zero"), checked(log, gaps="missing")
    assert_array_equal(zero.lengths, [20, 17, 6])
    assert_array_equal(zero.slice(1, 2)[0], np.r_[1, np.zeros(6), 2, np.zeros(9)])
    assert_array_equal(missing.slice(1, 2)[0], np.r_[1, np.full(6, np.nan), 2])
    assert (future(zero, 1).ds == pd.Timestamp("2024-01-21")).all()


def test_each_series_keeps_its_own_calendar():
    rules = {"a": "W-MON", "b": "W-FRI", "c": "MS", "d": "QS", "e": "D"}
    dates = {name: pd.date_range("2020-01-01", periods=13, freq=freq) for name, freq in rules.items()}
    panel = checked(long(**{name: ds[:12] for name, ds in dates.items()}))
    assert list(future(panel, 1).ds) == [ds[12] for ds in dates.values()]
    assert list(panel.periods(None)) == [52, 52, 12, 4, 7]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("y", np.inf, "'b' is inf at 2024-01-03"),
        ("y", "oops", "'b' has the text 'oops' at 2024-01-03"),
        ("ds", pd.Timestamp("2024-01-02"), "'b' has the date 2024-01-02 twice.*aggregate"),
        ("ds", pd.Timestamp("2024-01-03 07:13:11"), "'b' has dates with no regular step.*aggregate"),
        ("ds", pd.NaT, "'b' has a row whose date is missing"),
    ],
)
def test_a_bad_cell_fails_its_own_series(column, cell, message):
    days = pd.date_range("2024-01-01", periods=6)
    table = long(a=days, b=days, c=days).astype({"y": object})
    table.loc[8, column] = cell
    with pytest.warns(SeriesWarning, match=message):
        panel = checked(table.sample(frac=1, random_state=0))
    assert_array_equal(panel.values, np.tile(np.arange(1.0, 7), 2))
    with pytest.raises(ValueError, match=message):
        checked(table[table.unique_id == "b"])


@pytest.mark.parametrize(
    "ids",
    [["007", "1E3", "7", "NA"], [3, 5, 8, 13], pd.Categorical(list("abcd"), list("abcde")), pd.array([1, 2, 3, 4])],
)
def test_ids_return_as_given(ids):
    table = pd.DataFrame({"sku": pd.Series(ids).repeat(3), "t": [1, 2, 3] * 4, "units": 1})
    result = checked(table, id_col="sku", time_col="t", target_col="units").dated({})
    pd.testing.assert_frame_equal(result, table[["sku", "t"]].reset_index(drop=True))


def test_several_id_columns():
    table = pd.DataFrame({"store": [2, 1, 1, 2, 1, 1], "sku": list("aabaab"), "ds": [0, 0, 0, 1, 1, 1], "y": range(6)})
    panel = checked(table, id_col=["store", "sku"])
    assert panel.ids.to_numpy().tolist() == [[1, "a"], [1, "b"], [2, "a"]]
    assert_array_equal(panel.values, [1, 4, 2, 5, 0, 3])


def test_every_kind_of_table_gives_the_same_panel():
    days = pd.date_range("2024-01-01", periods=5)
    table = long(a=days, b=days[2:])
    wide = table.pivot(index="ds", columns="unique_id", values="y")
    dates = table.assign(ds=[datetime.date(2024, 1, day.day) for day in table.ds])
    kinds = [wide, wide[::-1], wide.reset_index(), pl.from_pandas(table), pl.from_pandas(wide.reset_index()), dates,
             pa.Table.from_pandas(dates), table.astype({"ds": str, "y": "Int64"}), table.set_index(["unique_id", "ds"]),
             table.set_index(["unique_id", "ds"]).y, table.set_index("ds"), pl.from_pandas(table).lazy()]  # fmt: skip
    for data in kinds:
        panel = checked(data)
        assert panel.dated({"y": panel.values}).to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (np.ones((3, 3)), "one-dimensional"),
        ([np.nan, np.nan], "no values"),
        (pd.DataFrame({"store": [1, 1], "week": [1, 2], "sales": [3, 4]}), "id_col="),
        (pd.DataFrame({"sku": ["a", "a"], "ds": [1, 2], "sales": [3, 4]}), "target_col="),
        (pd.Series([1, 2], ["first", "second"]), "dates or whole numbers"),
    ],
)
def test_unusable_input_is_explained(data, message):
    with pytest.raises(ValueError, match=message):
        checked(data)


@given(st.lists(st.sets(st.integers(0, 30), min_size=1), min_size=1, max_size=5), st.randoms(use_true_random=False))
def test_rows_land_on_their_dates_in_any_order(days, random):
    calendar = pd.date_range("2024-01-01", periods=31)
    table = long(full=calendar, **{f"s{k}": calendar[sorted(each)] for k, each in enumerate(days)})
    order = random.sample(range(len(table)), len(table))
    panel = checked(table.take(order), gaps="missing")
    result = panel.dated({"y": panel.values}).dropna()
    assert result.to_numpy().tolist() == table.to_numpy().tolist()


@pytest.mark.parametrize(
    ("freq", "kept", "gaps"),
    [
        ("MS", np.r_[:9, 11:24], "missing"),
        ("MS", np.r_[:24], "zero"),
        ("MS", np.r_[:3], None),
        ("W", np.r_[:9, 11:24], "missing"),
    ],
)
def test_a_daily_neighbour_does_not_take_over_a_calendar(freq, kept, gaps):
    own = pd.date_range("2022-01-01", periods=25, freq=freq)
    panel = checked(long(a=own[kept], b=pd.date_range(end=own[kept[-1]], periods=400)), gaps=gaps)
    assert future(panel, 1).ds[0] == own[kept[-1] + 1]


def test_one_working_week_among_weekday_series():
    days = pd.bdate_range("2024-01-01", periods=31)
    assert list(future(checked(long(a=days[:30], b=days[25:30])), 1).ds) == [days[30]] * 2


@pytest.mark.parametrize(
    "times",
    [
        [1, 2, 2.5],
        [1, 2, "x"],
        pd.DatetimeIndex(["2024-01-01", "2024-01-02", "9999-12-31"], dtype="M8[s]").tz_localize("UTC"),
    ],
)
def test_a_stray_time_fails_only_its_series(times):
    with pytest.warns(SeriesWarning, match="1 of 2"):
        panel = checked(long(a=times[:2], b=times))
    assert list(panel.failures.ok) == [True, False]
    assert future(panel, 3).ds.nunique() == 3


def test_daily_text_with_offsets_keeps_its_days():
    days = pd.date_range("2024-03-28", periods=8, tz="Europe/Berlin")
    assert future(checked(pd.Series(1, days.astype(str))), 1).ds[0] == pd.Timestamp("2024-04-05")


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_long_integer_ids_stay_distinct_beside_a_missing_one(library):
    ids = [2**60, 2**60 + 1]
    data = library({"unique_id": [*ids, *ids, None], "ds": [0, 0, 1, 1, 0], "y": [1.0, 2, 3, 4, 5]})
    with pytest.warns(SeriesWarning, match="1 of 3"):
        assert checked(data).ids.unique_id[:2].tolist() == ids
    with pytest.warns(SeriesWarning, match="1 of 3"):
        assert fastes.split(data, 1)[1].unique_id.tolist() == ids


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Enum(["a", "b", "unused"])])
@pytest.mark.parametrize("order", [range(6), [0, 3, 1, 4, 5, 2]])
def test_polars_ids_of_each_kind(kind, order):
    table = long(a=range(3), b=range(3))
    data = pl.from_pandas(table.take(list(order))).with_columns(pl.col("unique_id").cast(kind), other=pl.lit([1]))
    result = fastes.fill_missing(data)
    assert result.to_numpy().tolist() == table.to_numpy().tolist()
    result.loc[0, ["ds", "y"]] = 9
    assert data["y"][0] == 1


@pytest.mark.parametrize("last", ["c", None, pd.NA])
def test_equal_ids_that_are_separate_objects(last):
    ids = pd.Series([f"id{k // 40}" for k in range(80)] + [last], dtype=object)
    panel = as_panel(pd.DataFrame({"unique_id": ids, "ds": np.arange(81) % 40, "y": 1.0}))
    assert sorted(panel.lengths[panel.failures.ok]) == [1] * (last is not None and last is not pd.NA) + [40, 40]


@given(
    st.lists(
        st.tuples(st.integers(0, 30), st.integers(6, 20), st.sampled_from(["MS", "ME", "QS", "B"])),
        min_size=1,
        max_size=6,
    )
)
def test_ragged_neighbours_keep_their_own_dates(spans):
    dates = {
        f"s{k}": pd.date_range("2020", periods=first + count + 2, freq=freq)[first:]
        for k, (first, count, freq) in enumerate(spans)
    }
    panel = checked(long(**{name: each[:-2] for name, each in dates.items()}))
    assert list(panel.dated({}, counts=panel.lengths + 2).ds) == [day for each in dates.values() for day in each]


@pytest.mark.parametrize("verb", ["fill_missing", "replace_outliers", "decompose", "difference", "forecast"])
def test_a_result_shares_nothing_with_its_data(verb):
    values = np.arange(48.0) % 12
    data = pd.Series(values, pd.date_range("2020", periods=48, freq="MS"), copy=False)
    result = fastes.forecast(data, 1) if verb == "forecast" else getattr(fastes, verb)(data)
    values[:] = -1
    table = result.fitted if verb == "forecast" else result
    assert table.y.iloc[-1] > 0
    table.loc[0, "y"] = 5
    assert values[0] == -1


def test_hourly_text_keeps_its_one_offset():
    hours = pd.date_range("2024-06-01 00:00+02:00", periods=6, freq="h")
    assert str(future(checked(pd.Series(1, hours[:5].astype(str))), 1).ds[0]) == str(hours[5])


def test_an_index_is_not_trusted_for_its_declared_step():
    index = pd.date_range("2020", periods=100, freq="1500ms").as_unit("s")
    assert len(checked(pd.Series(1.0, index), gaps="missing").values) == 149
    days = pd.date_range("2020", periods=100)
    moved = pd.Series(1.0, days.where(np.arange(100) < 60, days + pd.Timedelta(days=365)))
    assert future(checked(moved, gaps="missing"), 1).ds[0] == pd.Timestamp("2021-04-10")
