"""Find each series' one value in a column of a long table."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask
from fastes.data.ids import as_column, cells_of, run_heads
from fastes.data.rows import Rows


def required_labels(column: pd.Series, rows: Rows, may_be_empty: bool) -> Any:
    """For a column that the user named: a series that has several values there fails."""
    labels, mixed = _labels(column, rows)
    failed = rows.failures.among(mixed if may_be_empty else mixed | np.asarray(pd.isna(labels)))
    message = "has several values, or none, in the column {name!r}. Give each series one."
    rows.failures.add(failed, message, name=[column.name] * len(failed))
    return labels


def other_labels(
    table: pd.DataFrame, names: Iterable[Hashable], rows: Rows
) -> tuple[dict[Hashable, Any], dict[Hashable, Ints]]:
    """The labels of those columns that are constant within every series; and for the others, a series that shows it."""
    constant, changing = {}, {}
    first_series = rows.source_rows(np.arange(rows.starts[0], rows.ends[0]))
    for name in names:
        with suppress(TypeError):  # Cells such as lists cannot be compared.
            if table[name].take(first_series).nunique() > 1:  # Most columns of numbers need no more than this.
                changing[name] = np.zeros(1, np.int64)
                continue
            labels, mixed = _labels(table[name], rows)
            if len(series := rows.failures.among(mixed)):
                changing[name] = series[:1]
            else:
                constant[name] = labels
    return constant, changing


def _labels(column: pd.Series, rows: Rows) -> tuple[Any, Mask]:
    """A value of each series, and whether it has another. Empty cells do not count."""
    cells = cells_of(column) if rows.source is None else cells_of(column).take(rows.source)
    heads = run_heads(cells)
    heads[rows.starts] = True
    places = np.flatnonzero(heads)
    codes, _ = pd.factorize(cells.take(places))
    places, codes = places[codes >= 0], codes[codes >= 0]
    firsts, ends = np.searchsorted(places, rows.starts), np.searchsorted(places, rows.ends)
    changes = np.append(0, np.cumsum(codes[1:] != codes[:-1]))  # Up to each run.
    chosen, mixed, filled = rows.starts.copy(), np.zeros(len(firsts), bool), ends > firsts
    chosen[filled], mixed[filled] = places[firsts[filled]], changes[ends[filled] - 1] > changes[firsts[filled]]
    return as_column(cells.take(chosen)), mixed
