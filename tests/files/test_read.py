"""Layouts, formats and messages. Each expected table is written out, or is the one that was saved."""

import gzip
import io
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from saved_files import for_each_file

from fastes.files.reading import ReadWarning, read

pytestmark = pytest.mark.filterwarnings("ignore::fastes.files.reading.ReadWarning")
IDS = ["007", "NA", "Zürich, Nord"]


def rows(table):
    """Each row as text, with "|" between its cells."""
    lines = table.to_csv(index=False, header=False, sep="|", float_format="%g", lineterminator="\n")
    return lines.splitlines()


@pytest.fixture(params=[14, 250], ids=["within the head", "beyond the head"])
def panel(request):
    dates = pd.date_range("2001-01-01", periods=request.param, freq="MS")
    values = np.random.default_rng(0).normal(1000, 900, 3 * len(dates)).round(2)
    return pd.DataFrame({"unique_id": np.repeat(IDS, len(dates)), "ds": np.tile(dates, 3), "y": values})


def assert_same(table, panel):
    assert list(table.columns) == list(panel.columns)
    assert table["y"].dtype == np.float64
    assert table["ds"].dtype.kind == "M"
    assert sorted(table.itertuples(index=False)) == sorted(panel.itertuples(index=False))


def long(panel):
    return panel.set_axis(["Shop", "Date", "Sales"], axis=1)


def down(panel):
    return panel.pivot(index="ds", columns="unique_id", values="y").rename_axis("Date").reset_index()


def across(panel):
    return panel.assign(ds=panel["ds"].dt.strftime("%Y %b")).pivot(index="unique_id", columns="ds")["y"].reset_index()


def plain(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


SAVINGS = {
    "plain": plain,
    "with row numbers": lambda table: table.to_csv(),
    "windows": lambda table: "\ufeff" + plain(table, quoting=1).replace("\n", "\r\n"),
    "old mac": lambda table: plain(table).replace("\n", "\r"),
    "german": lambda table: "sep=;\n" + plain(table, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "american": lambda table: plain(table, float_format="${:,.2f}".format, date_format="%m/%d/%y"),
    "tabs": lambda table: plain(table[::-1], sep="\t", date_format="%b-%y"),
    "padded": lambda table: plain(table, quoting=1).replace('","', '", "'),
    "titles": lambda table: f"Sales, net\n\nExported:,2024-05-01\nRows:,3\n\n{plain(table)}\nSource: a, b, c, d, e\n",
    "empty rows": lambda table: plain(table).replace("\n", ",\n\n,,\n"),
    "pages": lambda table: plain(table[:2]) + plain(table[2:]),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("shape", [long, down, across])
def test_every_shape_however_it_is_saved(load, panel, shape, saving):
    assert_same(load(SAVINGS[saving](shape(panel))), panel)


@pytest.mark.parametrize("shape", [long, down, across])
def test_workbooks_parquet_gzip_and_standard_input(tmp_path, monkeypatch, panel, shape):
    table = shape(panel)
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"Notes": ["See the next sheet"]}).to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    table.to_parquet(tmp_path / "a.parquet")
    table.set_index(table.columns[0]).to_parquet(tmp_path / "indexed.parquet")
    (tmp_path / "a.gz").write_bytes(gzip.compress(plain(table).encode()))
    for path in tmp_path.iterdir():
        assert_same(read(path), panel)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        assert_same(read("-"), panel)


@pytest.mark.parametrize("panel", [250], indirect=True)
def test_a_clean_file_takes_one_typed_pass_and_gives_no_warning(load, monkeypatch, panel):
    calls, read_csv = [], pd.read_csv
    monkeypatch.setattr(pd, "read_csv", lambda *a, **k: calls.append(k) or read_csv(*a, **k))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        table = load(plain(long(panel)))
    assert [call["dtype"][2] for call in calls] == [np.float64]
    assert table.attrs["columns"] == {"unique_id": "Shop", "ds": "Date", "y": "Sales"}


LAYOUTS = {
    "only values": ("5\n\n7\n", ["1|5", "2|", "3|7"]),
    "values under a name": ("Sales\n5\n7\n", ["1|5", "2|7"]),
    "no header": ("2024-01,5\n2024-02,7\n", ["2024-01-01|5", "2024-02-01|7"]),
    "one row": ("date,y\n2024-01-01,5\n", ["2024-01-01|5"]),
    "periods": ("ds,y\n1,5\n2,7\n", ["1|5", "2|7"]),
    "named periods": ("Week,Sales\nWeek 1,5\nWeek 2,7\n", ["1|5", "2|7"]),
    "a counting column": ("n,y\n1,5\n2,7\n3,6\n", ["1|5", "2|7", "3|6"]),
    "values like years": (
        "Year,a,b\n2000,2001,2002\n2001,1,2",
        ["a|2000-01-01|2001", "a|2001-01-01|1", "b|2000-01-01|2002", "b|2001-01-01|2"],
    ),
    "series named by numbers": ("Date,1,2,3\n2024-01,5,6,7\n", ["1|2024-01-01|5", "2|2024-01-01|6", "3|2024-01-01|7"]),
    "numeric ids": (
        "Filiale,t,v\n01,1,5\n01,2,6\n1,1,7\n1,2,8\n",
        ["01|1|5", "01|2|6", "1|1|7", "1|2|8"],
    ),
    "an id and its description": ("Text,SKU,t,v\nx1,7,1,5\nx2,8,1,6\n", ["7|1|5", "8|1|6"]),
    "two id columns": ("a,b,t,v\nN,p,1,5\nN,q,1,6\nS,p,1,7\n", ["N / p|1|5", "N / q|1|6", "S / p|1|7"]),
    "a row number named id": (
        "id,t,store,v\n0,1,1,5\n1,1,2,6\n2,2,1,7\n3,2,2,8\n",
        ["1|1|5", "2|1|6", "1|2|7", "2|2|8"],
    ),
    "an id that some lack": ("Entity,Code,t,v\nAfrica,,1,5\nChad,TCD,1,6\n", ["Africa|1|5", "Chad|1|6"]),
    "an optional part of an id": ("a,b,t,v\n,p,1,5\n,q,1,6\nN,q,1,7\n", ["p|1|5", "q|1|6", "N / q|1|7"]),
    "year and coded month": ("Year,Period,v\n2023,M12,5\n2024,M01,6\n", ["2023-12-01|5", "2024-01-01|6"]),
    "merged ids": ("id,t,v\na,1,5\n,2,6\nb,1,7\n,2,8\n", ["a|1|5", "a|2|6", "b|1|7", "b|2|8"]),
    "ids kept from Excel": ('id,t,v\n="007",1,5\n="7",1,6\n', ["007|1|5", "7|1|6"]),
    "remarks are not ids": ("t,v,note\n1,5,\n2,6,strike\n", ["1|5", "2|6"]),
    "a month beside the date": ("Date,Month,v\n2024-01-31,1,5\n2024-02-29,2,6\n", ["2024-01-31|5", "2024-02-29|6"]),
    "year and month": ("Month,Year,v\n12,2023,5\n1,2024,6\n", ["2023-12-01|5", "2024-01-01|6"]),
    "year and quarter": ("Year,Quarter,v\n2023,3,5\n,4,6\n", ["2023-07-01|5", "2023-10-01|6"]),
    "date and time": (
        "Date,Time,v\n31/01/2024,23:00,5\n01/02/2024,0:00,6\n",
        ["2024-01-31 23:00:00|5", "2024-02-01 00:00:00|6"],
    ),
    "years across": ("Name,2022,2023,Total\na,5,6,11\n", ["a|2022-01-01|5", "a|2023-01-01|6"]),
    "numbers across": ("Item,1,2,3\n7,5,6,4\n", ["7|1|5", "7|2|6", "7|3|4"]),
    "subtotals across": (
        "Name,Feb-24,Mar-24,Q1 2024,Apr-24\na,5,6,11,7\n",
        ["a|2024-02-01|5", "a|2024-03-01|6", "a|2024-04-01|7"],
    ),
    "years above months": (
        ",2023,2024,\nName,Dec,Jan,Feb\na,5,6,7\n",
        ["a|2023-12-01|5", "a|2024-01-01|6", "a|2024-02-01|7"],
    ),
    "years by quarters": (
        "Year,Q1,Q2,Annual\n2023,1,2,3\n2024,4,5,9\n",
        ["2023-01-01|1", "2023-04-01|2", "2024-01-01|4", "2024-04-01|5"],
    ),
    "months by years": (
        "Month,2023,2024\nJan,1,2\nFeb,3,4\nTotal,4,6\n",
        ["2023-01-01|1", "2024-01-01|2", "2023-02-01|3", "2024-02-01|4"],
    ),
    "a header of three rows": (
        "Price,Close,Open\nTicker,A,A\nDate,,\n2024-01-02,5,6\n",
        ["Close|2024-01-02|5", "Open|2024-01-02|6"],
    ),
    "a missing first value": (
        "Date,v\n2024-01,\n2024-02,n/a\n2024-03,5\n",
        ["2024-01-01|", "2024-02-01|", "2024-03-01|5"],
    ),
}


@pytest.mark.parametrize(("text", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(load, text, expected):
    assert rows(load(text)) == expected


def test_options_name_columns_in_any_case(load):
    text = "Region,Item,Ordered,Shipped,Units,Price\nN,01,2024-01,2024-02,5,2.5\n"
    table = load(text, id_col=["region", "ITEM"], time_col="shipped", target_col="units")
    assert rows(table) == ["N|01|2024-02-01|5"]
    assert table.attrs["columns"] == {"Region": "Region", "Item": "Item", "ds": "Shipped", "y": "Units"}
    assert rows(load("id,first,second,max\na,5,6,6\n", period_cols="first:second")) == ["a|1|5", "a|2|6"]
    assert rows(load("t,a,b,c\n1,5,6,7\n", target_col=["a", "c"])) == ["a|1|5", "c|1|7"]


def test_one_warning_tells_all_that_was_left_out_or_interpreted(load):
    with pytest.warns(ReadWarning) as caught:
        table = load("Report\nMonth,v,note\n2024-01,<1,new\n2024-02,-,\nTotal,1,\nPreliminary figures\n")
    assert rows(table) == ["2024-01-01|0.5"]
    assert len(caught) == 1
    for part in ("'Report'", "row 5: Total 1", "row 6: Preliminary", "'note'", "'<1'", "'-'", "'2024-02-01'"):
        assert part in str(caught[0].message)


def test_words_among_the_values_are_kept_for_their_own_series(load, panel):
    panel["y"] = [*panel["y"][:-1], "closed"]
    assert load(plain(panel))["y"].tolist() == panel["y"].tolist()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows"),
        ("Date,Sales\n", {}, "no rows"),
        ("Date,Sales\n2024-01,\n", {}, "[Nn]o .* numbers"),
        ("Date,v\n2024-01,1\n2024-02,closed\n2024-03,2\n", {}, "2024-02-01 is 'closed'"),
        ("Date,v\n2024-01-30,1\n2024-02-30,2\n2024-03-30,2\n", {}, "Row 3 .* '2024-02-30'"),
        ("Date,v\n2024-01,1\n,2\n2024-03,2\n", {}, "Row 3 has a value"),
        ("Date,v\n2024-01,999\n2024-02,1,234\n", {}, "Row 3 .* beyond the last named column"),
        ("Date,v\n" + "2024-01,9\n" * 300 + "2024-02,1,234\n", {}, "Row 302 .* beyond"),
        ('id,t,v\na,1,5\n"b,1,6\nc,1,7\n', {}, "Line 3 has a quote"),
        ("id,t,v\na,1,5\n,1,6\nb,1,7\n", {}, "Row 3 has no id"),
        ("id,t,a,b\np,1,5,6\nq,1,7,8\n", {}, r"'a', 'b'.*target_col= \(--target\)"),
        ("t,units,price\n1,2,5.5\n1,2,6.5\n2,2,7.5\n2,3,8.5\n", {}, r"id_col= \(--id\)"),
        ("a,b,v\n2024-01,2024-02,5\n", {}, r"time_col= \(--time\)"),
        ("Month,v\nJan,5\nFeb,6\n", {}, r"need a year.*--time"),
        ("Month,v\n24-Jan,5\n24-Feb,6\n", {}, "no year.*--date-order"),
        ("t,a\n1,5\n\nt,b\n2,6\n", {}, "Row 4 starts a second table"),
        ("2024-01,2024-02\n5,6\n7,8\n", {}, r"rows have no names.*--id"),
        ("t,a,a\n1,5,6\n", {}, "Several columns are named 'a'"),
        ("t,v\n1,5\n", {"id_col": "shop"}, r"'shop'.*--id.*'t', 'v'"),
        ("t,v\n1,5\n", {"sheet": "T1"}, "--sheet"),
        ("t,v\n1,5\n", {"decimal": ";"}, "--decimal"),
        ("t,v\n1,5\n", {"date_order": "day"}, "--date-order"),
        ("t,v\n1,5\n", {"encoding": "klingon"}, "--encoding"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_cause(load, text, options, message):
    with pytest.raises(ValueError, match=message):
        load(text, **options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(tmp_path, panel, encoding):
    panel.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    with pytest.raises(ValueError, match=r"encoding= \(--encoding\)"):
        read(tmp_path / "a.csv")
    assert_same(read(tmp_path / "a.csv", encoding=encoding), panel)


@pytest.mark.parametrize("content", [None, b"PK\x03\x04 cut", b"PAR1 cut", gzip.compress(b"t,v\n1,5\n", mtime=0)[:-9]])
def test_absent_and_broken_files(tmp_path, content):
    if content:
        (tmp_path / "a").write_bytes(content)
    with pytest.raises(ValueError, match="cannot be read"):
        read(tmp_path / "a")


def test_a_choice_of_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        for name, value in {"North": 5, "South": 6}.items():
            pd.DataFrame({"id": [7], "t": [1], "v": [value]}).to_excel(book, sheet_name=name, index=False)
    for sheet in (None, "East"):
        with pytest.raises(ValueError, match=r"'North', 'South' with sheet= \(--sheet\)"):
            read(tmp_path / "a.xlsx", sheet=sheet)
    assert rows(read(tmp_path / "a.xlsx", sheet="south")) == rows(read(tmp_path / "a.xlsx", sheet=1)) == ["7|1|6"]


@for_each_file
def test_files_as_people_saved_them(saved, tmp_path):
    table = read(saved.write(tmp_path), **saved.options or {}).dropna().sort_values("ds")
    found = dict(list(table.groupby("unique_id", observed=True))) if "unique_id" in table else {None: table}
    expected = saved.values if isinstance(saved.values, dict) else {None: saved.values}
    assert set(found) == set(expected)
    for name, values in expected.items():
        known = pd.Series(values, saved.dates and pd.to_datetime(saved.dates), float).dropna()
        assert list(found[name].y) == list(known)
        assert list(found[name].ds) == list(known.index)


def test_months_of_numbered_years_are_not_taken_for_days(load):
    months = "".join(f'"{year}-{month:02}",{year * month}.5\r\n' for year in (1, 2, 3) for month in range(1, 13))
    with pytest.raises(ValueError, match=r"'Month'.*need a year"):
        load(f'"Month","Soap sold in three years"\r\n{months}\r\nSoap sold in three years\r\n\r\n')


def test_an_order_number_names_no_series(tmp_path):
    lines = [f"O{order},2024-01-{order // 3 + 1:02},{item},{order}" for order in range(30) for item in "ab"]
    (path := tmp_path / "log.csv").write_text("\n".join(["Order,Date,Item,Qty", *lines]))
    with pytest.warns(ReadWarning, match="Left out the columns 'Order'"):
        table = read(path)
    assert table["unique_id"].tolist() == ["a", "b"] * 30


def test_columns_without_a_name_keep_the_standard_ones(tmp_path):
    (path := tmp_path / "wide.csv").write_text(",North,South\n2024-01-01,1,2\n2024-02-01,3,4\n")
    assert read(path).attrs["columns"] == {"unique_id": "unique_id", "ds": "ds", "y": "y"}


def test_a_named_column_with_no_values_is_mentioned(tmp_path):
    (path := tmp_path / "wide.csv").write_text("Date,North,East,South,\n2024-01-01,1,2,,\n2024-02-01,3,4,,\n")
    with pytest.warns(ReadWarning, match=r"Left out the columns 'South'\."):
        assert set(read(path)["unique_id"]) == {"North", "East"}


@pytest.mark.parametrize("years", [("2020", "2021"), ("2020/21", "2021/22")])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_a_fiscal_year_runs_on_into_the_next_calendar_year(load, years, layout):
    dates = pd.date_range("2020-04-01", periods=24, freq="MS")
    table = pd.DataFrame(np.arange(24).reshape(2, 12), pd.Index(years, name="Year"), dates[:12].strftime("%b"))
    table = table if layout == "wide" else table.stack().rename_axis(["Year", "Month"]).rename("Sales")
    assert load(table.to_csv()).to_numpy().tolist() == [[date, value] for value, date in enumerate(dates)]


def test_days_with_no_year_are_not_read_as_months(load):
    def saved(freq, style):
        return "Day,Sales\n" + "".join(f"{day:{style}},1\n" for day in pd.date_range("2004", periods=60, freq=freq))

    with pytest.raises(ValueError, match="days with no year"):
        load(saved("D", "%b %d"))
    assert load(saved("MS", "%b %y")).ds.iloc[-1] == pd.Timestamp("2008-12-01")


def test_shuffled_months_are_no_fiscal_year(load):
    table = load("Year,Month,Sales\n2020,Mar,3\n2020,Dec,12\n2020,Jan,1\n2020,Feb,2\n")
    assert set(table.ds.dt.year) == {2020}


def test_ids_that_turn_into_digits_far_down_stay_text(load):
    ids = np.repeat(["north", "007"], [300, 600_000])
    table = load("id,ds,y\n" + "".join(f"{name},{row},1\n" for row, name in enumerate(ids)))
    assert list(table.unique_id.unique()) == ["north", "007"]
