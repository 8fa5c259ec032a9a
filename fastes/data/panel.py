"""The panel that every verb works on: one array of values, offsets into it, and a calendar for each series."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from fastes.base.arguments import Data
from fastes.base.arrays import Floats, Ints, Mask, offsets_of, owners, ranges
from fastes.base.checks import check_choice, check_size, whole_number
from fastes.base.errors import invalid, option, verb
from fastes.base.frames import frame
from fastes.data import whole
from fastes.data.calendar import Calendar, out_of_step_complaint
from fastes.data.covariates import Covariates, Future
from fastes.data.ending import have_ended
from fastes.data.failures import Failures
from fastes.data.ids import as_column, cells_of, repeated
from fastes.data.inference import infer_calendar
from fastes.data.rows import Names, Rows, as_rows
from fastes.data.runs import copy_runs, end_to_end, find_first, gather, trim_missing
from fastes.data.support import find_floors, find_whole
from fastes.data.times import Times, as_text

Gaps: TypeAlias = Literal["zero", "missing"] | None


class DataOptions(TypedDict, total=False):
    """The keywords that every verb takes for its data."""

    id_col: Hashable | list[Hashable]
    time_col: Hashable
    target_col: Hashable
    gaps: Gaps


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
    past: Covariates | None = None  # Beside the values.
    coming: Covariates | None = None  # From the step after each series' last.
    changing: Mapping[Hashable, Ints] = field(default_factory=dict)  # A series in which each other column changes.
    since_end: Ints | None = None  # In a hierarchy: the zeros that were put after each series that has ended.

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
        return labelled(self.ids, columns, series)

    def dated(self, columns: Mapping[Any, Any], firsts: Ints | None = None, counts: Ints | None = None) -> pd.DataFrame:
        """A long table of ids, dates and `columns`: `counts` rows from step `firsts`; by default, the history."""
        counts = self.lengths if counts is None else counts
        dates = self.calendar.dates(np.zeros_like(counts) if firsts is None else firsts, counts)
        return _table(self.ids, lambda cells: repeated(cells, counts), joined({self.names.time: dates}, columns))


def labelled(ids: pd.DataFrame | None, columns: Mapping[Any, Any], series: Ints | None = None) -> pd.DataFrame:
    return _table(ids, lambda cells: cells.copy() if series is None else cells.take(series), columns)


def _table(ids: pd.DataFrame | None, spread: Callable[[Any], Any], columns: Mapping[Any, Any]) -> pd.DataFrame:
    labels = {} if ids is None else {name: as_column(spread(cells_of(column))) for name, column in ids.items()}
    return frame(joined(labels, columns))


def joined(callers: Mapping[Any, Any], own: Mapping[Any, Any]) -> dict[Any, Any]:
    """Columns under the caller's names, then a result's own, none of which may overwrite one of the caller's."""
    if taken := [name for name in callers if name in own]:
        raise ValueError(f"The result has a column {taken[0]!r} of its own. Rename that column of the data.")
    return {**callers, **own}


def names_of(options: Mapping[str, Any]) -> Names:
    """Check the keywords that a verb passed on, which hold any that the user mistyped."""
    if unknown := [name for name in options if name not in DataOptions.__optional_keys__]:
        raise TypeError(f"There is no argument {unknown[0]!r}. See help() on the function for those it takes.")
    check_choice("gaps", options.get("gaps"), (None, "zero", "missing"))
    ids, time, target = (options.get(f"{field}_col", usual) for field, usual in Names()._asdict().items())
    if not isinstance(time, Hashable) or not isinstance(target, Hashable):
        raise invalid("time_col", f"and {option('target_col')} name one column each, not {time!r} and {target!r}.")
    if isinstance(ids, list | tuple) and not ids:
        raise invalid("id_col", "names no column. Leave it out for a single series.")
    return Names(list(ids) if isinstance(ids, tuple) else ids, time, target)


def rows_of(data: Data, **options: Unpack[DataOptions]) -> Rows:
    return as_rows(data, names_of(options))


def as_panel(data: Data, **options: Unpack[DataOptions]) -> Panel:
    """Read any accepted input. Bad series are noted in `failures`, which the verb reports when it has added its own."""
    return owning(borrowed_panel(data, **options))


def borrowed_panel(data: Data, **options: Unpack[DataOptions]) -> Panel:
    """The same, for a verb whose result does not keep the values: they may be a read-only view of the caller's."""
    return panel_of(rows_of(data, **options), options.get("gaps"))[0]


def owning(panel: Panel) -> Panel:
    """Borrowed values are the read-only ones."""
    return panel if panel.values.flags.writeable else replace(panel, values=panel.values.copy())


class Placement(NamedTuple):
    """Where a table's rows go in a panel: series `i` takes `counts[i]` of them from `starts[i]`."""

    starts: Ints
    counts: Ints
    offsets: Ints
    scattered: tuple[Ints, Ints] | None  # The rows of series that lack some, and the place of each.

    def place(self, column: Floats, filler: float) -> Floats:
        """Complete series are copied as blocks, or not at all, and the others row by row."""
        if self.scattered is None:
            return end_to_end(column, self.starts, self.counts)
        (rows, places), placed = self.scattered, np.full(self.offsets[-1], filler)
        complete = self.counts == np.diff(self.offsets)
        copy_runs(column, self.starts, self.counts * complete, self.offsets, target=placed)
        placed[places] = column[rows]
        return placed


def panel_of(
    rows: Rows, gaps: Gaps, end_at_last_value: bool = False, together: bool = False
) -> tuple[Panel, Placement]:
    """Series that are to be added `together` all run to the table's end, as those of a sales log do."""
    calendar, spans = infer_calendar(rows, gaps)
    failures, starts, ends = rows.failures, rows.starts, rows.ends
    leading = find_first(rows.values, starts, ends, np.inf, -np.inf)
    rows.require_values(leading == ends - starts)
    if together:
        failures.add(failures.among(calendar.out_of_step(spans * failures.ok)), out_of_step_complaint())
    to_table_end = together or gaps == "zero"
    if end_at_last_value:
        usable = np.flatnonzero(failures.ok)
        ends, spans = _history_ends(rows, starts + leading * failures.ok, to_table_end), spans.copy()
        spans[usable] = calendar.steps(usable, rows.times.take(ends[usable] - 1)) + 1
    counts, own_spans = ends - starts, spans
    if to_table_end and (last := _last_date(rows, ends)):
        table_end = Times(rows.times.type, np.full(len(counts), last[0]), np.full(len(counts), last[1]))
        spans = np.where(failures.ok, calendar.steps(np.arange(len(counts)), table_end) + 1, spans)
    whole.reached("panel")
    absent = np.where(failures.ok, spans - counts, 0)

    skipped = np.where(failures.ok, leading, spans)
    if len(gapped := np.flatnonzero((absent > 0) & (leading > 0))):
        skipped[gapped] = calendar.steps(gapped, rows.times.take((starts + leading)[gapped]))
    offsets = offsets_of(spans - skipped)
    check_size("The data, with its absent rows,", offsets[-1], f"Use {verb('aggregate')} to make the step longer.")
    calendar, starts, counts = calendar.shifted(skipped), starts + leading, (counts - leading) * failures.ok
    scattered = None
    if absent.any():
        apart = counts * (counts < np.diff(offsets))
        series, places = owners(apart), ranges(starts, apart)
        scattered = places, offsets[series] + calendar.steps(series, rows.times.take(places))
    placement = Placement(starts, counts, offsets, scattered)
    values = placement.place(rows.values, 0.0 if gaps == "zero" else np.nan)
    panel = Panel(values, offsets, calendar, rows.ids, rows.names, failures, absent, gaps)
    return _with_ends(panel, spans - own_spans) if together and gaps != "zero" else panel, placement


def _with_ends(panel: Panel, lags: Ints) -> Panel:
    """A series that has ended is zero from then on. `lags` are the absent rows after each series' last."""
    if not lags.any():
        return panel
    since_end = lags * have_ended(panel.values, panel.offsets, lags, panel.calendar, panel.failures.ok)
    panel.values[ranges(panel.offsets[1:] - since_end, since_end)] = 0
    return replace(panel, since_end=since_end, absent=panel.absent - since_end)


def _last_date(rows: Rows, ends: Ints) -> tuple[int, int] | None:
    """Of all the table's series that have not failed, in UTC and on the local clock."""
    lasts, share = rows.times.take(ends[rows.failures.ok] - 1), None
    if len(lasts.utc):
        share = int(lasts.utc.max()), int(lasts.wall[lasts.utc.argmax()])
    return whole.ask("table's end", lambda: share, max)


def _history_ends(rows: Rows, firsts: Ints, to_table_end: bool) -> Ints:
    """After each series' last value; or, where all run to the table's end, after its rows up to the last of all."""
    ends, ticks = rows.ends.copy(), rows.times.utc
    trim_missing(rows.values, starts=firsts, ends=ends)
    if to_table_end and (last := _last_date(rows, ends)):
        trailing = rows.ends - ends
        is_past = ticks[ranges(ends, trailing)] <= last[0]
        ends += np.bincount(owners(trailing)[is_past], minlength=len(ends))
    return ends
