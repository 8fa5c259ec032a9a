"""The planner's workbook, and the way back from it."""

import re
from datetime import date
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastes
from fastes.files import excel
from fastes.files.planner import read_planner
from fastes.files.reading import ReadWarning
from fastes.files.saved_results import read_forecast
from fastes.files.sheets import open_sheets
from fastes.files.writing import write

MONTHS = pd.date_range("2022-01-01", periods=24, freq="MS")
NAMES = ["007", "=SUM(A1:A9)", "Total", "<r>&</r>", "long " * 80]


def sales(names=("a", "b", "c"), dates=MONTHS):
    y = np.random.default_rng(0).gamma(20, 5, len(names) * len(dates))
    data = pd.DataFrame({"unique_id": names}).merge(pd.DataFrame({"ds": dates}), how="cross")
    return data.assign(y=y, family=np.where(data["unique_id"] == names[0], "01", "02"))


def cells(path):
    return {name: sheet().rows(0).to_numpy().tolist() for name, sheet in open_sheets(path).items()}


def resave(path, sheets):
    with path.open("wb") as stream, excel.workbook(stream) as book:
        day = book.add_format({"num_format": excel.DAY})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, line in enumerate(rows):
                for column, cell in enumerate(line):
                    value, style = (pd.Timestamp(cell), day) if isinstance(cell, date) else (cell, None)
                    excel.write_cell(sheet, row, column, value, style)


def assert_reads_back(result, path):
    result.report(path)
    table, expected = read_planner(path), result.table.dropna(subset="forecast")
    assert table.drop(columns="family", errors="ignore").to_dict("list") == expected.to_dict("list")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "plan.xlsx"


@pytest.fixture
def result(path):
    result = fastes.forecast(sales(), 3, method="ses", level=80)
    result.report(path)
    return result


def test_history_lies_beside_the_forecast_under_frozen_headers(result, path):
    sheets = cells(path)
    assert list(sheets) == ["Forecast", "Intervals", "Totals", "Exceptions", "Summary", "Model", "About"]
    roles, header, first, *_ = sheets["Forecast"]
    assert roles == ["Series id", "Description", *["Actual"] * 12, *["Forecast"] * 3]
    assert header == ["unique_id", "family", *pd.date_range("2023-01-01", periods=15, freq="MS").date]
    assert first == ["a", "01", *sales()["y"][12:24], *result.table["forecast"][:3]]
    with ZipFile(path) as archive:
        xml = archive.read("xl/worksheets/sheet1.xml").decode()
    assert '<pane xSplit="2" ySplit="2"' in xml and '<autoFilter ref="A2:Q5"' in xml


def test_it_opens_on_the_forecast_however_wide_the_descriptions(path):
    fastes.forecast(sales().assign(name="n" * 60, note="o" * 60), 3, method="ses").report(path)
    with ZipFile(path) as archive:
        pane = ElementTree.fromstring(archive.read("xl/worksheets/sheet1.xml")).find(".//{*}pane")
    assert (pane.get("xSplit"), pane.get("topLeftCell")) == ("2", "M3")  # The last 4 of 12 actuals, after 4 labels.


def test_decimals_suit_a_rows_size_and_counts_have_none(path):
    data = sales()
    data["y"] = np.select(
        [data["unique_id"] == "a", data["unique_id"] == "b"], [data["y"] // 30, data["y"] / 30], 1e3 / 3
    )
    fastes.forecast(data, 1, method="ses").report(path)
    with ZipFile(path) as archive:
        sheet, looks = (ElementTree.fromstring(archive.read(f"xl/{n}.xml")) for n in ("worksheets/sheet1", "styles"))
    codes = {"3": "#,##0", "4": "#,##0.00"}  # Excel's own.
    codes |= {each.get("numFmtId"): each.get("formatCode") for each in looks.iterfind(".//{*}numFmt")}
    forms = [codes.get(each.get("numFmtId")) for each in looks.find("{*}cellXfs")]
    shown = [[forms[int(cell.get("s"))] for cell in row[-2:]] for row in sheet.find("{*}sheetData")[2:]]
    assert shown == [["#,##0", "#,##0.00"], ["#,##0.00", "#,##0.00"], ["#,##0", "#,##0"]]


def test_totals_have_their_history_and_their_own_intervals(result, path):
    rows = {tuple(row[:3]): row[3:] for row in cells(path)["Totals"][2:]}
    assert len(rows) == 3 * 3
    assert_allclose(rows["Total", "All", "forecast"][:12], sales().groupby("ds")["y"].sum()[12:])
    assert_allclose(rows["Total", "All", "forecast"][12:], result.table.groupby("ds")["forecast"].sum())
    bounds = result.total(by="family", every=1)["forecast-hi-80"][3:]
    assert rows["family", "02", "forecast-hi-80"] == [""] * 12 + bounds.tolist()


def test_a_hierarchys_levels_add_up(path):
    data = sales(list("abcdef")).assign(shop=lambda rows: rows["unique_id"] > "c")
    result = fastes.forecast(data, 2, method="ses", level=None, hierarchy=[["family"], ["family", "shop"]])
    result.report(path)
    totals = pd.DataFrame(cells(path)["Totals"][2:])
    assert totals[0].tolist() == ["Total", *["family"] * 2, *["family / shop"] * 3]
    assert_allclose(totals.iloc[:, -1].groupby(totals[0]).sum(), result.table["forecast"][1::2].sum())


def test_exceptions_are_listed_with_their_descriptions(path):
    data = sales()
    data.loc[(data["unique_id"] == "b") & (data["ds"] > "2023"), "y"] = 0
    result = fastes.forecast(data, 3, method="ses")
    result.report(path)
    header, *rows = cells(path)["Exceptions"]
    assert header == ["unique_id", "flag", "detail", "impact", "family"]
    assert [row[2] for row in rows] == result.exceptions()["detail"].tolist()
    assert {row[0]: row[-1] for row in rows}["b"] == "02"


def test_names_stay_text_and_every_quantile_comes_back(path):
    data = sales(NAMES).rename(columns={"unique_id": "measure", "ds": "Month"})
    assert_reads_back(fastes.forecast(data, 2, quantiles=[0.1, 0.975], id_col="measure", time_col="Month"), path)
    assert read_planner(path).attrs["columns"] == {"id_col": ["measure"], "time_col": "Month"}
    with ZipFile(path) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    "dates",
    [
        np.arange(1990, 2010),
        pd.date_range(end="2024-10-27 00:00", periods=30, freq="h", tz="Europe/Berlin"),
        pd.date_range(end="2024-03-30", periods=30, tz="Europe/Berlin"),
        pd.date_range("2024-01-01 00:00+05:30", periods=30, freq="h"),
        pd.date_range("2024-01-01", periods=30, freq="20min"),
        pd.date_range("2024-01-01", periods=30, freq="250us"),
        pd.date_range("1850-01-01", periods=30, freq="YS"),
    ],
)
def test_any_kind_of_time_comes_back(path, dates):
    assert_reads_back(fastes.forecast(sales(dates=dates), 5, method="naive"), path)


def test_a_zone_with_no_usable_name_keeps_its_moments(path):
    result = fastes.forecast(sales(dates=MONTHS.tz_localize("Asia/Tokyo")), 2, method="naive")
    result.report(path)
    resave(path, cells(path) | {"About": [["Time zone", "tzlocal()?"]]})
    assert read_planner(path)["ds"].tolist() == result.table["ds"].tolist()


def test_periods_are_dated_by_their_start_and_numbers_as_ids_are_text(path):
    fastes.forecast(sales([7, 8], MONTHS.to_period()), 1, method="naive").report(path)
    assert read_planner(path)[["unique_id", "ds"]].to_numpy().tolist() == [[n, pd.Timestamp("2024")] for n in "78"]


@pytest.mark.parametrize("level", [None, 90])
def test_a_single_series(path, level):
    assert_reads_back(fastes.forecast([3.0, 5, 4, 6], 2, method="naive", level=level), path)
    assert "Totals" not in cells(path) and ("Intervals" in cells(path)) == bool(level)


def test_series_that_ended_early_or_failed_do_not_push_the_others_aside(path):
    data = sales(list("abcd"))
    data = data[(data["unique_id"] != "a") | (data["ds"] < "2022-06")]
    data.loc[data["unique_id"] == "d", "y"] = np.nan
    with pytest.warns(fastes.SeriesWarning):
        result = fastes.forecast(data, 2, method="naive")
    assert_reads_back(result, path)
    roles, _, *rows = cells(path)["Forecast"]
    assert roles[3:] == ["Actual"] * 12 + ["Forecast"] * 2 + ["Earlier actual"] * 5 + ["Earlier forecast"] * 2
    assert rows[-1] == ["d", "02", "failed"] + [""] * 21


def test_series_on_different_calendars_have_forecasts_but_no_totals(path):
    data = pd.concat([sales(), sales(["weekly"], pd.date_range("2023-06-05", periods=20, freq="7D"))])
    assert_reads_back(fastes.forecast(data, 2, method="naive"), path)
    assert "another calendar" in cells(path)["Totals"][1][0]


def test_too_many_periods_are_refused_and_the_old_file_stays(path):
    path.write_text("old")
    with pytest.raises(ValueError, match=r"sheet Forecast has 1 rows and 17,00\d columns.*16,384"):
        fastes.forecast([1.0, 2, 3], 17_000, method="naive").report(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_planners_changes_are_read_and_the_additions_are_not(result, path):
    sheets = cells(path)
    roles, header, a, b, c = sheets["Forecast"]
    a[-1], b[-1], c[-1] = 500, "1,200.5", ""
    added = [["new", "01", *[""] * 12, 1, 2, 3], [""], ["Grand total", "", *[9] * 15], ["", "", *[9] * 15], ["A note"]]
    sheets["Forecast"] = [["Plan"], [*roles, "Forecast", ""], [*header, "Q1", "Comment"], [*c, 9, "ok"], b, a, *added]
    resave(path, sheets)
    with pytest.warns(ReadWarning, match="row 9: Grand total.*row 10"):
        table = read_planner(path)
    expected = result.table.set_index(["unique_id", "ds"])
    assert list(table) == ["unique_id", "family", "ds", *expected]
    last = table[table["ds"] == "2024-03-01"]
    assert dict(zip(last["unique_id"], last["forecast"], strict=True)) == {"b": 1200.5, "a": 500, "new": 3}
    untouched = table[(table["ds"] < "2024-03-01") & (table["unique_id"] != "new")].set_index(["unique_id", "ds"])
    assert len(untouched) == 6
    assert_allclose(untouched[list(expected)], expected.loc[untouched.index])


@pytest.mark.parametrize(
    ("row", "column", "cell", "message"),
    [
        (3, -1, "ask Jo", "row 4 has 'ask Jo' for 2024-03-01"),
        (3, 0, "a", "row 4 is a second row of forecasts for one series, 'a'"),
        (1, -1, date(2024, 2, 1), "two columns are the forecast for 2024-02-01"),
    ],
)
def test_an_unclear_change_is_named(result, path, row, column, cell, message):
    sheets = cells(path)
    sheets["Forecast"][row][column] = cell
    resave(path, sheets)
    with pytest.raises(ValueError, match=message):
        read_planner(path)


def test_a_header_that_was_sorted_away_is_noticed(result, path):
    roles, header, *rows = cells(path)["Forecast"]
    resave(path, {"Forecast": [roles, *rows, header]})
    with pytest.raises(ValueError, match="holds no periods"):
        read_planner(path)


def test_the_first_sheet_alone_is_enough_under_any_name(result, path):
    resave(path, {"Plan": cells(path)["Forecast"]})
    assert read_planner(path)["forecast"].tolist() == result.table["forecast"].tolist()


@pytest.mark.parametrize("name", ["long.xlsx", "long.csv", "long.parquet"])
def test_other_files_are_no_planners_workbook(result, tmp_path, name):
    write(result.table, tmp_path / name)
    assert read_planner(tmp_path / name) is None


@pytest.mark.parametrize("mark", ["#N/A", "n/a", "-"])
def test_an_error_in_a_forecast_is_named_by_its_cell(path, mark):
    fastes.forecast(sales(), 3).report(path)
    sheets = cells(path)
    sheets["Forecast"][2][-1] = mark
    resave(path, sheets)
    with pytest.warns(ReadWarning, match="in cell Q3"):
        assert len(read_planner(path)) == 8


def test_a_broken_reference_is_named_by_its_cell(path):
    fastes.forecast(sales(), 3).report(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = "xl/worksheets/sheet1.xml"
    parts[name] = re.sub(rb'<c r="Q3".*?</c>', b'<c r="Q3" t="e"><v>#REF!</v></c>', parts[name])
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    with pytest.warns(ReadWarning, match="in cell Q3"):
        read_planner(path)


@pytest.mark.filterwarnings("error::fastes.ReadWarning")
def test_an_edit_to_the_totals_is_named_but_sorting_them_is_not(path):
    fastes.forecast(sales(), 3).report(path)
    sheets = cells(path)
    sheets["Totals"][2:], sheets["Forecast"][2][-1] = sheets["Totals"][:1:-1], 1.0
    resave(path, sheets)
    assert len(read_planner(path)) == 9
    sheets["Totals"][3][-1] += 1
    resave(path, sheets)
    with pytest.warns(ReadWarning, match=r"'Totals' is not read back, but it was edited at 'R4'\."):
        read_planner(path)


@pytest.mark.parametrize(("row", "column"), [(2, -2), (3, -1)])
def test_volume_that_is_moved_within_the_totals_is_named(path, row, column):
    fastes.forecast(sales().assign(y=100.0), 3, method="naive", level=80).report(path)
    sheets = cells(path)
    sheets["Totals"][2][-1] += 20
    sheets["Totals"][row][column] -= 20
    resave(path, sheets)
    with pytest.warns(ReadWarning, match=r"it was edited at .*'R3'"):
        read_planner(path)


@pytest.mark.parametrize(("typed", "decimal", "value"), [("1,200", ",", 1.2), ("1,200", ".", 1200), ("1.5", ",", 1.5)])
def test_the_decimal_mark_settles_a_forecast_typed_as_text(path, result, typed, decimal, value):
    sheets = cells(path)
    sheets["Forecast"][2][-1] = typed
    resave(path, sheets)
    assert read_forecast(path, decimal=decimal)["forecast"][2] == value


def test_headers_that_were_spoiled_are_named(path, result):
    sheets = cells(path)
    roles, names, *rows = sheets["Forecast"]
    resave(path, sheets | {"Forecast": [names, *rows]})
    with pytest.raises(ValueError, match="Put 'Series id' back above the ids"):
        read_forecast(path)
    resave(path, sheets | {"Forecast": [roles, [*names[:-3], 45292, 45323, 45352], *rows]})
    with pytest.raises(ValueError, match="Format them as dates"):
        read_forecast(path)


@pytest.mark.parametrize("names", [NAMES, None])
def test_the_models_numbers_and_the_last_actual_outlive_any_edit(path, names):
    data = sales(names) if names else sales(["a"])[["ds", "y"]]
    (result := fastes.forecast(data, 3, method="ses")).report(path, title="=Spring", unit="cases")
    with ZipFile(path) as archive:
        assert sum(b"<sheetProtection" in archive.read(name) for name in archive.namelist()) == 1
    sheets = cells(path)
    assert sheets["About"][1:3] == [["Title", "=Spring"], ["Unit", "cases"]]
    sheets["Forecast"][2][-1] = 500
    sheets["Model"][2:] = sheets["Model"][:1:-1]
    resave(path, sheets)
    table = read_planner(path, benchmarks=True)
    assert table["forecast"][2] == 500
    assert_allclose(table["forecast-model"], result.table["forecast"])
    assert_allclose(table["forecast-naive"], result.panel.values[23::24].repeat(3))
