"""An xlsxwriter worksheet that takes its cells in blocks. Importing this needs xlsxwriter.

xlsxwriter spends a dozen Python calls on a cell, and a large forecast has millions. Here it renders each distinct text
or date once, Arrow formats the numbers, and it is handed a row at a time. No other module uses its private names.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter.worksheet
from xlsxwriter.utility import xl_col_to_name

from fastes.base.arrays import Floats, Ints

from .excel_cells import check_length, write_cell

BATCH_CELLS = 200_000  # How much XML is in memory at once.
CELL_START = '<c r="A1"'
TEXT = pa.large_string()

Kinds = Callable[[Floats], np.ndarray]


class Block(NamedTuple):
    """Cells in order of row."""

    rows: Ints
    columns: Ints
    xml: Callable[[slice], pa.Array]  # For some of the cells, what follows each one's address.


class Worksheet(xlsxwriter.worksheet.Worksheet):
    """For a workbook in constant-memory mode, whose header has already been written across all its columns."""

    def numbers(self, rows: Ints, columns: Ints, values: Floats, styles: list[Any], codes: Ints) -> Block:
        """Number i has the format `styles[codes[i]]`, and keeps every digit. What is not finite is left out."""
        starts = pa.array([f' s="{style._get_xf_index()}"><v>' for style in styles], TEXT)
        finite = np.isfinite(values)
        rows, columns, values, codes = rows[finite], columns[finite], values[finite], codes[finite]
        return Block(rows, columns, lambda part: _joined(starts.take(codes[part]), values[part], "</v></c>"))

    def column(
        self, rows: Ints, column: int, cells: pd.Series, style_of: Callable[[Any], Any], kinds: Kinds = np.zeros_like
    ) -> list[Block]:
        """Cells of any type, as `write_cell` writes them. `style_of` gives a cell's format.

        It is asked about only one of the floats to which `kinds` gives the same value.
        """
        if cells.dtype.kind != "f":
            return [self._others(rows, column, cells, style_of)]
        values = cells.to_numpy(float, na_value=np.nan)
        finite = np.isfinite(values)
        values = values[finite]
        _, firsts, codes = np.unique(kinds(values), return_index=True, return_inverse=True)
        styles = [style_of(value) for value in values[firsts].tolist()]
        return [
            self.numbers(rows[finite], np.full(len(values), column), values, styles, codes),
            self._others(rows[~finite], column, cells[~finite], style_of),
        ]

    def _others(self, rows: Ints, column: int, cells: pd.Series, style_of: Callable[[Any], Any]) -> Block:
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":  # True equals 1, but shows otherwise.
            codes = firsts = np.arange(len(cells))
        else:
            codes = pd.factorize(cells, use_na_sentinel=False)[0]
            firsts = np.unique(codes, return_index=True)[1]
        distinct = cells.iloc[firsts].tolist()
        for row, cell in zip(rows[firsts].tolist(), distinct, strict=True):
            check_length(row, cell)
        xml = pa.array(list(_rendered(distinct, style_of)), TEXT)
        return Block(rows, np.full(len(rows), column), lambda part: xml.take(codes[part]))

    def write_blocks(self, blocks: list[Block]) -> None:
        """All the rows under the header. No two blocks may have the same cell."""
        blocks = [block for block in blocks if len(block.rows)]
        if not blocks:
            return
        end, count = max(block.rows[-1] for block in blocks) + 1, sum(len(block.rows) for block in blocks)
        letters = pa.array([xl_col_to_name(column) for column in range(self.dim_colmax + 1)], TEXT)
        step = BATCH_CELLS * end // count + 1
        for first in range(0, end, step):
            for row, xml in _rows(blocks, first, first + step, letters):
                self._write_number(row, 0, 0)  # Moves on to this row.
                self.table[row][0] = xml

    def _write_cell(self, row: int, column: int, cell: Any) -> None:
        if isinstance(cell, str):
            self.fh.write(cell)
        else:
            super()._write_cell(row, column, cell)


def _rendered(cells: list[Any], style_of: Callable[[Any], Any]) -> Iterator[str]:
    scratch = xlsxwriter.worksheet.Worksheet()
    scratch.constant_memory = True  # Text is then in its cell, not in a shared table.
    for cell in cells:
        write_cell(scratch, 0, 0, cell, style_of(cell))
        scratch.fh = io.StringIO()
        scratch._write_cell(0, 0, scratch.table[0].pop(0))
        yield scratch.fh.getvalue().removeprefix(CELL_START)


def _rows(blocks: list[Block], first: int, end: int, letters: pa.Array) -> Iterable[tuple[int, str]]:
    """The XML of the cells of each row in a range."""
    parts = [(block, slice(*np.searchsorted(block.rows, [first, end]))) for block in blocks]
    rows = np.concatenate([block.rows[part] for block, part in parts])
    columns = np.concatenate([block.columns[part] for block, part in parts])
    order = np.argsort(rows * len(letters) + columns, kind="stable")
    rests = pa.concat_arrays([block.xml(part) for block, part in parts]).take(order)
    cells = _joined('<c r="', letters.take(columns[order]), rows[order] + 1, '"', rests)
    distinct, starts = np.unique(rows[order], return_index=True)
    by_row = pa.LargeListArray.from_arrays(np.append(starts, len(rows)), cells)
    return zip(distinct.tolist(), pc.binary_join(by_row, pa.scalar("", TEXT)).to_pylist(), strict=True)


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.cast(part, TEXT) for part in (*parts, "")))
