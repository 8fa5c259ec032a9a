"""Spellings of dates and numbers, checked against the dates and numbers that were spelled."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastes.files.dates import parse_dates
from fastes.files.numbers import parse_numbers


def dates(labels, order=None, name="Date"):
    times = parse_dates(pd.Index(labels), name, order, [])
    assert times.valid.all()
    return times.values.tolist()


def numbers(cells, decimal=None, delimiter=","):
    return parse_numbers(pd.Series(cells, dtype=object), decimal, delimiter, []).tolist()


DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y", "%B %d, %Y", "%a %d %b %Y"]
FORMS = [(form, freq) for form in DAYS for freq in ("D", "B", "W-FRI", "MS", "ME", "QS")]
FORMS += [(form, "MS") for form in ("%b-%y", "%Y %b", "%m/%Y", "%Y-%m", "%Y%m", "%YM%m", "%B %Y", "%Y年%m月")]
FORMS += [("%G-W%V", "W-MON"), ("%Y", "YS"), ("%m/%d/%Y %I:%M %p", "11h"), ("%Y-%m-%dT%H:%M:%S", "11h")]


@pytest.mark.parametrize(("form", "freq"), FORMS)
@given(start=st.dates(pd.Timestamp("1945").date(), pd.Timestamp("2015").date()))
def test_a_regular_calendar_in_any_spelling(form, freq, start):
    calendar = pd.date_range(start, periods=40, freq=freq)
    assert dates(calendar.strftime(form)) == calendar.tolist()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["2024-Q2", "2024Q2", "Q2 2024", "2Q24", "q2-24", "2024 T2"], "2024-04-01"),
        (["2024-W05", "2024W05", "KW 5 2024"], "2024-01-29"),
        (["März 2024", "mars 2024", "1 de marzo de 2024", "Mar. '24", "March 1st, 2024", "2024 MAR (p)"], "2024-03-01"),
        (["45322", "31/01/2024", "2024-01-31 00:00:00"], "2024-01-31"),
        (["2024-01-29/2024-02-04", "29.01.2024 - 04.02.2024"], "2024-01-29"),
        (["2024.0833"], "2024-02-01"),
        (["002.2024"], "2024-02-01"),
        (["1706659200"], "2024-01-31"),
        (["2024-01-31T05:00:00+05:30"], "2024-01-31T05:00:00+05:30"),
        (["2024-03-31 01:00+01:00", "2024-03-31 02:00+02:00"], "2024-03-31T00:00Z"),
    ],
)
def test_spellings_of_one_date(labels, expected):
    assert set(dates(labels)) == {pd.Timestamp(expected)}


def test_what_only_the_whole_column_tells():
    assert dates(["2010/11", "2011/12"]) == list(pd.to_datetime(["2010", "2011"]))
    for weeks in ["202401", "202402"], ["2024-01", "2024-02"], ["2024/1", "2024/2"], ["2024.01", "2024.02"]:
        assert dates(weeks, name="Week") == list(pd.to_datetime(["2024-01-01", "2024-01-08"]))
    assert dates(["45292", "45323", "45352"], name="ds") == list(pd.date_range("2024", periods=3, freq="MS"))
    assert dates(["45292", "45293", "45295"], name="ds") == [45292, 45293, 45295]
    assert dates(["202409", "202410"], name="YearWeek") == list(pd.to_datetime(["2024-02-26", "2024-03-04"]))
    for quarters in (
        ["2024-01", "2024-02", "2024-03"],
        ["202401", "202402", "202403"],
        ["2024-01", "2024-04", "2024-07"],
    ):
        assert dates(quarters, name="Quarter") == list(pd.date_range("2024", periods=3, freq="QS"))
    for name in "Month (excl. weekends)", "Workweek month":
        assert dates(["2023-12", "2024-01"], name=name) == list(pd.to_datetime(["2023-12", "2024-01"]))
    assert dates(["2020.0", "2020.25", "2020.5"], name="week") == list(pd.date_range("2020", periods=3, freq="QS"))
    assert dates(["23-Dec", "24-Jan"], "ymd") == list(pd.to_datetime(["2023-12", "2024-01"]))
    across_a_clock_change = ["2024-03-10 00:00:00-05:00", "2024-03-11 00:00:00-04:00"]
    assert dates(across_a_clock_change) == list(pd.date_range("2024-03-10", periods=2))
    assert dates([str(period) for period in range(1, 2100)]) == list(range(1, 2100))


@pytest.mark.parametrize("labels", [[f"01/{month:02}/2024" for month in range(1, 13)], ["03/04/2024", "05/11/2024"]])
def test_an_unclear_order_must_be_named(labels):
    with pytest.raises(ValueError, match=r"date_order=.*--date-order"):
        dates(labels)
    assert dates(labels, "dmy") == list(pd.to_datetime(labels, format="%d/%m/%Y"))
    assert dates(labels, "mdy") == list(pd.to_datetime(labels, format="%m/%d/%Y"))


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\N{NARROW NO-BREAK SPACE},", "'."])
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from(["{}", "€{}", "{} EUR", " R$ {} "]))
def test_money_in_any_spelling(marks, cents, form):
    cells = [form.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    assert numbers(cells) == [amount / 100 for amount in cents]


def test_signs_flags_and_marks():
    cells = ["(1,200.50)", "12-", "\N{MINUS SIGN}3", "+4", "1.5E+03", "12,34,567", "7.5%", "8 p", "9*", ".5", "inf"]
    assert numbers(cells) == [-1200.5, -12, -3, 4, 1500, 1234567, 7.5, 8, 9, 0.5, np.inf]
    assert np.isnan(numbers(["", "NA", "n/a", "#N/A", "NULL", ".", "..", ":", ": c", "***", "-", "$ -", None])).all()


def test_what_is_not_clearly_a_number_stays_text():
    cells = ["12k", "12 m", "1,5", "(3", "1-2", "1.2.3", "#DIV/0!", "ca. 5"]
    assert numbers([*cells, "2.5", "3.5"]) == [*cells, 2.5, 3.5]


def test_three_digits_after_a_mark():
    assert numbers(["1.234", "2,5"], delimiter=";") == [1234, 2.5]
    assert numbers(["1.234", "0.500"], delimiter=";") == [1.234, 0.5]
    assert numbers(["1.234", "987"]) == [1.234, 987]
    assert numbers(["1.234", "987"], decimal=",", delimiter=";") == [1234, 987]
    with pytest.raises(ValueError, match=r"'1\.234'.*--decimal"):
        numbers(["1.234", "987"], delimiter=";")
    notes = []
    assert parse_numbers(pd.Series(["1,234"]), None, ",", notes).tolist() == [1234]
    assert "--decimal" in notes[0]
