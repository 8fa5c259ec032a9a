"""Group columns, which are constant within each series, and the groups of series that they make."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.errors import invalid
from fastes.data.ids import cells_of, numbered
from fastes.data.panel import Panel

Columns: TypeAlias = Hashable | Sequence[Hashable]


@dataclass(frozen=True)
class Grouping:
    labels: pd.DataFrame | None  # A row per group, in order; None for one group of everything.
    of_series: Ints

    @classmethod
    def of(cls, panel: Panel, by: Columns, argument: str = "by") -> "Grouping":
        """By id or group columns. Series with an empty cell there are a group of their own."""
        known, names = panel.labels, as_columns(by, argument)
        for name in names:
            if name in panel.changing:
                (series,) = ["the series"] if panel.ids is None else panel.failures.names(panel.changing[name])
                raise invalid(argument, f"names {name!r}, which changes within {series}. Give each series one value.")
            if name not in known:
                raise invalid(argument, f"names {name!r}, but the data's id and group columns are {list(known)}.")
        if not names:
            return cls(None, np.zeros(len(panel), np.int64))
        codes, labels = numbered({name: cells_of(known[name]) for name in names})
        return cls(labels, codes)

    def __len__(self) -> int:
        return 1 if self.labels is None else len(self.labels)


def as_columns(columns: Columns, argument: str) -> list[Hashable]:
    names = columns if isinstance(columns, list | tuple | pd.Index) else [columns]
    if not all(isinstance(name, Hashable) for name in names):
        raise invalid(argument, f"must be the name of a column, or a list of them, not {columns!r}.")
    return list(dict.fromkeys(names))
