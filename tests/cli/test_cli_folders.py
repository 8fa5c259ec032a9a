"""A command on a folder saves what it saves for the same rows in one file."""

import io
import os
from pathlib import Path

import commands
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from parts import PART_ROWS, assert_same, by_series, scattered, stores, with_failures

from fastes.partitioned import pieces

STORES = stores().rename(columns={"unique_id": "Store", "ds": "Date", "y": "Sales"})
NAMES = "--horizon 7 --id Store --time Date --target Sales"
GRID = "--alpha 0.1,0.5 --beta 0.1 --gamma 0.1,0.3 --phi 0.9 --top 3"
DRIVERS = "--regressors price,promotion,display --exclude out --holidays country --events events.csv"
COMMANDS = ["forecast", "backtest --level 80", f"search {GRID}"]
IS_AHEAD = STORES.Date > STORES.Date.max() - pd.Timedelta(days=7)
COMING = pd.date_range(STORES.Date.max(), periods=8)[1:]


@pytest.fixture(autouse=True)
def small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pieces, "PART_ROWS", PART_ROWS)
    Path("events.csv").write_text("Date,Event,Family\n2023-02-20,fair,f0\n2023-03-14,fair,\n2023-04-28,fair,f0\n")


def run(line, status=0):
    result = commands.run(line, status)
    assert not list(Path().glob(".fastes-*"))
    return result


def save(parts, folder="sales"):
    os.mkdir(folder)
    for number, part in enumerate(parts):
        part.to_parquet(f"{folder}/{number}.parquet", index=False)
    pd.concat(parts).to_parquet(f"{folder}.parquet", index=False)


def whole_series(table):
    return by_series(table, key="Store")


def check(line, *tables, status=0, exact=True, files="", folders=""):
    """`files` and `folders` are further options of each way."""
    command, _, options = line.partition(" ")
    tables = ["output", *tables]
    to_files, to_folders = (" ".join(f"--{name} {name}{end}" for name in tables) for end in (".parquet", "/"))
    expected = run(f"{command} sales.parquet {NAMES} {options} {to_files} {files}", status)
    found = run(f"{command} sales {NAMES} {options} {to_folders} {folders}", status)
    for name in tables:
        table = pd.read_parquet(name)
        assert_same(table, pd.read_parquet(f"{name}.parquet"), exact, types=False)
        assert f"Wrote {len(table):,} rows to {name}/" in found.stderr
    if command == "backtest":
        scores = [pd.read_csv(io.StringIO(each.stdout)) for each in (found, expected)]
        assert list(scores[0]) == list(scores[1])
        assert_frame_equal(*(each.drop(columns="seconds") for each in scores))
    return found.stderr, expected.stderr


@pytest.mark.parametrize("cut", [whole_series, scattered])
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command(command, cut):
    save(cut(STORES))
    check(command, *{"f": ["summary"], "s": ["best"]}.get(command[0], []))
    assert len(os.listdir("output")) > 1


@pytest.mark.parametrize("pool", ["", "--pool", "--pool-by family"])
@pytest.mark.parametrize("command", COMMANDS)
def test_drivers_and_pools(command, pool):
    save(whole_series(STORES.assign(Sales=STORES.Sales.mask(IS_AHEAD))))
    check(f"{command} {DRIVERS} {pool}", *["effects"] * (command == "forecast"), exact=not pool)


@pytest.mark.parametrize("command", COMMANDS)
def test_blank_dates_at_the_end(command):
    save(whole_series(STORES.assign(Sales=STORES.Sales.mask(IS_AHEAD))))
    check(command)


@pytest.mark.parametrize("command", [*COMMANDS, "forecast --total week"])
def test_a_sales_log(command):
    save(whole_series(STORES[(STORES.Sales > 55) & ((STORES.Store > "003") | ~IS_AHEAD)]))
    check(f"{command} --gaps zero")


@pytest.mark.parametrize("command", [*COMMANDS, f"search {GRID} --pool"])
def test_failed_series_get_one_warning(command):
    table = with_failures(stores()).set_axis(STORES.columns, axis=1)
    save(whole_series(table))
    found, _ = check(command, *{"f": ["summary"], "s": ["best"]}.get(command[0], []), status=3, exact=False)
    assert found.count("series failed") == found.count("3 of 9 series failed") == 1


def test_nothing_is_saved_if_every_series_fails():
    save(whole_series(pd.concat([STORES, STORES[IS_AHEAD]])))
    assert "9 of 9 series failed" in run(f"forecast sales {NAMES} -o out/", 1).stderr
    assert not os.path.exists("out")


def test_an_undefined_measure_is_no_failure():
    save(whole_series(STORES.assign(Sales=STORES.Sales.mask(IS_AHEAD & STORES.Store.isin(["000", "005"]), 0))))
    for said in check("backtest"):
        assert said.count("MAPE are NaN") == said.count("MAPE are NaN for 2 series") == 1


@pytest.mark.parametrize("plan", ["plan", "plan.csv"])
def test_a_future(plan):
    save(whole_series(STORES[~IS_AHEAD]))
    save(scattered(coming := STORES.loc[IS_AHEAD, ["Store", "Date", "price", "display"]]), "plan")
    coming.to_csv("plan.csv", index=False)
    check("forecast --regressors price,display", files="--future plan.csv", folders=f"--future {plan}")


@pytest.mark.parametrize("pool", ["", "--pool", "--pool-by family"])
@pytest.mark.parametrize("command", ["forecast", "backtest"])
def test_a_search_s_folder_serves_as_params(command, pool):
    save(whole_series(STORES))
    run(f"search sales {NAMES} {GRID} {pool} -o board/")
    run(f"search sales.parquet {NAMES} {GRID} {pool} -o board.csv")
    check(command, files="--params board.csv", folders="--params board")


@pytest.mark.parametrize("key", ["Store", "Date", "family"])
def test_hive_partitions_keep_their_zeros(key):
    table = STORES[STORES.Date > "2023-04-01"]
    table.to_parquet("sales.parquet")
    keyed = table.assign(Date=table.Date.dt.strftime("%Y-%m-%d")) if key == "Date" else table
    keyed.to_parquet("sales", partition_cols=[key])
    Path("sales/_SUCCESS").touch()
    check("forecast --pool-by family", exact=False)
    assert "007" in set(pd.read_parquet("output").Store)


def test_files_of_several_types_and_empty_ones():
    first, second, third = by_series(STORES, 3, "Store")
    save([STORES[:0], first, second, third, STORES[:0]])
    second.astype({"Store": "category", "Sales": "int32"}).to_parquet("sales/2.parquet")
    third.assign(Date=third.Date.dt.date).to_parquet("sales/3.parquet")
    Path("sales/notes.txt").write_text("Exported on Monday.")
    assert "Left out 1 file" in check("forecast")[0]


def test_several_id_columns():
    save(scattered(STORES.assign(Store=STORES.Store.astype(int).floordiv(3).map("s{}".format))))
    check("forecast --id family")


@pytest.mark.parametrize("group", [7, 100, 2000])
def test_one_large_file_is_cut_between_series(group):
    os.mkdir("sales")
    for path in "sales.parquet", "sales/all.parquet":
        pq.write_table(pa.table(pd.concat([STORES, STORES.assign(Store="b" + STORES.Store)])), path, group)
    check("forecast")
    run(f"forecast sales.parquet {NAMES} -o again/")
    assert len(os.listdir("again")) > 1
    assert_same(pd.read_parquet("again"), pd.read_parquet("output"))


def test_columns_are_found_by_type():
    save(whole_series(STORES[["Store", "Date", "Sales"]]))
    assert "Took 'Store' as the id" in run("forecast sales --horizon 7 -o out").stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (f"forecast sales {NAMES}", 2, "-o FOLDER/"),
        (f"forecast sales {NAMES} -o out.csv", 2, "names one file"),
        (f"forecast sales {NAMES} -o out/ --aggregate week", 2, "--aggregate is not for folders"),
        (f"forecast sales {NAMES} -o out/ --regressors rain", 1, "has only"),
        (f"forecast sales {NAMES} -o out/ --ar -1", 1, "--ar"),
        ("forecast sales --horizon 7 -o out/", 1, "Name one with --id"),
        (f"forecast sales {NAMES} -o sales", 1, "which this command reads"),
        (f"forecast sales {NAMES} -o sales/out", 1, "which this command reads"),
        (f"forecast sales {NAMES} -o old", 1, "is not an empty folder"),
        (f"forecast sales {NAMES} -o out/ --summary out/summary", 1, "another output"),
        (f"forecast sales {NAMES} -o no/such/", 1, "cannot be written"),
        (f"forecast old {NAMES} -o out/", 1, "holds no Parquet file"),
        (f"forecast absent.parquet {NAMES} -o out/", 1, "absent.parquet cannot be read"),
        ("accuracy sales.parquet sales", 2, "not folders"),
    ],
)
def test_a_refusal_changes_nothing(line, status, message):
    save(whole_series(STORES))
    os.mkdir("old")
    Path("old/mine.txt").write_text("mine")
    before = sorted(Path().rglob("*"))
    assert message in run(line, status).stderr
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("command", "given", "reason"),
    [
        ("forecast", "--hierarchy family", "adds up series that lie in different parts"),
        ("backtest", "--hierarchy family", "adds up series that lie in different parts"),
        ("forecast", "--by family", "adds up series that lie in different parts"),
        ("forecast", "--layout planner", "arranges one file"),
        ("forecast", "--report plan.html", "shows all the series"),
        ("forecast", "--exceptions list.csv", "weighs each series against the whole table"),
        ("forecast", "--previous old.csv", "serves the exceptions"),
        ("search", "--plot grid.png", "chooses among all the series"),
    ],
)
def test_what_needs_the_whole_table_is_refused_with_the_reason(command, given, reason):
    os.mkdir("sales")
    assert f"{given.split()[0]} {reason}" in run(f"{command} sales {NAMES} -o out/ {given}", 2).stderr


def test_a_bad_file_is_named():
    save(whole_series(STORES))
    STORES.assign(Store=1).to_parquet("sales/2.parquet")
    assert "int64 in" in run(f"forecast sales {NAMES} -o out/", 1).stderr
    Path("sales/2.parquet").write_bytes(Path("sales/1.parquet").read_bytes()[:-20])
    assert "2.parquet cannot be read" in run(f"forecast sales {NAMES} -o out/", 1).stderr
    assert not os.path.exists("out")


def notes(said):
    """Without the lines on reading and saving, which name a file or a folder."""
    return [line for line in said.splitlines() if not line.startswith(("Read ", "Found ", "Wrote "))]


@pytest.mark.parametrize("tables", [[], ["summary"]])
def test_a_folder_gets_the_notes_that_a_file_gets(tables):
    is_new = STORES.Store.isin(["001", "007"])
    has_row = (STORES.Date != "2023-04-02") & (~is_new | (STORES.Date > STORES.Date.max() - pd.Timedelta(days=2)))
    save(whole_series(STORES[has_row].assign(price=2.5)))
    Path("plan.csv").write_text("Date,price\n" + "".join(f"{day:%Y-%m-%d},2.5\n" for day in COMING))
    found, expected = check("forecast --regressors price --future plan.csv", *tables)
    assert notes(found) == notes(expected)
    for note in "is for every series", "2 series needed a fallback", "got a note on the effects", "7 absent rows":
        assert note in found


def test_doubtful_forecasts_are_counted_over_all_parts():
    is_short = STORES.Store.isin(["001", "004", "007"])
    is_recent = STORES.Date.max() - STORES.Date < pd.Timedelta(days=2)
    save(whole_series(STORES.assign(Sales=STORES.Sales.mask(is_short, 5))[~is_short | is_recent]))
    found, expected = check("forecast --method naive")
    assert notes(found) == notes(expected)
    assert "3 series got a doubtful forecast (see --summary): It has too few values" in found


@pytest.mark.parametrize("family", ["f{}".format, int])
@pytest.mark.parametrize("command", ["forecast", "backtest --methods naive"])
def test_events_are_matched_as_for_a_file(command, family):
    save(whole_series(STORES.assign(family=STORES.family.str[1].astype(int).map(family))))
    rows = "2023-02-20,fair,008,,rain\n2023-03-14,fair,099,,\n"
    rows += f"2023-03-20,fair,,{family(1)},\n2023-04-28,fair,,{family(9)},\n"
    Path("events.csv").write_text("Date,Event,Shop,Family,Remark\n" + rows)
    found, expected = check(f"{command} --events events.csv")
    assert notes(found) == notes(expected)
    for note in "events for '099', which no", f"events for '{family(9)}', which no", "Left out the column 'Remark'":
        assert note in found


def test_a_plan_s_categories_are_matched_as_for_a_file():
    shelves = STORES.assign(shelf=STORES.promotion.map({0: "Back", 1: "Front"}))
    save(whole_series(shelves))
    Path("plan.csv").write_text("Date,shelf\n" + "".join(f"{day:%Y-%m-%d},FRONT\n" for day in COMING))
    check("forecast --regressors shelf --future plan.csv")
    assert (pd.read_parquet("output").eval("forecast / baseline") - 1).abs().min() > 0.05
