"""Regressors, holidays, events and pools give the API's numbers, from files as people save them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose

import fastes

COLUMNS = {"id_col": "Store", "time_col": "Date", "target_col": "Sales"}
TYPED = "--horizon 4 --regressors price,promo --exclude out --pool-by family --holidays country --events events.csv"
EVENTS = pd.DataFrame(
    {"Date": pd.to_datetime(["2024-02-20", "2024-03-14", "2024-04-29"]), "event": "Fair", "Store": ["007", None, "007"]}
)
DRIVERS = {
    "regressors": ["Price", "Promo"],
    "exclude": "Out",
    "pool": "Family",
    "holidays": "Country",
    "events": EVENTS,
}


def table_of(line):
    return pd.read_csv(io.StringIO(run(line).stdout))


def save(table, name):
    marks = {name: table[name].map({0: "", 1: "x"}) for name in ("Promo", "Out") if name in table}
    table.assign(**marks).to_csv(name, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    """Three stores, whose last four days have a plan and no sales."""
    monkeypatch.chdir(tmp_path)
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", "2024-04-30")
    stores = pd.DataFrame({"Store": ["007", "7", "B"], "Family": ["a", "a", "b"], "Country": ["US", "DE-BY", "US"]})
    table = stores.merge(pd.DataFrame({"Date": days}), how="cross")
    table["Price"] = rng.uniform(2, 3, len(table)).round(2)
    table["Promo"], table["Out"] = (rng.random((2, len(table))) < [[0.2], [0.03]]).astype(float)
    values = 500 / table["Price"] ** 2 * (1 + table["Promo"]) * rng.normal(1, 0.03, len(table))
    table["Sales"] = values.round().where(table["Date"] < days[-4])
    save(table, "sales.csv")
    Path("events.csv").write_text(
        "Our events\n\nDay,Event,store\n20 Feb 2024,Fair,007\n14 Mar 2024,Fair,\n29 Apr 2024,Fair,007\n"
    )
    return table


def test_the_plan_in_the_data_or_in_a_file_of_its_own(sales):
    expected = fastes.forecast(sales, 4, **DRIVERS, **COLUMNS)
    assert_allclose(table_of(f"forecast sales.csv {TYPED} --effects e.csv")["forecast"], expected.table["forecast"])
    assert_allclose(pd.read_csv("e.csv")["size"], expected.effects["size"])
    save(sales[sales["Sales"].isna()][["Store", "Date", "Promo", "Price"]], "plan.csv")
    save(sales.assign(Price=sales["Price"].where(sales["Sales"].notna(), 9)), "stale.csv")
    assert_allclose(table_of(f"forecast stale.csv {TYPED} --future plan.csv")["forecast"], expected.table["forecast"])


def test_a_backtest_ends_at_the_last_sale(sales):
    run(f"backtest sales.csv {TYPED} --windows 1 --methods naive -o rows.csv")
    expected = fastes.backtest(sales.dropna(), 4, windows=1, methods=["naive"], **DRIVERS, **COLUMNS)
    assert_allclose(pd.read_csv("rows.csv")["naive"], expected["naive"])


def test_groups_pass_through_aggregate(sales):
    table = table_of("forecast sales.csv --horizon 2 --id Store --target Sales --aggregate week --pool-by Family")
    weeks = fastes.aggregate(sales.dropna(), "W", **COLUMNS).merge(sales[["Store", "Family"]].drop_duplicates())
    assert_allclose(table["forecast"], fastes.forecast(weeks, 2, pool="Family", **COLUMNS).table["forecast"])


def test_an_event_falls_in_its_own_aggregated_week():
    days = pd.date_range("2024-01-01", periods=280)
    fairs = pd.date_range("2024-01-10", periods=9, freq="35D")  # The last is in the second coming week.
    save(pd.DataFrame({"Date": days, "Sales": 10 + np.arange(280) % 3 + 200 * days.isin(fairs)}), "days.csv")
    save(pd.DataFrame({"Date": fairs, "Event": "Fair"}), "fairs.csv")
    table = table_of("forecast days.csv --horizon 3 --aggregate week --events fairs.csv --effects e.csv")
    assert table["Date"][table["forecast"] > 150].tolist() == ["2024-10-14"]
    assert pd.read_csv("e.csv").set_index("effect")["size"].idxmax() == "Fair"


def test_notes_are_mentioned(sales):
    save(sales.assign(Price=2.5), "flat.csv")
    assert "3 series got a note on the effects" in run("forecast flat.csv --horizon 4 --regressors Price,Promo").stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--events events.csv -o events.csv", 1, "would be overwritten"),
        ("--regressors Price --future plan.csv --effects ./plan.csv", 1, "would be overwritten"),
        ("--regressors Price --aggregate week", 2, "no one price or flag"),
        ("--future events.csv", 2, "Name them with --regressors"),
        ("--effects e.csv", 2, "--effects needs"),
        ("--pool --pool-by Family", 2, "not both"),
        ("--total fortnight", 2, "is not all"),
        ("--target Sales --holidays Narnia", 1, "--holidays Narnia is neither"),
        ("--regressors Price,Promo --future events.csv", 1, "In events.csv: The header needs"),
    ],
)
def test_a_mistake_gets_one_message(options, status, message):
    assert message in run(f"forecast sales.csv --horizon 4 {options}", status).stderr
