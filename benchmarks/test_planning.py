"""What a planner waits for, beside the forecast itself: through each interface, at three sizes."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inputs import seasonal
from memory import command
from timing import best_time, once, shown

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
HORIZON, MONTHS = 12, 60
SIZES = 100, 10_000, 100_000
LEVELS = ["family", "store"]
CASES = ["an array", "a Series", *(f"{count:,} series" for count in SIZES), "10,000, Polars"]


@cache
def export(count):
    """Monthly sales with text ids, of which a few have died, are new or have a spike."""
    table, random = fastes.datasets.skus(count, MONTHS), np.random.default_rng(0)
    number, month = np.arange(count).repeat(MONTHS), np.tile(np.arange(MONTHS), count)
    table["ds"] = pd.date_range("2021", periods=MONTHS, freq="MS")[month]
    table["y"] *= np.where(random.random(len(table)) < 0.001, 8, 1) * ((number % 40 != 1) | (month < 45))
    for name, groups in ("family", number // 50), ("store", number % 20):
        table[name] = np.array([f"{name} {k}" for k in range(groups.max() + 1)], object)[groups]
    return table[(number % 40 != 2) | (month > 50)].astype({"unique_id": str})


@cache
def months(case):
    """Last month's data, and this month's."""
    if case.startswith("a"):
        series = pd.Series(seasonal(MONTHS, 12), pd.date_range("2021", periods=MONTHS, freq="MS"))
        data = series.to_numpy() if "array" in case else series
        return data[:-1], data
    table = export(int(case.split()[0].replace(",", "")))
    both = table[table.ds < table.ds.max()], table
    return tuple(map(pl.from_pandas, both)) if "Polars" in case else both


CALLS = {
    "forecast": None,
    "with a hierarchy": None,
    "total(by=)": lambda result, earlier, data, folder: result.total(by="family", every=1),
    "exceptions": lambda result, earlier, data, folder: result.exceptions(earlier),
    "accuracy": lambda result, earlier, data, folder: fastes.accuracy(earlier, data, by="lag"),
    "HTML report": lambda result, earlier, data, folder: result.report(folder / "plan.html"),
    "workbook": lambda result, earlier, data, folder: result.report(folder / "plan.xlsx"),
    "Fit.update": None,
}


def seconds_for(name, case, folder):
    before, data = months(case)
    options = {"period": 12} if "array" in case else {}
    if name == "Fit.update":
        fit = fastes.ses(before)
        return best_time(lambda: fit.update(data[-1:] if "array" in case else data))
    if CALLS[name] is None:
        return best_time(
            lambda: fastes.forecast(data, HORIZON, hierarchy=LEVELS if "hier" in name else None, **options)
        )
    earlier, times = fastes.forecast(before, HORIZON, **options), []
    while len(times) < 3 and sum(times) < 2:  # A result keeps some of its work, so each run gets a fresh one.
        result = fastes.forecast(data, HORIZON, **options)
        times.append(once(lambda result=result: CALLS[name](result, earlier, data, folder)))
    return min(times)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", CALLS)
def test_planning_in_python(name, case, tmp_path, row):
    if (case.startswith("a") and name in ("with a hierarchy", "total(by=)")) or (name, case) == ("accuracy", CASES[0]):
        pytest.skip("One series has no sums, and an array no dates to match.")
    seconds_for(name, "100 series", tmp_path)
    row("Planning in Python, two cores", call=name, **{case: shown(seconds_for(name, case, tmp_path))})


FORECAST = f"forecast now.csv --horizon {HORIZON}"
COMMANDS = {
    "forecast": f"{FORECAST} -o out.csv",
    "--hierarchy": f"{FORECAST} -o out.csv --hierarchy family --hierarchy store",
    "--by": f"{FORECAST} -o out.csv --by family",
    "--exceptions --previous": f"{FORECAST} -o out.csv --exceptions review.csv --previous earlier.csv",
    "--report": f"{FORECAST} -o out.csv --report plan.html",
    "--layout planner": f"{FORECAST} -o plan.xlsx --layout planner",
    "accuracy, of a CSV file": "accuracy earlier.csv now.csv --by family,lag -o out.csv",
    "accuracy, of a workbook": "accuracy earlier.xlsx now.csv --by family,lag -o out.csv",
}


@pytest.mark.parametrize("count", SIZES)
def test_planning_by_commands(count, tmp_path, monkeypatch, row):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("before", "now"), months(f"{count:,} series"), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    command("forecast", "before.csv", f"--horizon={HORIZON}", "-o", "earlier.csv", "--report", "earlier.xlsx")
    for name, line in COMMANDS.items():
        seconds = best_time(lambda line=line: command(*line.split()))
        row("Planning by commands, two cores", command=name, **{f"{count:,} series": shown(seconds)})
