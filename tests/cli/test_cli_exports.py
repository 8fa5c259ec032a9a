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
