"""`fastes accuracy` scores last month's file against this month's export, and `backtest --params` a saved search."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_cli import parsed, run

import fastes
from fastes.cli import outputs

COLUMNS = {"id_col": "Store", "time_col": "Date", "target_col": "Sales"}
MEASURES = ["mae", "mase", "wape", "bias", "coverage-80"]


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    """old.csv ends with 2022, and new.csv two months later. plan.csv is a forecast of three months."""
    monkeypatch.chdir(tmp_path)
    stores, steps = np.repeat(["007", "12", "=1+1", "NA"], 38), np.tile(np.arange(38), 4)
    values = 100 + steps + 20 * np.sin(steps * np.pi / 6) + np.random.default_rng(0).normal(0, 3, len(steps))
    dates = pd.date_range("2020-01-01", periods=38, freq="MS")[steps]
    families = np.repeat(["tea", "jam", "tea", "jam"], 38)
    table = pd.DataFrame({"Store": stores, "Family": families, "Date": dates, "Sales": values.round(1)})
    table.to_csv("new.csv", index=False)
    table[table.Date < "2023"].to_csv("old.csv", index=False)
    run("forecast old.csv --horizon 3 --method drift -o plan.csv")
    return table


def expected(sales, **options):
    result = fastes.forecast(sales[sales.Date < "2023"], 3, method="drift", **COLUMNS)
    return fastes.accuracy(result, sales, **options).dropna(subset="mae")


def assert_scores(result, sales, **options):
    assert_allclose(parsed(result.stdout)[MEASURES], expected(sales, **options)[MEASURES])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_a_saved_forecast_scores_as_its_result_does(sales, suffix):
    run(f"forecast old.csv --horizon 3 --method drift -o saved.{suffix}")
    result = run(f"accuracy saved.{suffix} new.csv")
    assert_scores(result, sales)
    assert parsed(result.stdout).Store.tolist() == ["007", "12", "'=1+1", "NA"]
    assert "Scored 8 forecasts of 4 series, from 2023-01-01 to 2023-02-01." in result.stderr
    assert "Left out 4 forecasts for later dates" in result.stderr
    assert f"WAPE is {expected(sales, overall=True).wape[0]:.1f}%" in result.stderr


def test_groups_and_lags(sales):
    result = run("accuracy plan.csv new.csv --by family,Lag")
    assert parsed(result.stdout)[["Family", "lag"]].to_numpy().tolist() == [
        ["jam", 1],
        ["jam", 2],
        ["tea", 1],
        ["tea", 2],
    ]
    assert_scores(result, sales, by=["Family", "lag"])
    assert_scores(run("accuracy plan.csv new.csv --overall"), sales, overall=True)
    assert "Choose from" in run("accuracy plan.csv new.csv --by Brand", 1).stderr


def test_actuals_of_only_the_first_step(sales):
    sales[sales.Date == "2023-01-01"].to_csv("january.csv", index=False)
    result = run("accuracy plan.csv january.csv --by lag")
    assert_allclose(parsed(result.stdout).wape, expected(sales, by="lag").wape[:1])
    assert "MASE needs over a season of history" in result.stderr


def test_new_and_vanished_series_are_named(sales):
    later = sales[(sales.Store != "NA") & ((sales.Store != "12") | (sales.Date < "2023"))]
    pd.concat([later, sales.tail(1).assign(Store="fresh")]).to_csv("new.csv", index=False)
    result = run("accuracy plan.csv new.csv")
    assert parsed(result.stdout).Store.tolist() == ["007", "'=1+1"]
    assert "2 series ('12', 'NA') with no actuals" in result.stderr
    assert "1 series ('fresh') with no forecast" in result.stderr
    result = run("accuracy plan.csv new.csv --gaps zero")
    assert "actuals of 2 series ('12', 'NA') as zero" in result.stderr
    assert_allclose(parsed(result.stdout).mae[1], pd.read_csv("plan.csv").forecast[3:5].mean())


@pytest.mark.parametrize("name", ["plan.csv", "new.csv"])
def test_ids_that_a_spreadsheet_stripped_of_zeros_are_matched(sales, name):
    Path(name).write_text(Path(name).read_text().replace("\n007,", "\n7,"))
    result = run("accuracy plan.csv new.csv")
    assert_scores(result, sales)
    assert f"'7' in {name} for '007'" in result.stderr


def test_007_and_7_stay_apart(sales):
    sales.replace({"Store": {"12": "7"}}).to_csv("new.csv", index=False)
    assert "1 series ('7') with no forecast" in run("accuracy plan.csv new.csv").stderr


def test_the_export_may_have_other_headers_or_another_layout(sales):
    sales.drop(columns="Family").set_axis(["Shop", "Month", "Units"], axis=1).to_csv("renamed.csv", index=False)
    sales.pivot(index="Date", columns="Store", values="Sales").to_csv("wide.csv")
    sales.pivot(index="Store", columns="Date", values="Sales").to_csv("across.csv")
    for name in "renamed", "wide", "across":
        assert_scores(run(f"accuracy plan.csv {name}.csv"), sales)


@pytest.mark.parametrize("first", ["", "--id Family --id Store"])
@pytest.mark.parametrize("second", ["", "--id Store --id Family"])
def test_several_id_columns_match_whether_or_not_they_were_joined(sales, first, second):
    sales = sales.assign(Store=sales.Store.map({"007": "A", "12": "A", "=1+1": "B", "NA": "B"}))
    sales[sales.Date < "2023"].to_csv("old.csv", index=False)
    sales.to_csv("new.csv", index=False)
    run(f"forecast old.csv --horizon 3 --method naive -o plan.csv {first}")
    assert "Scored 8 forecasts of 4 series" in run(f"accuracy plan.csv new.csv {second}").stderr


def test_a_single_series(sales):
    one = sales[sales.Store == "007"][["Date", "Sales"]]
    one[:36].to_csv("old.csv", index=False)
    one.to_csv("one.csv", index=False)
    run("forecast old.csv --horizon 3 --method drift -o plan.csv")
    assert_allclose(parsed(run("accuracy plan.csv one.csv").stdout).mase, expected(sales).mase[:1])
    assert "has one series with no id" in run("accuracy plan.csv new.csv", 1).stderr


def test_periods_of_another_length_are_refused():
    days = pd.DataFrame({"Date": pd.date_range("2023-01-01", "2023-08-31"), "Sales": 2.0})
    days.to_csv("new.csv", index=False)
    days[days.Date < "2023-07"].to_csv("old.csv", index=False)
    run("forecast old.csv --horizon 2 --method naive --aggregate month -o months.csv")
    run("forecast old.csv --horizon 9 --method naive -o days.csv")
    assert "are shorter" in run("accuracy months.csv new.csv", 1).stderr
    assert "are longer" in run("accuracy days.csv new.csv --aggregate month", 1).stderr
    assert parsed(run("accuracy months.csv new.csv --aggregate month").stdout).mae.tolist() == [2]


def test_a_faulty_series_fails_alone(sales):
    pd.concat([sales, sales.tail(1)]).to_csv("new.csv", index=False)
    result = run("accuracy plan.csv new.csv --id Store", 3)
    assert result.stderr.count("has a date twice") == 1
    assert_allclose(parsed(result.stdout).mase, expected(sales).mase[:3])


def test_files_that_do_not_belong_together_get_the_cause(sales):
    sales.assign(Store="x" + sales.Store).to_csv("other.csv", index=False)
    assert "nothing to score yet" in run("accuracy plan.csv old.csv", 1).stderr
    assert "share no series" in run("accuracy plan.csv other.csv", 1).stderr
    assert "new.csv has no column 'forecast'" in run("accuracy new.csv plan.csv", 1).stderr
    assert "would be overwritten" in run("accuracy plan.csv new.csv -o plan.csv", 1).stderr


def test_a_terminal_gets_the_main_measures_first(monkeypatch):
    monkeypatch.setattr(outputs, "is_terminal", lambda: True)
    assert run("accuracy plan.csv new.csv --by Family").stdout.split()[:3] == ["Family", "wape", "bias"]


def test_a_saved_search_is_backtested_beside_the_other_methods():
    run("search new.csv --horizon 3 --windows 2 --alpha 0.2,0.6 --seasonal none -o board.csv --best best.csv")
    result = run("backtest new.csv --horizon 3 --windows 2 --params board.csv --methods naive")
    scores, best = parsed(result.stdout), pd.read_csv("best.csv")
    assert scores.method.tolist() == ["params", "naive"]
    assert_allclose(scores.mae, [best.score.mean(), best.naive_score.mean()])
    assert "look better" in result.stderr


def test_a_part_filled_last_period_is_pointed_out(sales):
    assert "exported before" not in run("accuracy plan.csv new.csv").stderr
    sales.assign(Sales=sales.Sales.mask(sales.Date == "2023-02-01", sales.Sales / 5)).to_csv("new.csv", index=False)
    notes = run("accuracy plan.csv new.csv").stderr
    assert "The actuals for 2023-02-01 are only 2" in notes
    assert f"Without it, WAPE is {expected(sales, by='lag').wape[0]:.1f}%." in notes


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_sums_over_periods_are_scored_once_they_are_complete(sales, suffix):
    run(f"forecast old.csv --horizon 3 --method drift --total 2 -o sums.{suffix}")
    plan = pd.read_csv("plan.csv").query("Date < '2023-03'").forecast.to_numpy().reshape(4, 2).sum(axis=1)
    sold = sales[sales.Date >= "2023"].Sales.to_numpy().reshape(4, 2)
    assert_allclose(parsed(run(f"accuracy sums.{suffix} new.csv").stdout).me, sold.sum(axis=1) - plan)
    sales[:-1].to_csv("new.csv", index=False)
    assert_allclose(parsed(run(f"accuracy sums.{suffix} new.csv").stdout).me, (sold.sum(axis=1) - plan)[:3])
    assert_allclose(parsed(run(f"accuracy sums.{suffix} new.csv --gaps zero").stdout).me[3], sold[3, 0] - plan[3])
    assert "nothing to score yet" in run(f"accuracy sums.{suffix} old.csv", 1).stderr


@pytest.mark.parametrize("by", [["Family"], []])
@pytest.mark.parametrize("every", [1, 2])
def test_sums_across_series_are_scored_against_the_same_sums(sales, by, every):
    totals = fastes.forecast(sales[sales.Date < "2023"], 2, method="drift", **COLUMNS).total(every=every, by=by)
    totals.to_csv("sums.csv", index=False)
    scores = parsed(run("accuracy sums.csv new.csv --overall").stdout)
    assert_allclose(scores.bias, 100 * (totals.forecast.sum() / sales.Sales[sales.Date >= "2023"].sum() - 1))
    assert ("mase" in scores) == (every == 1)


def test_sums_of_months_are_not_scored_against_days():
    days = pd.DataFrame({"Date": pd.date_range("2022-01-01", "2023-06-30"), "Sales": 2.0})
    days.to_csv("new.csv", index=False)
    days[days.Date < "2023"].to_csv("old.csv", index=False)
    run("forecast old.csv --horizon 6 --method naive --aggregate month --total quarter -o sums.csv")
    assert "periods are shorter" in run("accuracy sums.csv new.csv", 1).stderr
    assert parsed(run("accuracy sums.csv new.csv --aggregate month --by lag").stdout).me.tolist() == [-6, -4]


def test_a_workbook_scores_as_the_long_file_does(sales):
    fastes.forecast(sales[sales.Date < "2023"], 3, method="drift", **COLUMNS).report("plan.xlsx")
    assert_scores(run("accuracy plan.xlsx new.csv --by Family"), sales, by="Family")
    sheet = pd.read_excel("plan.xlsx", "Forecast", header=None, engine="calamine")
    sheet.to_csv("sheet.csv", header=False, index=False)
    assert "Give the workbook itself" in run("accuracy sheet.csv new.csv", 1).stderr


def test_the_naive_forecast_is_scored_beside_any_saved_one(sales):
    naive = fastes.accuracy(fastes.forecast(sales[sales.Date < "2023"], 3, method="naive", **COLUMNS), sales, by="lag")
    result = run("accuracy plan.csv new.csv --by lag")
    scores = parsed(result.stdout)
    assert list(scores)[:6] == ["lag", "wape", "bias", "wape-naive", "bias-naive", "method"]
    assert_allclose(scores[["wape-naive", "bias-naive"]], naive[["wape", "bias"]][:2])
    assert "The naive forecast has WAPE" in result.stderr and "overtyp" not in result.stderr.lower()


@pytest.mark.parametrize(("miss", "verdict"), [(0, "helped"), (90, "did harm")])
def test_an_overtyped_plan_is_scored_beside_the_model_and_the_naive_forecast(sales, miss, verdict):
    run("forecast old.csv --horizon 3 --method drift -o plan.xlsx --layout planner")
    assert "None of these forecasts was overtyped." in run("accuracy plan.xlsx new.csv").stderr
    naive = parsed(run("accuracy plan.csv new.csv").stdout)["wape-naive"]
    sheets = pd.read_excel("plan.xlsx", None, header=None, engine="calamine", dtype=object, na_filter=False)
    sheets["Forecast"].iloc[2, -3:-1] = sales.Sales[36:38].to_numpy() + miss
    sheets["Forecast"].loc[9] = ["fresh", *sheets["Forecast"].iloc[3, 1:]]
    with pd.ExcelWriter("plan.xlsx", engine_kwargs={"options": {"strings_to_formulas": False}}) as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, header=False, index=False)
    pd.concat([sales[sales.Date >= "2023"], sales.tail(1).assign(Store="fresh")]).to_csv("new.csv", index=False)

    result = run("accuracy plan.xlsx new.csv")
    scores = parsed(result.stdout).set_index("Store").drop("fresh")
    assert list(scores)[:6] == ["wape", "bias", "wape-model", "bias-model", "wape-naive", "bias-naive"]
    assert_allclose(scores[["wape-model", "bias-model"]], expected(sales)[["wape", "bias"]])
    assert_allclose(scores["wape-naive"], naive)
    assert scores.wape["007"] == pytest.approx(100 * miss / sales.Sales[36:38].mean())
    assert f"Overtyping 2 forecasts {verdict}" in result.stderr and "It covers 8 of the 9" in result.stderr


def test_a_sum_with_a_faulty_cell_is_left_out(sales):
    run("forecast old.csv --horizon 2 --method drift --total all -o sums.csv")
    sales.astype({"Sales": object}).replace({"Sales": {sales.Sales.iloc[-1]: "#REF!"}}).to_csv("new.csv", index=False)
    result = run("accuracy sums.csv new.csv --gaps zero")
    assert "NA" not in parsed(result.stdout).Store.tolist()
    assert "'#REF!'" in result.stderr


def test_ids_are_not_taken_for_actuals(sales):
    sales[sales.Store.isin(["007", "12"])].drop(columns="Sales").to_csv("new.csv", index=False)
    message = run("accuracy plan.csv new.csv", 1).stderr
    assert "'Store' seem to be labels" in message and "--target" in message
    assert "a log" not in message and "For example" not in message
    assert "which names the series in plan.csv" in run("accuracy plan.csv new.csv --target Store", 1).stderr
