"""Align a table of forecasts with what happened: sort its rows by series, cutoff and time, and find each one's actual.

The rows of one series and cutoff are a window. A table with no `cutoff` column has one window per series.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, ranges, segment_ids
from fastes.base.checks import as_numbers
from fastes.base.errors import function_name
from fastes.data.calendars.times import Times, as_times
from fastes.data.dataframes import as_table
from fastes.data.ids import match_ids
from fastes.data.rows import Gaps, Names, Rows, as_rows
from fastes.results.forecast_tables import ForecastTables


@dataclass(frozen=True)
class AlignedForecasts:
    """The rows of `table` in the order of series, cutoff and time. The table itself is not moved."""

    table: pd.DataFrame
    names: Names
    ids: pd.DataFrame | None  # One row per series; None for a single series.
    series: Ints
    times: Times
    cutoffs: Times | None
    source: Ints  # Where each row stands in the table.

    def __len__(self) -> int:
        return len(self.series)

    @property
    def series_count(self) -> int:
        return 1 if self.ids is None else len(self.ids)

    def take(self, rows: Ints) -> "AlignedForecasts":
        times, cutoffs = self.times.take(rows), self.cutoffs and self.cutoffs.take(rows)
        return replace(self, series=self.series[rows], times=times, cutoffs=cutoffs, source=self.source[rows])

    def numbers(self, name: Hashable) -> Floats:
        return column_numbers(self.table, name)[self.source]

    def finite_numbers(self, name: Hashable) -> Floats:
        if np.isinf(numbers := self.numbers(name)).any():
            raise ValueError(f"The column {name!r} holds an infinite value. Replace it with NaN to leave it out.")
        return numbers

    def actual_columns(self) -> list[Hashable]:
        """The table's own columns of actuals. A backtest has one, and a merge with its data leaves two."""
        target, dtypes = self.names.target, self.table.dtypes
        return [name for name in (target, f"{target}_x", f"{target}_y") if _is_number(dtypes.get(name))]

    def window_starts(self) -> Mask:
        starts = run_starts(self.series)
        return starts | run_starts(self.cutoffs.utc) if self.cutoffs else starts


def run_starts(keys: Ints) -> Mask:
    """Whether each key starts a run of equal ones."""
    return np.append(True, keys[1:] != keys[:-1])


def column_numbers(table: pd.DataFrame, name: Hashable) -> Floats:
    return np.asarray(table[name].to_numpy(float, na_value=np.nan))


def numeric_columns(table: pd.DataFrame, names: Names) -> list[Hashable]:
    """The columns of numbers, other than the ids and the times."""
    labels = *names.keys, names.time, "cutoff"
    return [name for name, dtype in table.dtypes.items() if _is_number(dtype) and name not in labels]


def _is_number(dtype: Any) -> bool:
    return pd.api.types.is_numeric_dtype(dtype) and not pd.api.types.is_bool_dtype(dtype)


def align(forecast: Any, names: Names, by: Sequence[Hashable] = ()) -> AlignedForecasts:
    """Sort a table or a list of forecasts. The ids, the times and the columns of `by` may be in its index."""
    table = _as_frame(as_table(forecast), names, by)
    keys, numeric = [key for key in names.keys if key in table], numeric_columns(table, names)
    if names.time not in table or not set(numeric) - {names.target}:
        raise ValueError(f"The forecast needs the column {names.time!r} and a column of numbers; it has {list(table)}.")
    rows = as_rows(table, names._replace(id=keys or Names().id, target=numeric[0]))
    counts = rows.ends - rows.starts
    series, places = segment_ids(counts), ranges(rows.starts, counts)
    cutoffs = as_times(table["cutoff"], "cutoff") if "cutoff" in table else None
    if cutoffs:
        places = places[np.lexsort((cutoffs.utc[rows.source_rows(places)], series))]
    source, times = rows.source_rows(places), rows.times.take(places)
    return AlignedForecasts(table, names, rows.ids, series, times, cutoffs and cutoffs.take(source), source)


def _as_frame(table: Any, names: Names, by: Sequence[Hashable]) -> pd.DataFrame:
    """A frame with each column once. `pd.concat` puts its keys in the index, and side by side it repeats the ids."""
    if not isinstance(table, pd.DataFrame):
        values = as_numbers("forecast", table)
        times = table.index if isinstance(table, pd.Series) else range(len(values))
        return pd.DataFrame({names.time: times, "forecast": values})
    wanted = *names.keys, names.time, "cutoff", *by
    if indexed := [name for name in table.index.names if name is not None and name in wanted and name not in table]:
        table = table.reset_index(indexed)
    if (repeated := table.columns.duplicated()).any():
        distinct = table.loc[:, ~repeated]
        if all(column.equals(distinct[name]) for name, column in table.loc[:, repeated].items()):
            return distinct
    return table


def match_series(ids: pd.DataFrame | None, among: pd.DataFrame | None, what: str) -> Ints:
    """Each series' number among those of another table, which messages call `what`; -1 where it has none."""
    if ids is None or among is None:
        if any(each is not None and len(each) > 1 for each in (ids, among)):
            raise ValueError(f"Only one of the forecast and {what} has several series. Give both the same id column.")
        return np.zeros(1, np.int64)
    return match_ids(ids[list(among)] if set(among) < set(ids) else ids, among)


@dataclass(frozen=True)
class Actuals:
    """What happened in each row of the aligned forecasts; NaN where it is not known."""

    values: Floats


@dataclass(frozen=True)
class MatchedActuals(Actuals):
    """Actuals that were looked up by id and date in a table, which may also hold history and group columns."""

    table: Any
    gaps: Gaps
    rows: Rows  # The table's, sorted.
    series: Ints  # Each forecast series' number in `rows`; -1 where it has none.
    places: Ints  # Each value's place in `rows`; -1 where it has none.


def find_actuals(forecasts: AlignedForecasts, actual: Any, gaps: Gaps) -> Actuals | None:
    """A table or a Series is matched by id and date, and a list or an array by position. None if nothing matches."""
    if isinstance(actual, pd.Series | pd.DataFrame):
        return match_actuals(forecasts, actual, gaps)
    values = _read_actuals(actual, forecasts.names).values
    if len(values) != len(forecasts):
        raise ValueError(f"There are {len(values):,} actuals for {len(forecasts):,} forecasts.")
    return Actuals(values[forecasts.source])


def match_actuals(forecasts: AlignedForecasts, table: Any, gaps: Gaps) -> MatchedActuals | None:
    """With `gaps="zero"`, an absent row is zero up to the table's last date. None if the two share no row."""
    rows = _read_actuals(table, forecasts.names)
    ticks = rows.times.as_type(forecasts.times.type).utc
    series = match_series(forecasts.ids, rows.ids, "the actuals")
    places = _find_rows(rows, ticks, series[forecasts.series], forecasts.times.utc)
    if (places < 0).all():
        return None
    values = np.where(places >= 0, rows.values[places], np.nan)
    if gaps == "zero":
        is_readable = np.append(rows.failures.ok, True)[series]
        values[(places < 0) & (forecasts.times.utc <= ticks.max()) & is_readable[forecasts.series]] = 0
    return MatchedActuals(values, table, gaps, rows, series, places)


def _read_actuals(actual: Any, names: Names) -> Rows:
    """Warns of the series that cannot be used."""
    rows = as_rows(actual, names)
    message = f"has a date twice among the actuals. See {function_name('aggregate')}."
    rows.failures.add(rows.failures.among(rows.repeats), message)
    rows.failures.report()
    return rows


def _find_rows(rows: Rows, ticks: Ints, wanted_series: Ints, wanted_ticks: Ints) -> Ints:
    """The place in `rows` of each wanted series and time; -1 where it has none. `ticks` are the times of `rows`."""
    counts = (rows.ends - rows.starts) * rows.failures.ok
    series, places = segment_ids(counts), ranges(rows.starts, counts)
    is_recent = ticks[places] >= wanted_ticks.min()  # The history may be many times as long as the forecast.
    series, places = series[is_recent], places[is_recent]
    # With the dates numbered in order, a series and a date make one key, by which the rows are already sorted.
    dates, distinct = pd.factorize(np.append(ticks[places], wanted_ticks), sort=True)
    keys, wanted = np.split(np.append(series, wanted_series) * len(distinct) + dates, [len(places)])
    found = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[found] == wanted, np.append(places, -1)[found], -1)


def actuals_for(result: ForecastTables, actual: Any) -> Floats:
    """What happened, by series and step of a result; NaN where `actual` does not tell."""
    panel, found = result.panel, np.full(len(result.table), np.nan)
    forecasts = align(result.table, panel.names)
    if actuals := find_actuals(forecasts, as_table(actual), panel.gaps):
        found[forecasts.source] = actuals.values
    return found.reshape(len(panel), -1)
