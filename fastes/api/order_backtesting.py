"""`backtest_orders`: what ordering from the forecast would have achieved."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.api.calls import is_partitioned, takes_options
from fastes.api.specification import Specification, unpack_method
from fastes.base.arguments import Data, Table
from fastes.base.arrays import Floats, Ints
from fastes.base.checks import LONGEST_HORIZON, as_horizon, check_size, whole_number
from fastes.base.errors import invalid
from fastes.data.panel import Panel, label_rows
from fastes.effects.wrapping import before_held_out
from fastes.orders.items import Items, usual_horizon
from fastes.orders.replay import Replay
from fastes.results.postprocessing import Prediction

UNUSED = "future", "level", "quantiles"


@takes_options(Specification, without=UNUSED)
def backtest_orders(
    data: Data, items: Table, steps: int, review: int = 1, *, horizon: int | None = None, **options: Any
) -> pd.DataFrame:
    """Order at every review of the past, from what was known then, and report the service, stock and cost reached.

    Missing and excluded steps are not scored. Sales that were capped by stock are scored as they stand.

    Parameters
    ----------
    data : table
        The sales, as in `forecast`. They must be in memory.
    items : table
        As in `Forecast.orders`. `on_hand` is not used: an item starts with the level that its rule orders up to.
    steps : int
        The last steps of each series, which are scored. Ordering begins a lead time before them.
    review : int, default 1
        The steps between orders.
    horizon : int, optional
        Of each forecast. By default the longest lead time and the review, and ten steps more if costs are a target.

    Other Parameters
    ----------------
    **options : optional
        As in `forecast`: `method`, `params`, `period`, `calendar`, `hierarchy`, `lower`, `upper`, `window`, `weights`,
        `ar`, `censored`, `lifecycle`, `regressors`, `holidays`, `events`, `exclude`, `pool`, `id_col`, `time_col`,
        `target_col`, `gaps`, `n_jobs`.

    Returns
    -------
    DataFrame
        A row for each item, with its ids and:

        - `steps`, `demand`: the steps that were scored, and the demand in them.
        - `service`: the share of reviews with no shortage.
        - `fill_rate`, `shortage`: the share of demand that was met from stock, and the units that were not.
        - `stock`, `cost`: the mean stock at the end of a step, and the total cost if the item has costs.
        - `textbook_service` and so on: the same for the forecast plus a normal safety stock.
        - `matched_stock`: that rule's stock when its safety factor is moved until all the items together get the same
          service, weighted by their forecast volumes; or, for those with a `fill_rate`, the same shortage.
        - `status`, `reason`: `"ok"`, or `"failed"` and why.

    Examples
    --------
    >>> sales = fastes.datasets.skus(20)
    >>> items = pd.DataFrame({"unique_id": sales.unique_id.unique(), "lead_time": 2, "service": 0.95})
    >>> reached = fastes.backtest_orders(sales, items, steps=26, method="ses")
    >>> reached[["service", "fill_rate"]].mean().round(2).to_dict()
    {'service': 0.95, 'fill_rate': 0.99}
    """
    if given := [name for name in UNUSED if name in options]:
        raise TypeError(f"There is no argument {given[0]!r}. See help() on the function for those it takes.")
    if is_partitioned(data):
        raise invalid("data", "must be in memory to backtest orders. Compute it, or a sample of its series.")
    options = unpack_method(options) | dict.fromkeys(UNUSED)
    spec = Specification(**options)
    review = whole_number("review", review, most=LONGEST_HORIZON)
    steps = whole_number("steps", steps, least=review)
    panel = spec.read(data, spec.reading(data, 1, spec.hierarchy_levels))
    listed = Items.of(items, panel, needs_stock=False)
    listed.failures.require_any()
    horizon = usual_horizon(items, review) if horizon is None else as_horizon(horizon)
    listed.require_horizon(horizon, review)

    chosen, cycles = np.flatnonzero(listed.failures.ok), max(min(steps, int(panel.lengths.max())) // review, 1)
    series, terms = listed.series[chosen], listed.terms[chosen]
    span = cycles * review + int(terms["lead_time"].max())
    check_size("The backtest", 12 * len(chosen) * span, "Use fewer steps or items.")

    def predict(held_out: int) -> Prediction | None:
        train = before_held_out(panel, np.minimum(held_out, panel.lengths))
        if not train.failures.ok.any():
            return None
        return spec.predict(train, min(horizon, held_out) if spec.drivers.regressors else horizon)

    found = Replay(series, terms, review, cycles, _last_values(panel, spec, series, span)).run(predict, spec.n_jobs)
    message = "has no step with known demand that an order could cover. It needs more history, or a shorter lead time."
    listed.failures.add(chosen[found["steps"] == 0], message)
    listed.failures.report()
    columns = {name: np.full(len(listed.series), np.nan) for name in found}
    for name, column in columns.items():
        column[chosen] = np.where(found["steps"] > 0, found[name], np.nan)
    return label_rows(listed.failures.ids, columns | listed.failures.status_columns())


def _last_values(panel: Panel, spec: Specification, series: Ints, count: int) -> Floats:
    """By series and step. An excluded row is not known, and nor is one before the series' first."""
    if spec.exclude is not None:
        panel = replace(panel, values=np.where(np.abs(panel.past_column(spec.exclude)) > 0, np.nan, panel.values))
    rows = panel.offsets[series + 1, None] + np.arange(-count, 0)
    return np.where(rows >= panel.offsets[series, None], panel.values[rows.clip(0)], np.nan)
