"""Id columns: group a table's rows by them, match them between tables, and spread them over a result's rows.

The order of the ids is that of a panel's series, so it also breaks ties between series in different parts of a table.
"""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastes.base.arrays import Ints, Mask, offsets_of

PROBE = 64  # Rows that show whether equal ids stand together as separate objects.


class SeriesRows(NamedTuple):
    """Series `i`, in the order of the ids, has the rows from `starts[i]` to `ends[i]`."""

    ids: pd.DataFrame | None  # One row per series; None for a single series.
    starts: Ints
    ends: Ints
    codes: Ints | None = None  # Each row's series, if they are mixed: the rows must then be sorted by these first.


def single_series(length: int) -> SeriesRows:
    return SeriesRows(None, np.array([0]), np.array([length]))


def group_rows(columns: Mapping[Hashable, Any]) -> SeriesRows:
    """Ids are hashed once for each run of equal ones, so a table that is already grouped costs one comparison a row."""
    changes, *others = map(run_heads, columns.values())
    for other in others:
        changes |= other
    length = len(changes)
    heads = None if 2 * np.count_nonzero(changes) > length else np.flatnonzero(changes)
    codes, ids = number_ids(columns if heads is None else {name: cells.take(heads) for name, cells in columns.items()})
    if np.count_nonzero(fresh := np.append(True, codes[1:] != codes[:-1])) == len(ids):
        firsts = np.flatnonzero(fresh) if heads is None else heads[fresh]
        starts, ends = np.empty((2, len(ids)), np.int64)
        starts[codes[fresh]], ends[codes[fresh]] = firsts, np.append(firsts[1:], length)
        return SeriesRows(ids, starts, ends)
    codes = codes if heads is None else np.repeat(codes, np.diff(heads, append=length))
    offsets = offsets_of(np.bincount(codes))
    return SeriesRows(ids, offsets[:-1], offsets[1:], codes)


def run_heads(cells: Any) -> Mask:
    """Whether each id may differ from the one before. Python objects are compared by address, if that will do."""
    heads = np.ones(len(cells), bool)
    cells = cells.codes if isinstance(cells, pd.Categorical) else cells
    if not isinstance(cells, np.ndarray | pd.arrays.NumpyExtensionArray):
        differs = cells[1:] != cells[:-1]
        heads[1:] = differs if isinstance(differs, np.ndarray) else differs.to_numpy(bool, na_value=True)
        return heads
    cells = np.ascontiguousarray(cells)
    if cells.dtype == object:
        with suppress(TypeError):  # pd.NA is neither equal nor unequal.
            probe = cells[:PROBE].tolist()
            if any(one is not other and one == other for one, other in pairwise(probe)):
                return np.append(True, cells[1:] != cells[:-1])
        cells = np.frombuffer(cells, np.intp)
    np.not_equal(cells[1:], cells[:-1], out=heads[1:])
    return heads


def number_ids(columns: Mapping[Hashable, Any]) -> tuple[Ints, pd.DataFrame]:
    """Each row's place among the distinct ids, and those in order."""
    if len(columns) == 1:
        ((name, cells),) = columns.items()
        codes, distinct = _factorize(cells)
        return codes, pd.DataFrame({name: as_column(distinct)}, copy=False)
    table = pd.DataFrame({name: as_column(cells) for name, cells in columns.items()}, copy=False)
    codes = table.groupby(list(table), dropna=False, observed=True).ngroup().to_numpy()
    a_row = np.empty(codes.max() + 1, np.int64)
    a_row[codes] = np.arange(len(codes))
    return codes, table.take(a_row).reset_index(drop=True)


def _factorize(cells: Any) -> tuple[Ints, Any]:
    if isinstance(cells, pd.Categorical) and cells.codes.min() >= 0:
        used = np.bincount(codes := cells.codes.astype(np.int64)) > 0
        distinct = pd.Categorical.from_codes(np.flatnonzero(used), dtype=cells.dtype, validate=False)
        return codes if used.all() else (used.cumsum() - 1)[codes], distinct
    codes, distinct = pd.factorize(cells, sort=True)
    if codes.min() < 0:  # Asking for a code of their own for missing ids doubles the time.
        return pd.factorize(cells, sort=True, use_na_sentinel=False)
    return codes, distinct


class Candidate(NamedTuple):
    """A value that one series proposes for its whole table. The lowest rank wins, and among equals the first id."""

    value: Any
    rank: tuple[int, ...]
    id: dict[Hashable, Any]  # One cell of each id column.

    @classmethod
    def of(cls, ids: pd.DataFrame | None, series: int, value: Any, rank: tuple[int, ...] = ()) -> "Candidate":
        columns = () if ids is None else ids.items()
        return cls(value, rank, {name: _id_cell(column, series) for name, column in columns})


def _id_cell(column: pd.Series, series: int) -> Any:
    """Categories may be as many as the series, so they are left behind unless they set the order of the ids."""
    cell = cells_of(column).take([series])
    return np.asarray(cell) if isinstance(cell, pd.Categorical) and cell.categories.is_monotonic_increasing else cell


def choose_value(candidates: Iterable[Candidate | None]) -> Any:
    """The value of the winning candidate; None if there is none."""
    if not (given := [each for each in candidates if each is not None]):
        return None
    lowest = min(each.rank for each in given)
    tied = [each for each in given if each.rank == lowest]
    if len(tied) == 1:
        return tied[0].value
    ids = {name: cells_of(pd.concat([pd.Series(each.id[name]) for each in tied])) for name in tied[0].id}
    return tied[number_ids(ids)[0].argmin()].value


def match_ids(ids: pd.DataFrame, among: pd.DataFrame) -> Ints:
    """The place of each row of ids among distinct others; -1 where it has none.

    A file keeps no types. So where the two tables differ in theirs, an id also matches one that reads the same: 7
    matches "7", but not "007".
    """
    if ids.equals(among):
        return np.arange(len(ids))
    places = _look_up(ids, among)
    if list(ids.dtypes) != list(among.dtypes) and (places < 0).any():
        rows, texts = np.flatnonzero((places < 0) & ids.notna().all(axis=1)), among.astype(str)
        if not texts.duplicated().any():
            places[rows] = _look_up(ids.take(rows).astype(str), texts)
    return places


def _look_up(ids: pd.DataFrame, among: pd.DataFrame) -> Ints:
    if ids.shape[1] == 1:
        return pd.Index(among.iloc[:, 0]).get_indexer(ids.iloc[:, 0])
    return pd.MultiIndex.from_frame(among).get_indexer(pd.MultiIndex.from_frame(ids))


def cells_of(column: Any) -> Any:
    """The plain array behind a Series."""
    return np.asarray(column) if isinstance(column.dtype, np.dtype) else getattr(column, "array", column)


def as_column(cells: Any) -> Any:
    """Cells that keep their type in a table: pandas would take objects for text or dates."""
    return pd.Series(cells, dtype=object, copy=False) if cells.dtype == object else cells


def repeat_cells(cells: Any, counts: Ints) -> Any:
    """`cells.repeat(counts)`. Arrow text is over twice as quick to decode from runs."""
    if not isinstance(cells, pd.arrays.ArrowStringArray) or not counts.all():
        return cells.repeat(counts)
    import pyarrow as pa
    import pyarrow.compute

    runs = pa.RunEndEncodedArray.from_arrays(counts.cumsum(), pa.table({"ids": cells})[0].combine_chunks())
    return pd.array(pyarrow.compute.run_end_decode(runs), cells.dtype)
