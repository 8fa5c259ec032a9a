"""The levels through which a reader drills down. A page has room for more of them than a workbook."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.report.levels import levels_shown
from fastes.results.forecast import Forecast

MOST_LEVELS, MOST_GROUPS = 16, 1000
MOST_CROSSED = 5  # Columns whose pairs are tried.


def levels_to_drill(result: Forecast) -> list[list[Hashable]]:
    """The hierarchy's. Without one, the usual levels, then the group columns with more values, then pairs."""
    levels, table = levels_shown(result), result.panel.labels
    if result.hierarchy or not levels:
        return levels
    most = min(MOST_GROUPS, len(table) // 2)
    columns = {by[0]: _codes(table[by[0]]) for by in levels[1:MOST_LEVELS]}
    for name, column in table.items():
        if len(columns) < MOST_LEVELS - 1 and column.dtype.kind != "f":
            codes = _codes(column)
            if 0 < codes.max() < most and not _is_among(codes, list(columns.values())):
                columns[name] = codes
                levels.append([name])

    groupings = list(columns.values())
    for first, second in combinations(list(columns)[:MOST_CROSSED], 2):
        codes = _codes(columns[first] * len(table) + columns[second])
        if len(levels) < MOST_LEVELS and codes.max() < most and not _is_among(codes, groupings):
            groupings.append(codes)
            levels.append([first, second])
    return levels


def _codes(cells: pd.Series | Ints) -> Ints:
    """In order of appearance, so that columns that make the same groups have the same codes."""
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _is_among(codes: Ints, others: list[Ints]) -> bool:
    return any(np.array_equal(codes, other) for other in others)
