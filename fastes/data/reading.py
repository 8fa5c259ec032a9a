"""Read a table into a panel, together with its further columns: covariates, past and future, and groups.

A table in memory needs only `read_panel`. One that lies in parts has its `TableFacts` found first, by `find_facts`.
With those, each part gives its series just what the whole table would. Covariates are held as floats, in which a
category is its code.
"""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from fastes.base.arguments import Data, Table
from fastes.base.arrays import Floats, Ints, offsets_of, ranges, segment_ids
from fastes.base.checks import check_size
from fastes.base.errors import OptionError, choose_wording, invalid, option
from fastes.base.parts import Parts
from fastes.data.calendars.calendar import Calendar
from fastes.data.calendars.clocks import RULE, TICK
from fastes.data.calendars.table_facts import TableFacts, find_table_facts
from fastes.data.calendars.times import Times, TimeType, as_times
from fastes.data.covariates import Covariates
from fastes.data.dataframes import column_names, long_table
from fastes.data.failures import Failures
from fastes.data.groups import find_constant_columns, read_labels
from fastes.data.ids import match_ids
from fastes.data.panel import Panel, build_panel, copy_if_view
from fastes.data.placement import Placement
from fastes.data.rows import (
    Gaps,
    Names,
    Rows,
    as_rows,
    check_unique_columns,
    missing_columns_error,
    with_time_column,
)

NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty")  # As pandas infers them.
WHOLE_PLAN = sys.maxsize  # A horizon that is not known yet: as far as each series' coming rows go.
KEPT_BY_READ = "From a file, fastes.read keeps such a column if it is named in regressors=, flags= or groups=."


@dataclass(frozen=True)
class Reading:
    """How a table becomes a panel. Any other column that is constant within every series is a group too."""

    names: Names
    gaps: Gaps = None
    covariates: tuple[Hashable, ...] = ()
    groups: tuple[Hashable, ...] = ()
    marks: tuple[Hashable, ...] = ()  # Covariates that have only a past.
    levels: tuple[Sequence[Hashable], ...] = ()  # Of a hierarchy, whose series all run to the table's end.
    horizon: int = 0  # The coming steps of the covariates.
    may_skip: bool = False  # The zeros after a series that ended long ago. A backtest, which looks back, needs them.

    @property
    def group_columns(self) -> list[Hashable]:
        return list(dict.fromkeys([*self.groups, *(name for level in self.levels for name in level)]))

    @property
    def further_columns(self) -> list[Hashable]:
        """All that it names beyond the ids, the times and the values."""
        return [*self.covariates, *self.marks, *self.group_columns]

    def ends_at_last_value(self, has_future: bool) -> bool:
        """With no table of the covariates' future, each series' trailing rows that have no value hold it."""
        return bool(self.covariates and self.horizon) and not has_future


def read_panel(data: Data, reading: Reading, future: Table | None = None, facts: TableFacts | None = None) -> Panel:
    """Without `facts`, `data` is the whole table. `future` has the coming rows of the covariates."""
    further, together = reading.further_columns, bool(reading.levels)
    if not further and (panel := read_plain_array(data, reading.names, reading.gaps)):
        return panel
    others = _other_columns(data, reading.names, further)
    if not further and not others:
        rows = as_rows(data, reading.names)
        return copy_if_view(build_panel(rows, reading.gaps, False, together, facts, reading.may_skip)[0])

    table, rows, labels = _read_labelled_rows(data, reading)
    constant, changing = find_constant_columns(table, others, rows)
    labels = {name: cells for name in table if (cells := labels.get(name, constant.get(name))) is not None}
    has_plan = reading.ends_at_last_value(future is not None)
    panel, placement = build_panel(rows, reading.gaps, has_plan, together, facts, reading.may_skip)
    panel = replace(copy_if_view(panel), groups=pd.DataFrame(labels, copy=False) if labels else None, changing=changing)
    if not reading.covariates and not reading.marks:
        return panel
    return _add_covariates(panel, table, rows, placement, reading, future)


def find_facts(tables: Parts[pd.DataFrame], reading: Reading, has_future: bool) -> TableFacts:
    """The facts of a long table whose parts each hold some whole series. An ordinary table is read once."""
    if reading.levels:
        raise invalid("hierarchy", "adds up series that lie in different parts. Load the whole table.")
    return find_table_facts(tables.map(_read_part, reading), reading.gaps, reading.ends_at_last_value(has_future))


def check_columns(table: pd.DataFrame, reading: Reading) -> None:
    """Raise for what is wrong with the columns of a table in parts. Only their names count, so it needs no rows."""
    names = reading.names
    check_unique_columns(table)
    if not {*names.keys, names.time, names.target} <= {*table.columns, *table.index.names}:
        raise missing_columns_error(table, names, ". Data in parts is a long table with ids.")
    _check_further_columns(long_table(table, reading.further_columns, "The data"), names, reading.further_columns)


def _read_part(table: pd.DataFrame, reading: Reading) -> Rows:
    return _read_labelled_rows(table, reading)[1]


def _read_labelled_rows(data: Data, reading: Reading) -> tuple[pd.DataFrame, Rows, dict[Hashable, Any]]:
    """The data as a long table, its rows, and each series' label in the group columns that are named."""
    table = long_table(data, reading.further_columns, "The data", choose_wording(KEPT_BY_READ, command=""))
    table = with_time_column(table, reading.names)
    rows = as_rows(table, reading.names)
    _check_further_columns(table, rows.names, reading.further_columns)
    labels = {name: read_labels(table[name], rows, name not in reading.groups) for name in reading.group_columns}
    return table, rows, labels


def _check_further_columns(table: pd.DataFrame, names: Names, further: Sequence[Hashable]) -> None:
    if further and names.target not in table:
        advice = f"Name the column of values with {option('target_col', ...)}."
        raise OptionError(f"The column {further[0]!r} needs a long table. {advice}", "target_col")
    if taken := [name for name in further if name in (names.target, names.time)]:
        raise ValueError(f"The column {taken[0]!r} holds the values or the dates. Name another.")


def _other_columns(data: Any, own: Names, named: Sequence[Hashable]) -> list[Hashable]:
    """Those of a long table for which there is no other use."""
    columns = column_names(data)
    taken = {*own.keys, own.time, own.target, *named}
    is_long = own.target in columns and (own.time in columns or set(own.keys) <= set(columns))
    return [name for name in columns if name not in taken] if is_long else []


def read_plain_array(data: Any, names: Names, gaps: Gaps) -> Panel | None:
    """The short way for an array of finite numbers, which has no ids, dates or gaps. None for any other data."""
    if type(data) is not np.ndarray or data.ndim != 1 or data.dtype.kind not in "fiu" or len(data) < 2:
        return None
    values, length = data.astype(float), len(data)
    if np.count_nonzero(np.isfinite(values)) < length:
        return None
    rules = np.zeros(1, RULE)
    rules["clock"], rules["step"], rules["shortest"], rules["last"] = TICK, 1, 1, length - 1
    calendar, absent = Calendar(TimeType(), rules), np.zeros(1, np.int64)
    return Panel(values, np.array([0, length]), calendar, None, names, Failures(None), absent, gaps)


def _add_covariates(
    panel: Panel, table: pd.DataFrame, rows: Rows, placement: Placement, reading: Reading, future: Table | None
) -> Panel:
    """Their past is aligned with the values. Their future is in `future`, or else in the rows after the history."""
    covariates, marks = reading.covariates, reading.marks
    plan = None if future is None else long_table(future, covariates, "future")
    coded = {name: as_codes(table[name], None if plan is None else plan[name]) for name in covariates}
    coded |= {name: as_codes(table[name], None) for name in marks if name not in coded}
    categories = {name: known for name, (_, _, known) in coded.items() if known is not None}
    by_row = {name: past if rows.source is None else past[rows.source] for name, (past, _, _) in coded.items()}
    columns = {name: placement.place(column, np.nan) for name, column in by_row.items()}
    panel = replace(panel, past=Covariates(columns, categories, panel.offsets[:-1], panel.lengths))
    if not covariates:
        return panel
    if plan is None:
        firsts = placement.starts + placement.counts
        counts = (rows.ends - firsts) * panel.failures.ok
        series, places = segment_ids(counts), ranges(firsts, counts)
        times, values = rows.times.take(places), {name: by_row[name][places] for name in covariates}
    else:
        series, times = _locate_rows(panel, plan)
        values = {name: coded[name][1] for name in covariates}
    return replace(panel, coming=_place_future(panel, series, times, values, reading.horizon))


def replace_future(panel: Panel, future: Table, horizon: int) -> Panel:
    """The panel with other coming values of its covariates. Its `past` changes only if they bring a new category."""
    assert panel.past is not None and panel.coming is not None
    past, values = panel.past, {}
    plan = long_table(future, list(panel.coming.columns), "future")
    for name in panel.coming.columns:
        codes, values[name], known = recode(name, past.categories.get(name), plan[name], "future")
        if known is not None and len(known) > len(codes):
            column = translate_codes(past.columns[name], codes)
            past = replace(past, columns={**past.columns, name: column}, categories={**past.categories, name: known})
    panel = replace(panel, past=past)
    return replace(panel, coming=_place_future(panel, *_locate_rows(panel, plan), values, horizon))


def as_codes(past: pd.Series, coming: pd.Series | None, what: str = "future") -> tuple[Floats, Floats, pd.Index | None]:
    """A column's past and coming values as floats, and the categories that they stand for if they are not numbers."""
    parts = [past, past.iloc[:0] if coming is None else coming]
    if past.dtype.kind in "mMc":
        raise ValueError(f"The column {past.name!r} must hold numbers, flags or categories, not {past.dtype}.")
    if _holds_numbers(past):
        if not _holds_numbers(parts[1]):
            raise ValueError(f"The column {past.name!r} holds numbers in the data, but not in {what}. Convert it.")
        return parts[0].to_numpy(float, na_value=np.nan), parts[1].to_numpy(float, na_value=np.nan), None
    (own_codes, own), (codes, others) = (pd.factorize(part) for part in parts)
    own, others = pd.Index(own.to_numpy(object)), pd.Index(others.to_numpy(object))
    known = own.union(others, sort=False)
    known = known[np.argsort(known.astype(str), kind="stable")]
    floats = [np.append(known.get_indexer(each), np.nan) for each in (own, others)]
    return floats[0][own_codes], floats[1][codes], known


def recode(name: Hashable, old: pd.Index | None, new: pd.Series, what: str) -> tuple[Floats, Floats, pd.Index | None]:
    """`as_codes` for more cells of a covariate that has the `old` categories, whose new codes come first."""
    own = pd.Series([], dtype=float) if old is None else pd.Series(old, dtype="category")
    return as_codes(own.rename(name), new, what)


def translate_codes(column: Floats, codes: Floats) -> Floats:
    """The column with each old code replaced by its new one."""
    return np.append(codes, np.nan)[np.nan_to_num(column, nan=-1).astype(np.int64)]


def _holds_numbers(column: pd.Series) -> bool:
    if is_numeric_dtype(column) or is_bool_dtype(column):
        return not isinstance(column.dtype, pd.CategoricalDtype)
    return column.dtype == object and infer_dtype(column) in NUMBERS


def _locate_rows(panel: Panel, plan: pd.DataFrame) -> tuple[Ints, Times]:
    """The series and the time of each row of `future`. A series that the panel lacks is -1."""
    keys, time = [] if panel.ids is None else list(panel.ids), panel.names.time
    if time not in plan and time not in plan.index.names and plan.index.nlevels == 1 and plan.index.dtype.kind == "M":
        plan = plan.rename_axis(time)
    plan = long_table(plan, [*keys, time], "future")
    series = np.zeros(len(plan), np.int64) if panel.ids is None else match_ids(plan[keys], panel.ids)
    return series, as_times(plan[time], time).as_type(panel.calendar.type)


def _place_future(panel: Panel, series: Ints, times: Times, values: dict[Hashable, Floats], horizon: int) -> Covariates:
    """Rows by series and step of the horizon. Those on other dates are left out, and a date twice fails its series."""
    assert panel.past is not None
    rows = np.flatnonzero(np.append(panel.failures.ok, False)[series])
    steps = panel.calendar.steps(series[rows], times.take(rows)) - panel.lengths[series[rows]]
    rows, steps = rows[steps >= 0], steps[steps >= 0]
    counts = np.bincount(series[rows], minlength=len(panel)) if horizon == WHOLE_PLAN else np.full(len(panel), horizon)
    offsets, within = offsets_of(counts), steps < counts[series[rows]]
    check_size("The future", offsets[-1] * len(values), "Forecast fewer series or steps at a time.")
    rows, places = rows[within], (offsets[series[rows]] + steps)[within]
    dates = panel.calendar.dates(panel.lengths, counts)
    on_calendar = as_times(dates, None).utc[places] == times.utc[rows]
    rows, places = rows[on_calendar], places[on_calendar]

    listed = np.bincount(places, minlength=offsets[-1])
    repeats = np.flatnonzero(listed > 1)
    twice, first = np.unique(np.searchsorted(offsets, repeats, "right") - 1, return_index=True)
    text = panel.date_text(twice, panel.lengths[twice] + repeats[first] - offsets[twice])
    panel.failures.add(twice, "has the date {date} twice in future. Keep one row.", date=text)
    columns = {name: np.full(len(listed), np.nan) for name in values}
    for name, column in columns.items():
        column[places] = values[name][rows]
    return Covariates(columns, panel.past.categories, offsets[:-1], counts, listed > 0)
