"""`fastes orders`, and --lifecycle and --censored: files as people save them give the API's numbers."""

import io
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run

import fastes

DOCS = Path(__file__).parents[2] / "docs"
WEEKS = pd.date_range("2025-01-06", periods=44, freq="7D")
DEMAND = np.random.default_rng(0).poisson(20, 80)
SALES = pd.DataFrame({"SKU": np.repeat(["007", "Total care"], 40), "Week": np.tile(WEEKS[:40], 2), "Units": DEMAND})
NAMES = {"id_col": "SKU", "time_col": "Week", "target_col": "Units"}
CLEAN = "SKU,on_hand,lead_time,service,pack,backorders\n007,1200,2,0.975,,\nTotal care,30.5,1,0.9,6,True\n"
ORDERS = "orders sales.csv --items items.csv"


def table_of(line, status=0):
    return pd.read_csv(io.StringIO(run(line, status).stdout), dtype={"SKU": str})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.to_csv("sales.csv", index=False)
    Path("items.csv").write_text(CLEAN)


def test_it_gives_the_api_s_orders():
    Path("due.csv").write_text("Supplier;SKU;Delivery date;Qty\nAcme;Total care;22.10.2025;12\n")
    due = pd.DataFrame({"SKU": ["Total care"], "Week": WEEKS[41], "quantity": 12})
    expected = fastes.forecast(SALES, 4, **NAMES).orders(pd.read_csv("items.csv", dtype={"SKU": str}), due, review=2)
    found = table_of(f"{ORDERS} --arrivals due.csv --review 2")
    assert found.order.tolist() == expected.order.tolist() != table_of(f"{ORDERS} --review 2").order.tolist()
    assert found.arrives.tolist() == ["2025-10-27", "2025-10-20"]


@pytest.mark.parametrize(
    "text",
    [
        "Stock list\n\nsku;On hand;Lead Time;Service level;Pack size;Backorders\n007;1.200,0;2;97,5 %;;no\n\n"
        "Total care;30,5;1;90%;6;yes\nTotal;1.230,5;;;;\nSource: ERP\n",
        'Item,Stock,Lead time (days),Service %,Case pack,Back orders\n007,"1,200",10,97.5,-,\n'
        "Total care,30.5,7,90,6,x\n",
    ],
)
def test_a_list_as_people_save_it_gives_the_clean_list_s_orders(text):
    expected = run(ORDERS).stdout
    Path("items.csv").write_text(text)
    assert run(ORDERS).stdout == expected


def test_a_workbook_s_other_columns_are_kept():
    with pd.ExcelWriter("items.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        pd.read_csv("items.csv", dtype={"SKU": str}).assign(Supplier="Acme").to_excel(book, index=False)
    found = table_of("orders sales.csv --items items.xlsx")
    assert found.drop(columns="Supplier").equals(table_of(ORDERS)) and (found.Supplier == "Acme").all()


def test_bad_rows_are_listed_and_set_the_status():
    Path("items.csv").write_text(CLEAN.replace("1200", "lots") + "new,0,1,0.9,,\n")
    found = table_of(ORDERS, status=3)
    assert found.status.tolist() == ["failed", "ok", "failed"]
    assert "'lots' as its on_hand in --items" in found.reason[0] and "--lifecycle" in found.reason[2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN, "--horizon 2", "need --horizon 3 or more"),
        (CLEAN, "-o items.csv", "would be overwritten"),
        (CLEAN.replace("lead_time", "wait"), "", "In items.csv: No column is named 'lead_time'"),
        (CLEAN.replace("pack", "stock"), "", "could each be the on_hand"),
        (CLEAN.partition("\n")[0], "", "has no rows"),
        (CLEAN.replace("pack", "On order"), "", "List it in --arrivals"),
        (CLEAN.replace("pack,backorders", "Minimum,Maximum"), "", "may be a level of stock"),
        ("SKU,Stock,Lead time,Holding cost,Shortage cost\n007,0,1,25%,3\n", "", "'25%' as its holding_cost"),
    ],
)
def test_faults_are_named(text, options, message):
    Path("items.csv").write_text(text)
    assert message in run(f"{ORDERS} {options}", 1).stderr


@pytest.mark.parametrize(
    ("freq", "unit", "lead_time", "steps"),
    [("B", "weeks", 2, 10), ("B", "days", 7, 5), ("D", "weeks", 2, 14), ("MS", "days", 31, 1), ("MS", "days", 1, 1)],
)
def test_a_lead_time_is_converted_by_the_data_s_calendar(freq, unit, lead_time, steps):
    dates = pd.date_range("2022-01-03", periods=60, freq=freq)
    SALES.assign(Week=np.tile(dates[:40], 2)).to_csv("sales.csv", index=False)
    Path("items.csv").write_text(f"SKU,Stock,Lead time ({unit}),Service\n007,0,{lead_time},90%\n")
    assert pd.Timestamp(table_of(ORDERS).arrives.item()) == dates[40 + steps]


def test_ids_are_found_by_their_values_and_get_their_zeros_back():
    Path("due.csv").write_text("SKU,Due,Qty\n007,2025-10-13,12\n")
    Path("items.csv").write_text(CLEAN.replace("1200", "50"))
    expected = run(f"{ORDERS} --arrivals due.csv").stdout
    Path("due.csv").write_text("PO,Item no,Due,Qty\nP1,7,2025-10-13,12\n")
    Path("items.csv").write_text(CLEAN.replace("007,1200", "7,50"))
    assert run(f"{ORDERS} --arrivals due.csv").stdout == expected != run(ORDERS).stdout


def test_numbers_that_are_not_used_are_named():
    Path("items.csv").write_text(CLEAN.replace("pack", "Per carton"))
    assert "The numbers under 'Per carton' are not taken into account." in run(ORDERS).stderr


def test_a_scale_may_be_in_per_cent():
    Path("life.csv").write_text("SKU,Like,Scale\nhalf,7,50%\nwhole,7,1\n")
    found = table_of("forecast sales.csv --horizon 1 --method mean --lifecycle life.csv").set_index("SKU").forecast
    assert [found["half"], found["whole"]] == pytest.approx([found["007"] / 2, found["007"]])


def test_an_empty_list_of_arrivals_is_none_and_an_unclear_date_is_refused():
    Path("due.csv").write_text("SKU,Week,Quantity\n")
    assert run(f"{ORDERS} --arrivals due.csv").stdout == run(ORDERS).stdout
    Path("due.csv").write_text("SKU,Week,Quantity\n007,03/11/2025,5\n")
    assert "--date-order" in run(f"{ORDERS} --arrivals due.csv", 1).stderr


@pytest.mark.parametrize("source", ["sales.csv -o out.parquet", "folder -o out.parquet.d/"])
def test_forecast_takes_lifecycles_and_sold_out_rows(source):
    sales = SALES.assign(Units=DEMAND.clip(max=22), Out=DEMAND >= 22)
    sales.assign(Out=np.where(sales.Out, "yes", "")).to_csv("sales.csv", index=False)
    Path("folder").mkdir()
    sales.to_parquet("folder/0.parquet")
    Path("life.csv").write_text("SKU,Start,End,Like,Scale\n007,,21 Oct 2025,,\n008,21 Oct 2025,,007,0.5\n")
    run(f"forecast {source} --horizon 3 --censored out --lifecycle life.csv")
    life = pd.DataFrame({"SKU": ["007", "008"], "end": [WEEKS[41], None], "start": [None, WEEKS[41]]})
    life[["like", "scale"]] = [None, None], ["007", 0.5]
    expected = fastes.forecast(sales, 3, censored="Out", lifecycle=life, **NAMES).table.forecast
    assert pd.read_parquet(source.split()[-1]).forecast.tolist() == pytest.approx(expected.tolist())
    assert (expected == 0).tolist()[:6] == [False, False, True, True, False, False]


def test_like_may_name_only_the_last_part_of_a_joined_id():
    with chdir(shutil.copytree(DOCS / "samples", "samples")):
        Path("life.csv").write_text("Store,Item,Like\nSouth,0340,0330\n")
        forecasts = table_of("forecast sales-2026-10.csv --horizon 1 --lifecycle life.csv").forecast
    assert forecasts[24] == pytest.approx(forecasts[23])


@pytest.mark.parametrize("date", ["10/21/2025", "2025-10-21", "21 Oct 2025"])
def test_an_end_under_an_unknown_header_is_not_ignored(date):
    Path("life.csv").write_text(f"SKU,Start,Last day\n007,,{date}\n")
    assert "'Last day' would be ignored. Name it End" in run(f"{ORDERS} --lifecycle life.csv", 1).stderr


def test_orders_can_come_from_the_winners_of_a_search():
    run("search sales.csv --horizon 3 --best best.csv")
    items = pd.read_csv("items.csv", dtype={"SKU": str})
    expected = fastes.forecast(SALES, 3, params="best.csv", **NAMES).orders(items)
    assert table_of(f"{ORDERS} --params best.csv").stock.tolist() == expected.stock.round(2).tolist()


def test_an_id_matches_whatever_its_kind_of_space():
    expected = run(ORDERS).stdout
    Path("items.csv").write_text(CLEAN.replace("Total care", "Total\N{NO-BREAK SPACE}care"), "utf-8")
    assert run(ORDERS).stdout == expected
