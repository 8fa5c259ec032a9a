"""The panel that every function works on: one array of values, offsets into it, and a calendar for each series.

A panel may also hold covariates and group columns, which `reading` adds. It labels the tables that results return.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, Mask, offsets_of, ranges
from fastes.base.checks import whole_number
from fastes.base.frames import frame
from fastes.data.calendars.calendar import Calendar
from fastes.data.calendars.table_facts import TableFacts
from fastes.data.calendars.times import as_text
from fastes.data.covariates import Covariates, Future, Removed
from fastes.data.failures import Failures
from fastes.data.ids import as_column, cells_of, repeat_cells
from fastes.data.placement import Placement, have_ended, place_rows
from fastes.data.rows import DataOptions, Gaps, Names, Rows, read_rows
from fastes.data.runs import end_to_end, find_first, gather
from fastes.data.scale import find_floors, find_whole


@dataclass(frozen=True)
class Panel:
    """Series `i` is `values[offsets[i]:offsets[i + 1]]`, one value to each step of its calendar.

    A series starts with an observed value, and NaN marks those missing later. One that could not be read is empty.
    """

    values: Floats
    offsets: Ints
    calendar: Calendar
    ids: pd.DataFrame | None  # One row per series; None for a single series.
    names: Names
    failures: Failures
    absent: Ints  # The rows that each series lacked.
    gaps: Gaps
    groups: pd.DataFrame | None = None  # Columns that are constant within each series, with a row per series.
    past: Covariates | None = None  # Aligned with the values.
    coming: Covariates | None = None  # From the step after each series' last.
    changing: Mapping[Hashable, Ints] = field(default_factory=dict)  # For each other column, a series where it varies.
    since_end: Ints | None = None  # In a hierarchy: the zeros that were put after each series that has ended.
    removed: Removed | None = None  # The effects that were taken out of the values, if any.

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def ended(self) -> Mask:
        return np.zeros(len(self), bool) if self.since_end is None else self.since_end > 0

    @property
    def labels(self) -> pd.DataFrame:
        """The id and group columns."""
        tables = [table for table in (self.ids, self.groups) if table is not None]
        columns = {name: column for table in tables for name, column in table.items()}
        return pd.DataFrame(columns, pd.RangeIndex(len(self)), copy=False)

    @property
    def options(self) -> DataOptions:
        """How it was read, for reading more data like it."""
        return {
            "id_col": self.names.id,
            "time_col": self.names.time,
            "target_col": self.names.target,
            "gaps": self.gaps,
        }

    def periods(self, period: int | None) -> Ints:
        """Each series' seasonal period: the one given, else its calendar's, which is 0 if there are no dates."""
        return self.calendar.periods() if period is None else np.full(len(self), whole_number("period", period))

    def counts(self) -> Ints:
        """Each series' number of known values."""
        return self.lengths - np.diff(np.searchsorted(np.flatnonzero(np.isnan(self.values)), self.offsets))

    def last_known(self, ends: Ints) -> Floats:
        """Each series' last known value among its first `ends` steps; NaN if it has none."""
        known, starts = np.append(-1, np.flatnonzero(~np.isnan(self.values))), self.offsets[:-1]
        rows = known[np.searchsorted(known, starts + ends.clip(0, self.lengths)) - 1]
        return np.where(rows >= starts, self.values[rows], np.nan)

    def fork(self) -> "Panel":
        """The same data, for work whose failures must not reach this panel."""
        return replace(self, failures=self.failures.copy())

    def numbered(self, numbers: Sequence[int] | Ints) -> Mask:
        """The series in these rows of a summary."""
        if not np.isin(numbers, np.arange(len(self))).all():
            raise ValueError(f"The numbers must be rows of the summary, from 0 to {len(self) - 1}, not {numbers!r}.")
        return np.isin(np.arange(len(self)), numbers)

    def only(self, chosen: Mask) -> "Panel":
        """The same panel with the other series emptied."""
        return replace(self.window(np.zeros(len(self), np.int64), self.lengths * chosen), coming=self.coming)

    def slice(self, first: int, last: int) -> tuple[Floats, Ints]:
        """The values and offsets of a run of series."""
        offsets = self.offsets[first : last + 1]
        return self.values[offsets[0] : offsets[-1]], offsets - offsets[0]

    def window(self, firsts: Ints, counts: Ints) -> "Panel":
        """The same series, cut to `counts` steps from step `firsts`, less any missing values at the start."""
        starts = self.offsets[:-1] + firsts
        skipped = find_first(self.values, starts, starts + counts, np.inf, -np.inf)
        values, offsets = gather(self.values, starts + skipped, counts - skipped), offsets_of(counts - skipped)
        calendar = self.calendar.shifted(firsts + skipped)
        panel = replace(self, values=values, offsets=offsets, calendar=calendar, failures=self.failures.copy())
        if self.since_end is not None:
            panel = replace(panel, since_end=np.maximum(self.since_end - (self.lengths - firsts - counts), 0))
        if self.past is None:
            return panel
        past, coming = self.past.cut(firsts + skipped, counts - skipped), self.past.cut(firsts + counts, self.lengths)
        return replace(panel, past=past, coming=coming)

    def future(self, horizon: int) -> Future:
        """For a `window`, the covariates that followed it."""
        return Future.of(horizon, self.coming)

    def past_column(self, name: Hashable) -> Floats:
        """A covariate, aligned with the values."""
        assert self.past is not None
        return end_to_end(self.past.columns[name], self.past.starts, self.lengths)

    def positive(self) -> Mask:
        """The series with no zero or negative value."""
        return find_first(self.values, self.offsets[:-1], self.offsets[1:], 0, np.inf) == self.lengths

    def never_negative(self) -> Mask:
        return find_first(self.values, self.offsets[:-1], self.offsets[1:], np.nextafter(0, -1), np.inf) == self.lengths

    def floors_at_zero(self) -> Mask:
        """The series whose future is not negative: they never were, but for a few small returns."""
        floors = self.never_negative()
        if not floors.all():
            find_floors(self.values, self.offsets, floors=floors)
        return floors

    def whole_numbers(self) -> Mask:
        """The series with no fraction among their values."""
        are_whole = np.empty(len(self), bool)
        find_whole(self.values, self.offsets, whole=are_whole)
        return are_whole

    def require_positive(self, need: str, advice: str, suspects: Any = True, above: int = 0) -> None:
        """Fail the series that have a value of `above` or less, which `need` cannot take."""
        steps = find_first(self.values, self.offsets[:-1], self.offsets[1:], above, np.inf)
        if len(series := self.failures.among((steps < self.lengths) & suspects)):
            wanted = f"values above {above}" if above else "positive values"
            message = f"is {{value}} at {{date}}, but {need} needs {wanted}. {advice}"
            value = self.values[self.offsets[series] + steps[series]]
            self.failures.add(series, message, value=value, date=self.date_text(series, steps[series]))

    def date_text(self, series: Ints, steps: Ints) -> list[str]:
        return as_text(self.calendar[series].dates(steps, np.ones_like(steps)))

    def labelled(self, columns: Mapping[Any, Any], series: Ints | None = None) -> pd.DataFrame:
        """A table of the ids, then `columns`. It has a row per series, or a row for each entry of `series`."""
        return label_rows(self.ids, columns, series)

    def dated(self, columns: Mapping[Any, Any], firsts: Ints | None = None, counts: Ints | None = None) -> pd.DataFrame:
        """A long table of ids, dates and `columns`: `counts` rows from step `firsts`; by default, the history."""
        counts = self.lengths if counts is None else counts
        dates = self.calendar.dates(np.zeros_like(counts) if firsts is None else firsts, counts)
        return _table(
            self.ids, lambda cells: repeat_cells(cells, counts), join_columns({self.names.time: dates}, columns)
        )


def label_rows(ids: pd.DataFrame | None, columns: Mapping[Any, Any], series: Ints | None = None) -> pd.DataFrame:
    """As `Panel.labelled`, for any table of ids."""
    return _table(ids, lambda cells: cells.copy() if series is None else cells.take(series), columns)


def _table(ids: pd.DataFrame | None, spread: Callable[[Any], Any], columns: Mapping[Any, Any]) -> pd.DataFrame:
    labels = {} if ids is None else {name: as_column(spread(cells_of(column))) for name, column in ids.items()}
    return frame(join_columns(labels, columns))


def join_columns(callers: Mapping[Any, Any], own: Mapping[Any, Any]) -> dict[Any, Any]:
    """Columns under the caller's names, then a result's own, none of which may overwrite one of the caller's."""
    if taken := [name for name in callers if name in own]:
        raise ValueError(f"The result has a column {taken[0]!r} of its own. Rename that column of the data.")
    return {**callers, **own}


def as_panel(data: Data, **options: Unpack[DataOptions]) -> Panel:
    """Read any accepted input. Bad series are noted in `failures`, which the caller reports after adding its own."""
    return copy_if_view(view_as_panel(data, **options))


def view_as_panel(data: Data, **options: Unpack[DataOptions]) -> Panel:
    """The same, for a function whose result does not keep the values: they may be a read-only view of the caller's."""
    return build_panel(read_rows(data, **options), options.get("gaps"))[0]


def copy_if_view(panel: Panel) -> Panel:
    """The panel with values of its own. Only a view of the caller's is read-only."""
    return panel if panel.values.flags.writeable else replace(panel, values=panel.values.copy())


def build_panel(
    rows: Rows,
    gaps: Gaps,
    ends_at_last_value: bool = False,
    together: bool = False,
    facts: TableFacts | None = None,
    may_skip: bool = False,
) -> tuple[Panel, Placement]:
    """Series that are to be added `together` all run to the table's end, with zeros after any that has ended."""
    placement = place_rows(rows, gaps, ends_at_last_value, together, facts, may_skip)
    values, offsets = placement.place(rows.values, 0.0 if gaps == "zero" else np.nan), placement.offsets
    panel = Panel(values, offsets, placement.calendar, rows.ids, rows.names, rows.failures, placement.absent, gaps)
    if together and gaps != "zero" and placement.lags.any():
        lags = placement.lags
        since_end = lags * have_ended(values, offsets[:-1], offsets[1:] - lags, lags, panel.calendar, rows.failures.ok)
        values[ranges(offsets[1:] - since_end, since_end)] = 0
        panel = replace(panel, since_end=since_end, absent=panel.absent - since_end)
    return panel, placement
