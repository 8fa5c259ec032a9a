"""Write a table as CSV, TSV, Parquet or Excel, whole or not at all, and read a saved parameter table back."""

import csv
import errno
import gzip
import io
import math
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from fastes.base.arguments import FilePath
from fastes.base.errors import worded
from fastes.base.extras import extra

from .cells import as_text
from .sources import open_sheets

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
NUMERIC = ("alpha", "beta", "gamma", "phi", "period")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_FIRST_YEAR = 1_048_576, 16_384, 1901  # Excel's calendar is wrong before March 1900.
# Text that a spreadsheet would run. Text that already looks guarded is guarded again, so that the guard can be undone.
FORMULA = re.compile(r"'*\s*[=+\-@]")
# Text that a spreadsheet would split, leaving a formula unguarded, and that the csv module does not quote by itself.
SPLITS = re.compile(r"\r|[;,\t]\s*[=+@]|[;\t]-")
EXCEL_TEXT = 32_767
REMEDIES = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "Free some space, or write to another disk."),
    **dict.fromkeys(
        (errno.EACCES, errno.EPERM, errno.EROFS),
        "Check that you may change it and its folder, and that no other program has it open.",
    ),
}


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces `path` only if the block succeeds."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file() and not target.is_dir():
            yield target  # A device or pipe must be written to, never replaced.
            return
        real = Path(os.path.realpath(target))
        if real.exists() and not os.access(real, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        # Beside its destination it gets that folder's permissions. On Windows it would keep a temporary folder's.
        draft = real.with_name(f".fastes-{secrets.token_hex(8)}{target.suffix}")
        try:
            draft.touch(0o600 if real.is_file() else 0o666, exist_ok=False)
            yield draft
            if real.is_file():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        remedy = REMEDIES.get(error.errno or 0, "Check the name, and that its folder exists.")
        raise ValueError(f"{path} cannot be written: {reason}. {remedy}") from error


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
        _write_text(*_guarded(table), path, lineterminator="\n")
        return
    suffix = check_format(path)
    with atomic(path) as draft, draft.open("wb") as stream:
        if suffix == ".parquet":
            table.to_parquet(stream, index=False)
        elif suffix == ".xlsx":
            stream.write(_workbook(table))
        else:
            guarded, text = _guarded(table)
            encoding = "utf-8" if text.isascii() else "utf-8-sig"  # Excel garbles accents without the mark.
            # A gzip file holds its own name, which must not be the draft's.
            with gzip.GzipFile(path, "wb", fileobj=stream) if suffix.endswith(".gz") else stream as packed:
                _write_text(guarded, text, packed, sep="\t" if "tsv" in suffix else ",", encoding=encoding)


def _write_text(guarded: pd.DataFrame, text: str, stream: Any, **options: Any) -> None:
    quoting = csv.QUOTE_NONNUMERIC if SPLITS.search(text) else csv.QUOTE_MINIMAL
    guarded.to_csv(stream, index=False, quoting=quoting, **options)


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _guarded(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The table with an apostrophe before text that looks like a formula, and all its distinct texts in one."""
    guarded = table.rename(columns=_guard)
    texts = list(table.columns)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            distinct = table.iloc[:, position].unique().tolist()
            texts += distinct
            if any(_guard(cell) is not cell for cell in distinct):
                guarded.isetitem(position, table.iloc[:, position].map(_guard))
    return guarded, "|".join(map(str, texts))


class _Exact(float):
    """Keeps the 17th digit, which xlsxwriter's own number format drops."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


def _workbook(table: pd.DataFrame) -> bytes:
    if len(table) >= EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
        raise ValueError(
            f"The table has {len(table):,} rows and {table.shape[1]:,} columns, but an Excel sheet holds "
            f"{EXCEL_ROWS - 1:,} and {EXCEL_COLUMNS:,}. Write .csv or .parquet instead."
        )
    xlsxwriter, content = extra("xlsxwriter", "excel", "A workbook"), _Unclosed()
    # xlsxwriter removes its scratch files only when it succeeds.
    with tempfile.TemporaryDirectory(prefix="fastes-", ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _fill_sheet(book, table)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    return content.getvalue()


class _Unclosed(io.BytesIO):
    """After a failure xlsxwriter leaves its archive open, which writes once more when it is collected."""

    def close(self) -> None:
        pass


def _fill_sheet(book: Any, table: pd.DataFrame) -> None:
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
            elif len(text := as_text(cell)) > EXCEL_TEXT:
                raise ValueError(
                    f"Row {row + 1} has a text of {len(text):,} characters, but an Excel cell holds {EXCEL_TEXT:,}. "
                    "Write .csv or .parquet instead."
                )
            elif text:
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
        example = worded("a saved search.best", command="one from fastes search")
        raise ValueError(f"{source} is empty. Give a table of parameters, such as {example}.")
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
