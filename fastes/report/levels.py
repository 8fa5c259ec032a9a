"""Which sums of a forecast a workbook or a report shows."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from fastes.results.forecast import Forecast

FEW_VALUES = 50


def levels_shown(result: "Forecast") -> list[list[Hashable]]:
    """The `by` of each level, the grand total `[]` first. A single series has no levels.

    They are the hierarchy's. Without one, each id or group column with few values is a level, the coarsest first.
    """
    panel = result.panel
    if len(panel) == 1:
        return []
    if result.hierarchy:
        return result.hierarchy
    levels: dict[Hashable, np.ndarray] = {}
    for name, column in panel.labels.items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        # A price is no group. A family's code and its name give the same sums.
        is_group = column.dtype.kind != "f" and 1 < len(values) <= min(FEW_VALUES, len(panel) - 1)
        if is_group and not any(np.array_equal(codes, other) for other in levels.values()):
            levels[name] = codes
    return [[], *([name] for name in sorted(levels, key=lambda name: levels[name].max()))]
