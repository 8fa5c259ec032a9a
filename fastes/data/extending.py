"""Add later rows to a panel."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastes.arrays import Ints, owners, ranges
from fastes.data.panel import Panel, as_panel, labelled
from fastes.data.rows import as_rows, as_table, match_ids


def extended(panel: Panel, data: Any) -> tuple[Panel, Ints]:
    """The joined panel, and each of its series' number in the old one. A list or an array follows on from the end.

    A series fails if it is new, if it had failed, or if its new rows are unusable or do not come after the old ones.
    """
    data, names = as_table(data), panel.names
    rows = as_rows(np.atleast_1d(data) if np.isscalar(data) else data, names)
    if (rows.ids is None) != (panel.ids is None):
        raise ValueError("Only one of the old and the new data has ids. Give both the same columns.")
    counts = rows.ends - rows.starts
    places = ranges(rows.starts, counts)
    if isinstance(data, pd.Series | pd.DataFrame):
        dates = panel.calendar.type.restore(rows.times.as_type(panel.calendar.type).utc[places])
    else:
        dates = panel.calendar.dates(panel.lengths, counts)
    new = labelled(rows.ids, {names.time: dates, names.target: rows.values[places]}, owners(counts))
    new = new[rows.failures.ok[owners(counts)]]
    old = panel.dated({names.target: panel.values})
    whole = as_panel(pd.concat([old, new] if len(new) else [old], ignore_index=True), **panel.options)

    failures, earlier, later = whole.failures, np.zeros(1, np.int64), np.zeros(1, np.int64)
    if whole.ids is not None and panel.ids is not None and rows.ids is not None:
        earlier, later = match_ids(whole.ids, panel.ids), match_ids(whole.ids, rows.ids)
    failures.add(failures.among((earlier < 0) | ~panel.failures.ok[earlier]), "has no model. Fit it first.")
    unusable = failures.among((later >= 0) & ~rows.failures.ok[later])
    failures.add(unusable, "has unusable new rows. {why}", why=rows.failures.reasons()[later[unusable]])
    starts = np.zeros(len(whole), np.int64), np.ones(len(whole), np.int64)
    moved = np.asarray(whole.calendar.dates(*starts) != panel.calendar[earlier].dates(*starts))
    failures.add(failures.among(moved), "has new rows before its first date. Fit it again on all the data.")
    return replace(whole, absent=whole.absent + panel.absent[earlier]), earlier
