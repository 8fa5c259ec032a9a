"""Refuse a table that has the same name and date in separate sections, such as units above and revenue below.

Further on they would look like rows of a log, which the user is told to add up.
"""

import numpy as np
import pandas as pd

from .cells import Coded, combine, some
from .layout import Layout, Request


def check_sections(body: pd.DataFrame, ids: list[Coded], time: Coded, layout: Layout, request: Request) -> None:
    """`body` has lost its headings, totals and empty rows, so a jump in its row numbers starts a section."""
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
    row = again.argmax()
    name = " / ".join(cells.labels[cells.codes[row]] for cells in ids)
    raise ValueError(
        f"Rows {body.index[firsts[row]] + 1} and {body.index[row] + 1} have {some([name]) if ids else 'values'} for "
        "the same date twice, in separate sections that may hold unlike things. Add a column that names each row's "
        "section, or keep one section to a file."
    )
