"""The caller's column names, on the way into a tool that needs no calendar, and on the way out of any."""

from collections.abc import Hashable
from typing import Any

from fastes.checks import check_choice
from fastes.data.panel import _check_free
from fastes.data.rows import Names, Rows, as_rows


def rows_of(
    data: Any,
    id_col: Hashable | list[Hashable] = "unique_id",
    time_col: Hashable = "ds",
    target_col: Hashable = "y",
    gaps: str | None = None,
) -> Rows:
    check_choice("gaps", gaps, (None, "zero", "missing"))
    return as_rows(data, Names(id_col, time_col, target_col))


def joined(callers: dict[Any, Any], own: dict[str, Any]) -> dict[Any, Any]:
    """Columns under the caller's names, then the tool's own, none of which may overwrite one of the caller's."""
    _check_free(callers, own)
    return callers | own
