"""Every verb through every interface, small and large, beside its fastest peer; and how its cost grows with the data.

A peer gets the data in the form that suits it best, and must sort it if the rows are shuffled. Peers that work series
by series are timed on a sample, and the slow ones on the head of a long series; their times are then scaled up.
"""

import re
import tracemalloc
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inputs import sample, seasonal
from timing import best_time, shown, times
from verbs import MODELS, VERBS, Job, long

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
PEER_POINTS = 5000
PANELS = "long", "string ids", "wide", "Polars", "messy"
CASES = [
    *(f"{size} points, {form}" for size in ("48", "1M") for form in ("array", "Series")),
    *(f"{size} series, {form}" for size in ("1k", "100k") for form in PANELS),
]


@cache
def prepared(case):
    """The job as fastes gets it, and as its peer does."""
    size, form = case.split(", ")
    count = int(size.split()[0].replace("k", "000").replace("M", "000000"))
    if "points" in size:
        period, freq = (168, "h") if count > 1000 else (12, "MS")
        series = pd.Series(seasonal(count, period), pd.date_range("1990", periods=count, freq=freq))
        return Job(series.to_numpy() if form == "array" else series, period), Job(series, period)
    table, random = fastes.datasets.skus(count, 96), np.random.default_rng(0)
    table = table.astype({"unique_id": str}) if form == "string ids" else table
    table = table.assign(ds=np.tile(pd.date_range("2015", periods=96, freq="MS"), count), y=table.y + 1.0)
    if form == "messy":  # Ragged, shuffled, and with missing values.
        table = table[np.tile(np.arange(96), count) >= random.integers(0, 40, count).repeat(96)]
        table = table.sample(frac=1, random_state=0, ignore_index=True)
        table = table.assign(y=table.y.mask(random.random(len(table)) < 0.01))
    forms = {
        "wide": lambda: table.pivot(index="ds", columns="unique_id", values="y"),
        "Polars": lambda: pl.from_pandas(table),
    }
    return Job(forms.get(form, lambda: table)(), 12), Job(table, 12, form == "messy")


def ready(function, name, job):
    job = job._replace(made=VERBS[name].prepare(job))
    return lambda: function(job)


def our_call(name, case):
    return ready(VERBS[name].ours, name, prepared(case)[0])


@cache
def peer_time(name, case):
    verb, job, factor = VERBS[name], prepared(case)[1], 1
    if verb.sample:
        some, factor = sample(long(job.data), verb.sample)
        if verb.sample == 10 and len(some) > PEER_POINTS:
            some, factor = some.head(PEER_POINTS), len(some) / PEER_POINTS
        job = job._replace(data=some.sort_values(["unique_id", "ds"]).ffill().bfill())  # These take no missing values.
    call = ready(verb.theirs, name, job)
    return best_time(call) * factor


@pytest.mark.parametrize("name", VERBS)
@pytest.mark.parametrize("case", CASES)
def test_interface(case, name, ours, row):
    size, form = case.split(", ")
    if name == "aggregate" and form == "array":
        pytest.skip("An array has no dates to aggregate.")
    if name in MODELS.keys() - {"forecast", "ses"} and size == "100k series" and form != "long":
        pytest.skip("Reading is under a tenth of this verb's time, so one form of the largest table will do.")
    our_call(name, "48 points, Series")()
    slow = peer_time(name, re.sub("wide|Polars", "long", case).replace("array", "Series"))
    seconds = ours(our_call(name, case))
    cell = {form: f"{shown(seconds)}, {times(slow / seconds)}"}
    row(f"Every verb: time, and ratio to its peer, on {size}", verb=f"{name} / {VERBS[name].peer}", **cell)


def peak_memory(call):
    """Kernels allocate nothing, so every array is one that Python traces."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("name", VERBS)
@pytest.mark.parametrize("step", ["1k to 10k series", "10k to 100k series", "100k to 1M series", "100k to 1M points"])
def test_growth(step, name, row):
    small, _, large, what = step.split()
    if name in MODELS and what == "series" and small != "1k":
        pytest.skip("Models work series by series, and so many would take minutes.")
    small, large = (
        our_call(name, f"{size} {what}, {'long' if what == 'series' else 'Series'}") for size in (small, large)
    )
    small()
    memory = peak_memory(large) / peak_memory(small)  # First, so that the timed runs find their pages mapped.
    growth = [f"{ratio:.1f}x" for ratio in (best_time(large) / best_time(small), memory)]
    row("Ten times the input: growth of time, and of memory", verb=name, **{step: ", ".join(growth)})
