"""How the workbook looks: colours, number formats that suit a number's size, column widths and page setup.

A format never changes a value. A style is a dict of xlsxwriter's format properties.
"""

import textwrap
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fastes.base.arrays import Floats, Ints
from fastes.files import excel
from fastes.files.cells import as_text

HEADER = {"bold": True, "bg_color": "#E7EAEE", "bottom": 1}
ROLE = {"font_size": 9, "font_color": "#59626E", "bg_color": "#E7EAEE"}
ACTUAL_HEADER = {"bg_color": "#D5D9DF", "font_color": "#30363D"}
FORECAST_HEADER = {"bg_color": "#1F4E79", "font_color": "#FFFFFF"}
ACTUAL = {"font_color": "#59626E", "bg_color": "#F3F4F6"}
FORECAST = {"font_color": "#12395B", "bg_color": "#E3EFFA"}
BOUND = {"font_color": "#3F6282", "italic": True}
LABEL = {"align": "left"}  # Also for text that runs from right to left.
NUMBER = {"align": "right", "indent": 1}
EDGE = {"left": 2, "left_color": "#1F4E79"}
TEXT = "@"  # Excel then keeps 007 as text when the cell is edited.

TINY, HUGE = 1e-4, 1e15
# Each format applies from its absolute value up to the next one's.
NUMBER_FORMATS = {
    0: "#,##0",
    5e-324: "0.00E+00",
    TINY: "0.00000",
    0.01: "0.000",
    1: "#,##0.00",
    10: "#,##0.0",
    100: "#,##0",
    HUGE: "0.00E+00",
}

FILTER_BUTTON_WIDTH = 4  # In characters.
WIDEST_NAME, WIDEST_SENTENCE = 50, 90
LINE_HEIGHT, HIGHEST_ROW = 15, 409  # In points.
FROZEN_WIDTH = 70  # More would leave a small screen no room to scroll.
PAGE_WIDTH = 330  # More cannot be read on one printed page.


def size_classes(sizes: Floats | float) -> Ints:
    """For each absolute value, the place of its format in NUMBER_FORMATS."""
    return np.searchsorted(list(NUMBER_FORMATS), sizes, side="right") - 1


def number_format(size: float) -> str:
    return list(NUMBER_FORMATS.values())[size_classes(size)]


def number_width(size: float) -> int:
    """The characters that a number of this size needs. Excel shows #### in a column that is too narrow."""
    return len(f"-{min(size, 1e14):,.0f}") + 1


class Formats:
    """A workbook's formats, each made once."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._made: dict[tuple[Any, ...], Any] = {}

    def get(self, style: dict[str, Any], number_format: str = "General") -> Any:
        key = (number_format, *style.items())
        if key not in self._made:
            self._made[key] = self._book.add_format({"num_format": number_format, "valign": "top", **style})
        return self._made[key]


def column_blocks(
    sheet: Any, rows: Ints, column: int, cells: pd.Series, style: dict[str, Any], formats: Formats
) -> list[Any]:
    """A column as blocks for `write_blocks`, in which each cell has the number format of its type and size."""

    def classes(values: Floats) -> Ints:
        return np.where(values == np.floor(values), -1, size_classes(np.abs(values)))

    return sheet.column(rows, column, cells, lambda cell: formats.get(style, _cell_number_format(cell)), classes)


def _cell_number_format(cell: Any) -> str:
    if isinstance(cell, str):
        return "General" if len(cell) > 255 else TEXT  # Some versions of Excel show longer text as ####.
    if excel.is_date(cell):
        return excel.date_format(cell)
    if not excel.is_number(cell) or isinstance(cell, bool):
        return "General"
    return "0" if float(cell).is_integer() else number_format(abs(float(cell)))


def fit_row_heights(sheet: Any, sentences: pd.DataFrame) -> None:
    """Make each row as high as its wrapped text, which LibreOffice does not do by itself."""
    count = cache(lambda cell: len(textwrap.wrap(as_text(cell), WIDEST_SENTENCE)))
    lines = sentences.astype(object).map(count).to_numpy(int).max(axis=1, initial=0)
    for row in np.flatnonzero(lines > 1).tolist():
        sheet.set_row(row + 1, min(int(lines[row]) * LINE_HEIGHT, HIGHEST_ROW))


def column_width(column: pd.Series, widest: int = WIDEST_NAME) -> int:
    if column.dtype.kind == "f":
        cells = max(number_width(np.nan_to_num(column.astype(float).abs().max())) + 2, 12)
    else:
        cells = max((len(as_text(cell)) for cell in column.drop_duplicates()), default=0) + 2
    return min(max(cells, len(str(column.name)) + FILTER_BUTTON_WIDTH), widest)


def count_freezable(widths: list[int]) -> int:
    """How many of these leading columns can stay in view."""
    return int((np.cumsum(widths) <= FROZEN_WIDTH).sum())


def set_up_sheet(sheet: Any, widths: list[int], frozen: int, headers: int, first_in_view: int = 0) -> None:
    """Set the widths, keep the headers and as many of the `frozen` columns as fit in view, and repeat them in print."""
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    fitting = count_freezable(widths[:frozen])
    sheet.freeze_panes(headers, fitting, headers, max(first_in_view, fitting))
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.set_margins(0.4, 0.4, 0.5, 0.5)
    sheet.repeat_rows(0, headers - 1)
    if sum(widths) <= PAGE_WIDTH:
        sheet.fit_to_pages(1, 0)
    elif fitting:
        sheet.repeat_columns(0, fitting - 1)
