"""The levels of a hierarchy, as the user gives them."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

from fastes.base.errors import invalid, worded
from fastes.data.groups import Columns, as_columns

Levels: TypeAlias = list[list[Hashable]]
MOST_LEVELS = 30


def as_levels(hierarchy: Hashable | Sequence[Columns]) -> Levels:
    """Each level once, the grand total first. A name by itself is a level of one column. None gives no level."""
    if hierarchy is None:
        return []
    if isinstance(hierarchy, bool):
        example = worded('[["family"], ["family", "store"]]', command="Family")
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
