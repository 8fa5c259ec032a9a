"""Pools: groups of series that learn together."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.errors import invalid
from fastes.data.panel import Panel


@dataclass(frozen=True)
class Pools:
    labels: pd.DataFrame | None  # One row per pool; None for a single pool.
    of_series: Ints

    @classmethod
    def of(cls, panel: Panel, pool: Hashable, labels: pd.Index | None = None) -> "Pools | None":
        """`labels` are those of all the table's pools, if the panel may lack some."""
        if pool is False or pool is None:
            return None
        if pool is True or panel.groups is None:
            return cls(None, np.zeros(len(panel), np.int64))
        codes, own = pd.factorize(panel.groups[pool], sort=True, use_na_sentinel=False)
        if labels is None:
            return cls(pd.DataFrame({pool: own}), codes)
        return cls(pd.DataFrame({pool: labels}), labels.get_indexer(own.tolist())[codes])

    def __len__(self) -> int:
        return 1 if self.labels is None else len(self.labels)

    def greatest(self, by_series: Ints) -> Ints:
        by_pool = np.zeros(len(self), np.int64)
        np.maximum.at(by_pool, self.of_series, by_series)
        return by_pool


def pool_labels(panel: Panel, pool: Hashable) -> pd.Index | None:
    """In order. None unless a column names the pools."""
    pools = Pools.of(panel, pool)
    return None if pools is None or pools.labels is None else pd.Index(pools.labels[pool].tolist())


def join_labels(parts: list[pd.Index | None]) -> pd.Index | None:
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    return pd.Index([label for labels in parts if labels is not None for label in labels]).unique().sort_values()


def pool_columns(pool: Hashable) -> list[Hashable]:
    if not isinstance(pool, Hashable):
        raise invalid("pool", f"must be True, or the name of a column of a long table with ids, not {pool!r}.")
    return [] if pool is None or isinstance(pool, bool) else [pool]
