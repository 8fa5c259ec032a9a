"""Read back a forecast or a table of parameters, as fastes wrote it or as a spreadsheet has saved it since."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.errors import choose_wording
from fastes.files.cells import (
    FORMULA,
    Factor,
    as_text,
    blanks_to_none,
    combine_codes,
    count_distinct,
    factorize_text,
    fold,
    name_cell,
    quote_some,
)
from fastes.files.column_roles import fill_ids
from fastes.files.data_rows import check_width, select_dated_rows
from fastes.files.layout import DATE, EMPTY, NUMBER, TIME_NAME, Layout, find_header_with
from fastes.files.numbers import find_decimal_mark, find_first_word, parse_numbers
from fastes.files.planner import ACTUAL, FORECAST, ID, LONE, read_planner
from fastes.files.reading import warn_of_notes
from fastes.files.request import Request
from fastes.files.sheets import Sheet, open_sheets

FORECAST_COLUMN = re.compile(r"forecast(-(lo|hi|q)-[\d.]+(e-\d+)?)?|baseline")
LIKE_A_BOUND = re.compile(r"(forecast)?[\W_]*(lo|hi|q|low|high|lower|upper)[\W_]*\d[\d.,]*\s*%?")
NUMERIC_PARAMETERS = ("alpha", "beta", "gamma", "phi", "period")


def read_forecast(
    path: FilePath,
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    sums: bool = False,
    benchmarks: bool = False,
) -> pd.DataFrame:
    """The ids as text, the dates, `forecast` with its bounds, quantiles and baseline, and any other columns as text.

    `attrs["columns"]` is {"id_col": [...], "time_col": ...}; a single series has no id columns. `date_order` and
    `decimal` are those of `read`, though numbers that show their mark keep it. A planner's workbook gives the same
    long table. With `sums`, a file of totals is read too: its time column is `start`, and `end` holds dates.
    `benchmarks` is as in `read_planner`.
    """
    if (workbook := read_planner(path, benchmarks, decimal)) is not None:
        return workbook
    try:
        sheet, layout = _find_forecast_sheet(path)
        if _end_column(layout) and not sums:
            raise ValueError(
                f"{path} holds sums. Give a forecast of each series and period, saved without --total or --by."
            )
        request = Request(date_order=date_order, decimal=_choose_decimal_mark(sheet, layout, decimal))
        table = _read_forecast_table(sheet, layout, request, path)
    except ValueError as error:
        if isinstance(error.__cause__, UnicodeError):
            raise ValueError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.") from error
        if str(path) not in str(error):  # A command may read several files.
            error.args = (f"In {path}: {error}",)
        raise
    warn_of_notes(path, request.notes)
    return table


def _find_forecast_sheet(path: FilePath) -> tuple[Sheet, Layout]:
    """The one sheet that has a header with a column `forecast`."""
    found = {}
    for name, load in open_sheets(path).items():
        sheet = load()
        if layout := find_header_with(["forecast"], sheet.head):
            found[name] = sheet, layout
    if len(found) > 1:
        raise ValueError(f"The sheets {quote_some(found)} of {path} each hold a forecast. Save one of them by itself.")
    if not found:
        raise ValueError(f"{path} has no column 'forecast'. Give a file that fastes forecast -o saved.")
    [(sheet, layout)] = found.values()
    if {ACTUAL, FORECAST} <= set(layout.names) and layout.names[0] in (ID, LONE):
        raise ValueError(f"{path} is one sheet of a planner's workbook. Give the workbook itself, as .xlsx.")
    if (layout.kinds == EMPTY).all():
        raise ValueError(f"{path} has no rows below its header. Give a file that fastes forecast -o saved.")
    names = [fold(name) for name in layout.names]
    if twice := [name for column, name in enumerate(names) if name in names[:column]]:
        raise ValueError(f"Several columns of {path} are named {quote_some(twice[:1])}. Rename all but one.")
    layout.time = layout.lookup("start") if _end_column(layout) else [_find_time_column(layout, path)]
    return sheet, layout


def _end_column(layout: Layout) -> list[int]:
    """The column of each total's last date. Only a file of totals has one."""
    return layout.lookup("end") if layout.lookup("start") else []


def _forecast_columns(layout: Layout) -> list[int]:
    """The forecast, its bounds and quantiles, and the baseline."""
    return layout.matching(FORECAST_COLUMN, range(len(layout.names)))


def _find_time_column(layout: Layout, path: FilePath) -> int:
    """The dates were written just before `forecast`, but columns may have been added or moved since."""
    [forecast] = layout.lookup("forecast")
    free = sorted(set(range(len(layout.names))) - {*_forecast_columns(layout), *layout.unnamed})
    dated, numbered = layout.columns_mostly_of(DATE, free), layout.columns_mostly_of(NUMBER, free)
    for columns in dated, layout.matching(TIME_NAME, free), [column for column in numbered if column == forecast - 1]:
        if columns:
            return max([column for column in columns if column < forecast] or columns[:1])
    raise ValueError(
        f"{path} has no column of dates among {layout.quote_names()}. Put it back, just before 'forecast'."
    )


def _choose_decimal_mark(sheet: Sheet, layout: Layout, decimal: str | None) -> str | None:
    return find_decimal_mark(layout.cells[:, _forecast_columns(layout)].ravel()) or (
        None if sheet.delimiter == "," else decimal
    )


def _read_forecast_table(sheet: Sheet, layout: Layout, request: Request, path: FilePath) -> pd.DataFrame:
    forecasts = _forecast_columns(layout)
    body, time = select_dated_rows(_load_rows(sheet, layout, request.decimal), layout, forecasts, request)
    check_width(body, layout)
    others = sorted(set(range(len(layout.names))) - {*forecasts, *layout.time, *_end_column(layout), *layout.unnamed})
    if respelled := layout.matching(LIKE_A_BOUND, [column for column in others if column > layout.time[0]]):
        request.notes.append(
            f"Read no bounds from the columns {layout.quote_names(respelled)}. Spell them as they were saved, "
            "as in 'forecast-lo-80' or 'forecast-q-95'."
        )
    labels = {column: _unescape_formulas(factorize_text(body[column]), sheet) for column in others}
    ids = fill_ids({column: labels[column] for column in _find_id_columns(labels, time, layout)}, body, layout, request)
    if (again := pd.Index(combine_codes([time, *ids.values()])).duplicated()).any():
        raise ValueError(
            f"Row {body.index[again][0] + 1} of {path} repeats the series and date of an earlier row. Remove one of "
            "them. If a spreadsheet has made ids such as 007 and 7 alike, use the file as it was first saved."
        )
    names = [name[1:] if name[0] == "'" and FORMULA.match(name) else name for name in layout.names]
    columns: dict[str, Any] = {names[column]: cells.expanded() for column, cells in ids.items()}
    columns[names[layout.time[0]]] = time.expanded()
    if end := _end_column(layout):
        columns["end"] = _read_end_dates(body, end, layout, request)
    for column in forecasts:
        columns[fold(names[column])] = _parse_forecasts(body[column], f"{names[column]!r} of {path}", sheet, request)
    columns |= {names[column]: blanks_to_none(cells) for column, cells in labels.items() if column not in ids}
    table = pd.DataFrame(columns)
    table.attrs["columns"] = {"id_col": [names[column] for column in ids], "time_col": names[layout.time[0]]}
    return table


def _load_rows(sheet: Sheet, layout: Layout, mark: str | None) -> pd.DataFrame:
    """The rows below the header. If the decimal mark is known, pandas parses the numbers, which are mostly distinct."""
    if sheet.delimiter is None or not (mark := mark or ("." if sheet.delimiter == "," else None)):
        return sheet.rows(layout.first_row)
    forecasts = _forecast_columns(layout)
    types = dict.fromkeys(range(len(layout.names)), str) | dict.fromkeys(forecasts, np.float64)
    missing = {column: [""] for column in forecasts}
    return sheet.rows(layout.first_row, dtype=types, na_values=missing, decimal=mark)


def _find_id_columns(labels: dict[int, Factor], time: Factor, layout: Layout) -> list[int]:
    """The columns before the dates, and any that were moved behind them but tell more rows apart."""

    def distinct(columns: list[int]) -> int:
        return count_distinct([time, *(labels[column].fill_down() for column in columns)])

    ids = [column for column in labels if column < layout.time[0] and any(labels[column].labels)]
    for column in (column for column in labels if column > layout.time[0]):
        if 2 * distinct(ids) <= len(time.codes) and distinct([*ids, column]) > distinct(ids):
            ids.append(column)
    return ids


def _unescape_formulas(cells: Factor, sheet: Sheet) -> Factor:
    """Text without the apostrophe that `write` puts before whatever looks like a formula."""
    if sheet.delimiter is None or not cells.labels.str.startswith("'").any():
        return cells
    return cells.relabel([text.removeprefix("'") if FORMULA.match(text) else text for text in cells.labels])


def _read_end_dates(body: pd.DataFrame, column: list[int], layout: Layout, request: Request) -> Any:
    dated, dates = select_dated_rows(body, replace(layout, time=column), _forecast_columns(layout), request)
    if len(dated) < len(body):
        raise ValueError(f"Row {body.index.difference(dated.index)[0] + 1} has no date in column 'end'. Put it back.")
    return dates.expanded()


def _parse_forecasts(cells: pd.Series, where: str, sheet: Sheet, request: Request) -> np.ndarray:
    values = parse_numbers(cells, request.decimal, sheet.delimiter, request.notes)
    if values.dtype == object:
        row = find_first_word(values)
        raise ValueError(
            f"Row {cells.index[row] + 1} has {values[row]!r} in column {where}. Put a number there, or leave it empty."
        )
    blanks = cells[np.isnan(values)]
    if marked := [name_cell(row, cells.name) for row in blanks.index[blanks.map(as_text) != ""]]:
        request.notes.append(f"Left out the cells {quote_some(marked)}, which hold an error or no number.")
    return values


def read_parameters(path: FilePath) -> pd.DataFrame:
    """Read a parameter table: alpha, beta, gamma, phi and period as floats, the rest as text ("" where empty)."""
    sheet = next(iter(open_sheets(path, "utf-8").values()))()
    cells = pd.concat([sheet.head[:1], sheet.rows(1).astype(object)]).map(as_text)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        source = "Standard input" if path == "-" else path
        example = choose_wording("a saved search.best", command="one from fastes search")
        raise ValueError(f"{source} is empty. Give a table of parameters, such as {example}.")
    # One bare formula shows that `write` did not make this file, so its apostrophes belong to the text.
    formulas = {text for text in pd.unique(cells.to_numpy().ravel()) if FORMULA.match(text)}
    if sheet.delimiter and all(text[0] == "'" or re.fullmatch(r"-(inf|[\d.,eE+-]+)", text) for text in formulas):
        cells = cells.map(lambda text: text.removeprefix("'") if text in formulas else text)
    table = cells[1:].set_axis(cells.iloc[0].tolist(), axis=1)
    table = table.loc[:, (table.columns != "") & ~table.columns.duplicated()]  # to_csv leaves its index unnamed.
    numbers = {
        name: _parse_parameter(table[name], f"{path}, column {name!r}") for name in NUMERIC_PARAMETERS if name in table
    }
    return table.assign(**numbers).reset_index(drop=True)


def _parse_parameter(column: pd.Series, where: str) -> np.ndarray:
    try:
        return np.array([float(text.strip().replace(",", ".") or "nan") for text in column])
    except ValueError as error:
        raise ValueError(f"{where}: {error}. Put a number there, or leave the cell empty.") from error
