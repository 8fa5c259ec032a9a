"""Decide how each column enters: as a flag, an elasticity, a plain number or a category. A pool decides together."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.compose.effects.layout import NUMBER
from fastes.compose.effects.survey import SURVEY, count_categories, survey_numbers
from fastes.data import whole

CLOSED_SALES = 5.0  # Sales that must have been missed under a flag before it means closed.
LOG_RANGE = 50.0  # A positive column with a wider ratio of highest to lowest is no price, but a count or a share.
PRICE_SHARE = 0.9  # Of a pool's series, in which a column must look like a price to be taken in logs.
MOSTLY_ON = 4.0  # A flag that is 1 so many times as often as 0 has no effect at 1.
OFTEN_ZERO = 0.1  # A number that is never negative, and 0 on this share of the rows, has no effect at 0.
FARTHEST = 10.0  # Scales from its mean at which a number's past range is cut short.
BEYOND = 1.0  # Scales by which a number may pass that range, before it counts as no more.


def survey(values: Floats, column: Floats, offsets: Ints) -> Records:
    surveys = np.empty(len(offsets) - 1, SURVEY)
    survey_numbers(values, column, offsets, surveys=surveys)
    return surveys


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def describe_number(seen: Records, pools: Ints, count: int = 0) -> Records:
    """A `NUMBER` for each series. Without a pool, each series has a number of its own in `pools`.

    `count` is the number of pools, where some have no series here.
    """
    pooled, number = partial(_pooled, seen, pools, count), np.zeros(len(seen), NUMBER)
    members = np.maximum(pooled(np.ones(len(seen))), 1)
    is_flag = pooled(seen["zeros"] + seen["ones"] < seen["known"]) == 0
    is_price = (seen["lowest"] > 0) & (seen["highest"] < LOG_RANGE * seen["lowest"])
    in_logs = ~is_flag & (pooled(is_price) > PRICE_SHARE * members)

    mean, lowest, highest = (np.where(in_logs, np.log(seen[key]), seen[key]) for key in ("mean", "lowest", "highest"))
    variances = np.where(in_logs, np.nan_to_num(seen["variance"] / seen["mean"] ** 2, posinf=0), seen["variance"])
    scales = np.where(is_flag, 1, 2 * np.sqrt(pooled(variances) / members))
    varies = (pooled(seen["highest"] > seen["lowest"]) > 0) & (scales > 0) & (scales < np.inf)
    usable = varies & (is_flag | np.isfinite(mean))
    number["in_logs"], number["is_flag"], number["scale"] = in_logs & usable, is_flag, np.where(usable, scales, np.inf)

    mostly_on = pooled(seen["ones"]) > MOSTLY_ON * pooled(seen["zeros"])
    often_zero = (pooled(seen["lowest"] < 0) == 0) & (pooled(seen["zeros"]) > OFTEN_ZERO * pooled(seen["known"]))
    number["usual"] = np.select([~usable, is_flag, often_zero & ~in_logs], [0, mostly_on, 0], mean)
    lowest = np.fmax(lowest, mean - FARTHEST * scales) - BEYOND * scales
    highest = np.fmin(highest, mean + FARTHEST * scales) + BEYOND * scales
    number["lowest"] = np.where(usable & ~is_flag, lowest, 0)
    number["highest"] = np.select([~usable, is_flag], [0, 1], highest)
    number["before"] = np.where(in_logs & ~(seen["first"] > 0), seen["mean"], np.nan_to_num(seen["first"]))
    _mark_closures(number, seen, pooled)
    return number


def _mark_closures(number: Records, seen: Records, pooled: Callable[[Floats], Floats]) -> None:
    """A flag's value means closed if nothing sold under it, on rows enough for the series or its pool to tell."""
    number["closed"] = np.nan
    states = {0: (seen["zeros"], seen["sales_at_zero"]), 1: (seen["ones"], seen["sales"] - seen["sales_at_zero"])}
    for state, (rows, sales) in states.items():
        missed = np.nan_to_num(rows * (seen["sales"] - sales) / (seen["known"] - rows))
        shown = (missed >= CLOSED_SALES) | (pooled(sales) == 0) & (pooled(missed) >= CLOSED_SALES)
        closed = number["is_flag"] & (sales == 0) & shown
        number["closed"][closed], number["usual"][closed], number["scale"][closed] = state, 1 - state, np.inf


def _pooled(seen: Records, pools: Ints, count: int, values: Floats | Mask) -> Floats:
    """For each series, the sum over those of its pool that have the column."""
    sums = np.bincount(pools, np.where(seen["known"] > 0, values, 0), count).astype(float)
    return whole.over_pools("survey", sums)[pools]


def usual_categories(codes: Floats, offsets: Ints, labels: pd.Index, pools: Ints, count: int) -> Floats:
    """The commonest code in each series' pool, which has no effect. It is no label's if most rows have none."""
    size = len(labels)
    counts, totals = np.zeros((len(pools), size + 1), np.int64), np.zeros((count, size + 1), np.int64)
    count_categories(codes, offsets, counts=counts)
    np.add.at(totals, pools, counts)
    if not whole.splits_pools():
        return totals.argmax(axis=1)[pools].astype(float)
    own = labels.astype(str)
    known = pd.Index(whole.union("categories", own), dtype=str)
    wide = np.zeros((count, len(known) + 1), np.int64)
    wide[:, np.append(known.get_indexer(own), -1)] = totals
    commonest = whole.over_pools("rows by category", wide).argmax(axis=1)
    return np.append(own.get_indexer(known), size)[commonest][pools].astype(float)
