"""Orders: their time and memory beside the forecast's, and the service and stock that they reach on real demand."""

import json

import pandas as pd
import pytest
from inputs import DEMAND, DEMAND_FOLDER, needs_demand, sample
from memory import gigabytes, python
from timing import shown, times

import fastes

pytestmark = pytest.mark.filterwarnings("ignore")
TARGETS = {"service": {"service": 0.95}, "costs": {"holding_cost": 0.2, "shortage_cost": 1}}
# Each set's steps that are scored, and the lead time.
REPLAYS = {"groceries": (26, 2), "orange_juice": (52, 2), "m5_foods": (91, 3), "spare_parts": (36, 2)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("weeks", [52, 156])
def test_100_000_items(weeks, target, row):
    """Memory is the peak above the data's, which for the orders includes the forecast that they are read from."""
    script = f"""
        import json, time, pandas as pd, fastes
        from memory import reset_peak, resident
        for count in 200, 100_000:
            data, found = fastes.datasets.skus(count, {weeks}), []
            items = pd.DataFrame(dict(unique_id=data.unique_id.unique(), on_hand=50, lead_time=2, **{TARGETS[target]}))
            reset_peak()
            before, started = resident("VmRSS"), time.perf_counter()
            result = fastes.forecast(data, 13)
            found += time.perf_counter() - started, resident("VmHWM") - before
            started, orders = time.perf_counter(), result.orders(items)
            found += time.perf_counter() - started, resident("VmHWM") - before
        assert orders.equals(result.orders(items, n_jobs=1))
        print(json.dumps(found))
    """
    seconds, size, own_seconds, own_size = json.loads(python(script))
    row(
        "Orders for 100,000 items, two cores",
        case=f"{weeks} weeks, {target}",
        forecast=f"{shown(seconds)}, {gigabytes(size)}",
        orders=f"{shown(own_seconds)}, {gigabytes(own_size)}",
        ratio=f"{times(own_seconds / seconds)}, {times(own_size / size)}",
    )


@needs_demand
@pytest.mark.parametrize("level", [0.9, 0.95])
@pytest.mark.parametrize("target", ["service", "fill_rate"])
@pytest.mark.parametrize("name", REPLAYS)
def test_targets_on_real_demand(name, target, level, row):
    spec, (steps, lead_time) = DEMAND[name], REPLAYS[name]
    data, _ = sample(pd.read_parquet(DEMAND_FOLDER / spec["file"]), 500)
    items = pd.DataFrame({"unique_id": data.unique_id.unique(), "lead_time": lead_time, target: level})
    drivers = {option: spec[option] for option in ("regressors", "holidays", "pool") if spec[option]}
    sums = fastes.backtest_orders(data, items, steps, **drivers).mean(numeric_only=True)

    def reached(prefix):
        return sums[f"{prefix}service"] if target == "service" else 1 - sums[f"{prefix}shortage"] / sums.demand

    row(
        "Orders on real demand",
        case=f"{name}, {target.replace('_', ' ')} {level:.0%}",
        reached=f"{reached(''):.1%}",
        the_textbook_reaches=f"{reached('textbook_'):.1%}",
        stock_over_the_matched_textbook=f"{sums.stock / sums.matched_stock:.2f}",
    )
