"""How cells look: colours, and number formats that suit a number's size. A format never changes a value."""

from typing import Any

import numpy as np

from fastes.base.arrays import Floats, Ints

HEADER = {"bold": True, "bg_color": "#E7EAEE", "bottom": 1}
ROLE = {"font_size": 9, "font_color": "#59626E", "bg_color": "#E7EAEE"}
ACTUAL_HEADER = {"bg_color": "#D5D9DF", "font_color": "#30363D"}
FORECAST_HEADER = {"bg_color": "#1F4E79", "font_color": "#FFFFFF"}
ACTUAL = {"font_color": "#59626E", "bg_color": "#F3F4F6"}
FORECAST = {"font_color": "#12395B", "bg_color": "#E3EFFA"}
BOUND = {"font_color": "#3F6282", "italic": True}
NAME = {"align": "left"}  # Also for text that runs from right to left.
FIGURE = {"align": "right", "indent": 1}
EDGE = {"left": 2, "left_color": "#1F4E79"}
TEXT = "@"  # Excel then keeps 007 as text when the cell is edited.

TINY, HUGE = 1e-4, 1e15
# The format of numbers from each size up.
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


def size_classes(sizes: Floats | float) -> Ints:
    """Places in NUMBER_FORMATS."""
    return np.searchsorted(list(NUMBER_FORMATS), sizes, side="right") - 1


def number_format(size: float) -> str:
    return list(NUMBER_FORMATS.values())[size_classes(size)]


def number_width(size: float) -> int:
    """In characters. Excel shows #### in a column that is too narrow."""
    return len(f"-{min(size, 1e14):,.0f}") + 1


class Styles:
    """A workbook's formats, each made once."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._made: dict[tuple[Any, ...], Any] = {}

    def __call__(self, look: dict[str, Any], number_format: str = "General") -> Any:
        key = (number_format, *look.items())
        if key not in self._made:
            self._made[key] = self._book.add_format({"num_format": number_format, "valign": "top", **look})
        return self._made[key]
