"""Write one cell of an .xlsx sheet. Numbers keep every digit, and text stays text."""

import math
from datetime import datetime
from typing import Any

import numpy as np

from .cells import as_text

CHARACTERS = 32_767
FIRST_YEAR = 1901  # Excel's calendar is wrong before March 1900.
DAY, MOMENT = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
OTHER_FORMAT = "Write .csv or .parquet instead."


class Exact(float):
    """Keeps the 17th digit, which xlsxwriter's own number format drops."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).upper()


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
