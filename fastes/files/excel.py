"""Write .xlsx workbooks through xlsxwriter, within Excel's limits. Numbers keep every digit, and text stays text.

`write_cell` writes one cell of any type, and a `BlockWriter` writes many at once.
"""

import io
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastes.base.arrays import Floats, Ints
from fastes.base.errors import import_extra
from fastes.files.cells import as_text

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
FIRST_YEAR = 1901  # Excel's calendar is wrong before March 1900.
DAY, MOMENT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
OTHER_FORMAT = "Write .csv or .parquet instead."
BATCH_CELLS = 200_000  # How much XML is in memory at once.
CELL_START = '<c r="A1"'
TEXT = pa.large_string()

FloatKinds = Callable[[Floats], np.ndarray]


def write_xlsx(table: pd.DataFrame, stream: BinaryIO) -> None:
    """Write a table as one plain sheet."""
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


@contextmanager
def workbook(stream: BinaryIO) -> Iterator[Any]:
    """An xlsxwriter workbook that holds only its current row in memory, and goes to `stream` after the block."""
    xlsxwriter, content = import_extra("xlsxwriter", "excel", "A workbook"), _Unclosed()
    # xlsxwriter removes its scratch files only when it succeeds.
    with tempfile.TemporaryDirectory(prefix="fastes-", ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        book.worksheet_class = type("Worksheet", (BlockWriter, book.worksheet_class), {})
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    stream.write(content.getvalue())


class _Unclosed(io.BytesIO):
    """After a failure xlsxwriter leaves its archive open, which writes once more when it is collected."""

    def close(self) -> None:
        pass


def check_shape(what: str, rows: int, columns: int, advice: str = OTHER_FORMAT, headers: int = 1) -> None:
    if rows > MAX_ROWS - headers or columns > MAX_COLUMNS:
        raise ValueError(
            f"{what} has {rows:,} rows and {columns:,} columns, but an Excel sheet holds "
            f"{MAX_ROWS - headers:,} and {MAX_COLUMNS:,}. {advice}"
        )


def check_length(row: int, cell: Any) -> None:
    if len(text := as_text(cell)) > MAX_CHARACTERS:
        raise ValueError(
            f"Row {row + 1} has a text of {len(text):,} characters, but an Excel cell holds {MAX_CHARACTERS:,}. "
            + OTHER_FORMAT
        )


def is_number(cell: Any) -> bool:
    """Whether Excel can hold it as a number. It has no infinity, and rounds long whole numbers, such as barcodes."""
    if isinstance(cell, int | np.integer):
        return abs(int(cell)) < 10**15
    return isinstance(cell, float | np.number) and math.isfinite(cell)


def is_date(cell: Any) -> bool:
    return isinstance(cell, datetime) and cell.year >= FIRST_YEAR and cell.tzinfo is None


def date_format(cell: datetime) -> str:
    return DAY if cell.time() == datetime.min.time() else MOMENT


class ExactFloat(float):
    """Keeps the 17th digit, which xlsxwriter's own number format drops."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


def write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any = None) -> None:
    """What Excel has no type for is written as text. A date needs a `style` to look like one."""
    check_length(row, cell)
    if isinstance(cell, bool | np.bool_):
        sheet.write_boolean(row, column, bool(cell), style)
    elif is_number(cell):
        sheet.write_number(row, column, ExactFloat(cell), style)
    elif is_date(cell):
        sheet.write_datetime(row, column, cell, style)
    elif (text := as_text(cell)).startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter would take it for its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *([style] if style else []))
    elif text:
        sheet.write_string(row, column, text, style)
    elif style:
        sheet.write_blank(row, column, None, style)


class Block(NamedTuple):
    """Cells in order of row."""

    rows: Ints
    columns: Ints
    xml: Callable[[slice], pa.Array]  # For some of the cells, what follows each one's address.


class BlockWriter:
    """Methods that `workbook` adds to each worksheet. Call them after the header is written across all columns.

    xlsxwriter's public interface spends a dozen Python calls on each cell, and a large forecast has millions: a wait
    that users would notice. Here xlsxwriter renders each distinct text or date once, Arrow formats the numbers, and
    xlsxwriter is handed a row of XML at a time. That takes private names, which only this class uses.
    """

    # From xlsxwriter's worksheet.
    dim_colmax: int
    fh: TextIO
    table: Any
    _write_number: Callable[..., int]

    def numbers(self, rows: Ints, columns: Ints, values: Floats, styles: list[Any], codes: Ints) -> Block:
        """Number i has the format `styles[codes[i]]`, and keeps every digit. What is not finite is left out."""
        starts = pa.array([f' s="{style._get_xf_index()}"><v>' for style in styles], TEXT)
        finite = np.isfinite(values)
        rows, columns, values, codes = rows[finite], columns[finite], values[finite], codes[finite]
        return Block(rows, columns, lambda part: _concatenate(starts.take(codes[part]), values[part], "</v></c>"))

    def column(
        self,
        rows: Ints,
        column: int,
        cells: pd.Series,
        style_of: Callable[[Any], Any],
        kinds: FloatKinds = np.zeros_like,
    ) -> list[Block]:
        """Cells of any type, as `write_cell` writes them. `style_of` gives a cell's format.

        Floats to which `kinds` gives the same value share a format, so that `style_of` is called once for them all.
        """
        if cells.dtype.kind != "f":
            return [self._other_cells(rows, column, cells, style_of)]
        values = cells.to_numpy(float, na_value=np.nan)
        finite = np.isfinite(values)
        values = values[finite]
        _, firsts, codes = np.unique(kinds(values), return_index=True, return_inverse=True)
        styles = [style_of(value) for value in values[firsts].tolist()]
        return [
            self.numbers(rows[finite], np.full(len(values), column), values, styles, codes),
            self._other_cells(rows[~finite], column, cells[~finite], style_of),
        ]

    def _other_cells(self, rows: Ints, column: int, cells: pd.Series, style_of: Callable[[Any], Any]) -> Block:
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":  # True equals 1, but shows otherwise.
            codes = firsts = np.arange(len(cells))
        else:
            codes = pd.factorize(cells, use_na_sentinel=False)[0]
            firsts = np.unique(codes, return_index=True)[1]
        distinct = cells.iloc[firsts].tolist()
        for row, cell in zip(rows[firsts].tolist(), distinct, strict=True):
            check_length(row, cell)
        xml = pa.array(list(self._render_cells(distinct, style_of)), TEXT)
        return Block(rows, np.full(len(rows), column), lambda part: xml.take(codes[part]))

    def _render_cells(self, cells: list[Any], style_of: Callable[[Any], Any]) -> Iterator[str]:
        """The XML that follows each cell's address, as xlsxwriter writes it."""
        scratch: Any = type(self)()
        scratch.constant_memory = True  # Text is then in its cell, not in a shared table.
        for cell in cells:
            write_cell(scratch, 0, 0, cell, style_of(cell))
            scratch.fh = io.StringIO()
            scratch._write_cell(0, 0, scratch.table[0].pop(0))
            yield scratch.fh.getvalue().removeprefix(CELL_START)

    def write_blocks(self, blocks: list[Block]) -> None:
        """All the rows under the header. No two blocks may have the same cell."""
        from xlsxwriter.utility import xl_col_to_name

        blocks = [block for block in blocks if len(block.rows)]
        if not blocks:
            return
        end, count = max(block.rows[-1] for block in blocks) + 1, sum(len(block.rows) for block in blocks)
        letters = pa.array([xl_col_to_name(column) for column in range(self.dim_colmax + 1)], TEXT)
        step = BATCH_CELLS * end // count + 1
        for first in range(0, end, step):
            for row, xml in _render_rows(blocks, first, first + step, letters):
                self._write_number(row, 0, 0)  # Moves on to this row.
                self.table[row][0] = xml

    def _write_cell(self, row: int, column: int, cell: Any) -> None:
        if isinstance(cell, str):
            self.fh.write(cell)
        else:
            super()._write_cell(row, column, cell)  # type: ignore[misc]


def _render_rows(blocks: list[Block], first: int, end: int, letters: pa.Array) -> Iterable[tuple[int, str]]:
    """The XML of the cells of each row in a range."""
    parts = [(block, slice(*np.searchsorted(block.rows, [first, end]))) for block in blocks]
    rows = np.concatenate([block.rows[part] for block, part in parts])
    columns = np.concatenate([block.columns[part] for block, part in parts])
    order = np.argsort(rows * len(letters) + columns, kind="stable")
    rests = pa.concat_arrays([block.xml(part) for block, part in parts]).take(order)
    cells = _concatenate('<c r="', letters.take(columns[order]), rows[order] + 1, '"', rests)
    distinct, starts = np.unique(rows[order], return_index=True)
    by_row = pa.LargeListArray.from_arrays(np.append(starts, len(rows)), cells)
    return zip(distinct.tolist(), pc.binary_join(by_row, pa.scalar("", TEXT)).to_pylist(), strict=True)


def _concatenate(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.cast(part, TEXT) for part in (*parts, "")))
