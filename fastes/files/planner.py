"""The planner's workbook as a file: the words that mark its layout, and the way back to a long table.

A sheet has two header rows: what each column is, then its name or its period. Columns are found by those words and
rows by their ids, so the sheet may be sorted, added to and overtyped. `report/workbook` writes it.
"""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.files.cells import NAMES_LISTED, as_text, clean, mentions_total, name_cell, quote, quote_some
from fastes.files.numbers import find_decimal_mark, find_first_word, parse_numbers
from fastes.files.reading import warn_of_notes
from fastes.files.sheets import ERROR, Sheets, open_sheets

FORECASTS, INTERVALS, TOTALS, EXCEPTIONS, SUMMARY, MODEL, ABOUT = (
    "Forecast", "Intervals", "Totals", "Exceptions", "Summary", "Model", "About"
)  # fmt: skip
ID, LONE, DESCRIPTION, MEASURE, NAIVE = "Series id", "Only series", "Description", "Measure", "Naive"
MODEL_COLUMN, NAIVE_COLUMN = "forecast-model", "forecast-naive"  # Of the table that is read back.
ACTUAL, FORECAST, EARLIER_ACTUAL, EARLIER_FORECAST = "Actual", "Forecast", "Earlier actual", "Earlier forecast"
TIME_COLUMN, TIME_ZONE = "Column of dates", "Time zone"  # Rows of the sheet About.
CHECKSUMS = "Checksums of Totals"  # Hidden rows of that sheet.
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(\s+\d\d:[\d:.]+(?P<offset>[+-][\d:]+)?)?")


@dataclass
class _PeriodSheet:
    """A sheet with periods across. Rows and columns are labelled by their places in it."""

    where: str  # for messages
    roles: pd.Series  # the first header row
    names: pd.Series  # the second
    body: pd.DataFrame
    decimal: str | None = None  # of numbers that were typed as text

    def texts(self, *roles: str) -> pd.DataFrame:
        """The columns that have these roles, as text under their names."""
        columns = self.roles.index[self.roles.isin(roles)]
        return self.body[columns].map(as_text).set_axis(self.names[columns].map(as_text).tolist(), axis=1)


def read_planner(path: FilePath, benchmarks: bool = False, decimal: str | None = None) -> pd.DataFrame | None:
    """The forecasts of a planner's workbook as they now stand, or None if the file is no such workbook.

    The table is long: ids and descriptions as text, the date, `forecast`, then the bounds and quantiles. It has no row
    for history or for an empty cell. `attrs["columns"]` holds its `id_col`, a list, and its `time_col`. With
    `benchmarks`, MODEL_COLUMN and NAIVE_COLUMN follow, if the workbook has the sheet that holds them.
    """
    file = Path(path).expanduser()
    if not file.is_file() or not is_zipfile(file):
        return None
    sheets = open_sheets(path)
    sheet = _load_period_sheet(sheets, FORECASTS if FORECASTS in sheets else next(iter(sheets), ""), path)
    about = _read_about(sheets)
    if sheet is None:
        if TIME_COLUMN in about and FORECASTS in sheets:
            raise ValueError(
                f"In sheet {FORECASTS!r} of {path}, the row that says what each column is was deleted or changed. "
                f"Put {ID!r} back above the ids, and {FORECAST!r} above the periods."
            )
        return None
    sheet.decimal = decimal
    time, zone = about.get(TIME_COLUMN) or "ds", _zone_or_utc(about.get(TIME_ZONE) or "UTC")
    notes: list[str] = []
    _drop_added_rows(sheet, sheets, notes)
    ids, descriptions = sheet.texts(ID), sheet.texts(DESCRIPTION)
    labels = pd.concat([ids, descriptions.where(descriptions != "")], axis=1)
    table = _stack_periods(sheet, labels, time, zone, notes)
    if (intervals := _load_period_sheet(sheets, INTERVALS, path)) and list(intervals.texts(ID, MEASURE))[:-1] == list(
        ids
    ):
        keys = intervals.texts(ID, MEASURE).drop_duplicates()
        for measure, rows in keys.iloc[:, :-1].groupby(keys.iloc[:, -1], sort=False):
            if measure:
                bounds = _stack_periods(intervals, rows, time, zone, notes, str(measure))
                table = _join(table, bounds, [*ids, time], path)
    if benchmarks and (model := _load_period_sheet(sheets, MODEL, path)) and list(model.texts(ID)) == list(ids):
        table = _join(table, _read_benchmarks(model, time, zone, notes), [*ids, time], path)
    _note_edited_totals(sheets, notes)
    warn_of_notes(path, notes)
    table.attrs["columns"] = {"id_col": list(ids), "time_col": time}
    return table


def _join(table: pd.DataFrame, other: pd.DataFrame, keys: list[str], path: FilePath) -> pd.DataFrame:
    """Add another sheet's columns. The last key is the time, which becomes a number if its cell loses its format."""
    if table[keys[-1]].dtype.kind != other[keys[-1]].dtype.kind:
        raise ValueError(f"In {path}, the periods are dates in one sheet and numbers in another. Format them as dates.")
    return table.merge(other, how="left", on=keys)


def _load_period_sheet(sheets: Sheets, name: str, path: FilePath) -> _PeriodSheet | None:
    """None if the workbook has no such sheet, or if that lacks the two header rows."""
    if name not in sheets:
        return None
    sheet = sheets[name]()
    for row, roles in sheet.head[:-1].map(as_text).iterrows():
        if roles.isin((ID, LONE)).any() and roles.isin((ACTUAL, FORECAST)).any():
            return _PeriodSheet(f"sheet {name!r} of {path}", roles, sheet.head.loc[row + 1], sheet.rows(row + 2))
    return None


def _read_benchmarks(sheet: _PeriodSheet, time: str, zone: str, notes: list[str]) -> pd.DataFrame:
    labels = sheet.texts(ID)
    for column in sheet.roles.index[sheet.roles == NAIVE]:
        labels[NAIVE_COLUMN] = pd.to_numeric(sheet.body[column], errors="coerce")
    return _stack_periods(sheet, labels, time, zone, notes, MODEL_COLUMN).drop_duplicates([*sheet.texts(ID), time])


def checksums(numbers: np.ndarray) -> list[str]:
    """One for each row, which neither moving its numbers nor saving them with 15 digits changes.

    The numbers are hashed before they are added, or volume that is moved from one cell to another would cancel.
    """
    rounded = (np.nan_to_num(numbers).clip(-1e38, 1e38) + 0.0).astype(np.float32)
    hashes = pd.util.hash_array(rounded.ravel()).reshape(rounded.shape)
    return [f"{each:08x}" for each in hashes.sum(axis=1, dtype=np.uint32)]


def _note_edited_totals(sheets: Sheets, notes: list[str]) -> None:
    """An edited cell lies where a row and a column cross that have both lost the checksums they were written with."""
    about = sheets[ABOUT]().rows(0).to_numpy() if ABOUT in sheets and TOTALS in sheets else []
    if not (written := {each for row in about if row[0] == CHECKSUMS for each in as_text(row[1]).split()}):
        return
    cells = sheets[TOTALS]().rows(0)
    if not (is_forecast := cells.isin((FORECAST, EARLIER_FORECAST))).any(axis=None):
        return
    header = is_forecast.any(axis=1).idxmax()
    cells = cells.loc[header + 2 :, is_forecast.loc[header]]
    numbers = cells.astype(object).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    rows, columns = (~pd.Index(checksums(each)).isin(written) for each in (numbers, numbers.T))
    rows &= (cells != "").any(axis=1).to_numpy()
    if edited := [name_cell(row, column) for row in cells.index[rows] for column in cells.columns[columns]]:
        notes.append(
            f"The sheet {TOTALS!r} is not read back, but it was edited at {quote_some(edited)}. "
            f"Change the series in the sheet {FORECASTS!r} instead."
        )


def _read_about(sheets: Sheets) -> dict[str, str]:
    rows = sheets[ABOUT]().head.map(as_text).to_numpy() if ABOUT in sheets else []
    return {row[0]: row[1] for row in rows if len(row) > 1}


def _zone_or_utc(name: str) -> str:
    """The headers have their offsets, so UTC gives the same moments where the zone has no usable name."""
    try:
        pd.Timestamp(0, tz=name)
    except (KeyError, ValueError):
        return "UTC"
    return name


def _drop_added_rows(sheet: _PeriodSheet, sheets: Sheets, notes: list[str]) -> None:
    """Drop the totals and remarks that were added. An added item stays, and so does a series that is named Total."""
    sheet.body = sheet.body[(sheet.body.loc[:, sheet.roles.isin((FORECAST, EARLIER_FORECAST))] != "").any(axis=1)]
    keys = sheet.texts(ID, LONE)
    is_added = keys.map(lambda text: not text or mentions_total(text)).any(axis=1).to_numpy(bool, copy=True)
    if is_added.any():
        listed = _read_original_ids(sheets, list(keys))
        is_added[is_added] = [key not in listed for key in keys[is_added].itertuples(index=False, name=None)]
    if is_added.any():
        rows = (f"row {row + 1}: {' '.join(key)}".strip(": ") for row, key in keys[is_added].iterrows())
        notes.append(f"Left out the rows that are totals or have no id: {quote_some(rows)}.")
    sheet.body, keys = sheet.body[~is_added], keys[~is_added]
    if (again := keys.duplicated() if ID in set(sheet.roles) else np.arange(len(keys)) > 0).any():
        row = keys.index[again][0]
        raise ValueError(
            f"In {sheet.where}, row {row + 1} is a second row of forecasts for one series, "
            f"{quote(' / '.join(keys.loc[row]))}. Keep one row for each series."
        )


def _read_original_ids(sheets: Sheets, ids: list[str]) -> set[tuple[str, ...]]:
    """The ids that the workbook was written with, from its summary."""
    if SUMMARY not in sheets:
        return set()
    sheet = sheets[SUMMARY]()
    cells = sheet.rows(1).set_axis(sheet.head.iloc[0].map(as_text).tolist(), axis=1)
    return set(cells[ids].map(as_text).itertuples(index=False, name=None)) if set(ids) <= set(cells) else set()


def _stack_periods(
    sheet: _PeriodSheet, labels: pd.DataFrame, time: str, zone: str, notes: list[str], name: str = "forecast"
) -> pd.DataFrame:
    """A row for each number under a forecast's period, in the rows that `labels` has."""
    periods = _find_periods(sheet, zone)
    cells = sheet.body.loc[labels.index, periods.index].to_numpy(object)
    rows, columns = np.nonzero(cells != "")
    filled = pd.Series(cells[rows, columns], dtype=object)
    decimal = sheet.decimal and (find_decimal_mark(each for each in filled if isinstance(each, str)) or sheet.decimal)
    values = parse_numbers(filled, decimal, None, notes)

    def describe(place: int) -> str:
        row, column = labels.index[rows[place]], periods.index[columns[place]]
        cell = "an error" if (text := cells[rows[place], columns[place]]) == ERROR else quote(text)
        return f"row {row + 1} has {cell} for {sheet.names[column]}, in cell {name_cell(row, column)}"

    if values.dtype == object:
        where = describe(find_first_word(values))
        raise ValueError(f"In {sheet.where}, {where}, which is not a number. Correct it, or empty the cell.")
    for place in np.flatnonzero(np.isnan(values))[:NAMES_LISTED]:
        notes.append(f"In {sheet.where}, {describe(place)}. That is no number, so it was left out.")
    table = labels.iloc[rows].reset_index(drop=True)
    table[time], table[name] = periods.array.take(columns), values
    return table[~np.isnan(values)].reset_index(drop=True)


def _find_periods(sheet: _PeriodSheet, zone: str) -> pd.Series:
    """The period of each column of forecasts, in order of time. A column that was added, such as a sum, has none."""
    names = sheet.names[sheet.roles.isin((FORECAST, EARLIER_FORECAST))]
    if len(broken := names.index[names == ERROR]):
        cell = name_cell(sheet.names.name, broken[0])
        raise ValueError(f"In {sheet.where}, cell {cell} has an error in place of its period. Put the period back.")
    found = {column: period for column, cell in names.items() if (period := _parse_period(cell, zone)) is not None}
    if len({isinstance(period, int) for period in found.values()}) > 1:  # Among dates, a number heads a year's sum.
        found = {column: period for column, period in found.items() if not isinstance(period, int)}
    if not found:
        raise ValueError(
            f"In {sheet.where}, the row under the word {FORECAST} holds no periods. If sorting moved them, move that "
            "row back, and sort with the arrows in the header. If they became text, make them dates again."
        )
    periods = pd.Series(found)
    if (again := periods.duplicated()).any():
        raise ValueError(
            f"In {sheet.where}, two columns are the forecast for {names[periods.index[again][0]]}. Remove the word "
            f"{FORECAST} above the one that is not to be read."
        )
    return periods.sort_values()


def _parse_period(cell: Any, zone: str) -> pd.Timestamp | int | None:
    """A header's date or period number. Times with a zone are stored as text, as are those before Excel's calendar."""
    if isinstance(cell, date):
        return pd.Timestamp(cell).round("ms").as_unit("us")
    text = clean(cell)
    if match := ISO_DATE.fullmatch(text):
        moment = pd.Timestamp(" ".join(text.split()))
        return moment.tz_convert(zone) if match["offset"] else moment
    return int(text) if re.fullmatch(r"-?\d+", text) else None
