"""Make up the manual's exports: a garden shop's sales up to September and up to October, and a grocer's drinks."""

from pathlib import Path

import numpy as np
import pandas as pd

import fastes

MONTHS = pd.date_range("2022-11", "2026-10", freq="MS")
# The month in which each family peaks, the size of its swing, and its items with their usual sales.
FAMILIES = {
    "Tools": (4, 0.3, {"Spade": 420, "Rake": 260, "Trowel": 610, "Shears": 180, "Hoe": 90}),
    "Watering": (7, 0.7, {"Hose, 20 m": 340, "Sprinkler": 210, "Can, 10 l": 480, "Timer": 120}),
    "Birds": (12, 0.5, {"Feeder": 300, "Seed, 5 kg": 950, "Nest box": 140}),
}
STORES = {"North": 1.0, "South": 0.6}


def sales() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), {}
    for number, (family, (peak, swing, items)) in enumerate(FAMILIES.items(), 1):
        mood = random.normal(0, 0.015, len(MONTHS)).cumsum() + random.normal(0, 0.03, len(MONTHS))
        shape = np.exp(swing * np.cos(2 * np.pi * (MONTHS.month - peak) / 12) + mood)
        for place, (name, usual) in enumerate(items.items(), 1):
            for store, size in STORES.items():
                rows[store, f"0{number}{place}0", name, family] = random.poisson(usual * size * shape)
    table = pd.DataFrame(rows, MONTHS, dtype="Int64")
    table.columns.names = "Store", "Item", "Description", "Family"

    table.loc["2026-03-01":, ("South", "0150", "Hoe", "Tools")] = 0  # It is dropped.
    table.loc[:"2026-04-01", ("North", "0240", "Timer", "Watering")] = pd.NA  # It is new.
    table.loc["2026-06-01", ("North", "0110", "Spade", "Tools")] *= 6  # One large order.
    table.loc["2026-09-01":, ("South", "0320", "Seed, 5 kg", "Birds")] *= 2  # A rival closes.
    return table


def export(table: pd.DataFrame, last: str) -> None:
    across = table[:last].rename(index=lambda month: f"{month:%b %Y}").T
    Path(__file__).with_name(f"sales-{last}.csv").write_text(f"Units sold by month\n\n{across.to_csv()}", "utf-8")


def export_drinks() -> None:
    drinks = fastes.datasets.grocery().sort_values("ds", kind="stable")
    columns = {
        "Date": drinks.ds,
        "Product": drinks.unique_id,
        "Units": drinks.y.astype("Int64"),
        "Price": drinks.price,
        "Promo": drinks.promotion.map({True: "yes", False: "no"}),
    }
    pd.DataFrame(columns).to_csv(Path(__file__).with_name("drinks.csv"), index=False, float_format="%.2f")


if __name__ == "__main__":
    export_drinks()
    for month in "2026-09", "2026-10":
        export(sales(), month)
