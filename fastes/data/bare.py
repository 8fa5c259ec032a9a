"""The short way to a panel, for an array of finite numbers: it has no ids, dates or gaps to look into."""

from typing import Any

import numpy as np

from fastes.data.calendar import Calendar
from fastes.data.clocks import RULE, TICK
from fastes.data.failures import Failures
from fastes.data.panel import Gaps, Panel
from fastes.data.rows import Names
from fastes.data.times import TimeType


def bare_panel(data: Any, names: Names, gaps: Gaps) -> Panel | None:
    """What `as_panel` gives for such an array; None for any other data."""
    if type(data) is not np.ndarray or data.ndim != 1 or data.dtype.kind not in "fiu" or len(data) < 2:
        return None
    values, length = data.astype(float), len(data)
    if np.count_nonzero(np.isfinite(values)) < length:
        return None
    rules = np.zeros(1, RULE)
    rules["clock"], rules["step"], rules["shortest"], rules["last"] = TICK, 1, 1, length - 1
    calendar, absent = Calendar(TimeType(), rules), np.zeros(1, np.int64)
    return Panel(values, np.array([0, length]), calendar, None, names, Failures(None), absent, gaps)
