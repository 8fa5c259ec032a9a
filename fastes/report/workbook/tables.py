"""A sheet that is a plain table, and the columns of names that every sheet starts with."""

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.files import excel, excel_cells
from fastes.files.cells import as_text
from fastes.report.workbook import styles
from fastes.report.workbook.styles import Styles

ARROW = 4  # The room that a filter's button takes, in characters.
WIDEST_NAME, WIDEST_SENTENCE = 50, 90
LINE_HEIGHT, HIGHEST_ROW = 15, 409  # In points.
FROZEN_WIDTH = 70  # More would leave a small screen no room to scroll.
PAGE_WIDTH = 330  # More cannot be read on one printed page.


@dataclass(frozen=True)
class Table:
    name: str
    table: pd.DataFrame
    frozen: int = 0  # Leading columns that stay in view.
    sentences: Sequence[Hashable] = ()  # Columns that wrap.
    is_list: bool = True  # Whether filters make sense.

    def check(self) -> None:
        excel.check_shape(f"The sheet {self.name}", *self.table.shape)

    def write(self, sheet: Any, style: Styles) -> None:
        table = self.table
        wraps = [name in self.sentences for name in table]
        widths = [
            width_of(column, WIDEST_SENTENCE if wrap else WIDEST_NAME)
            for (_, column), wrap in zip(table.items(), wraps, strict=True)
        ]
        lay_out(sheet, widths, self.frozen, headers=1)
        if self.is_list:
            sheet.autofilter(0, 0, len(table), len(widths) - 1)
            sheet.set_row(0, 2 * LINE_HEIGHT)  # The filters' buttons sit in a line of their own.
        looks = [
            styles.FIGURE if dtype.kind in "fiu" else styles.NAME | {"text_wrap": wrap}
            for dtype, wrap in zip(table.dtypes, wraps, strict=True)
        ]
        for column, name in enumerate(table):
            excel_cells.write_cell(sheet, 0, column, str(name), style(styles.HEADER | looks[column]))
        _fit_rows(sheet, table.loc[:, wraps])
        blocks, rows = [], np.arange(len(table)) + 1
        for column, look in enumerate(looks):
            blocks += by_type(sheet, rows, column, table.iloc[:, column], look, style)
        sheet.write_blocks(blocks)


def by_type(sheet: Any, rows: Ints, column: int, cells: pd.Series, look: dict[str, Any], style: Styles) -> list[Any]:
    """A column's blocks, in which each cell has the number format of its type and size."""

    def kinds(values: Floats) -> Ints:
        return np.where(values == np.floor(values), -1, styles.size_classes(np.abs(values)))

    return sheet.column(rows, column, cells, lambda cell: style(look, _format_of(cell)), kinds)


def _format_of(cell: Any) -> str:
    if isinstance(cell, str):
        return "General" if len(cell) > 255 else styles.TEXT  # Some versions of Excel show longer text as ####.
    if excel_cells.is_date(cell):
        return excel_cells.date_format(cell)
    if not excel_cells.is_number(cell) or isinstance(cell, bool):
        return "General"
    return "0" if float(cell).is_integer() else styles.number_format(abs(float(cell)))


def _fit_rows(sheet: Any, sentences: pd.DataFrame) -> None:
    """LibreOffice does not fit a row to its wrapped text."""
    count = cache(lambda cell: len(textwrap.wrap(as_text(cell), WIDEST_SENTENCE)))
    lines = sentences.astype(object).map(count).to_numpy(int).max(axis=1, initial=0)
    for row in np.flatnonzero(lines > 1).tolist():
        sheet.set_row(row + 1, min(int(lines[row]) * LINE_HEIGHT, HIGHEST_ROW))


def width_of(column: pd.Series, widest: int = WIDEST_NAME) -> int:
    if column.dtype.kind == "f":
        cells = max(styles.number_width(np.nan_to_num(column.astype(float).abs().max())) + 2, 12)
    else:
        cells = max((len(as_text(cell)) for cell in column.drop_duplicates()), default=0) + 2
    return min(max(cells, len(str(column.name)) + ARROW), widest)


def frozen_columns(widths: list[int]) -> int:
    return int((np.cumsum(widths) <= FROZEN_WIDTH).sum())


def lay_out(sheet: Any, widths: list[int], frozen: int, headers: int, first_in_view: int = 0) -> None:
    """Set the widths, keep the headers and as many of the `frozen` columns as fit in view, and repeat them in print."""
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    fitting = frozen_columns(widths[:frozen])
    sheet.freeze_panes(headers, fitting, headers, max(first_in_view, fitting))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.set_margins(0.4, 0.4, 0.5, 0.5)
    sheet.repeat_rows(0, headers - 1)
    if sum(widths) <= PAGE_WIDTH:
        sheet.fit_to_pages(1, 0)
    elif fitting:
        sheet.repeat_columns(0, fitting - 1)
