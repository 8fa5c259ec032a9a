"""Write .xlsx a row at a time, within Excel's limits. Numbers keep every digit, and text stays text."""

import io
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from fastes.base.extras import extra

from .cells import as_text

ROWS, COLUMNS, CHARACTERS = 1_048_576, 16_384, 32_767
FIRST_YEAR = 1901  # Excel's calendar is wrong before March 1900.
DAY, MOMENT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
OTHER_FORMAT = "Write .csv or .parquet instead."


class Exact(float):
    """Keeps the 17th digit, which xlsxwriter's own number format drops."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


class _Unclosed(io.BytesIO):
    """After a failure xlsxwriter leaves its archive open, which writes once more when it is collected."""

    def close(self) -> None:
        pass


@contextmanager
def workbook(stream: BinaryIO) -> Iterator[Any]:
    """An xlsxwriter workbook that holds only its current row in memory, and goes to `stream` after the block."""
    xlsxwriter, content = extra("xlsxwriter", "excel", "A workbook"), _Unclosed()
    from .worksheet import Worksheet

    # xlsxwriter removes its scratch files only when it succeeds.
    with tempfile.TemporaryDirectory(prefix="fastes-", ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.worksheet_class = Worksheet
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    stream.write(content.getvalue())


def check_shape(what: str, rows: int, columns: int, advice: str = OTHER_FORMAT, headers: int = 1) -> None:
    if rows > ROWS - headers or columns > COLUMNS:
        raise ValueError(
            f"{what} has {rows:,} rows and {columns:,} columns, but an Excel sheet holds "
            f"{ROWS - headers:,} and {COLUMNS:,}. {advice}"
        )


def check_length(row: int, cell: Any) -> None:
    if len(text := as_text(cell)) > CHARACTERS:
        raise ValueError(
            f"Row {row + 1} has a text of {len(text):,} characters, but an Excel cell holds {CHARACTERS:,}. "
            + OTHER_FORMAT
        )


def is_number(cell: Any) -> bool:
    """Excel has no infinity, and rounds whole numbers, such as barcodes, to 15 digits."""
    if isinstance(cell, int | np.integer):
        return abs(int(cell)) < 10**15
    return isinstance(cell, float | np.number) and math.isfinite(cell)


def is_date(cell: Any) -> bool:
    return isinstance(cell, datetime) and cell.year >= FIRST_YEAR and cell.tzinfo is None


def date_format(cell: datetime) -> str:
    return DAY if cell.time() == datetime.min.time() else MOMENT


def write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any = None) -> None:
    """What Excel has no type for is written as text. A date needs a `style` to look like one."""
    check_length(row, cell)
    if isinstance(cell, bool | np.bool_):
        sheet.write_boolean(row, column, bool(cell), style)
    elif is_number(cell):
        sheet.write_number(row, column, Exact(cell), style)
    elif is_date(cell):
        sheet.write_datetime(row, column, cell, style)
    elif (text := as_text(cell)).startswith("<r>") and text.endswith(
        "</r>"
    ):  # xlsxwriter would take it for its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *([style] if style else []))
    elif text:
        sheet.write_string(row, column, text, style)
    elif style:
        sheet.write_blank(row, column, None, style)


def write_xlsx(table: pd.DataFrame, stream: BinaryIO) -> None:
    """One plain sheet."""
    check_shape("The table", *table.shape)
    with workbook(stream) as book:
        sheet = book.add_worksheet()
        plain = book.add_format()
        dated = {form: book.add_format({"num_format": form}) for form in (DAY, MOMENT)}

        def style_of(cell: Any) -> Any:
            return dated[date_format(cell)] if is_date(cell) else plain

        sheet.freeze_panes(1, 0)
        blocks, rows = [], np.arange(len(table)) + 1
        for column, (name, cells) in enumerate(table.items()):
            sheet.set_column(column, column, max(len(str(name)), len(MOMENT)))
            write_cell(sheet, 0, column, str(name), plain)
            blocks += sheet.column(rows, column, cells, style_of)
        sheet.write_blocks(blocks)
