"""From sktime's frames, indexed by instance and time, to the long tables of fastes and back."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.panel import Panel
from fastes.data.rows import DataOptions


@dataclass(frozen=True)
class Naming:
    """The long table's columns. Named levels of the index keep their names, so that options can refer to them."""

    levels: list[Hashable]  # The instances', then the time's.
    variable: Hashable  # One more id if `y` has several columns; else None.
    target: Hashable

    @classmethod
    def of(cls, y: pd.DataFrame, X: pd.DataFrame | None) -> "Naming":
        taken = [] if X is None else list(X)
        defaults = [*(f"level_{place}" for place in range(y.index.nlevels - 1)), "ds"]
        levels: list[Hashable] = []
        for name, default in zip(y.index.names, defaults, strict=True):
            levels.append(_unused(default, taken + levels) if name is None or name in taken + levels else name)
        variable = _unused("variable", taken + levels) if y.shape[1] > 1 else None
        return cls(levels, variable, _unused("y", taken + levels))

    def options(self) -> DataOptions:
        options: DataOptions = {"time_col": self.levels[-1], "target_col": self.target}
        if ids := self.levels[:-1] + [self.variable] * (self.variable is not None):
            options["id_col"] = ids
        return options

    def history(self, y: pd.DataFrame, X: pd.DataFrame | None) -> pd.DataFrame:
        """A lone series without `X` keeps its index, which may declare the step that a few dates do not show."""
        rows = pd.DataFrame(index=y.index) if X is None else X.reindex(y.index)
        rows = rows.rename_axis(self.levels)
        values = y.to_numpy(float, na_value=np.nan).ravel("F")
        if len(self.levels) > 1 or self.variable is not None or X is not None:
            rows = rows.reset_index()
        if self.variable is not None:
            rows, labels = rows.take(np.tile(np.arange(len(y)), y.shape[1])), y.columns.to_flat_index()
            rows[self.variable] = pd.Categorical.from_codes(np.arange(y.shape[1]).repeat(len(y)), labels)
        rows[self.target] = values
        return rows

    def future(self, panel: Panel, X: pd.DataFrame, wanted: Mask) -> pd.DataFrame:
        """The regressors' coming rows. `wanted` is by series and step, and `X` need not have the other steps."""
        keys = panel.dated({}, panel.lengths, np.full(len(panel), wanted.shape[1]))
        index = self._index(keys)
        rows = pd.concat([keys, X.reindex(index).reset_index(drop=True)], axis=1)
        return rows[(X.index.get_indexer(index) >= 0) | ~wanted.ravel()]

    def frame(self, panel: Panel, series: Ints, dates: pd.Index, values: Floats, y: pd.DataFrame) -> pd.DataFrame:
        """`values` has a row for each of these series and dates. The frame has its columns for each of those of `y`."""
        keys = panel.labelled({self.levels[-1]: dates}, series)
        frame = pd.DataFrame(values, self._index(keys))
        if self.variable is not None:
            variables = keys[self.variable].cat.codes.to_numpy()
            frame = pd.concat([frame[variables == place] for place in range(y.shape[1])], axis=1, sort=True)
        return frame.rename_axis(y.index.names)

    def _index(self, keys: pd.DataFrame) -> pd.Index:
        return keys[self.levels].set_index(self.levels).index


def overlaid(old: pd.DataFrame, new: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of both. A new cell replaces the old one, unless it is blank."""
    if not old.columns.isin(new.columns).any():
        if old.shape[1] != new.shape[1]:
            raise ValueError(f"{name} has none of the columns that fit was given: {list(old.columns[:12])}.")
        new = new.set_axis(old.columns, axis=1)
    new = new.reindex(columns=old.columns).rename_axis(old.index.names)
    categories = old.select_dtypes("category").columns  # The two may list different ones.
    old, new = (each.astype(dict.fromkeys(categories, object)) for each in (old, new))
    return new.combine_first(old)[old.columns].astype(dict.fromkeys(categories, "category")).sort_index()


def following(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Rows that are numbered from 0, numbered on from the old ones."""
    first = old.index.get_level_values(-1).max() + 1
    return new.rename(index=lambda row: row + first, level=new.index.nlevels - 1)


def _unused(name: str, taken: Collection[Hashable]) -> str:
    while name in taken:
        name += "_"
    return name
