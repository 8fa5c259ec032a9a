"""Orders from a forecast's distribution. They are read from the scenarios that its totals are read from.

Every item meets the same scenarios' shocks, so its order depends on nothing but its own forecast and terms. Only a few
items' scenarios exist at a time.
"""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from fastes.base import parallel
from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, Mask, Records, offsets_of
from fastes.base.checks import LONGEST_HORIZON, whole_number
from fastes.data.calendars.times import as_times
from fastes.data.failures import first_reason
from fastes.data.panel import label_rows
from fastes.jit.exponentials import ROUNDER
from fastes.jit.lanes import WIDTH, aligned_zeros
from fastes.orders.items import Items
from fastes.orders.policy import OUTCOME, Workspace, choose_orders
from fastes.results.forecast_tables import ForecastTables
from fastes.results.postprocessing import Limited
from fastes.results.review.histories import Histories
from fastes.results.scenarios import KNOTS, SCENARIOS, nearest_wander, step_scenarios

STEPS_AT_ONCE = 128  # Their scenarios then stay in the cache.
WORK_PER_STEP = 12_000  # In the units of `parallel`.
MOST_PACKS = 2.0**50  # Not far beyond this, floats skip whole numbers.
OVERDUE = "It has an arrival whose date has passed, which was counted for the first step. Check that it is to come."
TOO_FEW = "It has only one or two values, so its order is a guess. Say what item it is like, in a lifecycle."
DEAD = "It has stopped selling. Check that it is still to be stocked."
LEFT_OVER = "Its minimum order is more than it will sell before it ends."
BEHIND = "Its rows end before the others', and its lead time counts from there. Check that its data is whole."


def orders_table(
    result: ForecastTables, table: Table, arrivals: Table | None, review: int, n_jobs: int | None
) -> pd.DataFrame:
    """See `Forecast.orders`."""
    panel, distribution = result.panel, result.prediction.distribution
    review, horizon = whole_number("review", review, most=LONGEST_HORIZON), distribution.mean.shape[1]
    items = Items.of(table, panel)
    items.require_horizon(horizon, review)
    due, is_overdue = items.place_arrivals(arrivals, panel, horizon)
    chosen, outcomes = np.flatnonzero(items.failures.ok), np.full(len(due), np.nan, OUTCOME)
    outcomes[chosen] = find_orders(distribution, items.series[chosen], items.terms[chosen], due[chosen], review, n_jobs)
    items.failures.add(items.failures.among(np.isnan(outcomes["order"])), "has no intervals. Use another method.")
    items.failures.report()

    series = items.series[chosen := np.flatnonzero(items.failures.ok)]
    calendar, origins, ones = panel.calendar[series], panel.lengths[series], np.ones_like(series)
    arrives = pd.Series(calendar.dates(origins + items.terms["lead_time"][chosen], ones), chosen)
    arrives = arrives.astype("Int64") if arrives.dtype.kind == "i" and len(chosen) < len(due) else arrives
    lasts, is_behind = as_times(calendar.dates(origins, ones), None).utc, np.zeros(len(due), bool)
    is_behind[chosen] = lasts <= np.median(as_times(calendar.dates(origins - 1, ones), None).utc)
    columns = {"order": outcomes["order"].copy(), "arrives": arrives.reindex(range(len(due))).array}
    columns |= {name: outcomes[name].copy() for name in OUTCOME.fields or () if name != "order"}
    is_ordered, summary = outcomes["order"] > 0, result.summary
    doubts = first_reason(
        (is_ordered & is_behind, BEHIND),
        (is_overdue, OVERDUE),
        (is_ordered & _will_be_left_over(result, items), LEFT_OVER),
        (is_ordered & (panel.counts() <= 2)[items.series], TOO_FEW),
        (is_ordered & _are_dead(result, items.series[is_ordered])[items.series], DEAD),
    )
    of_forecasts = summary["reason"].where(summary["status"] == "doubtful", "").to_numpy(object)
    doubts = np.where(doubts == "", of_forecasts[items.series], doubts)
    return label_rows(items.failures.ids, columns | items.failures.status_columns(doubts=doubts))


def _will_be_left_over(result: ForecastTables, items: Items) -> Mask:
    """By item: its lifecycle ends within the horizon, with less than its minimum order to sell after the lead time."""
    means = result.prediction.distribution.mean[items.series]
    ends = np.broadcast_to(result.prediction.fitted.in_transition(result.horizon), len(result.panel))[items.series]
    to_sell = means.sum(axis=1, where=np.arange(means.shape[1]) >= items.terms["lead_time"][:, None])
    return ends & (means[:, -1] == 0) & (items.terms["minimum"] > to_sell)


@np.errstate(all="ignore")
def _are_dead(result: ForecastTables, ordered: Ints) -> Mask:
    """By series, as in the exceptions. A fill rate asks for stock however unlikely any demand is."""
    panel, fitted = result.panel, result.prediction.fitted
    if not (panel.values[panel.offsets[ordered + 1] - 1] == 0).any():
        return np.zeros(len(panel), bool)
    signs = Histories.of(panel, fitted.explained(), result.period).signs(np.empty(0, bool))
    return signs["is_dead"] & ~fitted.in_transition(result.horizon)


def find_orders(
    distribution: Limited, series: Ints, terms: Records, due: Floats, review: int, n_jobs: int | None
) -> Records:
    """The outcome for each of these series; NaN if its distribution has any. `due` is by item and step."""
    if not distribution.has_spread:
        raise ValueError("A function gives no distribution to order from. Use a named method.")
    knots, rounding = distribution.unrounded.quantiles(KNOTS), np.where(distribution.whole, ROUNDER, 0.0)
    np.maximum(knots, 0, out=knots)  # Returns are not counted on.
    wander = nearest_wander(distribution.psi_weights) if distribution.wander is None else distribution.wander
    usable = np.flatnonzero(np.isfinite(knots[-1].sum(axis=1) + wander.sum(axis=1))[series])
    has_target = terms["service"] + terms["fill_rate"] > 0
    steps = np.where(has_target, terms["lead_time"] + review, knots.shape[-1])  # Stock may be held beyond the review.

    runs = [usable[a:b] for a, b in parallel.split_work(WORK_PER_STEP * steps[usable]) if b > a]
    tasks = (
        partial(_task, knots[:, own], wander[own], rounding[own], steps[run], terms[run], due[run], review)
        for run in runs
        for own in [series[run]]
    )
    outcomes = np.full(len(series), np.nan, OUTCOME)
    for run, found in zip(runs, parallel.run_tasks(tasks, len(runs), WORK_PER_STEP * steps.sum(), n_jobs), strict=True):
        outcomes[run] = found
    return outcomes


def _task(
    knots: Floats, wander: Floats, rounding: Floats, steps: Ints, terms: Records, due: Floats, review: int
) -> Records:
    knots, offsets, horizon = np.ascontiguousarray(knots), offsets_of(steps), knots.shape[-1]
    peaks = (np.ceil(knots[-1]) * (np.arange(horizon) < (terms["lead_time"] + review)[:, None])).sum(axis=1)
    peaks, terms = peaks - terms["on_hand"].clip(max=0), terms.copy()
    terms["pack"] = np.maximum(terms["pack"], peaks / MOST_PACKS)
    most_packs = np.ceil(peaks / terms["pack"])
    outcomes, space = np.empty(len(terms), OUTCOME), Workspace.of(SCENARIOS, horizon)
    room = aligned_zeros((STEPS_AT_ONCE + horizon) * SCENARIOS // WIDTH).reshape(-1, SCENARIOS)
    cuts = np.flatnonzero(np.diff(offsets[:-1] // STEPS_AT_ONCE, prepend=-1))
    for a, b in pairwise([*cuts.tolist(), len(terms)]):
        step_scenarios(knots, wander, rounding, np.arange(a, b), steps[a:b], room)
        given = offsets[a : b + 1] - offsets[a], due[a:b], terms[a:b], most_packs[a:b], review
        choose_orders(room, *given, outcomes=outcomes[a:b], space=space)
    return outcomes
