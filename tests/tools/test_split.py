import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal

import fastes


def daily(lengths):
    rows = [
        (f"s{number}", date, day, f"note {day}")
        for number, length in enumerate(lengths)
        for day, date in enumerate(pd.date_range("2024-01-01", periods=length))
    ]
    return pd.DataFrame(rows, columns=["unique_id", "ds", "y", "note"])


@given(st.lists(st.integers(6, 20), min_size=1, max_size=4), st.integers(1, 5), st.booleans())
def test_the_parts_are_the_callers_own_rows(lengths, size, shuffled):
    table = daily(lengths).sample(frac=1, random_state=0) if shuffled else daily(lengths)
    late = table.groupby("unique_id").ds.rank(ascending=False) <= size
    for gaps in (None, "missing"):
        train, test = fastes.split(table, size, gaps=gaps)
        assert_frame_equal(train, table[~late])
        assert_frame_equal(test, table[late])
    assert_frame_equal(fastes.split(table, at="2024-01-04")[1], table[table.ds >= "2024-01-04"])


def test_a_share_is_of_each_series():
    _, test = fastes.split(daily([10, 100, 2]), 0.07)
    assert test.groupby("unique_id").size().tolist() == [1, 7, 1]


def test_the_test_part_of_a_list_continues_its_integers():
    train, test = fastes.split([5, 6, 7, 8], 1)
    assert (train.to_dict(), test.to_dict()) == ({0: 5, 1: 6, 2: 7}, {3: 8})


def test_a_wide_table_is_cut_across():
    wide = pd.DataFrame({"b": range(6), "a": [np.nan, *range(5)]}, pd.date_range("2024-01-01", periods=6))
    for table in (wide, wide[::-1]):
        for arguments in ({"size": 2}, {"at": "2024-01-05"}, {"size": 2, "gaps": "missing"}):
            assert_frame_equal(fastes.split(table, **arguments)[1], table[table.index >= "2024-01-05"])


def test_polars_gives_pandas():
    assert fastes.split(pl.from_pandas(daily([5])), 2)[1].note.tolist() == ["note 3", "note 4"]


@pytest.mark.parametrize(
    ("index", "at"),
    [
        (pd.date_range("2024-01-01", periods=5, freq="h", tz="Asia/Tokyo"), "2024-01-01 03:00"),
        (pd.date_range("2024-01-01", periods=5, freq="h", tz="Asia/Tokyo"), "2023-12-31 18:00Z"),
        (pd.period_range("2024-01", periods=5, freq="M"), "2024-04"),
        (pd.period_range("2024-01", periods=5, freq="M"), pd.Period("2024-04")),
        (pd.date_range("2024-01-01", periods=5), pd.Timestamp("2024-01-04").date()),
        (pd.Index(range(1990, 1995)), 1993),
    ],
)
def test_a_date_is_read_on_the_datas_clock(index, at):
    series = pd.Series(range(5), index)
    assert_series_equal(fastes.split(series, at=at)[1], series.iloc[3:])


def test_with_gaps_absent_rows_count_as_points():
    log = daily([10, 7]).drop([7, 8])
    _, test = fastes.split(log, 4, gaps="zero")
    assert_frame_equal(test, log[log.ds >= "2024-01-07"])


def test_a_series_too_short_stays_in_training():
    with pytest.warns(fastes.SeriesWarning, match="'s1' has 2 points"):
        train, test = fastes.split(daily([6, 2]), 3)
    assert (train.unique_id.tolist(), test.unique_id.tolist()) == (["s0"] * 3 + ["s1"] * 2, ["s0"] * 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either size"),
        ({"size": 1, "at": "2024-01-02"}, "either size"),
        ({"size": 0}, "whole number"),
        ({"size": 1.5}, "share"),
        ({"size": 5}, "none to train on"),
        ({"size": "2024-01-03"}, "at="),
        ({"at": 2024}, "must be a date"),
        ({"at": "soon"}, "must be a date"),
        ({"at": "2024-01-03 00:00Z"}, "time zone"),
        ({"at": "2024-01-01"}, "after 2024-01-01, and no later than 2024-01-05"),
        ({"at": "2030-01-01"}, "one part empty"),
    ],
)
def test_bad_splits_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        fastes.split(daily([5]), **arguments)


def test_rows_of_one_date_are_never_parted():
    log = daily([5, 5]).drop(columns="unique_id")
    with pytest.raises(ValueError, match="date twice"):
        fastes.split(log, 3)
    assert len(fastes.split(log, at="2024-01-04")[1]) == 4
