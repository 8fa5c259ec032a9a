"""The levels of a hierarchy, as the user gives them, and the distinct sums that they make."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints
from fastes.base.errors import choose_wording, invalid
from fastes.data.groups import Columns, Grouping, as_columns
from fastes.data.panel import Panel

Levels: TypeAlias = list[list[Hashable]]
MOST_LEVELS = 30


def as_levels(hierarchy: Hashable | Sequence[Columns]) -> Levels:
    """Each level once, the grand total first. A name by itself is a level of one column. None gives no level."""
    if hierarchy is None:
        return []
    if isinstance(hierarchy, bool):
        example = choose_wording('[["family"], ["family", "store"]]', command="Family")
        raise invalid("hierarchy", f"names the columns of each level, such as {example}, not {hierarchy!r}.")
    given = hierarchy if isinstance(hierarchy, list | tuple) else [hierarchy]
    levels: dict[frozenset[Hashable], list[Hashable]] = {frozenset(): []}
    for columns in (as_columns(level, "hierarchy") for level in given):
        levels.setdefault(frozenset(columns), columns)
    if len(levels) > MOST_LEVELS:
        raise invalid(
            "hierarchy", f"has {len(levels)} levels; the limit is {MOST_LEVELS}. Keep those that you plan by."
        )
    return list(levels.values())


def memberships_of(panel: Panel, levels: Levels) -> Ints:
    """By level and series, the number of the sum that it is in, or -1.

    A sum of one series is that series, and sums of the same series are one. A failed series is in none.
    """
    ok = panel.failures.ok
    marks = np.random.default_rng(0).integers(1, 2**63, len(panel), np.uint64)  # Their sum tells sets of series apart.
    found = np.zeros((len(levels), len(panel)), np.uint64)
    for sums, level in zip(found, levels, strict=True):
        groups = Grouping.of(panel, level, "hierarchy").of_series[ok]
        totals = np.zeros(groups.max() + 1, np.uint64)
        np.add.at(totals, groups, marks[ok])
        sums[ok] = (totals * (np.bincount(groups) > 1))[groups]
    for place in range(1, len(levels)):
        found[place] *= (found[place] != found[:place]).all(axis=0)
    memberships = np.full(found.shape, -1)
    memberships[found > 0] = pd.factorize(found[found > 0])[0]
    return memberships
