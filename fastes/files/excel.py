"""Write .xlsx a row at a time, within Excel's limits."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from fastes.base.extras import extra

from .excel_cells import DAY, MOMENT, OTHER_FORMAT, date_format, is_date, write_cell

ROWS, COLUMNS = 1_048_576, 16_384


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
