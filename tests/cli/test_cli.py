"""The commands give the API's numbers, under the file's own names."""

import io
import os
import shlex
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from saved_files import for_each_file

import fastes
from fastes.api.method_choice import METHODS
from fastes.cli import main, options, outputs
from fastes.cli.options import AXIS

COLUMNS = {"id_col": "Store", "time_col": "Date", "target_col": "Sales"}
GRID = "--horizon 4 --alpha 0.1:0.7:0.3 --beta 0.1,0.2 --gamma 0.2 --phi 0.9"
AXES = {"alpha": [0.1, 0.4, 0.7], "beta": [0.1, 0.2], "gamma": 0.2, "phi": 0.9}


def parsed(text):
    """A table from CSV, with ids as text and numbers to their last bit."""
    table = pd.read_csv(io.StringIO(text), dtype=object, keep_default_na=False)
    for name in set(table) - {"Store"}:
        with suppress(ValueError):
            table[name] = [float(cell or "nan") for cell in table[name]]
    return table


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    """Four stores with awkward ids, saved as sales.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    stores, steps = np.repeat(["007", "7", "=1+1", "NA"], 48), np.tile(np.arange(48), 4)
    values = 100 + steps + 20 * np.sin(steps * np.pi / 6) + np.random.default_rng(0).normal(0, 3, len(steps))
    dates = pd.date_range("2020-01-01", periods=48, freq="MS")[steps]
    table = pd.DataFrame({"Store": stores, "Date": dates, "Sales": values.round(1)})
    table.to_csv("sales.csv", index=False)
    return table


def test_a_piped_forecast_is_the_apis(sales):
    table, expected = parsed(run("forecast sales.csv --horizon 3").stdout), fastes.forecast(sales, 3, **COLUMNS).table
    assert list(table) == list(expected)
    assert table["Store"].unique().tolist() == ["007", "7", "'=1+1", "NA"]
    assert table["Date"][:3].tolist() == ["2024-01-01", "2024-02-01", "2024-03-01"]
    assert_array_equal(table.iloc[:, 2:], expected.iloc[:, 2:])


def test_settings_reach_the_method():
    line = "forecast - --horizon 1 --method moving_average,naive --window 2 --level none"
    assert run(line, input="y\n1\n2\n6\n").stdout == "ds,forecast\n4,5.0\n"


@pytest.mark.parametrize("name", ["board.csv", "board.tsv.gz", "board.xlsx", "board.parquet", "-"])
def test_a_saved_search_forecasts_as_the_search_does(sales, name):
    piped = run(f"search sales.csv {GRID} -o {name} --best best.csv").stdout
    expected = fastes.grid_search(sales, 4, **AXES, **COLUMNS).forecast(top=1).table
    for params in name, "best.csv":
        table = parsed(run(f"forecast sales.csv --horizon 4 --params {params}", input=piped).stdout)
        assert_array_equal(table.iloc[:, 2:], expected.iloc[:, 2:])


@pytest.mark.parametrize(
    ("typed", "settings"),
    [
        ("--period 6 --seasonal add --convention winters", {"period": 6, "seasonal": "add", "convention": "winters"}),
        ("--initial simple --trend none,add --top all", {"initial": "simple", "trend": [None, "add"], "top": None}),
        ("--seasonal none --refine 2 --metric rmse", {"seasonal": None, "refine": 2, "metric": "rmse"}),
        ("--windows 2 --step 1 --train-size 30 --jobs 1", {"windows": 2, "step": 1, "train_size": 30}),
        ("--pool --period 6 --seasonal add", {"pool": True, "period": 6, "seasonal": "add"}),
        ("--pool-by region --id store", {"pool": "Region"}),
    ],
)
def test_a_piped_search_carries_its_settings(sales, typed, settings):
    sales = sales.assign(Region=np.repeat(["North", "South"], 96))
    sales.to_csv("regions.csv", index=False)
    board = run(f"search regions.csv {GRID} {typed}").stdout
    table = parsed(run("forecast sales.csv --horizon 4 --params -", input=board).stdout)
    expected = fastes.grid_search(sales, 4, **AXES, **COLUMNS, **settings).forecast(top=1).table
    assert_allclose(table.iloc[:, 2:], expected.iloc[:, 2:], rtol=1e-12)


def test_every_row_of_the_leaderboard_has_its_own_period():
    board = parsed(run(f"search sales.csv {GRID} --top all").stdout)
    assert set(board["period"]) == {1, 12}
    assert_array_equal(board["period"] == 1, board["seasonal"] == "none")


@pytest.mark.parametrize("column", ["unique_id", "STORE"])
def test_parameters_match_however_their_id_column_is_spelled(column):
    Path("own.csv").write_text(f"{column},alpha\n007,1\n")
    result = run("forecast sales.csv --horizon 1 --params own.csv --summary -")
    assert parsed(result.stdout)["method"].tolist() == ["params", "blend", "blend", "blend"]
    assert "3 series needed a fallback (see --summary): --params has no set" in result.stderr


def test_a_table_of_sets_is_searched():
    Path("sets.csv").write_text("alpha\n0.25\n0.75\n")
    assert set(parsed(run("search sales.csv --horizon 2 --grid sets.csv").stdout)["alpha"]) == {0.25, 0.75}


def test_backtest_prints_accuracy_and_saves_the_rows():
    scores = parsed(run("backtest sales.csv --horizon 3 --windows 2 --methods naive,mean -o rows.csv").stdout)
    rows = parsed(Path("rows.csv").read_text())
    assert list(rows) == ["Store", "Date", "cutoff", "Sales", "naive", "mean"]
    assert_allclose(scores["mae"], [(rows[method] - rows["Sales"]).abs().mean() for method in scores["method"]])
    assert "seconds" in scores


def test_an_undefined_measure_is_no_failure():
    result = run("backtest - --horizon 2 --methods naive", input="y\n" + "0\n3\n" * 8)
    assert "MAPE are NaN" in result.stderr


@pytest.mark.parametrize("command", ["forecast", "search", "backtest"])
def test_a_failed_series_is_named_and_sets_the_status(sales, command):
    pd.concat([sales, sales[:1]]).to_csv("twice.csv", index=False)
    result = run(f"{command} twice.csv --horizon 2 -o out.csv", status=3)
    assert "1 of 4 series failed" in result.stderr
    assert "'007' has the date 2020-01-01 twice. Combine such rows with --aggregate" in result.stderr
    assert {"7", "NA"} <= set(parsed(Path("out.csv").read_text())["Store"])


def test_the_summary_names_options_and_leaves_ids_alone():
    text = "id,t,y\nperiod=,1,1\nperiod=,1,2\nb,1,1\nb,2,2\n"
    summary = parsed(run("forecast - --horizon 1 --method naive --summary -", status=3, input=text).stdout)
    reason = summary.set_index("id")["reason"]["period="]
    assert reason.startswith("Series 'period=' has")
    assert reason.endswith("(--id).")


@pytest.mark.parametrize(
    ("extra", "row"), [("", "2024-03-01,58.0"), ("--how mean", "2024-03-01,1.0"), ("--partial keep", "2024-04-01,10.0")]
)
def test_a_log_is_added_up(extra, row):
    days = pd.date_range("2024-01-01", "2024-03-05").repeat(2)
    pd.DataFrame({"Day": days, "Units": 1}).to_csv("log.csv", index=False)
    result = run(f"forecast log.csv --horizon 1 --method naive --level none --aggregate month {extra}")
    assert result.stdout == f"Day,forecast\n{row}\n"
    assert ("Left out 1 period" in result.stderr) == ("keep" not in extra)


def test_a_partial_period_is_counted_once_for_all_series():
    days = pd.date_range("2024-01-01", "2024-03-05")
    pd.DataFrame({"Day": days.repeat(3), "Item": [*"abc"] * len(days), "Units": 1}).to_csv("log.csv", index=False)
    assert "Left out 1 period " in run("forecast log.csv --horizon 1 --method naive --aggregate month").stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("forecast absent.csv --horizon 1", 1, "absent.csv cannot be read"),
        ("forecast sales.csv", 2, "Missing option '--horizon'"),
        ("forecast sales.csv --horizon 0", 1, "--horizon must be"),
        ("forecast sales.csv --horizon 1 --id Shop", 1, "No column is named 'Shop', as --id asks"),
        ("forecast sales.csv --horizon 1 --method arima", 2, "blend, ets"),
        ("forecast sales.csv --horizon 1 --jobs 0", 1, "--jobs must be"),
        ("forecast sales.csv --horizon 1 --params sales.csv", 1, "--params must be a table from fastes search"),
        ("forecast sales.csv --horizon 1 --how mean", 2, "belong to --aggregate"),
        ("forecast sales.csv --horizon 1 --aggregate fortnight", 1, "--aggregate must be hour, day"),
        ("forecast - --horizon 1 --params -", 2, "Only one input"),
        ("forecast absent.csv --horizon 1 -o out.doc", 1, "does not tell a format"),
        ("forecast absent.csv --horizon 1 --plot out.csv", 1, "does not tell a picture's format"),
        ("forecast absent.csv --horizon 1 -o nowhere/out.csv", 1, "cannot be written"),
        ("forecast sales.csv --horizon 1 -o out.csv --summary ./out.csv", 1, "named for two outputs"),
        ("search sales.csv --horizon 1 --alpha 1.2", 1, "--alpha must lie between 0 and 1"),
        ("search sales.csv --horizon 1 --alpha 0.9:0.1:0.1", 2, "first:last:step"),
        ("search sales.csv --horizon 1 --alpha 0:1:1e-12", 2, "the limit is"),
        ("search sales.csv --horizon 1 --top few", 2, "nor all"),
        ("search sales.csv --horizon 1 --pool-by Region", 2, "needs --id"),
        ("search sales.csv --horizon 1 --period 1 --seasonal add", 1, "or --seasonal none"),
        ("forecast sales.csv --horizon 1 --quantiles 50", 1, "--quantiles must lie between 0 and 1, such as 0.1,0.5"),
        ("backtest sales.csv --horizon 1 --window 3", 1, "--window and --weights belong to --methods moving_average"),
        ("backtest sales.csv --horizon 1 --train-size 0", 1, "--train-size must be"),
    ],
)
def test_a_mistake_gets_one_message(line, status, message):
    result = run(line, status)
    assert message in result.stderr
    assert (result.stdout, os.listdir()) == ("", ["sales.csv"])


@pytest.mark.parametrize("name", ["sales.csv", "./sales.csv", "soft.csv", "hard.csv", "~/sales.csv", "own.csv"])
@pytest.mark.parametrize("option", ["-o", "--summary"])
def test_no_input_is_overwritten(tmp_path, monkeypatch, option, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("own.csv").write_text("alpha\n0.5\n")
    os.symlink("sales.csv", "soft.csv")
    os.link("sales.csv", "hard.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "would be overwritten" in run(f"forecast sales.csv --horizon 1 --params own.csv {option} {name}", 1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_terminal_gets_a_short_table_that_cannot_steer_it(monkeypatch):
    monkeypatch.setattr(outputs, "is_terminal", lambda: True)
    result = run(
        "forecast - --horizon 70 --method naive --level none", input="id,t,y\n\x1b[2Ja,1,1\n\x1b[2Ja,2,1234567\n"
    )
    assert result.stdout.splitlines()[1].split() == [r"\x1b[2Ja", "3", "1,234,567.00"]
    assert "10 more rows" in result.stderr


@pytest.mark.parametrize("command", ["forecast", "search", "backtest"])
def test_a_picture_is_saved(command):
    run(f"{command} sales.csv --horizon 2 --plot picture.png")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


@given(st.integers(0, 50), st.integers(1, 10), st.integers(0, 20))
def test_a_range_has_both_ends_and_no_rounding_error(first, step, count):
    hundredths = range(first, first + step * count + 1, step)
    assert AXIS(f"{first / 100}:{hundredths[-1] / 100}:{step / 100}") == [each / 100 for each in hundredths]


@pytest.mark.parametrize("command", ["forecast", "backtest"])
def test_a_new_option_reaches_the_verb_by_its_name(monkeypatch, command):
    def refuse(data, novel, **_):
        raise ValueError(f"novel is {novel!r}")

    monkeypatch.setattr(fastes, command, refuse)
    declared = main.commands[command]
    monkeypatch.setattr(declared, "params", [*declared.params, click.Option(["--novel"], type=int)])
    assert "novel is 3" in run(f"{command} sales.csv --horizon 1 --novel 3", 1).stderr


def test_every_method_is_offered():
    assert set(options.METHOD_NAMES) == set(METHODS)


@for_each_file
def test_files_as_people_saved_them(saved, tmp_path):
    flags = {"id_col": "--id", "time_col": "--time", "target_col": "--target", "sheet": "--sheet"}
    named = [part for key, value in (saved.options or {}).items() for part in (flags[key], value)]
    line = shlex.join(["forecast", str(saved.write(tmp_path)), *named])
    table = parsed(run(f"{line} --horizon 1 --method naive --gaps missing").stdout)
    each = saved.values.values() if isinstance(saved.values, dict) else [saved.values]
    assert_allclose(sorted(table["forecast"]), sorted(values[-1] for values in each))


def test_a_forecast_has_the_quantiles_asked_for(sales):
    table = parsed(run("forecast sales.csv --horizon 3 --level none --quantiles 0.1,0.5,0.9").stdout)
    expected = fastes.forecast(sales, 3, level=None, quantiles=[0.1, 0.5, 0.9], **COLUMNS).table
    assert list(table)[2:] == ["forecast", "forecast-q-10", "forecast-q-50", "forecast-q-90"]
    assert_array_equal(table.iloc[:, 2:], expected.iloc[:, 2:])


def test_a_backtest_has_the_quantiles_asked_for(sales):
    scores = parsed(run("backtest sales.csv --horizon 3 --methods naive --quantiles 0.1,0.9 -o rows.csv").stdout)
    expected = fastes.backtest(sales, 3, methods=["naive"], quantiles=[0.1, 0.9], **COLUMNS)
    names = ["naive-q-10", "naive-q-90"]
    assert_array_equal(parsed(Path("rows.csv").read_text())[names], expected[names])
    assert list(scores) == list(fastes.accuracy(expected, overall=True))


def test_a_reason_names_the_commands_option_and_keeps_the_users_text():
    name = """it's gaps="zero" (--id) id_col"""
    table = pd.DataFrame({"id": [name] * 4 + ["b"] * 9, "t": [1, 2, 4, 9, *range(1, 10)], "y": 5})
    table.to_csv("log.csv", index=False)
    result = run("forecast log.csv --horizon 1 --method naive --summary why.csv", 3)
    reason = pd.read_csv("why.csv").set_index("id")["reason"][name]
    assert reason.startswith(f"Series {name!r} has no row for 5 of its 9 dates. Pass --gaps zero if")
    assert reason in result.stderr
    with pytest.raises(ValueError, match='Pass gaps="zero" if'):
        fastes.forecast(table[:4], 1, id_col="id", time_col="t")
