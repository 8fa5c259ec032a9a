"""Place each series on a timeline and in a pool, numbered alike in every part of a table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, Records
from fastes.data.panel import Panel
from fastes.data.pools import Pools, join_labels, pool_labels
from fastes.effects.drivers import Drivers
from fastes.effects.holidays import regions_of
from fastes.effects.series import describe_series
from fastes.effects.timelines import Run, Timelines


class Axes(NamedTuple):
    """The labels of a table's pools, and the runs of dates that its series cover."""

    labels: pd.Index | None
    runs: frozenset[Run]

    @classmethod
    def of(cls, panel: Panel, drivers: Drivers) -> "Axes":
        runs = Timelines.distinct_runs(panel.calendar, panel.lengths, *regions_of(panel, drivers.holidays))
        return cls(pool_labels(panel, drivers.pool), runs)

    @classmethod
    def join(cls, parts: "list[Axes]") -> "Axes":
        return cls(join_labels([each.labels for each in parts]), frozenset().union(*(each.runs for each in parts)))


@dataclass(frozen=True)
class Placed:
    panel: Panel
    drivers: Drivers
    regions: Ints  # Each series' place among the codes, or -1.
    codes: list[str]
    timelines: Timelines
    series: Records  # A `SERIES` for each.
    keys: Ints  # Series with equal keys share a pool. Without pooling, all differ.


def place_alone(panel: Panel, drivers: Drivers, period: int | None, with_calendar: Mask) -> Placed:
    regions, codes = regions_of(panel, drivers.holidays)
    timelines = Timelines.of(panel.calendar, panel.lengths, regions)
    series = describe_series(panel, timelines, period, with_calendar, drivers.named)
    return Placed(panel, drivers, regions, codes, timelines, series, np.arange(len(panel)))


def place_in_pools(panel: Panel, drivers: Drivers, period: int | None, axes: Axes) -> Placed:
    """A pool's series have one label and one timeline, and all lie around zero or none does."""
    regions, own_codes = regions_of(panel, drivers.holidays)
    codes = sorted({run.region for run in axes.runs} - {""})
    regions = np.append(pd.Index(codes, object).get_indexer(list(map(str, own_codes))), -1)[regions]
    timelines = Timelines.among(axes.runs, panel.calendar, panel.lengths, regions, codes)
    series = describe_series(panel, timelines, period, np.ones(len(panel), bool), True)
    groups = Pools.of(panel, drivers.pool, axes.labels)
    assert groups is not None
    keys = (groups.of_series * len(timelines) + timelines.of_series) * 2 + (series["shift"] != 0)
    return Placed(panel, drivers, regions, codes, timelines, series, keys)


class PoolIndex(NamedTuple):
    """An entry for each pool, in the order of their keys."""

    keys: Ints
    firsts: Ints  # The first row of the timelines that any of its series has,
    lasts: Ints  # and the row after the last.
    members: Ints  # A series that has failed, or that a backtest's window leaves out, is none.
    longest: Records  # The `SERIES` of its longest series, among those that learn if any does.

    @classmethod
    def of(cls, placed: Placed) -> "PoolIndex":
        dates, lengths = placed.series["date"], placed.panel.lengths
        is_member = lengths > 0
        firsts = np.where(is_member, dates, np.iinfo(np.int64).max)
        return cls.join([cls(placed.keys, firsts, (dates + lengths) * is_member, is_member * 1, placed.series)])

    @classmethod
    def join(cls, parts: "list[PoolIndex]") -> "PoolIndex":
        """Entries with equal keys become one."""
        keys, firsts, lasts, members, series = map(np.concatenate, zip(*parts, strict=True))
        lengths = (series["end"] - series["begin"]) * (series["memory"] > 0)
        order = np.lexsort((lengths, series["period"] > 0, keys))
        distinct, starts = np.unique(keys[order], return_index=True)
        return cls(
            distinct,
            np.minimum.reduceat(firsts[order], starts),
            np.maximum.reduceat(lasts[order], starts),
            np.add.reduceat(members[order], starts),
            series[order[np.append(starts[1:], len(order)) - 1]].astype(parts[0].longest.dtype),
        )

    @property
    def spans(self) -> tuple[Ints, Ints]:
        """`firsts` and `lasts`, which are equal for a pool with no member."""
        return np.minimum(self.firsts, self.lasts), self.lasts

    @property
    def has_several(self) -> bool:
        """Whether some pool has several members."""
        return bool(self.members.max() > 1)
