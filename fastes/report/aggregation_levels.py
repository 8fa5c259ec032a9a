"""Which aggregation levels a workbook or a page shows. A level is the `by` of its sums; the grand total is `[]`.

A forecast with a hierarchy shows the hierarchy's levels. For any other, the levels come from its id and group columns.
"""

from collections.abc import Hashable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.results.forecast_tables import ForecastTables

FEW_GROUPS, MOST_GROUPS = 50, 1000  # In a level of a workbook, and of a page.
MOST_LEVELS = 16  # Of a page.
MOST_CROSSED = 5  # Columns whose pairs are tried.


def workbook_levels(result: ForecastTables) -> list[list[Hashable]]:
    """The grand total, then each column with few values, the coarsest first. A single series has no levels."""
    panel = result.panel
    if len(panel) == 1:
        return []
    if result.hierarchy:
        return result.hierarchy
    columns = _grouping_columns(panel.labels, min(FEW_GROUPS, len(panel) - 1))
    return [[], *([name] for name in sorted(columns, key=lambda name: columns[name].max()))]


def page_levels(result: ForecastTables) -> list[list[Hashable]]:
    """A page has room for more: the workbook's levels, then columns with more values, then pairs of columns."""
    levels, table = workbook_levels(result), result.panel.labels
    if result.hierarchy or not levels:
        return levels
    most = min(MOST_GROUPS, len(table) // 2)
    columns = {by[0]: _group_codes(table[by[0]]) for by in levels[1:MOST_LEVELS]}
    for name, codes in _grouping_columns(table, most).items():
        if len(columns) < MOST_LEVELS - 1 and not _is_among(codes, columns.values()):
            columns[name] = codes
            levels.append([name])

    groupings = list(columns.values())
    for first, second in combinations(list(columns)[:MOST_CROSSED], 2):
        codes = _group_codes(columns[first] * len(table) + columns[second])
        if len(levels) < MOST_LEVELS and codes.max() < most and not _is_among(codes, groupings):
            groupings.append(codes)
            levels.append([first, second])
    return levels


def _grouping_columns(table: pd.DataFrame, most: int) -> dict[Hashable, Ints]:
    """The codes of the columns that make from 2 to `most` groups.

    A column of floats, such as a price, makes none. Of columns that make the same groups, such as a family's code and
    its name, only the first counts.
    """
    columns: dict[Hashable, Ints] = {}
    for name, column in table.items():
        if column.dtype.kind != "f":
            codes = _group_codes(column)
            if 0 < codes.max() < most and not _is_among(codes, columns.values()):
                columns[name] = codes
    return columns


def _group_codes(cells: pd.Series | Ints) -> Ints:
    """Number the values in order of appearance, so that columns that make the same groups have the same codes."""
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _is_among(codes: Ints, others: Iterable[Ints]) -> bool:
    return any(np.array_equal(codes, other) for other in others)
