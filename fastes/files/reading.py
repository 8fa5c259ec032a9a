"""`read`: from a file as people save it to a long table. Calendars, duplicates and gaps are not checked here."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.display import without_midnight
from fastes.base.errors import OptionError, worded

from . import kept
from .advice import ask_for_ids, setting
from .cells import SPACE, TOTAL, Coded, clean, coded, fold, joined, some, texts
from .dates import ORDERS, Times, parse_dates
from .delimited import HEAD
from .fiscal import in_calendar_years
from .groups import descriptions, find_ids_among_groups, group, possible_codes, series_of
from .layout import EMPTY, LISTED, MARK, NUMBER, Layout, Names, Request, find_layout
from .numbers import SPELLINGS, parse_numbers, plain_mark, proven_mark
from .sections import check_sections
from .series import (
    Columns,
    dated_rows,
    dates_repeat,
    find_values,
    sort_columns,
    valued_rows,
)
from .sources import Sheet, open_sheets

# Categories save pandas 2 an object per cell. pandas 3 has compact text, and reads categories on one thread only.
TEXT_IS_OBJECTS = pd.Series(dtype=str).dtype == object


class ReadWarning(UserWarning):
    """Something in a file was left out or interpreted."""


def read(
    path: FilePath,
    *,
    id_col: Names = None,
    time_col: Names = None,
    target_col: Names = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    decimal: Literal[".", ","] | None = None,
    period_cols: Names = None,
    regressors: Names = None,
    flags: Names = None,
    groups: Names | bool = None,
) -> pd.DataFrame:
    """Read CSV, TSV, gzip, Excel or Parquet, long or wide, as a table of unique_id, ds and y. "-" is standard input.

    The options are needed only when the file can be read in more than one way; the error then names the one to give.

    id_col: the column that names the series. A list of columns is kept under their own names, in place of unique_id.
    time_col: the column of dates, or a list of its parts, from the year down.
    target_col: the column of values, or a list of columns that are a series each.
    sheet: a workbook's sheet, by name or by position from 0.
    date_order: "dmy", "mdy" or "ymd".
    decimal: "." or ",".
    period_cols: the columns that are a period each, as a list or as "FIRST:LAST".
    regressors: columns to keep for `forecast(regressors=)`: numbers, flags or categories. Rows at the end that have
        these but no value stay too, as the future.
    flags: columns to keep for `exclude=`, which mark rows with yes, x, TRUE or 1.
    groups: columns to keep as text, for `hierarchy=`, `pool=`, `holidays=` or `events=`. True keeps every column that
        is constant within each series, such as a description, a family, or a part of a joined id.

    A single series has no unique_id. ds holds dates, or integers for undated periods. y is float64, unless one series
    of several has words among its values: they are kept, so that only that series fails. `attrs["columns"]` maps the
    table's columns to the file's. A pivot table's empty cells give no rows, nor do periods at the end that have no
    values. Kept columns follow y, named as the caller spells them.
    One ReadWarning lists whatever was left out or interpreted.
    """
    if date_order not in (None, *ORDERS):
        raise OptionError(f"{setting('date_order')} is one of {some(ORDERS)}, not {date_order!r}.", "date_order")
    if decimal not in (None, ".", ","):
        raise OptionError(f'{setting("decimal")} is "." or ",", not {decimal!r}.', "decimal")
    named = None if isinstance(groups, bool) else groups
    request = Request(id_col, time_col, target_col, period_cols, date_order, decimal, regressors, flags, named)
    return read_as(replace(request, describe=groups is True), path, sheet, encoding)


def read_as(request: Request, path: FilePath, sheet: str | int | None = None, encoding: str = "utf-8") -> pd.DataFrame:
    table, notes = _only_table(_chosen(open_sheets(path, encoding), sheet), request)
    warn_of(path, notes)
    return table


def warn_of(path: FilePath, notes: list[str]) -> None:
    if notes:
        source = "standard input" if path == "-" else path
        warnings.warn("\n  ".join([f"While reading {source}:", *dict.fromkeys(notes)]), ReadWarning, stacklevel=4)


Sheets = Mapping[str, Callable[[], Sheet]]


def _chosen(sheets: Sheets, wanted: str | int | None) -> Sheets:
    if wanted is None:
        return sheets
    if "" in sheets:
        raise OptionError(f"{setting('sheet')} is for workbooks, and this file is not one. Leave it out.", "sheet")
    names = [name for name in sheets if fold(name) == fold(str(wanted))]
    if isinstance(wanted, int) and 0 <= wanted < len(sheets):
        names = [list(sheets)[wanted]]
    if not names:
        raise OptionError(
            f"There is no sheet {wanted!r}. Choose from {some(sheets, LISTED)} with {setting('sheet')}.", "sheet"
        )
    return {names[0]: sheets[names[0]]}


def _only_table(sheets: Sheets, request: Request) -> tuple[pd.DataFrame, list[str]]:
    """Read the one sheet that holds dated numbers: the others may be notes or a table of contents."""
    found, lacking = {}, None
    for name, load in sheets.items():
        sheet, attempt = load(), replace(request, notes=[])
        try:
            layout = find_layout(sheet.head, attempt)
        except ValueError as error:
            if len(sheets) == 1:
                raise
            if getattr(error, "option", None) in request.kept().values():
                lacking = lacking or error
            continue
        if len(sheets) == 1 or set(layout.numeric()) - set(layout.time):
            found[name] = sheet, layout, attempt
    found = {name: entry for name, entry in found.items() if entry[1].time or entry[1].periods} or found
    if lacking and not found:
        raise lacking
    if len(found) != 1:
        count = "Several sheets hold" if found else "No sheet clearly holds"
        raise OptionError(
            f"{count} series. Choose from {some(found or sheets, LISTED)} with {setting('sheet')}.", "sheet"
        )
    [(name, (sheet, layout, attempt))] = found.items()
    if len(sheets) > 1:
        attempt.notes.append(f"Read sheet {name!r}, and left out {some(other for other in sheets if other != name)}.")
    return _table(sheet, layout, attempt), attempt.notes


def _table(sheet: Sheet, layout: Layout, request: Request) -> pd.DataFrame:
    columns = sort_columns(layout, request)
    if (regressors := _regressors(layout)) and not request.decimal:  # A price may settle the mark of the values too.
        request = replace(request, decimal=proven_mark(layout.cells[:, _floats(columns) + regressors].ravel()))
    rows = _body(sheet, layout, columns, request)
    if layout.time and not layout.periods:
        body, time = dated_rows(rows, layout, columns, request)
    else:
        body = valued_rows(rows, layout, columns, request)
        time = _undated(body, layout)
    if body.empty:
        raise ValueError(f"There are no rows of numbers below the header: {layout.listed()}.")
    check_width(body, layout)
    ids = find_ids_among_groups(body, time, layout, columns, request)
    values = find_values(body, list(ids), layout, columns)
    if ids or layout.time:
        check_sections(rows, body, list(ids.values()), time, layout, request)
    if not ids and not layout.periods and len(values) > 1 and dates_repeat(time):
        raise OptionError(
            f"Dates repeat, and any of {layout.listed(values)} could hold ids or values. {ask_for_ids()} "
            f"If there is one series, name its values with {setting('target_col')}.",
            "id_col",
        )
    kept.check_kept(layout, request, values)
    labels = _id_columns(ids, layout, request)
    for name in set(request.offered) - {"unique_id", "ds", "y"} if layout.periods or len(values) == 1 else ():
        for column in set(layout.present(name)) - {*values, *layout.time, *layout.kept_columns()}:
            layout.kept[name] = column, "groups"
    beside = _kept_columns(body, ids, layout, request, sheet.delimiter)
    places = {name: column for name, (column, _) in layout.kept.items()}
    if layout.periods or len(values) == 1:
        for column, texts_by_row in descriptions(body, ids, values, layout, request).items():
            if (name := layout.names[column]) not in beside:
                beside[name], places[name] = texts_by_row, column
    _note_unused({*ids, *values, *layout.time, *places.values()}, layout, request)
    if layout.periods:
        labels, time, cells = _stack_periods(body, labels, time, layout, request)
    elif len(values) > 1:
        labels, time, cells = _stack_series(body[values], time, layout)
    else:
        cells = body[values[0]]
    y = parse_numbers(cells, request.decimal, sheet.delimiter, request.notes)
    data = {name: column.expanded() for name, column in (labels | {"ds": time}).items()}
    table = pd.DataFrame(data | {"y": pd.Series(y, dtype=y.dtype, copy=False)}, copy=False)
    if y.dtype == object and all(len(column.labels) == 1 for column in labels.values()):
        row = next(row for row, value in enumerate(y) if isinstance(value, str))
        when = without_midnight(table["ds"][row])
        raise ValueError(f"The value at {when} is {y[row]!r}, which is not a number. Correct it, or leave it empty.")
    names = list(table)
    if beside := {name: column for name, column in beside.items() if name not in table}:
        source = cells.index // len(layout.periods) if layout.periods else np.arange(len(table)) % len(body)
        table = table.assign(**{name: column[source] for name, column in beside.items()})
    if (missing := pd.isna(y)).any():
        is_pivot = bool(layout.periods) or len(values) > 1
        absent = _empty(cells, layout, _floats(columns)) if is_pivot else np.zeros_like(missing)
        table = _history(table, names[:-2], missing, absent, request)
    origins = {"unique_id": list(ids), "ds": layout.time, "y": values if len(values) == 1 else []}
    origins = {name: found for name, found in origins.items() if not set(found) & set(layout.unnamed)}
    origins |= {name: [places[name]] for name in beside}
    table.attrs["columns"] = {name: layout.joined(origins.get(name, [])) or name for name in table}
    return table


def _regressors(layout: Layout) -> list[int]:
    return [column for column, keyword in layout.kept.values() if keyword == "regressors"]


def _kept_columns(
    body: pd.DataFrame, ids: dict[int, Coded], layout: Layout, request: Request, delimiter: str | None
) -> dict[str, np.ndarray]:
    columns = {}
    for name, (column, keyword) in layout.kept.items():
        if keyword == "groups" and column in ids:
            columns[name] = kept.or_none(ids[column])
        elif keyword == "groups":
            columns[name] = kept.or_none(group(texts(body[column]), name, series_of(body, ids), request))
        else:
            parse = kept.flag if keyword == "flags" else kept.regressor
            columns[name] = parse(body[column], name, request, delimiter)
    return columns


def _floats(columns: Columns) -> list[int]:
    return sorted({*columns.targets, *columns.numbers} - set(columns.labels))


def _has_marks(layout: Layout, columns: list[int]) -> bool:
    return MARK in layout.kinds[:, columns]


def _empty(cells: pd.Series, layout: Layout, columns: list[int]) -> np.ndarray:
    """Which cells hold nothing, not even a mark such as NA. `_body` lets NaN stand for only one of the two."""
    is_nan = cells.isna().to_numpy()
    empty = is_nan & (not _has_marks(layout, columns))
    if cells.dtype.kind != "f":
        codes, labels = coded(cells)
        empty |= ~is_nan & np.array([not clean(label) for label in labels.tolist()])[codes]
    return empty


def _history(
    table: pd.DataFrame, ids: list[str], missing: np.ndarray, absent: np.ndarray, request: Request
) -> pd.DataFrame:
    """The table without its `absent` rows, and without the periods after the last value or plan of any series."""
    future = (table["ds"] > _last_period(table[[*ids, "ds", "y"]], missing)).to_numpy()
    regressors = [name for name, keyword in request.kept().items() if keyword == "regressors" and name in table]
    if regressors and (known := future & table[regressors].notna().any(axis=1)).any():
        planned = future & (table["ds"] <= table["ds"][known].max()).to_numpy()
        table, future, absent = table.assign(y=table["y"].mask(planned)), future & ~planned, absent & ~planned
    if future.any():
        periods = map(without_midnight, table["ds"][future].drop_duplicates().sort_values())
        request.notes.append(f"Left out the periods at the end that have no values: {some(periods)}.")
    if absent.any() and ids:  # A series of empty cells stays, to be reported as failed.
        absent = absent & ~pd.Series(absent).groupby([table[name] for name in ids]).transform("all").to_numpy()
    keep = ~future & ~absent
    return table if keep.all() else table[keep].reset_index(drop=True)


def _last_period(table: pd.DataFrame, missing: np.ndarray) -> Any:
    """The last with a value, other than the zero that a spreadsheet gives as the total of blank cells."""
    last = table["ds"][~missing].max()
    at_end = (table["ds"] == last).to_numpy()
    if table.shape[1] == 2 or not missing[at_end].any() or (table["y"][at_end & ~missing] != 0).any():
        return last
    names = table.iloc[:, 0]
    totals = names.isin([name for name in names.unique() if TOTAL.search(fold(name))])
    known = ~missing & ~(totals & (table["y"] == 0))
    return table["ds"][known].max() if known.any() else last


def _note_unused(used: set[int], layout: Layout, request: Request) -> None:
    blank = set(layout.unnamed).intersection(np.flatnonzero((layout.kinds == EMPTY).all(axis=0)))
    unused = [name for column, name in enumerate(layout.names) if column not in used and column not in blank]
    if unused and not (request.id_col and request.target_col):
        keeping = f" To use one, name it in {setting('regressors')} or {setting('groups')}."
        request.notes.append(f"Left out the columns {some(unused)}.{worded(keeping, command='')}")


def _body(sheet: Sheet, layout: Layout, columns: Columns, request: Request) -> pd.DataFrame:
    """The rows below the header. Where the first ones are plain, pandas parses the numbers as it goes."""
    if sheet.delimiter is None:
        return sheet.rows(layout.first)
    numbers = [column for column in _regressors(layout) if (layout.kinds[:, column] == NUMBER).all()]
    floats = _floats(columns) + [column for column in numbers if column not in columns.ids + layout.time]
    if request.describe:
        floats = [column for column in floats if column not in possible_codes(layout, columns)]
    mark = plain_mark(layout.cells[:, floats].ravel(), request.decimal, sheet.delimiter)
    types: dict[int, Any] = dict.fromkeys(floats if mark else [], np.float64)
    spellings = SPELLINGS
    if layout.periods or len(columns.targets or columns.numbers) > 1:
        # A pivot table's empty cells are not its missing values, so a file with both is read as text.
        spellings = list(filter(None, SPELLINGS)) if _has_marks(layout, floats) else [""]
    missing = dict.fromkeys(types, spellings)
    for column in set(range(len(layout.names))) - set(types):
        cells = set(layout.cells[:, column])
        if layout.time == [column] and all(map(str.isdecimal, cells)):
            types[column] = np.int64
        else:
            repeats = 2 * len(cells) <= len(layout.cells) or (column in layout.time and columns.ids + columns.labels)
            types[column] = "category" if repeats and TEXT_IS_OBJECTS else str
    read = partial(sheet.rows, layout.first, na_values=missing, decimal=mark or ".")
    # pandas 3 reads text four times faster if it finds the type itself. It may then find numbers, and lose a 007.
    words = [column for column, kind in types.items() if kind is str and (layout.kinds[:, column] > NUMBER).any()]
    if words and not TEXT_IS_OBJECTS and len(sheet.head) == HEAD:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = read(dtype={column: kind for column, kind in types.items() if column not in words})
        if all(isinstance(body[column].dtype, pd.StringDtype) for column in words) or (body.dtypes == "O").all():
            return body
    return read(dtype=types)


def check_width(body: pd.DataFrame, layout: Layout) -> None:
    """A stray delimiter, as in an unquoted 1,234, pushes part of a row past the header."""
    named = set(range(len(layout.names))) - set(layout.unnamed)
    for column in body.columns[max(named, default=len(layout.names) - 1) + 1 :]:
        digits = (cells := texts(body[column])).labels.str.match(r"\d")[cells.codes]
        if digits.any() and len(named) != 1:
            raise ValueError(
                f"Row {body.index[digits][0] + 1} has a number beyond the last named column. "
                "Name that column in the header, or put quotes around numbers that contain the delimiter."
            )


def _undated(body: pd.DataFrame, layout: Layout) -> Coded:
    """What stands for each row's time where no column has it all: a year, one label for all rows, or a count."""
    if layout.time:
        return texts(body[layout.time[0]])
    if layout.periods:
        return Coded(np.zeros(len(body), int), pd.Index([""]))
    return Coded(np.arange(len(body)), pd.RangeIndex(1, len(body) + 1))


def _id_columns(ids: dict[int, Coded], layout: Layout, request: Request) -> dict[str, Coded]:
    if pd.api.types.is_list_like(request.id_col):
        if clash := {"ds", "y"}.intersection(layout.names[column] for column in ids):
            raise ValueError(f"An id column cannot keep the name {some(clash)}. Rename it in the file.")
        return {layout.names[column]: cells for column, cells in ids.items()}
    if len(ids) > 1:
        request.notes.append(f"The ids join the columns {layout.listed(list(ids))}.")
    return {"unique_id": joined(list(ids.values()), " / ")} if ids else {}


Stacked = tuple[dict[str, Coded], Coded, pd.Series]


def _flat(block: pd.DataFrame, order: Any) -> pd.Series:
    is_numeric = all(dtype.kind in "fiu" for dtype in block.dtypes)
    cells = block.to_numpy(np.float64, na_value=np.nan) if is_numeric else block.to_numpy(object)
    return pd.Series(cells.ravel(order), dtype=cells.dtype, copy=False)


def _stack_series(block: pd.DataFrame, time: Coded, layout: Layout) -> Stacked:
    """A column per series."""
    names = pd.Index([layout.names[column] for column in block])
    if (again := pd.Index([SPACE.sub(" ", name) for name in names]).duplicated()).any():
        raise ValueError(f"Several columns are named {some(names[again].unique())}. Rename them.")
    ids = Coded(np.repeat(np.arange(len(names)), len(block)), names)
    return {"unique_id": ids}, Coded(np.tile(time.codes, len(names)), time.labels), _flat(block, "F")


def _stack_periods(body: pd.DataFrame, ids: dict[str, Coded], rows: Coded, layout: Layout, request: Request) -> Stacked:
    """A column per period. A cell's date is its column's name, joined with its row's year or month if there is one."""
    if not ids and len(rows.labels) < len(body):
        raise OptionError(f"The rows have no names among {layout.listed()}. {ask_for_ids()}", "id_col")
    names = [layout.names[column] for column in layout.periods]
    labels = pd.Index([clean(f"{row} {name}") for row in rows.labels for name in names])
    times = parse_dates(in_calendar_years(labels, request.notes), "", request.date_order, request.notes)
    if request.period_cols and not times.valid.any():
        times = Times(pd.Index(np.arange(len(labels)) + 1), ~times.valid, times.coarse)
    if wrong := [label for label in labels[~times.valid & ~times.coarse] if not TOTAL.search(fold(label))]:
        raise ValueError(f"The period {some(wrong)} is not a date like the others. Correct it in the file.")
    if (again := times.values[times.valid].duplicated()).any():
        raise ValueError(
            f"The period {some(labels[times.valid][again][:1])} heads a column twice, in separate sections that may "
            "hold unlike things. Keep one section to a file."
        )
    if not times.valid.all():
        request.notes.append(f"Left out totals and longer periods than the rest: {some(labels[~times.valid])}.")
    codes = (rows.codes.astype(np.int64)[:, None] * len(names) + np.arange(len(names))).ravel()
    keep = times.valid[codes]
    ids = {name: Coded(np.repeat(cells.codes, len(names))[keep], cells.labels) for name, cells in ids.items()}
    return ids, Coded(codes[keep], times.values), _flat(body[layout.periods], "C")[keep]
