"""Covariates: columns that are known ahead, such as a price or a promotion, laid on each series' calendar."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Covariates:
    """Series `i` has `counts[i]` steps of every column, from `starts[i]`. NaN is unknown; a category is a code."""

    columns: Mapping[Hashable, Floats]
    categories: Mapping[Hashable, pd.Index]  # Of the columns that are not numbers.
    starts: Ints
    counts: Ints
    listed: Mask | None = None  # Aligned with the columns: whether that step had a row. None if all had.

    def cut(self, firsts: Ints, counts: Ints) -> "Covariates":
        """The same series, from step `firsts` for at most `counts` steps."""
        return replace(self, starts=self.starts + firsts, counts=np.clip(self.counts - firsts, 0, counts))


@dataclass(frozen=True)
class Future:
    """The steps to predict, and each covariate's values there, by series and step."""

    horizon: int
    covariates: Mapping[Hashable, Floats] = field(default_factory=dict)
    listed: Mask | None = None  # Which steps had a row of covariates.

    @classmethod
    def of(cls, horizon: int, coming: Covariates | None) -> "Future":
        if coming is None:
            return cls(horizon)
        listed = np.arange(horizon) < coming.counts[:, None]
        rows, dense = (coming.starts[:, None] + np.arange(horizon))[listed], {}
        for name, column in coming.columns.items():
            dense[name] = np.full(listed.shape, np.nan)
            dense[name][listed] = column[rows]
        if coming.listed is not None:
            listed[listed] = coming.listed[rows]
        return cls(horizon, dense, listed)


@dataclass(frozen=True)
class Removed:
    """The effects that have been taken out of a panel's values, and will be put back into its forecast."""

    calendar: Mask  # The series whose yearly pattern is among them.
    multipliers: Floats  # By series and coming step.
