"""Read a saved forecast back: as `fastes forecast -o` wrote it, or as a spreadsheet has saved it since."""

import re
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath

from .cells import Coded, combine, fold, some, texts
from .kept import or_none
from .layout import DATE, EMPTY, NUMBER, TIME_NAME, Layout, Request, classified
from .numbers import SPELLINGS, parse_numbers, proven_mark
from .planner import ACTUAL, FORECAST, ID, LONE, read_planner
from .reading import check_width, warn_of
from .series import Columns, complete_ids, dated_rows
from .sources import Sheet, open_sheets
from .writing import FORMULA

FIGURES = re.compile(r"forecast(-(lo|hi|q)-[\d.]+(e-\d+)?)?|baseline")
LIKE_A_FIGURE = re.compile(r"(forecast)?[\W_]*(lo|hi|q|low|high|lower|upper)[\W_]*\d[\d.,]*\s*%?")


def read_forecast(
    path: FilePath, *, date_order: str | None = None, decimal: str | None = None, sums: bool = False
) -> pd.DataFrame:
    """The ids as text, the dates, `forecast` with its bounds, quantiles and baseline, and any other columns as text.

    `attrs["columns"]` is {"id_col": [...], "time_col": ...}; a single series has no id columns. `date_order` and
    `decimal` are those of `read`, though numbers that show their mark keep it. A planner's workbook gives the same
    long table. With `sums`, a file of totals is read too: its time column is `start`, and `end` holds dates.
    """
    if (workbook := read_planner(path)) is not None:
        return workbook
    try:
        sheet, layout = _forecast_sheet(path)
        if _end_column(layout) and not sums:
            raise ValueError(
                f"{path} holds sums. Give a forecast of each series and period, saved without --total or --by."
            )
        request = Request(None, None, None, None, date_order, _decimal_mark(sheet, layout, decimal))
        table = _table(sheet, layout, request, path)
    except ValueError as error:
        if isinstance(error.__cause__, UnicodeError):
            raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from error
        if str(path) not in str(error):  # A command may read several files.
            error.args = (f"In {path}: {error}",)
        raise
    warn_of(path, request.notes)
    return table


def _forecast_sheet(path: FilePath) -> tuple[Sheet, Layout]:
    """The one sheet that has a header with a column `forecast`."""
    found = {}
    for name, load in open_sheets(path).items():
        cells, kinds = classified((sheet := load()).head)
        for row, line in enumerate(cells):
            if "forecast" in map(fold, line) and np.count_nonzero(kinds[row] != EMPTY) > 1:
                found[name] = sheet, Layout.below(row, cells, kinds)
                break
    if len(found) > 1:
        raise ValueError(f"The sheets {some(found)} of {path} each hold a forecast. Save one of them by itself.")
    if not found:
        raise ValueError(f"{path} has no column 'forecast'. Give a file that fastes forecast -o saved.")
    [(sheet, layout)] = found.values()
    if {ACTUAL, FORECAST} <= set(layout.names) and layout.names[0] in (ID, LONE):
        raise ValueError(f"{path} is one sheet of a planner's workbook. Give the workbook itself, as .xlsx.")
    if (layout.kinds == EMPTY).all():
        raise ValueError(f"{path} has no rows below its header. Give a file that fastes forecast -o saved.")
    names = [fold(name) for name in layout.names]
    if twice := [name for column, name in enumerate(names) if name in names[:column]]:
        raise ValueError(f"Several columns of {path} are named {some(twice[:1])}. Rename all but one.")
    layout.time = layout.present("start") if _end_column(layout) else [_time_column(layout, path)]
    return sheet, layout


def _end_column(layout: Layout) -> list[int]:
    """Only a file of totals has one."""
    return layout.present("end") if layout.present("start") else []


def _figures(layout: Layout) -> list[int]:
    return layout.named(FIGURES, range(len(layout.names)))


def _time_column(layout: Layout, path: FilePath) -> int:
    """It was written just before `forecast`, but columns may have been added or moved since."""
    [forecast] = layout.present("forecast")
    free = sorted(set(range(len(layout.names))) - {*_figures(layout), *layout.unnamed})
    dates, numbers = ((layout.kinds == kind).sum(axis=0) for kind in (DATE, NUMBER))
    filled = (layout.kinds != EMPTY).sum(axis=0)
    dated = [column for column in free if 2 * dates[column] > filled[column]]
    numbered = [column for column in free if 2 * numbers[column] > filled[column]]
    for columns in dated, layout.named(TIME_NAME, free), [column for column in numbered if column == forecast - 1]:
        if columns:
            return max([column for column in columns if column < forecast] or columns[:1])
    raise ValueError(f"{path} has no column of dates among {layout.listed()}. Put it back, just before 'forecast'.")


def _decimal_mark(sheet: Sheet, layout: Layout, decimal: str | None) -> str | None:
    return proven_mark(layout.cells[:, _figures(layout)].ravel()) or (None if sheet.delimiter == "," else decimal)


def _table(sheet: Sheet, layout: Layout, request: Request, path: FilePath) -> pd.DataFrame:
    figures = _figures(layout)
    body, time = dated_rows(_rows(sheet, layout, request.decimal), layout, Columns([], figures, [], []), request)
    check_width(body, layout)
    others = sorted(set(range(len(layout.names))) - {*figures, *layout.time, *_end_column(layout), *layout.unnamed})
    if respelled := layout.named(LIKE_A_FIGURE, [column for column in others if column > layout.time[0]]):
        request.notes.append(
            f"Read no bounds from the columns {layout.listed(respelled)}. Spell them as they were saved, "
            "as in 'forecast-lo-80' or 'forecast-q-95'."
        )
    labels = {column: _unguarded(texts(body[column]), sheet) for column in others}
    ids = complete_ids({column: labels[column] for column in _id_columns(labels, time, layout)}, body, layout, request)
    if (again := pd.Index(combine([time, *ids.values()])).duplicated()).any():
        raise ValueError(
            f"Row {body.index[again][0] + 1} of {path} repeats the series and date of an earlier row. Remove one of "
            "them. If a spreadsheet has made ids such as 007 and 7 alike, use the file as it was first saved."
        )
    names = [name[1:] if name[0] == "'" and FORMULA.match(name) else name for name in layout.names]
    columns: dict[str, Any] = {names[column]: cells.expanded() for column, cells in ids.items()}
    columns[names[layout.time[0]]] = time.expanded()
    if end := _end_column(layout):
        columns["end"] = _dates(body, end, layout, request)
    for column in figures:
        columns[fold(names[column])] = _numbers(body[column], f"{names[column]!r} of {path}", sheet, request)
    columns |= {names[column]: or_none(cells) for column, cells in labels.items() if column not in ids}
    table = pd.DataFrame(columns)
    table.attrs["columns"] = {"id_col": [names[column] for column in ids], "time_col": names[layout.time[0]]}
    return table


def _dates(body: pd.DataFrame, column: list[int], layout: Layout, request: Request) -> Any:
    by_column = copy(layout)
    by_column.time = column
    dated, dates = dated_rows(body, by_column, Columns([], _figures(layout), [], []), request)
    if len(dated) < len(body):
        raise ValueError(f"Row {body.index.difference(dated.index)[0] + 1} has no date in column 'end'. Put it back.")
    return dates.expanded()


def _rows(sheet: Sheet, layout: Layout, mark: str | None) -> pd.DataFrame:
    """pandas parses the numbers where their mark is known, as nearly all of them are distinct."""
    if sheet.delimiter is None or not (mark := mark or ("." if sheet.delimiter == "," else None)):
        return sheet.rows(layout.first)
    figures = _figures(layout)
    types = dict.fromkeys(range(len(layout.names)), str) | dict.fromkeys(figures, np.float64)
    missing = dict.fromkeys(figures, SPELLINGS)
    return sheet.rows(layout.first, dtype=types, na_values=missing, decimal=mark)


def _id_columns(labels: dict[int, Coded], time: Coded, layout: Layout) -> list[int]:
    """Those before the dates. Any that were moved behind them show themselves by telling more rows apart."""

    def distinct(columns: list[int]) -> int:
        return int(combine([time, *(labels[column].filled_down() for column in columns)]).max()) + 1

    ids = [column for column in labels if column < layout.time[0] and any(labels[column].labels)]
    for column in labels:
        if (
            column > layout.time[0]
            and 2 * distinct(ids) <= len(time.codes)
            and distinct([*ids, column]) > distinct(ids)
        ):
            ids.append(column)
    return ids


def _unguarded(cells: Coded, sheet: Sheet) -> Coded:
    """Text without the apostrophe that `write` puts before whatever looks like a formula."""
    if sheet.delimiter is None or not cells.labels.str.startswith("'").any():
        return cells
    return cells.relabel([text.removeprefix("'") if FORMULA.match(text) else text for text in cells.labels])


def _numbers(cells: pd.Series, where: str, sheet: Sheet, request: Request) -> np.ndarray:
    values = parse_numbers(cells, request.decimal, sheet.delimiter, request.notes)
    if values.dtype == object:
        row = next(row for row, value in enumerate(values) if isinstance(value, str))
        raise ValueError(
            f"Row {cells.index[row] + 1} has {values[row]!r} in column {where}. Put a number there, or leave it empty."
        )
    return values
