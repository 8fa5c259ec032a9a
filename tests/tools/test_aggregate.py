import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import fastes


def ones(start, end, freq="D", **arguments):
    return pd.Series(1.0, pd.date_range(start, end, freq=freq, **arguments))


def as_dict(table):
    return dict(zip(table.ds.astype(str), table.y, strict=True))


def long(**dates):
    rows = [(name, pd.Timestamp(date), 1.0) for name, each in dates.items() for date in each]
    return pd.DataFrame(rows, columns=["unique_id", "ds", "y"])


@given(
    st.sampled_from(["h", "30min", "D", "B", "W", "W-WED", "MS", "ME", "QS", "QE", "QS-FEB", "YS", "YE-JUN"]),
    st.sampled_from([None, "America/New_York", "Asia/Kolkata"]),
    st.sampled_from(["sum", "mean"]),
    st.sampled_from(["s", "ns"]),
    st.integers(0, 1000),
)
def test_periods_are_those_of_pandas(freq, zone, how, unit, seed):
    random = np.random.default_rng(seed)
    dates = pd.to_datetime(random.integers(1.6e9, 1.65e9, 300), unit="s", utc=True).tz_convert(zone).as_unit(unit)
    log = pd.Series(random.normal(size=300), dates)
    result, expected = fastes.aggregate(log, freq, how, partial="keep"), log.resample(freq).agg(how)
    assert result.ds.dtype == dates.dtype
    assert pd.Index(result.ds).equals(expected.index)
    assert_allclose(result.y, expected, atol=1e-12)


@reference.for_each_case("aggregate")
def test_quarterly_means_are_those_of_r(case):
    monthly = pd.Series(reference.series(case["data"]), pd.date_range("1973-01-01", "1978-12-01", freq="MS"))
    result = fastes.aggregate(monthly, "QS", "mean")
    assert list(result.ds) == list(pd.date_range("1973-01-01", "1978-10-01", freq="QS"))
    assert_allclose(result.y, case["quarterly_means"], rtol=1e-11)


@pytest.mark.parametrize(
    ("series", "freq", "expected"),
    [
        (ones("2024-01-01", "2024-02-29"), "MS", {"2024-01-01": 31, "2024-02-01": 29}),
        (ones("2024-01-02", "2024-03-30"), "MS", {"2024-02-01": 29}),
        (ones("2024-01-02", "2024-03-30"), "M", {"2024-02-29": 29}),
        (ones("2024-06-03", "2024-08-30", "B"), "MS", {"2024-06-01": 20, "2024-07-01": 23, "2024-08-01": 22}),
        (ones("2024-01-07", "2024-03-24", "W"), "MS", {"2024-01-01": 4, "2024-02-01": 4}),
        (ones("2024-02-01", "2024-07-31", "ME"), "QS", {"2024-04-01": 3}),
        (ones("2024-01-01", "2024-03-01", "MS"), "QS", {"2024-01-01": 3}),
        (ones("2024-01-01", "2024-03-01", "MS").to_period("M"), "QS", {"2024-01-01": 3}),
        (ones("2024-01-01", "2024-01-14 22:00", "h"), "W", {"2024-01-07": 168}),
        (ones("2024-01-01 00:00", "2024-01-01 12:00", "h"), "6h", {"2024-01-01 00:00:00": 6, "2024-01-01 06:00:00": 6}),
        (ones("2024-03-30 01:00", "2024-04-01", "h", tz="Europe/Paris"), "D", {"2024-03-31 00:00:00+01:00": 23}),
        (ones("2024-10-26 01:00", "2024-10-28", "h", tz="Europe/Paris"), "D", {"2024-10-27 00:00:00+02:00": 25}),
        (pd.Series(1.0, range(1985, 2012)), 10, {"1990": 10, "2000": 10}),
    ],
)
def test_only_full_periods_are_kept(series, freq, expected):
    assert as_dict(fastes.aggregate(series, freq)) == expected


def test_kept_partial_periods_are_marked():
    result = fastes.aggregate(ones("2024-01-30", "2024-03-02"), "MS", partial="keep")
    assert (result.y.tolist(), result.partial.tolist()) == ([2, 29, 2], [True, False, True])


def test_a_log_covers_what_its_table_does():
    log = long(
        a=["2024-01-01 09:12", "2024-01-01 09:12", "2024-01-20 11:00", "2024-03-05 10:01", "2024-04-10 16:45"],
        b=["2024-02-17 12:30"],
    )
    for gaps in (None, "zero"):
        result = fastes.aggregate(log.sample(frac=1, random_state=0), "MS", gaps=gaps)
        assert as_dict(result.query("unique_id == 'a'")) == {"2024-01-01": 3, "2024-02-01": 0, "2024-03-01": 1}
        assert as_dict(result.query("unique_id == 'b'")) == {"2024-02-01": 1, "2024-03-01": 0}


def test_a_steady_series_covers_only_its_own_dates():
    table = long(a=pd.date_range("2024-01-01", "2024-03-31"), b=pd.date_range("2024-01-15", "2024-03-15"))
    for data in (table, table.pivot(index="ds", columns="unique_id", values="y")):
        for how, february in (("sum", 29), ("mean", 1)):
            assert as_dict(fastes.aggregate(data, "MS", how).query("unique_id == 'b'")) == {"2024-02-01": february}


def test_what_is_unknown_stays_unknown():
    series = ones("2020-01-01", "2023-12-31").drop(pd.date_range("2020-02-01", "2020-02-29"))
    series["2020-03-10"] = np.nan
    assert_allclose(fastes.aggregate(series, "MS").y[:4], [31, np.nan, np.nan, 30])
    assert_allclose(fastes.aggregate(series, "MS", "mean").y[:4], [1, np.nan, 1, 1])
    assert_allclose(fastes.aggregate(series, "MS", gaps="zero").y[:4], [31, 0, np.nan, 30])


def test_bad_series_do_not_change_the_others():
    good = long(a=["2024-01-01", "2024-01-01", "2024-01-09", "2024-02-29"])
    bad = pd.concat([long(b=[None, "2024-05-05"]), long(c=["2025-01-01"]).assign(y=np.nan)])
    with pytest.warns(fastes.SeriesWarning, match="2 of 3"):
        assert_frame_equal(fastes.aggregate(pd.concat([good, bad]), "MS"), fastes.aggregate(good, "MS"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"freq": "fortnight"}, "pandas frequency"),
        ({"freq": "SMS"}, "pandas frequency"),
        ({"freq": 7}, "pandas frequency"),
        ({"freq": None}, "pandas frequency"),
        ({"freq": "0D"}, "whole number"),
        ({"freq": "ns"}, "finer than the dates"),
        ({"freq": "us"}, "limit"),
        ({"freq": "YS"}, 'partial="keep"'),
        ({"freq": "W", "how": "max"}, "how must be"),
    ],
)
def test_bad_aggregations_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fastes.aggregate(ones("2024-01-01", "2024-03-01", unit="us"), **arguments)
