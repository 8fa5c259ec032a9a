"""Hierarchies, sums, exceptions and reports by commands give the API's numbers."""

import io
import shutil
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose

import fastes
from fastes.results.review import table as review

DOCS = Path(__file__).parents[2] / "docs"
SEPTEMBER = "forecast sales-2026-09.csv --horizon 6"


def table_of(line):
    return pd.read_csv(io.StringIO(run(line).stdout))


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DOCS / "samples", tmp_path / "samples"))


@pytest.fixture
def sales():
    wide = pd.read_csv("sales-2026-09.csv", skiprows=2, dtype={"Item": str})
    long = wide.melt(["Store", "Item", "Description", "Family"], var_name="ds", value_name="y").dropna()
    return long.assign(unique_id=long.Store + " / " + long.Item, ds=pd.to_datetime(long.ds, format="%b %Y"))


def test_levels_give_the_api_s_forecast_and_sums(sales):
    result = fastes.forecast(sales, 6, hierarchy=[["Family"], ["Family", "Store"]])
    line = f"{SEPTEMBER} --hierarchy family --hierarchy Family,STORE"
    for options, expected in {
        "": result.table,
        "--by total": result.total(every=1, by=[]),
        "--by family,store": result.total(every=1, by=["Family", "Store"]),
        "--by Family --by Store --total all": result.total(by=["Family", "Store"]),
        "--by Store --total quarter": result.total(every="quarter", by="Store"),
    }.items():
        assert_allclose(table_of(f"{line} {options}").filter(like="forecast"), expected.filter(like="forecast"))


def test_the_grand_total_alone_is_a_hierarchy(sales):
    expected = fastes.forecast(sales, 6, hierarchy=[]).table.forecast
    assert_allclose(table_of(f"{SEPTEMBER} --hierarchy total").forecast, expected)
    assert (table_of(SEPTEMBER).forecast - expected).abs().max() > 1


def test_a_backtest_reconciles(sales):
    expected = fastes.backtest(sales, 2, methods=["blend"], windows=1, hierarchy=["Family"])
    rows = table_of("backtest sales-2026-09.csv --horizon 2 --methods blend --windows 1 --hierarchy Family -o -")
    assert_allclose(rows.blend, expected.blend)


def test_a_report_does_not_change_the_forecast():
    assert run(f"{SEPTEMBER} --report plan.xlsx").stdout == run(SEPTEMBER).stdout


def test_the_exceptions_are_found_once_for_all_the_files_that_show_them(monkeypatch):
    run(f"{SEPTEMBER} -o old.csv")
    monkeypatch.setattr(review, "exceptions_table", spy := Mock(wraps=review.exceptions_table))
    files = "-o plan.xlsx --layout planner --report plan.html --exceptions review.csv"
    run(f"{SEPTEMBER} {files} --previous old.csv --title Autumn --unit pieces")
    assert spy.call_count == 1 and len(pd.read_csv("review.csv")) > 0
    page = Path("plan.html").read_text(encoding="utf-8")
    assert "<title>Autumn<" in page and '"source":"sales-2026-09.csv","unit":"pieces"' in page


def test_a_sum_that_lacks_a_series_late_dates_is_no_failure(sales):
    sales[(sales.unique_id != "North / 0110") | (sales.ds < "2026-08")].to_csv("late.csv", index=False)
    assert "--hierarchy total" in run("forecast late.csv --horizon 6 --by total").stderr
    assert "--hierarchy" not in run("forecast late.csv --horizon 6 --by total --hierarchy total").stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--layout planner", 2, "-o plan.xlsx"),
        ("--layout planner -o plan.csv", 2, "-o plan.xlsx"),
        ("--layout planner -o plan.xlsx --by Family", 2, "--report plan.xlsx"),
        ("--previous old.csv", 2, "needs --exceptions"),
        ("--title Autumn", 2, "Add --report"),
        ("--by ,", 2, "Name a column"),
        ("--report plan.pdf", 1, ".html or .xlsx"),
        ("--report -", 1, ".html or .xlsx"),
        ("--report plan.xlsx -o plan.xlsx", 1, "two outputs"),
        ("--previous plan.xlsx --report plan.xlsx", 1, "would be overwritten"),
        ("--previous sales-2026-10.csv --report plan.html", 1, "no column 'forecast'"),
        ("--hierarchy Famly", 1, "No column is named 'Famly'"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_is_written(options, status, message):
    before = set(Path().iterdir())
    assert message in run(f"{SEPTEMBER} {options}", status).stderr
    assert set(Path().iterdir()) == before
