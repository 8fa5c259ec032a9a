"""A table that lists facts about series by their ids, such as their stock. A bad cell fails only its own series."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arguments import Table
from fastes.base.arrays import Floats, Ints, Mask
from fastes.base.errors import invalid, option
from fastes.data.calendars.times import Times, TimeType, as_times
from fastes.data.dataframes import long_table
from fastes.data.failures import Failures
from fastes.data.ids import match_ids

FURTHEST_DAY = 100_000  # From 1970, in either direction.


@dataclass(frozen=True)
class Listing:
    table: pd.DataFrame
    name: str  # Of the argument that it came in.
    owners: Ints  # Each row's place in `failures`; -1 if it has none.
    failures: Failures

    @classmethod
    def of(cls, table: Table, name: str, columns: list[Hashable], failures: Failures) -> "Listing":
        """`failures` has the distinct ids that the rows may name."""
        keys = [] if failures.ids is None else list(failures.ids)
        rows = long_table(table, [*keys, *columns], option(name)).reset_index(drop=True)
        owners = np.zeros(len(rows), np.int64) if failures.ids is None else match_ids(rows[keys], failures.ids)
        return cls(rows, name, owners, failures)

    def cells(self, column: Hashable) -> pd.Series:
        """All are empty in a column that the table lacks."""
        return self.table[column] if column in self.table else pd.Series(np.nan, self.table.index)

    def is_given(self, column: Hashable) -> Mask:
        cells = self.cells(column)
        return (cells.notna() & ~cells.astype(object).isin([""])).to_numpy()

    def numbers(self, column: str, wanted: str, least: float = 0, default: float = np.nan) -> Floats:
        """Finite numbers from `least`, with the default in place of any other cell. Without one, a cell is needed."""
        cells = self.cells(column)
        cells = cells.astype(str) if cells.dtype.kind in "mM" else cells  # Or a span of time would be nanoseconds.
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        is_right = np.isfinite(values) & (values >= least)
        self.refuse(~is_right & (self.is_given(column) | np.isnan(default)), column, wanted)
        return np.where(is_right, values, default)

    def times(self, column: Hashable, kind: TimeType) -> tuple[Ints, Times]:
        """The rows that have a time in this column, and those times as the data has them."""
        rows, is_wrong = np.flatnonzero(self.is_given(column)), self.is_given(column).copy()
        times = Times(kind, rows[:0], rows[:0], np.ones(len(rows), bool))
        with suppress(ValueError):  # No cell holds a time.
            times = as_times(self.cells(column).take(rows), column) if len(rows) else times
        known = np.arange(len(rows)) if times.unknown is None else np.flatnonzero(~times.unknown)
        is_wrong[rows[known]] = False
        self.refuse(is_wrong, column, "a date such as 2026-03-31" if kind.unit else "a time like the data's")
        try:
            return rows[known], _fit_plain_dates(replace(times, unknown=None).take(known), kind).as_type(kind)
        except ValueError as error:
            raise invalid(self.name, f"must have times like the data's in its column {column!r}. {error}") from None

    def refuse(self, is_wrong: Mask, column: Hashable, wanted: str) -> None:
        """Fail the series of these rows, with the cell at fault."""
        rows = np.flatnonzero(is_wrong & np.append(self.failures.ok, False)[self.owners])
        series, firsts = np.unique(self.owners[rows], return_index=True)
        cells: list[Any] = self.cells(column).take(rows[firsts]).tolist()
        found = ["nothing" if pd.isna(cell) or cell == "" else repr(cell) for cell in cells]
        where = f"{column} in {option(self.name)}".replace("{", "{{").replace("}", "}}")
        self.failures.add(series, f"has {{found}} as its {where}. Give {wanted}.", found=found)

    def refuse_repeats(self) -> None:
        counts = np.bincount(self.owners[self.owners >= 0], minlength=len(self.failures.ok))
        self.failures.add(self.failures.among(counts > 1), f"has several rows in {option(self.name)}. Keep one.")


def _fit_plain_dates(times: Times, kind: TimeType) -> Times:
    """Dates without a zone suit any data that has dates. One such as 9999-12-31, for never, must fit in nanoseconds."""
    if times.type.unit is None or times.type.zone is not None or times.type.period is not None:
        return times
    furthest = FURTHEST_DAY * times.type.day
    dates = pd.DatetimeIndex(times.type.restore(times.utc.clip(-furthest, furthest)))
    if kind.zone is not None:
        dates = dates.tz_localize(kind.zone, np.ones(len(dates), bool), "shift_forward")
    return as_times(dates if kind.period is None else dates.to_period(kind.period), None)
