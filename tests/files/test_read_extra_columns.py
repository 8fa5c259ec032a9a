"""Regressors, flags and groups beside the values, and files of plans and events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastes
from fastes.files.futures_and_events import read_events, read_future
from fastes.files.request import TextFormat

pytestmark = pytest.mark.filterwarnings("ignore::fastes.ReadWarning")
NAN = np.nan


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "file.csv").write_text(text, encoding="utf-8")
        return path

    return save


def lines(header, cells):
    return "\n".join([header, *(f"2024-01-{day:02};{cell}" for day, cell in enumerate(cells, 1))])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "2 €", "n/a", "", "tbd"], [1.5, 2, NAN, NAN, NAN]),
        (["yes", "No", "TRUE", ""], [1, 0, 1, NAN]),
        (["", "x", "X", ""], [0, 1, 1, 0]),
        (["x", "-", "-"], [1, 0, 0]),
        (["1", "", "1"], [1, 0, 1]),
        (["TV", "tv", "None", ""], ["TV", "TV", "None", NAN]),
        (["X", "Y", "X"], ["X", "Y", "X"]),
        (["0", "a", "0", "b"], ["0", "a", "0", "b"]),
    ],
)
def test_a_regressor_is_a_number_a_flag_or_a_category(saved, cells, expected):
    path = saved(lines("Date;Plan;Sold", (f"{cell};{k}" for k, cell in enumerate(cells))))
    table = fastes.read(path, regressors="plan")
    assert list(table) == ["ds", "y", "plan"]
    assert table["y"].tolist() == list(range(len(cells)))
    assert table["plan"].astype(object).equals(pd.Series(expected, dtype=object))


def test_the_values_and_the_regressors_share_a_decimal_mark(saved):
    table = fastes.read(saved(lines("Date;Sold;Price", ["1.234;2,5", "1.300;2,125"])), regressors="Price")
    assert table[["y", "Price"]].to_numpy().tolist() == [[1234, 2.5], [1300, 2.125]]


def test_a_long_file_is_read_as_a_short_one(saved):
    given = pd.DataFrame({"ds": pd.date_range("2020", periods=400), "y": np.arange(400.0), "Price": 2.5, "On": True})
    given.loc[300, ["Price", "On"]] = NAN, False
    table = fastes.read(saved(given.to_csv(index=False)), regressors=["Price", "On"])
    assert_array_equal(table.iloc[:, 1:], given.iloc[:, 1:].astype(float))


def test_rows_with_a_plan_stay_only_for_regressors(saved):
    path = saved(lines("Date;Sold;Price;Out", ["5;2;no", "6;3;yes", ";4;no", ";;no"]))
    assert_array_equal(
        fastes.read(path, regressors="Price", flags="Out").iloc[:, 1:], [[5, 0, 2], [6, 1, 3], [NAN, 0, 4]]
    )
    assert len(fastes.read(path, target_col="Sold", flags="Out")) == 2


def test_a_column_per_series_shares_its_regressors(saved):
    table = fastes.read(saved(lines("Date;North;South;Heat", ["1;;20", "2;4;21", ";;22"])), regressors="Heat")
    assert table["unique_id"].tolist() == ["North"] * 3 + ["South"] * 2
    assert_array_equal(table[["y", "Heat"]], [[1, 20], [2, 21], [NAN, 22], [4, 21], [NAN, 22]])


def test_groups_beside_a_column_per_period(saved):
    path = saved("Dept,Item,Jan 2024,Feb 2024,Total\n01,a,1,2,3\n,b,,4,4\n02,c,5,6,11\n,d,7,8,15")
    table = fastes.read(path, groups="Dept")
    assert (table["unique_id"] + table["Dept"]).tolist() == ["a01", "a01", "b01", "c02", "c02", "d02", "d02"]
    with pytest.raises(ValueError, match="a row for each series and date"):
        fastes.read(path, regressors="Dept")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "such as a price, with regressors="),
        ({"regressors": "Cost"}, "No column is named 'Cost'"),
        ({"regressors": "Sold", "target_col": "Sold"}, "Name another column"),
        ({"regressors": "Price", "flags": "Item", "id_col": ["Store", "Item"]}, "must hold flags"),
    ],
)
def test_errors_lead_to_the_option(saved, options, message):
    rows = [f"{store},{item},2024-01-0{day},{day},{day}.5" for store in "AB" for item in "pq" for day in (1, 2, 3)]
    with pytest.raises(ValueError, match=message):
        fastes.read(saved("\n".join(["Store,Item,Date,Sold,Price", *rows])), **options)


def test_a_future_has_the_datas_kinds(saved):
    path = saved("Plan\n\nstore;Day;Promo;Shelf;Price\n007;13.01.2024;;1;2,5\n007;14.01.2024;;2;3")
    table = read_future(
        path, ["Store"], ["Date"], {"Promo": "flag", "Shelf": "category", "Price": "number"}, TextFormat()
    )
    assert table.iloc[0].tolist() == ["007", pd.Timestamp("2024-01-13"), 0, "1", 2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Event\n01/02/2024,a\n02/02/2024,a\n03/02/2024,a", "order of day and month"),
        ("Date,Event\n2024-01-01,a\n2024-02-30,b", "Row 3"),
        ("Date,Event\n2024-01-01,a\n,b", "Row 3"),
        ("Date,Event\n2024-01-01,a\n2024-01-02,", "Row 3 has no event"),
        ("Start,End,Event\n2024-01-01,2024-01-05,a", "a row for each date"),
        ("Date,What\n2024-01-01,a", "named 'event'"),
    ],
)
def test_doubtful_events_are_refused(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_events(saved(text), [], TextFormat())
