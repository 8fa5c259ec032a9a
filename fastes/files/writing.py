"""Write a table as CSV, TSV, Parquet or Excel, whole or not at all, and read a saved parameter table back."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from fastes.extras import extra

from .cells import as_text
from .sources import FilePath, open_sheets

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
NUMERIC = ("alpha", "beta", "gamma", "phi", "period")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_FIRST_YEAR = 1_048_576, 16_384, 1901  # Excel's calendar is wrong before March 1900.
# Text that a spreadsheet would run. Text that already looks guarded is guarded again, so that the guard can be undone.
FORMULA = re.compile(r"'*\s*[=+\-@]")


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Give a temporary path with the same file name, which replaces `path` only if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A device or pipe must be written to, never replaced.
            return
        real = target.resolve()
        with tempfile.TemporaryDirectory(prefix=".fastes-", dir=real.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if real.is_file():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise ValueError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Check that its folder exists and that no other program has it open."
        ) from error


def check_format(path: FilePath) -> str:
    """The suffix that decides the format. Call it before long work: it raises if `write` could not honour it."""
    suffix = next((suffix for suffix in SUFFIXES if os.fspath(path).lower().endswith(suffix)), None)
    if suffix is None:
        raise ValueError(f"The name {path} does not tell a format. End it with one of {', '.join(SUFFIXES)}.")
    if suffix == ".xlsx":
        extra("xlsxwriter", "excel", "A workbook")
    if suffix == ".parquet":
        extra("pyarrow", "arrow", "Parquet")
    return suffix


def write(table: pd.DataFrame, path: FilePath | TextIO) -> None:
    """Save a table, without its index, in the format that the name's suffix tells. A text stream gets CSV."""
    if not isinstance(path, str | os.PathLike):
        _guarded(table)[0].to_csv(path, index=False, lineterminator="\n")
        return
    suffix = check_format(path)
    with atomic(path) as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False)
        elif suffix == ".xlsx":
            _write_workbook(table, draft)
        else:
            guarded, is_ascii = _guarded(table)
            encoding = "utf-8" if is_ascii else "utf-8-sig"  # Excel garbles accents without the mark.
            guarded.to_csv(draft, index=False, sep="\t" if "tsv" in suffix else ",", encoding=encoding)


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _guarded(table: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The table with an apostrophe before text that looks like a formula, and whether all its text is ASCII."""
    guarded = table.rename(columns=_guard)
    texts = list(table.columns)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            distinct = table.iloc[:, position].unique().tolist()
            texts += distinct
            if any(_guard(cell) is not cell for cell in distinct):
                guarded.isetitem(position, table.iloc[:, position].map(_guard))
    return guarded, all(str(text).isascii() for text in texts)


class _Exact(float):
    """Keeps the 17th digit, which xlsxwriter's own number format drops."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    if len(table) >= EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
        raise ValueError(
            f"The table has {len(table):,} rows and {table.shape[1]:,} columns, but an Excel sheet holds "
            f"{EXCEL_ROWS - 1:,} and {EXCEL_COLUMNS:,}. Write .csv or .parquet instead."
        )
    with (
        path.open("wb") as stream,
        extra("xlsxwriter", "excel", "A workbook").Workbook(stream, {"constant_memory": True}) as book,
    ):
        sheet = book.add_worksheet()
        day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(table.columns):
            sheet.set_column(column, column, max(len(str(name)), len(moment.num_format)))
            sheet.write_string(0, column, str(name))
        for row, cells in enumerate(table.itertuples(index=False, name=None), start=1):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool | np.bool_):
                    sheet.write_boolean(row, column, bool(cell))
                elif isinstance(cell, int | float | np.number) and _fits_a_cell(cell):
                    sheet.write_number(row, column, _Exact(cell))
                elif isinstance(cell, datetime) and cell.year >= EXCEL_FIRST_YEAR and cell.tzinfo is None:
                    sheet.write_datetime(row, column, cell, day if cell.time() == datetime.min.time() else moment)
                elif text := as_text(cell):
                    sheet.write_string(row, column, text)


def _fits_a_cell(number: Any) -> bool:
    """Excel has no infinity, and rounds whole numbers, such as barcodes, to 15 digits."""
    return abs(int(number)) < 10**15 if isinstance(number, int | np.integer) else math.isfinite(number)


def read_saved(path: FilePath) -> pd.DataFrame:
    """Read a parameter table: alpha, beta, gamma, phi and period as floats, the rest as text ("" where empty)."""
    sheet = next(iter(open_sheets(path, "utf-8").values()))()
    cells = pd.concat([sheet.head[:1], sheet.rows(1).astype(object)]).map(as_text)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        source = "Standard input" if path == "-" else path
        raise ValueError(f"{source} is empty. Give a table of parameters, such as a saved search.best.")
    # One bare formula shows that `write` did not make this file, so its apostrophes belong to the text.
    formulas = {text for text in pd.unique(cells.to_numpy().ravel()) if FORMULA.match(text)}
    if sheet.delimiter and all(text[0] == "'" or re.fullmatch(r"-(inf|[\d.,eE+-]+)", text) for text in formulas):
        cells = cells.map(lambda text: text.removeprefix("'") if text in formulas else text)
    table = cells[1:].set_axis(cells.iloc[0].tolist(), axis=1)
    table = table.loc[:, (table.columns != "") & ~table.columns.duplicated()]  # to_csv leaves its index unnamed.
    numbers = {name: _floats(table[name], f"{path}, column {name!r}") for name in NUMERIC if name in table}
    return table.assign(**numbers).reset_index(drop=True)


def _floats(column: pd.Series, where: str) -> np.ndarray:
    try:
        return np.array([float(text.strip().replace(",", ".") or "nan") for text in column])
    except ValueError as error:
        raise ValueError(f"{where}: {error}. Put a number there, or leave the cell empty.") from error
