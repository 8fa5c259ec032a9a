"""Logs of order lines and other exports: each is read rightly, or one message asks for all that is needed."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose
from saved_files import Saved

import fastes
from fastes.files.planner import read_planner
from fastes.files.sheets import ERROR, open_sheets

pytestmark = pytest.mark.filterwarnings("ignore::fastes.ReadWarning")

RATES = {"Espresso": 24, "Latte": 12, "Tea": 6}
MONTHS = pd.date_range("2021-01-01", periods=36, freq="MS")


@pytest.fixture(autouse=True)
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(5)


def forecast(options=""):
    return pd.read_csv(io.StringIO(run(f"forecast a.csv --horizon 3 {options}").stdout))


def follow_advice(options=""):
    """The message, and the forecast from the command with which it ends."""
    message = run(f"forecast a.csv --horizon 3 {options}", status=1).stderr
    return message, pd.read_csv(io.StringIO(run(message.splitlines()[-1].removeprefix("  fastes ")).stdout))


def till(rng):
    """A line for each cup, in the order of sale."""
    days = pd.date_range("2024-02-01", periods=70)
    items = [rng.permutation(np.repeat(list(RATES), rng.poisson(list(RATES.values())))) for _ in days]
    return pd.DataFrame({"Date": days.repeat(list(map(len, items))), "Item": np.concatenate(items)})


def orders(rng, count):
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.linspace(0, 364, count).astype(int), "D")
    return pd.DataFrame({"Ordered": dates, "Product": rng.choice(list(RATES), count), "Qty": rng.integers(1, 5, count)})


RECEIPTS = {
    "Transaction": lambda log, _: log.index // 2 + 1,
    "Sales Order No": lambda log, _: log.index + 70_000,
    "Lfd": lambda log, _: log.groupby("Date").cumcount() + 1,
    "Vorgang": lambda log, rng: rng.permutation(10**6)[: len(log)],
    "Customer ID": lambda log, rng: rng.integers(100, 400, len(log)),
}


@pytest.mark.parametrize("name", [*RECEIPTS, None])
def test_a_log_with_no_quantity_is_counted(name, rng):
    log = till(rng)
    log.assign(**{name: RECEIPTS[name](log, rng)} if name else {}).to_csv("a.csv", index=False)
    message, table = follow_advice()
    assert "--count" in message
    assert table.groupby("Item").forecast.mean().to_dict() == pytest.approx(RATES, rel=0.25)


@pytest.mark.parametrize("name", ["Transaction", "Vorgang"])
def test_the_quantity_beside_a_receipt_number_is_taken_and_named(name, rng):
    log = till(rng)
    log.assign(**{name: RECEIPTS[name](log, rng)}, Cups=rng.integers(1, 4, len(log))).to_csv("a.csv", index=False)
    said = run("forecast a.csv --horizon 3 --aggregate day").stderr
    assert "Took 'Item' as the id, 'Date' as the time and 'Cups' as the value." in said


def test_lines_are_counted_in_python_and_as_one_series(rng):
    (log := till(rng)).to_csv("a.csv", index=False)
    assert fastes.read("a.csv", count=True).groupby("unique_id").y.sum().to_dict() == log.Item.value_counts().to_dict()
    assert_allclose(forecast("--count --id none --aggregate day").forecast, sum(RATES.values()), rtol=0.15)
    assert "--aggregate" in run("forecast a.csv --horizon 3 --count", status=2).stderr


def test_a_repeated_row_adds_no_measure_to_the_id(rng):
    table = pd.DataFrame({"Date": MONTHS.repeat(8), "Make": list("ABCDEFGH") * 36, "Units": rng.poisson(300, 288)})
    table = pd.concat([table, table[50:51].assign(Units=2)]).sort_values("Date")
    table.assign(Rank=table.groupby("Date").Units.rank(method="first").astype(int)).to_csv("a.csv", index=False)
    assert set(forecast("--target Units --aggregate month").iloc[:, 0]) == set("ABCDEFGH")


@pytest.mark.parametrize(
    ("name", "people", "lines"), [("Ship Name", 140, 150), ("Käufer", 130, 150), ("Buyer", 9, 300)]
)
def test_buyers_are_neither_ids_nor_printed(name, people, lines, rng):
    log = orders(rng, lines)
    pd.concat([log, log[::3]]).sort_values("Ordered").assign(
        **{name: lambda log: [f"Person {each % people}" for each in range(len(log))]}
    ).to_csv("a.csv", index=False)
    message, table = follow_advice("--aggregate month")
    assert "Person" not in message and set(table.iloc[:, 0]) == set(RATES)


def test_a_remark_that_parts_one_repeated_row_is_asked_about(rng):
    table = pd.DataFrame({"Date": MONTHS.repeat(4), "Make": list("ABCD") * 36, "Trend": ["up", "up", "flat"] * 48})
    pd.concat([table, table[:1].assign(Trend="down")]).assign(Units=9).to_csv("a.csv", index=False)
    assert follow_advice()[1].columns[0] == "Make"


def test_a_sparse_log_does_not_take_its_only_texts_for_ids(rng):
    log = orders(rng, 3000).drop(columns="Product")
    log.assign(Name=[f"Person {each}" for each in rng.integers(0, 200, 3000)]).to_csv("a.csv", index=False)
    message, table = follow_advice()
    assert "Person" not in message and len(table) == 3


def test_one_message_asks_for_everything(rng):
    log = orders(rng, 2500)
    more = {"Shipped": log.Ordered + pd.Timedelta(days=3), "Price": 2.5, "Region": rng.choice(["N", "S"], 2500)}
    log.assign(**more, Total=2.5 * log.Qty).to_csv("a.csv", index=False)
    message, table = follow_advice()
    assert message.endswith("--time Ordered --id Product --target Qty --aggregate month\n")
    assert all(repr(name) in message for name in ("Shipped", "Region", "Total"))
    assert_allclose(table.forecast, log.Qty.sum() / 36, rtol=0.15)


def test_time_stamps_do_not_hide_the_items(rng):
    log = till(rng)
    log["Date"] += pd.to_timedelta(rng.permutation(30_000)[: len(log)] + 30_000, "s")
    log.assign(Qty=1).to_csv("a.csv", index=False)
    assert forecast("--aggregate day").groupby("Item").forecast.mean().to_dict() == pytest.approx(RATES, rel=0.25)


def evening_sales(rng):
    days = pd.date_range("2024-02-05", "2024-06-01", tz="America/Denver")
    times = days[days.day_of_week < 6].repeat(15)
    times += pd.to_timedelta(rng.integers(17 * 3600, 22 * 3600, len(times)), "s")
    return pd.DataFrame({"ds": times.strftime("%Y-%m-%dT%H:%M:%S%z"), "y": 2})


@pytest.mark.parametrize("zone", ["", "--zone America/Denver"])
def test_a_log_with_two_offsets_keeps_its_closed_sundays(zone, rng):
    (log := evening_sales(rng)).to_csv("a.csv", index=False)
    table = forecast(f"--aggregate day --partial keep {zone}")
    assert table.ds[0].startswith("2024-06-02")
    assert_allclose(table.forecast, [0, 30, 30], atol=1.5)
    days = fastes.aggregate(log, "D")
    assert (days.y == 30 * (days.ds.dt.day_of_week < 6)).all()


def test_hours_with_two_offsets_are_summed_by_local_days_or_ask_for_the_zone():
    hours = pd.date_range("2024-03-01", "2024-04-20 23:00", freq="h", tz="Europe/Paris")
    table = pd.DataFrame({"ds": hours.astype(str), "y": 1 * (hours.day_of_week < 6)})
    table.to_csv("a.csv", index=False)
    assert_allclose(forecast("--aggregate day").forecast, [0, 24, 24], atol=0.5)
    with pytest.raises(ValueError, match="time zone"):
        fastes.aggregate(table, "D")


@pytest.mark.parametrize(
    "money", ["AED\xa0{:,.2f}", "{:,.2f} ZAR", "BRL{:.2f}", "R {:,.2f}", "{:.2f} Kč", "MOP${:.2f}"]
)
def test_amounts_with_a_currency(money, rng):
    amounts = rng.integers(10**4, 10**6, 36) / 100
    pd.DataFrame({"Month": MONTHS, "Revenue": map(money.format, amounts)}).to_csv("a.csv", index=False)
    assert_allclose(fastes.read("a.csv").y, amounts)


def test_ids_that_start_like_a_currency_stay_ids():
    names = ["PEN001", "Cup 12", "TOP"]
    pd.DataFrame({"Name": names * 36, "Month": MONTHS.repeat(3), "Sold": range(108)}).to_csv("a.csv", index=False)
    assert list(fastes.read("a.csv").unique_id[:3]) == names


@pytest.mark.parametrize("first", [0, 4])
def test_a_calculation_beside_the_table_is_left_out(first):
    rows = ["Month,Sold", *(f"{month:%Y-%m},{10 + number}" for number, month in enumerate(MONTHS))]
    side = {first: "Average,27.5", first + 1: "Best,45"}
    Path("a.csv").write_text("".join(f"{row},,{side.get(number, ',')}\n" for number, row in enumerate(rows)))
    with pytest.warns(fastes.ReadWarning, match="beside the table: 'Average'"):
        assert fastes.read("a.csv").to_dict("list") == {"ds": list(MONTHS), "y": list(range(10, 46))}


def test_a_workbook_needs_no_empty_column_before_its_calculation():
    rows = [["Month", "Sold"], *([f"{month:%Y-%m}", 7] for month in MONTHS)]
    rows[3] += ["Sum", 252]
    with pytest.warns(fastes.ReadWarning, match="beside the table"):
        assert list(fastes.read(Saved("a.xlsx", {"Sales": rows}, None, []).write(Path())).y) == [7] * 36


@pytest.mark.parametrize(("scale", "per_year"), [(100, 4), (10, 4), (100, 12), (100, 13), (100, 52)])
def test_numbers_that_spell_dates_read_as_from_a_table(scale, per_year):
    times = [scale * year + 1 + part for year in range(2021, 2025) for part in range(per_year)]
    table = pd.DataFrame({"ds": times, "y": [10 + part % 4 * 10 for part in range(per_year)] * 4})
    table.to_csv("a.csv", index=False)
    assert_allclose(forecast().forecast, fastes.forecast(table, 3).table.forecast, rtol=0.02)


@pytest.mark.parametrize("name", ["Sales Document", "Pos", "Zip"])
def test_an_erps_numbers_are_never_values(name, rng):
    log = till(rng)
    log.assign(**{name: rng.integers(-5, 90, len(log))}).to_csv("a.csv", index=False)
    assert follow_advice("--aggregate day")[1].groupby("Item").forecast.mean().to_dict() == pytest.approx(RATES, 0.25)


def test_receipts_are_no_values_even_if_no_row_repeats(rng):
    till(rng).assign(Receipt=lambda log: log.index).drop_duplicates(["Date", "Item"]).to_csv("a.csv", index=False)
    assert "--count" in run("forecast a.csv --horizon 3", status=1).stderr


@pytest.mark.parametrize("name", ["Total", "Importo"])
def test_large_amounts_do_not_give_way_to_a_discount(name, rng):
    log = till(rng)
    log.assign(**{name: rng.integers(10**3, 10**6, len(log))}, Off=rng.random(len(log))).to_csv("a.csv", index=False)
    assert f"--target {name}" in follow_advice()[0]


def test_a_row_entered_twice_makes_no_receipts_of_large_values(rng):
    table = pd.DataFrame({"Month": MONTHS, "Passengers": rng.integers(10**5, 10**6, 36)})
    pd.concat([table, table[:1]]).to_csv("a.csv", index=False)
    assert list(fastes.read("a.csv").y[:36]) == list(table.Passengers)


def test_regulars_are_not_printed(rng):
    log = orders(rng, 3000).drop(columns="Product")
    log.assign(Name=[f"Person {each}" for each in rng.integers(0, 30, 3000)]).to_csv("a.csv", index=False)
    assert "Person" not in follow_advice()[0]


@pytest.mark.parametrize("name", ["ArtNr", "Art.-Nr.", "Artikelnummer"])
def test_the_advice_never_adds_up_article_numbers(name, rng):
    numbers = {name: rng.integers(4700, 4705, 600), "Anzahl": rng.integers(1, 20, 600), "Preis": rng.random(600)}
    pd.DataFrame({"Datum": np.sort(rng.choice(MONTHS, 600)), **numbers}).to_csv("a.csv", index=False)
    message, forecast = follow_advice()
    assert "--target Anzahl" in message and set(forecast[name]) == set(range(4700, 4705))


def test_a_note_on_a_row_leaves_out_its_buyer(rng):
    log = orders(rng, 300).assign(Customer="Person")
    log.assign(Ordered=log.Ordered[:-1]).to_csv("a.csv", index=False)
    said = run("forecast a.csv --horizon 3 --id Product --aggregate month").stderr
    assert "row 301" in said and "Person" not in said


@pytest.mark.parametrize(("name", "freq"), [("Customer", "MS"), ("Phone model", "D"), ("Nummer", "D")])
def test_a_table_of_sums_with_absent_rows_keeps_its_ids(name, freq, rng):
    ids = [str(100 + each) if name == "Nummer" else f"Name {each}" for each in range(25)]
    rows = pd.MultiIndex.from_product([ids, pd.date_range("2021", periods=60, freq=freq)], names=[name, "Date"])
    pd.DataFrame({"Sales": rng.poisson(9, 1500)}, rows)[rng.random(1500) < 0.35].to_csv("a.csv")
    assert set(fastes.read("a.csv").unique_id) == set(ids)


def test_a_new_channel_joins_the_id():
    shop = pd.DataFrame({"Date": MONTHS.repeat(4), "Product": list("ABCD") * 36, "Channel": "Shop", "Sales": 9})
    pd.concat([shop, shop[-40::4].assign(Channel="Web")]).to_csv("a.csv", index=False)
    assert fastes.read("a.csv").unique_id.nunique() == 5


@pytest.mark.parametrize("names", [["RON 91", "RON 95"], ["20 Ft", "40 Ft"]])
@pytest.mark.parametrize("is_wide", [False, True])
def test_ids_that_look_like_amounts_stay_ids(names, is_wide):
    table = pd.DataFrame({"Month": MONTHS.repeat(2), "Site": "A", "Firm": "B", "Grade": names * 36, "Sold": range(72)})
    (table.pivot(index="Grade", columns="Month", values="Sold") if is_wide else table.set_index("Month")).to_csv(
        "a.csv"
    )
    assert fastes.read("a.csv").groupby("unique_id").y.max().to_dict() == dict(zip(names, [70, 71], strict=True))


def test_several_currencies_are_named():
    pd.DataFrame({"Month": MONTHS, "Revenue": ["12.50 EUR", "4,800 HUF"] * 18}).to_csv("a.csv", index=False)
    with pytest.warns(fastes.ReadWarning, match="not converted: 'EUR', 'HUF'"):
        fastes.read("a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("across", ["series", "periods"])
def test_an_empty_column_does_not_end_a_sparse_table(across, name):
    months = list(MONTHS.strftime("%Y-%m"))
    if across == "series":
        rows = [
            ["Month", "Old", "", "New"],
            *([month, 1 + n, "", n if n > 26 else ""] for n, month in enumerate(months)),
        ]
    else:
        cells = [[n if n % 4 == item else "" for n in range(36)] for item in range(4)]
        rows = [
            [label, *row[:12], "", *row[12:]] for label, row in zip(["Item", *"ABCD"], [months, *cells], strict=True)
        ]
    sheet = pd.DataFrame([{0: "Sales"}, {}, *(dict(enumerate(row)) for row in rows)])
    (sheet.to_csv if name == "a.csv" else sheet.to_excel)(name, header=False, index=False)
    assert fastes.read(name).y.sum() == sum(cell for row in rows for cell in row if isinstance(cell, int))


@pytest.mark.parametrize("sheet", ["Forecast", "Totals"])
def test_a_plan_with_an_error_for_a_period_or_with_emptied_totals(sheet):
    pd.DataFrame({"Item": list("AB") * 36, "Month": MONTHS.repeat(2), "Sold": range(72)}).to_csv("a.csv", index=False)
    run("forecast a.csv --horizon 3 --method naive --layout planner -o plan.xlsx")
    sheets = {name: load().rows(0).to_numpy().tolist() for name, load in open_sheets("plan.xlsx").items()}
    if sheet == "Totals":
        assert len(read_planner(Saved("b.xlsx", sheets | {sheet: []}, None, []).write(Path()))) == 6
    else:
        sheets[sheet][1][-1] = ERROR
        with pytest.raises(ValueError, match="cell P2 has an error"):
            read_planner(Saved("b.xlsx", sheets, None, []).write(Path()))
