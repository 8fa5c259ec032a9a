"""Pools: groups of series that learn together."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.errors import invalid
from fastes.data import whole
from fastes.data.panel import Panel


@dataclass(frozen=True)
class Pools:
    labels: pd.DataFrame | None  # One row per pool; None for a single pool.
    of_series: Ints

    @classmethod
    def of(cls, panel: Panel, pool: Hashable) -> "Pools | None":
        """The panel has the column that `pool` names, if it names one, among its groups."""
        if pool is False or pool is None:
            return None
        if pool is True or panel.groups is None:
            return cls(None, np.zeros(len(panel), np.int64))
        codes, labels = pd.factorize(panel.groups[pool], sort=True, use_na_sentinel=False)
        if whole.splits_pools():
            own, labels = labels, whole.ask_pools("labels", lambda: pd.Index(labels.tolist()), _all_labels)
            codes = labels.get_indexer(own.tolist())[codes]
        return cls(pd.DataFrame({pool: labels}), codes)

    def __len__(self) -> int:
        return 1 if self.labels is None else len(self.labels)


def _all_labels(shares: list[pd.Index]) -> pd.Index:
    return pd.Index([label for share in shares for label in share]).unique().sort_values()


def pool_columns(pool: Hashable) -> list[Hashable]:
    if not isinstance(pool, Hashable):
        raise invalid("pool", f"must be True, or the name of a column of a long table with ids, not {pool!r}.")
    return [] if pool is None or isinstance(pool, bool) else [pool]
