"""Score parameter sets for pools of series: which series have a say, and the mean of their scores."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastes.base.arrays import Floats, Ints
from fastes.base.errors import choose_wording, option
from fastes.base.parts import Parts
from fastes.data.panel import Panel
from fastes.data.pools import Pools
from fastes.search.grid import Grid
from fastes.search.plan import NO_VOLUME, Plan
from fastes.search.sweep import Scorer, Sweep
from fastes.smoothing.recursion import ADD


class PoolCounts(NamedTuple):
    """Of the series that can be scored. Each has a row per pool: for those too short for a season, then the others."""

    series: Ints
    volumes: Floats
    periods: Ints  # The longest.

    @classmethod
    def of(cls, panel: Panel, pooled: Plan, pools: Pools) -> "PoolCounts":
        """`pooled` is in units of each series' own scale, so a constant series cannot be scored."""
        series = panel.failures.among(pooled.scored_windows > 0)
        cells, shape = (pools.of_series[series], pooled.suits[series, ADD] * 1), (len(pools), 2)
        counts = cls(np.zeros(shape, np.int64), np.zeros(shape), np.ones(shape, np.int64))
        np.add.at(counts.series, cells, 1)
        np.add.at(counts.volumes, cells, pooled.volumes[series].sum(axis=1))
        np.maximum.at(counts.periods, cells, pooled.periods[series])
        return counts

    @classmethod
    def join(cls, parts: "list[PoolCounts]") -> "PoolCounts":
        series, volumes, periods = zip(*parts, strict=True)
        return cls(np.sum(series, axis=0), np.sum(volumes, axis=0), np.max(periods, axis=0))


def sweep_pools(panel: Panel, pooled: Plan, pools: Pools, counts: PoolCounts, n_jobs: int | None) -> Sweep:
    """Where most of a pool's series suit a season, only those have a say. A pool in which none has one fails."""
    has_say = np.ones(counts.series.shape, bool)
    has_say[:, 0] = counts.series[:, 0] > counts.series[:, 1]
    volumes = (counts.volumes * has_say).sum(axis=1, keepdims=True)
    if pooled.metric == "wape":
        has_say &= volumes > 0
        message = f"is in a pool that has {NO_VOLUME} Use {option('metric', 'mae')}, or a larger pool."
    else:
        advice = choose_wording("Use pool=False.", command="Search without pooling.")
        message = f"is in a pool of constant series, which have no scale to pool by. {advice}"
    members = (counts.series * has_say).sum(axis=1, keepdims=True)

    series = panel.failures.among((pooled.scored_windows > 0) & has_say[pools.of_series, pooled.suits[:, ADD] * 1])
    series = series[np.argsort(pools.of_series[series], kind="stable")]
    panel.failures.add(panel.failures.among(members[pools.of_series, 0] == 0), message)
    periods = np.where(has_say, counts.periods, 1).max(axis=1)
    sweep = Sweep(pooled, series, pools.of_series[series], len(pools), n_jobs, periods)
    return sweep.by_volume(volumes / np.maximum(members, 1)) if pooled.metric == "wape" else sweep


@dataclass(frozen=True)
class JointSweep(Scorer):
    """Several sweeps for the same pools, as one. Each of its scores takes a pass over the data."""

    sweeps: Parts[Sweep]
    count: int

    def only(self, units: Ints) -> "JointSweep":
        return JointSweep(self.sweeps.map(Sweep.only, units), len(units))

    def totals(self, grid: Grid, first: int, last: int, by_window: bool) -> tuple[Floats, Floats]:
        totals, members = zip(*self.sweeps.gather(Sweep.totals, grid, first, last, by_window), strict=True)
        return reduce(np.add, totals), reduce(np.add, members)
