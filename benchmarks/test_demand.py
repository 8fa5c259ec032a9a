"""Forecasts with drivers: the time per series beside Chronos-2, and the time and memory of a large panel.

The sets are those of index.json in ../shared/data/demand, or in the folder that FASTES_DEMAND names. Chronos-2 needs
the extra `chronos`.
"""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import pytest
from inputs import DEMAND, demand, needs_demand, sample, shops
from memory import reset_peak, resident
from peers import chronos, chronos_inputs
from timing import best_time, once, shown, times

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
QUANTILES = [k / 10 for k in range(1, 10)]
PEER_SECONDS, FEWEST_PEER_SERIES = 2.5, 6
PEER_CONTEXT = 1100  # Points. Chronos-2 could take 8,192, and would be slower.


def forecast(history, plan, spec):
    options = {name: spec[name] for name in ("holidays", "pool") if spec[name]}
    if spec["regressors"]:
        options |= {"regressors": spec["regressors"], "future": plan}
    return fastes.forecast(history, spec["horizon"], level=None, quantiles=QUANTILES, n_jobs=1, **options).table


def chronos_time(pipeline, history, plan, spec):
    """Per series, in one batch or one at a time, whichever is faster. Making its inputs is not counted."""

    def sampled(count):
        return chronos_inputs(sample(history, count)[0], plan, spec, PEER_CONTEXT)

    def predict(batch):
        quantiles, _ = pipeline.predict_quantiles(batch, spec["horizon"], QUANTILES)
        assert all(each.isfinite().all() for each in quantiles)

    first = sampled(1)
    predict(first)
    inputs = sampled(max(int(PEER_SECONDS / once(lambda: predict(first))), FEWEST_PEER_SERIES))
    together, apart = once(lambda: predict(inputs)), sum(once(lambda each=each: predict([each])) for each in inputs)
    return min(together, apart) / len(inputs)


@pytest.fixture(scope="module")
def pipeline():
    return chronos()


@pytest.fixture(scope="module")
def ratios():
    return []


@needs_demand
@pytest.mark.parametrize("name", DEMAND)
def test_speed_beside_chronos(name, pipeline, ratios, row):
    """Nine quantiles from each set's last cutoff, with the same regressors. Chronos-2 gets the holidays as a flag.

    fastes forecasts every series from its whole history, table to table. To keep the run to a few minutes, Chronos-2
    forecasts a sample, from the last `PEER_CONTEXT` points: as many evenly spaced series as take `PEER_SECONDS`.
    """
    spec, (history, plan) = DEMAND[name], demand(name)
    count = history.unique_id.nunique()
    assert np.isfinite(forecast(history, plan, spec).forecast).all()
    ours = best_time(lambda: forecast(history, plan, spec)) / count
    theirs = chronos_time(pipeline, history, plan, spec)
    ratios.append(theirs / ours)
    title = "Drivers: time per series, one core"
    row(title, set=name, series=f"{count:,}", fastes=shown(ours), Chronos_2=shown(theirs), ratio=times(ratios[-1]))
    if len(ratios) == len(DEMAND):
        row(title, set="geometric mean", ratio=times(geometric_mean(ratios)))


def forecast_shops(count):
    """Seconds, then bytes: the tables in and out, and the peak of the whole process, which holds them. Linux only."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    drivers = {"regressors": ["price", "promotion", "warmth"], "holidays": "US", "pool": "department"}
    for size in 100, count:  # The first loads the kernels.
        sales, plan = shops(size, 3 * 365, 28)
        reset_peak()
        started = perf_counter()
        table = fastes.forecast(sales, 28, future=plan, n_jobs=2, **drivers).table
        seconds, peak = perf_counter() - started, resident("VmHWM")
    assert table.forecast.count() == len(plan)
    return seconds, sum(each.memory_usage().sum() for each in (sales, plan, table)), peak


@pytest.mark.parametrize("count", [10_000, 100_000], ids=["small", "large"])
def test_scale_with_drivers(count, row):
    """The large panel should take under a minute, in under three times the tables' memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, tables, peak = process.submit(forecast_shops, count).result()
    row(
        "Drivers: three years of days with holidays, three regressors and a pool, two cores",
        series=f"{count:,}",
        time=shown(seconds),
        per_series=shown(seconds / count),
        input_and_output=f"{tables / 1e9:.2f} GB",
        process_peak=f"{peak / 1e9:.2f} GB",
        ratio=f"{peak / tables:.2f}x",
    )
