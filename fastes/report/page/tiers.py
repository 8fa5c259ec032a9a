"""The numbers of one level of the report: its sums, or the series themselves, which are the last level."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.data.groups import Grouping
from fastes.data.panel import Panel
from fastes.data.summing import summed
from fastes.results.forecast import Forecast


@dataclass(frozen=True)
class Tier:
    """Its members are the series of `panel`."""

    by: list[Hashable]
    panel: Panel
    of_series: Ints  # The member to which each of the result's series belongs.
    examples: Ints  # A series of each member.
    steps: dict[str, Floats]  # For each column of the forecast, by member and step.
    totals: dict[str, Floats]  # The same over the whole horizon, by member.

    @classmethod
    def of_all_series(cls, result: Forecast, columns: list[str]) -> "Tier":
        panel, each = result.panel, np.arange(len(result.panel))
        ids = [] if panel.ids is None else list(panel.ids)
        return cls(ids, panel, each, each, *_numbers(result.table, result.total(), columns))

    @classmethod
    def of_sums(cls, result: Forecast, by: list[Hashable], columns: list[str]) -> "Tier":
        grouping = Grouping.of(result.panel, by)
        examples = np.unique(grouping.of_series, return_index=True)[1]
        numbers = _numbers(result.total(by=by, every=1), result.total(by=by), columns)
        return cls(by, summed(result.panel, grouping), grouping.of_series, examples, *numbers)

    def __len__(self) -> int:
        return len(self.panel)

    def sizes(self) -> Floats:
        """A failed member has none."""
        return np.nan_to_num(np.abs(self.steps["forecast"]).mean(axis=1))

    def add_up(self, by_series: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_series, by_series, len(self)).astype(by_series.dtype)

    def settles(self, codes: Ints) -> bool:
        """Whether each member has one value in this column, as a region has one state."""
        return bool((codes == codes[self.examples][self.of_series]).all())


def _numbers(
    steps: pd.DataFrame, totals: pd.DataFrame, columns: list[str]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    return (
        {name: steps[name].to_numpy(float).reshape(len(totals), -1) for name in columns if name in steps},
        {name: totals[name].to_numpy(float) for name in columns if name in totals},
    )
