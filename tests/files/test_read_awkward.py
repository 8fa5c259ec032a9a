"""Files that could lose rows, gain rows or exhaust memory. Each gives the clean file's table, or names the cause."""

import csv
import gzip
import io
import re
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import fastes
from fastes.files import sheets
from fastes.files.reading import ReadWarning, read

pytestmark = pytest.mark.filterwarnings("ignore::fastes.files.reading.ReadWarning")
MONTHS = pd.date_range("2022-01-01", periods=30, freq="MS")
DAYS = pd.date_range("2021-01-01", periods=300)
SIZES = pytest.mark.parametrize("size", [20, 300], ids=["within the head", "beyond the head"])


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, cells=(), edit=None):
        """`cells` are written by address, and `edit` rewrites each XML part."""
        with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
            sheet = book.add_worksheet("Data")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            for cell in cells:
                sheet.write(*cell)
        with zipfile.ZipFile(content) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, edit(old.read(name)) if edit else old.read(name))
        return tmp_path / "a.xlsx"

    return workbook


def lines(header, form, dates=DAYS):
    return "\n".join([header] * bool(header) + [form.format(day=day, k=k) for k, day in enumerate(dates)]) + "\n"


def saved(panel, layout):
    if layout == "long":
        return panel.to_csv(index=False)
    table = panel.pivot(index="ds", columns="unique_id", values="y")
    return (table if layout == "down" else table.T).to_csv()


def two_series(size):
    values = np.arange(2 * size) + 0.5
    return pd.DataFrame({"unique_id": np.repeat(["a", "b"], size), "ds": np.tile(DAYS[:size], 2), "y": values})


# Blank cells


@SIZES
@pytest.mark.parametrize("layout", ["long", "down", "across"])
def test_blank_periods_at_the_end_are_not_history(load, layout, size):
    panel = two_series(size)
    past = panel.ds < DAYS[size - 3]
    with pytest.warns(ReadWarning, match=f"at the end that have no values: '{DAYS[size - 3].date()}'"):
        table = load(saved(panel.assign(y=panel.y.where(past)), layout))
    assert table.to_numpy().tolist() == panel[past].to_numpy().tolist()


def test_the_rest_of_this_year_does_not_move_the_forecast(load):
    table = load("Year,Q1,Q2,Q3,Q4\n2022,1,2,3,4\n2023,5,6,,\n2024,,,,\n")
    assert fastes.forecast(table, 1, method="naive").table.ds[0] == pd.Timestamp("2023-07-01")


def test_a_period_that_one_series_has_is_history(load):
    table = load("id,t,y\na,1,5\na,2,\nb,1,6\nb,2,7\nb,3,\n")
    assert table.ds.tolist() == [1, 2, 1, 2]


@SIZES
@pytest.mark.parametrize("layout", ["down", "across"])
@pytest.mark.parametrize(("empty", "marked"), [([1], []), ([], [1]), ([1], [-2]), ([-2], [1]), ([1, -2], [2, -3])])
def test_an_empty_pivot_cell_is_an_absent_row_and_a_mark_is_a_missing_value(load, layout, size, empty, marked):
    panel = two_series(size)
    cells = panel.astype({"y": object})
    cells.iloc[empty, 2], cells.iloc[marked, 2], panel.iloc[marked, 2] = "", "n/a", np.nan
    assert load(saved(cells, layout)).to_csv(index=False) == panel.drop(panel.index[empty]).to_csv(index=False)


def test_cells_that_a_short_row_lacks_are_empty(load):
    assert load("Item,2021,2022,2023\na,1,NA,3\nb,4\n").unique_id.tolist() == ["a", "a", "a", "b"]


def test_gaps_decides_what_empty_pivot_cells_mean(load):
    table = load("Item,2020,2021,2022,2023\na,1,1,1,1\nb,8,4,,\n")
    forecasts = {gaps: fastes.forecast(table, 1, method="mean", gaps=gaps).table for gaps in ("zero", "missing")}
    assert {gaps: each.forecast[1] for gaps, each in forecasts.items()} == {"zero": 3, "missing": 6}


def test_an_error_cell_is_missing_and_not_absent(workbook):
    path = workbook([["Item", 2021, 2022, 2023, 2024], ["a", 1, None, None, 4]], [("C2", "=NA()", None, "#N/A")])
    table = read(path)
    assert (table.ds.dt.year.tolist(), table.y.isna().tolist()) == ([2021, 2022, 2024], [False, True, False])


# Columns and sections


@SIZES
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Meter,Product,Unit,Date,kWh,Quality", "700000000000000009,4000000000006,kWh,{day},{k}.5,OK"),
        ("Meter,Date,kWh", "1234567,{day},{k}.5"),
        ("Date,Sales,Valid", "{day},{k}.5,1"),
        ("Date,Estimated,Sales,Rate", "{day},0,{k}.5,0.19"),
        ("Date,Sales,Currency", "{day},{k}.5,EUR"),
    ],
)
def test_a_constant_column_is_neither_a_series_nor_an_id(load, header, form, size):
    with pytest.warns(ReadWarning, match="Left out the columns"):
        table = load(lines(header, form, DAYS[:size]))
    assert table.to_dict("list") == {"ds": list(DAYS[:size]), "y": list(np.arange(size) + 0.5)}


def test_a_constant_that_is_blank_in_the_periods_to_come(load):
    text = "Date,kWh,Flag\n" + "".join(f"2024-0{k},{k},1\n" for k in range(1, 7)) + "2024-07,,\n"
    with pytest.warns(ReadWarning, match="Left out the columns 'Flag'"):
        assert load(text).y.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "text",
    [
        "Item,2021,2022,2023,2024\na,1,2,,\nb,3,0,,\nGrand Total,4,2,0,0\n",
        "Year,a,b,Total\n2021,1,3,4\n2022,2,0,2\n2023,,,0\n2024,,,0\n",
    ],
)
def test_totals_of_blank_periods_are_not_history(load, text):
    with pytest.warns(ReadWarning, match="periods at the end"):
        assert load(text).y.tolist() == [1, 2, 3, 0, 4, 2]


def test_zeros_of_a_lone_total_are_history(load):
    assert load("Item,2021,2022,2023,2024\nTotal,4,,0,0\n").y.tolist() == [4, 0, 0]


def test_constants_that_stay(load):
    def ids(header, form, **options):
        return load(lines(header, form), **options).unique_id.unique().tolist()

    assert ids("Date,Meter,a,b,unsold", "{day},77,{k},1{k},0") == ["a", "b", "unsold"]
    assert ids("Date,a,b", "{day},{k},7", target_col=["a", "b"]) == ["a", "b"]
    assert ids("Store,Date,Sales", "North,{day},{k}") == ["North"]
    assert ids("Store,Date,Sales,Open", "North,{day},{k},1", id_col="Store") == ["North"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Item,2022,2023\nUnits,,\nBolts,1,2\nNuts,3,4\nRevenue,,\nBolts,10,20\nNuts,30,40\n", "3 and 6"),
        ("Group,2022,2023\nNorth,3,5\n Men,1,2\nSouth,7,9\n Men,3,4\n", "3 and 5"),
        ("Item,Date,v\nBolts,2024-01,1\nBolts,2024-02,2\n\nBolts,2024-01,10\nBolts,2024-02,20\n", "2 and 5"),
        ("Date,v\n2024-01,1\n2024-02,2\nReturns\nDate,v\n2024-01,10\n2024-02,20\n", "2 and 6"),
        ("Date,v\n2024-01,1\n2024-01,2\nReturns\n2024-01,10\n2024-01,20\n", "2 and 5"),
    ],
)
def test_the_same_name_and_date_in_separate_sections(load, text, rows):
    with pytest.raises(ValueError, match=f"Rows {rows} .* twice, in separate sections") as caught:
        load(text)
    assert "aggregate" not in str(caught.value)


@pytest.mark.parametrize("parting", ["\n", ",,\n", "Total,,3\n\n"])
@pytest.mark.parametrize("days", [[1, 1, 2, 2, 3, 3], [2, 1, 3, 1, 2, 3], [1, 1]])
def test_receipts_are_not_sections(load, days, parting):
    receipts = [f"2024-01-0{day},Bolts,1\n2024-01-0{day},Nuts,2\n" for day in days]
    table = load("Date,Item,Qty\n" + parting.join(receipts))
    assert table.to_csv() == load("Date,Item,Qty\n" + "".join(receipts)).to_csv()
    assert table.y.sum() == 3 * len(days)


@pytest.mark.parametrize(
    ("header", "cells"), [("Sales,Price", "5,{k}.5"), ("Price,Sales", "{k}.5,5"), ("Sprzedaz,Cena", "5,{k}.5")]
)
def test_steady_sales_do_not_make_the_price_the_target(load, header, cells):
    rows = [f"{item},{day.date()},{cells.format(k=k)}\n" for item in "ab" for k, day in enumerate(MONTHS)]
    with pytest.raises(ValueError, match=r"Several columns hold numbers.*target_col"):
        load(f"Item,Date,{header}\n" + "".join(rows))


def test_several_targets_beside_ids_are_refused_with_the_reason(load):
    rows = [f"{item},{day.date()},{k},{k}.5\n" for item in "ab" for k, day in enumerate(MONTHS)]
    with pytest.raises(ValueError, match=r"names 'Units', 'Revenue', but the ids in 'Item' already tell"):
        load("Item,Date,Units,Revenue\n" + "".join(rows), target_col=["Units", "Revenue"])


def test_steady_sales_beside_a_price_stay_a_series(load):
    assert load(lines("Date,Sales,Price", "{day},5,{k}.5")).unique_id.unique().tolist() == ["Sales", "Price"]


@pytest.mark.parametrize("units", [";;2015=100;2015=100;in (%);in (%)", ";;2015=100;;in (%);"])
def test_a_row_of_units_is_not_the_header(load, units):
    months = ["Januar", "Februar", "April", "Mai"]
    rows = "".join(f"2024;{month};10{k},5;e;1,{k};e\n" for k, month in enumerate(months))
    table = load(f";;Mietindex;;Veränderung;\n{units}\n{rows}", target_col="Mietindex")
    assert table.y.tolist() == [100.5, 101.5, 102.5, 103.5]
    assert table.ds.dt.month.tolist() == [1, 2, 4, 5]


def test_sections_side_by_side(load):
    with pytest.raises(ValueError, match="'Jan-24' heads a column twice, in separate sections"):
        load(",Units,,Revenue,\nItem,Jan-24,Feb-24,Jan-24,Feb-24\nBolts,1,2,10,20\n")


@pytest.mark.parametrize("page", [1, 25])
def test_a_log_on_several_pages_has_no_sections(load, page):
    rows = [f"{day.date()},1\n" + "Date,Qty\n" * (k % page == 0) for k, day in enumerate(DAYS.repeat(3))]
    assert len(load("Date,Qty\n" + "".join(rows))) == 900


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}", "\t"])
def test_ids_that_differ_in_the_kind_of_space_are_one_series(load, space):
    table = load(f"id,t,y\nNew York,1,5\nNew{space}York,2,6\nSan{space}Jose,1,7\nSan{space}Jose,2,8\n")
    assert table.unique_id.tolist() == ["New York"] * 2 + [f"San{space}Jose"] * 2


def test_notes_between_the_header_and_the_data(load):
    with pytest.warns(ReadWarning, match="row 2: Series key 0042"):
        table = load(lines("Label;Trips\nSeries key;0042\nBase;100\nPeriod;", "{day:%Y-%m};{k}", MONTHS))
    assert table.y.tolist() == list(range(30))


@pytest.mark.parametrize("first", ["Dec", "", "2023-13"])
def test_a_first_row_with_a_faulty_date_is_no_note(load, first):
    with pytest.raises(ValueError, match="Row 2 has a value"):
        load(f"Month,v\n{first},5\n2024-01,6\n2024-02,7\n")


# Lines and quotes


@given(ends=st.lists(st.sampled_from(["\n", "\r\n", "\r", "\r\r\n", "\n\r"]), min_size=1, max_size=4))
@pytest.mark.parametrize("title", ["", "Sales\n\n", ',"Two\nlines"\n', '5" bolts\n'])
def test_any_line_ends_lose_no_row(tmp_path_factory, title, ends):
    rows = (title + lines("Date,Sales", "{day:%F},{k}")).splitlines()
    path = tmp_path_factory.getbasetemp() / "ends.csv"
    path.write_bytes("".join(row + ends[k % len(ends)] for k, row in enumerate(rows)).encode())
    assert read(path).y.tolist() == list(range(300))


@pytest.mark.parametrize("strays", [[5], [5, 9], [250], [250, 251], [220, 280], [5, 280], [300]])
@pytest.mark.parametrize(("column", "end"), [(0, "\n"), (1, "\r\n"), (2, "\n"), (3, "\n"), (3, "\r")])
def test_a_stray_quote_is_an_error_with_its_line(load, column, end, strays):
    rows = [line.split(",") for line in lines("Store,Date,Sales,Note", "a,{day:%F},{k},").splitlines()]
    for row in strays:
        rows[row][column] = '"' + rows[row][column]
    with pytest.raises(ValueError, match=f"Line {strays[0] + 1} has a quote"):
        load("".join(",".join(row) + end for row in rows))


@SIZES
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_line_breaks_and_quotes_within_a_cell_are_kept(load, size, quoting):
    panel = two_series(size).replace({"a": 'Bolt, 5"\nzinc, boxed'})
    text = panel.to_csv(index=False, quoting=quoting) + '"Source: a, b, c\nNote: d, e, f"\n'
    assert load(text).to_numpy().tolist() == panel.to_numpy().tolist()


def test_a_note_of_two_lines_with_commas_and_numbers(load):
    assert load('Date,v,Note\n2024-01,5,"closed\nin March, April, 3"\n2024-02,6,\n').y.tolist() == [5, 6]
    assert load('Date,v,Note\n2024-01,5,"Flat B\nHigh Street, 12, Leeds"\n2024-02,6,\n').y.tolist() == [5, 6]


@SIZES
@pytest.mark.parametrize("form", ["{:024.2f}", "{:08.2f}", "{:.30f}"])
def test_zero_padding(load, form, size):
    values = np.arange(size) - 7.25
    text = "Date,Sales\n" + "".join(f"{day},{form.format(value)}\n" for day, value in zip(DAYS, values, strict=False))
    assert load(text).y.tolist() == load(text + "\0" * 500).y.tolist() == values.tolist()


def test_lines_of_any_length(load):
    names = [f"{k}{'x' * 200}" for k in range(1000)]
    table = pd.DataFrame(np.arange(3000).reshape(3, -1) + 0.5, DAYS[:3].rename("Date"), names)
    assert len(load(table.to_csv())) == 3000
    assert len(load(f"Date,v,Note\n2024-01,1,{'x' * 200_000}\n2024-02,2,\n")) == 2


# Dates


@pytest.mark.parametrize("step", ["1h", "15min", "1s"])
@pytest.mark.parametrize("drift", [-1, 1])
def test_times_that_drift_in_a_workbook(workbook, step, drift):
    times = pd.date_range("2024", periods=300, freq=step)
    drifts = pd.to_timedelta(np.linspace(0, drift * (0.05 if step == "1s" else 0.9), 300), "s")
    path = workbook([["Time", "Load"], *zip((times + drifts).round("us").to_pydatetime(), range(300), strict=True)])
    assert read(path).ds.tolist() == times.tolist()


@pytest.mark.parametrize(("start", "step"), [("2024", "100ms"), ("2024", "1ms"), ("2024-01-31 23:59:59.999", "D")])
def test_fractions_of_a_second_that_are_meant(load, start, step):
    times = pd.date_range(start, periods=40, freq=step)
    assert load(lines("Time,v", "{day:%F %T.%f},{k}", times)).ds.tolist() == times.tolist()


@pytest.mark.parametrize(
    ("form", "dates"),
    [
        ("{day:%Y;%m};{k}.5", MONTHS),
        ("{day:%Y};{day.quarter};{k}", pd.date_range("2020", periods=11, freq="QS")),
        ("{day:%G,%V},{k}", pd.date_range("2020-01-06", periods=120, freq="7D")),
        ("{day:%Y\t%m\t%d}\t{k}", DAYS),
    ],
)
def test_the_parts_of_a_date_without_a_header(load, form, dates):
    assert load(lines("", form, dates)).ds.tolist() == dates.tolist()


@pytest.mark.parametrize("form", ["{},{}", "{}-W{:02},", "{}{:02},"])
@pytest.mark.parametrize("long_year", [2014, 2017])
def test_week_53_in_other_years_than_iso_has_it(load, form, long_year):
    weeks = [(year, week) for year in range(2013, 2019) for week in range(1, 53 + (year == long_year))]
    header = "Year,Week" if form == "{},{}" else "Week"
    table = load(f"{header},v\n" + "".join(f"{form.format(*week).rstrip(',')},{week[1]}\n" for week in weeks))
    assert table.ds.tolist() == pd.date_range("2012-12-31", periods=len(weeks), freq="7D").tolist()


def test_a_week_53_in_every_year_is_refused(load):
    with pytest.raises(ValueError, match="do not add up to whole years"):
        load("Year,Week,v\n" + "".join(f"{year},{week},1\n" for year in range(2021, 2025) for week in range(1, 54)))


@pytest.mark.parametrize("layout", ["long", "across"])
def test_months_that_a_spreadsheet_turned_into_days(load, layout):
    months = pd.date_range("2003-01-01", "2014-12-01", freq="MS")
    table = pd.DataFrame({"Month": [f"{day.year % 100}-{day:%b}" for day in months], "Sales": range(144)})
    text = table.to_csv(index=False) if layout == "long" else table.set_index("Month").T.to_csv()
    with pytest.raises(ValueError, match=r"'3-Jan' may be a day.*--date-order"):
        load(text)
    assert load(text, date_order="ymd").ds.tolist() == months.tolist()


# Formulas

SALES = [["Date", "Sales"], *([datetime(2024, month, 1), month] for month in range(1, 7))]


@pytest.mark.parametrize("stored", [b"<v>0</v>", b"<v></v>", b"<v/>", b""])
@pytest.mark.parametrize("cell", ["A4", "B4", "B7", "A8"])
def test_a_formula_with_no_stored_value_is_an_error_with_its_cell(workbook, cell, stored):
    path = workbook(SALES, [(cell, "=B2+1")], lambda xml: xml.replace(b"</f><v>0</v>", b"</f>" + stored))
    with pytest.raises(ValueError, match=f"'Data', row {cell[1]} has a formula with no stored value, in cell {cell}"):
        read(path)


def test_formulas_that_do_no_harm(workbook):
    assert read(workbook([*SALES, ["Total", "=SUM(B2:B7)"]])).y.tolist() == [1, 2, 3, 4, 5, 6]
    assert read(workbook(SALES, [("B2", "=1-1", None, 0), ("B3", "=4+5", None, 9)])).y.tolist() == [0, 9, 3, 4, 5, 6]
    calculated = workbook(SALES, [("B2", "=1-1")], lambda xml: xml.replace(b' fullCalcOnLoad="1"', b""))
    assert read(calculated).y[0] == 0
    blank = workbook(SALES, [("B7", '=""')], lambda xml: re.sub(b"><f>(.*)</f><v>0", rb' t="str"><f>\1</f><v>', xml))
    assert read(blank).y.tolist() == [1, 2, 3, 4, 5]


# Limits


def test_a_far_off_cell(workbook):
    with pytest.raises(ValueError, match=r"row 1048576 or column XFD .* limit is 10,000,000 cells"):
        read(workbook(SALES, [("XFD1048576", "x")]))
    assert len(read(workbook(SALES, [("Z5000", "checked")]))) == 6


@pytest.mark.parametrize("row", [0, 3, 250])
def test_one_very_long_row(load, row):
    rows = lines("Date,Sales", "{day:%F},{k}").splitlines()
    rows[row] += "," * 100_000
    with pytest.raises(ValueError, match=f"Row {row + 1} stretches .* limit is 10,000,000 cells"):
        load("\n".join(rows))


def test_packed_files_that_expand_without_end(tmp_path, monkeypatch, workbook):
    monkeypatch.setattr(sheets, "ALLOWED_BYTES", 2 * sheets.MIB)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0" * sheets.MIB) * 10)
    for packed in path, workbook(SALES, edit=lambda xml: xml + b" " * sheets.MIB):
        with pytest.raises(ValueError, match="unpacks to more than 2 MiB"):
            read(packed)


# Messages


@pytest.mark.parametrize("text", ["Date,Store\n2024-01-01,a\n2024-02-01,b\n", "Date,Sales\n2024-01,\n2024-02,n/a\n"])
def test_a_file_without_values_is_told_so(load, text):
    with pytest.raises(ValueError, match="No column of numbers"):
        load(text)


@pytest.mark.parametrize("name", ["Units\nsold", "Units\N{NO-BREAK SPACE}sold", "Units " * 20 + "sold"])
def test_a_column_can_be_named_as_a_message_shows_it(load, name):
    text = f'id,t,"{name}",Price\na,1,5,2.5\nb,1,6,3.5\n'
    with pytest.raises(ValueError, match="Several columns hold numbers") as caught:
        load(text)
    assert load(text, target_col=str(caught.value).split("'")[1]).y.tolist() == [5, 6]
