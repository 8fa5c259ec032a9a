"""Which aggregation levels a workbook or a page shows. A level is the `by` of its sums; the grand total is `[]`.

A forecast with a hierarchy shows the hierarchy's levels. For any other, the levels come from its id and group columns.
"""

from collections.abc import Hashable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.data.groups import Grouping
from fastes.results.forecast_tables import ForecastTables

FEW_GROUPS, MOST_GROUPS = 50, 1000  # In a level of a workbook, and of a page.
MOST_LEVELS = 16  # Of a page.
MOST_CROSSED, MOST_CROSSED_GROUPS = 5, 5000  # Levels whose pairs are tried, and the groups of a pair.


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
    """A page has room for more: the workbook's levels, then columns with more values, then pairs of those levels.

    A hierarchy gains only the pairs, by which a store opens into its families.
    """
    if not (levels := list(workbook_levels(result))):
        return []
    table = result.panel.labels
    groupings = [_group_codes(Grouping.of(result.panel, by).of_series) for by in levels[:MOST_LEVELS]]

    def offer(by: list[Hashable], codes: Ints) -> None:
        if len(levels) < MOST_LEVELS and not _is_among(codes, groupings):
            levels.append(by)
            groupings.append(codes)

    if not result.hierarchy:
        for name, codes in _grouping_columns(table, min(MOST_GROUPS, len(table) // 2)).items():
            offer([name], codes)
    for first, second in combinations(range(1, min(len(groupings), 1 + MOST_CROSSED)), 2):
        codes = _group_codes(groupings[first] * len(table) + groupings[second])
        if codes.max() + 1 < min(MOST_CROSSED_GROUPS, len(table)):
            offer(list(dict.fromkeys([*levels[first], *levels[second]])), codes)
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
