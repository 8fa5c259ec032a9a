"""Tell series that have ended from those whose last rows are only late."""

import numpy as np

from fastes.base.arrays import Floats, Ints, Mask
from fastes.data.calendar import Calendar
from fastes.data.support import find_longest_gaps

AHEAD = 0.1  # Up to this share of the series may run on past the table's present, as orders placed early do.
WEEK = 7 * 86_400  # Seconds.


def have_ended(values: Floats, offsets: Ints, lags: Ints, calendar: Calendar, usable: Mask) -> Mask:
    """`lags` are the steps, missing in `values`, by which each series' rows stop short of the table's end.

    A series is only late if it lacks one step, or a week, or no more than it has lacked before.
    """
    behind = lags - np.quantile(lags[usable], AHEAD, method="nearest")
    gaps = np.empty_like(lags)
    find_longest_gaps(values, offsets[:-1], offsets[1:] - lags, gaps=gaps)
    week = WEEK // calendar.seconds() * calendar.has_dates
    return usable & (behind > np.maximum(np.maximum(week, 1), gaps))
