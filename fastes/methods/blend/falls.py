"""Series that have fallen far, or to zero, and stayed there. Some candidates would lead them back to the old level."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Records
from fastes.jit.compiling import kernel, subroutine
from fastes.jit.lanes import greatest

FALL = 3.0  # A value is of the old level if it is this many times the highest since.
FEWEST_BEFORE, FEWEST_SILENT = 10, 6  # Values at the old level, and zeros since.
LULLS = 3  # By chance, one slow mover in 300 with ten sales has a last lull of this many times its longest.


@subroutine
def has_stayed_under(y: Floats, limit: float, steps: int) -> bool:
    """For so many steps, and for far longer than ever before, so that it is no slow mover's or season's lull."""
    run = longest = above = 0
    for value in y:
        if value > limit:
            run, longest, above = 0, greatest(longest, run), above + 1
        elif value == value:
            run += 1
    return above >= FEWEST_BEFORE and run >= steps and run > LULLS * longest


@kernel
def note_falls(scaled: Floats, years: Ints, histories: Records) -> None:
    """After a year, the old level is out of reach. Before that, a silent item at most sells what it once did."""
    for series in range(len(histories)):
        history, year = histories[series], years[series]
        y = scaled[history["begin"] : history["end"]]
        if not history["floored"] or not FALL * history["last"] < history["highest"]:
            continue
        highest = 0.0
        for value in y[greatest(len(y) - year, 0) :]:
            highest = greatest(value, highest)
        if FALL * highest < history["highest"] and has_stayed_under(y, FALL * highest, year):
            history["highest"], history["ceiling"] = highest, np.inf if highest else 0.0
        elif history["last"] == 0 and has_stayed_under(y, 0.0, FEWEST_SILENT):
            history["ceiling"] = history["highest"]
