"""Turn any accepted input into `Rows`: a long table, grouped by series and sorted by time, with no calendar yet.

The input is an array, a Series, or a long or a wide table. `DataOptions` are the keywords that name its columns.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, Mask, offsets_of
from fastes.base.checks import check_choice
from fastes.base.errors import OptionError, invalid, option
from fastes.data.calendars.times import Times, as_times, is_dated
from fastes.data.dataframes import as_table, polars_columns
from fastes.data.failures import Failures
from fastes.data.ids import SeriesRows, cells_of, group_rows, single_series
from fastes.data.runs import EVEN, FALLS, REPEATS, counting_sort, find_first, find_orders, trim_missing

Gaps: TypeAlias = Literal["zero", "missing"] | None


class DataOptions(TypedDict, total=False):
    """The keywords that every function takes for its data."""

    id_col: Hashable | list[Hashable]
    time_col: Hashable
    target_col: Hashable
    gaps: Gaps


class Names(NamedTuple):
    """The caller's column names. `id` may be a list of them."""

    id: Any = "unique_id"
    time: Hashable = "ds"
    target: Hashable = "y"

    @property
    def keys(self) -> list[Hashable]:
        return list(self.id) if isinstance(self.id, list | tuple) else [self.id]


def parse_names(options: Mapping[str, Any]) -> Names:
    """Check the keywords that a function passed on, which hold any that the user mistyped."""
    if unknown := [name for name in options if name not in DataOptions.__optional_keys__]:
        raise TypeError(f"There is no argument {unknown[0]!r}. See help() on the function for those it takes.")
    check_choice("gaps", options.get("gaps"), (None, "zero", "missing"))
    ids, time, target = (options.get(f"{field}_col", usual) for field, usual in Names()._asdict().items())
    if not isinstance(time, Hashable) or not isinstance(target, Hashable):
        raise invalid("time_col", f"and {option('target_col')} name one column each, not {time!r} and {target!r}.")
    if isinstance(ids, list | tuple) and not ids:
        raise invalid("id_col", "names no column. Leave it out for a single series.")
    return Names(list(ids) if isinstance(ids, tuple) else ids, time, target)


class Instant(NamedTuple):
    """A date in ticks: in UTC, and on the local clock."""

    utc: int
    wall: int


@dataclass
class Rows:
    """Series `i` is `values[starts[i]:ends[i]]`. Series are numbered in the order of their ids, not of their rows."""

    names: Names
    ids: pd.DataFrame | None  # One row per series; None for a single series.
    starts: Ints
    ends: Ints
    times: Times
    values: Floats
    failures: Failures
    repeats: Mask  # The series that have a date twice.
    source: Ints | None  # Each row's place in a long input; None if no row has moved.

    def source_rows(self, rows: Ints) -> Ints:
        return rows if self.source is None else self.source[rows]

    def require_values(self, has_none: Mask) -> None:
        self.failures.add(self.failures.among(has_none), "has no values. Drop it, or check the value column.")

    def first_flagged(self, flags: Mask) -> tuple[Ints, Ints]:
        """The series that have a flagged row, and the first such row of each."""
        rows = np.flatnonzero(flags)
        first = np.append(rows, len(flags))[np.searchsorted(rows, self.starts)]
        series = np.flatnonzero(first < self.ends)
        return series, first[series]

    def value_ends(self) -> tuple[Ints, Mask]:
        """The row after each series' last value, and whether it has any."""
        starts, ends = self.starts.copy(), self.ends.copy()
        trim_missing(self.values, starts=starts, ends=ends)
        return ends, starts < ends

    def last_date(self, of_a_value: bool) -> Instant | None:
        """That of the last row, or of the last value, of the series that have values and have not failed."""
        ends, has_values = self.value_ends()
        lasts = self.times.take((ends if of_a_value else self.ends)[has_values & self.failures.ok] - 1)
        return Instant(int(lasts.utc.max()), int(lasts.wall[lasts.utc.argmax()])) if len(lasts.utc) else None


def read_rows(data: Data, **options: Unpack[DataOptions]) -> Rows:
    return as_rows(data, parse_names(options))


def as_rows(data: Any, names: Names) -> Rows:
    """Values that are text or infinite, and rows with no date or id, fail their series."""
    names, (ids, starts, ends, codes), time, target = _split(data, names)
    if not len(target):
        raise ValueError("The data is empty: there is nothing to work on.")
    times, (values, text) = as_times(time, names.time), _as_floats(target)
    if len(times.utc) < len(values):
        times = times.tile(len(starts))

    order, orders = None, _orders(times, starts, ends) if codes is None else None
    if orders is None or orders.min() == FALLS:
        if codes is None:
            by_place = np.argsort(starts)
            codes = np.repeat(by_place, (ends - starts)[by_place])
        order = np.arange(len(codes))
        if (times.utc[1:] < times.utc[:-1]).any():
            order = _sorted_by(pd.factorize(times.utc, sort=True)[0], order)
        order, offsets = _sorted_by(codes, order), offsets_of(ends - starts)
        starts, ends, times, values = offsets[:-1], offsets[1:], times.take(order), values.take(order)
        orders = _orders(times, starts, ends)

    times = replace(times, even=times.wall is times.utc and bool(orders.min() == EVEN))
    rows = Rows(names, ids, starts, ends, times, values, Failures(ids), orders == REPEATS, order)
    _check_cells(rows, target, text)
    return rows


def with_time_column(table: pd.DataFrame, own: Names) -> pd.DataFrame:
    """One series with further columns, and its times in the index, would pass for a wide table."""
    if own.target not in table or own.time in table or table.index.nlevels > 1 or set(own.keys) <= set(table):
        return table
    if table.index.name == own.time or is_dated(table.index):
        return table.rename_axis(own.time).reset_index()
    raise OptionError(f"The table has no column {own.time!r}. Name it with {option('time_col', ...)}.", "time_col")


def check_unique_columns(table: pd.DataFrame) -> None:
    if table.columns.has_duplicates:
        raise ValueError(f"The column {table.columns[table.columns.duplicated()][0]!r} appears twice. Rename one.")


def missing_columns_error(table: pd.DataFrame, names: Names, ending: str) -> OptionError:
    missing = [name for name in (*names.keys, names.time, names.target) if name not in table]
    return OptionError(
        f"The table has no column {' or '.join(map(repr, missing))}; it has {list(table.columns[:12])}. Name its "
        f"columns with {option('id_col', ...)}, {option('time_col', ...)} and {option('target_col', ...)}{ending}",
        "id_col",
    )


def _split(data: Any, names: Names) -> tuple[Names, SeriesRows, Any, Any]:
    """The names in use, the series, the times and the values."""
    if columns := polars_columns(data, [*names.keys, names.time, names.target]):
        return (
            names,
            group_rows({key: cells_of(columns[key]) for key in names.keys}),
            columns[names.time],
            columns[names.target],
        )
    data = as_table(data)
    if isinstance(data, pd.Series) and data.index.nlevels > 1:
        data = data.rename(names.target).reset_index()
        names = Names(list(data.columns[:-2]), data.columns[-2], names.target)
    if isinstance(data, pd.DataFrame):
        return _split_table(data, names)
    time, target = _split_series(data)
    return names, single_series(len(target)), time, target


def _split_series(data: Any) -> tuple[Any, Any]:
    if isinstance(data, pd.Series):
        return data.index, data
    target = np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else np.asarray(data)
    if target.ndim != 1:
        raise ValueError(
            f"Expected a list, a one-dimensional array, a Series or a table, not a {type(data).__name__} of shape "
            f"{target.shape}. Put several series in a table; open a file with fastes.read."
        )
    return pd.RangeIndex(len(target)), target


def _split_table(table: pd.DataFrame, names: Names) -> tuple[Names, SeriesRows, Any, Any]:
    check_unique_columns(table)
    keys = names.keys
    if indexed := [name for name in table.index.names if name in [*keys, names.time] and name not in table]:
        table = table.reset_index(indexed) if indexed != [names.time] or table.index.nlevels > 1 else table
    has_ids = all(key in table for key in keys)
    time = table.get(names.time)
    if time is None and (is_dated(table.index) or table.index.name == names.time):
        time = table.index
    is_long = names.target in table and (has_ids or names.time in table or table.shape[1] == 1)
    if is_long and (has_ids or names.id == Names().id):
        if time is None and table.shape[1] == 1:
            time = table.index
        if time is not None and has_ids and len(table):
            return names, group_rows({key: cells_of(table[key]) for key in keys}), time, table[names.target]
        if time is not None:
            return names, single_series(len(table)), time, table[names.target]
    elif not has_ids and names.target == Names().target:
        if time is None and len(dated := [name for name in table if is_dated(table[name])]) == 1:
            time = table[dated[0]]
        elif time is None and table.index.name is not None and is_integer_dtype(table.index):
            time = table.index
        if time is not None and len(keys) == 1:
            wide = table.drop(columns=time.name) if isinstance(time, pd.Series) else table
            if _is_wide(wide, time):
                ends = np.arange(1, wide.shape[1] + 1) * len(wide)
                ids = pd.DataFrame({keys[0]: wide.columns.to_flat_index()})
                names = names._replace(time=time.name) if isinstance(time, pd.Series) else names
                return names, SeriesRows(ids, ends - len(wide), ends), time, wide.to_numpy().ravel("F")
    raise missing_columns_error(table, names, ", or pass a wide table with a date index.")


def _is_wide(table: pd.DataFrame, time: Any) -> bool:
    """A long table under other column names betrays itself by repeated dates, or by a column of nothing but text."""
    if isinstance(time, pd.Series) and not time.is_unique:
        return False
    others = table.select_dtypes(exclude=["number", "bool"])
    return not any(np.isnan(_as_floats(column)[0]).all() and column.notna().any() for _, column in others.items())


def _orders(times: Times, starts: Ints, ends: Ints) -> Ints:
    orders = np.full(len(starts), EVEN)
    if not times.even:
        find_orders(times.utc, starts, ends, orders=orders)
    return orders


def _sorted_by(keys: Ints, rows: Ints) -> Ints:
    order = np.empty_like(rows)
    counting_sort(rows, keys, slots=offsets_of(np.bincount(keys)), order=order)
    return order


def _as_floats(target: Any) -> tuple[Floats, Mask | None]:
    """The values, and which cells held something that is no number."""
    if target.dtype.kind in "mMc":
        raise OptionError(
            f"The values must be real numbers, not {target.dtype}. Check {option('target_col')}.", "target_col"
        )
    if isinstance(target.dtype, np.dtype) and target.dtype.kind in "fiub":
        return np.ascontiguousarray(target, float), None
    if is_numeric_dtype(target.dtype) or is_bool_dtype(target.dtype):
        return target.to_numpy(float, na_value=np.nan), None
    cells = pd.Series(np.asarray(target, object), dtype=object)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    return values, np.isnan(values) & cells.notna().to_numpy() & (cells.astype(str) != "nan").to_numpy()


def _check_cells(rows: Rows, target: Any, text: Mask | None) -> None:
    failures, times = rows.failures, rows.times
    for _, column in () if rows.ids is None else rows.ids.items():
        failures.add(failures.among(column.array.isna()), "has no id. Give its rows one.")
    if times.unknown is not None:
        series, _ = rows.first_flagged(times.unknown)
        failures.add(series, "has a row whose date is missing or unreadable. Correct or drop that row.")
    if text is not None:
        series, first = rows.first_flagged(text if rows.source is None else text[rows.source])
        message = "has the text {cell!r} at {date}. Replace it with a number, or with NaN if the value is missing."
        failures.add(series, message, cell=np.asarray(target, object)[rows.source_rows(first)], date=times.text(first))
    first = rows.starts + find_first(rows.values, rows.starts, rows.ends, -np.inf, np.inf)
    if len(series := failures.among(first < rows.ends)):
        message = "is {value} at {date}. Replace it with a number, or with NaN if the value is missing."
        failures.add(series, message, value=rows.values[first[series]], date=times.text(first[series]))
