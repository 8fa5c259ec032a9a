"""The exceptions and the effects, looked up by series."""

from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, offsets_of
from fastes.data.ids import match_ids
from fastes.data.panel import Panel
from fastes.report.page.packing import Shared, brief, number, shortened
from fastes.results.forecast import Forecast

MOST_EXCEPTIONS, MOST_EFFECTS = 20, 100  # Of one series.
MOST_UNPLACED = 200
WHOLE_TABLE = "All series"


class BySeries:
    """A table with id columns, whose rows keep their order within each series.

    The `unplaced` rows belong to no series of the panel.
    """

    def __init__(self, panel: Panel, table: pd.DataFrame) -> None:
        if panel.ids is None or table.empty:
            self.series = np.zeros(len(table), np.int64)
        else:
            self.series = match_ids(table[list(panel.ids)], panel.ids)
        self.counts = np.bincount(self.series[self.series >= 0], minlength=len(panel))
        order, unplaced = np.argsort(self.series, kind="stable"), np.count_nonzero(self.series < 0)
        self.unplaced, self._order = order[:unplaced], order[unplaced:]
        self._offsets = offsets_of(self.counts)

    def rows_of(self, series: int) -> Ints:
        return self._order[self._offsets[series] : self._offsets[series + 1]]


class Exceptions(BySeries):
    def __init__(self, result: Forecast, previous: Any) -> None:
        table = result.exceptions(previous)
        super().__init__(result.panel, table)
        self._ids = table[[] if result.panel.ids is None else list(result.panel.ids)]
        self._flags, self._details = table["flag"].to_numpy(), table["detail"].to_numpy()
        self._impacts = table["impact"].to_numpy(float)

    def largest(self) -> Floats:
        """The impact of each series' largest, or -inf."""
        impacts = np.full(len(self.counts), -np.inf)
        np.maximum.at(impacts, self.series[self._order], np.nan_to_num(self._impacts[self._order]))
        return impacts

    def listed(self, series: int, words: Shared) -> list[list[Any]]:
        """Rows of flag, detail and impact."""
        return [self._row(row, words) for row in self.rows_of(series)[:MOST_EXCEPTIONS]]

    def listed_apart(self, words: Shared) -> list[list[Any]]:
        """The same with a name, for those about the whole table, or about series that only `previous` has."""
        rows = self.unplaced[:MOST_UNPLACED]
        ids = self._ids.iloc[rows].itertuples(index=False, name=None)
        names = [WHOLE_TABLE if all(map(pd.isna, each)) else " · ".join(map(shortened, each)) for each in ids]
        return [[*self._row(row, words), words.place_of_text(name)] for row, name in zip(rows, names, strict=True)]

    def _row(self, row: int, words: Shared) -> list[Any]:
        flag, detail = words.place_of_text(self._flags[row]), words.place_of_text(self._details[row])
        return [flag, detail, number(self._impacts[row])]


class Effects(BySeries):
    def __init__(self, result: Forecast) -> None:
        table = result.effects
        super().__init__(result.panel, table)
        (self._names, names), (self._kinds, kinds) = pd.factorize(table["effect"]), pd.factorize(table["kind"])
        self._name_texts, self._kind_texts = list(names), list(kinds)
        self._sizes = table[["size", "lo-95", "hi-95"]].to_numpy(float)

    def listed(self, series: int, words: Shared) -> list[list[Any]]:
        """Rows of effect, kind, size and the two bounds."""
        rows = self.rows_of(series)[:MOST_EFFECTS]
        names = [words.place_of_text(self._name_texts[code]) for code in self._names[rows]]
        kinds = [words.place_of_text(self._kind_texts[code]) for code in self._kinds[rows]]
        sizes = self._sizes[rows].tolist()
        return [[name, kind, *map(brief, each)] for name, kind, each in zip(names, kinds, sizes, strict=True)]
