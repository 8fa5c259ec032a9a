"""Refuse a table that has the same name and date in separate sections, such as units above and revenue below.

Further on they would look like rows of a log, which the user is told to add up.
"""

import numpy as np
import pandas as pd

from .cells import TOTAL, Coded, clean, combine, fold, some
from .layout import Layout, Request


def check_sections(
    rows: pd.DataFrame, body: pd.DataFrame, ids: list[Coded], time: Coded, layout: Layout, request: Request
) -> None:
    """`body` is `rows` without headings, totals and empty rows, so a jump in its row numbers starts a section."""
    if layout.periods and not request.id_col:
        starts = np.ones(len(body) - 1, bool)  # Here a heading may have values of its own, so any row may be one.
    elif body.index[-1] - body.index[0] < len(body):
        return
    else:
        starts = np.diff(body.index) > 1
        if len(starts) > 1 and starts.all():  # Double spacing
            return
    keys = combine([time, *ids])
    sections = np.append(0, starts.cumsum())
    firsts = np.unique(keys, return_index=True)[1][keys]
    again = sections != sections[firsts]
    if not again.any():
        return
    # A log repeats its dates within a page too, and a page break parts only a few of them.
    is_log = pd.Index(keys * len(body) + sections).has_duplicates
    if is_log and 2 * len(np.unique(keys[again])) <= keys.max():
        return
    if not layout.periods and _are_receipts(time, starts) and not _has_headings(rows, body):
        return
    row = again.argmax()
    name = " / ".join(cells.labels[cells.codes[row]] for cells in ids)
    raise ValueError(
        f"Rows {body.index[firsts[row]] + 1} and {body.index[row] + 1} have {some([name]) if ids else 'values'} for "
        "the same date twice, in separate sections that may hold unlike things. Add a column that names each row's "
        "section, or keep one section to a file."
    )


def _are_receipts(time: Coded, starts: np.ndarray) -> bool:
    """Each section goes over the dates afresh. Receipts have one date each, or follow one another in time."""
    dates = time.labels[time.codes]
    return not np.diff(time.codes)[~starts].any() or dates.is_monotonic_increasing or dates.is_monotonic_decreasing


def _has_headings(rows: pd.DataFrame, body: pd.DataFrame) -> bool:
    """Whether anything but empty rows and totals lies between the rows of `body`."""
    between = rows.loc[body.index[0] : body.index[-1]].drop(body.index).drop_duplicates()
    lines = (fold(" ".join(map(clean, cells))).strip() for cells in between.to_numpy(object))
    return any(line and not TOTAL.search(line) for line in lines)
