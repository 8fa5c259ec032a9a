"""Decide how each column enters: as a flag, an elasticity, a plain number or a category. A pool decides together."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask, Records
from fastes.compose.effects.layout import NUMBER
from fastes.compose.effects.survey import SURVEY, count_categories, survey_numbers

CLOSED_SALES = 5.0  # Sales that must have been missed under a flag before it means closed.
LOG_RANGE = (
    50.0  # A positive column whose highest is over this many times its lowest is no price, but a count or share.
)
BEYOND = 1.0  # Scales by which a number may pass its own past range, before it counts as no more.


def survey(values: Floats, column: Floats, offsets: Ints) -> Records:
    surveys = np.empty(len(offsets) - 1, SURVEY)
    survey_numbers(values, column, offsets, surveys=surveys)
    return surveys


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def describe_number(seen: Records, pools: Ints) -> Records:
    """A `NUMBER` for each series. Without a pool, each series has a number of its own in `pools`."""

    def pooled(values: Floats | Mask) -> Floats:
        return np.bincount(pools, np.where(seen["known"] > 0, values, 0)).astype(float)[pools]

    number, members = np.zeros(len(seen), NUMBER), np.maximum(pooled(np.ones(len(seen))), 1)
    is_flag = pooled(seen["zeros"] + seen["ones"] < seen["known"]) == 0
    is_price = (seen["lowest"] > 0) & (seen["highest"] < LOG_RANGE * seen["lowest"])
    in_logs = ~is_flag & (pooled(is_price) > 0.9 * members)
    mean, lowest, highest = (
        np.where(in_logs, np.log(seen[name]), seen[name]) for name in ("mean", "lowest", "highest")
    )
    variances = np.where(in_logs, np.nan_to_num(seen["variance"] / seen["mean"] ** 2, posinf=0), seen["variance"])
    scales = np.where(is_flag, 1, 2 * np.sqrt(pooled(variances) / members))
    usable = (pooled(seen["highest"] > seen["lowest"]) > 0) & (scales > 0) & (is_flag | np.isfinite(mean))

    mostly_on = is_flag & (pooled(seen["ones"]) > 4 * pooled(seen["zeros"]))
    rests_at_zero = is_flag | ~in_logs & (pooled(seen["lowest"] < 0) == 0) & (
        pooled(seen["zeros"]) > 0.1 * pooled(seen["known"])
    )
    number["in_logs"], number["is_flag"] = in_logs & usable, is_flag
    number["usual"] = np.where(usable, np.where(rests_at_zero, mostly_on, mean), 0)
    number["scale"] = np.where(usable, scales, np.inf)
    margins = np.where(is_flag, 0, BEYOND * scales)
    number["lowest"] = np.where(usable & ~is_flag, np.fmax(lowest, mean - 10 * scales) - margins, 0)
    number["highest"] = np.where(usable, np.where(is_flag, 1, np.fmin(highest, mean + 10 * scales) + margins), 0)
    number["before"] = np.where(in_logs & ~(seen["first"] > 0), seen["mean"], np.nan_to_num(seen["first"]))

    number["closed"] = np.nan
    states = {0: (seen["zeros"], seen["sales_at_zero"]), 1: (seen["ones"], seen["sales"] - seen["sales_at_zero"])}
    for state, (rows, sales) in states.items():
        missed = np.nan_to_num(rows * (seen["sales"] - sales) / (seen["known"] - rows))
        shown = (missed >= CLOSED_SALES) | (pooled(sales) == 0) & (pooled(missed) >= CLOSED_SALES)
        closed = is_flag & (sales == 0) & shown
        number["closed"][closed], number["usual"][closed], number["scale"][closed] = state, 1 - state, np.inf
    return number


def usual_categories(codes: Floats, offsets: Ints, size: int, pools: Ints) -> Floats:
    """The commonest code in each series' pool, which has no effect. It is `size` if most rows have none."""
    counts, totals = np.zeros((len(pools), size + 1), np.int64), np.zeros((pools.max() + 1, size + 1), np.int64)
    count_categories(codes, offsets, counts=counts)
    np.add.at(totals, pools, counts)
    return totals.argmax(axis=1)[pools].astype(float)
