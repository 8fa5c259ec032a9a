"""Read a panel together with further columns of its table: covariates, past and future, and groups."""

import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from fastes.base.arguments import Data, Table
from fastes.base.arrays import Floats, Ints, offsets_of, owners, ranges
from fastes.base.checks import check_size
from fastes.base.errors import OptionError, option, worded
from fastes.data import whole
from fastes.data.bare import bare_panel
from fastes.data.covariates import Covariates
from fastes.data.foreign import as_table, column_names
from fastes.data.ids import match_ids
from fastes.data.labels import other_labels, required_labels
from fastes.data.panel import DataOptions, Panel, names_of, owning, panel_of, rows_of
from fastes.data.rows import Names, Rows
from fastes.data.times import Times, as_times, is_dated

NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty")  # As pandas infers them.
KEPT_BY_READ = "From a file, fastes.read keeps such a column if it is named in regressors=, flags= or groups=."
WHOLE_PLAN = sys.maxsize  # A horizon that is not known yet: as far as each series' coming rows go.


def panel_with(
    data: Data,
    covariates: Sequence[Hashable] = (),
    groups: Sequence[Hashable] = (),
    future: Table | None = None,
    horizon: int = 0,
    marks: Sequence[Hashable] = (),
    levels: Sequence[Sequence[Hashable]] = (),
    **options: Unpack[DataOptions],
) -> Panel:
    """A panel with these columns too, and with `horizon` coming steps of the covariates.

    Those come from the rows of `future`, or else from each series' trailing rows that have no value. `marks` are
    covariates that have only a past. `levels` are those of a hierarchy, whose series all run to the table's end. Any
    other column that is constant within every series is a group too.
    """
    grouped = list(dict.fromkeys([*groups, *(name for level in levels for name in level)]))
    names, own = [*covariates, *marks, *grouped], names_of(options)
    if not names and (bare := bare_panel(data, own, options.get("gaps"))):
        return bare
    others = _other_columns(data, own, names)
    if whole.current():
        long_table(data, names, "The data")
        whole.reached("columns")
    if not names and not others:
        return owning(panel_of(rows_of(data, **options), options.get("gaps"), together=bool(levels))[0])
    table = with_time_column(long_table(data, names, "The data", worded(KEPT_BY_READ, command="")), own)
    rows = rows_of(table, **options)
    _require_long(table, rows, names)
    labels = {name: required_labels(table[name], rows, name not in groups) for name in grouped}
    constant, changing = other_labels(table, others, rows)
    labels = {name: cells for name in table if (cells := labels.get(name, constant.get(name))) is not None}
    has_plan = bool(covariates and horizon) and future is None
    panel, placement = panel_of(rows, options.get("gaps"), has_plan, together=bool(levels))
    panel = replace(owning(panel), groups=pd.DataFrame(labels, copy=False) if labels else None, changing=changing)
    if not covariates and not marks:
        return panel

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
        series, places = owners(counts), ranges(firsts, counts)
        times, values = rows.times.take(places), {name: by_row[name][places] for name in covariates}
    else:
        series, times = _keys(panel, plan)
        values = {name: coded[name][1] for name in covariates}
    return replace(panel, coming=_laid_out(panel, series, times, values, horizon))


def with_future(panel: Panel, future: Table, horizon: int) -> Panel:
    """The panel with other coming values of its covariates. Its `past` changes only if they bring a new category."""
    assert panel.past is not None and panel.coming is not None
    past, values = panel.past, {}
    plan = long_table(future, list(panel.coming.columns), "future")
    for name in panel.coming.columns:
        old = past.categories.get(name)
        own = pd.Series([], dtype=float) if old is None else pd.Series(old, dtype="category")
        codes, values[name], known = as_codes(own.rename(name), plan[name])
        if known is not None and len(known) > len(own):
            column = np.append(codes, np.nan)[np.nan_to_num(past.columns[name], nan=-1).astype(np.int64)]
            past = replace(past, columns={**past.columns, name: column}, categories={**past.categories, name: known})
    panel = replace(panel, past=past)
    return replace(panel, coming=_laid_out(panel, *_keys(panel, plan), values, horizon))


def with_time_column(table: pd.DataFrame, own: Names) -> pd.DataFrame:
    """One series with further columns, and its times in the index, would pass for a wide table."""
    if own.target not in table or own.time in table or table.index.nlevels > 1 or set(own.keys) <= set(table):
        return table
    if table.index.name == own.time or is_dated(table.index):
        return table.rename_axis(own.time).reset_index()
    raise OptionError(f"The table has no column {own.time!r}. Name it with {option('time_col', ...)}.", "time_col")


def _other_columns(data: Any, own: Names, named: Sequence[Hashable]) -> list[Hashable]:
    """Those of a long table for which there is no other use."""
    columns = column_names(data)
    taken = {*own.keys, own.time, own.target, *named}
    is_long = own.target in columns and (own.time in columns or set(own.keys) <= set(columns))
    return [name for name in columns if name not in taken] if is_long else []


def long_table(data: Any, names: Sequence[Hashable], what: str, advice: str = "") -> pd.DataFrame:
    table = as_table(data)
    if isinstance(table, pd.DataFrame) and (indexed := [name for name in table.index.names if name in names]):
        table = table.reset_index([name for name in indexed if name not in table])
    if missing := [name for name in names if not isinstance(table, pd.DataFrame) or name not in table]:
        has = f"it has {list(table.columns[:12])}" if isinstance(table, pd.DataFrame) else "it must be a long table"
        raise ValueError(f"{what} has no column {missing[0]!r}; {has}. {advice}".rstrip())
    return table


def _require_long(table: pd.DataFrame, rows: Rows, names: Sequence[Hashable]) -> None:
    if rows.names.target not in table:
        raise OptionError(
            f"The column {names[0]!r} needs a long table. Name the column of values with {option('target_col', ...)}.",
            "target_col",
        )
    if taken := [name for name in names if name in (rows.names.target, rows.names.time)]:
        raise ValueError(f"The column {taken[0]!r} holds the values or the dates. Name another.")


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


def _holds_numbers(column: pd.Series) -> bool:
    if is_numeric_dtype(column) or is_bool_dtype(column):
        return not isinstance(column.dtype, pd.CategoricalDtype)
    return column.dtype == object and infer_dtype(column) in NUMBERS


def _keys(panel: Panel, plan: pd.DataFrame) -> tuple[Ints, Times]:
    """The series and the time of each row of `future`. A series that the panel lacks is -1."""
    keys, time = [] if panel.ids is None else list(panel.ids), panel.names.time
    if time not in plan and time not in plan.index.names and plan.index.nlevels == 1 and plan.index.dtype.kind == "M":
        plan = plan.rename_axis(time)
    plan = long_table(plan, [*keys, time], "future")
    series = np.zeros(len(plan), np.int64) if panel.ids is None else match_ids(plan[keys], panel.ids)
    return series, as_times(plan[time], time).as_type(panel.calendar.type)


def _laid_out(panel: Panel, series: Ints, times: Times, values: dict[Hashable, Floats], horizon: int) -> Covariates:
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
