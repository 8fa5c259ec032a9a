"""Made-up data, and the competition data in ../shared/data where it is present."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"
HOLDOUT = json.loads((SHARED / "holdout" / "index.json").read_text()) if SHARED.is_dir() else {}
needs_shared = pytest.mark.skipif(not HOLDOUT, reason="../shared/data is absent")
DEMAND_FOLDER = Path(os.environ.get("FASTES_DEMAND", SHARED / "demand"))
DEMAND = json.loads((DEMAND_FOLDER / "index.json").read_text()) if DEMAND_FOLDER.is_dir() else {}
needs_demand = pytest.mark.skipif(not DEMAND, reason=f"{DEMAND_FOLDER} is absent")


def seasonal(length, period, seed=0):
    """A positive series with a wandering level, a trend, a season and noise."""
    random, t = np.random.default_rng(seed), np.arange(length)
    level = 100 * np.exp(random.normal(0, 0.12 / length**0.5, length).cumsum()) + 60 * t / length
    return level * (1 + 0.15 * np.sin(2 * np.pi * t / period) + random.normal(0, 0.02, length))


def shops(count, days, horizon):
    """Daily sales with a price, a promotion, the weather and a department; and the plan for the days after them."""
    random, dates = np.random.default_rng(0), pd.date_range("2021", periods=days + horizon)
    shape, weeks = (count, len(dates)), np.arange(len(dates)) // 7
    year = np.sin(2 * np.pi * dates.day_of_year.to_numpy() / 365)
    price = random.uniform(4, 6, (count, weeks[-1] + 1)).round(2)[:, weeks]
    promotion, warmth = random.random(shape) < 0.1, 10 * year + random.normal(12, 3, shape)
    by_date = (1 + 0.2 * year) * (1 + 0.3 * (dates.day_of_week >= 5)) * (1 + (dates.strftime("%m-%d") == "07-04"))
    mean = random.lognormal(1.5, 1, (count, 1)) * by_date * (5 / price) ** 2 * (1 + 0.5 * promotion)
    drivers = {"price": price, "promotion": promotion, "warmth": warmth}

    def table(steps, **columns):
        ids = np.arange(count).repeat(len(dates[steps]))
        columns = {name: values[:, steps].ravel() for name, values in columns.items()}
        return pd.DataFrame({"unique_id": ids, "ds": np.tile(dates[steps], count), **columns}, copy=False)

    sales = table(slice(days), y=random.poisson(mean).astype(float), **drivers)
    sales["department"] = pd.Categorical.from_codes(sales.unique_id % 50, [f"D{k}" for k in range(50)])
    return sales, table(slice(days, None), **drivers)


def demand(name):
    """A demand set's history up to its last cutoff, and its plan, for the series that have both."""
    spec = DEMAND[name]
    table = pd.read_parquet(DEMAND_FOLDER / spec["file"])
    dates, cutoff = table.ds.drop_duplicates().sort_values(), pd.Timestamp(spec["cutoffs"][-1])
    history = table[table.ds.isin(dates[dates <= cutoff].tail(spec.get("history", len(dates))))]
    plan = table[table.ds.isin(dates[dates > cutoff].head(spec["horizon"]))].drop(columns="y")
    planned = plan.unique_id.value_counts() == spec["horizon"]
    ids = planned.index[planned].intersection(history.unique_id[history.y.notna()].unique())
    return history[history.unique_id.isin(ids)], plan[plan.unique_id.isin(ids)]


def holdout(name):
    return (pd.read_csv(SHARED / "holdout" / f"{name}_{part}.csv.gz") for part in ("train", "test"))


def sample(table, count):
    """Evenly spaced series for a slow peer, and what to multiply its time by."""
    ids = table.unique_id.unique()
    chosen = ids[np.unique(np.linspace(0, len(ids) - 1, count).astype(int))]
    return table[table.unique_id.isin(chosen)].reset_index(drop=True), len(ids) / len(chosen)
