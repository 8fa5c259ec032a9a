"""Put the rows of a table of forecasts in order, and find what happened in each."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints, Mask, owners, ranges
from fastes.base.checks import as_numbers
from fastes.base.errors import verb
from fastes.data.foreign import as_table
from fastes.data.ids import match_ids
from fastes.data.rows import Names, Rows, as_rows
from fastes.data.times import Times, as_times


@dataclass(frozen=True)
class Lineup:
    """Forecast rows in the order of series, cutoff and time. The rows of one series and cutoff are a window."""

    table: pd.DataFrame
    names: Names
    ids: pd.DataFrame | None
    series: Ints
    times: Times
    cutoffs: Times | None
    source: Ints  # Where each row stands in the table.

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: Ints) -> "Lineup":
        times, cutoffs = self.times.take(rows), self.cutoffs and self.cutoffs.take(rows)
        return replace(self, series=self.series[rows], times=times, cutoffs=cutoffs, source=self.source[rows])

    def numbers(self, name: Hashable) -> Floats:
        return np.asarray(self.table[name].to_numpy(float, na_value=np.nan)[self.source])

    def numeric(self) -> list[Hashable]:
        return numeric_columns(self.table, self.names)

    def window_starts(self) -> Mask:
        starts = changes(self.series)
        return starts | changes(self.cutoffs.utc) if self.cutoffs else starts


def changes(keys: Ints) -> Mask:
    """Whether each differs from the one before, as the first does."""
    return np.append(True, keys[1:] != keys[:-1])


def numeric_columns(table: pd.DataFrame, names: Names) -> list[Hashable]:
    """Other than the ids and the times."""
    return [name for name in table.head(0).select_dtypes("number") if name not in (*names.keys, names.time, "cutoff")]


def line_up(forecast: Any, names: Names, by: Sequence[Hashable] = ()) -> Lineup:
    table = _as_frame(as_table(forecast), names, by)
    keys, numeric = [key for key in names.keys if key in table], numeric_columns(table, names)
    if names.time not in table or not set(numeric) - {names.target}:
        raise ValueError(f"The forecast needs the column {names.time!r} and a column of numbers; it has {list(table)}.")
    rows = as_rows(table, names._replace(id=keys or Names().id, target=numeric[0]))
    counts = rows.ends - rows.starts
    series, places = owners(counts), ranges(rows.starts, counts)
    cutoffs = as_times(table["cutoff"], "cutoff") if "cutoff" in table else None
    if cutoffs:
        places = places[np.lexsort((cutoffs.utc[rows.source_rows(places)], series))]
    source = rows.source_rows(places)
    return Lineup(table, names, rows.ids, series, rows.times.take(places), cutoffs and cutoffs.take(source), source)


def _as_frame(table: Any, names: Names, by: Sequence[Hashable]) -> pd.DataFrame:
    """`pd.concat` puts its keys in the index, and side by side it repeats the ids and dates."""
    if not isinstance(table, pd.DataFrame):
        values = as_numbers("forecast", table)
        return pd.DataFrame({names.time: getattr(table, "axes", [range(len(values))])[0], "forecast": values})
    wanted = *names.keys, names.time, "cutoff", *by
    if indexed := [name for name in table.index.names if name is not None and name in wanted and name not in table]:
        table = table.reset_index(indexed)
    if (again := table.columns.duplicated()).any():
        once = table.loc[:, ~again]
        if all(column.equals(once[name]) for name, column in table.loc[:, again].items()):
            return once
    return table


def partners(ids: pd.DataFrame | None, among: pd.DataFrame | None, what: str) -> Ints:
    """Each series' number among those of another table; -1 where it has none."""
    if ids is None or among is None:
        if any(each is not None and len(each) > 1 for each in (ids, among)):
            raise ValueError(f"Only one of the forecast and {what} has several series. Give both the same id column.")
        return np.zeros(1, np.int64)
    ids = ids[list(among)] if set(among) < set(ids) else ids
    found = match_ids(ids, among)
    if (found < 0).all() and list(ids.dtypes) != list(among.dtypes) and not among.astype(str).duplicated().any():
        return match_ids(ids.astype(str), among.astype(str))  # A file keeps no types.
    return found


def actual_rows(actual: Any, names: Names) -> Rows:
    """The series that cannot serve are reported."""
    rows = as_rows(actual, names)
    message = f"has a date twice among the actuals. See {verb('aggregate')}."
    rows.failures.add(rows.failures.among(rows.repeats), message)
    rows.failures.report()
    return rows


@dataclass(frozen=True)
class Actuals:
    """What happened in each row of a lineup."""

    values: Floats
    rows: Rows | None = None  # Of the table that told, if it was matched by id and date.
    places: Ints | None = None  # Each value's place among those; -1 where it has none.


def actuals_of(lineup: Lineup, actual: Any, gaps: str | None) -> Actuals | None:
    """None if they share no row."""
    rows = actual_rows(actual, lineup.names)
    if not isinstance(actual, pd.Series | pd.DataFrame):
        if len(rows.values) != len(lineup):
            raise ValueError(f"There are {len(rows.values):,} actuals for {len(lineup):,} forecasts.")
        return Actuals(rows.values[lineup.source])
    counts, ticks = (rows.ends - rows.starts) * rows.failures.ok, rows.times.as_type(lineup.times.type).utc
    series, places = owners(counts), ranges(rows.starts, counts)
    recent = ticks[places] >= lineup.times.utc.min()  # The history may be many times as long.
    series, places, own = series[recent], places[recent], partners(lineup.ids, rows.ids, "the actuals")[lineup.series]
    known = pd.MultiIndex.from_arrays([series, ticks[places]])
    found = np.append(places, -1)[known.get_indexer(pd.MultiIndex.from_arrays([own, lineup.times.utc]))]
    if (found < 0).all():
        return None
    unsold = (gaps == "zero") & (lineup.times.utc <= ticks.max()) & np.append(rows.failures.ok, True)[own]
    return Actuals(np.where(found >= 0, rows.values[found], np.where(unsold, 0, np.nan)), rows, found)
