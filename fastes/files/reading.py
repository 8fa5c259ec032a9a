"""`read`: from a file as people save it to a long table of ids, dates and values.

`_read_table` lists the steps. Calendars, duplicates and gaps are not checked here, but when the table is used.
"""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.display import format_date
from fastes.base.errors import OptionError, choose_wording
from fastes.files.cells import (
    NAMES_LISTED,
    SPACE,
    Factor,
    clean,
    factorize,
    fold,
    join_labels,
    mentions_total,
    quote_some,
)
from fastes.files.column_roles import (
    Candidates,
    Ids,
    find_candidates,
    find_ids,
    find_numeric_codes,
    find_values,
    is_log,
)
from fastes.files.data_rows import check_sections, select_rows
from fastes.files.dates import DATE_ORDERS, ParsedDates, fiscal_to_calendar, parse_dates
from fastes.files.delimited import HEAD_ROWS
from fastes.files.extra_columns import ExtraColumn, check_extra_columns, read_extra_columns
from fastes.files.layout import EMPTY, MISSING_MARK, NUMBER, Layout, find_layout
from fastes.files.numbers import MISSING_SPELLINGS, fast_decimal_mark, find_decimal_mark, find_first_word, parse_numbers
from fastes.files.request import Names, OpenQuestions, Request, ask_for_ids, name_option
from fastes.files.sheets import Sheet, Sheets, open_sheets

# Categories save pandas 2 an object per cell. pandas 3 has compact text, and reads categories on one thread only.
TEXT_IS_OBJECTS = pd.Series(dtype=str).dtype == object

Stacked = tuple[dict[str, Factor], Factor, pd.Series]  # A long table's ids by name, its times and its cells of values.


class ReadWarning(UserWarning):
    """Something in a file was left out or interpreted. `read` lists it all in one warning.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=fastes.ReadWarning):  # Take only clean files.
    ...     fastes.datasets.skus(2).to_csv("sales.csv", index=False)
    ...     table = fastes.read("sales.csv")
    """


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
    count: bool = False,
) -> pd.DataFrame:
    """Read a file as people save it, into a long table of `unique_id`, `ds` and `y`.

    The options are needed only if the file can be read in more than one way, and the error then names the one to give.
    Columns and sheets are named in any letter case. One `ReadWarning` lists whatever was left out or interpreted.

    - **Formats:** text with commas, semicolons, tabs or bars, plain or gzip; Parquet; and Excel, with `fastes[excel]`.
    - **Layouts:** long; a column for each series; a column for each period; years by months; a date in several columns;
      or one column of values. Titles, footnotes, repeated headers and totals without a date are left out.
    - **Ids:** the fewest columns that leave no date twice in a series, joined as in `North / Bolts`. They are text, so
      `007` survives. An id that stands only on its first row is filled down.
    - **Dates:** such as `2024-01-31`, `31/01/2024`, `31 Jan 2024`, `Jan-24`, `202401`, `2024-Q1`, `2024-W05` and a
      spreadsheet's serial numbers. Months may be in English, German, French, Spanish, Italian, Portuguese or Dutch.
      A week or a longer period is dated by its first day.
    - **Numbers:** such as `1,234.5`, `1.234,5`, `$1,234.50`, `(12)` and `12-`. Marks such as `NA`, `#N/A` and `-` are
      missing. A pivot table's empty cell gives no row, so `gaps` decides later what it means.

    A log of order lines is read as it stands: add it up with `aggregate`. A sheet holds one table, with its header in
    the first 200 rows. A URL is refused, and so is a file that would unpack to a vast multiple of its size.

    Parameters
    ----------
    path : str or path
        The content tells the format. `"-"` is standard input.
    id_col : str or list, optional
        The column that names the series. A list keeps those columns under their own names, and `[]` makes one series.
    time_col : str or list, optional
        The column of dates, or its parts from the year down.
    target_col : str or list, optional
        The column of values, or the columns that are a series each.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 0.
    encoding : str, default "utf-8"
        Such as `"cp1252"` or `"utf-16"`.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Settles dates such as 01/02/2024.
    decimal : {".", ","}, optional
        Settles numbers such as 1.234.
    period_cols : str or list, optional
        The columns that are a period each, as a list or as `"FIRST:LAST"`.
    regressors : str or list, optional
        Columns to keep that are known ahead: numbers, flags such as yes and no, or categories. Last rows with these
        but no value stay too, as the plan. Without regressors, periods at the end that have no values are left out.
    flags : str or list, optional
        Columns to keep that mark rows with yes, x, TRUE or 1, for `exclude` and `censored`.
    groups : str, list or True, optional
        Columns to keep as text, for `hierarchy`, `pool`, `holidays` and `events`. True keeps every column that is
        constant in each series, such as a description, a family, or a part of a joined id.
    count : bool, default False
        Give each row the value 1, so that `aggregate` counts the lines of a log that has no quantity.

    Returns
    -------
    DataFrame
        `unique_id`, unless there is just one series; `ds`, with dates or else whole numbers; `y`; and the kept columns,
        named as you spelled them. `y` holds floats, unless one series of several has words among its values, which are
        kept so that only that series fails. `attrs["columns"]` maps the table's names to the file's.

    Examples
    --------
    >>> export = pd.DataFrame({"Item": ["007", "008"], "Jan 2024": ["1.200,5", "12"], "Feb 2024": ["980", "15"]})
    >>> export.to_csv("sales.csv", sep=";", index=False)
    >>> fastes.read("sales.csv")
      unique_id         ds       y
    0       007 2024-01-01  1200.5
    1       007 2024-02-01   980.0
    2       008 2024-01-01    12.0
    3       008 2024-02-01    15.0
    """
    if date_order not in (None, *DATE_ORDERS):
        raise OptionError(
            f"{name_option('date_order')} is one of {quote_some(DATE_ORDERS)}, not {date_order!r}.", "date_order"
        )
    if decimal not in (None, ".", ","):
        raise OptionError(f'{name_option("decimal")} is "." or ",", not {decimal!r}.', "decimal")
    named = None if isinstance(groups, bool) else groups
    request = Request(id_col, time_col, target_col, period_cols, date_order, decimal, regressors, flags, named)
    return read_with(replace(request, describe=groups is True, count=count), path, sheet, encoding)


def read_with(
    request: Request, path: FilePath, sheet: str | int | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """As `read`, with the options in a request."""
    table, notes = _read_only_table(_choose_sheets(open_sheets(path, encoding), sheet), request)
    warn_of_notes(path, notes)
    return table


def warn_of_notes(path: FilePath, notes: list[str]) -> None:
    if notes:
        source = "standard input" if path == "-" else path
        warnings.warn("\n  ".join([f"While reading {source}:", *dict.fromkeys(notes)]), ReadWarning, stacklevel=4)


def _choose_sheets(sheets: Sheets, wanted: str | int | None) -> Sheets:
    if wanted is None:
        return sheets
    if "" in sheets:
        raise OptionError(f"{name_option('sheet')} is for workbooks, and this file is not one. Leave it out.", "sheet")
    names = [name for name in sheets if fold(name) == fold(str(wanted))]
    if isinstance(wanted, int) and 0 <= wanted < len(sheets):
        names = [list(sheets)[wanted]]
    if not names:
        raise OptionError(
            f"There is no sheet {wanted!r}. Choose from {quote_some(sheets, NAMES_LISTED)} "
            f"with {name_option('sheet')}.",
            "sheet",
        )
    return {names[0]: sheets[names[0]]}


def _read_only_table(sheets: Sheets, request: Request) -> tuple[pd.DataFrame, list[str]]:
    """Read the one sheet that holds dated numbers: the others may be notes or a table of contents."""
    found, missing_column = {}, None
    for name, load in sheets.items():
        sheet, attempt = load(), replace(request, notes=[])
        try:
            layout = find_layout(sheet.head, attempt, sheet.delimiter is not None)
        except ValueError as error:
            if len(sheets) == 1:
                raise
            if getattr(error, "option", None) in request.extras().values():
                missing_column = missing_column or error
            continue
        if len(sheets) == 1 or request.count or set(layout.numeric_columns()) - set(layout.time):
            found[name] = sheet, layout, attempt
    found = {name: entry for name, entry in found.items() if entry[1].time or entry[1].periods} or found
    if missing_column and not found:
        raise missing_column
    if len(found) != 1:
        count = "Several sheets hold" if found else "No sheet clearly holds"
        raise OptionError(
            f"{count} series. Choose from {quote_some(found or sheets, NAMES_LISTED)} with {name_option('sheet')}.",
            "sheet",
        )
    [(name, (sheet, layout, attempt))] = found.items()
    if len(sheets) > 1:
        others = [other for other in sheets if other != name]
        attempt.notes.append(f"Read sheet {name!r}, and left out {quote_some(others)}.")
    try:
        return _read_table(sheet, layout, attempt), attempt.notes
    except ValueError as error:
        if layout.questions and not isinstance(error, OpenQuestions):  # It may come of a wrong answer to one.
            raise OpenQuestions(layout.questions) from None
        raise


def _read_table(sheet: Sheet, layout: Layout, request: Request) -> pd.DataFrame:
    if request.count and (request.target_col or layout.periods):
        raise OptionError(f"{name_option('count')} is for a log that has no values. Leave it out.", "count")
    candidates = find_candidates(layout, request)
    floats = sorted({*candidates.targets, *candidates.numbers} - set(candidates.labels))
    if (regressors := layout.extra_columns("regressors")) and not request.decimal:
        # A price may prove the decimal mark of the values too.
        request = replace(request, decimal=find_decimal_mark(layout.cells[:, floats + regressors].ravel()))
    rows = _load_rows(sheet, layout, candidates, floats, request)
    if len(layout.names) < sheet.head.shape[1]:  # The rest lies beside the table.
        rows = rows.iloc[:, : len(layout.names)]
    body, time = select_rows(rows, layout, candidates.values, request)

    ids = find_ids(body, time, layout, candidates, request)
    if request.count:
        body, values = _add_ones(body, layout), [len(layout.names) - 1]
    else:
        values = find_values(body, ids, time, layout, candidates)
    if not values and "id_col" not in (each.keyword for each in layout.questions):  # Its numbers may then be ids.
        ids = find_ids(body, time, layout, find_candidates(layout, replace(request, count=True)), request)
    if layout.questions:
        raise OpenQuestions(layout.questions, time.labels if not layout.periods and is_log(ids, time) else None)
    if ids or layout.time:
        check_sections(rows, body, list(ids.values()), time, layout, request)
    check_extra_columns(layout, request, values)

    labels = _name_id_columns(ids, layout, request)
    extras = read_extra_columns(body, ids, values, layout, request, sheet.delimiter)
    _note_unused({*ids, *values, *layout.time, *(each.position for each in extras.values())}, layout, request)

    if layout.periods:
        labels, time, cells = _stack_periods(body, labels, time, layout, request)
    elif len(values) > 1:
        labels, time, cells = _stack_series(body[values], time, layout)
    else:
        cells = body[values[0]]
    y = parse_numbers(cells, request.decimal, sheet.delimiter, request.notes)
    table = _build_table(labels, time, y)
    if extras := {name: column for name, column in extras.items() if name not in table}:
        body_rows = cells.index // len(layout.periods) if layout.periods else np.arange(len(table)) % len(body)
        table = table.assign(**{name: column.values[body_rows] for name, column in extras.items()})

    if (missing := pd.isna(y)).any():
        is_pivot = bool(layout.periods) or len(values) > 1
        empty = _find_empty_cells(cells, layout, floats) if is_pivot else np.zeros_like(missing)
        table = _drop_empty_periods(table, list(labels), missing, empty, request)
    names = _names_in_file(ids, values, extras, layout)
    table.attrs["columns"] = {name: names.get(name) or name for name in table}
    request.header.extend(layout.names)
    return table


def _add_ones(body: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """A last column, as if the file had a count of 1 on each line."""
    layout.names = [*layout.names, "count"]
    return pd.concat(
        [body.iloc[:, : len(layout.names) - 1], pd.Series(1.0, body.index, name=len(layout.names) - 1)], axis=1
    )


def _load_rows(
    sheet: Sheet, layout: Layout, candidates: Candidates, floats: list[int], request: Request
) -> pd.DataFrame:
    """The rows below the header. If the first cells of `floats` are plain numbers, pandas parses them as it goes."""
    if sheet.delimiter is None:
        return sheet.rows(layout.first_row)
    numbers = [column for column in layout.extra_columns("regressors") if (layout.kinds[:, column] == NUMBER).all()]
    floats = floats + [column for column in numbers if column not in candidates.ids + layout.time]
    if request.describe:
        floats = [column for column in floats if column not in find_numeric_codes(layout, candidates)]
    mark = fast_decimal_mark(layout.cells[:, floats].ravel(), request.decimal, sheet.delimiter)
    types: dict[int, Any] = dict.fromkeys(floats if mark else [], np.float64)
    spellings = MISSING_SPELLINGS
    if layout.periods or len(candidates.values) > 1:
        # A pivot table's empty cells are not its missing values, so a file with both is read as text.
        spellings = list(filter(None, MISSING_SPELLINGS)) if _has_marks(layout, floats) else [""]
    missing = dict.fromkeys(types, spellings)
    may_have_ids = bool(candidates.ids or candidates.labels)
    for column in set(range(len(layout.names))) - set(types):
        cells = set(layout.cells[:, column])
        if layout.time == [column] and all(map(str.isdecimal, cells)):
            types[column] = np.int64
        else:
            repeats = 2 * len(cells) <= len(layout.cells) or (column in layout.time and may_have_ids)
            types[column] = "category" if repeats and TEXT_IS_OBJECTS else str
    read = partial(sheet.rows, layout.first_row, na_values=missing, decimal=mark or ".")
    # pandas 3 reads text four times faster if it finds the type itself. It may then find numbers, and lose a 007.
    words = [column for column, kind in types.items() if kind is str and (layout.kinds[:, column] > NUMBER).any()]
    if words and not TEXT_IS_OBJECTS and len(sheet.head) == HEAD_ROWS:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            rows = read(dtype={column: kind for column, kind in types.items() if column not in words})
        if all(isinstance(rows[column].dtype, pd.StringDtype) for column in words) or (rows.dtypes == "O").all():
            return rows
    return read(dtype=types)


def _has_marks(layout: Layout, columns: list[int]) -> bool:
    """Whether the first rows of these columns have a mark for a missing value, such as NA."""
    return MISSING_MARK in layout.kinds[:, columns]


def _name_id_columns(ids: Ids, layout: Layout, request: Request) -> dict[str, Factor]:
    """The ids under their own names if the caller gave a list, or else joined as unique_id."""
    if pd.api.types.is_list_like(request.id_col):
        if clash := {"ds", "y"}.intersection(layout.names[column] for column in ids):
            raise ValueError(f"An id column cannot keep the name {quote_some(clash)}. Rename it in the file.")
        return {layout.names[column]: cells for column, cells in ids.items()}
    if len(ids) > 1:
        request.notes.append(f"The ids join the columns {layout.quote_names(list(ids))}.")
    return {"unique_id": join_labels(list(ids.values()), " / ")} if ids else {}


def _note_unused(used: set[int], layout: Layout, request: Request) -> None:
    blank = set(layout.unnamed).intersection(np.flatnonzero((layout.kinds == EMPTY).all(axis=0)))
    unused = [name for column, name in enumerate(layout.names) if column not in used and column not in blank]
    if unused and not (request.id_col and request.target_col):
        keeping = f" To use one, name it in {name_option('regressors')} or {name_option('groups')}."
        request.notes.append(f"Left out the columns {quote_some(unused)}.{choose_wording(keeping, command='')}")


def _stack_series(block: pd.DataFrame, time: Factor, layout: Layout) -> Stacked:
    """Stack a table that has a column per series."""
    names = pd.Index([layout.names[column] for column in block])
    if (again := pd.Index([SPACE.sub(" ", name) for name in names]).duplicated()).any():
        raise ValueError(f"Several columns are named {quote_some(names[again].unique())}. Rename them.")
    ids = Factor(np.repeat(np.arange(len(names)), len(block)), names)
    return {"unique_id": ids}, Factor(np.tile(time.codes, len(names)), time.labels), _flatten(block, "F")


def _stack_periods(
    body: pd.DataFrame, ids: dict[str, Factor], rows: Factor, layout: Layout, request: Request
) -> Stacked:
    """Stack a table that has a column per period. A cell's date is its column's name, with any part on its row."""
    if not ids and len(rows.labels) < len(body):
        raise OptionError(f"The rows have no names among {layout.quote_names()}. {ask_for_ids()}", "id_col")
    names = [layout.names[column] for column in layout.periods]
    labels = pd.Index([clean(f"{row} {name}") for row in rows.labels for name in names])
    times = parse_dates(fiscal_to_calendar(labels, request.notes), "", request.date_order, request.notes)
    if request.period_cols and not times.valid.any():
        times = ParsedDates(pd.Index(np.arange(len(labels)) + 1), ~times.valid, times.coarse)
    if wrong := [label for label in labels[~times.valid & ~times.coarse] if not mentions_total(label)]:
        raise ValueError(f"The period {quote_some(wrong)} is not a date like the others. Correct it in the file.")
    if (again := times.values[times.valid].duplicated()).any():
        raise ValueError(
            f"The period {quote_some(labels[times.valid][again][:1])} heads a column twice, in separate "
            "sections that may hold unlike things. Keep one section to a file."
        )
    if not times.valid.all():
        request.notes.append(f"Left out totals and longer periods than the rest: {quote_some(labels[~times.valid])}.")
    codes = (rows.codes.astype(np.int64)[:, None] * len(names) + np.arange(len(names))).ravel()
    keep = times.valid[codes]
    ids = {name: Factor(np.repeat(cells.codes, len(names))[keep], cells.labels) for name, cells in ids.items()}
    return ids, Factor(codes[keep], times.values), _flatten(body[layout.periods], "C")[keep]


def _flatten(block: pd.DataFrame, order: Any) -> pd.Series:
    is_numeric = all(dtype.kind in "fiu" for dtype in block.dtypes)
    cells = block.to_numpy(np.float64, na_value=np.nan) if is_numeric else block.to_numpy(object)
    return pd.Series(cells.ravel(order), dtype=cells.dtype, copy=False)


def _build_table(ids: dict[str, Factor], time: Factor, y: np.ndarray) -> pd.DataFrame:
    """A word among the values fails only its own series later on. With a single series, it is an error now."""
    columns = {name: column.expanded() for name, column in (ids | {"ds": time}).items()}
    table = pd.DataFrame(columns | {"y": pd.Series(y, dtype=y.dtype, copy=False)}, copy=False)
    if y.dtype == object and all(len(column.labels) == 1 for column in ids.values()):
        row = find_first_word(y)
        when = format_date(table["ds"][row])
        raise ValueError(f"The value at {when} is {y[row]!r}, which is not a number. Correct it, or leave it empty.")
    return table


def _find_empty_cells(cells: pd.Series, layout: Layout, columns: list[int]) -> np.ndarray:
    """Which cells hold nothing, not even a mark such as NA. `_load_rows` lets NaN stand for only one of the two."""
    is_nan = cells.isna().to_numpy()
    empty = is_nan & (not _has_marks(layout, columns))
    if cells.dtype.kind != "f":
        codes, labels = factorize(cells)
        empty |= ~is_nan & np.array([not clean(label) for label in labels.tolist()])[codes]
    return empty


def _drop_empty_periods(
    table: pd.DataFrame, ids: list[str], missing: np.ndarray, empty: np.ndarray, request: Request
) -> pd.DataFrame:
    """Drop the rows of a pivot table's `empty` cells, and the periods after the last value or planned regressor."""
    future = (table["ds"] > _find_last_period(table[[*ids, "ds", "y"]], missing)).to_numpy()
    regressors = [name for name, keyword in request.extras().items() if keyword == "regressors" and name in table]
    if regressors and (known := future & table[regressors].notna().any(axis=1)).any():
        planned = future & (table["ds"] <= table["ds"][known].max()).to_numpy()
        table, future, empty = table.assign(y=table["y"].mask(planned)), future & ~planned, empty & ~planned
    if future.any():
        periods = map(format_date, table["ds"][future].drop_duplicates().sort_values())
        request.notes.append(f"Left out the periods at the end that have no values: {quote_some(periods)}.")
    if empty.any() and ids:  # A series of empty cells stays, to be reported as failed.
        empty = empty & ~pd.Series(empty).groupby([table[name] for name in ids]).transform("all").to_numpy()
    keep = ~future & ~empty
    return table if keep.all() else table[keep].reset_index(drop=True)


def _find_last_period(table: pd.DataFrame, missing: np.ndarray) -> Any:
    """The last period with a value, other than the zero that a spreadsheet gives as the total of blank cells."""
    last = table["ds"][~missing].max()
    at_end = (table["ds"] == last).to_numpy()
    if table.shape[1] == 2 or not missing[at_end].any() or (table["y"][at_end & ~missing] != 0).any():
        return last
    names = table.iloc[:, 0]
    totals = names.isin([name for name in names.unique() if mentions_total(name)])
    known = ~missing & ~(totals & (table["y"] == 0))
    return table["ds"][known].max() if known.any() else last


def _names_in_file(ids: Ids, values: list[int], extras: dict[str, ExtraColumn], layout: Layout) -> dict[str, str]:
    """What the file calls each column of the table, where it has a name for it."""
    origins = {"unique_id": list(ids), "ds": layout.time, "y": values if len(values) == 1 else []}
    origins = {name: columns for name, columns in origins.items() if not set(columns) & set(layout.unnamed)}
    origins |= {name: [column.position] for name, column in extras.items()}
    return {name: layout.join_names(columns) for name, columns in origins.items()}
