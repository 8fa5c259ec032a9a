"""The pools of the effects, over the whole table: their numbers, and the dates that each spans."""

from dataclasses import dataclass

import numpy as np

from fastes.base.arrays import Ints
from fastes.data import whole


@dataclass(frozen=True)
class Company:
    firsts: Ints  # By pool: the first row of the timelines that any of its series has,
    lasts: Ints  # and the row after the last.
    is_any: bool  # Whether some pool has several series.

    @classmethod
    def of(cls, keys: Ints, dates: Ints, lengths: Ints) -> tuple[Ints, "Company"]:
        """Each series' pool, and the pools. Series with equal keys share one, and start on the rows `dates`."""
        distinct = np.unique(keys)
        if whole.splits_pools():
            distinct = np.array(whole.union("pools", distinct.tolist()))
        pools, count = np.searchsorted(distinct, keys), len(distinct)
        firsts, lasts = np.full(count, np.iinfo(np.int64).max), np.zeros(count, np.int64)
        present = lengths > 0  # One that has failed, or that a backtest's window leaves out, has no say.
        np.minimum.at(firsts, pools[present], dates[present])
        np.maximum.at(lasts, pools[present], (dates + lengths)[present])
        own = firsts, lasts, np.bincount(pools[present], minlength=count)
        firsts, lasts, members = whole.ask_pools("pools' dates", lambda: own, _spanning)
        is_any = whole.anywhere("company", members.max() > 1)
        whole.reached("pools")
        return pools, cls(np.minimum(firsts, lasts), lasts, is_any)


def _spanning(shares: list[tuple[Ints, Ints, Ints]]) -> tuple[Ints, Ints, Ints]:
    firsts, lasts, members = zip(*shares, strict=True)
    return np.min(firsts, axis=0), np.max(lasts, axis=0), np.sum(members, axis=0)
