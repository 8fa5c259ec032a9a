"""Decide how each column enters: as a flag, an elasticity, a plain number or a category. A pool decides together."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Records
from fastes.effects.layout import NUMBER
from fastes.effects.survey import SURVEY, count_categories, survey_numbers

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
def sum_by_pool(seen: Records, pools: Ints, count: int) -> dict[str, np.ndarray]:
    """What decides how a column enters: for each pool, sums over its series that have the column."""
    votes = {
        "members": np.ones(len(seen)),
        "no_flags": seen["zeros"] + seen["ones"] < seen["known"],
        "prices": (seen["lowest"] > 0) & (seen["highest"] < LOG_RANGE * seen["lowest"]),
        "varying": seen["highest"] > seen["lowest"],
        "negative": seen["lowest"] < 0,
        "log_variance": np.nan_to_num(seen["variance"] / seen["mean"] ** 2, posinf=0),
        **{name: seen[name] for name in ("variance", "known", "zeros", "ones")},
    }
    for state, (sales, missed) in enumerate(_sales_by_state(seen)):
        votes |= {f"sales_at_{state}": sales, f"missed_at_{state}": missed}
    has_column = seen["known"] > 0
    return {name: np.bincount(pools, np.where(has_column, each, 0), count) for name, each in votes.items()}


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def describe_number(seen: Records, pools: Ints, sums: dict[str, Floats]) -> Records:
    """A `NUMBER` for each series. Without pooling, each series has a pool of its own."""
    pooled, number = {name: each[pools] for name, each in sums.items()}, np.zeros(len(seen), NUMBER)
    members, is_flag = np.maximum(pooled["members"], 1), pooled["no_flags"] == 0
    in_logs = ~is_flag & (pooled["prices"] > PRICE_SHARE * members)

    mean, lowest, highest = (np.where(in_logs, np.log(seen[key]), seen[key]) for key in ("mean", "lowest", "highest"))
    variances = np.where(in_logs, pooled["log_variance"], pooled["variance"])
    scales = np.where(is_flag, 1, 2 * np.sqrt(variances / members))
    varies = (pooled["varying"] > 0) & (scales > 0) & (scales < np.inf)
    usable = varies & (is_flag | np.isfinite(mean))
    number["in_logs"], number["is_flag"], number["scale"] = in_logs & usable, is_flag, np.where(usable, scales, np.inf)

    mostly_on = pooled["ones"] > MOSTLY_ON * pooled["zeros"]
    often_zero = (pooled["negative"] == 0) & (pooled["zeros"] > OFTEN_ZERO * pooled["known"])
    number["usual"] = np.select([~usable, is_flag, often_zero & ~in_logs], [0, mostly_on, 0], mean)
    lowest = np.fmax(lowest, mean - FARTHEST * scales) - BEYOND * scales
    highest = np.fmin(highest, mean + FARTHEST * scales) + BEYOND * scales
    number["lowest"] = np.where(usable & ~is_flag, lowest, 0)
    number["highest"] = np.select([~usable, is_flag], [0, 1], highest)
    number["before"] = np.where(in_logs & ~(seen["first"] > 0), seen["mean"], np.nan_to_num(seen["first"]))
    _mark_closures(number, seen, pooled)
    return number


def _mark_closures(number: Records, seen: Records, pooled: dict[str, Floats]) -> None:
    """A flag's value means closed if nothing sold under it, on rows enough for the series or its pool to tell."""
    number["closed"] = np.nan
    for state, (sales, missed) in enumerate(_sales_by_state(seen)):
        pool_shows = (pooled[f"sales_at_{state}"] == 0) & (pooled[f"missed_at_{state}"] >= CLOSED_SALES)
        closed = number["is_flag"] & (sales == 0) & ((missed >= CLOSED_SALES) | pool_shows)
        number["closed"][closed], number["usual"][closed], number["scale"][closed] = state, 1 - state, np.inf


def _sales_by_state(seen: Records) -> list[tuple[Floats, Floats]]:
    """Where a flag is 0, then 1: the rows with a sale, and how many the other rows would lead one to expect."""
    states = (seen["zeros"], seen["sales_at_zero"]), (seen["ones"], seen["sales"] - seen["sales_at_zero"])
    return [(sales, np.nan_to_num(rows * (seen["sales"] - sales) / (seen["known"] - rows))) for rows, sales in states]


class CategoryCounts(NamedTuple):
    labels: pd.Index
    rows: Ints  # By pool and label. A last column counts the rows that have none.

    @classmethod
    def of(cls, codes: Floats, offsets: Ints, labels: pd.Index, pools: Ints, count: int) -> "CategoryCounts":
        by_series, by_pool = (np.zeros((size, len(labels) + 1), np.int64) for size in (len(pools), count))
        count_categories(codes, offsets, counts=by_series)
        np.add.at(by_pool, pools, by_series)
        return cls(labels, by_pool)

    @classmethod
    def join(cls, parts: "list[CategoryCounts]") -> "CategoryCounts":
        labels = parts[0].labels.append([each.labels for each in parts[1:]]).unique()
        labels = labels[np.argsort(labels.astype(str), kind="stable")]
        rows = np.zeros((len(parts[0].rows), len(labels) + 1), np.int64)
        for each in parts:
            rows[:, np.append(labels.get_indexer(each.labels), -1)] += each.rows
        return cls(labels, rows)

    def commonest(self, labels: pd.Index) -> Floats:
        """Each pool's usual category, which has no effect, as a code of `labels`. The code after the last is none."""
        return np.append(labels.get_indexer(self.labels), len(labels))[self.rows.argmax(axis=1)].astype(float)
